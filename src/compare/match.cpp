#include <atomic>

#include <map>
#include <numeric>

#include "blocks/crew.hpp"
#include "blocks/ends.hpp"
#include "compare/filter.hpp"
#include "compare/match_plan.hpp"
#include "compare/poses.hpp"
#include "compare/power_spectrum.hpp"
#include "core/memory.hpp"

namespace wavefold::compare {
namespace {

/// Whether a mask depends only on the distance from its centre, within a sphere that stays in the box.
bool is_spherical(const Array& mask) {
  constexpr float kTolerance = 0.01F;
  const Extent size = extent_of(mask.shape());
  const double reach = (shortest_side(size) >> 1) + 0.5;
  std::map<int, float> by_distance;
  bool holds = true;
  for_each_voxel(size, [&](std::int64_t index, int z, int y, int x) {
    const auto squared = [](int at, int length) { return (at - length / 2) * (at - length / 2); };
    const int distance = squared(z, size.z) + squared(y, size.y) + squared(x, size.x);
    const float value = mask.data()[index];
    const float expected =
        distance > reach * reach ? 0 : by_distance.try_emplace(distance, value).first->second;
    holds = holds && std::abs(value - expected) <= kTolerance;
  });
  return holds;
}

/// Of the ball, or disc, that is as large as the mask above half its height.
double radius_of(const Array& mask) {
  const std::span voxels(mask.data(), mask.size());
  const auto inside = static_cast<double>(std::ranges::count_if(
      voxels, [half = std::ranges::max(voxels) / 2](float value) { return value > half; }));
  return extent_of(mask.shape()).z > 1 ? std::cbrt(0.75 * inside / std::numbers::pi)
                                       : std::sqrt(inside / std::numbers::pi);
}

/// The whole search of one tomogram.
class Matcher {
 public:
  Matcher(blocks::Input tomogram, std::optional<DType> streamed, std::optional<blocks::Input> tomogram_mask,
          const ArrayView& particle, const MatchOptions& options, const Execution& execution,
          double result_bytes)
      : tomogram_(std::move(tomogram)),
        tomogram_mask_(std::move(tomogram_mask)),
        streamed_(streamed),
        options_(options),
        resources_(execution, result_bytes),
        pattern_(pattern_of(particle)) {
    const Device lead = resources_.best_seat().device;
    pattern_.batch =
        std::min(Workbench::batch_on(lead, 1, pattern_.size()), static_cast<int>(search_.rotations.size()));
    pattern_.tomogram = measure_tomogram();
    if (options.whiten || is_lopsided(options.filter.tilt_range)) study_power();
  }

  [[nodiscard]] blocks::Layout lay_out() const {
    const auto demand = [&](const blocks::BlockSizes& sizes) {
      const double mask_bytes =
          tomogram_mask_ && streamed_ ? 8.0 * static_cast<double>(voxel_count(sizes.core)) : 0;
      return blocks::Demand{
          .plan = MatchPlan::needs(sizes, pattern_, tomogram_mask_.has_value()),
          .lane_bytes =
              streamed_ ? std::max(mask_bytes, blocks::streamed_bytes(sizes.window, sizes.core, *streamed_))
                        : 0,
          .shared_bytes =
              static_cast<double>((search_.rotations.size() + options_.rotations.size()) * sizeof(Matrix))};
    };
    std::vector<blocks::Seat> seats = resources_.seats(1, false);
    for (blocks::Seat& seat : seats) seat.lanes = 1;  // reading a block is nothing beside its rotations
    return choose_layout(MatchPlan::cutting(tomogram_.shape(), pattern_), resources_, seats, demand);
  }

  Search run(const blocks::Layout& layout, const blocks::Output& score, const blocks::Output& index,
             const ProgressCallback& progress) {
    blocks::Crew<MatchPlan> crew(layout, [&](const blocks::Seat& seat) {
      return std::make_unique<MatchPlan>(seat, layout.sizes, pattern_, tomogram_mask_.has_value());
    });
    const std::int64_t total = layout.blocks.size() * std::ssize(search_.rotations);
    const auto report = [&](int /*blocks*/, int /*of*/) { report_progress(progress, tried_, total); };
    std::vector<Tally> tallies(layout.blocks.size());
    crew.run(
        [&](BlockTask& task, auto& station) {
          MatchPlan& plan = *station.plan;
          const Tally tally = search_block(task, plan);
          if (!task.claim()) return;
          tallies[task.index] = tally;
          score.deliver(task, std::unique_lock(station.turn),
                        [&](const auto& core) { plan.read_score(core); });
          index.deliver(task, std::unique_lock(station.turn),
                        [&](const auto& core) { plan.read_index(core); });
        },
        report);
    double squared_scores = 0;
    for (const Tally& tally : tallies) {
      squared_scores += tally.squared_scores;
      search_.voxels += tally.voxels;
    }
    require(search_.voxels > 0, "the tomogram's mask is empty: none of its voxels is above 0.5");
    search_.sigma =
        std::sqrt(squared_scores / static_cast<double>(search_.voxels * std::ssize(search_.rotations)));
    search_.blocks = layout.blocks.size();
    for (const blocks::Seat& seat : layout.seats) search_.workers.push_back(seat.device);
    return std::move(search_);
  }

