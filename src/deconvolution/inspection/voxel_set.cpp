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

VoxelSet::Word VoxelSet::shifted(const Word* row, int index, int shift) const {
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
  constexpr int kReach = 2;
  const auto over_squares = [&](const VoxelSet& source, Word start, auto join) {
    VoxelSet result(extent_);
    for_each_row(extent_, threads, [&](int z, int y) {
      for (int i = 0; i < row_words_; ++i) {
        Word word = start;
        for (int other = y - kReach; other <= y + kReach; ++other) {
          for (int shift = -kReach; shift <= kReach; ++shift)
            word = join(word, other >= 0 && other < extent_.y ? shifted(source.row(z, other), i, shift) : 0);
        }
        result.row(z, y)[i] = word;
      }
    });
    return result;
  };
  return over_squares(over_squares(*this, ~Word{0}, std::bit_and{}), 0, std::bit_or{});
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
