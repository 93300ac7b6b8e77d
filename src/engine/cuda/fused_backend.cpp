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
      append_twiddles(table, span, radix);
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
  std::vector<BinPair> pairs;
  for (int k = 0; k < half; ++k) {
    const int first = position_of(k, half, rows.radices.list());
    const int second = position_of((half - k) % half, half, rows.radices.list());
    if (k == 0 || first < second) pairs.push_back({unit_root<float>(0.25 + 0.5 * k / half), first, second});
  }
  std::ranges::sort(pairs, {}, &BinPair::first);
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
    along_last_axis(Mode::filter, region, transfer, direction == Direction::correlate ? -1.0F : 1.0F);
    if (!is_flat()) along_y(Mode::inverse, region);
    along_x(step, region, true, then);
  }

  TransferFunction capture_transfer() override {
    TransferFunction transfer{allocate_kept(transfer_bytes())};
    // The kernel's and the image's forward transforms each give twice the spectrum.
    along_last_axis(Mode::capture, grid_, transfer, 0.25F / static_cast<float>(voxel_count(grid_)));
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

  [[nodiscard]] std::string_view path() const override { return "fused"; }

 private:
  [[nodiscard]] bool is_flat() const { return grid_.z == 1; }

  /// For a pass with this gain, or with none.
  [[nodiscard]] Spectrum spectrum(float Gains::* gain) const {
    return {spectrum_.get(), gains_.has_value(), gains_ && gain != nullptr ? (*gains_).*gain : 1};
  }

  [[nodiscard]] std::int64_t transfer_bytes() const {
    const int lines = (is_flat() ? y_ : z_).tile.lines;
    return voxel_count({grid_.z, grid_.y, round_up(columns_, lines)}) * std::int64_t{sizeof(Value)};
  }

  /// In float16 it leaves room for one transfer function in float16.
  [[nodiscard]] std::int64_t spectrum_bytes() const {
    return half_spectrum_bytes() + std::max(half_spectrum_bytes(), transfer_bytes() / 2);
  }
  [[nodiscard]] std::int64_t half_spectrum_bytes() const {
    return grid_.z * plane_stride_ * std::int64_t{sizeof(Value)} / 2;
  }

  /// The transfer function for a filter. The first to meet a float16 spectrum is read from a copy in float16,
  /// whose largest part is 2^14 exactly, so that a PSF keeps its sum.
  Spectrum factors_of(const TransferFunction& transfer) {
    void* const copy = static_cast<std::byte*>(spectrum_.get()) + half_spectrum_bytes();
    if (gains_ && halved_.expired()) {
      const gpu::DeviceScope scope(device().index);
      const int row = static_cast<int>(transfer_bytes() / grid_.z / grid_.y / std::int64_t{sizeof(float)});
      const VolumeRef parts{static_cast<float*>(transfer.memory.get()), std::int64_t{grid_.y} * row, row};
      halved_gain_ = 0x1p14F / std::max(largest_of(parts, {grid_.z, grid_.y, row}, true), 1e-30F);
      halve_bins(static_cast<const Value*>(transfer.memory.get()), copy,
                 transfer_bytes() / std::int64_t{sizeof(Value)}, halved_gain_, queue().stream());
      halved_ = transfer.memory;
    }
    return gains_ && halved_.lock() == transfer.memory ? Spectrum{copy, true, halved_gain_}
                                                       : Spectrum{transfer.memory.get()};
  }

  void launch_columns(const Axis& axis, ColumnPass pass, int batches) {
    pass.twiddles = axis.twiddles.get();
    pass.columns = columns_;
    const int blocks = ceil_div(columns_, axis.tile.lines);
    // In float32 the passes fill the bus as it is, and are slower for a prefetch.
    pass.batch_lead =
        pass.spectrum.is_half ? ceil_div(queue().blocks_in_a_wave(axis.tile.kernel) / 2, blocks) : batches;
    queue().start(axis.tile.kernel, dim3(blocks, batches), &pass);
  }

  void along_y(Mode mode, Extent region) {
    launch_columns(y_,
                   {.mode = mode,
                    .spectrum = spectrum(mode == Mode::forward ? &Gains::after_y : nullptr),
                    .stride = pitch_,
                    .batch_stride = plane_stride_,
                    .inputs = region.y,
                    .outputs = region.y},
                   region.z);
  }

  void along_last_axis(Mode mode, Extent region, const TransferFunction& transfer, float factor) {
    const int inputs = is_flat() ? filled_.y : filled_.z;
    // With a short input few loads are under way, and fetching the transfer function early fills the gap.
    const bool has_short_input = mode == Mode::filter && 2 * inputs <= (is_flat() ? grid_.y : grid_.z);
    const Spectrum factors = factors_of(transfer);
    Spectrum filtered = spectrum(&Gains::after_filter);
    filtered.gain /= factors.gain;
    launch_columns(is_flat() ? y_ : z_,
                   {.mode = mode,
                    .spectrum = filtered,
                    .stride = is_flat() ? pitch_ : plane_stride_,
                    .batch_stride = pitch_,
                    .inputs = inputs,
                    .outputs = is_flat() ? region.y : region.z,
                    .transfer = factors,
                    .factor = factor,
                    .lead = has_short_input ? queue().processors() : 0},
                   is_flat() ? 1 : grid_.y);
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
                       .pitch = pitch_,
                       .plane_stride = plane_stride_,
                       .twiddles = x_.twiddles.get(),
                       .pairs = pairs_.get(),
                       .middle = position_of(tile.length / 2, tile.length, tile.radices.list()),
                       .region = region,
                       .inverse = inverse,
                       .forward = then == Then::transform,
                       .block_sums = block_sums(step, std::int64_t{blocks.x} * blocks.y),
                       .lead = queue().processors()};
    queue().start(tile.kernel, blocks, &pass, step.step);
    if (then == Then::stop) return;
    if (!is_flat()) along_y(Mode::forward, region);
    filled_ = region;
  }

  Extent grid_;
  int columns_ = grid_.x / 2 + 2;
  std::int64_t pitch_ = round_up(columns_, 16);  // rows start on 128-byte cache lines
  std::int64_t plane_stride_ = pitch_ * grid_.y;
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
