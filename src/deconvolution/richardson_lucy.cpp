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

double heaviest_plane(const std::vector<Kernel>& psfs) {
  double most = 0;
  for (const Kernel& psf : psfs) {
    std::vector<double> sums(psf.extent.z);
    for_each_index(psf.extent, [&](int z, int y, int x) { sums[z] += psf(z, y, x); });
    most = std::max(most, std::ranges::max(sums));
  }
  return most;
}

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
      takes_gaps_(has_gaps || psfs_ > 1) {
  if (options_.boundary != Boundary::free) return;
  // An unmatched projector diverges with a gain above 1.
  if (is_matched() && psfs_ == 1) edge_gain_.emplace(image_, problem.psf().extent, grid_);
  most_cover_ = std::min(image_.z * heaviest_plane(problem.psfs), 1.0);
}

std::vector<std::pair<Volume RichardsonLucy::*, Extent>> RichardsonLucy::volumes() const {
  using Self = RichardsonLucy;
  std::vector<std::pair<Volume Self::*, Extent>> all{{&Self::data_, measured_}, {&Self::estimate_, grid_}};
  const bool is_damped = options_.total_variation > 0;
  if (is_damped) all.insert(all.end(), {{&Self::kept_start_, grid_}, {&Self::damped_, grid_}});
  if (options_.acceleration == Acceleration::biggs_andrews) {
    all.insert(all.end(), {{&Self::other_estimate_, grid_}, {&Self::third_estimate_, grid_}});
  } else if (options_.acceleration == Acceleration::heavy_ball && !is_damped) {
    all.emplace_back(&Self::other_estimate_, grid_);
  }
  if (edge_gain_) all.emplace_back(&Self::edge_table_, edge_gain_->table_extent);
  if (takes_gaps_) all.emplace_back(&Self::gain_, grid_);
  return all;
}

engine::Needs RichardsonLucy::needs(const std::string& job) const {
  engine::Needs needs{.job = job,
                      .steps = engine::code_of<Step>(),
                      .volumes = Blur::volumes(grid_, psfs_),
                      .transfer_functions = static_cast<int>(psfs_) + (is_matched() ? 0 : 1)};
  for (const auto& [volume, extent] : volumes()) {
    if (std::ranges::count(spilled_, volume) == 0) needs.volumes.push_back(extent);
  }
  return needs;
}

double RichardsonLucy::spill(double bytes) {
  auto movable = volumes();
  std::erase_if(movable, [](const auto& own) {
    return own.first == &RichardsonLucy::edge_table_;
  });  // it is read many times
  double least = INFINITY;
  const unsigned all = (1U << movable.size()) - 1;
  for (unsigned subset = 0; subset <= all; ++subset) {
    std::vector<Volume RichardsonLucy::*> chosen;
    double freed = 0;
    for (std::size_t i = 0; i < movable.size(); ++i) {
      if ((subset >> i & 1U) == 0) continue;
      chosen.push_back(movable[i].first);
      freed += engine::gpu_volume_bytes(movable[i].second);
    }
    // Of equals the later is taken: the first estimate is filled by a map, which crosses the bus slowly.
    if (freed <= least && (freed >= bytes || subset == all))
      std::tie(spilled_, least) = std::tie(chosen, freed);
  }
  return least;
}

void RichardsonLucy::allocate(std::unique_ptr<engine::Backend> backend,
                              std::vector<engine::TransferFunction> transfers, const Kernel& psf) {
  backend_ = std::move(backend);
  if (edge_gain_ || !spilled_.empty()) psf_ = psf;
  blur_ = std::make_unique<Blur>(*backend_, grid_, std::move(transfers), psfs_);
  for (const auto& [volume, extent] : volumes()) {
    if ((this->*volume).ref) continue;
    this->*volume = std::ranges::count(spilled_, volume) > 0 ? backend_->make_host_volume(extent)
                                                             : backend_->make_volume(extent);
  }
}

void RichardsonLucy::allocate(const blocks::WorkerConfig& config, const Problem& problem,
                              const std::string& job) {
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
  if (least_cover_ != least_cover && edge_gain_) edge_gain_->write(*backend_, edge_table_, psf_, least_cover);
  least_cover_ = least_cover;
}

