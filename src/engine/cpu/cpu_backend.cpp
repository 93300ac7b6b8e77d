// Between calls the spectrum is transformed along y and x. A filter is a pass along z and a pass over planes.

#include "engine/cpu/cpu_backend.hpp"

#include <algorithm>
#include <cstring>

#include "core/elements.hpp"
#include "core/memory.hpp"
#include "core/parallel.hpp"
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

class CpuBackend final : public Backend {
 public:
  CpuBackend(int threads, Extent grid, const Needs& needs)
      : grid_(grid),
        // A thread costs more than it gives with under about 2^15 voxels.
        threads_(static_cast<int>(std::clamp<std::int64_t>(voxel_count(grid) >> 15, 1, threads))),
        apply_(needs.steps.on_cpu.at(static_cast<std::size_t>(isa_))) {
    double bytes = static_cast<double>(spectrum_bytes()) +
                   needs.transfer_functions * static_cast<double>(transfer_bytes());
    for (const Extent extent : needs.volumes)
      bytes += 4.0 * extent.z * static_cast<double>(layout_of(extent).plane_stride);
    require_memory(device(), bytes, needs.job);
    spectrum_memory_ = allocate(device(), spectrum_bytes());
    spectrum_.data = spectrum_memory_.get();
    // Scratch holds a strip or the lines along z (or a row, for `write`), and what their transforms need.
    const std::int64_t lines =
        std::max({grid.y, (grid.z | 1) * DepthPass::kColumns, ceil_div(grid.x, width_)});
    const int extra = std::max({spectrum_.z.scratch, spectrum_.y.scratch, spectrum_.x.scratch});
    for (int i = 0; i < threads_; ++i)
      scratch_.push_back(allocate(device(), (lines + extra) * element_bytes_));
  }

  Volume make_volume(Extent extent) override {
    VolumeRef ref = layout_of(extent);
    auto memory = allocate(device(), extent.z * ref.plane_stride * size_of(DType::float32));
    ref.data = static_cast<float*>(memory.get());
    return {.memory = std::move(memory), .ref = ref};
  }

  void map(AnyStep step, Extent region) override {
    run_planes(step,
               {.apply = apply_, .step = step.step, .region = region, .inverse = false, .forward = false});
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
    TransferFunction transfer{allocate(device(), transfer_bytes())};
    // The kernel's and the image's forward transforms each give twice the spectrum.
    run_depth({.transfer = transfer.memory.get(),
               .capture = true,
               .conjugate = false,
               .scale = 0.25F / static_cast<float>(voxel_count(grid_)),
               .inputs = filled_planes_,
               .outputs = 0});
    return transfer;
  }

  Sums sums() override { return sums_; }
  [[nodiscard]] Device device() const override { return Device::cpu(); }
  [[nodiscard]] std::string_view path() const override { return name_of(isa_); }

 private:
  // Strides are odd numbers of complex vectors: powers of two would meet in the same cache sets.
  [[nodiscard]] VolumeRef layout_of(Extent extent) const {
    const std::int64_t strip = std::int64_t{extent.y | 1} * width_;
    return {.data = nullptr, .plane_stride = strip * ceil_div(extent.x, width_), .line_stride = strip};
  }
  [[nodiscard]] Spectrum describe_spectrum() const {
    const int bands = ceil_div(grid_.y / 2 + 1, lanes_of(isa_));
    const std::int64_t band_stride = round_up(grid_.x, width_) + 1;
    return {.data = nullptr,
            .z = z_.line(),
            .y = y_.line(),
            .x = x_.line(),
            .bands = bands,
            .band_stride = band_stride,
            .plane_stride = bands * band_stride | 1};
  }
  [[nodiscard]] std::int64_t spectrum_bytes() const {
    return grid_.z * spectrum_.plane_stride * element_bytes_;
  }
  [[nodiscard]] std::int64_t transfer_bytes() const {
    return voxel_count({grid_.z, spectrum_.bands, grid_.x}) * element_bytes_;
  }

  /// Runs `task(outer, inner, scratch)` for every pair of indices.
  template <class Task>
  void for_pairs(int outers, int inners, const Task& task) const {
    parallel_for(std::int64_t{outers} * inners, threads_, [&](std::int64_t index, int worker) {
      task(static_cast<int>(index / inners), static_cast<int>(index % inners), scratch_[worker].get());
    });
  }

