#include "deconvolution/inspection/row_window.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/elements.hpp"

namespace wavefold::deconvolution {
namespace {

int mirrored(int index, int size) {
  const int folded = std::abs(index);
  return folded < size ? folded : std::max(2 * size - 2 - folded, 0);
}

}  // namespace

RowWindow::RowWindow(const Piece& piece, bool drops_limits, const VoxelSet* fill)
    : piece_(piece),
      rows_per_sampled_(std::min(voxel_count(whole_) >> 18, std::int64_t{whole_.z} * whole_.y / 16)),
      drops_limits_(drops_limits),
      fill_(fill) {
  constexpr int kLine = 16;
  const int pitch = round_up(kLine + extent_.x + kReach, kLine);
  storage_ = Array({std::ssize(rows_), pitch});
  for (float* first = storage_.data() + kLine; Row& row : rows_) {
    row.values = std::exchange(first, first + pitch);
    row.mask.resize(piece.mask ? extent_.x : 0);
  }
}

const float* RowWindow::row(int z, int y, int offset) {
  const int wanted = mirrored(y + offset, extent_.y);
  Row& own = rows_.at(wanted % rows_.size());
  if (own.z != z || own.y != wanted) load(own, z, wanted);
  return own.values;
}

Patch RowWindow::patch(int z, int y, int x, int reach) {
  Patch patch{};
  for (int offset = -reach; offset <= reach; ++offset)
    std::copy_n(row(z, y, offset) + x - kReach, 5,
                patch.values.begin() + std::ptrdiff_t{5} * (offset + kReach));
  return patch;
}

bool RowWindow::is_sampled(int z, int y) const {
  const auto row = static_cast<std::uint64_t>(piece_.origin.z + z) * whole_.y + piece_.origin.y + y;
  return rows_per_sampled_ <= 1 || (row * 0x9E3779B97F4A7C15U >> 32U) % rows_per_sampled_ == 0;
}

void RowWindow::load(Row& row, int z, int y) {
  row.z = z;
  row.y = y;
  const std::span values(row.values, extent_.x);
  piece_.read(z, y, values.data());
  if (piece_.mask) read_row(*piece_.mask, std::int64_t{z} * extent_.y + y, row.mask.data());
  int is_extreme = 0;
  if (piece_.voxels.dtype >= DType::float16) {
    for (const float value : values) is_extreme |= static_cast<int>(!(std::abs(value) < kFloatLimit));
  }
  for (int x = 0; is_extreme != 0 && x < extent_.x; ++x) {
    has_non_finite = has_non_finite || (!is_masked(y, x) && !std::isfinite(values[x]));
    if (drops_limits_ && std::abs(values[x]) >= kFloatLimit) values[x] = NAN;
  }
  std::ranges::transform(row.mask, values, values.begin(),
                         [](float mask, float value) { return mask == 0 ? NAN : value; });
  if (fill_ != nullptr)
    fill_->for_each_run(z, y,
                        [&](int begin, int end) { std::fill(&values[begin], values.data() + end, NAN); });
  for (const int x : {-2, -1, extent_.x, extent_.x + 1}) row.values[x] = values[mirrored(x, extent_.x)];
}

}  // namespace wavefold::deconvolution
