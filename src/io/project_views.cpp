#include "io/project_views.hpp"

#include <algorithm>
#include <set>

#include "io/axes.hpp"
#include "io/extras.hpp"
#include "io/literals.hpp"

namespace wavefold::io {
namespace {

class ProjectImage final : public Reader {
 public:
  ProjectImage(ImageInfo image, std::vector<Path> all_files, std::vector<StoredView> views)
      : Reader(std::move(image), std::move(all_files)), views_(std::move(views)) {}

 private:
  void read_into(VolumeIndex volume, const Box& box, std::byte* out, int threads) const override {
    const StoredView& view = views_[volume.time * info().size('C') + volume.channel];
    read_from(*view.reader, view.volume, box, out, threads);
  }

  std::vector<StoredView> views_;  ///< By time point, then channel.
};

}  // namespace

std::shared_ptr<const Reader> ViewOpener::open_file(const Project::View& view) const {
  OpenOptions which{.warning = options_.warning, .dataset = view.dataset, .as_stored = options_.as_stored};
  if (view.series > 0) which.series = view.series;
  if (!view.dataset.empty()) return open_extra(kViewsInHdf5, view.file, which);
  std::shared_ptr reader = io::open(view.file, which);
  which.axes = axes_as_stack(reader->info(), 1);
  return view.time_in_file || which.axes == reader->info().axes ? reader : io::open(view.file, which);
}

StoredView ViewOpener::open(const Project::View& view) {
  auto& reader = opened_[{view.file, view.series, view.dataset}];
  if (!reader) reader = open_file(view);
  const ImageInfo& info = reader->info();
  if (!view.shape.empty() && view.shape != info.volume_shape())
    fail(view.file, "it has shape {}, but the project says {}", shape_text(info.volume_shape()),
         shape_text(view.shape));
  // A file with one time point or channel holds the view's, whatever its number.
  VolumeIndex volume{.time = info.size('T') > 1 ? view.time_in_file.value_or(view.timepoint) : 0};
  if (info.size('C') > 1) {
    const std::string& name = project_.channel_names.at(view.channel);
    const Shape number = sizes_in(name).value_or(Shape{});
    if (!view.channel_in_file && number.size() != 1)
      fail(view.file, "it has {} channels, but the project's channel \"{}\" is no number", info.size('C'),
           name);
    volume.channel = view.channel_in_file ? *view.channel_in_file : number[0];
  }
  if (std::min(volume.time, volume.channel) < 0 || volume.time >= info.size('T') ||
      volume.channel >= info.size('C')) {
    fail(view.file, "the project needs its time point {} of channel {}, counted from 0, but it is {} {}",
         volume.time, volume.channel, info.axes, shape_text(info.shape));
  }
  return {reader, volume};
}

std::unique_ptr<Reader> open_project(const Path& path, const OpenOptions& options) {
  const Project project = read_bigstitcher(path);
  std::map<int, const Project::View*> setups;
  for (const Project::View& view : project.views) setups.emplace(view.setup, &view);
  std::vector<std::array<int, 3>> places;
  for (const auto& [setup, view] : setups) {
    if (std::ranges::count(places, view->place()) == 0) places.push_back(view->place());
  }
  const auto place = places[chosen_series(std::ssize(places), path, options)];

  std::map<std::pair<int, int>, const Project::View*> chosen;
  std::set<int> times;
  std::set<int> channels;
  for (const Project::View& view : project.views) {
    if (view.place() != place) continue;
    if (!chosen.emplace(std::pair{view.timepoint, view.channel}, &view).second)
      fail(path, "two setups have the same channel, tile, angle and illumination");
    times.insert(view.timepoint);
    channels.insert(view.channel);
  }
  if (chosen.size() != times.size() * channels.size())
    fail(path, "this series has a time point at which a channel has no view");

  ViewOpener opener(project, options);
  std::vector<StoredView> views;
  std::set<Path> files;
  for (const auto& [key, view] : chosen) {
    const Reader& reader = *views.emplace_back(opener.open(*view)).reader;
    const ImageInfo& first = views.front().reader->info();
    if (reader.info().volume_shape() != first.volume_shape() || reader.info().dtype != first.dtype)
      fail(path, "its views differ in shape or type, so they are not one image");
    files.insert(reader.files().begin(), reader.files().end());
  }
  const ImageInfo& first = views.front().reader->info();
  ImageInfo info = reordered(
      {.shape = {std::ssize(times), std::ssize(channels), first.size('Z'), first.size('Y'), first.size('X')},
       .axes = "TCZYX",
       .dtype = first.dtype,
       .voxel_size = first.voxel_size,
       .series_count = static_cast<int>(places.size())},
      "TCZYX");
  std::ranges::copy_backward(chosen.begin()->second->voxel_size, info.voxel_size.end());
  for (const int channel : channels) info.channel_names.push_back(project.channel_names.at(channel));
  std::vector<Path> all_files{path};
  all_files.insert(all_files.end(), files.begin(), files.end());
  const std::shared_ptr<const Reader> image =
      std::make_shared<ProjectImage>(info, all_files, std::move(views));
  return open(ExternalImage::of(image), options);
}

}  // namespace wavefold::io
