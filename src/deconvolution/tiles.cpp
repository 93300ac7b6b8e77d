// Richardson-Lucy on independent overlapping tiles.

#include "deconvolution/tiles.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "blocks/ends.hpp"
#include "blocks/worker_pool.hpp"
#include "core/elements.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/held_out.hpp"
#include "deconvolution/window.hpp"

namespace wavefold::deconvolution {

Extent usual_overlap(const Problem& problem, int times) {
  Extent overlap{};
  for (const Kernel& psf : problem.psfs)
    overlap = per_axis([&](int known, int side) { return std::max(known, times * side); }, overlap,
                       psf.reach(1e-3));
  return overlap;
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
          .whole_grid = RichardsonLucy(engine::extent_of(shape), problem).grid(),
          .tiles = true,
          .margin = per_axis([](int size) { return size - 1; }, problem.psf().extent)};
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

Measurement measurement_of(const Piece& tile, const Findings& findings, const Problem& problem, int threads) {
  Measurement data{.image = tile.voxels, .levels = findings.levels};
  if (findings.has_gaps || findings.defects.outliers > 0)
    data.marks = mark(tile, findings.rules, threads).marks;
  data.has_gaps = data.marks.size() > 0 && needs_gain(findings, problem.settled);
  for (int z = 0; z < tile.extent().z; ++z) data.depths.push_back(tile.origin.z + z);
  return data;
}

namespace {

struct TileLayout {
  blocks::Layout layout;
  Extent overlap;
  bool is_narrow = false;
};

TileLayout lay_out_tiles(const MaskedSource& volume, const Problem& problem, const TileOptions& tiles,
                         const Findings& findings, const blocks::Resources& resources) {
  const Shape& shape = volume.image.shape;
  const bool has_marks = findings.has_gaps || findings.defects.outliers > 0;
  const auto more_bytes =
      static_cast<double>((has_marks ? 2 : 0) + (volume.mask ? size_of(volume.mask->dtype) : 0));
  const auto with = [&](Extent overlap) {
    blocks::BlockGeometry geometry = tile_geometry(shape, problem, overlap);
    geometry.whole_rows = tiles.whole_rows;
    geometry.whole_columns = tiles.whole_columns;
    const auto memory = [&](const blocks::BlockSizes& sizes) {
      return blocks::BlockMemory{
          .plan = RichardsonLucy(sizes.window, problem, needs_gain(findings, problem.settled))
                      .needs(geometry.job),
          .lane_bytes = blocks::streamed_bytes(sizes.window, sizes.core, volume.image.dtype) +
                        more_bytes * static_cast<double>(voxel_count(sizes.window))};
    };
    const blocks::Layout layout = choose_layout(geometry, resources, resources.configs(1, true), memory);
    require(!tiles.whole_rows || layout.sizes.core.x == shape.back(),
            "the block must hold whole rows of {} voxels", shape.back());
    const int rows = engine::extent_of(shape).y;
    require(!tiles.whole_columns || layout.sizes.core.y == rows,
            "the block must hold whole columns of {} voxels", rows);
    return TileLayout{layout, overlap};
  };
  if (!tiles.overlap.empty()) return with(checked_overlap(tiles.overlap, shape.size()));
  try {
    return with(usual_overlap(problem));
  } catch (const Error&) {
    TileLayout narrow = with(usual_overlap(problem, 2));
    narrow.is_narrow = true;
    return narrow;
  }
}

}  // namespace

void require_tiles_fit(const MaskedSource& volume, const Problem& problem, const TileOptions& tiles,
                       const blocks::Resources& resources) {
  lay_out_tiles(volume, problem, tiles, {}, resources);
}

TiledRun run_tiles(MaskedSource volume, const Sink& out, const Problem& problem, const TileOptions& tiles,
                   const Execution& execution, const ProgressCallback& progress,
                   std::optional<Inspection> known) {
  require_independent(problem.settled);
  const Shape shape = volume.image.shape;
  const blocks::Resources resources(execution);
  // A job that cannot fit is refused before the volume is read.
  const auto fewest =
      static_cast<int>(lay_out_tiles(volume, problem, tiles, {}, resources).layout.blocks.size());

  // The whole is looked at first, so that all tiles decide alike, and a bad voxel is found before the long
  // work.
  MaskedSource polled = volume;
  polled.image.read = [&](const Box& box) {
    if (progress) progress(0, fewest);
    return volume.image.read(box);
  };
  const Inspection inspection =
      known ? *std::move(known) : Inspection::of(polled, problem.psf(), problem.settled, resources);
  const Findings& findings = inspection.findings;
  TiledRun run{.info = {},
               .report = {.iterations = problem.settled.iterations.value_or(0),
                          .mean = findings.levels.mean - findings.levels.lift,
                          .defects = findings.defects,
                          .psf_prepared = problem.is_prepared},
               .findings = findings};
  if (run.report.iterations == 0) {
    run.report.iterations =
        run_held_out(sample_of({&volume, 1}, {&inspection, 1}, problem.psf().extent, 1), problem, resources)
            .iterations;
  }

  const TileLayout chosen = lay_out_tiles(volume, problem, tiles, findings, resources);
  if (chosen.is_narrow)
    warn(execution.warning,
         "the tiles' usual overlap does not fit, and with a smaller one seams of 1 to 2 % can show");
  warn_of_tiles(chosen.layout.blocks, chosen.overlap, execution.warning);
  warn_of_defects(findings.defects, execution.warning);
  warn_of_background(problem.settled, run.report.mean, execution.warning);

  blocks::WorkerPool<RichardsonLucy> pool(chosen.layout, [&](const blocks::WorkerConfig& config) {
    auto plan = std::make_unique<RichardsonLucy>(chosen.layout.sizes.window, problem,
                                                 needs_gain(findings, problem.settled));
    plan->allocate(config, problem, formatted("deconvolving a {} image", shape_text(shape)));
    return plan;
  });
  std::atomic<bool> used_float16 = false;
  pool.run(
      [&](BlockTask& task, auto& station) {
        std::unique_lock turn(station.turn, std::defer_lock);
        Extent core{};
        volume.read(task.block, [&](const Piece& tile) {
          const Measurement data = measurement_of(tile, findings, problem, resources.threads());
          core = tile.begin;
          turn.lock();
          station.plan->load(data, run.report.iterations);
        });
        const auto check = [&](int /*done*/, int /*total*/) { task.check(); };
        if (station.plan->iterate(run.report.iterations, check).used_float16) used_float16 = true;
        blocks::Output(out).deliver(task, std::move(turn),
                                    [&](const engine::Destination& to) { station.plan->read(to, core); });
      },
      progress);
  run.report.used_float16 = used_float16;
  run.info = info_of(chosen.layout, pool.lead().backend());
  if (chosen.layout.blocks.size() > 1) run.info.overlap = engine::shape_of(chosen.overlap, shape.size());
  return run;
}

}  // namespace wavefold::deconvolution

