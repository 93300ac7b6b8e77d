// Between calls the spectrum is transformed along x and y. A filter is then four kernels: along z forward,
// multiply and inverse; y inverse; along x inverse, the step and forward; y forward. A single plane has no
// pass along z, so its y takes that part.

#include <algorithm>

#include "core/gpu.hpp"
#include "engine/cuda/gpu_backend.hpp"
#include "engine/cuda/utility_kernels.hpp"

namespace wavefold::engine::cuda {
namespace {

using Mode = ColumnPass::Mode;

const KernelMenu& column_kernels() {
  static const KernelMenu all = [] {
    KernelMenu menu;
    unroll<kMenuParts>([&](auto part) { add_column_kernels<decltype(part)::value>(menu); });
    return menu;
  }();
  return all;
}

/// Null if there is none for `length` whose tile fits.
const TileKernel* find_kernel(const KernelMenu& menu, int length, int shared_bytes) {
  const auto found = std::ranges::find_if(menu, [&](const TileKernel& one) {
    return one.length == length && one.all_shared_bytes <= shared_bytes;
  });
  return found == menu.end() ? nullptr : &*found;
}

/// A kernel and its twiddles.
struct Axis {
  const TileKernel& tile;
  Scratch<Value> twiddles;

  Axis(const TileKernel& chosen, Queue& queue) : tile(chosen) {
    std::vector<Value> table;
    int span = tile.length;
    for (const int radix : tile.radices.list()) {
      append_paired_twiddles(table, span, radix);
      span /= radix;
    }
    twiddles = queue.upload(table);
  }
};

/// The powers of two by which the passes keep a float16 spectrum under 2^14, a quarter of its range.
struct Gains {
  float after_x;
  float after_y;
  float after_filter;

  /// A row's bins are at most 2 nx times its mean magnitude, and a plane's ny times that. A filter leaves
  /// bins of at most the mean magnitude of its result.
  Gains(RowMeans limits, Extent grid)
      : after_x(power_below(0x1p14 / (2 * grid.x * limits.given))),
        after_y(grid.z == 1 ? 1 : power_below(1.0 / grid.y)),
        after_filter(power_below(0x1p14 / (limits.filtered * after_x * after_y))) {}

  [[nodiscard]] float undone() const {
    return static_cast<float>(1 / (double{after_x} * after_y * after_filter));
  }
  static float power_below(double value) { return std::ldexp(1.0F, std::ilogb(value)); }
};

/// In order of position, so that neighbouring threads use neighbouring shared memory.
std::vector<BinPair> bin_pairs(const TileKernel& rows) {
  const int half = rows.length;
  const auto pair_of = [&](int k) {
    const auto byte_of = [&](int bin) {
      return position_of(bin, half, rows.radices.list()) * int{sizeof(Value)};
    };
    return BinPair{unit_root<float>(0.25 + 0.5 * k / half), byte_of(k), byte_of((half - k) % half)};
  };
  std::vector<BinPair> pairs;
  for (int k = 0; k < half; ++k) {
    if (const BinPair pair = pair_of(k); k == 0 || pair.first < pair.second) pairs.push_back(pair);
  }
  std::ranges::sort(pairs, {}, &BinPair::first);
  pairs.resize(strips_of(half) * kStripPairs, pair_of(half / 2));
  return pairs;
}

class FusedBackend final : public GpuBackend {
 public:
  FusedBackend(Device device, int threads, Extent grid, const Needs& needs, FusedKernels kernels)
      : GpuBackend(device, threads, needs),
        grid_(grid),
        z_(*kernels.z, queue()),
        y_(*kernels.y, queue()),
        x_(*kernels.x, queue()),
        pairs_(queue().upload(bin_pairs(*kernels.x))) {
    require_room(needs, static_cast<double>(transfer_bytes()), static_cast<double>(spectrum_bytes()));
    spectrum_ = allocate_kept(spectrum_bytes());
  }

  void begin(AnyStep step, Extent region) override { along_x(step, region, false, Then::transform); }

  void filter(const TransferFunction& transfer, Direction direction, AnyStep step, Extent region,
              Then then) override {
    along_last_axis(Mode::filter, region, transfer, {1, direction == Direction::correlate ? -1.0F : 1.0F});
    if (!is_flat()) along_y(Mode::inverse, region);
    along_x(step, region, true, then);
  }

