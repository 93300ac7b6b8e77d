#pragma once

// Loops over plain arrays in C order, for the work around exact-size transforms. A loop's body is a struct
// of scalar code, written once for all devices. It visits the voxels of a batch of equal volumes:
//
//   struct Map {                            struct Reduction {
//     void operator()(Voxel at) const;        struct State {
//   };                                          void merge(const State& other);
//                                             };
//                                             void add(State& state, Voxel at) const;
//                                           };
//
//   struct Histogram {
//     static constexpr int kTerms;
//     int bin(Voxel at) const;               It must not fall along x.
//     Terms<kTerms> terms(Voxel at) const;   They are added to their bin's sums, in float64.
//   };
//
// No compiler vectorises a map that has a loop of its own. Such a map has `template <class Pack> void
// run(Voxel at) const` too, which does the same for a pack of neighbours along x: a vector on the CPU. If it
// says that it `kHasWholePacks`, because its rows are multiples of 16 bytes, a GPU runs packs too.
// A reduction says the same if each of its voxels loads 16 bytes at a time.
//
// A body that is as much work as many others says so in `kWeight`, so that the CPU's threads share few
// voxels. A map may write only what no other voxel reads. A `State` starts as `State{}`, and is merged in an
// order that depends on the shape and the device alone, so a reduction repeats to the bit, as a histogram
// does.

#include <cstdint>
#include <cstring>

#include "engine/butterfly.hpp"
#include "engine/volume.hpp"

namespace wavefold::engine {

struct Batch {
  int items;
  Extent extent;

  [[nodiscard]] WAVEFOLD_INLINE std::int64_t voxels_per_item() const {
    return std::int64_t{extent.z} * extent.y * extent.x;
  }
  [[nodiscard]] std::int64_t voxels() const { return items * voxels_per_item(); }
  /// The stored halves of the volumes' spectra.
  [[nodiscard]] Batch half() const { return {items, {extent.z, extent.y, extent.x / 2 + 1}}; }
};

struct Voxel {
  int item;
  int z;
  int y;
  int x;
  std::int64_t in_item;  ///< Its index in its volume.
  std::int64_t index;    ///< Its index in the batch.

  /// Along x.
  [[nodiscard]] WAVEFOLD_INLINE Voxel moved(int by) const {
    return {item, z, y, x + by, in_item + by, index + by};
  }
};

template <class Pack>
inline constexpr int kWidthOf = sizeof(Pack) / sizeof(float);  // NOLINT(bugprone-sizeof-expression)

/// Only a GPU's packs must be aligned.
template <class Pack, class Float>
WAVEFOLD_INLINE auto* aligned_for(Float* first) {
#ifdef __CUDA_ARCH__
  return static_cast<Float*>(__builtin_assume_aligned(first, sizeof(Pack)));
#else
  return first;
#endif
}

template <class Pack>
WAVEFOLD_INLINE Pack load_pack(const float* first) {
  if constexpr (kWidthOf<Pack> == 1) {
    return *first;
  } else {
    Pack pack;
    std::memcpy(&pack, aligned_for<Pack>(first), sizeof pack);
    return pack;
  }
}

template <class Pack>
WAVEFOLD_INLINE void store_pack(float* first, const Pack& pack) {
  if constexpr (kWidthOf<Pack> == 1) {
    *first = pack;
  } else {
    std::memcpy(aligned_for<Pack>(first), &pack, sizeof pack);
  }
}

/// A state that is a list of sums.
template <int Count>
struct Totals {
  double sum[Count];

  WAVEFOLD_INLINE void merge(const Totals& other) {
    unroll<Count>([&](auto i) { sum[i] += other.sum[i]; });
  }
};

template <int Count>
struct Terms {
  float value[Count];
};

/// Where a histogram leaves the sums of the parts of its loop: [item][part][bin].
struct BinParts {
  void* totals;
  int bins;
  int parts;

  template <int Count>
  [[nodiscard]] WAVEFOLD_INLINE Totals<Count>& at(int item, int bin, int part) const {
    return static_cast<Totals<Count>*>(totals)[(std::int64_t{item} * parts + part) * bins + bin];
  }
};

/// The loop has an item for each bin of each histogram, and its x is the part.
template <int Count>
struct AddUpParts {
  using State = Totals<Count>;
  BinParts parts;

  WAVEFOLD_INLINE void add(State& state, Voxel at) const {
    state.merge(parts.at<Count>(at.item / parts.bins, at.item % parts.bins, at.x));
  }
};

/// The signed frequency of an index of a DFT. The Nyquist frequency is negative.
WAVEFOLD_INLINE int signed_index(int index, int length) {
  return 2 * index < length ? index : index - length;
}

/// The index of the opposite frequency.
WAVEFOLD_INLINE int opposite_index(int index, int length) { return index == 0 ? 0 : length - index; }

}  // namespace wavefold::engine
