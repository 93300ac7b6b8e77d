#include <algorithm>

#include "compare/shared.hpp"
#include "io/axes.hpp"
#include "io/raw.hpp"
#include "workflows/compare/filters.hpp"
#include "workflows/compare/match_report.hpp"
#include "workflows/compare/tomogram_names.hpp"

namespace wavefold::workflows {
namespace {

/// A map of a tomogram's size in a temporary file, which lasts as long as what reads it.
compare::MapStore temporary_map(const MapFile& tomogram) {
  const io::ImageInfo info = map_info(tomogram.shape(), 0);
  const io::RawLayout layout{.strides = io::contiguous_strides(info.shape)};
  auto file = std::make_unique<io::TemporaryFile>(tomogram.name());
  file->resize(element_count(info.shape) * size_of(info.dtype));
  const Sink write = [=, &target = *file](const Shape& origin, const ArrayView& part) {
    io::write_raw(target, info, layout, {}, io::checked_box(info, {}, {origin, part.shape}),
                  static_cast<const std::byte*>(part.data));
  };
  return {write, MapFile{tomogram.name(), io::open_raw(std::move(file), info, layout)}.source()};
}

void save_map(const Source& map, MapOutput& output) {
  Box plane = Box::whole(map.shape);
  if (map.shape.size() == 3) plane.shape[0] = 1;
  for (; plane.origin[0] < map.shape[0]; plane.origin[0] += plane.shape[0])
    output.write(to_host(map.read(plane)), plane.origin);
  output.commit();
}

void choose_rotations(Job& job, const MatchOptions& options, compare::MatchOptions& method) {
  if (!options.rotations.empty()) {
    require_usage(!method.step, "`rotations` takes the place of `step`");
    job.protect(options.rotations);
    method.rotations = read_rotations(options.rotations, options.convention);
  } else if (method.step == 0) {
    method.step.reset();
    method.rotations = {compare::kIdentity};
  }
}

/// Another map on a tomogram's grid.
std::optional<Source> open_beside(Maps& maps, const Input& input, const MapFile& tomogram) {
  if (input.empty()) return std::nullopt;
  const MapFile file = maps.open_weights(input);
  require_same_shape(tomogram, file);
  return file.source();
}

std::string rotations_text(const std::vector<compare::Matrix>& rotations, compare::Convention convention) {
  std::string text;
  for (const compare::Matrix& rotation : rotations) {
    const auto [first, middle, last] = compare::stored_as({.rotation = rotation}, convention).angles;
    text += formatted("{:.6f} {:.6f} {:.6f}\n", first, middle, last);
  }
  return text;
}

void check_usage(std::size_t tomograms, const MatchOptions& options) {
  require_usage(tomograms > 0, "`tomogram` is required");
  require_usage(options.reuse_score.empty() == options.reuse_index.empty(),
                "`reuse_score` and `reuse_index` need each other");
  require_usage(tomograms == 1 ||
                    (options.save_score.empty() && options.save_index.empty() && options.reuse_score.empty()),
                "maps can be saved or used again only for one tomogram, but there are {}", tomograms);
  require_usage(options.tomogram_masks.size() <= 1 || options.tomogram_masks.size() == tomograms,
                "`tomogram_mask` has {} masks, but there are {}", options.tomogram_masks.size(),
                counted(static_cast<std::int64_t>(tomograms), "tomogram"));
  require_usage(!options.coordinate_size || options.picks_for == PicksFor::relion4,
                "`coordinate_size` needs `picks_for=\"relion4\"`");
}

/// A job's tomograms share the template and all options but their tilts and masks.
class MatchJob {
 public:
  MatchJob(Job& job, const std::vector<Input>& inputs, MatchOptions& options)
      : job_(job),
        options_(options),
        maps_(job, options.maps),
        tomograms_(opened(inputs)),
        particle_(job, maps_, &tomograms_[0].file, options.particle, options.mask, options.method.mask) {
    maps_.require_cubic();
    settle_filter(job, maps_, options.filtering, options.method.filter);
    method_ = options.method;
    if (particle_.mask.size() > 0) method_.mask = particle_.mask;
    if (options.diameter) method_.diameter = *options.diameter / maps_.pixel_size_for("`diameter`");
    choose_rotations(job, options, method_);
    for (SearchedTomogram& tomogram : tomograms_) {
      tomogram.tilts = read_series(job, options.filtering, tomogram.series, inputs.size() > 1);
      require_pick_layout(tomogram, maps_, options);
      static_cast<void>(mask_of(tomogram));
    }
    reused_score_ = open_beside(maps_, options.reuse_score, tomograms_[0].file);
    reused_index_ = open_beside(maps_, options.reuse_index, tomograms_[0].file);
  }

