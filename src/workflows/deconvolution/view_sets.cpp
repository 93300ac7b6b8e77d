#include "workflows/deconvolution/view_sets.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "io/number_table.hpp"
#include "io/project_views.hpp"
#include "io/stores.hpp"
#include "io/text_file.hpp"
#include "workflows/deconvolution/model_psfs.hpp"
#include "workflows/selection.hpp"

namespace wavefold::workflows {
namespace {

/// The 3x4 or 4x4 matrices in a file, or in the text itself.
std::vector<Affine> read_affines(Job& job, const std::string& given, bool is_xyz) {
  const bool is_inline = given.find_first_not_of("0123456789.,eE+- ") == std::string::npos;
  if (!is_inline) job.protect(given);
  std::vector<double> numbers;
  if (is_inline) {
    for (const std::string_view word : words_of(given, ", "))
      numbers.push_back(
          with_context("`affine`", [&] { return kinds::kNumber.read(Value::of(word)).as<double>(); }));
  } else {
    numbers = io::parse_matrices(io::read_text(given), given);
  }
  const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-9; };
  bool is_square = numbers.size() % 16 == 0;
  for (std::size_t first = 0; is_square && first < numbers.size(); first += 16)
    is_square =
        std::ranges::equal(std::span(numbers).subspan(first + 12, 4), std::array{0, 0, 0, 1}, is_close);
  if (numbers.empty() || (!is_square && numbers.size() % 12 != 0))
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
    ViewFile& view = files.emplace_back(inputs[i].name().string(), job.open_chosen(inputs[i], options.image));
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
    const io::ImageInfo& own = view.weights->info();
    if (own.size('T') > 1 || own.size('C') > 1) {
      ImageOptions same_choice;
      if (own.size('T') > 1) same_choice.times = options.image.times;
      if (own.size('C') > 1) same_choice.channels = options.image.channels;
      view.weights = job.open_chosen(options.weights[i], same_choice);
    }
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
  views.output.optics = first.optics;
  return views;
}

/// Those of `all` at these places, or all if there are none.
std::vector<int> picked(const std::set<int>& all, const std::vector<std::int64_t>& places) {
  std::vector<int> ids(all.begin(), all.end());
  if (places.empty()) return ids;
  std::vector<int> chosen(places.size());
  std::ranges::transform(places, chosen.begin(), [&](std::int64_t place) { return ids[place]; });
  return chosen;
}

ViewFile view_of(Job& job, const io::Project::View& listed, const io::StoredView& stored,
                 const MultiviewOptions& options) {
  ViewFile view{
      .name = listed.file.string(), .reader = stored.reader, .volume = stored.volume, .angle = listed.angle};
  if (!listed.dataset.empty()) view.name += "/" + listed.dataset;
  io::ImageInfo info = view.reader->info();
  std::ranges::copy_backward(listed.voxel_size, info.voxel_size.end());
  view.voxel_size = calibrated(info, options.image).volume_voxel_size();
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
  return view;
}

ViewSets from_project(Job& job, const Path& path, const MultiviewOptions& options) {
  if (!options.affine.empty() || !options.affine_xyz.empty() || !options.weights.empty())
    throw UsageError("a BigStitcher project has its own affines and weights");
  job.protect(path);
  const io::Project project = io::read_bigstitcher(path);
  std::map<std::pair<int, int>, std::vector<const io::Project::View*>> listed;
  std::set<int> all_times;
  std::set<int> all_channels;
  for (const io::Project::View& view : project.views) {
    listed[{view.timepoint, view.channel}].push_back(&view);
    all_times.insert(view.timepoint);
    all_channels.insert(view.channel);
  }
  std::vector<std::string> names;
  names.reserve(project.channel_names.size());
  for (const auto& [id, name] : project.channel_names) names.push_back(name);
  const auto times = picked(all_times, chosen_times(options.image, std::ssize(all_times), path));
  const auto channels = picked(all_channels, chosen_channels(options.image, std::ssize(names), names, path));

  io::ViewOpener opener(project,
                        {.warning = job.execution.warning, .as_stored = options.image.open.as_stored});
  std::map<std::tuple<const io::Reader*, std::int64_t, std::int64_t>, const io::Project::View*> volumes;
  ViewSets views{};
  for (const int time : times) {
    for (const int channel : channels) {
      std::vector<ViewFile>& set = views.sets.emplace_back();
      for (const io::Project::View* one : listed[{time, channel}]) {
        const ViewFile& view = set.emplace_back(view_of(job, *one, opener.open(*one), options));
        io::protect(job.outputs, *view.reader);
        if (volumes.try_emplace({view.reader.get(), view.volume.time, view.volume.channel}, one)
                .first->second != one)
          job.warn(formatted("several views of the project are the same stack, {}", view.name));
      }
      require(!set.empty(), "{} has a time point at which a channel has no view", path);
    }
  }
  for (const io::Project::View& view : project.views) job.protect(view.file);  // those that are left out too
  choose_box(views, options.bounding_box, project.boxes);
  const std::vector<double>& voxel_size = views.sets.front().front().voxel_size;
  views.output =
      common_grid(views, std::ssize(times), std::ssize(channels), voxel_size.empty() ? 0 : voxel_size.back());
  for (const int channel : channels) views.output.channel_names.push_back(project.channel_names.at(channel));
  return views;
}

void give_psfs(Job& job, const MultiviewOptions& options, ViewSets& views) {
  const PsfModel& model = options.model;
  const bool is_raw = views.sets.front().front().affine.has_value();
  const int given_sources = int{!options.psfs.empty()} + int{!options.beads.empty()} +
                            int{!options.bead_label.empty()} + int{is_asked_for(model)};
  require_usage(given_sources <= 1, "give one of `psfs`, `beads`, `bead_label` and a model");
  if (is_asked_for(model) && !is_raw)
    throw UsageError("a model PSF needs each view's affine, which turns it");
  const bool has_own_optics =
      is_raw && given_sources == 0 && !views.output.optics.empty() && !views.sets.front().front().psf;
  const bool uses_model = is_asked_for(model) || has_own_optics;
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
      if (uses_model && !modelled.contains(view.voxel_size)) {
        modelled[view.voxel_size] =
            ModelPsfs(model, views.output.optics)
                .make(view.voxel_size, view.reader->info().volume_shape(), job.execution.threads);
      }
      if (uses_model || !given.empty()) {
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
  // Many time points share a PSF, which is cleaned up once. The given one is kept, as its address is the key.
  std::map<std::pair<const void*, std::vector<double>>, std::pair<Array, Array>> usable;
  for (auto& set : views.sets) {
    for (ViewFile& view : set) {
      if (!view.psf || is_asked_for(options.model)) continue;
      const auto [known, is_new] = usable.try_emplace({view.psf->taps.data(), view.voxel_size});
      if (is_new) {
        const psf::Usable made = usable_psf(job, *view.psf, view.voxel_size, options.method.prepare_psf);
        known->second = {view.psf->taps, made.taps};
        views.psf_changes.add(made.changes);
      }
      view.psf->taps = known->second.second;
    }
  }
  return views;
}

}  // namespace wavefold::workflows
