// Between calls the spectrum is transformed along x and y. A filter is then four kernels: along z forward,
// multiply and inverse; y inverse; along x inverse, the step and forward; y forward. A single plane has no
// pass along z, so its y takes that part.

#include <algorithm>

#include "core/gpu.hpp"
#include "core/memory.hpp"
#include "engine/cuda/gpu_backend.hpp"

namespace wavefold::engine::cuda {
namespace {

using gpu::check;
using gpu::DeviceScope;
using Mode = ColumnPass::Mode;

const KernelMenu& column_kernels() {
  static const KernelMenu all = [] {
    KernelMenu menu;
    unroll<kMenuParts>([&](auto part) { add_column_kernels<decltype(part)::value>(menu); });
    return menu;
  }();
  return all;
}

/// The kernel for `length`, made ready on the current GPU; null if there is none or its tile is too large.
const TileKernel* prepare_kernel(const KernelMenu& menu, int length, Device device) {
  const auto kernel = std::ranges::find(menu, length, &TileKernel::length);
  if (kernel == menu.end()) return nullptr;
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel->function), "load a kernel");
  int available = 0;
  check(cudaDeviceGetAttribute(&available, cudaDevAttrMaxSharedMemoryPerBlockOptin, device.index),
        "query the GPU");
  if (kernel->shared_bytes + static_cast<int>(attributes.sharedSizeBytes) > available) return nullptr;
  check(cudaFuncSetAttribute(kernel->function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             kernel->shared_bytes),
        "load a kernel");
  return &*kernel;
}

template <class T>
std::shared_ptr<const T> to_device(Device device, const std::vector<T>& table) {
  const auto bytes = static_cast<std::int64_t>(table.size() * sizeof(T));
  const auto memory = allocate(device, bytes);
  gpu::copy(device.index, memory.get(), table.data(), bytes);
  return std::static_pointer_cast<const T>(memory);
}

/// A kernel and its twiddles.
struct Axis {
  const TileKernel& kernel;
  std::shared_ptr<const Value> twiddles;

  Axis(const TileKernel& chosen, Device device) : kernel(chosen) {
    std::vector<Value> table;
    int span = kernel.length;
    for (const int radix : kernel.radices.list()) {
      append_twiddles(table, span, radix);
      span /= radix;
    }
    twiddles = to_device(device, table);
  }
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
  FusedBackend(Device device, int threads, Extent grid, const Needs& needs, const TileKernel& z,
               const TileKernel& y, const TileKernel& x)
      : GpuBackend(device, threads, needs),
        grid_(grid),
        z_(z, device),
        y_(y, device),
        x_(x, device),
        pairs_(to_device(device, bin_pairs(x))) {
    const auto spectrum_bytes = grid.z * plane_stride_ * std::int64_t{sizeof(Value)};
    require_room(needs, static_cast<double>(transfer_bytes()), static_cast<double>(spectrum_bytes));
    spectrum_ = std::static_pointer_cast<Value>(allocate(device, spectrum_bytes));
  }

  void begin(AnyStep step, Extent region) override {
    const DeviceScope scope(device().index);
    along_x(step, region, false, Then::transform);
  }

  void filter(const TransferFunction& transfer, Direction direction, AnyStep step, Extent region,
              Then then) override {
    const DeviceScope scope(device().index);
    along_last_axis(Mode::filter, region, transfer, direction == Direction::correlate ? -1.0F : 1.0F);
    if (!is_flat()) along_y(Mode::inverse, region);
    along_x(step, region, true, then);
  }

  TransferFunction capture_transfer() override {
    const DeviceScope scope(device().index);
    TransferFunction transfer{allocate(device(), transfer_bytes())};
    // The kernel's and the image's forward transforms each give twice the spectrum.
    along_last_axis(Mode::capture, grid_, transfer, 0.25F / static_cast<float>(voxel_count(grid_)));
    synchronize();
    return transfer;
  }

  [[nodiscard]] std::string_view path() const override { return "fused"; }

 private:
  [[nodiscard]] bool is_flat() const { return grid_.z == 1; }

  [[nodiscard]] std::int64_t transfer_bytes() const {
    const int lines = (is_flat() ? y_ : z_).kernel.lines;
    return voxel_count({grid_.z, grid_.y, round_up(columns_, lines)}) * std::int64_t{sizeof(Value)};
  }

  void launch_columns(const Axis& axis, ColumnPass pass, int batches) {
    pass.data = spectrum_.get();
    pass.twiddles = axis.twiddles.get();
    pass.columns = columns_;
    const TileKernel& kernel = axis.kernel;
    launch(kernel.function, dim3(ceil_div(columns_, kernel.lines), batches), kernel.threads,
           kernel.shared_bytes, &pass);
  }

  void along_y(Mode mode, Extent region) {
    launch_columns(y_,
                   {.mode = mode,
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
    launch_columns(is_flat() ? y_ : z_,
                   {.mode = mode,
                    .stride = is_flat() ? pitch_ : plane_stride_,
                    .batch_stride = pitch_,
                    .inputs = inputs,
                    .outputs = is_flat() ? region.y : region.z,
                    .transfer = static_cast<Value*>(transfer.memory.get()),
                    .factor = factor,
                    .lead = has_short_input ? processors_ : 0},
                   is_flat() ? 1 : grid_.y);
  }

  /// The row pass, and the forward pass along y if a transform follows.
  void along_x(AnyStep step, Extent region, bool inverse, Then then) {
    const TileKernel& kernel = x_.kernel;
    const dim3 blocks(ceil_div(region.y, kernel.lines), region.z);
    const RowPass pass{.spectrum = spectrum_.get(),
                       .pitch = pitch_,
                       .plane_stride = plane_stride_,
                       .twiddles = x_.twiddles.get(),
                       .pairs = pairs_.get(),
                       .middle = position_of(kernel.length / 2, kernel.length, kernel.radices.list()),
                       .region = region,
                       .inverse = inverse,
                       .forward = then == Then::transform,
                       .block_sums = block_sums(step, std::int64_t{blocks.x} * blocks.y),
                       .lead = processors_};
    launch(kernel.function, blocks, kernel.threads, kernel.shared_bytes, &pass, step.step);
    if (then == Then::stop) return;
    if (!is_flat()) along_y(Mode::forward, region);
    filled_ = region;
  }

  Extent grid_;
  int processors_ = gpu::info_of(device()).processors;
  int columns_ = grid_.x / 2 + 2;
  std::int64_t pitch_ = round_up(columns_, 16);  // rows start on 128-byte cache lines
  std::int64_t plane_stride_ = pitch_ * grid_.y;
  Axis z_;
  Axis y_;
  Axis x_;
  std::shared_ptr<const BinPair> pairs_;
  std::shared_ptr<Value> spectrum_;
  Extent filled_{};  ///< The spectrum stands for zeros beyond this, whatever its memory holds.
};

}  // namespace

std::unique_ptr<Backend> make_fused_backend(Device device, int threads, Extent grid, const Needs& needs) {
  const TileKernel* z = prepare_kernel(column_kernels(), grid.z, device);
  const TileKernel* y = prepare_kernel(column_kernels(), grid.y, device);
  const TileKernel* x =
      grid.x % 2 == 0 ? prepare_kernel(needs.steps.on_cuda().rows, grid.x / 2, device) : nullptr;
  if (z == nullptr || y == nullptr || x == nullptr) return nullptr;
  return std::make_unique<FusedBackend>(device, threads, grid, needs, *z, *y, *x);
}

}  // namespace wavefold::engine::cuda
