#include "deconvolution/inspection/zero_fill.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/elements.hpp"
#include "core/parallel.hpp"

namespace wavefold::deconvolution {
namespace {

/// A word's flags, each 0 or 1, as its bits.
VoxelSet::Word packed(const std::uint8_t* flags) {
  VoxelSet::Word word = 0;
  for (unsigned first = 0; first < VoxelSet::kWordBits; first += 8) {
    VoxelSet::Word bytes = 0;
    std::memcpy(&bytes, flags + first, sizeof bytes);
    word |= bytes * 0x0102040810204080U >> 56U << first;  // the product gathers the eight in its highest byte
  }
  return word;
}

VoxelSet zeros_of(const Piece& piece, int threads) {
  const Extent extent = piece.extent();
  VoxelSet zeros(extent, threads);
  parallel_for(extent.z, threads, [&](std::int64_t plane, int /*worker*/) {
    const auto z = static_cast<int>(plane);
    std::vector<float> row(extent.x);
    std::vector<std::uint8_t> flags(std::int64_t{zeros.row_words()} * VoxelSet::kWordBits);
    for (int y = 0; y < extent.y; ++y) {
      piece.read(z, y, row.data());
      std::ranges::transform(row, flags.begin(), [](float value) { return value == 0 ? 1 : 0; });
      for (std::size_t i = 0; i < flags.size() / VoxelSet::kWordBits; ++i)
        zeros.row(z, y)[i] = packed(&flags[i * VoxelSet::kWordBits]);
    }
  });
  return zeros;
}

/// Adds the whole rows and columns of zeros at a plane's sides, which a drift of a few pixels leaves.
void add_margins(const VoxelSet& zeros, int z, VoxelSet& regions) {
  constexpr int kLeastLength = 16;
  const Extent extent = zeros.extent();
  if (std::min(extent.y, extent.x) < kLeastLength) return;
  const auto add_lines = [](int lines, int length, const auto& is_zero, const auto& add) {
    for (const bool is_from_end : {false, true}) {
      for (int depth = 0; depth < 4; ++depth) {
        const int line = is_from_end ? lines - 1 - depth : depth;
        int run = 0;
        while (run < length && is_zero(line, run)) ++run;
        if (run < length) break;
        for (int at = 0; at < length; ++at) add(line, at);
      }
    }
  };
  add_lines(
      extent.y, extent.x, [&](int y, int x) { return zeros.has(z, y, x); },
      [&](int y, int x) { regions.add(z, y, x); });
  add_lines(
      extent.x, extent.y, [&](int x, int y) { return zeros.has(z, y, x); },
      [&](int x, int y) { regions.add(z, y, x); });
}

/// Tallies the core's voxels of a row that are in `outer` and not in `inner`.
template <class ValueAt>
void add_between(const VoxelSet& inner, const VoxelSet& outer, const Piece& piece, int z, int y,
                 const ValueAt& value_at, FillEvidence::Layer& layer) {
  for (int i = 0; i < inner.row_words(); ++i) {
    for (VoxelSet::Word word = outer.row(z, y)[i] & ~inner.row(z, y)[i]; word != 0; word &= word - 1) {
      const int x = i * VoxelSet::kWordBits + std::countr_zero(word);
      const float magnitude = std::abs(value_at(x));
      if (x < piece.begin.x || x >= piece.end.x || !(magnitude < kFloatLimit)) continue;
      layer.voxels += 1;
      layer.non_zero += static_cast<int>(magnitude > 0);
      layer.magnitude += magnitude;
    }
  }
}

}  // namespace

// Every square of 5 by 5 zeros meets every fifth row, and so do the first and the last column.
bool may_have_fill(const Piece& piece, int threads) {
  const Extent extent = piece.extent();
  std::atomic<bool> has_run = false;
  parallel_for(extent.z, threads, [&](std::int64_t z, int /*worker*/) {
    std::vector<float> row(extent.x);
    bool is_first_blank = true;
    bool is_last_blank = true;
    for (int y = 0; y < extent.y + 4 && !has_run; y += 5) {
      piece.read(static_cast<int>(z), std::min(y, extent.y - 1), row.data());
      if (std::search_n(row.begin(), row.end(), 5, 0.0F) != row.end()) has_run = true;
      is_first_blank = is_first_blank && row.front() == 0;
      is_last_blank = is_last_blank && row.back() == 0;
    }
    if (is_first_blank || is_last_blank) has_run = true;
  });
  return has_run;
}

Zeros::Zeros(const Piece& piece, int threads) : others(zeros_of(piece, threads)), regions(others.opened()) {
  constexpr int kLeastVoxels = 200;
  parallel_for(piece.extent().z, threads,
               [&](std::int64_t z, int /*worker*/) { add_margins(others, static_cast<int>(z), regions); });
  regions = regions.take_parts_at(VoxelSet::faces(piece.extent(), threads), kLeastVoxels);
  others.remove(regions);
}

void FillEvidence::Layer::add(const Layer& other) {
  voxels += other.voxels;
  non_zero += other.non_zero;
  magnitude += other.magnitude;
}

void FillEvidence::add(const FillEvidence& other) {
  is_exposed = is_exposed || other.is_exposed;
  for (const auto layer :
       {&FillEvidence::rim, &FillEvidence::near, &FillEvidence::far, &FillEvidence::elsewhere})
    (this->*layer).add(other.*layer);
}

FillEvidence FillEvidence::of(const Piece& piece, const Zeros& zeros, int threads) {
  const std::int64_t in_regions = zeros.regions.size();
  if (in_regions == 0) return {};
  const VoxelSet to_rim = zeros.regions.grown();
  const VoxelSet to_near = to_rim.grown().grown();
  const VoxelSet to_far = to_near.grown().grown();
  std::vector<FillEvidence> planes(piece.end.z - piece.begin.z);
  parallel_for(std::ssize(planes), threads, [&](std::int64_t plane, int /*worker*/) {
    const int z = piece.begin.z + static_cast<int>(plane);
    FillEvidence own;
    std::vector<float> row(piece.extent().x);
    std::vector<float> mask(piece.extent().x, 1);
    int y = piece.begin.y;
    int row_read = -1;
    const auto value_at = [&](int x) {
      if (std::exchange(row_read, y) != y) piece.read(z, y, row.data());
      return mask[x] != 0 ? row[x] : NAN;
    };
    for (; y < piece.end.y; ++y) {
      if (piece.mask) read_row(*piece.mask, std::int64_t{z} * piece.extent().y + y, mask.data());
      zeros.regions.for_each_run(z, y, [&](int begin, int end) {
        for (int x = std::max(begin, piece.begin.x); !own.is_exposed && x < std::min(end, piece.end.x); ++x)
          own.is_exposed = mask[x] != 0;
      });
      add_between(zeros.regions, to_rim, piece, z, y, value_at, own.rim);
      add_between(to_rim, to_near, piece, z, y, value_at, own.near);
      add_between(to_near, to_far, piece, z, y, value_at, own.far);
    }
    planes[plane] = own;
  });
  const auto outside = static_cast<double>(voxel_count(piece.extent()) - in_regions);
  FillEvidence evidence{
      .elsewhere = {.voxels = outside, .non_zero = outside - static_cast<double>(zeros.others.size())}};
  for (const FillEvidence& plane : planes) evidence.add(plane);
  return evidence;
}

FillRule FillRule::of(const FillEvidence& evidence, bool is_expected) {
  const auto& [is_exposed, rim, near, far, elsewhere] = evidence;
  // With few far voxels, what is left between the zeros are islands in sparse counts.
  const bool is_cliff = far.voxels > near.voxels / 2 && near.non_zero >= 0.45 * near.voxels &&
                        near.brightness() >= 0.75 * far.brightness();
  // A bright body on a black ground has few zeros beside it too, but there its light rises steeply.
  const bool is_slope = near.non_zero > 0.9 * near.voxels && near.brightness() >= 0.4 * far.brightness();
  if (!is_exposed || (!is_cliff && !(is_expected && is_slope))) return {};
  const bool takes_tips = elsewhere.non_zero > 0.8 * elsewhere.voxels;
  // The tips' zeros lie in the rim, and must not make it look dim.
  const double rim_brightness =
      takes_tips ? rim.magnitude / std::max(rim.non_zero, 1.0) * near.non_zero / near.voxels
                 : rim.brightness();
  return {.has_fill = true,
          .takes_tips = takes_tips,
          .takes_rim = is_cliff && rim_brightness < 0.9 * near.brightness()};
}

VoxelSet FillRule::fill_among(Zeros zeros) const {
  VoxelSet& fill = zeros.regions;
  if (takes_tips) fill.add(zeros.others.take_parts_at(fill.grown()));
  return takes_rim ? fill.grown() : std::move(fill);
}

}  // namespace wavefold::deconvolution