void RichardsonLucy::lend_transfer_room() {
  auto far = volumes();
  std::erase_if(far, [&](const auto& own) {
    return !(this->*own.first).is_across_bus || (own.first == &RichardsonLucy::gain_ && !uses_gain_);
  });
  if (far.empty() || psfs_ > 1) return;
  const auto [member, extent] = far.back();
  Volume& volume = this->*member;
  Loan& loan = loan_.emplace(Loan{volume});
  backend_->keep_in_float16(blur_->transfer());
  volume = backend_->make_volume(extent);
  loan.on_device = volume.ref.data;
  const bool is_filled = &volume == &data_ || &volume == &estimate_ || &volume == &gain_;
  if (is_filled) backend_->map(Step{Layer{.source = loan.on_host.ref, .target = volume.ref}}, extent);
}

void RichardsonLucy::restore_transfer() {
  if (!loan_) return;
  const float* const lent = std::exchange(loan_->on_device, nullptr);
  for (const auto& [volume, extent] : volumes()) {
    if ((this->*volume).ref.data == lent) this->*volume = loan_->on_host;
  }
  backend_->store_float16({});
  blur_->transfer() = transfer_function(*backend_, grid_, psf_, estimate_);
  loan_.reset();
}

void RichardsonLucy::take(const ArrayView& image) {
  restore_transfer();
  if (least_cover_ == 0) write_edge_table(kLeastCover);
  backend_->write(options_.boundary == Boundary::mirror ? estimate_ : data_, image);
  has_taken_ = true;
}

void RichardsonLucy::load(const Measurement& data, std::optional<int> iterations) {
  backend_->store_float16({});
  const bool mirrored = options_.boundary == Boundary::mirror;
  const Volume& loaded = mirrored ? estimate_ : data_;
  const Volume& marks = mirrored ? data_ : estimate_;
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
  write_edge_table(levels_.is_on_offset ? kLeastCoverOnOffset : kLeastCover);
  has_marks_ = data.marks.size() > 0;
  if (has_marks_) backend_->write(marks, data.marks);
  unit_ = levels_.mean > 0 ? std::exp2(std::clamp(std::round(std::log2(levels_.mean)), -120.0, 120.0)) : 1;
  const Encode encode{.image = loaded.ref,
                      .marks = has_marks_ ? marks.ref : VolumeRef{},
                      .lift = static_cast<float>(levels_.lift),
                      .per_unit = static_cast<float>(1 / unit_)};
  backend_->map(Step{encode}, image_);
  if (mirrored) mirror_into(data_, estimate_);
  if (psfs_ > 1) blur_->place(depths_on_grid(data.depths), options_.psf_planes);

  // 1e-6 is nothing in camera counts, and a millionth of the mean is nothing in a fainter image.
  tiny_ = levels_.mean > 0
              ? static_cast<float>(std::clamp(1e-6, 1e-12 * levels_.mean, 1e-6 * levels_.mean) / unit_)
              : 1e-30F;
  // Below 1e-7 of the peak, the model is the transforms' round-off, and a stray count would become a spot.
  ratio_ = {.data = data_.ref,
            .background = static_cast<float>((options_.background + levels_.lift) / unit_),
            .least_model = std::max(tiny_, static_cast<float>(1e-7 * levels_.peak / unit_)),
            .ceiling = (static_cast<float>(levels_.ceiling) + encode.lift) * encode.per_unit};
  has_gaps_ = data.has_gaps;
  uses_float16_ = iterations && suits_float16(*iterations);
  set_first_estimate();
}

void RichardsonLucy::blur_measured(Direction direction) {
  backend_->map(Step{Measured{.data = data_.ref, .target = gain_.ref, .times_data = false}}, measured_);
  blur_->apply(gain_, measured_, direction);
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
  const CountBetween dim{.data = data_.ref,
                         .low = -0.5F,
                         .high = static_cast<float>(levels_.peak / unit_) / kWidestFloat16Range};
  backend_->map(AnyStep(Step{dim}).summed(), image_);
  return backend_->sums()[CountBetween::kCount] == 0;
}

