#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/volume.hpp"

namespace wavefold::deconvolution {

using engine::Extent;

/// A set of a volume's voxels, with one bit for each.
class VoxelSet {
 public:
  using Word = std::uint64_t;
  static constexpr int kWordBits = 64;

  /// It starts empty. It and the sets made from it work on so many threads.
  explicit VoxelSet(Extent extent, int threads = 1);
  VoxelSet(VoxelSet&&) = default;
  VoxelSet& operator=(VoxelSet&&) = default;
  ~VoxelSet() = default;

  [[nodiscard]] Extent extent() const { return extent_; }
  [[nodiscard]] int row_words() const { return row_words_; }
  [[nodiscard]] Word* row(int z, int y) {
    return words_.get() + (std::int64_t{z} * extent_.y + y) * row_words_;
  }
  [[nodiscard]] const Word* row(int z, int y) const {
    return words_.get() + (std::int64_t{z} * extent_.y + y) * row_words_;
  }
  [[nodiscard]] bool has(int z, int y, int x) const {
    return (row(z, y)[x / kWordBits] >> (x % kWordBits) & 1) != 0;
  }
  void add(int z, int y, int x) { row(z, y)[x / kWordBits] |= Word{1} << (x % kWordBits); }
  [[nodiscard]] std::int64_t size() const;
  /// Calls `visit(begin, end)` for each run of a row.
  template <class Visit>
  void for_each_run(int z, int y, const Visit& visit) const {
    for (int begin = find(z, y, 0, extent_.x, true), end = 0; begin < extent_.x;
         begin = find(z, y, end, extent_.x, true))
      visit(begin, end = find(z, y, begin, extent_.x, false));
  }

  void add(const VoxelSet& other);
  void remove(const VoxelSet& other);

  [[nodiscard]] VoxelSet complement() const;
  /// With the six neighbours of each voxel.
  [[nodiscard]] VoxelSet grown() const;
  /// The union of the squares of 5 by 5 voxels in a plane that it holds.
  [[nodiscard]] VoxelSet opened() const;
  /// The union of the lines along y or x that it holds, of at least `length` voxels on that axis.
  [[nodiscard]] VoxelSet lines(Extent length) const;
  /// Removes its connected parts that have a voxel among the `seeds`, and gives those of `least_size` or
  /// more.
  VoxelSet take_parts_at(const VoxelSet& seeds, std::int64_t least_size = 1);
  /// The voxels on a volume's six faces.
  static VoxelSet faces(Extent extent, int threads);

 private:
  struct Run {
    int z;
    int y;
    int begin;
    int end;
  };

  /// Word `index` of a row that is moved by `shift` voxels towards its end.
  [[nodiscard]] Word shifted(const Word* row, int index, int shift) const;
  /// The first x from `begin` on, and before `end`, whose bit is `wanted`; or else `end`.
  [[nodiscard]] int find(int z, int y, int begin, int end, bool wanted) const;
  /// Where the run that holds x begins.
  [[nodiscard]] int start_of_run(int z, int y, int x) const;
  void flip(const Run& run);
  /// Removes the connected part of a voxel, and gives it.
  std::vector<Run> take_part(int z, int y, int x);

  Extent extent_;
  int row_words_;
  int threads_;
  std::shared_ptr<Word> words_;  ///< The bits beyond a row's end are 0.
};

}  // namespace wavefold::deconvolution
