#pragma once

// A hook is scalar code that runs inside an exact-size transform, written once for all devices. It saves the
// sweeps that a loop of its own (see "engine/loop.hpp") would take:
//
//   struct Load {                             Gives the input. Of the array that takes the result it may read
//     Value load(Voxel at) const;             only that voxel. A real transform's `Value` is float.
//   };
//   struct Store {                            Takes the wanted part of the result, as a batch of that size.
//     void store(Voxel at, Value value) const;
//   };
//   struct Stencil {                          Reduces that part, but for its last rows and columns.
//     static constexpr int kReach;            How far the neighbours lie: 1 or 2.
//     using Part, State;                      A `State` merges `Part`s, each of a few voxels.
//     void add(Part& part, Value own, Value down, Value across) const;
//   };
//   struct Binning {                          Sums over bins what it makes of two real volumes' spectra.
//     static constexpr int kTerms;
//     int bin(Voxel at) const;                Of |kz|, |ky| and kx. It must not fall along any of them.
//     Terms<kTerms> terms(Voxel at, Value first, Value second) const;   `at` has no indices.
//   };
//
// A field compiles a load as it does a loop, and the others as `Stored<Store>`, `Reduced<Stencil>` and
// `Binned<Binning>`. A GPU unrolls a load many times, so what is costly in one belongs in a table.

#include <cmath>

#include "engine/exact_fft.hpp"
#include "engine/loop.hpp"
#include "wavefold/pair.hpp"

namespace wavefold::engine {

template <class Body>
concept LoadHook = requires(const Body& body) { body.load(Voxel{}); };
/// In place of `std::declval`, which Clang refuses in device code.
template <class Body>
extern const Body kAny;
template <LoadHook Body>
using LoadedBy = decltype(kAny<Body>.load(Voxel{}));

/// On a GPU within 2 units in the last place, and several times as quick as the exact root.
template <class Real>
WAVEFOLD_INLINE Real quick_sqrt(Real value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Real, float>) {
    asm("sqrt.approx.f32 %0, %0;" : "+f"(value));
    return value;
  }
#endif
  return std::sqrt(value);
}

/// A box in each of some planes.
template <class Value>
struct PlaneBoxes {
  const Value* first;
  Pair planes;  ///< Their size.

  WAVEFOLD_INLINE const Value* operator()(Voxel at) const {
    return first + (std::int64_t{at.item} * planes.row + at.y) * planes.col + at.x;
  }
};

/// A store as a map, over a result that lies in memory.
template <class Store>
struct Stored {
  Store hook;
  PlaneBoxes<typename Store::Value> result;

  WAVEFOLD_INLINE void operator()(Voxel at) const { hook.store(at, *result(at)); }
};

/// A stencil as a reduction, over a result that lies in memory.
template <class Stencil>
struct Reduced {
  using State = typename Stencil::State;
  Stencil hook;
  PlaneBoxes<typename Stencil::Value> result;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    const auto* own = result(at);
    typename Stencil::Part part{};
    hook.add(part, own[0], own[Stencil::kReach * result.planes.col], own[Stencil::kReach]);
    state.merge(part);
  }
};

/// Adds `terms(index)` of a frequency and of its opposite, unless those are one.
template <int Count, class Make>
WAVEFOLD_INLINE Terms<Count> of_both_signs(int index, int length, const Make& terms) {
  const int opposite = opposite_index(index, length);
  Terms<Count> sums = terms(index);
  const Terms<Count> more = terms(opposite);
  unroll<Count>([&](auto i) { sums.value[i] += opposite == index ? 0 : more.value[i]; });
  return sums;
}

/// A binning as a histogram, over the stored halves of spectra that lie in memory.
template <class Binning>
struct Binned {
  static constexpr int kTerms = Binning::kTerms;
  Binning hook;
  const Complex<float>* first;
  const Complex<float>* second;
  Extent size;  ///< Of the volumes.

  /// Its z and y are |kz| and |ky|.
  [[nodiscard]] Batch loop(int items) const {
    return {items, {size.z / 2 + 1, size.y / 2 + 1, size.x / 2 + 1}};
  }
  [[nodiscard]] WAVEFOLD_INLINE int bin(Voxel at) const { return hook.bin(at); }
  [[nodiscard]] WAVEFOLD_INLINE Terms<kTerms> terms(Voxel at) const {
    return of_both_signs<kTerms>(at.z, size.z, [&](int z) {
      return of_both_signs<kTerms>(at.y, size.y, [&](int y) {
        const std::int64_t index =
            ((std::int64_t{at.item} * size.z + z) * size.y + y) * (size.x / 2 + 1) + at.x;
        return hook.terms({at.item, z, y, at.x, 0, 0}, first[index], second[index]);
      });
    });
  }
};

}  // namespace wavefold::engine
