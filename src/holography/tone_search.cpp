#include "holography/tone_search.hpp"

#include <map>

#include "engine/lengths.hpp"
#include "holography/caustics.hpp"
#include "holography/kernels/phases.hpp"
#include "holography/propagator.hpp"
#include "holography/search.hpp"

namespace wavefold::holography {
namespace {

constexpr double kReach = 1.5;    // of a band, in N pitch^2 / (wavelength f)
constexpr int kPeriods = 8;       // the reaches in one period of a binned tone
constexpr int kOversampling = 4;  // of the finest band's depth of field

/// Tukey's window, whose ends are an eighth each.
double taper_at(int index, int length) {
  const double rise = 8.0 * std::min(index, length - 1 - index) / (length - 1);
  return rise < 1 ? 0.5 - 0.5 * std::cos(std::numbers::pi * rise) : 1;
}

/// By least squares over the rings, each weighted by its count.
RadialTrend trend_of(std::span<const Totals<4>> rings, double lowest, double top) {
  constexpr int kCount = RadialTrend::kCount;
  RadialTrend trend{
      static_cast<float>(std::log(lowest * top) / 2), static_cast<float>(2 / std::log(top / lowest)), {}};
  NormalSums<kCount> sums{};
  for (const auto& [sum] : rings) {
    if (sum[0] == 0) continue;
    const double angle = std::acos(std::clamp((sum[1] / sum[0] - trend.middle) * trend.scale, -1.0, 1.0));
    double functions[kCount];
    for (int order = 0; order < kCount; ++order)
      functions[order] = std::sqrt(sum[0]) * std::cos(order * angle);
    sums.add(functions, sum[2] / std::sqrt(sum[0]));
  }
  for (int count = kCount; count > 0; --count) {
    const auto fit = solve_normal(sums.sum, std::span(sums.sum).last(kCount), count);
    if (!fit) continue;
    std::ranges::transform(*fit, trend.coefficients, [](double value) { return static_cast<float>(value); });
    break;
  }
  return trend;
}

/// |sum e^2| / sum |e|^2, with e less its mean. It is 1 for one material of any thickness in focus.
double alignment_of(const Totals<7>& totals, double count) {
  const auto& sum = totals.sum;
  const std::complex down(sum[0], sum[1]);
  const std::complex across(sum[2], sum[3]);
  const double power = sum[6] - (std::norm(down) + std::norm(across)) / count;
  return power > 0 ? std::abs(std::complex(sum[4], sum[5]) - (down * down + across * across) / count) / power
                   : 0;
}

}  // namespace

DepthRange range_of(const std::optional<Interval>& interval, const Optics& optics) {
  if (!interval) return {optics.source_distance ? 0 : -INFINITY, INFINITY};
  const auto [low, high] = ordered(*interval);
  check_distance(-high, optics, {2, 2}, {});
  return {as_collimated(low, optics), as_collimated(high, optics)};
}

Focus from_collimated(Focus focus, const Optics& optics) {
  focus.depth_of_field *= std::pow(optics.magnification(focus.depth), 2);
  focus.depth = from_collimated(focus.depth, optics);
  for (double& depth : focus.depths) depth = from_collimated(depth, optics);
  return focus;
}

template <class Real>
ToneSearch<Real>::ToneSearch(Pair size, const Optics& optics, double finest, bool is_in_line)
    : is_in_line_(is_in_line),
      step_(static_cast<int>(std::clamp(0.35 / finest / std::max(optics.pitch.row, optics.pitch.col), 1.0,
                                        std::max(1.0, std::min(size.row, size.col) / 8.0)))),
      size_((size - 1) / step_ + 1),
      optics_{optics.pitch * step_, optics.in_medium()},
      unit_(std::max(optics_.pitch.row, optics_.pitch.col)),
      side_(std::min(size_.row * optics_.pitch.row, size_.col * optics_.pitch.col) / unit_),
      grid_{RowCol<double>{unit_ / (size_.row * optics_.pitch.row), unit_ / (size_.col * optics_.pitch.col)}
                .as<float>(),
            static_cast<float>(optics_.wavelength / unit_), static_cast<float>(3.0001 / side_)} {
  constexpr double kFewestBins = 20;
  tops_ = {std::min({finest * unit_, 0.5, 0.98 / grid_.wavelength})};
  while (tops_.back() / std::numbers::sqrt2 * side_ >= kFewestBins)
    tops_.push_back(tops_.back() / std::numbers::sqrt2);
  // The local background is a Gaussian mean over a sixteenth of the side.
  for (const auto& [length, step] :
       {std::pair(size_.row, grid_.step.row), std::pair(size_.col, grid_.step.col)}) {
    std::vector<std::complex<double>> line(length);
    for (int i = 0; i < length; ++i) line[i] = tapers_.emplace_back(taper_at(i, length));
    engine::exact_fft(line, {length}, Sign::forward);
    for (int i = 0; i < length; ++i) {
      const double blur =
          std::exp(-2 * std::pow(std::numbers::pi * absolute_index(i, length) * step * side_ / 16, 2)) /
          length;
      line[i] *= blurs_.emplace_back(blur > 1e-12 ? blur : 0);
    }
    engine::exact_fft(line, {length}, Sign::inverse);
    for (const std::complex<double> cover : line)
      covers_.push_back(static_cast<Real>(1 / std::max(cover.real(), 1e-3)));
  }
}

template <class Real>
Fields<Real> ToneSearch<Real>::reduced(const PlaneProcessor<Real>& processor, const Fields<Real>& fields,
                                       bool squares) const {
  Fields<Real> images = processor.subsampled(fields, fields.size, step_, squares);
  std::vector<double> scales;
  for (const Summary& own : processor.measured(images, "the field").summaries)
    scales.push_back(own.amplitude > 0 ? own.count / own.amplitude : 0);
  processor.scale(images, scales);
  return images;
}

template <class Real>
std::pair<Fields<Real>, std::vector<bool>> ToneSearch<Real>::contrast_of(
    const PlaneProcessor<Real>& processor, const Fields<Real>& images) const {
  engine::Queue& queue = processor.queue();
  const auto from = [&](const std::vector<Real>& table) {
    return [&table, starts = Pair{0, size_.row}](auto axis, int index) {
      return Complex<double>{table[axis(starts) + index], 0};
    };
  };
  const Fields<Real> work = processor.copy(images);
  processor.modulate(work, from(tapers_));
  processor.transform(work, Sign::forward);
  processor.modulate(work, from(blurs_));
  processor.transform(work, Sign::inverse);
  const Scratch<Real> covers = queue.upload(covers_);
  const LocalBackground<Real> background{work.planes(), covers.get()};
  const auto pixels = static_cast<double>(work.batch().voxels_per_item());
  std::vector<Real> shares;
  for (const auto& [sum] : queue.reduce(work.batch(), SumBackground<Real>{background}))
    shares.push_back(sum[0] < 0.3 * pixels ? 0 : 1);  // a dark field has no background to refer to
  std::vector<bool> has_contrast;
  for (const auto& [sum] :
       queue.reduce(work.batch(), TakeContrast<Real>{background, images.data(), queue.upload(tapers_).get(),
                                                     queue.upload(shares).get()}))
    has_contrast.push_back(sum[0] > 1e-11 * pixels);
  processor.transform(work, Sign::forward);
  return {work, has_contrast};
}

template <class Real>
Batch ToneSearch<Real>::quadrant(int items, double top) const {
  const auto bins = [&](float step, int length) {
    return std::min(static_cast<int>(top / step) + 1, (length + 1) / 2);
  };
  return {items, {1, bins(grid_.step.row, size_.row), bins(grid_.step.col, size_.col)}};
}

template <class Real>
std::vector<RadialTrend> ToneSearch<Real>::trends_of(const PlaneProcessor<Real>& processor,
                                                     const Fields<Real>& spectra) const {
  const int rings = static_cast<int>(tops_[0] * side_) + 1;
  const auto sums = processor.queue().histogram(
      quadrant(spectra.items, tops_[0]), rings,
      SumRings<Real>{spectra.planes(), grid_, static_cast<float>(tops_[0]), static_cast<float>(side_)});
  std::vector<RadialTrend> trends(spectra.items);
  for (std::size_t item = 0; item < trends.size(); ++item)
    trends[item] = trend_of(std::span(sums).subspan(item * rings, rings), grid_.lowest, tops_[0]);
  return trends;
}

template <class Real>
std::vector<ToneBand> ToneSearch<Real>::bands_of(const PlaneProcessor<Real>& processor,
                                                 const Fields<Real>& spectra) const {
  engine::Queue& queue = processor.queue();
  const Scratch<RadialTrend> trends = is_in_line_ ? queue.upload(trends_of(processor, spectra)) : nullptr;
  const auto depth_of_field = [&](double top) { return 1 / (grid_.wavelength * top * top); };
  const auto period = [&](double top) { return kPeriods * kReach * side_ * top * depth_of_field(top); };
  const auto bins_of = [&](double top) {
    return static_cast<int>(grid_.chi(static_cast<float>(top)) * period(top)) + 2;
  };
  // All bands share one length, and so one batch of transforms.
  const int length = engine::fast_length(kOversampling * bins_of(tops_[0]));
  std::vector<ToneBand> bands(spectra.items * tops_.size());
  std::vector<Complex<float>> lines(bands.size() * length);
  for (std::size_t number = 0; number < tops_.size(); ++number) {
    const double top = tops_[number];
    const int bins = bins_of(top);
    const auto sums = queue.histogram(quadrant(spectra.items, top), bins,
                                      BinBand<Real>{spectra.planes(), grid_, static_cast<float>(top),
                                                    static_cast<float>(period(top)), trends.get()});
    for (std::size_t item = 0, place = number; place < bands.size(); ++item, place += tops_.size()) {
      const auto own = std::span(sums).subspan(item * bins, bins);
      Totals<4> all{};
      for (const Totals<4>& bin : own) all.merge(bin);
      const double scale = all.sum[2] > 0 ? 1 / std::sqrt(2 * all.sum[2]) : 0;
      std::ranges::transform(own, &lines[place * length], [&](const Totals<4>& bin) {
        return narrowed<float>(scaled(Complex<double>{bin.sum[0], bin.sum[1]}, scale));
      });
      bands[place] = {depth_of_field(top) * unit_, period(top) * unit_ / length, {}, all.sum[3] * scale};
    }
  }
  const Scratch<Complex<float>> there = queue.upload(lines);
  queue.transform({static_cast<int>(bands.size()), {1, 1, length}}, there.get(), Sign::inverse);
  const Batch reached{static_cast<int>(bands.size()), {1, 1, 2 * (length / kPeriods) + 1}};
  const Scratch<float> moduli = queue.allocate<float>(reached.voxels());
  queue.each(reached, TakeModuli{moduli.get(), there.get(), length, length / kPeriods});
  const std::vector<float> all = queue.download(moduli.get(), reached.voxels());
  for (auto next = all.begin(); ToneBand& band : bands) {
    band.significance.assign(next, next + reached.extent.x);
    next += reached.extent.x;
  }
  return bands;
}

template <class Real>
std::vector<Tone> ToneSearch<Real>::tones(const PlaneProcessor<Real>& processor, const Fields<Real>& images,
                                          DepthRange range) const {
  std::vector<Tone> tones(images.items);
  if (tops_[0] * side_ < 5) return tones;  // under 50 frequencies
  range.takes_either_sign = range.takes_either_sign || is_in_line_;
  const auto [spectra, has_contrast] = contrast_of(processor, images);
  const std::vector<ToneBand> bands = bands_of(processor, spectra);
  for (std::size_t item = 0; item < tones.size(); ++item) {
    if (has_contrast[item])
      tones[item] = vote(std::span(bands).subspan(item * tops_.size(), tops_.size()), range, is_in_line_);
  }
  return tones;
}

/// The images of one reduced field at any depths, softened against noise.
template <class Real>
class ToneSearch<Real>::Images {
 public:
  Images(const ToneSearch& search, const PlaneProcessor<Real>& processor, const Fields<Real>& image)
      : search_(search), processor_(processor), propagator_(processor, image, {.band_limit = false}) {
    const Optics& optics = search.optics_;
    propagator_.soften(RowCol<double>{optics.pitch.row, optics.pitch.col} *
                       (search.tops_[0] / search.unit_ / 2));
  }

