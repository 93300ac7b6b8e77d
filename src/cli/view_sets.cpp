#include "cli/view_sets.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "io/bigstitcher.hpp"
#include "io/number_table.hpp"

namespace wavefold::cli {
namespace {

/// The 3x4 or 4x4 matrices in a file, or in the text itself.
std::vector<Affine> read_affines(Job& job, const std::string& given, bool is_xyz) {
  const bool is_inline = given.find_first_not_of("0123456789.,eE+- ") == std::string::npos;
  if (!is_inline) job.protect(given);
  const std::vector<double> numbers = io::parse_numbers(is_inline ? given : io::read_text(given), given);
  const bool is_square = numbers.size() % 16 == 0 &&
                         std::ranges::equal(std::span(numbers).subspan(12, 4), std::array{0, 0, 0, 1});
  if (!is_square && numbers.size() % 12 != 0)
    io::fail(given, "it has ", numbers.size(), " numbers, but an affine has 12, or 16 that end with 0 0 0 1");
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
  require(count == 0 || count == views, "there are ", views, " views, but ", count, " ", what);
}

Box union_of(const ViewSets& views) {
  Shape low(3, INT64_MAX);
  Shape end(3, INT64_MIN);
  for (const auto& set : views.sets) {
    for (const ViewFile& view : set) {
      const Box bounds = about(view.name, [&] {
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

/// A view's planes are often labelled as frames or channels, which BigStitcher takes for z too.
std::shared_ptr<const io::Reader> open_view(Job& job, const Path& path, int series) {
  const io::OpenOptions options{.series = series > 0 ? std::optional(series) : std::nullopt};
  std::shared_ptr<const io::Reader> reader = job.open(path, options);
  if (reader->info().axes != "TYX" && reader->info().axes != "CYX") return reader;
  return job.open(path, {.axes = "ZYX", .series = options.series});
}

/// Warns of what is more often a slip than a wish.
void point_out_doubts(Job& job, const std::vector<ViewFile>& set, const Box& box) {
  for (const ViewFile& view : set) {
    if (view.psf && differ(view.psf->voxel_size, view.voxel_size)) {
      job.warn(concat(view.psf->name, " has voxels of ", voxel_size_text(view.psf->voxel_size),
                      ", but those of ", view.name, " are ", voxel_size_text(view.voxel_size)));
    }
    if (!view.affine) continue;
    const Box bounds = view.affine->bounds(view.reader->info().volume_shape());
    for (int axis = 0; axis < 3; ++axis) {
      if (bounds.origin[axis] >= box.origin[axis] + box.shape[axis] ||
          box.origin[axis] >= bounds.origin[axis] + bounds.shape[axis])
        job.warn(concat(view.name, " lies outside the bounding box, so it adds nothing"));
    }
  }
}

}  // namespace

void ViewOptions::declare(Arguments& arguments) {
  using Count = Arguments::Count;
  declare_paths(arguments, "VIEWS", "One image for each view, or a BigStitcher XML project", paths_,
                Count::list);
  declare_paths(arguments, "--psfs,--psf", "One for each view, on its own grid. Raw views may share one",
                psfs_, Count::list);
  declare_paths(arguments, "--weights", "One for each registered view; by default 1 where it has data",
                weights_, Count::list);
  arguments.heading("Raw views");
  arguments.add(
      "--affine", "FILE", "For each view, 12 numbers or a file of them: a 3x4 matrix on (z, y, x, 1)",
      [this](const std::string& text) { affines_.emplace_back(text, false); }, Count::list);
  arguments.add(
      "--affine-xyz", "FILE", "The same on (x, y, z, 1), as BigStitcher has it",
      [this](const std::string& text) { affines_.emplace_back(text, true); }, Count::list);
  arguments.option("--bounding-box", "BOX", "Z0,Y0,X0,Z1,Y1,X1 (inclusive), a project's box by name, or all",
                   box_, std::identity{});
  declare_paths(arguments, "--beads", "For each view, positions z y x from which to extract its PSF", beads_,
                Count::list);
  arguments.option("--bead-label", "LABEL", "The same from a project's interest points", bead_label_,
                   std::identity{});
}

void ViewOptions::choose_box(ViewSets& views, const std::map<std::string, Box>& named) const {
  views.box = union_of(views);
  std::string names;
  for (const auto& [name, box] : named) names += concat("\"", name, "\", ");
  if (named.contains(box_) || (box_.empty() && named.size() == 1)) {
    views.box = box_.empty() ? named.begin()->second : named.at(box_);
  } else if (box_.find(',') != std::string::npos) {
    const std::vector<double> ends = about("--bounding-box", [&] { return list_of(number_from)(box_); });
    if (ends.size() != 6) throw UsageError(concat("--bounding-box needs 6 numbers, not ", ends.size()));
    for (int axis = 0; axis < 3; ++axis) {
      views.box.origin[axis] = std::llround(std::clamp(ends[axis], -1e12, 1e12));
      views.box.shape[axis] =
          std::llround(std::clamp(ends[axis + 3], -1e12, 1e12)) - views.box.origin[axis] + 1;
    }
  } else if (box_ != "all" && (!box_.empty() || !named.empty())) {
    throw UsageError(concat("--bounding-box must be ", names, "all, or Z0,Y0,X0,Z1,Y1,X1"));
  }
  require(std::ranges::min(views.box.shape) > 0, "the bounding box is empty (", shape_text(views.box.shape),
          ")");
}

ViewSets ViewOptions::from_files(Job& job) const {
  std::vector<Affine> affines;
  for (const auto& [given, is_xyz] : affines_)
    std::ranges::copy(read_affines(job, given, is_xyz), std::back_inserter(affines));
  require_count(affines.size(), paths_.size(), "affines");
  require_count(weights_.size(), paths_.size(), "weights");
  if (affines.empty() ? !box_.empty() : !weights_.empty())
    throw UsageError("--bounding-box goes with affines, and --weights without them");
  if (!bead_label_.empty()) throw UsageError("--bead-label goes with a BigStitcher project");

  std::vector<ViewFile> files;
  for (std::size_t i = 0; i < paths_.size(); ++i) {
    ViewFile& view = files.emplace_back(paths_[i].string(), job.open_image(paths_[i]));
    const io::ImageInfo info = job.calibrated(view.reader->info());
    const io::ImageInfo& first = files.front().reader->info();
    require(info.size('T') == first.size('T') && info.size('C') == first.size('C') &&
                (!affines.empty() || info.volume_shape() == first.volume_shape()),
            view.name, " has shape ", shape_text(info.shape), ", but ", files.front().name, " has ",
            shape_text(first.shape), affines.empty() ? "; views on different grids need --affine" : "");
    view.angle = static_cast<int>(i);
    view.voxel_size = info.volume_voxel_size();
    if (!affines.empty()) view.affine = affines[i];
    if (weights_.empty()) continue;
    view.weights = job.open(weights_[i]);
    require(view.weights->info().volume_shape() == info.volume_shape(), weights_[i].string(), " has shape ",
            shape_text(view.weights->info().shape), ", but its view has ", shape_text(info.shape));
  }

  const io::ImageInfo first = job.calibrated(files.front().reader->info());
  ViewSets views{.output = first, .box = Box::whole(first.volume_shape()), .sets = {}};
  for (std::int64_t index = 0; index < first.size('T') * first.size('C'); ++index) {
    for (ViewFile& view : files)
      view.volume = {.time = index / first.size('C'), .channel = index % first.size('C')};
    views.sets.push_back(files);
  }
  if (affines.empty()) return views;
  choose_box(views, {});
  views.output = common_grid(views, first.size('T'), first.size('C'), first.voxel_size[2]);
  views.output.frame_interval = first.frame_interval;
  views.output.channel_names = first.channel_names;
  return views;
}

ViewSets ViewOptions::from_project(Job& job) const {
  if (!affines_.empty() || !weights_.empty())
    throw UsageError("a BigStitcher project has its own affines and weights");
  job.protect(paths_.front());
  const io::Project project = io::read_bigstitcher(paths_.front());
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
    ViewFile& view = views.sets[time * channels + channel].emplace_back(
        listed.file.string(), open_view(job, listed.file, listed.series));
    io::ImageInfo info = view.reader->info();
    std::ranges::copy_backward(listed.voxel_size, info.voxel_size.end());
    info = job.calibrated(info);
    require(listed.shape.empty() || listed.shape == info.volume_shape(), view.name, " has shape ",
            shape_text(info.volume_shape()), ", but the project says ", shape_text(listed.shape));
    view.volume = {
        .time = info.size('T') > 1 ? time : 0,
        .channel = info.size('C') == 1 ? 0 : (listed.channel_in_file < 0 ? channel : listed.channel_in_file)};
    if (!volumes.emplace(listed.file, listed.series, view.volume.time, view.volume.channel).second)
      job.warn(concat("several views of the project are the same stack, ", view.name));
    view.angle = listed.angle;
    view.voxel_size = info.volume_voxel_size();
    Affine total;
    for (const auto& transform : listed.transforms) total = total.after(Affine::from_xyz(transform));
    view.affine = total;
    if (!bead_label_.empty()) {
      require(listed.points.contains(bead_label_), view.name, " has no interest points labelled \"",
              bead_label_, "\"");
      view.beads = listed.points.at(bead_label_);
    } else if (!listed.psf.empty() && psfs_.empty() && beads_.empty()) {
      view.psf = read_kernels(job, {listed.psf}).front();
    }
  }
  require(std::ranges::none_of(views.sets, &std::vector<ViewFile>::empty), paths_.front().string(),
          " has a time point at which a channel has no view");
  choose_box(views, project.boxes);
  const std::vector<double>& voxel_size = views.sets.front().front().voxel_size;
  views.output = common_grid(views, std::ssize(times), channels, voxel_size.empty() ? 0 : voxel_size.back());
  for (const auto& [channel, name] : project.channel_names) views.output.channel_names.push_back(name);
  return views;
}

void ViewOptions::give_psfs(Job& job, const PsfModel& model, ViewSets& views) const {
  const bool is_raw = views.sets.front().front().affine.has_value();
  if (int{!psfs_.empty()} + int{!beads_.empty()} + int{!bead_label_.empty()} + int{model.is_asked_for()} >
      1) {
    throw UsageError("give one of --psfs, --beads, --bead-label and a model");
  }
  if (model.is_asked_for() && !is_raw)
    throw UsageError("a model PSF needs each view's affine, which turns it");
  std::vector<std::vector<NamedKernel>> given(psfs_.size());  // by file, then channel
  std::ranges::transform(psfs_, given.begin(), [&](const Path& path) { return read_kernels(job, {path}); });
  std::map<std::vector<double>, std::vector<NamedKernel>> modelled;  // by voxel size, then channel

  const std::int64_t channels = views.output.size('C');
  for (std::size_t index = 0; index < views.sets.size(); ++index) {
    std::vector<ViewFile>& set = views.sets[index];
    if (given.size() != 1 || !is_raw) require_count(given.size(), set.size(), "PSFs");
    require_count(beads_.size(), set.size(), "lists of beads");
    for (std::size_t i = 0; i < set.size(); ++i) {
      ViewFile& view = set[i];
      if (!beads_.empty()) view.beads = beads_[i];
      if (model.is_asked_for() && !modelled.contains(view.voxel_size)) {
        modelled[view.voxel_size] =
            model.make(view.voxel_size, view.reader->info().volume_shape(), job.execution.threads);
      }
      if (model.is_asked_for() || !given.empty()) {
        view.psf = for_each_channel(given.empty() ? modelled[view.voxel_size] : given[i % given.size()],
                                    views.output, "PSF")[index % channels];
      }
      if (!view.beads.empty()) job.protect(view.beads);
      if (!view.psf && view.beads.empty())
        throw UsageError(concat(view.name, " has no PSF: give --psfs, --beads, --bead-label or a model"));
    }
  }
}

ViewSets ViewOptions::open(Job& job, const PsfModel& model) const {
  if (paths_.empty()) throw UsageError("the views are needed; they come before any option that takes a list");
  const bool is_project = paths_.size() == 1 && lowercase(paths_.front().extension().string()) == ".xml";
  ViewSets views = is_project ? from_project(job) : from_files(job);
  give_psfs(job, model, views);
  for (const auto& set : views.sets) point_out_doubts(job, set, views.box);
  return views;
}

}  // namespace wavefold::cli
