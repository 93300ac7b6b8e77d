#include "deconvolution/richardson_lucy.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "engine/lengths.hpp"

namespace wavefold::deconvolution {

using engine::AnyStep;
using engine::Direction;
using engine::Then;
using engine::Volume;

RichardsonLucy::RichardsonLucy(Extent image, Extent psf, DeconvolveOptions settled)
    : options_(std::move(settled)),
      image_(image),
      grid_(options_.boundary == Boundary::circular
                ? image
                : engine::fast_grid(per_axis([](int n, int k) { return n + k - 1; }, image, psf))),
      measured_(options_.boundary == Boundary::mirror ? grid_ : image_),
      mirror_(per_axis(
          [](int n, int k, int g) {
            return AxisMap{
                .size = n, .grid = g, .before = std::min(k / 2, g - n), .outside = AxisMap::Outside::mirror};
          },
          image_, psf, grid_)) {
  // An unmatched projector diverges with a gain above 1.
  if (is_matched() && options_.boundary == Boundary::free) edge_gain_.emplace(image_, psf, grid_);
}

std::vector<std::pair<Volume RichardsonLucy::*, Extent>> RichardsonLucy::volumes() const {
  using Self = RichardsonLucy;
  std::vector<std::pair<Volume Self::*, Extent>> all{{&Self::data_, measured_}, {&Self::estimate_, grid_}};
  if (options_.acceleration != Acceleration::none) all.emplace_back(&Self::other_estimate_, grid_);
  if (options_.acceleration == Acceleration::biggs_andrews) all.emplace_back(&Self::change_, grid_);
  if (options_.total_variation > 0) all.emplace_back(&Self::damping_, grid_);
  if (edge_gain_) all.emplace_back(&Self::gain_, edge_gain_->table_extent);
  return all;
}

engine::Needs RichardsonLucy::needs(const std::string& job) const {
  engine::Needs needs{.job = job,
                      .steps = engine::code_of<Step>(),
                      .volumes = {},
                      .transfer_functions = is_matched() ? 1 : 2};
  for (const auto& [volume, extent] : volumes()) needs.volumes.push_back(extent);
  return needs;
}

std::vector<Kernel> RichardsonLucy::kernels(const Kernel& psf, const DeconvolveOptions& settled) {
  if (settled.back_projector == BackProjector::matched) return {psf};
  return {psf,
          Kernel(psf::wiener_butterworth(psf.to_array(3), settled.wiener_butterworth), "the back projector")};
}

void RichardsonLucy::allocate(std::unique_ptr<engine::Backend> backend,
                              std::vector<engine::TransferFunction> transfers, const Kernel& psf,
                              int threads) {
  backend_ = std::move(backend);
  blur_ = transfers.front();
  back_ = transfers.back();
  if (edge_gain_) {  // first, so that the host's copy is gone before the large volumes come
    gain_ = backend_->make_volume(edge_gain_->table_extent);
    backend_->write(gain_, edge_gain_->table(psf, threads));
  }
  for (const auto& [volume, extent] : volumes()) {
    if (!(this->*volume).ref) this->*volume = backend_->make_volume(extent);
  }
}

void RichardsonLucy::allocate(const blocks::WorkerConfig& config, const std::vector<Kernel>& kernels,
                              const std::string& job) {
  auto backend = engine::make_backend(config.device, config.threads, grid_, needs(job));
  std::vector<engine::TransferFunction> transfers(kernels.size());
  std::ranges::transform(kernels, transfers.begin(),
                         [&](const Kernel& kernel) { return transfer_function(*backend, grid_, kernel); });
  allocate(std::move(backend), std::move(transfers), kernels.front(), config.threads);
}

void RichardsonLucy::load(const ArrayView& image, std::optional<double> known_mean) {
  const auto mirror_into = [&](const Volume& target, const Volume& source) {
    backend_->map(Step{engine::Extend{.source = source.ref, .map = mirror_, .copy = target.ref}}, grid_);
  };
  const bool mirrored = options_.boundary == Boundary::mirror;
  const Volume& loaded = mirrored ? estimate_ : data_;
  backend_->write(loaded, image);
  mean_ = known_mean
              ? *known_mean
              : inspect(*backend_, loaded, image, "the image") / static_cast<double>(voxel_count(image_));
  if (mirrored) mirror_into(data_, estimate_);
  if (options_.start == Start::image) {
    mirror_into(estimate_, data_);
  } else {
    backend_->map(Step{engine::Fill{estimate_.ref, static_cast<float>(mean_)}}, grid_);
  }
}

std::optional<double> RichardsonLucy::compare(Ratio ratio, std::optional<float> flat) {
  const bool judged = options_.tolerance > 0;
  ratio.background += flat.value_or(0);
  const Step step = judged ? Step{JudgedRatio{ratio, image_}} : Step{ratio};
  if (flat) {
    backend_->begin(AnyStep(step).summed(judged), measured_);
  } else {
    backend_->filter(blur_, Direction::convolve, AnyStep(step).summed(judged), measured_, Then::transform);
  }
  if (!judged) return std::nullopt;
  return backend_->sums()[JudgedRatio::kDivergence] / static_cast<double>(engine::voxel_count(image_));
}

TotalVariation RichardsonLucy::total_variation(const Extrapolate& start, float tiny) const {
  std::array<float, 3> inverse{1, 1, 1};
  std::ranges::transform(options_.voxel_size, inverse.end() - std::ssize(options_.voxel_size),
                         [&](double size) { return static_cast<float>(options_.voxel_size.back() / size); });
  // A mirrored axis of length 1 is constant, and its rounding noise must not count as a gradient.
  const auto unless_constant = [&](float value, int size) {
    return size == 1 && options_.boundary == Boundary::mirror ? 0.0F : value;
  };
  return {.start = start,
          .damping = damping_.ref,
          .weight = static_cast<float>(options_.total_variation),
          .epsilon = std::max(tiny, 1e-18F),
          .grid = grid_,
          .last = per_axis([](AxisMap axis) { return axis.grid - axis.before - 1; }, mirror_),
          .inverse_spacing =
              per_axis(unless_constant, PerAxis<float>{inverse[0], inverse[1], inverse[2]}, image_)};
}

Extrapolate RichardsonLucy::improve(const Extrapolate& start, float tiny, int iteration, bool is_last) {
  if (damping_.ref) backend_->map(Step{total_variation(start, tiny)}, grid_);

  // The new estimate replaces the older of the two.
  Extrapolate next = start;
  if (next.previous) std::swap(next.current, next.previous);
  const bool heavy_ball = options_.acceleration == Acceleration::heavy_ball;
  next.momentum = heavy_ball ? static_cast<float>(iteration) / static_cast<float>(iteration + 3) : 0;
  const Step update = Update{.start = start,
                             .next = next.current,
                             .next_momentum = next.momentum,
                             .gain = gain_.ref,
                             .gain_z = edge_gain_ ? edge_gain_->z : FoldedAxis{},
                             .gain_y = edge_gain_ ? edge_gain_->y : FoldedAxis{},
                             .damping = damping_.ref,
                             .change = change_.ref};
  // Biggs-Andrews' momentum is known only once the whole update is, so its next start needs a pass of its
  // own.
  const bool measures_momentum = change_.ref && iteration > 0 && !is_last;

  backend_->filter(back_, is_matched() ? Direction::correlate : Direction::convolve,
                   AnyStep(update).summed(measures_momentum), is_last ? image_ : grid_,
                   is_last || measures_momentum ? Then::stop : Then::transform);
  if (measures_momentum) {
    const engine::Sums sums = backend_->sums();
    const double momentum = sums[Update::kCorrelation] / sums[Update::kLastNorm];
    next.momentum = momentum > 0 ? static_cast<float>(std::min(momentum, 1.0)) : 0;
    backend_->begin(Step{next}, grid_);
  }
  return next;
}

DeconvolveReport RichardsonLucy::iterate(const ProgressCallback& progress) {
  // 1e-6 counts as nothing in camera counts or on a scale of 0 to 1, but would swamp a fainter image.
  const auto tiny = static_cast<float>(std::clamp(1e-3 * mean_, 1e-30, 1e-6));
  const Ratio ratio{
      .data = data_.ref, .background = static_cast<float>(options_.background), .least_model = tiny};
  Extrapolate start{.current = estimate_.ref,
                    .previous = other_estimate_.ref,
                    .momentum = 0,
                    .floor = static_cast<float>(options_.floor.value_or(tiny))};
  std::optional flat = std::max(static_cast<float>(mean_), start.floor);
  if (options_.start == Start::image) {
    flat.reset();
    backend_->begin(Step{start}, grid_);
  }

  const int most = options_.iterations.value_or(0);
  DeconvolveReport report{.mean = mean_};
  for (bool is_last = false; !is_last;) {
    const auto before = std::exchange(report.divergence, compare(ratio, std::exchange(flat, std::nullopt)));
    const bool settled =
        before && report.divergence &&
        std::abs(*report.divergence - *before) <= options_.tolerance * std::abs(*report.divergence);
    is_last = settled || report.iterations + 1 == most;
    start = improve(start, tiny, report.iterations++, is_last);
    backend_->keep_pace();
    if (progress) progress(report.iterations, is_last ? report.iterations : most);
  }
  if (start.current.data != estimate_.ref.data) std::swap(estimate_, other_estimate_);
  return report;
}

}  // namespace wavefold::deconvolution
