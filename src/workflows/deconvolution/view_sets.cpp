#include "workflows/deconvolution/view_sets.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "io/bigstitcher.hpp"
#include "io/number_table.hpp"

namespace wavefold::workflows {
namespace {

/// The 3x4 or 4x4 matrices in a file, or in the text itself.
std::vector<Affine> read_affines(Job& job, const std::string& given, bool is_xyz) {
  const bool is_inline = given.find_first_not_of("0123456789.,eE+- ") == std::string::npos;
  if (!is_inline) job.protect(given);
  const std::vector<double> numbers = io::parse_numbers(is_inline ? given : io::read_text(given), given);
  const bool is_square = numbers.size() % 16 == 0 &&
                         std::ranges::equal(std::span(numbers).subspan(12, 4), std::array{0, 0, 0, 1});
  if (!is_square && numbers.size() % 12 != 0)
    io::fail(given, "it has {} numbers, but an affine has 12, or 16 that end with 0 0 0 1", numbers.size());
  std::vector<Affine> affines;
  for (std::size_t first = 0; first < numbers.size(); first += is_square ? 16 : 12) {
    std::array<double, 12> matrix{};
    std::copy_n(&numbers[first], 12, matrix.begin());
    Affine& affine = affines.emplace_back(Affine::from_xyz(matrix));
    for (std::size_t i = 0; i < 12 && !is_xyz; ++i) affine.rows.at(i / 4).at(i % 4) = matrix.at(i);
  }
  return affines;
}

void require_count(std::size_t count, std::size_t views, std::string_view what) {
  require(count == 0 || count == views, "there are {} views, but {} {}", views, count, what);
}

Box union_of(const ViewSets& views) {
  Shape low(3, INT64_MAX);
  Shape end(3, INT64_MIN);
  for (const auto& set : views.sets) {
    for (const ViewFile& view : set) {
      const Box bounds = with_context(view.name, [&] {
        return view.affine.value_or(Affine{}).bounds(view.reader->info().volume_shape());
      });
      for (int axis = 0; axis < 3; ++axis) {
        low[axis] = std::min(low[axis], bounds.origin[axis]);
        end[axis] = std::max(end[axis], bounds.origin[axis] + bounds.shape[axis]);
      }
    }
  }
  return {low, {end[0] - low[0], end[1] - low[1], end[2] - low[2]}};
}

/// The output of raw views, whose voxels are cubes of the size that the first view's affine gives a pixel.
io::ImageInfo common_grid(const ViewSets& views, std::int64_t times, std::int64_t channels, double pixel) {
  const double size = pixel / views.sets.front().front().affine.value_or(Affine{}).scale(2);
  const Shape& shape = views.box.shape;
  io::ImageInfo info{.shape = shape, .axes = "ZYX", .voxel_size = {size, size, size}};
  for (const auto& [axis, length] : {std::pair{'C', channels}, {'T', times}}) {
    if (length == 1) continue;
    info.axes.insert(0, 1, axis);
    info.shape.insert(info.shape.begin(), length);
  }
  return info;
}

void choose_box(ViewSets& views, const std::string& asked, const std::map<std::string, Box>& named) {
  views.box = union_of(views);
  std::string names;
  for (const auto& [name, box] : named) names += formatted("\"{}\", ", name);
  if (named.contains(asked) || (asked.empty() && named.size() == 1)) {
    views.box = asked.empty() ? named.begin()->second : named.at(asked);
  } else if (asked.find(',') != std::string::npos) {
    const auto ends = with_context("`bounding_box`", [&] {
      return kinds::kNumber.list("").read(Value::of(asked)).as<std::vector<double>>();
    });
    require_usage(ends.size() == 6, "`bounding_box` needs 6 numbers, not {}", ends.size());
    for (int axis = 0; axis < 3; ++axis) {
      views.box.origin[axis] = std::llround(std::clamp(ends[axis], -1e12, 1e12));
      views.box.shape[axis] =
          std::llround(std::clamp(ends[axis + 3], -1e12, 1e12)) - views.box.origin[axis] + 1;
    }
  } else if (asked != "all" && (!asked.empty() || !named.empty())) {
    throw UsageError(formatted("`bounding_box` must be {}all, or Z0,Y0,X0,Z1,Y1,X1", names));
  }
  require(std::ranges::min(views.box.shape) > 0, "the bounding box is empty ({})",
          shape_text(views.box.shape));
}

ViewSets from_images(Job& job, const std::vector<Input>& inputs, const MultiviewOptions& options) {
  std::vector<Affine> affines;
  for (const auto* list : {&options.affine, &options.affine_xyz}) {
    for (const std::string& given : *list)
      std::ranges::copy(read_affines(job, given, list == &options.affine_xyz), std::back_inserter(affines));
  }
  require_count(affines.size(), inputs.size(), "affines");
  require_count(options.weights.size(), inputs.size(), "weights");
  if (affines.empty() ? !options.bounding_box.empty() : !options.weights.empty())
    throw UsageError("`bounding_box` goes with affines, and `weights` without them");
  if (!options.bead_label.empty()) throw UsageError("`bead_label` goes with a BigStitcher project");

  std::vector<ViewFile> files;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    ViewFile& view = files.emplace_back(inputs[i].name().string(), job.open(inputs[i], options.image.open));
    const io::ImageInfo info = calibrated(view.reader->info(), options.image);
    const io::ImageInfo& first = files.front().reader->info();
    require(info.size('T') == first.size('T') && info.size('C') == first.size('C') &&
                (!affines.empty() || info.volume_shape() == first.volume_shape()),
            "{} has shape {}, but {} has {}{}", view.name, shape_text(info.shape), files.front().name,
            shape_text(first.shape), affines.empty() ? "; views on different grids need `affine`" : "");
    view.angle = static_cast<int>(i);
    view.voxel_size = info.volume_voxel_size();
    if (!affines.empty()) view.affine = affines[i];
    if (options.weights.empty()) continue;
    view.weights = job.open(options.weights[i]);
    require(view.weights->info().volume_shape() == info.volume_shape(),
            "{} has shape {}, but its view has {}", options.weights[i].name(),
            shape_text(view.weights->info().shape), shape_text(info.shape));
  }