  std::vector<double> alignments(const std::vector<double>& depths) {
    constexpr int kRim = 3;
    std::vector<double> scores;
    for_batches(depths, [&](const Fields<Real>& fields) {
      const Batch inner = fields.over(search_.size_ - (2 * kRim + 1));
      for (const Totals<7>& sums : processor_.queue().reduce(
               inner, SumAlignment<Real>{{fields.planes().row(0, kRim) + kRim, fields.size}}))
        scores.push_back(alignment_of(sums, static_cast<double>(inner.voxels_per_item())));
    });
    return scores;
  }

  /// Of a coarse copy of each image on the host.
  template <class Measure>
  auto measured(const std::vector<double>& depths, const Measure& measure) {
    std::vector<std::invoke_result_t<Measure, HostPlane>> results;
    for_batches(depths, [&](const Fields<Real>& fields) {
      std::ranges::transform(samples_of(processor_, fields, search_.size_, step_for(search_.size_, 3e4)),
                             std::back_inserter(results), measure);
    });
    return results;
  }

 private:
  template <class Take>
  void for_batches(const std::vector<double>& depths, const Take& take) {
    for (auto next = depths.begin(); next != depths.end();) {
      CancelScope::poll();
      std::vector<PropagationStep> steps(processor_.batch_for(propagator_.grid(), depths.end() - next));
      for (PropagationStep& step : steps) step = step_of(-*next++, search_.optics_, propagator_.grid());
      take(propagator_.at(steps));
    }
  }