  void run_depth(const DepthPass& pass) const {
    const int pieces = ceil_div(8 * threads_, spectrum_.bands);
    const int columns = round_up(ceil_div(grid_.x, pieces), DepthPass::kColumns);
    for_pairs(spectrum_.bands, ceil_div(grid_.x, columns), [&](int band, int piece, void* scratch) {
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
    for_pairs(whole, 1, [&](int z, int /*only*/, void* scratch) {
      passes_.plane(spectrum_, pass, z, &strip_sums_[std::int64_t{z} * strips], scratch);
    });
    const auto along_x = [&](bool inverse) {
      for_pairs(shared, spectrum_.bands, [&](int z, int band, void* scratch) {
        passes_.band(spectrum_, inverse, whole + z, band, scratch);
      });
    };
    if (pass.inverse) along_x(true);
    for_pairs(shared, strips, [&](int z, int strip, void* scratch) {
      strip_sums_[std::int64_t{whole + z} * strips + strip] =
          passes_.strip(spectrum_, pass, whole + z, strip * width_, scratch);
    });
    if (pass.forward) {
      along_x(false);
      filled_planes_ = planes;
    }
    if (!step.wants_sums) return;
    sums_ = {};
    for (const Sums& part : strip_sums_) std::ranges::transform(sums_, part, sums_.begin(), std::plus{});
  }

  /// Calls `visit(row, pieces, scratch)` for each row of a corner, where `pieces(copy)` calls
  /// `copy(voxels, x, count)` for the row's part in each strip.
  template <class Visit>
  void for_rows(VolumeRef volume, Extent corner, const Visit& visit) const {
    constexpr int kRowsPerTask = 64;
    for_pairs(corner.z, ceil_div(corner.y, kRowsPerTask), [&](int z, int group, void* scratch) {
      for (int y = group * kRowsPerTask; y < std::min(corner.y, (group + 1) * kRowsPerTask); ++y) {
        const auto pieces = [&](const auto& copy) {
          float* voxels = volume.data + z * volume.plane_stride + std::int64_t{y} * width_;
          for (int x = 0; x < corner.x; x += width_, voxels += volume.line_stride) {
            copy(voxels, x, std::min(width_, corner.x - x));
          }
        };
        visit(std::int64_t{z} * corner.y + y, pieces, static_cast<float*>(scratch));
      }
    });
  }

  void write_reachable(const Volume& target, const ArrayView& source) override {
    for_rows(target.ref, extent_of(source.shape), [&](std::int64_t row, const auto& pieces, float* line) {
      read_row(source, row, line);
      pieces([&](float* voxels, int x, int count) {
        std::fill(std::copy_n(line + x, count, voxels), voxels + width_, 0.0F);
      });
    });
  }

  void read_reachable(const Volume& source, const OutputView& target) override {
    for_rows(source.ref, extent_of(target.shape), [&](std::int64_t row, const auto& pieces, float* /*line*/) {
      float* out = target.data + row * target.shape.back();
      pieces([&](const float* voxels, int x, int count) { std::copy_n(voxels, count, out + x); });
    });
  }

  Extent grid_;
  int threads_;
  Isa isa_ = chosen_isa();
  StepCode::StripFunction apply_;
  Passes passes_ = passes_of(isa_);
  int width_ = 2 * lanes_of(isa_);  ///< Of a strip.
  std::int64_t element_bytes_ = width_ * size_of(DType::float32);
  LinePlan<float> z_{grid_.z};
  LinePlan<float> y_{grid_.y};
  LinePlan<float> x_{grid_.x};
  Spectrum spectrum_ = describe_spectrum();
  std::shared_ptr<void> spectrum_memory_;
  std::vector<std::shared_ptr<void>> scratch_;  ///< By worker.
  int filled_planes_ = 0;  ///< The spectrum stands for zeros beyond these, whatever its memory holds.
  std::vector<Sums> strip_sums_;
  Sums sums_{};
};

}  // namespace

std::unique_ptr<Backend> make_backend(int threads, Extent grid, const Needs& needs) {
  return std::make_unique<CpuBackend>(threads, grid, needs);
}

}  // namespace wavefold::engine::cpu