  TransferFunction capture_transfer() override {
    TransferFunction transfer{allocate_kept(transfer_bytes())};
    // The kernel's and the image's forward transforms each give twice the spectrum.
    const float scale = 0.25F / static_cast<float>(voxel_count(grid_));
    along_last_axis(Mode::capture, grid_, transfer, {scale, scale});
    queue().wait();
    return transfer;
  }

  // The host starts a small grid's passes no faster than they run.
  void keep_pace() override {
    if (voxel_count(grid_) >= 1 << 21) GpuBackend::keep_pace();
  }

  // A smaller spectrum stays in the L2 cache.
  [[nodiscard]] bool gains_from_float16() const override { return voxel_count(grid_) >= 1 << 23; }
  void store_float16(std::optional<RowMeans> limits) override {
    next_gains_ = limits ? std::optional(Gains(*limits, grid_)) : std::nullopt;
  }
  void keep_in_float16(TransferFunction& transfer) override {
    halve(transfer);
    halved_ = transfer.memory = {halved_copy(), [whole = spectrum_](void* /*part*/) {}};
  }

  [[nodiscard]] std::string_view path() const override { return "fused"; }

 private:
  [[nodiscard]] bool is_flat() const { return grid_.z == 1; }

  [[nodiscard]] int strip_stride() const { return grid_.y * kStripColumns; }

  /// For a pass with this gain.
  [[nodiscard]] Spectrum spectrum(float Gains::* gain) const {
    return {spectrum_.get(), gains_.has_value(), gains_ ? (*gains_).*gain : 1};
  }

  [[nodiscard]] const Axis& last_axis() const { return is_flat() ? y_ : z_; }
  [[nodiscard]] int last_columns() const { return is_flat() ? columns_ : columns_ * grid_.y; }
  /// A tile is a row, and each part of a value a voxel.
  [[nodiscard]] Extent transfer_parts() const {
    const TileKernel& tile = last_axis().tile;
    return {1, ceil_div(last_columns(), tile.lines), 2 * tile.lines * tile.length};
  }
  [[nodiscard]] std::int64_t transfer_bytes() const {
    return voxel_count(transfer_parts()) * std::int64_t{sizeof(float)};
  }

  /// In float16 it leaves room for one transfer function in float16. A row pass reads whole tiles, which may
  /// overhang the last strip.
  [[nodiscard]] std::int64_t spectrum_bytes() const {
    return half_spectrum_bytes() + std::max(half_spectrum_bytes(), transfer_bytes() / 2) +
           x_.tile.lines * kStripColumns * std::int64_t{sizeof(Value)};
  }
  [[nodiscard]] std::int64_t half_spectrum_bytes() const {
    return voxel_count({grid_.z, grid_.y, columns_}) * std::int64_t{sizeof(Value)} / 2;
  }

  [[nodiscard]] void* halved_copy() const {
    return static_cast<std::byte*>(spectrum_.get()) + half_spectrum_bytes();
  }
  /// The copy's largest part is 2^14 exactly, so that a PSF keeps its sum.
  void halve(const TransferFunction& transfer) {
    const gpu::DeviceScope scope(device().index);
    const VolumeRef parts{static_cast<float*>(transfer.memory.get()), 0, transfer_parts().x};
    halved_gain_ = 0x1p14F / std::max(largest_of(parts, transfer_parts(), true), 1e-30F);
    halve_bins(static_cast<const Value*>(transfer.memory.get()), halved_copy(),
               transfer_bytes() / std::int64_t{sizeof(Value)}, halved_gain_, queue().stream());
    halved_ = transfer.memory;
  }

  /// The transfer function for a filter. The first to meet a float16 spectrum is read from a copy in float16.
  Spectrum factors_of(const TransferFunction& transfer) {
    if (gains_ && halved_.expired()) halve(transfer);
    return gains_ && halved_.lock() == transfer.memory ? Spectrum{halved_copy(), true, halved_gain_}
                                                       : Spectrum{transfer.memory.get()};
  }