// A correction is at most the largest ratio times the cover. Its limit must be that tight, because a
// residual's small bins underflow alike in each iteration, and the momentum adds those errors up.
void RichardsonLucy::scale_for(Direction direction) {
  if (!uses_float16_) return;
  const double most = std::max(kMostSharpening * levels_.peak / unit_, kMostMeanRatio);
  const double most_correction = kWidestFloat16Range * most_cover_ / engine::RowMeans::kHeadroom;
  backend_->store_float16(
      {{.given = most, .filtered = direction == Direction::convolve ? most : most_correction}});
}

void RichardsonLucy::set_first_estimate() {
  const auto mean = static_cast<float>(levels_.mean / unit_);
  if (options_.start != Start::image) {
    backend_->map(Step{engine::Fill{estimate_.ref, mean}}, grid_);
  } else if (has_gaps_) {
    blur_measured(Direction::convolve);
    backend_->map(Step{Measured{.data = data_.ref, .target = estimate_.ref, .times_data = true}}, measured_);
    blur_->apply(estimate_, measured_, Direction::convolve);
    backend_->map(Step{FillGaps{.blurred = estimate_.ref, .cover = gain_.ref, .data = data_.ref}}, image_);
    backend_->map(Step{Layer{.source = estimate_.ref, .target = gain_.ref}}, image_);
    mirror_into(estimate_, gain_);
  } else {
    mirror_into(estimate_, data_);
  }
  uses_gain_ = is_matched() && (has_gaps_ || psfs_ > 1);
  if (uses_gain_) {
    blur_measured(Direction::correlate);
    backend_->map(Step{CoverToGain{.cover = gain_.ref, .least = least_cover_}}, grid_);
  }

  scale_for(Direction::convolve);
  if (uses_float16_) lend_transfer_room();
  ratio_.data = data_.ref;
  iterations_ = 0;
  start_ = {.current = estimate_.ref,
            .previous = other_estimate_.ref,
            .momentum = 0,
            .floor = options_.floor ? static_cast<float>(*options_.floor / unit_) : tiny_,
            .kept = kept_start_.ref};
  oldest_ = third_estimate_.ref;
  last_momentum_ = 0;
  flat_.reset();
  if (options_.start != Start::image && blur_->is_uniform()) {
    flat_ = std::max(mean, start_.floor);
  } else {
    blur_->begin(start_, grid_);
  }
}

