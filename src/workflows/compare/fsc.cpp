#include <algorithm>

#include "workflows/compare/fsc_report.hpp"

namespace wavefold::workflows {
namespace {

/// What a job's options ask for.
struct Steps {
  bool masks;
  bool sharpens;
  bool is_local;
  bool postprocesses;

  explicit Steps(const FscOptions& options)
      : masks(options.auto_mask || !options.mask.empty() || options.method.mask),
        sharpens(!options.sharpen.empty() || !options.local_filter.empty()),
        is_local(!options.local_resolution.empty() || !options.local_filter.empty()),
        postprocesses(masks || sharpens || !options.star.empty() || !options.xml.empty()) {}
};

void check_usage(const FscOptions& options, Steps steps) {
  require_usage(
      !steps.postprocesses || (options.width == 1 && options.counting == compare::Counting::relion),
      "`mask`, `sharpen`, `local_filter`, `star` and `xml` use RELION's shells, so `counting` and `width` "
      "cannot change them");
}

compare::PostprocessOptions postprocessing(const FscOptions& options, Maps& maps, const MapFile& half) {
  compare::PostprocessOptions method = options.method;
  method.pixel_size = maps.pixel_size_for("post-processing");
  if (Steps(options).sharpens) method.sharpen = options.sharpening;
  if (options.auto_mask) method.auto_mask.emplace(options.masking).low_pass /= method.pixel_size;
  maps.read_mask(options.mask, method.mask, half);
  return method;
}

/// The local resolutions inside the mask, if there is one, in order.
std::vector<float> sorted_inside(const Array& resolution, const Array& mask) {
  std::vector<float> values;
  for (std::int64_t i = 0; i < resolution.size(); ++i) {
    const float value = resolution.data()[i];
    if (value > 0 && (mask.size() == 0 || mask.data()[i] > 0.5F)) values.push_back(value);
  }
  std::ranges::sort(values);
  return values;
}

Report report_of(Job& job, const FscReport& curves, const Array& local, compare::Counting counting) {
  Json report = curves.json();
  std::string summary = curves.summary();
  if (const std::vector<float> values = sorted_inside(local, curves.result.mask); !values.empty()) {
    const float median = values[values.size() / 2];
    report["local_resolution"] = {{"best", values.front()}, {"median", median}, {"worst", values.back()}};
    summary += formatted("\nlocal       {:.2f} to {:.2f} Å, with a median of {:.2f} Å{}", values.front(),
                         values.back(), median, curves.result.mask.size() > 0 ? " in the mask" : "");
  }
  report["seconds"] = job.seconds();
  return job.finish(report, summary + "\ncounting    " + compare::kCountings.name(counting));
}

}  // namespace

Report fsc(const Input& half1, const Input& half2, const FscOptions& options, const Execution& execution,
           const StageCallback& progress) {
  FscOptions own = options;
  Job job(own, execution, progress);
  const Steps steps(options);
  const compare::Counting counting =
      options.counting.value_or(steps.postprocesses ? compare::Counting::relion : compare::Counting::full);
  own.counting = counting;
  check_usage(own, steps);

  Maps maps(job, options.maps);
  const std::array files{maps.open(half1), maps.open(half2)};
  const Shape shape = files[0].shape();
  require_same_shape(files[0], files[1]);
  maps.require_cubic();
  FscReport curves{.pixel_size = maps.pixel_size(),
                   .halves = {half1.name(), half2.name()},
                   .mask_name = options.auto_mask ? "auto" : options.mask.name(),
                   .symmetry = options.symmetry,
                   .has_rings = shape.size() < 3};
  if (!options.save_mask.empty()) curves.mask_name = options.save_mask;
  if (options.diameter)
    curves.filling =
        *options.diameter / maps.pixel_size_for("`diameter`") / static_cast<double>(shape.back());
  const auto method =
      steps.postprocesses ? postprocessing(options, maps, files[0]) : compare::PostprocessOptions{};
  compare::LocalOptions local = options.local;
  if (steps.is_local) local.pixel_size = maps.pixel_size_for("a local resolution");
  if (!curves.pixel_size)
    job.warn("the pixel size is unknown, so resolutions are in voxels; `pixel_size` gives Å");

  compare::Postprocessed& result = curves.result;
  compare::LocalResolution local_maps;
  std::vector<std::pair<MapOutput, const Array*>> outputs;
  const auto start = [&](const Path& path, const Array& map) {
    outputs.emplace_back(maps.start(path, maps.info_for(shape, files.data())), &map);
  };
  start(options.save_mask, result.mask);
  start(options.sharpen, result.sharpened.map);
  outputs.emplace_back(
      maps.start_companion(options.sharpen, "_masked", maps.info_for(shape, files.data()), steps.masks),
      &result.sharpened_masked);
  start(options.local_resolution, local_maps.resolution);
  start(options.local_filter, local_maps.filtered);
  std::array texts{TextOutput(job, options.table), TextOutput(job, options.star),
                   TextOutput(job, options.xml)};
  job.start_plot();

  const std::array halves{maps.read(files[0]), maps.read(files[1])};
  with_context(formatted("{} and {}", half1.name(), half2.name()), [&] {
    if (steps.postprocesses) {
      result = compare::postprocess(halves[0], halves[1], method, job.execution);
    } else {
      result.corrected = result.unmasked =
          compare::fsc(halves[0], halves[1], {counting, options.width}, job.execution);
    }
    if (!steps.is_local) return;
    local.seed = method.seed;
    local.filter = !options.local_filter.empty();
    local.bfactor = result.sharpened.bfactor;
    local_maps = compare::local_resolution(halves[0], halves[1], local, job.execution,
                                           job.progress("local resolution"));
  });
  for (auto& [output, map] : outputs) output.write(*map);
  texts[0].write(curves.table());
  if (!options.star.empty()) texts[1].write(curves.star());
  if (!options.xml.empty()) texts[2].write(curves.xml());
  for (auto& [output, map] : outputs) output.commit();
  if (job.plots()) job.plot(curves.svg());
  return report_of(job, curves, local_maps.resolution, counting);
}

}  // namespace wavefold::workflows