  void launch_columns(const Axis& axis, ColumnPass pass) {
    pass.twiddles = axis.twiddles.get();
    pass.stride = &axis == &z_ ? columns_ * grid_.y : kStripColumns;
    pass.strip_stride = &axis == &z_ ? kStripColumns : strip_stride();
    // With a short input few loads are under way, and fetching the transfer function early fills the gap.
    const bool has_short_input = pass.mode != Mode::inverse && 2 * pass.inputs <= axis.tile.length;
    if (has_short_input && pass.mode == Mode::filter) pass.transfer_lead = queue().processors();
    // In float32 the passes fill the bus as it is, and are slower for a prefetch.
    if (pass.spectrum.is_half && (&axis == &z_ || !has_short_input))
      pass.lead = queue().blocks_in_a_wave(axis.tile.kernel) / 2;
    queue().start(axis.tile.kernel, ceil_div(pass.columns, axis.tile.lines), &pass);
  }

  void along_y(Mode mode, Extent region) {
    launch_columns(y_, {.mode = mode,
                        .spectrum = spectrum(&Gains::after_y),
                        .columns = region.z * columns_,
                        .inputs = region.y,
                        .outputs = region.y});
  }

  /// `factor` multiplies the parts of the transfer function.
  void along_last_axis(Mode mode, Extent region, const TransferFunction& transfer, Value factor) {
    const Spectrum factors = factors_of(transfer);
    const Spectrum filtered = spectrum(&Gains::after_filter);
    launch_columns(last_axis(), {.mode = mode,
                                 .spectrum = filtered,
                                 .columns = last_columns(),
                                 .inputs = is_flat() ? filled_.y : filled_.z,
                                 .outputs = is_flat() ? region.y : region.z,
                                 .transfer = factors,
                                 .factor = scaled(factor, filtered.gain / factors.gain)});
  }

  /// The row pass, and the forward pass along y if a transform follows.
  void along_x(AnyStep step, Extent region, bool inverse, Then then) {
    const TileKernel& tile = x_.tile;
    const dim3 blocks(ceil_div(region.y, tile.lines), region.z);
    const float unit = gains_ ? gains_->undone() : 1;
    gains_ = next_gains_;
    if (!gains_) halved_.reset();
    const RowPass pass{.spectrum = spectrum(&Gains::after_x),
                       .unit = unit,
                       .strip_stride = strip_stride(),
                       .twiddles = x_.twiddles.get(),
                       .pairs = pairs_.get(),
                       .region = region,
                       .inverse = inverse,
                       .forward = then == Then::transform,
                       .block_sums = block_sums(step, std::int64_t{blocks.x} * blocks.y),
                       .lead = ceil_div<int>(queue().processors(), blocks.x)};
    queue().start(tile.kernel, blocks, &pass, step.step);
    if (then == Then::stop) return;
    if (!is_flat()) along_y(Mode::forward, region);
    filled_ = region;
  }

  Extent grid_;
  int columns_ = strips_of(grid_.x / 2) * kStripColumns;
  Axis z_;
  Axis y_;
  Axis x_;
  Scratch<BinPair> pairs_;
  std::shared_ptr<void> spectrum_;
  std::optional<Gains> gains_;  ///< Of the spectrum, while it is in float16.
  std::optional<Gains> next_gains_;
  std::weak_ptr<void> halved_;  ///< The transfer function that has a copy in float16.
  float halved_gain_ = 1;
  Extent filled_{};  ///< The spectrum stands for zeros beyond this, whatever its memory holds.
};

}  // namespace

std::optional<FusedKernels> find_fused_kernels(Device device, Extent grid, const Needs& needs) {
  const int room = gpu::shared_memory(device);
  const FusedKernels found{find_kernel(column_kernels(), grid.z, room),
                           find_kernel(column_kernels(), grid.y, room),
                           find_kernel(needs.steps.on_cuda().rows, grid.x / 2, room)};
  if (grid.x % 2 != 0 || found.z == nullptr || found.y == nullptr || found.x == nullptr) return std::nullopt;
  return found;
}

std::unique_ptr<Backend> make_fused_backend(Device device, int threads, Extent grid, const Needs& needs,
                                            FusedKernels kernels) {
  return std::make_unique<FusedBackend>(device, threads, grid, needs, kernels);
}

}  // namespace wavefold::engine::cuda
