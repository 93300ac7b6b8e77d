#include "deconvolution/inspection/voxel_set.hpp"

#include <algorithm>
#include <bit>
#include <functional>

#include "core/parallel.hpp"

namespace wavefold::deconvolution {
namespace {

template <class Visit>
void for_each_row(Extent extent, int threads, const Visit& visit) {
  parallel_for(extent.z, threads, [&](std::int64_t z, int /*worker*/) {
    for (int y = 0; y < extent.y; ++y) visit(static_cast<int>(z), y);
  });
}

}  // namespace

VoxelSet::VoxelSet(Extent extent)
    : extent_(extent),
      row_words_((extent.x + kWordBits - 1) / kWordBits),
      words_(std::int64_t{extent.z} * extent.y * row_words_) {}

std::int64_t VoxelSet::size() const {
  std::int64_t count = 0;
  for (const Word word : words_) count += std::popcount(word);
  return count;
}

void VoxelSet::remove(const VoxelSet& other) {
  std::ranges::transform(words_, other.words_, words_.begin(),
                         [](Word own, Word gone) { return own & ~gone; });
}

inline VoxelSet::Word VoxelSet::shifted(const Word* row, int index, int shift) const {
  if (shift > 0) return row[index] << shift | (index > 0 ? row[index - 1] >> (kWordBits - shift) : 0);
  if (shift < 0)
    return row[index] >> -shift | (index + 1 < row_words_ ? row[index + 1] << (kWordBits + shift) : 0);
  return row[index];
}

VoxelSet VoxelSet::grown(int threads) const {
  VoxelSet result(extent_);
  for_each_row(extent_, threads, [&](int z, int y) {
    Word* out = result.row(z, y);
    for (int i = 0; i < row_words_; ++i) {
      out[i] = row(z, y)[i] | shifted(row(z, y), i, 1) | shifted(row(z, y), i, -1) |
               row(std::max(z - 1, 0), y)[i] | row(std::min(z + 1, extent_.z - 1), y)[i] |
               row(z, std::max(y - 1, 0))[i] | row(z, std::min(y + 1, extent_.y - 1))[i];
    }
    out[row_words_ - 1] &= ~Word{0} >> (row_words_ * kWordBits - extent_.x);
  });
  return result;
}

VoxelSet VoxelSet::opened(int threads) const {
  VoxelSet result(extent_);
  parallel_for(extent_.z, threads, [&](std::int64_t plane, int /*worker*/) {
    std::vector<Word> column(row_words_);
    // Joins five rows, and then five columns of that. What lies outside is not in the set.
    const auto over_square = [&](const Word* first, int y, Word* out, auto join) {
      for (int i = 0; i < row_words_; ++i) {
        const auto word = [&](int row) {
          return row >= 0 && row < extent_.y ? first[std::int64_t{row} * row_words_ + i] : 0;
        };
        column[i] = join(join(join(word(y - 2), word(y - 1)), join(word(y + 1), word(y + 2))), word(y));
      }
      for (int i = 0; i < row_words_; ++i) {
        const auto word = [&](int shift) { return shifted(column.data(), i, shift); };
        out[i] = join(join(join(word(-2), word(-1)), join(word(1), word(2))), word(0));
      }
    };
    const auto z = static_cast<int>(plane);
    VoxelSet centers({1, extent_.y, extent_.x});
    for (int y = 0; y < extent_.y; ++y) over_square(row(z, 0), y, centers.row(0, y), std::bit_and{});
    for (int y = 0; y < extent_.y; ++y) over_square(centers.row(0, 0), y, result.row(z, y), std::bit_or{});
  });
  return result;
}

VoxelSet VoxelSet::faces(Extent extent) {
  VoxelSet result(extent);
  for_each_row(extent, 1, [&](int z, int y) {
    if (z == 0 || y == 0 || z == extent.z - 1 || y == extent.y - 1) result.flip({z, y, 0, extent.x});
    result.add(z, y, 0);
    result.add(z, y, extent.x - 1);
  });
  return result;
}

int VoxelSet::find(int z, int y, int begin, int end, bool wanted) const {
  for (int x = begin; x < end; x += kWordBits - x % kWordBits) {
    const Word word = row(z, y)[x / kWordBits];
    if (const Word rest = (wanted ? word : ~word) >> (x % kWordBits))
      return std::min(x + std::countr_zero(rest), end);
  }
  return end;
}

void VoxelSet::flip(const Run& run) {
  for (int x = run.begin, count = 0; x < run.end; x += count) {
    count = std::min(run.end - x, kWordBits - x % kWordBits);
    row(run.z, run.y)[x / kWordBits] ^= ~Word{0} >> (kWordBits - count) << (x % kWordBits);
  }
}

std::vector<VoxelSet::Run> VoxelSet::take_part(int z, int y, int x) {
  std::vector<Run> part;
  const auto take_runs = [&](int plane, int line, int begin, int end) {
    if (plane < 0 || line < 0 || plane >= extent_.z || line >= extent_.y) return;
    for (int at = find(plane, line, begin, end, true); at < end; at = find(plane, line, at, end, true)) {
      Run run{plane, line, at, find(plane, line, at, extent_.x, false)};
      while (run.begin > 0 && has(plane, line, run.begin - 1)) --run.begin;
      flip(part.emplace_back(run));
    }
  };
  take_runs(z, y, x, x + 1);
  for (std::size_t next = 0; next < part.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows
    const Run run = part[next];
    for (const int step : {-1, 1}) {
      take_runs(run.z + step, run.y, run.begin, run.end);
      take_runs(run.z, run.y + step, run.begin, run.end);
    }
  }
  return part;
}

VoxelSet VoxelSet::parts_at(const VoxelSet& seeds, std::int64_t least_size) const {
  VoxelSet left = *this;
  VoxelSet result(extent_);
  for_each_row(extent_, 1, [&](int z, int y) {
    for (int i = 0; i < row_words_; ++i) {
      while (const Word hits = left.row(z, y)[i] & seeds.row(z, y)[i]) {
        const std::vector<Run> part = left.take_part(z, y, i * kWordBits + std::countr_zero(hits));
        std::int64_t size = 0;
        for (const Run& run : part) size += run.end - run.begin;
        for (std::size_t run = 0; size >= least_size && run < part.size(); ++run) result.flip(part[run]);
      }
    }
  });
  return result;
}

}  // namespace wavefold::deconvolution
