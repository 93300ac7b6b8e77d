#include "deconvolution/inspection/voxel_set.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <numeric>

#include "core/memory.hpp"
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

VoxelSet::VoxelSet(Extent extent, int threads)
    : extent_(extent),
      row_words_(ceil_div(extent.x, kWordBits)),
      threads_(threads),
      words_(std::static_pointer_cast<Word>(
          allocate(Device::cpu(), std::int64_t{sizeof(Word)} * extent.z * extent.y * row_words_))) {
  parallel_for(extent.z, threads, [&](std::int64_t z, int /*worker*/) {
    std::fill_n(row(static_cast<int>(z), 0), std::int64_t{extent.y} * row_words_, 0);
  });
}

std::int64_t VoxelSet::size() const {
  std::vector<std::int64_t> counts(extent_.z);
  parallel_for(extent_.z, threads_, [&](std::int64_t plane, int /*worker*/) {
    const auto z = static_cast<int>(plane);
    counts[z] = std::transform_reduce(row(z, 0), row(z + 1, 0), std::int64_t{0}, std::plus{},
                                      [](Word word) { return word == 0 ? 0 : std::popcount(word); });
  });
  return std::reduce(counts.begin(), counts.end());
}

void VoxelSet::add(const VoxelSet& other) {
  for_each_row(extent_, threads_, [&](int z, int y) {
    std::transform(row(z, y), row(z, y + 1), other.row(z, y), row(z, y), std::bit_or{});
  });
}

void VoxelSet::remove(const VoxelSet& other) {
  for_each_row(extent_, threads_, [&](int z, int y) {
    std::transform(row(z, y), row(z, y + 1), other.row(z, y), row(z, y),
                   [](Word own, Word gone) { return own & ~gone; });
  });
}

inline VoxelSet::Word VoxelSet::shifted(const Word* row, int index, int shift) const {
  if (shift > 0) return row[index] << shift | (index > 0 ? row[index - 1] >> (kWordBits - shift) : 0);
  if (shift < 0)
    return row[index] >> -shift | (index + 1 < row_words_ ? row[index + 1] << (kWordBits + shift) : 0);
  return row[index];
}

VoxelSet VoxelSet::complement() const {
  VoxelSet result(extent_, threads_);
  for_each_row(extent_, threads_, [&](int z, int y) { result.flip({z, y, 0, extent_.x}); });
  result.remove(*this);
  return result;
}

VoxelSet VoxelSet::grown() const {
  VoxelSet result(extent_, threads_);
  for_each_row(extent_, threads_, [&](int z, int y) {
    Word* out = result.row(z, y);
    const Word* own = row(z, y);
    const std::array beside{row(std::max(z - 1, 0), y), row(std::min(z + 1, extent_.z - 1), y),
                            row(z, std::max(y - 1, 0)), row(z, std::min(y + 1, extent_.y - 1))};
    for (int i = 0; i < row_words_; ++i) {
      out[i] = own[i] | shifted(own, i, 1) | shifted(own, i, -1) | beside[0][i] | beside[1][i] |
               beside[2][i] | beside[3][i];
    }
    out[row_words_ - 1] &= ~Word{0} >> (row_words_ * kWordBits - extent_.x);
  });
  return result;
}

VoxelSet VoxelSet::opened() const {
  VoxelSet result(extent_, threads_);
  parallel_for(extent_.z, threads_, [&](std::int64_t plane, int /*worker*/) {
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

VoxelSet VoxelSet::lines(Extent length) const {
  VoxelSet result(extent_, threads_);
  for_each_row(extent_, threads_, [&](int z, int y) {
    for_each_run(z, y, [&](int begin, int end) {
      if (end - begin >= length.x) result.flip({z, y, begin, end});
    });
  });
  for_each_row({extent_.z, extent_.y - length.y + 1, 1}, threads_, [&](int z, int top) {
    for (int i = 0; i < row_words_; ++i) {
      Word columns = ~Word{0};
      for (int y = top; columns != 0 && y < top + length.y; ++y) columns &= row(z, y)[i];
      for (int y = top; columns != 0 && y < top + length.y; ++y) result.row(z, y)[i] |= columns;
    }
  });
  return result;
}

VoxelSet VoxelSet::faces(Extent extent, int threads) {
  VoxelSet result(extent, threads);
  for_each_row(extent, threads, [&](int z, int y) {
    if (z == 0 || y == 0 || z == extent.z - 1 || y == extent.y - 1) result.flip({z, y, 0, extent.x});
    result.add(z, y, 0);
    result.add(z, y, extent.x - 1);
  });
  return result;
}

int VoxelSet::find(int z, int y, int begin, int end, bool wanted) const {
  const Word* words = row(z, y);
  Word allowed = ~Word{0} << begin % kWordBits;
  for (int i = begin / kWordBits; i * kWordBits < end; ++i, allowed = ~Word{0}) {
    if (const Word hits = (wanted ? words[i] : ~words[i]) & allowed)
      return std::min(i * kWordBits + std::countr_zero(hits), end);
  }
  return end;
}

int VoxelSet::start_of_run(int z, int y, int x) const {
  for (; x >= 0; x -= x % kWordBits + 1) {
    if (const Word gaps = ~row(z, y)[x / kWordBits] << (kWordBits - 1 - x % kWordBits))
      return x + 1 - std::countl_zero(gaps);
  }
  return 0;
}

void VoxelSet::flip(const Run& run) {
  Word* words = row(run.z, run.y);
  const int first = run.begin / kWordBits;
  const int last = (run.end - 1) / kWordBits;
  std::transform(words + first, words + last + 1, words + first, std::bit_not{});
  words[first] ^= ~(~Word{0} << run.begin % kWordBits);
  words[last] ^= ~Word{1} << (run.end - 1) % kWordBits;
}

std::vector<VoxelSet::Run> VoxelSet::take_part(int z, int y, int x) {
  std::vector<Run> part;
  const auto take_runs = [&](int plane, int line, int begin, int end) {
    if (plane < 0 || line < 0 || plane >= extent_.z || line >= extent_.y) return;
    for (int at = find(plane, line, begin, end, true); at < end;
         at = find(plane, line, part.back().end, end, true)) {
      part.push_back({plane, line, start_of_run(plane, line, at), find(plane, line, at, extent_.x, false)});
      flip(part.back());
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

VoxelSet VoxelSet::take_parts_at(const VoxelSet& seeds, std::int64_t least_size) {
  VoxelSet result(extent_, threads_);
  for_each_row(extent_, 1, [&](int z, int y) {
    for (int i = 0; i < row_words_; ++i) {
      while (const Word hits = row(z, y)[i] & seeds.row(z, y)[i]) {
        const std::vector<Run> part = take_part(z, y, i * kWordBits + std::countr_zero(hits));
        std::int64_t size = 0;
        for (const Run& run : part) size += run.end - run.begin;
        for (std::size_t run = 0; size >= least_size && run < part.size(); ++run) result.flip(part[run]);
      }
    }
  });
  return result;
}

}  // namespace wavefold::deconvolution
