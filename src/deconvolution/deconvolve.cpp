#include "wavefold/deconvolve.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>

#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/edge_gain.hpp"
#include "deconvolution/settings.hpp"
#include "engine/lengths.hpp"

namespace wavefold {

using namespace deconvolution;
using engine::AnyStep;
using engine::Direction;
using engine::Then;
using engine::Volume;

class Deconvolver::State {
 public:
  State(const Shape& shape, const Kernel& psf, DeconvolveOptions settled, const Execution& execution);
  DeconvolveReport run(const ArrayView& image, const OutputView& out, const ProgressCallback& progress);

  const DeconvolveOptions options;
  PlanInfo info;

 private:
  [[nodiscard]] Extent choose_grid(Extent psf) const;
  /// Loads the image and the first estimate, and returns the image's mean.
  double load(const ArrayView& image, const OutputView& out);
  /// Blurs the estimate and transforms its ratio to the data. Gives the divergence if there is a tolerance.
  std::optional<double> compare(const Ratio& ratio);
  /// Makes the estimate after `iteration` (from 0) and, unless that is the last, transforms the next start.
  Extrapolate improve(const Extrapolate& start, float tiny, int iteration, bool is_last);
  [[nodiscard]] TotalVariation total_variation(const Extrapolate& start, float tiny) const;

