// Between calls the spectrum is transformed along y and x. A filter is a pass along z and a pass over planes.

#include "engine/cpu/cpu_backend.hpp"

#include <algorithm>

#include "core/memory.hpp"
#include "engine/cpu/host_backend.hpp"
#include "engine/cpu/passes.hpp"

namespace wavefold::engine::cpu {
namespace {

Passes passes_of([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512) return passes_for<Isa::avx512>();
  if (isa == Isa::avx2) return passes_for<Isa::avx2>();
#endif
  return passes_for<Isa::baseline>();
}

/// A spectrum's strides, in complex vectors. They are odd: powers of two would meet in the same cache sets.
Spectrum lay_out_spectrum(Extent grid, int lanes) {
  const int bands = ceil_div(grid.y / 2 + 1, lanes);
  const std::int64_t band_stride = round_up(grid.x, 2 * lanes) + 1;
  return {.data = nullptr,
          .z = {},
          .y = {},
          .x = {},
          .bands = bands,
          .band_stride = band_stride,
          .plane_stride = bands * band_stride | 1};
}

/// The complex vectors of a strip or of the lines along z.
std::int64_t scratch_lines(Extent grid) { return std::max(grid.y, (grid.z | 1) * DepthPass::kColumns); }

class CpuBackend final : public HostBackend {
 public:
  CpuBackend(int threads, Extent grid, const Needs& needs)
      : HostBackend(threads, needs.steps), grid_(grid), threads_(threads_for(grid)) {
    spectrum_.z = z_.line();
    spectrum_.y = y_.line();
    spectrum_.x = x_.line();
    spectrum_memory_ = allocate(device(), grid.z * spectrum_.plane_stride * element_bytes_);
    spectrum_.data = spectrum_memory_.get();
    const int extra = std::max({spectrum_.z.scratch, spectrum_.y.scratch, spectrum_.x.scratch});
    reserve_scratch(threads_, (scratch_lines(grid) + extra) * element_bytes_);
  }

  void begin(AnyStep step, Extent region) override {
    run_planes(step,
               {.apply = apply_, .step = step.step, .region = region, .inverse = false, .forward = true});
  }

  void filter(const TransferFunction& transfer, Direction direction, AnyStep step, Extent region,
              Then then) override {
    run_depth({.transfer = transfer.memory.get(),
               .capture = false,
               .conjugate = direction == Direction::correlate,
               .scale = 1,
               .inputs = filled_planes_,
               .outputs = region.z});
    const bool forward = then == Then::transform;
    run_planes(step,
               {.apply = apply_, .step = step.step, .region = region, .inverse = true, .forward = forward});
  }

  TransferFunction capture_transfer() override {
    TransferFunction transfer{
        allocate(device(), voxel_count({grid_.z, spectrum_.bands, grid_.x}) * element_bytes_)};
    // The kernel's and the image's forward transforms each give twice the spectrum.
    run_depth({.transfer = transfer.memory.get(),
               .capture = true,
               .conjugate = false,
               .scale = 0.25F / static_cast<float>(voxel_count(grid_)),
               .inputs = filled_planes_,
               .outputs = 0});
    return transfer;
  }

 private:
  void run_depth(const DepthPass& pass) const {
    const int pieces = ceil_div(8 * threads_, spectrum_.bands);
    const int columns = round_up(ceil_div(grid_.x, pieces), DepthPass::kColumns);
    for_pairs(threads_, spectrum_.bands, ceil_div(grid_.x, columns), [&](int band, int piece, void* scratch) {
      passes_.depth(spectrum_, pass, band, piece * columns, std::min(grid_.x, (piece + 1) * columns),
                    scratch);
    });
  }

  /// Each thread takes whole planes, which stay in its cache; the few left over are shared strip by strip.
  void run_planes(AnyStep step, const PlanePass& pass) {
    const int planes = pass.region.z;
    const int strips = ceil_div(grid_.x, width_);
    const int shared = planes < 16 * threads_ ? planes % threads_ : 0;
    const int whole = planes - shared;
    strip_sums_.assign(std::int64_t{planes} * strips, Sums{});
    for_pairs(threads_, whole, 1, [&](int z, int /*only*/, void* scratch) {
      passes_.plane(spectrum_, pass, z, &strip_sums_[std::int64_t{z} * strips], scratch);
    });
    const auto along_x = [&](bool inverse) {
      for_pairs(threads_, shared, spectrum_.bands, [&](int z, int band, void* scratch) {
        passes_.band(spectrum_, inverse, whole + z, band, scratch);
      });
    };
    if (pass.inverse) along_x(true);
    for_pairs(threads_, shared, strips, [&](int z, int strip, void* scratch) {
      strip_sums_[std::int64_t{whole + z} * strips + strip] =
          passes_.strip(spectrum_, pass, whole + z, strip * width_, scratch);
    });
    if (pass.forward) {
      along_x(false);
      filled_planes_ = planes;
    }
    add_up_strips(step);
  }

  Extent grid_;
  int threads_;

  Passes passes_ = passes_of(isa_);

  std::int64_t element_bytes_ = width_ * size_of(DType::float32);
  LinePlan<float> z_{grid_.z};
  LinePlan<float> y_{grid_.y};
  LinePlan<float> x_{grid_.x};
  Spectrum spectrum_ = lay_out_spectrum(grid_, lanes_of(isa_));
  std::shared_ptr<void> spectrum_memory_;

  int filled_planes_ = 0;  ///< The spectrum stands for zeros beyond these, whatever its memory holds.
};

}  // namespace

double footprint(int threads, Extent grid, const Needs& needs) {
  const int lanes = lanes_of(chosen_isa());
  const Spectrum spectrum = lay_out_spectrum(grid, lanes);
  const double vectors =
      static_cast<double>(spectrum.plane_stride) * grid.z * (1 + needs.transfer_functions) +
      static_cast<double>(threads * scratch_lines(grid));
  return 8 * lanes * vectors + HostBackend::volume_bytes(needs.volumes);
}

std::unique_ptr<Backend> make_backend(int threads, Extent grid, const Needs& needs) {
  require_memory(Device::cpu(), footprint(threads, grid, needs), needs.job);
  return std::make_unique<CpuBackend>(threads, grid, needs);
}

}  // namespace wavefold::engine::cpu
