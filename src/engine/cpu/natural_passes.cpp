#include "engine/cpu/natural_passes.hpp"

#include "engine/cpu/line_fft.hpp"
#include "engine/cpu/simd.hpp"

namespace wavefold::engine::cpu {
namespace {

using Lanes = Complex<Vector>;

WAVEFOLD_INLINE int at_most(int count, int most) { return count < most ? count : most; }

/// The first `count` floats, which may be none, and then zeros.
WAVEFOLD_INLINE Vector load_some(const float* first, int count) {
  Vector values{};
  if (count >= kLanes) {
    __builtin_memcpy(&values, first, sizeof values);
  } else if (count > 0) {
    __builtin_memcpy(&values, first, count * sizeof(float));
  }
  return values;
}

WAVEFOLD_INLINE void store_some(float* first, int count, Vector values) {
  if (count >= kLanes) {
    __builtin_memcpy(first, &values, sizeof values);
  } else if (count > 0) {
    __builtin_memcpy(first, &values, count * sizeof(float));
  }
}

/// Turns up to `kLanes` rows of `length` floats into vectors that are `step` apart, one for each column.
[[gnu::noinline, gnu::flatten]] void rows_to_lanes(const float* rows, int length, int count, Vector* lanes,
                                                   std::ptrdiff_t step) {
  for (int first = 0; first < length; first += kLanes) {
    Vector square[kLanes];
    unroll<kLanes>([&](auto i) {
      square[i] = i < count ? load_some(rows + std::ptrdiff_t{i} * length + first, length - first) : Vector{};
    });
    transpose(square);
    unroll<kLanes>([&](auto i) { lanes[(first + i) * step] = square[i]; });
  }
}

[[gnu::noinline, gnu::flatten]] void lanes_to_rows(const Vector* lanes, std::ptrdiff_t step, float* rows,
                                                   int length, int count) {
  for (int first = 0; first < length; first += kLanes) {
    Vector square[kLanes];
    unroll<kLanes>([&](auto i) { square[i] = lanes[(first + i) * step]; });
    transpose(square);
    unroll<kLanes>([&](auto i) {
      if (i < count) store_some(rows + std::ptrdiff_t{i} * length + first, length - first, square[i]);
    });
  }
}

/// Two groups of real rows with spectra L and R are transformed as one complex line Z = L + i R.
struct RowScratch {
  int bins;
  Lanes* line;
  Lanes* left;
  Lanes* right;
  Prefetch ahead;
  LineFft<Vector, float> fft;

