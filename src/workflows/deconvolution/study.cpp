#include "workflows/deconvolution/study.hpp"

namespace wavefold::workflows {

using namespace deconvolution;

MaskedSeries::MaskedSeries(Job& job, const Series& series, const Input& mask, const ImageOptions& options)
    : series_(series) {
  if (mask.empty()) return;
  const io::ImageInfo& image = series.info();
  mask_ = job.open(mask);
  if (mask_->info().shape == image.shape && mask_->info().axes != image.axes)
    mask_ = job.open(mask, {.axes = image.axes});
  if (const io::ImageInfo& own = mask_->info(); own.size('T') > 1 || own.size('C') > 1) {
    std::vector<std::string> picked(job.picked_channels.size());
    std::ranges::transform(job.picked_channels, picked.begin(),
                           [](std::int64_t place) { return formatted("#{}", place); });
    mask_ = job.open_chosen(Input(mask_),
                            {.channels = own.size('C') > 1 ? picked : std::vector<std::string>{},
                             .times = own.size('T') > 1 ? options.times : std::vector<std::string>{}});
  }
  const io::ImageInfo& own = mask_->info();
  const auto fits = [&](char axis) { return own.size(axis) == 1 || own.size(axis) == image.size(axis); };
  require(own.volume_shape() == image.volume_shape() && fits('T') && fits('C'),
          "{}: `mask` has {} {}, but the image has {} {}", mask.name(), own.axes, shape_text(own.shape),
          image.axes, shape_text(image.shape));
}

std::optional<Source> MaskedSeries::mask(io::VolumeIndex volume) const {
  if (!mask_) return std::nullopt;
  const io::ImageInfo& info = mask_->info();
  const io::VolumeIndex own{.time = volume.time % info.size('T'), .channel = volume.channel % info.size('C')};
  return Source{.shape = info.volume_shape(),
                .dtype = info.dtype,
                .read = [mask = mask_, own](const Box& box) { return mask->read(own, box); }};
}

Study::Study(const MaskedSeries& all, std::int64_t channel, const Problem& problem,
             const blocks::Resources& resources)
    : times_(sampled_times(all.series().info().size('T'))) {
  for (const std::int64_t time : times_) {
    const io::VolumeIndex volume{.time = time, .channel = channel};
    const MaskedSource& source = sources_.emplace_back(all.series().source(volume), all.mask(volume));
    inspections_.push_back(with_context(all.series().name_of(volume), [&] {
      return Inspection::of(source, problem.psf(), problem.settled, resources);
    }));
  }
}

Sample Study::sample(engine::Extent psf) const { return sample_of(sources_, inspections_, psf, 1); }

std::optional<Inspection> Study::inspection(std::int64_t time) const {
  const auto found = std::ranges::find(times_, time);
  return found == times_.end() ? std::nullopt : std::optional(inspections_[found - times_.begin()]);
}

}  // namespace wavefold::workflows