namespace wavefold {

using namespace deconvolution;

PlanInfo deconvolve_tiles(const Source& image, const Sink& out, const ArrayView& psf,
                          const DeconvolveOptions& options, const TileOptions& tiles,
                          const Execution& execution, const ProgressCallback& progress) {
  const Problem problem = checked_problem(image.shape, psf, options, execution.warning);
  const MaskedSource volume{.image = image,
                            .mask = options.mask ? std::optional(source_of(*options.mask)) : std::nullopt};
  return run_tiles(volume, out, problem, tiles, execution, progress).info;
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
  const auto runs_exactly = [&] {
    try {
      exact->run(image, result, progress);
    } catch (const MemoryError&) {  // gaps in the data take one more volume
      if (tiles.use == TileUse::never) throw;
      return false;
    }
    return true;
  };
  if (exact && !chooses_tiles(TileUse::automatic, options, runs_exactly)) return result;
  exact.reset();
  Array storage;
  const Source source = source_of(view_on_host(image, storage));
  through_host(result, [&](const OutputView& out) {
    const Sink sink = [&](const Shape& origin, const ArrayView& part) {
      engine::copy_into({out, {origin, part.shape}}, part);
    };
    deconvolve_tiles(source, sink, psf, options, tiles, resolved, progress);
  });
  return result;
}

}  // namespace wavefold