  RowScratch(const Line<float>& plan, void* memory)
      : bins(plan.length / 2 + 1),
        line(static_cast<Lanes*>(memory)),
        left(line + plan.length + kLanes),
        right(left + bins + kLanes),
        fft(plan, right + bins + kLanes, ahead) {}
};

void rows_forward(const Line<float>& plan, const float* rows, Complex<float>* halves, int count,
                  void* scratch) {
  const int n = plan.length;
  RowScratch own(plan, scratch);
  for (std::ptrdiff_t row = 0; row < count; row += 2 * kLanes) {
    const auto rest = static_cast<int>(count - row);
    rows_to_lanes(rows + row * n, n, rest, &own.line->re, 2);
    rows_to_lanes(rows + (row + kLanes) * n, n, rest - kLanes, &own.line->im, 2);
    own.ahead = {.next = reinterpret_cast<const char*>(rows + (row + 2 * kLanes) * n),
                 .runs = 1,
                 .run_bytes = n * std::ptrdiff_t{sizeof(Lanes)}};
    own.fft.forward(own.line);
    for (int k = 0; k < own.bins; ++k) {
      const Lanes a = own.line[plan.position[k]];
      const Lanes b = own.line[plan.position[k == 0 ? 0 : n - k]];
      own.left[k] = {0.5F * (a.re + b.re), 0.5F * (a.im - b.im)};
      own.right[k] = {0.5F * (a.im + b.im), 0.5F * (b.re - a.re)};
    }
    lanes_to_rows(&own.left->re, 1, &halves[row * own.bins].re, 2 * own.bins, rest);
    if (rest > kLanes)
      lanes_to_rows(&own.right->re, 1, &halves[(row + kLanes) * own.bins].re, 2 * own.bins, rest - kLanes);
  }
}

void rows_inverse(const Line<float>& plan, const Complex<float>* halves, float* rows, int count,
                  void* scratch) {
  const int n = plan.length;
  const RowScratch own(plan, scratch);
  for (std::ptrdiff_t row = 0; row < count; row += 2 * kLanes) {
    const auto rest = static_cast<int>(count - row);
    const auto* first = reinterpret_cast<const float*>(halves + row * own.bins);
    rows_to_lanes(first, 2 * own.bins, rest, &own.left->re, 1);
    rows_to_lanes(first + 2 * kLanes * own.bins, 2 * own.bins, rest - kLanes, &own.right->re, 1);
    for (int k = 0; k < own.bins; ++k) {
      const Lanes l = own.left[k];
      const Lanes r = own.right[k];
      if (k == 0 || 2 * k == n) {
        own.line[plan.position[k]] = {l.re, r.re};
      } else {
        own.line[plan.position[k]] = {l.re - r.im, r.re + l.im};
        own.line[plan.position[n - k]] = {l.re + r.im, r.re - l.im};
      }
    }
    own.fft.inverse(own.line);
    lanes_to_rows(&own.line->re, 2, rows + row * n, n, rest);
    if (rest > kLanes) lanes_to_rows(&own.line->im, 2, rows + (row + kLanes) * n, n, rest - kLanes);
  }
}

void complex_rows(const Line<float>& plan, bool inverse, Complex<float>* first, int count, void* scratch) {
  const int n = plan.length;
  auto* natural = static_cast<Lanes*>(scratch);
  Lanes* scrambled = natural + n + kLanes;
  Prefetch ahead;
  const LineFft<Vector, float> fft(plan, scrambled + n + kLanes, ahead);
  for (; count > 0; count -= kLanes, first += std::ptrdiff_t{kLanes} * n) {
    // The inverse is the forward transform read backwards.
    rows_to_lanes(&first->re, 2 * n, count, &scrambled->re, 1);
    ahead = {.next = reinterpret_cast<const char*>(first + std::ptrdiff_t{kLanes} * n),
             .runs = 1,
             .run_bytes = n * std::ptrdiff_t{sizeof(Lanes)}};
    fft.forward(scrambled);
    for (int k = 0; k < n; ++k) natural[k] = scrambled[plan.position[inverse && k > 0 ? n - k : k]];
    lanes_to_rows(&natural->re, 1, &first->re, 2 * n, count);
  }
}

/// Within each four lanes, the even (or odd) two of a and then of b. `Unpack` undoes it.
template <bool Odd>
struct Unzip {
  static constexpr int lane(int i) { return (i & ~3) + 2 * (i & 1) + (Odd ? 1 : 0) + (i & 2) / 2 * kLanes; }
};

void columns(const Line<float>& plan, bool inverse, Complex<float>* first, std::int64_t stride, int count,
             void* scratch) {
  auto* line = static_cast<Lanes*>(scratch);
  Prefetch ahead;
  const LineFft<Vector, float> fft(plan, line + plan.length, ahead);
  for (int column = 0; column < count; column += kLanes) {
    const int floats = 2 * at_most(count - column, kLanes);
    for (int i = 0; i < plan.length; ++i) {
      const float* at = &first[i * stride + column].re;
      const Vector low = load_some(at, floats);
      const Vector high = load_some(at + kLanes, floats - kLanes);
      line[inverse ? plan.position[i] : i] = {shuffle<Unzip<false>>(low, high),
                                              shuffle<Unzip<true>>(low, high)};
    }
    ahead = {.next = reinterpret_cast<const char*>(first + column + kLanes),
             .runs = plan.length,
             .run_bytes = sizeof(Lanes),
             .run_stride = stride * std::ptrdiff_t{sizeof *first}};
    inverse ? fft.inverse(line) : fft.forward(line);
    for (int i = 0; i < plan.length; ++i) {
      float* at = &first[i * stride + column].re;
      const Lanes value = line[inverse ? i : plan.position[i]];
      store_some(at, floats, shuffle<Unpack<false>>(value.re, value.im));
      store_some(at + kLanes, floats - kLanes, shuffle<Unpack<true>>(value.re, value.im));
    }
  }
}

}  // namespace

template <Isa Set>
NaturalPasses natural_passes_for() {
  return {.rows_forward = rows_forward,
          .rows_inverse = rows_inverse,
          .columns = columns,
          .rows = complex_rows,
          .double_lines = transform_lines<Set>};
}

template NaturalPasses natural_passes_for<kIsa>();

}  // namespace wavefold::engine::cpu
