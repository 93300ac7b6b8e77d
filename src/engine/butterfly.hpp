#pragma once

// Small DFTs in registers, for any element type: a float on the GPU, a vector of lines on the CPU.

#include <numbers>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/portable.hpp"

namespace wavefold::engine {

template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T re;
  T im;

  friend WAVEFOLD_INLINE Complex operator+(const Complex& a, const Complex& b) {
    return {a.re + b.re, a.im + b.im};
  }
  friend WAVEFOLD_INLINE Complex operator-(const Complex& a, const Complex& b) {
    return {a.re - b.re, a.im - b.im};
  }
};

template <class T>
WAVEFOLD_INLINE Complex<T> conj(const Complex<T>& a) {
  return {a.re, -a.im};
}

template <class T, class Factor>
WAVEFOLD_INLINE Complex<T> scaled(const Complex<T>& a, const Factor& factor) {
  return {a.re * factor, a.im * factor};
}

/// a b, or a conj(b).
template <bool Conjugate = false, class T, class U>
WAVEFOLD_INLINE Complex<T> multiply(const Complex<T>& a, const Complex<U>& b) {
  if constexpr (Conjugate) {
    return {a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
  } else {
    return {a.re * b.re - a.im * b.im, a.im * b.re + a.re * b.im};
  }
}

/// Calls `body(std::integral_constant<int, i>)` for i in [0, Count).
template <class Body, int... Index>
WAVEFOLD_INLINE void unroll(const Body& body, std::integer_sequence<int, Index...> /*indices*/) {
  (body(std::integral_constant<int, Index>{}), ...);
}
template <int Count, class Body>
WAVEFOLD_INLINE void unroll(const Body& body) {
  unroll(body, std::make_integer_sequence<int, Count>{});
}

namespace butterfly {

template <class T>
struct Scalar {
  using type = T;
};
template <class T>
  requires(!std::is_floating_point_v<T>)
struct Scalar<T> {
  using type = std::remove_cvref_t<decltype(std::declval<T>()[0])>;
};

/// cos(2 pi k / n) by its series, as std::cos is not constexpr.
constexpr double cos_turn(int k, int n) {
  k = (k % n + n) % n;
  const long double angle = 2 * std::numbers::pi_v<long double> * (2 * k > n ? n - k : k) / n;
  long double term = 1;
  long double sum = 1;
  for (int i = 2; i < 40; i += 2) {
    term *= -angle * angle / (i * (i - 1));
    sum += term;
  }
  return static_cast<double>(sum);
}

template <class T, int K, int N>
inline constexpr auto kCos = static_cast<typename Scalar<T>::type>(cos_turn(K, N));
template <class T, int K, int N>
inline constexpr auto kSin = static_cast<typename Scalar<T>::type>(cos_turn(4 * K - N, 4 * N));

/// a exp(-2 pi i K / N).
template <int K, int N, class T>
WAVEFOLD_INLINE Complex<T> rotate(const Complex<T>& a) {
  if constexpr (K == 0) {
    return a;
  } else if constexpr (4 * K == N) {
    return {a.im, -a.re};
  } else if constexpr (2 * K == N) {
    return {-a.re, -a.im};
  } else if constexpr (4 * K == 3 * N) {
    return {-a.im, a.re};
  } else if constexpr (8 * K == N) {
    return {(a.re + a.im) * kCos<T, 1, 8>, (a.im - a.re) * kCos<T, 1, 8>};
  } else if constexpr (8 * K == 3 * N) {
    return {(a.im - a.re) * kCos<T, 1, 8>, (a.re + a.im) * kCos<T, 3, 8>};
  } else {
    return {a.re * kCos<T, K, N> + a.im * kSin<T, K, N>, a.im * kCos<T, K, N> - a.re * kSin<T, K, N>};
  }
}

/// The factor to split n by: a whole prime power if that leaves a coprime rest, else 4 or the prime.
constexpr int first_factor(int n) {
  int prime = 2;
  while (n % prime != 0) ++prime;
  int power = prime;
  while (n % (power * prime) == 0) power *= prime;
  if (power < n) return power;
  return n % 4 == 0 && n > 4 ? 4 : prime;
}

template <int N>
inline constexpr int kFirstFactor = N > 1 ? first_factor(N > 1 ? N : 2) : 1;
template <int A, int B>
inline constexpr bool kCoprime = std::gcd(A, B) == 1;

/// An odd prime: inputs j and N - j enter as their sum and difference, which halves the products.
template <int N, class T>
WAVEFOLD_INLINE void prime_dft(Complex<T> (&v)[N]) {
  constexpr int kHalf = N / 2;
  Complex<T> sum[kHalf];
  Complex<T> difference[kHalf];
  const Complex<T> first = v[0];
  unroll<kHalf>([&](auto j) {
    sum[j] = v[j + 1] + v[N - 1 - j];
    difference[j] = v[j + 1] - v[N - 1 - j];
    v[0] = v[0] + sum[j];
  });
  unroll<kHalf>([&](auto k) {
    constexpr int kBin = decltype(k)::value + 1;
    Complex<T> even = first + scaled(sum[0], +kCos<T, kBin, N>);
    Complex<T> odd = scaled(difference[0], +kSin<T, kBin, N>);
    unroll<kHalf - 1>([&](auto j) {
      constexpr int kTurn = (decltype(j)::value + 2) * kBin % N;
      even = even + scaled(sum[j + 1], +kCos<T, kTurn, N>);
      odd = odd + scaled(difference[j + 1], +kSin<T, kTurn, N>);
    });
    v[kBin] = {even.re + odd.im, even.im - odd.re};
    v[N - kBin] = {even.re - odd.im, even.im + odd.re};
  });
}

template <int N, class T>
WAVEFOLD_INLINE void forward_dft(Complex<T> (&v)[N]);

/// N = A B: B transforms of length A, then A of length B. Coprime factors need no rotations between them
/// (Good-Thomas); others do (Cooley-Tukey). If all but the first `Inputs` are 0, and those are at most B,
/// each of the first transforms has one input.
template <int A, int B, int Inputs = A * B, class T>
WAVEFOLD_INLINE void composite_dft(Complex<T> (&v)[A * B]) {
  constexpr int N = A * B;
  Complex<T> rows[A][B];
  unroll<B>([&](auto b) {
    Complex<T> column[A];
    if constexpr (Inputs <= B) {
      constexpr int kIndex = kCoprime<A, B> ? decltype(b)::value * A % B : decltype(b)::value;
      constexpr int kPlace = kCoprime<A, B> ? (kIndex - decltype(b)::value * A + N) % N / B : 0;
      unroll<A>([&](auto a) { column[a] = rotate<decltype(a)::value * kPlace % A, A>(v[kIndex]); });
    } else {
      unroll<A>([&](auto a) { column[a] = v[kCoprime<A, B> ? (a * B + b * A) % N : a * B + b]; });
      forward_dft(column);
    }
    unroll<A>([&](auto a) {
      constexpr int kTurn = kCoprime<A, B> ? 0 : decltype(a)::value * decltype(b)::value;
      rows[a][b] = rotate<kTurn, N>(column[a]);
    });
  });
  unroll<A>([&](auto a) { forward_dft(rows[a]); });
  unroll<N>([&](auto k) { v[k] = rows[k % A][kCoprime<A, B> ? k % B : k / A]; });
}

template <int N, class T>
WAVEFOLD_INLINE void forward_dft(Complex<T> (&v)[N]) {
  if constexpr (N == 2) {
    const Complex<T> first = v[0];
    v[0] = first + v[1];
    v[1] = first - v[1];
  } else if constexpr (kFirstFactor<N> < N) {
    composite_dft<kFirstFactor<N>, N / kFirstFactor<N>>(v);
  } else if constexpr (N > 2) {
    prime_dft(v);
  }
}

}  // namespace butterfly

/// The unscaled DFT of `v`, in place and in natural order.
template <bool Inverse, int N, class T>
WAVEFOLD_INLINE void dft(Complex<T> (&v)[N]) {
  // Exchanging real and imaginary parts before and after turns the forward transform into the inverse.
  if constexpr (Inverse) unroll<N>([&](auto i) { v[i] = {v[i].im, v[i].re}; });
  butterfly::forward_dft(v);
  if constexpr (Inverse) unroll<N>([&](auto i) { v[i] = {v[i].im, v[i].re}; });
}

/// The forward DFT of `v` where it is 0 from `Inputs` on.
template <int Inputs, int N, class T>
WAVEFOLD_INLINE void padded_dft(Complex<T> (&v)[N]) {
  if constexpr (constexpr int kFactor = butterfly::kFirstFactor<N>; kFactor < N) {
    butterfly::composite_dft<kFactor, N / kFactor, Inputs>(v);
  } else {
    dft<false>(v);
  }
}

}  // namespace wavefold::engine