  const io::ImageInfo first = calibrated(files.front().reader->info(), options.image);
  ViewSets views{.output = first, .box = Box::whole(first.volume_shape()), .sets = {}};
  for (std::int64_t index = 0; index < first.size('T') * first.size('C'); ++index) {
    for (ViewFile& view : files)
      view.volume = {.time = index / first.size('C'), .channel = index % first.size('C')};
    views.sets.push_back(files);
  }
  if (affines.empty()) return views;
  choose_box(views, options.bounding_box, {});
  views.output = common_grid(views, first.size('T'), first.size('C'), first.voxel_size[2]);
  views.output.frame_interval = first.frame_interval;
  views.output.channel_names = first.channel_names;
  return views;
}

ViewSets from_project(Job& job, const Path& path, const MultiviewOptions& options) {
  if (!options.affine.empty() || !options.affine_xyz.empty() || !options.weights.empty())
    throw UsageError("a BigStitcher project has its own affines and weights");
  job.protect(path);
  const io::Project project = io::read_bigstitcher(path);
  std::set<int> times;
  for (const io::Project::View& view : project.views) times.insert(view.timepoint);
  const std::int64_t channels = std::ssize(project.channel_names);

  ViewSets views{
      .output = {}, .box = {}, .sets = std::vector<std::vector<ViewFile>>(times.size() * channels)};
  std::set<std::tuple<Path, int, std::int64_t, std::int64_t>> volumes;
  for (const io::Project::View& listed : project.views) {
    const std::int64_t time = std::distance(times.begin(), times.find(listed.timepoint));
    const std::int64_t channel =
        std::distance(project.channel_names.begin(), project.channel_names.find(listed.channel));
    const io::OpenOptions which{.series = listed.series > 0 ? std::optional(listed.series) : std::nullopt};
    ViewFile& view = views.sets[time * channels + channel].emplace_back(
        listed.file.string(), job.open_as_stack(listed.file, 1, which));
    io::ImageInfo info = view.reader->info();
    std::ranges::copy_backward(listed.voxel_size, info.voxel_size.end());
    info = calibrated(info, options.image);
    require(listed.shape.empty() || listed.shape == info.volume_shape(),
            "{} has shape {}, but the project says {}", view.name, shape_text(info.volume_shape()),
            shape_text(listed.shape));
    view.volume = {
        .time = info.size('T') > 1 ? time : 0,
        .channel = info.size('C') == 1 ? 0 : (listed.channel_in_file < 0 ? channel : listed.channel_in_file)};
    if (!volumes.emplace(listed.file, listed.series, view.volume.time, view.volume.channel).second)
      job.warn(formatted("several views of the project are the same stack, {}", view.name));
    view.angle = listed.angle;
    view.voxel_size = info.volume_voxel_size();
    Affine total;
    for (const auto& transform : listed.transforms) total = total.after(Affine::from_xyz(transform));
    view.affine = total;
    if (!options.bead_label.empty()) {
      require(listed.points.contains(options.bead_label), "{} has no interest points labelled \"{}\"",
              view.name, options.bead_label);
      view.beads = listed.points.at(options.bead_label);
    } else if (!listed.psf.empty() && options.psfs.empty() && options.beads.empty()) {
      view.psf = read_kernels(job, {listed.psf}).front();
    }
  }
  require(std::ranges::none_of(views.sets, &std::vector<ViewFile>::empty),
          "{} has a time point at which a channel has no view", path);
  choose_box(views, options.bounding_box, project.boxes);
  const std::vector<double>& voxel_size = views.sets.front().front().voxel_size;
  views.output = common_grid(views, std::ssize(times), channels, voxel_size.empty() ? 0 : voxel_size.back());
  for (const auto& [channel, name] : project.channel_names) views.output.channel_names.push_back(name);
  return views;
}

void give_psfs(Job& job, const MultiviewOptions& options, ViewSets& views) {
  const PsfModel& model = options.model;
  const bool is_raw = views.sets.front().front().affine.has_value();
  if (int{!options.psfs.empty()} + int{!options.beads.empty()} + int{!options.bead_label.empty()} +
          int{is_asked_for(model)} >
      1) {
    throw UsageError("give one of `psfs`, `beads`, `bead_label` and a model");
  }
  if (is_asked_for(model) && !is_raw)
    throw UsageError("a model PSF needs each view's affine, which turns it");
  std::vector<std::vector<NamedKernel>> given(options.psfs.size());  // by file, then channel
  std::ranges::transform(options.psfs, given.begin(),
                         [&](const Input& input) { return read_kernels(job, {input}); });
  std::map<std::vector<double>, std::vector<NamedKernel>> modelled;  // by voxel size, then channel

  const std::int64_t channels = views.output.size('C');
  for (std::size_t index = 0; index < views.sets.size(); ++index) {
    std::vector<ViewFile>& set = views.sets[index];
    if (given.size() != 1 || !is_raw) require_count(given.size(), set.size(), "PSFs");
    require_count(options.beads.size(), set.size(), "lists of beads");
    for (std::size_t i = 0; i < set.size(); ++i) {
      ViewFile& view = set[i];
      if (!options.beads.empty()) view.beads = options.beads[i];
      if (is_asked_for(model) && !modelled.contains(view.voxel_size)) {
        modelled[view.voxel_size] =
            model_psfs(model, view.voxel_size, view.reader->info().volume_shape(), job.execution.threads);
      }
      if (is_asked_for(model) || !given.empty()) {
        view.psf = for_each_channel(given.empty() ? modelled[view.voxel_size] : given[i % given.size()],
                                    views.output, "PSF")[index % channels];
      }
      if (!view.beads.empty()) job.protect(view.beads);
      if (!view.psf && view.beads.empty())
        throw UsageError(
            formatted("{} has no PSF: give `psfs`, `beads`, `bead_label` or a model", view.name));
    }
  }
}

}  // namespace

ViewSets open_views(Job& job, const std::vector<Input>& inputs, const MultiviewOptions& options) {
  require_usage(!inputs.empty(), "`views` is required");
  const bool is_project = inputs.size() == 1 && io::extension_of(inputs[0].path()) == ".xml";
  ViewSets views =
      is_project ? from_project(job, inputs[0].path(), options) : from_images(job, inputs, options);
  give_psfs(job, options, views);
  for (const auto& set : views.sets) {
    for (const ViewFile& view : set) {
      if (!view.psf || !differ(view.psf->voxel_size, view.voxel_size)) continue;
      job.warn(formatted("{} has voxels of {}, but those of {} are {}", view.psf->name,
                         voxel_size_text(view.psf->voxel_size), view.name, voxel_size_text(view.voxel_size)));
    }
  }
  return views;
}

}  // namespace wavefold::workflows
