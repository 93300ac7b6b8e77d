#include <algorithm>
#include <cmath>

#include "offsets/shared.hpp"
#include "workflows/offsets/plot.hpp"
#include "workflows/offsets/products.hpp"
#include "workflows/offsets/report.hpp"
#include "workflows/offsets/resampled.hpp"
#include "workflows/offsets/windows.hpp"

namespace wavefold::workflows {
namespace {

/// A job whose files could hold no valid window is refused.
offsets::Field checked_layout(const Shape& reference, const offsets::Options& options) {
  offsets::Field layout = offsets::lay_out(reference, options);
  offsets::warn_of_no_window_inside(layout, [](const std::string& message) { throw ArgumentError(message); });
  return layout;
}

/// Empty if the results stay in memory.
Path output_name(const OffsetsOptions& options) {
  const IsceOptions& isce = options.isce;
  require_usage(options.output.empty() || isce.outprefix.empty(), "`outprefix` takes the place of `output`");
  require_usage(isce.full_geom.empty() == isce.out_geom.empty(),
                "`full_geom` and `out_geom` need each other");
  if (options.output.empty() && isce.outprefix.empty()) return {};
  Path name = options.output.string() + isce.outprefix.string() + isce.outsuffix;
  require_usage(name.has_filename(), "the output needs a name, as in {}", name / "offsets");
  const std::set<std::string> others{".h5", ".vrt", ".csv", ".png", ".bil"};
  require_usage(!others.contains(io::extension_of(name)) ||
                    io::BandFile::format_of(name) == io::BandFile::Format::added,
                "offsets cannot be written as {}; use .tif, .nc, .npy or no extension", name.extension());
  return name;
}

}  // namespace

Report offsets(const Input& reference, const Input& secondary, const OffsetsOptions& options,
               const Execution& execution, const StageCallback& progress) {
  OffsetsOptions own = options;
  Job job(own, execution, progress);
  require_usage(job.sharing() == nullptr || options.method.gross_offsets.empty(),
                "with `scheduler`, each window's gross offset must come from `gross_file`");
  const Path name = output_name(options);
  const ImagePair images(job, reference, secondary, options.images, options.method.stack);
  const Shape& shape = images.reference_samples().shape;
  if (!options.stable_mask.empty())
    own.method.stable_mask = images.open_on_reference(job, options.stable_mask);
  OffsetResult result{.options = placed_windows(job, own, shape), .georeference = images.georeference};
  result.field = checked_layout(shape, result.options);
  result.velocities =
      Velocities::of(options.velocity, images.georeference, result.field, images.reference.name);
  const Pair grid = result.field.shape;
  if (options.reject_outliers || options.outliers.fill) {
    require_usage(result.is_regular() || std::min(grid.row, grid.col) > 1,
                  "the outlier test needs neighbours, so `count` must arrange `centers` in a grid");
    result.filtered.emplace();
  }
  const IsceOptions& isce = options.isce;
  if (isce.outprefix.has_parent_path()) io::make_folder(isce.outprefix.parent_path());
  OffsetFiles files(job, name, result, isce.merge_gross_offset);
  if (!isce.full_geom.empty())
    files.add_geometry(job, isce.full_geom, isce.out_geom, {shape.end()[-2], shape.back()});
  std::optional<ResampledFile> resampled;
  if (!options.resampled.empty()) resampled.emplace(job, options.resampled, images, result.field);
  job.start_plot();

  result.field = offsets::dense(images.reference, images.secondary, result.options, job.execution,
                                job.progress("matching"), job.sharing());
  if (result.filtered) result.filtered = offsets::reject_outliers(result.field, options.outliers);
  files.write();
  if (resampled) resampled->write(result.field);
  if (name.empty()) keep_bands(job, result);
  if (job.plots()) {
    const std::string title =
        formatted("{} to {}", Path(images.reference.name).filename(), Path(images.secondary.name).filename());
    job.plot(offsets_figure(title, result, images.reference_samples()));
  }
  std::vector<std::string> written = files.paths();
  if (resampled) written.push_back(options.resampled);
  return offsets_report(job, result, images, written);
}

}  // namespace wavefold::workflows
