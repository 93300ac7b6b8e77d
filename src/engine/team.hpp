#pragma once

// Many small problems, such as matching windows, each solved by a team: a thread block on a GPU, or one
// thread with its vector lanes on the CPU. A program is a plain struct, written once for both:
//
//   template <class Team> void run(const Team& team, int index) const;
//
// All of a team takes the same way through it, and shares the work of these calls, which end with a barrier:
//
//   team.each(size, body)          body(site) for each site of a rectangle
//   sum<N>(team, size, body)       the same, and the N <= 9 totals of what it gave to site.add(slot, value)
//   team.each_index(count, body)   body(i), for scalar code
//   team.fetch(to, from, size)     copies from the device's memory to a near plane
//   team.start_fetch(...)          the same without the barrier; the next `fetch` waits for it
//   team.argmax(plane, size)       the first largest value in row-major order
//   team.transform(...)            see `Transform`
//
// A site is a pack of columns from (site.y, site.x) on. site(plane) loads it, site(plane, y) loads the same
// columns of another row, and site.set(...) stores; site.columns() is its x as a pack.
// A site that walks along a column does so with `in_order`. team[slot] is a plane of the team's `Workspace`.
// Only the member for which team.leads() writes results. Vector loads reach up to `kPlaneSlack` floats beyond
// a plane.

#include <array>
#include <cmath>
#include <numbers>

#include "engine/butterfly.hpp"
#include "wavefold/pair.hpp"

namespace wavefold::engine {

inline constexpr int kPlaneSlack = 16;

/// A view of floats in rows and columns.
struct Plane {
  float* data = nullptr;
  int pitch = 0;
  int step = 1;

  WAVEFOLD_INLINE float& operator()(int y, int x) const { return data[y * pitch + x * step]; }
  WAVEFOLD_INLINE Plane from(Pair corner) const { return {&(*this)(corner.row, corner.col), pitch, step}; }
  WAVEFOLD_INLINE Plane every(Pair nth) const { return {data, pitch * nth.row, step * nth.col}; }
  WAVEFOLD_INLINE Plane reversed(Pair size) const { return from(size - 1).every({-1, -1}); }
  WAVEFOLD_INLINE Plane transposed() const { return {data, step, pitch}; }
};

/// Two planes with the same strides. On a GPU they are interleaved, so that a value moves in one access.
struct ComplexPlane {
  Plane re;
  Plane im;

  WAVEFOLD_INLINE Complex<float> operator()(int y, int x) const { return {re(y, x), im(y, x)}; }
  WAVEFOLD_INLINE void set(int y, int x, Complex<float> value) const {
    re(y, x) = value.re;
    im(y, x) = value.im;
  }
  WAVEFOLD_INLINE ComplexPlane from(Pair corner) const { return {re.from(corner), im.from(corner)}; }
  WAVEFOLD_INLINE ComplexPlane transposed() const { return {re.transposed(), im.transposed()}; }
};

// Places in a `Workspace`. Near planes lie in a GPU's shared memory if they all fit there. If they do not, a
// program with `kHasSpares` may fit in its tight layout, which has the spare planes among the far ones.
struct Slot {
  int offset = 0;
  int pitch = 0;
  int tight_offset = 0;
};
struct ComplexSlot {
  Slot re;
  int to_im = 0;  ///< From the real plane to the imaginary one, on the CPU. A GPU interleaves them.
};
template <class NearSlot>
struct Spare {
  NearSlot place;
};
struct FarSlot {
  int offset = 0;
  int pitch = 0;
};
/// team[line] has the `length` of a transform, and the `position` of each frequency in its spectra.
struct LineSlot {
  static constexpr int kMost = 6;
  int index = 0;
};

/// Unscaled transforms down `count` columns; transposed planes have them run along rows. A forward transform
/// may destroy `from`. One of the two planes may be spare. If that is `to`, any transform may destroy `from`.
struct Transform {
  LineSlot line;
  int count = 0;
  ComplexPlane from;
  ComplexPlane to;
  bool forward = false;
  bool square = false;     ///< Squares the spectrum.
  ComplexPlane factors{};  ///< If given, its first row multiplies the spectrum.
  bool inverse = false;
};

struct Largest {
  float value;
  Pair at;
};

template <int Count, class Team, class Body>
WAVEFOLD_INLINE std::array<float, Count> sum(const Team& team, Pair size, const Body& body) {
  return team.template sum<Count>(size, body);
}

/// Calls `use(i, load(i))` for each i below `count`, in order. A GPU has `Ahead` loads under way at a time,
/// so none may read what an earlier `use` writes.
template <int Ahead, class Load, class Use>
WAVEFOLD_INLINE void in_order(int count, const Load& load, const Use& use) {
#ifdef __CUDA_ARCH__
#pragma unroll 1
  for (int first = 0; first < count; first += Ahead) {
    decltype(load(0)) loaded[Ahead];
    unroll<Ahead>([&](auto i) { loaded[i] = load(min(first + i, count - 1)); });
    unroll<Ahead>([&](auto i) {
      if (first + i < count) use(first + i, loaded[i]);
    });
  }
#else
  for (int i = 0; i < count; ++i) use(i, load(i));
#endif
}

/// What the sites of all devices do alike. `Site` has `load(plane, y)` and `store(plane, y, value)` for both
/// kinds of plane.
template <class Site, class Pack>
struct SiteBase {
  using Value = Pack;
  int y;
  int x;