  const ToneSearch& search_;
  const PlaneProcessor<Real>& processor_;
  Propagator<Real> propagator_;
};

template <class Real>
std::optional<Focus> ToneSearch<Real>::climb(Images& images, const Focus& start) const {
  constexpr int kFine = 16;  // the places in one stride, which is half the depth of field
  const auto depth_at = [&](int place) { return start.depth + start.depth_of_field / 2 * place / kFine; };
  std::map<int, double> scores;
  const auto score = [&](const std::vector<int>& places) {
    std::vector<int> fresh;
    std::ranges::copy_if(places, std::back_inserter(fresh),
                         [&](int place) { return !scores.contains(place); });
    std::vector<double> depths(fresh.size());
    std::ranges::transform(fresh, depths.begin(), depth_at);
    for (auto next = fresh.begin(); const double alignment : images.alignments(depths))
      scores[*next++] = alignment;
    return std::ranges::max(places, {}, [&](int place) { return scores[place]; });
  };
  int best = score({0, -kFine, kFine, -2 * kFine, 2 * kFine, -3 * kFine, 3 * kFine, -4 * kFine, 4 * kFine});
  for (int reach = kFine; reach > 0;) {
    const int next = score({best, best - reach, best + reach});
    if (std::abs(next) > 16 * kFine) return {};
    if (std::exchange(best, next) == next || reach < kFine) reach /= 2;
  }
  Focus peak{.depth = depth_at(best), .verdict = Verdict::found, .depth_of_field = start.depth_of_field};
  for (const auto& [place, alignment] : scores) {
    peak.depths.push_back(depth_at(place));
    peak.scores.push_back(alignment);
  }
  return peak;
}

// A thick object has only weak tones, of which the strongest may be false.
template <class Real>
Focus ToneSearch<Real>::best_aligned(Images& images, const Tone& tone, const DepthRange& range) const {
  constexpr std::size_t kMostStarts = 4;
  constexpr double kFaint = 0.5;  // speckle stays below it at any depth
  constexpr double kAligned = 0.7;
  constexpr double kOneMaterial = 0.9;
  std::vector starts{tone.focus};
  starts.insert(starts.end(), tone.rivals.begin(), tone.rivals.end());
  Focus focus = tone.focus;
  double best = 0;
  for (const Focus& start : std::span(starts).first(std::min(starts.size(), kMostStarts))) {
    const std::optional<Focus> peak = climb(images, start);
    if (!peak || !range.allows(peak->depth)) continue;
    const double alignment = std::ranges::max(peak->scores);
    const double distance = std::abs(peak->depth - tone.focus.depth) / tone.focus.depth_of_field;
    const bool confirms = tone.voters > 0 && distance < 0.6 && (tone.is_clear() || alignment > kFaint);
    // Far from a clear tone it needs that of a finer band: a smooth lens is aligned at any depth.
    const bool has_finer_tone = start.depth_of_field < tone.focus.depth_of_field &&
                                std::abs(peak->depth - start.depth) < 0.6 * start.depth_of_field;
    const bool overrules =
        alignment > kAligned &&
        (tone.voters > 0 ? !tone.is_clear() || distance < 2 || has_finer_tone : distance > 1);
    if (alignment <= best || !(confirms || overrules)) continue;
    best = alignment;
    focus = *peak;
    if (confirms) std::tie(focus.depths, focus.scores) = std::tie(tone.focus.depths, tone.focus.scores);
    // A round cell's tone and its best alignment lie on opposite sides of it, and neither can be believed.
    if (!confirms && tone.voters > 1 && alignment < kOneMaterial) focus.verdict = Verdict::uncertain;
    if (best > 0.98) break;
  }
  return focus;
}

template <class Real>
Focus ToneSearch<Real>::without_caustics(Images& images, Focus focus, const DepthRange& range) const {
  const ExcessLight excess =
      images.measured({focus.depth}, [](const HostPlane& image) { return ExcessLight(image); }).front();
  if (!excess.has_caustics()) return focus;
  const double depth_of_field = unit_ / (grid_.wavelength * tops_[0] * tops_[0]);
  const auto depth_at = [&](double distance) { return focus.depth + distance * depth_of_field; };
  const std::optional<double> distance = plane_without_caustics([&](std::vector<double> depths) {
    std::ranges::transform(depths, depths.begin(), depth_at);
    return images.measured(depths, [&](const HostPlane& image) { return excess.of(image); });
  });
  if (!distance || !range.allows(depth_at(*distance))) return focus;
  focus.depth = depth_at(*distance);
  focus.depth_of_field = depth_of_field;
  focus.verdict = Verdict::found;
  focus.at_end = false;
  return focus;
}

template <class Real>
Focus ToneSearch<Real>::settle(const PlaneProcessor<Real>& processor, const Fields<Real>& image,
                               const Tone& tone, const DepthRange& range) const {
  Focus focus = tone.focus;
  if (!tone.has_contrast) return focus;
  const bool is_sure =
      is_in_line_ ? tone.is_sure_in_line() : tone.voters > 0 && tone.significance > 0.85 * tone.ceiling;
  if (is_sure && !focus.at_end) focus.verdict = Verdict::found;
  if (is_in_line_ || focus.verdict == Verdict::found) return focus;
  Images images(*this, processor, image);
  return without_caustics(images, best_aligned(images, tone, range), range);
}

template class ToneSearch<float>;
template class ToneSearch<double>;

}  // namespace wavefold::holography