void RichardsonLucy::compare(const std::function<IterationStep(const Ratio&)>& judge, Summing summing) {
  // One PSF's steps transform for the next filter, and several PSFs' filters transform for themselves.
  scale_for(blur_->is_uniform() ? Direction::correlate : Direction::convolve);
  Ratio ratio = ratio_;
  ratio.background += flat_.value_or(0);
  if (std::exchange(flat_, std::nullopt)) {
    blur_->begin(judge(ratio), measured_, summing);
  } else {
    blur_->filter(Direction::convolve, judge(ratio), measured_, Then::transform, summing);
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
  return {.start = kept_start_.ref,
          .damped = damped_.ref,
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
      damped_.ref && (iteration > 0 || options_.start == Start::image);  // a flat start has no slopes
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
                      .gain = uses_gain_ ? gain_.ref : edge_table_.ref,
                      .gain_z = is_folded ? edge_gain_->z : FoldedAxis{},
                      .gain_y = is_folded ? edge_gain_->y : FoldedAxis{}};
  // Biggs-Andrews' momentum is known only once the whole update is, so its next start needs a pass of its
  // own.
  const bool measures_momentum = oldest_ && iteration > 0 && !is_last;
  const float last_momentum = std::exchange(last_momentum_, start_.momentum);
  const FullUpdate full{update, damps ? damped_.ref : VolumeRef{}, measures_momentum,
                        measures_momentum ? last_momentum : 0};
  const IterationStep step = damped_.ref || measures_momentum ? IterationStep{full} : update;

  scale_for(blur_->is_uniform() ? Direction::convolve : Direction::correlate);
  blur_->filter(Direction::correlate, step, is_last ? image_ : grid_,
                is_last || measures_momentum ? Then::stop : Then::transform,
                measures_momentum ? Summing::anew : Summing::none);
  if (measures_momentum) {
    const engine::Sums sums = backend_->sums();
    const double momentum = sums[FullUpdate::kCorrelation] / sums[FullUpdate::kLastNorm];
    next.momentum = momentum > 0 ? static_cast<float>(std::min(momentum, 1.0)) : 0;
    blur_->begin(next, grid_);
  }
  start_ = next;
}

std::optional<DeconvolveReport> RichardsonLucy::run_iterations(int most, const ProgressCallback& progress) {
  const bool is_judged = options_.tolerance > 0;
  DeconvolveReport report{.mean = levels_.mean - levels_.lift, .used_float16 = uses_float16_};
  for (bool is_last = false; !is_last;) {
    Summing summing = is_judged ? Summing::anew : Summing::none;
    if (uses_float16_) summing = iterations_ == 0 ? Summing::anew : Summing::onward;
    compare([&](const Ratio& ratio) { return is_judged ? IterationStep{JudgedRatio{ratio, image_}} : ratio; },
            summing);
    is_last = iterations_ + 1 == most;
    if (is_judged) {
      const double divergence =
          backend_->sums()[JudgedRatio::kDivergence] * unit_ / static_cast<double>(voxel_count(image_));
      const auto before = std::exchange(report.divergence, divergence);
      is_last =
          is_last || (before && std::abs(divergence - *before) <= options_.tolerance * std::abs(divergence));
    }
    improve(is_last);
    if (is_last && uses_float16_ && backend_->sums()[Ratio::kSpikes] != 0) return std::nullopt;
    backend_->keep_pace();
    if (progress) progress(iterations_, is_last ? iterations_ : most);
  }
  report.iterations = iterations_;
  return report;
}

DeconvolveReport RichardsonLucy::iterate(int most, const ProgressCallback& progress) {
  std::optional<DeconvolveReport> report = run_iterations(most, progress);
  while (!report) {
    // Under a PSF with sharp edges, the momentum can take the model far below all data.
    uses_float16_ = false;
    backend_->store_float16({});
    restore_transfer();
    set_first_estimate();
    report = run_iterations(most, [&](int done, int total) {
      if (progress) progress(std::max(done, total - 1), total);
    });
  }
  for (Volume* other : {&other_estimate_, &third_estimate_}) {
    if (start_.current.data == other->ref.data) std::swap(estimate_, *other);
  }
  const Decode decode{.estimate = estimate_.ref,
                      .data = has_marks_ ? data_.ref : VolumeRef{},
                      .unit = static_cast<float>(unit_)};
  backend_->map(AnyStep(Step{decode}).summed(), image_);
  require_finite_result({&backend_->sums()[Decode::kSpoiled], DType::float64, {1}}, "the result");
  return *report;
}

engine::Sums RichardsonLucy::iterate_held_out(const Volume& weights) {
  compare([&](const Ratio& ratio) { return HeldOutRatio{.ratio = ratio, .weights = weights.ref}; },
          Summing::anew);
  const engine::Sums sums = backend_->sums();
  improve(false);
  return sums;
}

double RichardsonLucy::spread(const Volume& weights) {
  backend_->map(
      AnyStep(Step{Spread{.estimate = start_.current, .data = data_.ref, .weights = weights.ref}}).summed(),
      image_);
  return backend_->sums()[Spread::kSquares];
}

void RichardsonLucy::fit_model(int iterations, const OutputView& out) {
  while (iterations_ < iterations) {
    CancelScope::poll();
    compare([](const Ratio& ratio) { return ratio; }, Summing::none);
    improve(false);
  }
  backend_->map(Step{Layer{.source = start_.current, .target = gain_.ref}}, grid_);
  blur_->apply(gain_, grid_, Direction::convolve);
  backend_->read(gain_, out);
  std::for_each_n(out.data, element_count(out.shape), [&](float& value) { value += ratio_.background; });
}

}  // namespace wavefold::deconvolution