 private:
  struct Tally {
    double squared_scores;
    std::int64_t voxels;
  };

  Pattern pattern_of(const ArrayView& particle) {
    require_image(tomogram_.shape(), "the tomogram");
    require_image(particle.shape, "the template");
    const Extent whole = extent_of(tomogram_.shape());
    require(whole.z > 1 || extent_of(particle.shape).z == 1, "the template is ", shape_text(particle.shape),
            ", but the tomogram is one plane of ", shape_text(tomogram_.shape()));
    require(std::max({whole.z, whole.y, whole.x}) <= engine::kLongestAxis,
            "the tomogram has too long an axis");
    if (tomogram_mask_)
      require_same_shape(tomogram_.shape(), "the tomogram", tomogram_mask_->shape(), "its mask");
    if (options_.mask) require_same_shape(particle.shape, "the template", options_.mask->shape, "its mask");

    const Workbench host({.device = Device::cpu(), .threads = 1}, Device::cpu());
    const Resident resident = host.bring(particle);
    Scaling scaling = Scaling::unit_power(host.finite_moments(resident, "the template"));
    if (options_.invert) scaling.unit = -scaling.unit;
    const auto kept = [&](const Scratch<float>& voxels) {
      return host.result(voxels.get(), particle.shape, Device::cpu());
    };
    Array voxels = kept(host.floats(resident, scaling));
    Array mask = options_.mask ? kept(host.soft_mask(*options_.mask)) : filling_sphere(particle.shape);
    const auto [sum] =
        host.queue().reduce(resident.batch(), WeightedSums{voxels.data(), mask.data(), false}).front();
    require(sum[2] - sum[1] * sum[1] / sum[0] > 1e-12 * sum[2], "the template is constant under its mask");
    if (options_.mirror) {
      voxels = mirrored(voxels);
      mask = mirrored(mask);
    }

    search_.radius = radius_of(mask);
    search_.rotated_mask = options_.rotate_mask.value_or(!is_spherical(mask));
    search_.rotations = choose_rotations(particle.shape);
    return {.particle = voxels,
            .mask = mask,
            .rotates_mask = search_.rotated_mask,
            .rotations = search_.rotations,
            .weights = is_empty(options_.filter) ? Array() : weights_of(options_.filter, particle.shape)};
  }

  [[nodiscard]] std::vector<Matrix> choose_rotations(const Shape& box) const {
    require(options_.rotations.empty() || !options_.step, "rotations take the place of a step");
    require(options_.rotations.size() <= 1 << 24, "at most ", 1 << 24, " rotations can be tried");
    symmetry_group(options_.symmetry);
    std::ranges::for_each(options_.rotations, require_rotation);
    if (!options_.rotations.empty()) return options_.rotations;
    const double period = 1 / std::min(0.5, options_.filter.band.value_or(Band{}).high);
    const double step = std::min(90.0, period / (2 * search_.radius) * 180 / std::numbers::pi);
    return rotations_for(box, options_.step.value_or(step), options_.symmetry);
  }

  [[nodiscard]] Scaling measure_tomogram() const {
    const Shape& shape = tomogram_.shape();
    const BlockGrid slabs = streamed_ ? slabs_of(shape) : BlockGrid(shape, shape, Shape(shape.size(), 1));
    Moments all{};
    for (std::int64_t index = 0; index < slabs.size(); ++index) {
      const blocks::Piece piece = tomogram_.read(slabs[index].core).front();
      const Workbench bench = Workbench::beside(piece.voxels, resources_.threads());
      all.merge(bench.finite_moments(bench.bring(piece.voxels), "the tomogram"));
    }
    require(all.scatter_a() > 0, "the tomogram is constant");
    return Scaling::standard(all);
  }

  /// From boxes of the template's size, spread over the tomogram.
  void study_power() {
    constexpr int kMostPerAxis = 5;
    const Shape& shape = pattern_.particle.shape();
    const Extent whole = extent_of(tomogram_.shape());
    const Extent box = per_axis([](int a, int b) { return std::min(a, b); }, whole, pattern_.size());
    const Extent counts = per_axis(
        [](int length, int own) { return std::min(+kMostPerAxis, 2 * length / own - 1); }, whole, box);
    PowerSpectrum power(shape, resources_.threads());
    for_each_voxel(counts, [&](std::int64_t /*index*/, int z, int y, int x) {
      const auto start = [](int i, int count, int length, int own) {
        return (2 * i + 1) * (length - own) / (2 * count);
      };
      const std::size_t axes = tomogram_.shape().size();
      const Box part{engine::shape_of(per_axis(start, Extent{z, y, x}, counts, whole, box), axes),
                     engine::shape_of(box, axes)};
      power.add(tomogram_.read(part).front().voxels);
    });
    if (const auto range = options_.filter.tilt_range; range && is_lopsided(range))
      power.check(*range, resources_.execution().warning);
    if (options_.whiten)
      whiten(power.whitening(options_.filter.tilt_range, std::pow(pattern_.tomogram.unit, 2)));
  }

