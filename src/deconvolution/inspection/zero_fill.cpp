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

/// A drift of a few pixels, a gap between tiles and a dead row leave lines of zeros. Those of this length are
/// rarer in sparse counts than a square is. Across a smaller plane they must be whole.
Extent line_length(const Piece& piece) {
  constexpr int kUsual = 32;
  constexpr int kLeast = 16;
  return per_axis([&](int size) { return std::clamp(size, kLeast, kUsual); }, engine::extent_of(piece.whole));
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

// Every fifth row meets every square, and every line along y. Those rows shift from plane to plane,
// so that they meet the lines along x too.
bool may_have_fill(const Piece& piece, int threads) {
  constexpr int kSide = 5;
  const Extent extent = piece.extent();
  const int step = engine::extent_of(piece.whole).z < kSide ? 1 : kSide;
  const int crossings = line_length(piece).y / step;
  std::atomic<bool> has_run = false;
  parallel_for(extent.z, threads, [&](std::int64_t plane, int /*worker*/) {
    const auto z = static_cast<int>(plane);
    std::vector<float> row(extent.x);
    for (const int y : {0, extent.y - 1}) {  // a drift blanks these in single planes
      piece.read(z, y, row.data());
      if (std::search_n(row.begin(), row.end(), kSide, 0.0F) != row.end()) has_run = true;
    }
    std::vector<int> zeros_above;
    for (int y = wrap(piece.origin.z + z - piece.origin.y, step); y < extent.y && !has_run; y += step) {
      piece.read(z, y, row.data());
      piece.ahead(z, y + step).fetch(0, extent.x);
      int has_zero = 0;
      for (const float value : row) has_zero |= static_cast<int>(value == 0);
      if (has_zero == 0) {
        zeros_above.clear();
        continue;
      }
      zeros_above.resize(extent.x);
      std::ranges::transform(row, zeros_above, zeros_above.begin(),
                             [](float value, int above) { return value == 0 ? above + 1 : 0; });
      if (std::ranges::max(zeros_above) >= crossings ||
          std::search_n(row.begin(), row.end(), kSide, 0.0F) != row.end())
        has_run = true;
    }
  });
  return has_run;
}

Zeros::Zeros(const Piece& piece, int threads) : others(zeros_of(piece, threads)), regions(others.opened()) {
  constexpr int kLeastVoxels = 200;
  regions.add(others.lines(line_length(piece)));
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
  if (!is_exposed || far.voxels <= near.voxels / 2) return {};
  const bool is_cliff = near.non_zero >= 0.45 * near.voxels && near.brightness() >= 0.75 * far.brightness();
  // A bright body on a black ground has few zeros beside it too, but there its light rises steeply.
  const bool is_slope = near.non_zero > 0.9 * near.voxels && near.brightness() >= 0.4 * far.brightness();
  if (!is_cliff && !(is_expected && is_slope)) return {};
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