  Report run() {
    constexpr std::size_t kMostDrawn = 6;
    const TextOutput output(job_, job_.output);
    const TextOutput rotations(job_, options_.save_rotations);
    io::ImageInfo info = maps_.info_for(tomograms_[0].file.shape(), &tomograms_[0].file);
    MapOutput score = maps_.start(options_.save_score, info);
    info.dtype = DType::float32;
    MapOutput index = maps_.start(options_.save_index, info);
    MapOutput used = maps_.start(options_.save_template, maps_.info_for(particle_.particle.shape()));
    job_.start_plot();
    used.write(to_host(particle_.particle));
    used.commit();

    Figure figure;
    std::int64_t picks = 0;
    for (SearchedTomogram& tomogram : tomograms_) {
      const compare::StoredMatches found = search(tomogram);
      tomogram.search = found;
      picks += std::ssize(found.picks.kept);
      if (!options_.save_score.empty()) save_map(found.score, score);
      if (!options_.save_index.empty()) save_map(found.index, index);
      if (job_.plots() && figure.rows.size() < kMostDrawn) draw_search(figure, tomogram, found.score, maps_);
    }
    const auto blocks = pick_blocks(tomograms_, maps_, particle_.particle.shape().back(), options_);
    job_.output.empty() ? job_.keep("result", blocks) : output.write(io::star_text(blocks));
    if (!options_.save_rotations.empty())
      rotations.write(rotations_text(tomograms_[0].search.rotations, options_.convention));
    figure.title = counted(picks, "pick");
    job_.plot(figure);
    return report_of_matching(job_, tomograms_, particle_, maps_.pixel_size());
  }

 private:
  std::vector<SearchedTomogram> opened(const std::vector<Input>& inputs) {
    const TomogramNames names(inputs, options_.tomogram_names);
    std::vector<SearchedTomogram> all;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto twin = std::ranges::find(all, names.series(i), &SearchedTomogram::series);
      require_usage(
          twin == all.end(),
          "{} and {} are both of the series \"{}\", so their picks would mix; give each a `tomogram_name`",
          twin == all.end() ? Path() : twin->file.name(), inputs[i].name(), names.series(i));
      all.push_back({maps_.open(inputs[i]), names.plain(i), names.series(i)});
    }
    return all;
  }

  std::optional<Source> mask_of(const SearchedTomogram& tomogram) {
    const std::vector<Input>& masks = options_.tomogram_masks;
    return masks.empty()
               ? std::nullopt
               : open_beside(maps_, masks[(&tomogram - tomograms_.data()) % masks.size()], tomogram.file);
  }

  compare::StoredMatches search(const SearchedTomogram& tomogram) {
    compare::MatchOptions method = method_;
    if (tomogram.tilts) use_tilts(job_, maps_, *tomogram.tilts, method.filter);
    if (tomograms_.size() == 1)
      options_.method.filter.tilt_range = method.filter.tilt_range;  // for the report
    const Source voxels = tomogram.file.source();
    const bool is_alone = tomograms_.size() == 1;
    Execution execution = job_.execution;
    if (!is_alone)
      execution.warning = [&](const std::string& message) {
        job_.warn(formatted("{}: {}", tomogram.file.name(), message));
      };
    const auto work = [&]() -> compare::StoredMatches {
      if (reused_score_ && reused_index_)
        return {compare::pick_particles(voxels, particle_.particle, *reused_score_, *reused_index_, method,
                                        mask_of(tomogram), execution),
                *reused_score_, *reused_index_};
      return compare::match_template(
          voxels, particle_.particle, [&] { return temporary_map(tomogram.file); }, method, mask_of(tomogram),
          execution, job_.progress(is_alone ? "matching" : "matching " + tomogram.name), job_.sharing());
    };
    return is_alone ? work() : with_context(tomogram.file.name(), work);
  }

  Job& job_;
  MatchOptions& options_;
  Maps maps_;
  std::vector<SearchedTomogram> tomograms_;
  TemplateFile particle_;
  compare::MatchOptions method_;
  std::optional<Source> reused_score_;
  std::optional<Source> reused_index_;
};

}  // namespace

Report match(const std::vector<Input>& tomograms, const MatchOptions& options, const Execution& execution,
             const StageCallback& progress) {
  MatchOptions own = options;
  Job job(own, execution, progress);
  check_usage(tomograms.size(), own);
  return MatchJob(job, tomograms, own).run();
}

}  // namespace wavefold::workflows