  /// The tomogram gets the filter as a kernel of the template's size, so blocks do not change the result.
  void whiten(const Array& gains) {
    const Shape& shape = pattern_.particle.shape();
    const Batch batch{1, pattern_.size()};
    pattern_.weights = weights_of(options_.filter, shape);
    const Workbench host({.device = Device::cpu(), .threads = 1}, Device::cpu());
    const Scratch<Bin> spectrum = host.spectra(batch);
    for (std::int64_t i = 0; i < gains.size(); ++i) {
      pattern_.weights.data()[i] *= gains.data()[i];
      spectrum[i] = {gains.data()[i] / static_cast<float>(batch.voxels()), 0};
    }
    const Scratch<float> kernel = host.volumes(batch);
    host.queue().inverse(batch, spectrum.get(), kernel.get());
    pattern_.whitening = Array(shape);
    const Extent size = batch.extent;
    for_each_voxel(size, [&](std::int64_t index, int z, int y, int x) {
      const auto from = [](int at, int length) { return wrap(at - (length - 1) / 2, length); };
      pattern_.whitening.data()[index] =
          kernel[(std::int64_t{from(z, size.z)} * size.y + from(y, size.y)) * size.x + from(x, size.x)];
    });
  }

  Tally search_block(BlockTask& task, MatchPlan& plan) {
    const Box& core = task.block.core;
    std::int64_t voxels = element_count(core.shape);
    if (tomogram_mask_) {
      const blocks::Piece mask = tomogram_mask_->read(core).front();
      const Workbench bench = Workbench::beside(mask.voxels, 1);
      const Resident resident = bench.bring(mask.voxels);
      voxels = std::llround(bench.moments(resident, resident, &resident).count);
      plan.load_mask(mask.voxels);
    }
    if (voxels == 0) {
      plan.clear(core);
      tried_ += std::ssize(search_.rotations);
      return {};
    }
    const Box source = blocks::clipped(task.block.window, tomogram_.shape());
    plan.load(tomogram_.read(source).front().voxels, source, core);
    const auto tried = [&] {
      task.check();
      ++tried_;
    };
    return {.squared_scores = plan.search(tried), .voxels = voxels};
  }

  blocks::Input tomogram_;
  std::optional<blocks::Input> tomogram_mask_;
  std::optional<DType> streamed_;
  const MatchOptions& options_;
  blocks::Resources resources_;
  Search search_;
  Pattern pattern_;
  std::atomic<std::int64_t> tried_ = 0;
};

}  // namespace

Matches match_template(const ArrayView& tomogram, const ArrayView& particle, const MatchOptions& options,
                       const std::optional<ArrayView>& tomogram_mask, const Execution& execution,
                       const ProgressCallback& progress) {
  const Device home = tomogram.device;
  const double result_bytes = home.is_cuda() ? 0 : 8.0 * static_cast<double>(element_count(tomogram.shape));
  Matcher matcher(tomogram, {}, tomogram_mask, particle, options, near(execution, home), result_bytes);
  const Array score = make_result(tomogram.shape, home, "matching");
  const Array index(tomogram.shape, DType::int32, home);
  const OutputView index_as_floats{.data = index.data(), .shape = tomogram.shape, .device = home};
  const blocks::Layout layout = matcher.lay_out();
  Search search;
  const auto run = [&](const OutputView& scores, const OutputView& indices) {
    search = matcher.run(layout, scores, indices, progress);
  };
  if (layout.blocks.size() == 1) {
    run(score, index_as_floats);
  } else {
    through_host(score, [&](const OutputView& scores) {
      through_host(index_as_floats, [&](const OutputView& indices) { run(scores, indices); });
    });
  }
  Workbench::beside(index, execution.threads)
      .queue()
      .each({1, extent_of(tomogram.shape)}, ToIntegers{index.data()});
  return {std::move(search), score, index};
}

Search match_template(const Source& tomogram, const ArrayView& particle, const Sink& score, const Sink& index,
                      const MatchOptions& options, const std::optional<Source>& tomogram_mask,
                      const Execution& execution, const ProgressCallback& progress) {
  Matcher matcher(tomogram, tomogram.dtype, tomogram_mask, particle, options, execution, 0);
  return matcher.run(matcher.lay_out(), score, index, progress);
}

}  // namespace wavefold::compare