  Shape shape_;
  Extent image_;
  Extent grid_;
  Extent measured_;  ///< Where the data counts: the image, or with mirror edges the whole grid.
  PerAxis<AxisMap> mirror_;
  std::unique_ptr<engine::Backend> backend_;
  engine::TransferFunction blur_;
  engine::TransferFunction unmatched_;
  std::optional<EdgeGain> edge_gain_;
  // Those that the options do not need stay absent.
  Volume data_;
  Volume estimate_;
  Volume other_estimate_;
  Volume gain_;
  Volume damping_;
  Volume change_;
  std::mutex turn_;
};

Deconvolver::State::State(const Shape& shape, const Kernel& psf, DeconvolveOptions settled,
                          const Execution& execution)
    : options(std::move(settled)),
      shape_(shape),
      image_(engine::extent_of(shape)),
      grid_(choose_grid(psf.extent)),
      measured_(options.boundary == Boundary::mirror ? grid_ : image_),
      mirror_(per_axis(
          [](int n, int k, int g) {
            return AxisMap{
                .size = n, .grid = g, .before = std::min(k / 2, g - n), .outside = AxisMap::Outside::mirror};
          },
          image_, psf.extent, grid_)) {
  const bool matched = options.back_projector == BackProjector::matched;
  // An unmatched projector diverges with a gain above 1.
  if (matched && options.boundary == Boundary::free) edge_gain_.emplace(image_, psf.extent, grid_);

  std::vector<std::pair<Volume*, Extent>> volumes{{&data_, measured_}, {&estimate_, grid_}};
  if (options.acceleration != Acceleration::none) volumes.emplace_back(&other_estimate_, grid_);
  if (options.acceleration == Acceleration::biggs_andrews) volumes.emplace_back(&change_, grid_);
  if (options.total_variation > 0) volumes.emplace_back(&damping_, grid_);
  if (edge_gain_) volumes.emplace_back(&gain_, edge_gain_->table_extent);
  engine::Needs needs{.job = concat("deconvolving a ", shape_text(shape), " image"),
                      .steps = engine::code_of<Step>(),
                      .volumes = {},
                      .transfer_functions = matched ? 1 : 2};
  for (const auto& [volume, extent] : volumes) needs.volumes.push_back(extent);

  backend_ = engine::make_backend(resolve(execution.device), execution.threads, grid_, needs);
  info = {.device = backend_->device(),
          .path = std::string(backend_->path()),
          .padded_shape = engine::shape_of(grid_, shape.size())};
  blur_ = transfer_function(*backend_, grid_, psf);
  if (!matched) {
    const Array projector = psf::wiener_butterworth(psf.to_array(3), options.wiener_butterworth);
    unmatched_ = transfer_function(*backend_, grid_, Kernel(projector, "the back projector"));
  }
  if (edge_gain_) {  // first, so that the host's copy is gone before the large volumes come
    gain_ = backend_->make_volume(edge_gain_->table_extent);
    backend_->write(gain_, edge_gain_->table(psf, resolve_threads(execution.threads)));
  }
  for (const auto& [volume, extent] : volumes) {
    if (!volume->ref) *volume = backend_->make_volume(extent);
  }
}

Extent Deconvolver::State::choose_grid(Extent psf) const {
  if (options.boundary == Boundary::circular) return image_;
  return engine::fast_grid(per_axis([](int n, int k) { return n + k - 1; }, image_, psf));
}

double Deconvolver::State::load(const ArrayView& image, const OutputView& out) {
  const auto mirror_into = [&](const Volume& target, const Volume& source) {
    backend_->map(Step{engine::Extend{.source = source.ref, .map = mirror_, .copy = target.ref}}, grid_);
  };
  const bool mirrored = options.boundary == Boundary::mirror;
  const double mean = load_image(*backend_, mirrored ? estimate_ : data_, shape_, image, out);
  if (mirrored) mirror_into(data_, estimate_);
  if (options.start == Start::image) {
    mirror_into(estimate_, data_);
  } else {
    backend_->map(Step{engine::Fill{estimate_.ref, static_cast<float>(mean)}}, grid_);
  }
  return mean;
}

std::optional<double> Deconvolver::State::compare(const Ratio& ratio) {
  const bool judged = options.tolerance > 0;
  const Step step = judged ? Step{JudgedRatio{ratio, image_}} : Step{ratio};
  backend_->filter(blur_, Direction::convolve, AnyStep(step).summed(judged), measured_, Then::transform);
  if (!judged) return std::nullopt;
  return backend_->sums()[JudgedRatio::kDivergence] / static_cast<double>(engine::voxel_count(image_));
}

TotalVariation Deconvolver::State::total_variation(const Extrapolate& start, float tiny) const {
  std::array<float, 3> inverse{1, 1, 1};
  std::ranges::transform(options.voxel_size, inverse.end() - std::ssize(options.voxel_size),
                         [&](double size) { return static_cast<float>(options.voxel_size.back() / size); });
  // A mirrored axis of length 1 is constant, and its rounding noise must not count as a gradient.
  const auto unless_constant = [&](float value, int size) {
    return size == 1 && options.boundary == Boundary::mirror ? 0.0F : value;
  };
  return {.start = start,
          .damping = damping_.ref,
          .weight = static_cast<float>(options.total_variation),
          .epsilon = std::max(tiny, 1e-18F),
          .grid = grid_,
          .last = per_axis([](AxisMap axis) { return axis.grid - axis.before - 1; }, mirror_),
          .inverse_spacing =
              per_axis(unless_constant, PerAxis<float>{inverse[0], inverse[1], inverse[2]}, image_)};
}

Extrapolate Deconvolver::State::improve(const Extrapolate& start, float tiny, int iteration, bool is_last) {
  if (damping_.ref) backend_->map(Step{total_variation(start, tiny)}, grid_);

  // The new estimate replaces the older of the two.
  Extrapolate next = start;
  if (next.previous) std::swap(next.current, next.previous);
  const bool heavy_ball = options.acceleration == Acceleration::heavy_ball;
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
  const bool matched = options.back_projector == BackProjector::matched;
  backend_->filter(matched ? blur_ : unmatched_, matched ? Direction::correlate : Direction::convolve,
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

DeconvolveReport Deconvolver::State::run(const ArrayView& image, const OutputView& out,
                                         const ProgressCallback& progress) {
  const std::scoped_lock lock(turn_);
  const double mean = load(image, out);
  const auto output_ready = backend_->prepare_output(out);

  // 1e-6 counts as nothing in camera counts or on a scale of 0 to 1, but would swamp a fainter image.
  const auto tiny = static_cast<float>(std::clamp(1e-3 * mean, 1e-30, 1e-6));
  const Ratio ratio{
      .data = data_.ref, .background = static_cast<float>(options.background), .least_model = tiny};
  Extrapolate start{.current = estimate_.ref,
                    .previous = other_estimate_.ref,
                    .momentum = 0,
                    .floor = static_cast<float>(options.floor.value_or(tiny))};
  backend_->begin(Step{start}, grid_);

  const int most = options.iterations.value_or(0);
  DeconvolveReport report;
  for (bool is_last = false; !is_last;) {
    const auto before = std::exchange(report.divergence, compare(ratio));
    const bool settled =
        before && report.divergence &&
        std::abs(*report.divergence - *before) <= options.tolerance * std::abs(*report.divergence);
    is_last = settled || report.iterations + 1 == most;
    start = improve(start, tiny, report.iterations++, is_last);
    backend_->keep_pace();
    if (progress) progress(report.iterations, is_last ? report.iterations : most);
  }
  backend_->read(start.current.data == estimate_.ref.data ? estimate_ : other_estimate_, out);
  return report;
}

Deconvolver::Deconvolver(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                         const Execution& execution) {
  checked_extent(shape, "the image");
  require_same_axes(shape, psf.shape, "the PSF");
  const Kernel kernel = unit_psf(psf);
  DeconvolveOptions settled = settle(options, shape.size());
  advise(settled, kernel, shape.size(), execution.warning);
  state_ = std::make_unique<State>(shape, kernel, std::move(settled), execution);
}

Deconvolver::Deconvolver(Deconvolver&&) noexcept = default;
Deconvolver& Deconvolver::operator=(Deconvolver&&) noexcept = default;
Deconvolver::~Deconvolver() = default;

DeconvolveReport Deconvolver::run(const ArrayView& image, const OutputView& out,
                                  const ProgressCallback& progress) {
  return state_->run(image, out, progress);
}

const PlanInfo& Deconvolver::info() const { return state_->info; }

const DeconvolveOptions& Deconvolver::options() const { return state_->options; }

Array deconvolve(const ArrayView& image, const ArrayView& psf, const DeconvolveOptions& options,
                 const Execution& execution, const ProgressCallback& progress) {
  Deconvolver plan(image.shape, psf, options, near(execution, image.device));
  Array out(image.shape, DType::float32, image.device);
  plan.run(image, out, progress);
  return out;
}

}  // namespace wavefold
