#include "workflows/deconvolution/channel_psfs.hpp"

#include <algorithm>

#include "deconvolution/kernel.hpp"

namespace wavefold::workflows {
namespace {

constexpr std::string_view kPsfOrModel =
    "give either `psf=FILE`, or a model: `na`, `wavelength` and `immersion_index`";

/// Along a new leading axis, centre on centre.
Array stacked(std::span<const NamedKernel> kernels) {
  engine::Extent size{};
  for (const NamedKernel& one : kernels)
    size = per_axis([](int a, int b) { return std::max(a, b); }, size, engine::extent_of(one.taps.shape()));
  Array all({std::ssize(kernels), size.z, size.y, size.x});
  for (float* next = all.data(); const NamedKernel& one : kernels) {
    const Array taps = deconvolution::Kernel(one.taps, one.name).resized(size).to_array(3);
    next = std::copy_n(taps.data(), taps.size(), next);
  }
  return all;
}

}  // namespace

ChannelPsfs::ChannelPsfs(Job& job, const DeconvolveOptions& options, const io::ImageInfo& image,
                         const Input& input, const Skew* skew)
    : job_(job),
      options_(options),
      image_(image),
      skew_(options.psf_is_skewed ? nullptr : skew),
      voxel_size_(voxel_size_for_psfs(skew_ != nullptr ? skew_->upright(image) : image)),
      planes_(options.method.psf_planes) {
  if (!options.psf.empty()) {
    require_usage(!is_asked_for(options.model), "{}", kPsfOrModel);
    read_files();
    return;
  }
  require_usage(is_asked_for(options.model) || !image.optics.empty(), "{} states no optics, so {}",
                input.name(), kPsfOrModel);
  const psf::Optics& optics = options.model.optics;
  const std::int64_t depth = image.size('Z');
  if (options.strata > 1) {
    require_usage(optics.sample_index.has_value(),
                  "`strata` needs `sample_index`, which makes the PSF vary with depth");
    require_usage(options.strata <= depth, "`strata` is {}, but the image has {}", options.strata,
                  counted(depth, "plane"));
    for (int k = 0; k < options.strata; ++k)
      planes_.push_back(static_cast<double>(k * (depth - 1)) / (options.strata - 1));
  }
  model_.emplace(options.model, image.optics);
  is_directed_ = optics.sample_index && depth > 1 && (optics.depth > 0 || options.strata > 1);
  turn_to(optics.coverslip.value_or(is_directed_ ? psf::Coverslip::first : psf::Coverslip::last));
}

void ChannelPsfs::turn_to(psf::Coverslip coverslip) {
  PsfModel model = options_.model;
  model.optics.coverslip = coverslip;
  if (is_directed_ || options_.model.optics.coverslip) coverslip_ = coverslip;
  std::vector<NamedKernel> each;
  const std::size_t strata = std::max<std::size_t>(planes_.size(), 1);
  for (std::size_t k = 0; k < strata; ++k) {
    if (strata > 1 && !voxel_size_.empty()) {
      const double planes = coverslip == psf::Coverslip::first ? planes_[k] : planes_.back() - planes_[k];
      model.optics.depth =
          options_.model.optics.depth +
          planes * voxel_size_[0] * ModelPsfs(options_.model, image_.optics).depth_per_travel();
    }
    const auto made =
        ModelPsfs(model, image_.optics).make(voxel_size_, image_.volume_shape(), job_.execution.threads);
    each.resize(made.size() * strata);
    for (std::size_t channel = 0; channel < made.size(); ++channel)
      each[channel * strata + k] = made[channel];
  }
  take(std::move(each));
}

void ChannelPsfs::read_files() {
  std::vector<NamedKernel> each = read_kernels(job_, options_.psf, !planes_.empty());
  require(planes_.empty() || each.size() % planes_.size() == 0, "`psf_planes` has {}, but `psf` holds {}",
          counted(std::ssize(planes_), "plane"), counted(std::ssize(each), "PSF"));
  for (NamedKernel& one : each) {
    const psf::Usable usable =
        usable_psf(job_, one, voxel_size_, options_.method.prepare_psf, options_.model.sampling.shape);
    one.taps = usable.taps;
    changes_.add(usable.changes);
  }
  take(std::move(each));
}

void ChannelPsfs::take(std::vector<NamedKernel> each) {
  const std::size_t strata = std::max<std::size_t>(planes_.size(), 1);
  std::vector<NamedKernel> firsts;
  for (std::size_t first = 0; first < each.size(); first += strata) firsts.push_back(each[first]);
  const std::size_t channels = for_each_channel(firsts, image_, "PSF").size();
  if (firsts.size() < channels) job_.warn(formatted("one PSF serves all {} channels", channels));
  for (NamedKernel& one : each) {
    with_context(one.name, [&] { return deconvolution::unit_psf(one.taps); });
    if (skew_ != nullptr) one.taps = psf::skew(one.taps, skew_->options().shear, skew_->options().axis);
  }
  psfs_.clear();
  for (std::size_t first = 0; first < each.size(); first += strata)
    psfs_.push_back(planes_.empty() ? each[first].taps : stacked({&each[first], strata}));
  psfs_.resize(channels, Array(psfs_.front()));
}

ArrayView ChannelPsfs::typical(std::int64_t channel) const {
  const Array& all = psfs_[channel];
  if (planes_.empty()) return all;
  const Shape shape(all.shape().begin() + 1, all.shape().end());
  return {all.data() + all.shape()[0] / 2 * element_count(shape), shape};
}

}  // namespace wavefold::workflows
