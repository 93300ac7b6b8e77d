#include "deconvolution/multiview/coverage.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "deconvolution/inspection/zero_fill.hpp"

namespace wavefold::deconvolution::multiview {
namespace {

/// Every fifth row and column meet every square of fill, though not every seam.
Array sampled(ArrayView view) {
  constexpr std::int64_t kMostWhole = 1 << 21;
  const std::int64_t step = element_count(view.shape) > kMostWhole ? 5 : 1;
  for (std::size_t axis = view.shape.size() == 3 ? 1 : 0; axis < view.shape.size(); ++axis) {
    view.shape[axis] = (view.shape[axis] + step - 1) / step;
    view.strides[axis] *= step;
  }
  Array storage;
  const ArrayView on_host = brought_to_host(view, storage);
  return view.device.is_cuda() ? storage : to_host(on_host);
}

bool has_zero(const Array& sample) {
  return std::count(sample.data(), sample.data() + sample.size(), 0.0F) > 0;
}

Array filled_marks(const Shape& shape, std::uint8_t value) {
  Array marks(shape, DType::uint8);
  std::fill_n(marks.data<std::uint8_t>(), marks.size(), value);
  return marks;
}

Array marks_of_set(const VoxelSet& set, const Shape& shape, int threads) {
  const Extent extent = set.extent();
  Array marks(shape, DType::uint8);
  parallel_for(extent.z, threads, [&](std::int64_t z, int /*worker*/) {
    for (int y = 0; y < extent.y; ++y) {
      auto* row = marks.data<std::uint8_t>() + (z * extent.y + y) * extent.x;
      std::fill_n(row, extent.x, 0);
      set.for_each_run(static_cast<int>(z), y,
                       [&](int begin, int end) { std::fill(row + begin, row + end, 1); });
    }
  });
  return marks;
}

void blank_out(const Array& gaps, const Array& sample) {
  const Array marks = gaps.size() > 0 ? sampled(gaps) : Array();
  for (std::int64_t i = 0; i < marks.size(); ++i) {
    if (marks.data()[i] > 0) sample.data()[i] = NAN;
  }
}

Array with_voxels(Array gaps, const std::vector<std::int64_t>& voxels, const Shape& shape) {
  if (gaps.size() == 0 && !voxels.empty()) gaps = filled_marks(shape, 0);
  for (const std::int64_t index : voxels) gaps.data<std::uint8_t>()[index] = 1;
  return gaps;
}

/// What a view shows by itself. Its large regions of `zeros` are kept if they do not look like fill.
Coverage coverage_alone(const ArrayView& view, const ArrayView* weights, std::optional<Zeros>& zeros,
                        int threads) {
  Coverage found{.sample = sampled(view)};
  const std::span all(found.sample.data(), found.sample.size());
  if (weights != nullptr && has_zero(found.sample)) {
    const Array own = sampled(*weights);
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = all[i] == 0 && !(own.data()[i] > 0) ? NAN : all[i];
  }
  Array storage;
  if (!has_zero(found.sample) &&
      (weights != nullptr ||
       !may_have_fill({brought_to_host(probe_of(view), storage), std::nullopt}, threads)))
    return found;
  const Piece whole(brought_to_host(view, storage), std::nullopt);
  if (std::ranges::none_of(all, [](float value) { return std::abs(value) > 0; })) {
    if (is_blank(whole.voxels)) found.gaps = filled_marks(view.shape, 1);
  } else if (may_have_fill(whole, threads)) {
    Zeros own(whole, threads);
    const FillRule rule = FillRule::of(FillEvidence::of(whole, own, threads), true);
    if (rule.has_fill) {
      found.gaps = marks_of_set(rule.fill_among(std::move(own)), view.shape, threads);
    } else if (weights == nullptr) {
      zeros = std::move(own);
    }
  }
  blank_out(found.gaps, found.sample);
  return found;
}

/// The zeros that lie over `reach` steps from any light, sampled. No other view's blur could light them.
Array deep_zeros(const Zeros& zeros, int reach, const Shape& shape, int threads) {
  VoxelSet lit = zeros.regions.complement();
  lit.remove(zeros.others);
  for (int step = 0; step < reach; ++step) lit = lit.grown();
  return sampled(marks_of_set(lit.complement(), shape, threads));
}

/// The voxels of the sample where another view's light lies deep in this one's zeros, and is too bright to
/// give none by chance. There are none unless that is a fiftieth of its light. On a dark ground, fill has no
/// cliff.
std::optional<VoxelSet> missed_light(const Array& sample, const Array& is_deep, const Array& other,
                                     double background) {
  const std::span own(sample.data(), sample.size());
  float quantum = INFINITY;
  for (const float value : own) quantum = value > 0 ? std::min(quantum, value) : quantum;
  VoxelSet places(engine::extent_of(sample.shape()));
  double missed = 0;
  double shared = 0;
  double seen = 0;
  std::int64_t next = 0;
  for_each_index(places.extent(), [&](int z, int y, int x) {
    const std::int64_t i = next++;
    const double value = other.data()[i] - background;
    if (!(value > 0) || std::isnan(own[i])) return;
    shared += own[i] != 0 ? value : 0;
    seen += own[i];
    if (is_deep.data()[i] == 0 || !(value > 3 * quantum)) return;
    missed += value;
    places.add(z, y, x);
  });
  if (seen > 0.2 * shared && missed > 0.02 * (missed + shared)) return places;
  return {};
}

/// All voxels near those, whatever they hold: to keep only the lit ones would make the view seem brighter.
void blank_out_near(VoxelSet places, int reach, const Array& sample) {
  for (int step = 0; step < reach; ++step) places = places.grown();
  std::int64_t i = 0;
  for_each_index(places.extent(), [&](int z, int y, int x) {
    if (places.has(z, y, x)) sample.data()[i] = NAN;
    ++i;
  });
}

/// Such fill has no known edge, and runs on through the dark ground. Where no view is left, it is that
/// ground.
void keep_common_ground(std::span<Coverage> views, std::span<const std::size_t> with_dark_fill) {
  if (std::ranges::any_of(views, [](const Coverage& view) { return view.gaps.size() == 0; })) return;
  for (std::int64_t i = 0; !with_dark_fill.empty() && i < views.front().gaps.size(); ++i) {
    if (!std::ranges::all_of(views,
                             [i](const Coverage& view) { return view.gaps.data<std::uint8_t>()[i] != 0; }))
      continue;
    for (const std::size_t view : with_dark_fill) views[view].gaps.data<std::uint8_t>()[i] = 0;
  }
}

}  // namespace

ArrayView probe_of(ArrayView view) {
  constexpr std::int64_t kMostWhole = 1 << 23;
  constexpr int kStep = 16;
  if (view.shape.size() < 3 || element_count(view.shape) <= kMostWhole) return view;
  view.shape[0] = (view.shape[0] + kStep - 1) / kStep;
  view.strides[0] *= kStep;
  return view;
}

bool is_blank(const ArrayView& view) {
  Array storage;
  const Piece whole(brought_to_host(view, storage), std::nullopt);
  std::vector<float> row(whole.extent().x);
  bool is_zero = true;
  for_each_index({whole.extent().z, whole.extent().y, 1}, [&](int z, int y, int /*x*/) {
    if (is_zero) whole.read(z, y, row.data());
    is_zero = is_zero && std::ranges::count(row, 0.0F) == std::ssize(row);
  });
  return is_zero;
}

std::vector<Coverage> find_coverage(std::span<const ArrayView> views, std::span<const ArrayView> weights,
                                    std::span<const std::vector<std::int64_t>> hot,
                                    std::span<const Kernel> psfs, std::span<const double> backgrounds,
                                    int threads) {
  const Shape& shape = views.front().shape;
  std::vector<Coverage> found;
  std::vector<std::optional<Zeros>> zeros(views.size());
  int reach = 0;
  for (std::size_t view = 0; view < views.size(); ++view) {
    found.push_back(
        coverage_alone(views[view], weights.empty() ? nullptr : &weights[view], zeros[view], threads));
    blank_out(with_voxels({}, hot[view], shape), found[view].sample);
    reach = std::max(reach, static_cast<int>(std::ranges::max(engine::shape_of(psfs[view].reach(0.1), 3))));
  }
  std::vector<std::size_t> with_dark_fill;
  std::vector<VoxelSet> missed;
  for (std::size_t view = 0; view < views.size(); ++view) {
    const std::optional<Zeros>& own = zeros[view];
    if (!own) continue;
    const Array is_deep = deep_zeros(*own, reach, shape, threads);
    for (std::size_t other = 0; other < views.size() && found[view].gaps.size() == 0; ++other) {
      auto places = missed_light(found[view].sample, is_deep, found[other].sample, backgrounds[other]);
      if (!places) continue;
      found[view].gaps = marks_of_set(own->regions, shape, threads);
      with_dark_fill.push_back(view);
      missed.push_back(std::move(*places));
    }
  }
  keep_common_ground(found, with_dark_fill);
  for (std::size_t i = 0; i < missed.size(); ++i)
    blank_out_near(std::move(missed[i]), 2 * reach, found[with_dark_fill[i]].sample);
  for (std::size_t view = 0; view < views.size(); ++view)
    found[view].gaps = with_voxels(found[view].gaps, hot[view], shape);
  return found;
}

}  // namespace wavefold::deconvolution::multiview
