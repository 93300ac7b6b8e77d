// Richardson-Lucy on independent overlapping tiles.

#include "deconvolution/tiles.hpp"

#include <algorithm>
#include <numeric>

#include "blocks/ends.hpp"
#include "blocks/worker_pool.hpp"
#include "core/elements.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/richardson_lucy.hpp"
#include "deconvolution/settings.hpp"
#include "deconvolution/window.hpp"

namespace wavefold::deconvolution {

Extent usual_overlap(const Kernel& psf, int times) {
  return per_axis([&](int side) { return times * side; }, psf.reach(1e-3));
}

Extent checked_overlap(const Shape& given, std::size_t axes) {
  const Shape overlap = given.size() == 1 ? Shape(axes, given.front()) : given;
  require(overlap.size() == axes && std::ranges::min(overlap) >= 0 && std::ranges::max(overlap) < 1 << 20,
          "the overlap needs {} sizes from 0 on, not {}", axes, shape_text(given));
  return engine::corner_of(overlap);
}

blocks::BlockGeometry tile_geometry(const Shape& shape, const Problem& problem, Extent overlap) {
  return {.job = formatted("deconvolving a {} image", shape_text(shape)),
          .shape = shape,
          .halo = per_axis([](int side) { return 2 * side; }, overlap),
          .whole_grid = RichardsonLucy(engine::extent_of(shape), problem.psf.extent, problem.settled).grid(),
          .tiles = true,
          .margin = per_axis([](int size) { return size - 1; }, problem.psf.extent)};
}

namespace {

void require_independent(const DeconvolveOptions& options, std::string_view reason = {}) {
  require(options.boundary != Boundary::circular, "{}tiles need free or mirror edges, not circular ones",
          reason);
  require(options.tolerance == 0, "{}tiles need one count of iterations for all, not a `tolerance`", reason);
}

}  // namespace

bool chooses_tiles(TileUse use, const DeconvolveOptions& options, const std::function<bool()>& exact_fits) {
  if (use == TileUse::never || (use == TileUse::automatic && exact_fits())) return false;
  require_independent(
      options,
      use == TileUse::always
          ? ""
          : "the exact iteration does not fit in memory (`tiles=\"never\"` says how much it needs), and ");
  return true;
}

void warn_of_tiles(const BlockGrid& tiles, Extent overlap, const WarningCallback& warning) {
  if (tiles.size() == 1) return;
  warn(warning, formatted("the image is deconvolved as {} independent tiles of {} with an overlap of {}, so "
                          "the result is approximate",
                          tiles.size(), shape_text(tiles.largest_window()),
                          shape_text(engine::shape_of(overlap, tiles.shape().size()))));
}

}  // namespace wavefold::deconvolution

