#include "deconvolution/richardson_lucy.hpp"

#include <algorithm>
#include <cmath>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "engine/lengths.hpp"

namespace wavefold::deconvolution {

using engine::AnyStep;
using engine::Direction;
using engine::Then;
using engine::Volume;

namespace {

/// With free edges, no voxel sends more than this share of its light into an image of so many planes.
double most_cover(const std::vector<Kernel>& psfs, int planes) {
  double heaviest = 0;
  for (const Kernel& psf : psfs) {
    std::vector<double> sums(psf.extent.z);
    for_each_index(psf.extent, [&](int z, int y, int x) { sums[z] += psf(z, y, x); });
    heaviest = std::max(heaviest, std::ranges::max(sums));
  }
  return std::min(planes * heaviest, 1.0);
}

float least_cover_at(const Levels& levels) { return levels.is_on_offset ? kLeastCoverOnOffset : kLeastCover; }

}  // namespace

RichardsonLucy::RichardsonLucy(Extent image, const Problem& problem, bool has_gaps)
    : options_(problem.settled),
      psfs_(problem.psfs.size()),
      image_(image),
      grid_(options_.boundary == Boundary::circular
                ? image
                : engine::fast_grid(
                      per_axis([](int n, int k) { return n + k - 1; }, image, problem.psf().extent))),
      measured_(options_.boundary == Boundary::mirror ? grid_ : image_),
      mirror_(per_axis(
          [](int n, int k, int g) {
            return AxisMap{
                .size = n, .grid = g, .before = std::min(k / 2, g - n), .outside = AxisMap::Outside::mirror};
          },
          image_, problem.psf().extent, grid_)),
      takes_gaps_(has_gaps || psfs_ > 1),
      // An unmatched projector diverges with a gain above 1.
      edge_gain_(options_.boundary == Boundary::free && is_matched() && psfs_ == 1
                     ? std::optional(EdgeGain(image_, problem.psf().extent, grid_))
                     : std::nullopt),
      most_cover_(options_.boundary == Boundary::free ? most_cover(problem.psfs, image_.z) : 1),
      volumes_(options_, grid_, measured_, edge_gain_, takes_gaps_) {}

engine::Needs RichardsonLucy::needs(const std::string& job) const {
  engine::Needs needs{.job = job,
                      .steps = engine::code_of<Step>(),
                      .volumes = Blur::volumes(grid_, psfs_),
                      .transfer_functions = static_cast<int>(psfs_) + (is_matched() ? 0 : 1)};
  std::ranges::copy(volumes_.on_device(), std::back_inserter(needs.volumes));
  return needs;
}

void RichardsonLucy::allocate(std::unique_ptr<engine::Backend> backend,
                              std::vector<engine::TransferFunction> transfers, const Kernel& psf) {
  backend_ = std::move(backend);
  if (edge_gain_ || volumes_.has_spilled()) psf_ = psf;
  blur_ = std::make_unique<Blur>(*backend_, grid_, std::move(transfers), psfs_);
  volumes_.allocate(*backend_);
}

void RichardsonLucy::allocate(const blocks::WorkerConfig& config, const Problem& problem,
                              const std::string& job) {
  threads_ = config.threads;
  auto backend = engine::make_backend(config.device, config.threads, grid_, needs(job));
  std::vector<engine::TransferFunction> transfers(problem.kernels.size());
  std::ranges::transform(problem.kernels, transfers.begin(),
                         [&](const Kernel& kernel) { return transfer_function(*backend, grid_, kernel); });
  allocate(std::move(backend), std::move(transfers), problem.psf());
}

void RichardsonLucy::mirror_into(const Volume& target, const Volume& source) {
  backend_->map(Step{engine::Extend{.source = source.ref, .map = mirror_, .copy = target.ref}}, grid_);
}

std::vector<double> RichardsonLucy::depths_on_grid(const std::vector<double>& given) const {
  std::vector<double> depths(grid_.z);
  for (int z = 0; z < grid_.z; ++z) {
    const int plane = z >= grid_.z - mirror_.z.before ? 0 : std::min(z, image_.z - 1);
    depths[z] = given.empty() ? plane : given[plane];
  }
  return depths;
}

void RichardsonLucy::write_edge_table(float least_cover) {
  if (table_cover_ != least_cover && edge_gain_)
    edge_gain_->write(*backend_, volumes_.edge_table, psf_, least_cover, threads_);
  table_cover_ = least_cover;
}

void RichardsonLucy::lend_transfer_room() {
  const IterationVolumes::Entry* far = volumes_.one_across_bus(uses_gain_);
  if (far == nullptr || !blur_->is_uniform()) return;
  blur_->shrink_transfer();
  volumes_.bring_in(*far, *backend_);
}

void RichardsonLucy::restore_transfer() {
  if (!blur_->is_transfer_shrunk()) return;
  volumes_.send_back();
  blur_->remake_transfer(psf_, volumes_.estimate);
}

void RichardsonLucy::take(const ArrayView& image) {
  restore_transfer();
  if (table_cover_ == 0 && !takes_gaps_) write_edge_table(kLeastCover);
  backend_->write(options_.boundary == Boundary::mirror ? volumes_.estimate : volumes_.data, image);
  has_taken_ = true;
}

void RichardsonLucy::load(const Measurement& data, std::optional<int> iterations) {
  const bool mirrored = options_.boundary == Boundary::mirror;
  const Volume& loaded = mirrored ? volumes_.estimate : volumes_.data;
  const Volume& marks = mirrored ? volumes_.data : volumes_.estimate;
  if (!has_taken_) take(data.image);
  has_taken_ = false;
  if (data.levels) {
    levels_ = *data.levels;
  } else {
    levels_ = {.mean = inspect(*backend_, loaded, data.image, "the image") /
                       static_cast<double>(voxel_count(image_)),
               .peak = backend_->largest(loaded, image_)};
    require_levels(levels_, options_);
  }
  if (!data.has_gaps) write_edge_table(least_cover_at(levels_));  // gaps need a gain for each voxel instead
  has_marks_ = data.marks.size() > 0;
  if (has_marks_) backend_->write(marks, data.marks);
  unit_ = levels_.mean > 0 ? std::exp2(std::clamp(std::round(std::log2(levels_.mean)), -120.0, 120.0)) : 1;
  const Encode encode{.image = loaded.ref,
                      .marks = has_marks_ ? marks.ref : VolumeRef{},
                      .lift = static_cast<float>(levels_.lift),
                      .per_unit = static_cast<float>(1 / unit_)};
  backend_->map(Step{encode}, image_);
  if (mirrored) mirror_into(volumes_.data, volumes_.estimate);
  if (psfs_ > 1) blur_->place(depths_on_grid(data.depths), options_.psf_planes);

  // 1e-6 is nothing in camera counts, and a millionth of the mean is nothing in a fainter image.
  tiny_ = levels_.mean > 0
              ? static_cast<float>(std::clamp(1e-6, 1e-12 * levels_.mean, 1e-6 * levels_.mean) / unit_)
              : 1e-30F;
  has_gaps_ = data.has_gaps;
  uses_float16_ = iterations && suits_float16(*iterations);
  set_first_estimate();
}

void RichardsonLucy::blur_measured(Direction direction) {
  backend_->map(Step{Measured{.data = volumes_.data.ref, .target = volumes_.gain.ref, .times_data = false}},
                measured_);
  blur_->apply(volumes_.gain, measured_, direction);
}

// Long runs, a measured momentum, a sharpening projector and total variation, whose gradients flip in flat
// regions, all amplify the rounding, as does the gain of a stack that is much thinner than its PSF. A
// tolerance would see it.
bool RichardsonLucy::suits_float16(int iterations) const {
  constexpr int kMostIterations = 40;
  constexpr double kMostTotalVariation = 0.0005;
  constexpr double kThinnestCover = 0.25;
  if (options_.precision == Precision::float32 || !backend_->gains_from_float16() ||
      iterations > kMostIterations || options_.acceleration == Acceleration::biggs_andrews || !is_matched() ||
      options_.total_variation > kMostTotalVariation || options_.tolerance > 0 ||
      most_cover_ < kThinnestCover || levels_.peak <= 0)
    return false;
  const CountBetween dim{.data = volumes_.data.ref,
                         .low = -0.5F,
                         .high = static_cast<float>(levels_.peak / unit_) / kWidestFloat16Range};
  backend_->map(AnyStep(Step{dim}).summed(), image_);
  return backend_->sums()[CountBetween::kCount] == 0;
}

// A correction is at most the largest ratio times the cover. Its limit must be that tight, because a
// residual's small bins underflow alike in each iteration, and the momentum adds those errors up.
Blur::Limits RichardsonLucy::float16_limits() const {
  const double most = std::max(kMostSharpening * levels_.peak / unit_, kMostMeanRatio);
  const double most_correction = kWidestFloat16Range * most_cover_ / engine::RowMeans::kHeadroom;
  return {.convolve = {.given = most, .filtered = most},
          .correlate = {.given = most, .filtered = most_correction}};
}

void RichardsonLucy::set_first_estimate() {
  blur_->store_float16({});
  const auto mean = static_cast<float>(levels_.mean / unit_);
  if (options_.start != Start::image) {
    backend_->map(Step{engine::Fill{volumes_.estimate.ref, mean}}, grid_);
  } else if (has_gaps_) {
    blur_measured(Direction::convolve);
    backend_->map(
        Step{Measured{.data = volumes_.data.ref, .target = volumes_.estimate.ref, .times_data = true}},
        measured_);
    blur_->apply(volumes_.estimate, measured_, Direction::convolve);
    backend_->map(
        Step{FillGaps{
            .blurred = volumes_.estimate.ref, .cover = volumes_.gain.ref, .data = volumes_.data.ref}},
        image_);
    backend_->map(Step{Layer{.source = volumes_.estimate.ref, .target = volumes_.gain.ref}}, image_);
    mirror_into(volumes_.estimate, volumes_.gain);
  } else {
    mirror_into(volumes_.estimate, volumes_.data);
  }
  uses_gain_ = is_matched() && (has_gaps_ || psfs_ > 1);
  if (uses_gain_) {
    blur_measured(Direction::correlate);
    backend_->map(Step{CoverToGain{.cover = volumes_.gain.ref, .least = least_cover_at(levels_)}}, grid_);
  }

  if (uses_float16_) {
    blur_->store_float16(float16_limits());
    lend_transfer_room();
  }
  iterations_ = 0;
  start_ = {.current = volumes_.estimate.ref,
            .previous = volumes_.other_estimate.ref,
            .momentum = 0,
            .floor = options_.floor ? static_cast<float>(*options_.floor / unit_) : tiny_,
            .kept = volumes_.kept_start.ref};
  oldest_ = volumes_.third_estimate.ref;
  last_momentum_ = 0;
  flat_.reset();
  if (options_.start != Start::image && blur_->is_uniform()) {
    flat_ = std::max(mean, start_.floor);
  } else {
    blur_->begin(Direction::convolve, start_, grid_);
  }
}

float RichardsonLucy::background() const {
  return static_cast<float>((options_.background + levels_.lift) / unit_);
}

Ratio RichardsonLucy::ratio() const {
  // Below 1e-7 of the peak, the model is the transforms' round-off, and a stray count would become a spot.
  return {.data = volumes_.data.ref,
          .background = background() + flat_.value_or(0),
          .least_model = std::max(tiny_, static_cast<float>(1e-7 * levels_.peak / unit_)),
          .ceiling = (static_cast<float>(levels_.ceiling) + static_cast<float>(levels_.lift)) *
                     static_cast<float>(1 / unit_)};
}

void RichardsonLucy::compare(const IterationStep& step, Summing summing) {
  if (std::exchange(flat_, std::nullopt)) {
    blur_->begin(Direction::correlate, step, measured_, summing);
  } else {
    blur_->filter(Direction::convolve, step, measured_, Then::transform, summing);
  }
}

TotalVariation RichardsonLucy::total_variation() const {
  std::array<float, 3> inverse{1, 1, 1};
  std::ranges::transform(options_.voxel_size, inverse.end() - std::ssize(options_.voxel_size),
                         [&](double size) { return static_cast<float>(options_.voxel_size.back() / size); });
  // A mirrored axis of length 1 is constant, and its rounding noise must not count as a gradient.
  const auto unless_constant = [&](float value, int size) {
    return size == 1 && options_.boundary == Boundary::mirror ? 0.0F : value;
  };
  return {.start = volumes_.kept_start.ref,
          .damped = volumes_.damped.ref,
          .weight = static_cast<float>(options_.total_variation),
          .epsilon = std::max(tiny_, 1e-18F),
          .grid = grid_,
          .last = per_axis([](AxisMap axis) { return axis.grid - axis.before - 1; }, mirror_),
          .inverse_spacing =
              per_axis(unless_constant, PerAxis<float>{inverse[0], inverse[1], inverse[2]}, image_)};
}

void RichardsonLucy::improve(bool is_last) {
  const int iteration = iterations_++;
  const bool damps =
      volumes_.damped.ref && (iteration > 0 || options_.start == Start::image);  // a flat start has no slopes
  if (damps) backend_->map(Step{total_variation()}, grid_);

  // The new estimate replaces the oldest.
  Extrapolate next = start_;
  if (next.previous) std::swap(next.current, next.previous);
  if (oldest_) std::swap(next.current, oldest_);
  const bool heavy_ball = options_.acceleration == Acceleration::heavy_ball;
  next.momentum = heavy_ball ? static_cast<float>(iteration) / static_cast<float>(iteration + 3) : 0;
  const bool is_folded = edge_gain_ && !uses_gain_;
  const Update update{.start = start_,
                      .next = next.current,
                      .next_momentum = next.momentum,
                      .gain = uses_gain_ ? volumes_.gain.ref : volumes_.edge_table.ref,
                      .gain_z = is_folded ? edge_gain_->z : FoldedAxis{},
                      .gain_y = is_folded ? edge_gain_->y : FoldedAxis{}};
  // Biggs-Andrews' momentum is known only once the whole update is, so its next start needs a pass of its
  // own.
  const bool measures_momentum = oldest_ && iteration > 0 && !is_last;
  const float last_momentum = std::exchange(last_momentum_, start_.momentum);
  const FullUpdate full{update, damps ? volumes_.damped.ref : VolumeRef{}, measures_momentum,
                        measures_momentum ? last_momentum : 0};
  const IterationStep step = volumes_.damped.ref || measures_momentum ? IterationStep{full} : update;

  blur_->filter(Direction::correlate, step, is_last ? image_ : grid_,
                is_last || measures_momentum ? Then::stop : Then::transform,
                measures_momentum ? Summing::anew : Summing::none);
  if (measures_momentum) {
    const engine::Sums sums = backend_->sums();
    const double momentum = sums[FullUpdate::kCorrelation] / sums[FullUpdate::kLastNorm];
    next.momentum = momentum > 0 ? static_cast<float>(std::min(momentum, 1.0)) : 0;
    blur_->begin(Direction::convolve, next, grid_);
  }
  start_ = next;
}

DeconvolveReport RichardsonLucy::run_iterations(int most, const ProgressCallback& progress) {
  const bool is_judged = options_.tolerance > 0;
  DeconvolveReport report{.mean = levels_.mean - levels_.lift, .used_float16 = uses_float16_};
  for (bool is_last = false; !is_last;) {
    Summing summing = is_judged ? Summing::anew : Summing::none;
    if (uses_float16_) summing = iterations_ == 0 ? Summing::anew : Summing::onward;
    compare(is_judged ? IterationStep{JudgedRatio{ratio(), image_}} : ratio(), summing);
    is_last = iterations_ + 1 == most;
    if (is_judged) {
      const double divergence =
          backend_->sums()[JudgedRatio::kDivergence] * unit_ / static_cast<double>(voxel_count(image_));
      const auto before = std::exchange(report.divergence, divergence);
      is_last =
          is_last || (before && std::abs(divergence - *before) <= options_.tolerance * std::abs(divergence));
    }
    improve(is_last);
    if (is_last && uses_float16_ && backend_->sums()[Ratio::kSpikes] != 0) return report;
    backend_->keep_pace();
    if (progress) progress(iterations_, is_last ? iterations_ : most);
  }
  report.iterations = iterations_;
  return report;
}

DeconvolveReport RichardsonLucy::iterate(int most, const ProgressCallback& progress) {
  DeconvolveReport report = run_iterations(most, progress);
  if (report.iterations == 0) {
    // Under a PSF with sharp edges, the momentum can take the model far below all data.
    uses_float16_ = false;
    restore_transfer();
    set_first_estimate();
    report = run_iterations(most, [&](int done, int total) {
      if (progress) progress(std::max(done, total - 1), total);
    });
  }
  for (Volume* other : {&volumes_.other_estimate, &volumes_.third_estimate}) {
    if (start_.current.data == other->ref.data) std::swap(volumes_.estimate, *other);
  }
  const Decode decode{.estimate = volumes_.estimate.ref,
                      .data = has_marks_ ? volumes_.data.ref : VolumeRef{},
                      .unit = static_cast<float>(unit_)};
  backend_->map(AnyStep(Step{decode}).summed(), image_);
  require_finite_result({&backend_->sums()[Decode::kSpoiled], DType::float64, {1}}, "the result");
  return report;
}

engine::Sums RichardsonLucy::iterate_held_out(const Volume& weights) {
  compare(HeldOutRatio{.ratio = ratio(), .weights = weights.ref}, Summing::anew);
  const engine::Sums sums = backend_->sums();
  improve(false);
  return sums;
}

double RichardsonLucy::spread(const Volume& weights) {
  backend_->map(
      AnyStep(Step{Spread{.estimate = start_.current, .data = volumes_.data.ref, .weights = weights.ref}})
          .summed(),
      image_);
  return backend_->sums()[Spread::kSquares];
}

void RichardsonLucy::fit_model(int iterations, const OutputView& out) {
  while (iterations_ < iterations) {
    CancelScope::poll();
    compare(ratio(), Summing::none);
    improve(false);
  }
  backend_->map(Step{Layer{.source = start_.current, .target = volumes_.gain.ref}}, grid_);
  blur_->apply(volumes_.gain, grid_, Direction::convolve);
  backend_->read(volumes_.gain, out);
  std::for_each_n(out.data, element_count(out.shape), [&](float& value) { value += background(); });
}

}  // namespace wavefold::deconvolution