  WAVEFOLD_INLINE Pack operator()(Plane plane, int row) const { return self().load(plane, row); }
  WAVEFOLD_INLINE Complex<Pack> operator()(ComplexPlane plane, int row) const {
    return self().load(plane, row);
  }
  WAVEFOLD_INLINE void set(Plane plane, int row, Pack value) const { self().store(plane, row, value); }
  WAVEFOLD_INLINE void set(ComplexPlane plane, int row, Complex<Pack> value) const {
    self().store(plane, row, value);
  }
  WAVEFOLD_INLINE Pack operator()(Plane plane) const { return (*this)(plane, y); }
  WAVEFOLD_INLINE Complex<Pack> operator()(ComplexPlane plane) const { return (*this)(plane, y); }
  WAVEFOLD_INLINE void set(Plane plane, Pack value) const { set(plane, y, value); }
  WAVEFOLD_INLINE void set(ComplexPlane plane, Complex<Pack> value) const { set(plane, y, value); }

 private:
  WAVEFOLD_INLINE SiteBase(int row, int column) : y(row), x(column) {}
  WAVEFOLD_INLINE const Site& self() const { return static_cast<const Site&>(*this); }
  friend Site;
};

/// The type of a site's values.
template <class Site>
using ValueOf = typename Site::Value;

// A GPU's packs are single floats. The CPU's have these functions too.
namespace scalar {
WAVEFOLD_INLINE float sqrt(float a) { return sqrtf(a); }
WAVEFOLD_INLINE float log(float a) { return logf(a); }
WAVEFOLD_INLINE float max(float a, float b) { return a > b ? a : b; }
WAVEFOLD_INLINE float if_less(float a, float b, float then, float otherwise) {
  return a < b ? then : otherwise;
}
WAVEFOLD_INLINE bool is_nan(float a) { return !(a <= INFINITY); }
WAVEFOLD_INLINE bool is_finite(float a) { return fabsf(a) < INFINITY; }
WAVEFOLD_INLINE float if_finite(float a, float then, float otherwise) {
  return is_finite(a) ? then : otherwise;
}
WAVEFOLD_INLINE float if_nan(float a, float then, float otherwise) {
  return a <= INFINITY ? otherwise : then;
}
}  // namespace scalar

/// exp(i radians).
WAVEFOLD_INLINE Complex<float> phasor(float radians) {
#ifdef __CUDA_ARCH__
  Complex<float> unit{};
  sincospif(radians * std::numbers::inv_pi_v<float>, &unit.im, &unit.re);
  return unit;
#else
  return {cosf(radians), sinf(radians)};
#endif
}

}  // namespace wavefold::engine