namespace wavefold {
namespace {

using namespace deconvolution;

/// Reads the whole image once, so that all tiles start alike and a bad voxel is found before the long work.
double checked_mean(const Source& image, const blocks::Layout& layout, const std::function<void()>& poll) {
  std::vector<double> sums(layout.blocks.size());
  Worker reader{.work =
                    [&](BlockTask& task) {
                      const Box& core = task.block.core;
                      sums[task.index] = inspect_on_host(blocks::Input(image).read(core).front().voxels,
                                                         "the image", core.origin);
                    },
                .lanes = 2};
  run_pass(layout.blocks, {&reader, 1}, [&](int /*done*/, int /*total*/) { poll(); });
  const double sum = std::reduce(sums.begin(), sums.end());
  require_transformable(sum, "the image");
  return sum / static_cast<double>(element_count(image.shape));
}

}  // namespace

PlanInfo deconvolve_tiles(const Source& image, const Sink& out, const ArrayView& psf,
                          const DeconvolveOptions& options, const TileOptions& tiles,
                          const Execution& execution, const ProgressCallback& progress) {
  const Problem problem = checked_problem(image.shape, psf, options, execution.warning);
  require_independent(options);
  const auto plan_for = [&](Extent tile) {
    return std::make_unique<RichardsonLucy>(tile, problem.psf.extent, problem.settled);
  };

  const std::string job = formatted("deconvolving a {} image", shape_text(image.shape));
  const blocks::Resources resources(execution);
  Extent overlap{};
  const auto lay_out = [&](Extent reach) {
    overlap = reach;
    blocks::BlockGeometry geometry = tile_geometry(image.shape, problem, overlap);
    geometry.whole_rows = tiles.whole_rows;
    return choose_layout(geometry, resources, resources.configs(1, true),
                         [&](const blocks::BlockSizes& sizes) {
                           return blocks::BlockMemory{
                               .plan = plan_for(sizes.window)->needs(job),
                               .lane_bytes = blocks::streamed_bytes(sizes.window, sizes.core, image.dtype)};
                         });
  };
  const blocks::Layout layout = [&] {
    if (!tiles.overlap.empty()) return lay_out(checked_overlap(tiles.overlap, image.shape.size()));
    try {
      return lay_out(usual_overlap(problem.psf));
    } catch (const Error&) {
      blocks::Layout narrow = lay_out(usual_overlap(problem.psf, 2));
      warn(execution.warning,
           "the tiles' usual overlap does not fit, and with a smaller one seams of 1 to 2 % can show");
      return narrow;
    }
  }();
  require(!tiles.whole_rows || layout.sizes.core.x == image.shape.back(),
          "the block must hold whole rows of {} voxels", image.shape.back());
  const auto count = static_cast<int>(layout.blocks.size());
  warn_of_tiles(layout.blocks, overlap, execution.warning);
  const double mean = checked_mean(image, layout, [&] {
    if (progress) progress(0, count);
  });

  warn_of_background(options, mean, execution.warning);

  const std::vector<Kernel> kernels = RichardsonLucy::kernels(problem.psf, problem.settled);
  blocks::WorkerPool<RichardsonLucy> pool(layout, [&](const blocks::WorkerConfig& config) {
    auto plan = plan_for(layout.sizes.window);
    plan->allocate(config, kernels, job);
    return plan;
  });
  pool.run(
      [&](BlockTask& task, auto& station) {
        std::vector<blocks::Piece> pieces = blocks::Input(image).read(task.block.window);
        std::unique_lock turn(station.turn);
        station.plan->load(pieces.front().voxels, mean);
        pieces.clear();
        station.plan->iterate([&](int /*done*/, int /*total*/) { task.check(); });
        const Extent core = per_axis(std::minus{}, engine::corner_of(task.block.core.origin),
                                     engine::corner_of(task.block.window.origin));
        blocks::Output(out).deliver(task, std::move(turn),
                                    [&](const engine::Destination& to) { station.plan->read(to, core); });
      },
      progress);
  PlanInfo info = info_of(layout, pool.lead().backend());
  if (count > 1) info.overlap = engine::shape_of(overlap, image.shape.size());
  return info;
}

std::optional<Deconvolver> plan_unless_tiled(const Shape& shape, const ArrayView& psf,
                                             const DeconvolveOptions& options, TileUse use,
                                             const Execution& execution) {
  std::optional<Deconvolver> plan;
  const auto exact_fits = [&] {
    try {
      plan.emplace(shape, psf, options, execution);
    } catch (const MemoryError&) {
      return false;
    }
    return true;
  };
  if (!chooses_tiles(use, options, exact_fits) && !plan) plan.emplace(shape, psf, options, execution);
  return plan;
}

Array deconvolve_or_tile(const ArrayView& image, const ArrayView& psf, const DeconvolveOptions& options,
                         const TileOptions& tiles, const Execution& execution,
                         const ProgressCallback& progress) {
  checked_extent(image, "the image");
  const Execution resolved = resolve_device_for(execution, image.device);
  std::optional<Deconvolver> exact = plan_unless_tiled(image.shape, psf, options, tiles.use, resolved);
  Array result = make_result(image.shape, image.device, "a deconvolution");
  if (exact) {
    exact->run(image, result, progress);
    return result;
  }
  Array storage;
  const ArrayView on_host = view_on_host(image, storage);
  const Source source{.shape = image.shape,
                      .read = [&](const Box& box) { return to_host(on_host.part(box)); }};
  through_host(result, [&](const OutputView& out) {
    const Sink sink = [&](const Shape& origin, const ArrayView& part) {
      engine::copy_into({out, {origin, part.shape}}, part);
    };
    deconvolve_tiles(source, sink, psf, options, tiles, resolved, progress);
  });
  return result;
}

}  // namespace wavefold
