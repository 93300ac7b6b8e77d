// The tables of the field's options.

#include "wavefold/options.hpp"

#include <algorithm>
#include <cmath>

#include "core/elements.hpp"
#include "core/text.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::offsets {
namespace {

using namespace kinds;

constexpr Kind kSizes = kCount.list("R,C", 1, 2);
constexpr Kind kShift = kInteger.list("R,C", 1, 2);

void declare_grid(OptionTable& table, Options& options) {
  Grid& grid = options.grid;
  table.add("window", options.window, kSizes, "The size of each window that is matched, in pixels");
  table.add("search", options.search, kSizes,
            "How far each window is sought on either side of the gross offset, in pixels");
  table.add("skip", grid.skip, kSizes, "The step from one window to the next, in pixels");
  table
      .add("margin", grid.margin, kIndex,
           "Pixels to leave free at each edge, besides the search range. A larger gross offset takes its "
           "place")
      .alias("mm");
  table
      .add("start", grid.start, kIndex.list("R,C", 1, 2).with_open_items(),
           "The corner of the first window in the reference")
      .by_default("the margin plus the search range");
  table.add("count", grid.count, kSizes.with_open_items(), "How many windows there are along each axis")
      .by_default("as many as fit");
  table.add(
      "centers", kArray,
      "The (row, column) of each window's centre, in place of a regular grid. The results get the array's "
      "other axes",
      [&grid](const Value& given) {
        const auto centers = given.as<ArrayView>();
        grid.centers = whole_pairs(centers);
        if (centers.shape.size() == 3)
          grid.count = {static_cast<int>(centers.shape[0]), static_cast<int>(centers.shape[1])};
      },
      [] { return Value(); });
  table.add(
      "gross_offset", kOther.shown_as("R,C"),
      "The offset in whole pixels around which the windows are sought. In Python, an array gives each window "
      "its own",
      [&options](const Value& given) {
        if (const auto* each = given.object<ArrayView>()) {
          options.gross_offsets = whole_pairs(*each);
        } else {
          options.gross_offset = kShift.read(given).as<Pair>();
        }
      },
      [&options] { return Value::of(options.gross_offset); });
  table.add("coarse_search", options.coarse_search, kSizes,
            "Find each window's gross offset in a sparse first pass that looks this far to either side");
  table.add("max_window", options.max_window, kCount,
            "Try failed windows and outliers again at twice the size, up to this many pixels");
}

}  // namespace

std::vector<Pair> whole_pairs(const ArrayView& given) {
  require(!given.shape.empty() && given.shape.back() == 2 && element_count(given.shape) > 0,
          "(row, column) pairs are needed, but the shape is {}", shape_text(given.shape));
  const Array values = copy_to(given, Device::cpu());
  std::vector<Pair> pairs(values.size() / 2);
  const auto whole = [&](std::int64_t index) {
    const double value = value_at(values, index);
    require(std::abs(value) <= 1 << 30 && value == std::floor(value), "whole pixels are needed, not {}",
            value);
    return static_cast<int>(value);
  };
  for (std::int64_t i = 0; i < std::ssize(pairs); ++i) pairs[i] = {whole(2 * i), whole(2 * i + 1)};
  return pairs;
}

std::vector<std::pair<std::string, Value>> Settings::entries() const {
  const auto list = [](const std::vector<double>& values) {
    Value::List items;
    for (const double value : values) items.push_back(Value::of(value));
    return Value::of_list(items);
  };
  std::vector<std::pair<std::string, Value>> all{
      {"prefilter", Value::of(kPrefilters.name(prefilter))},
      {"prefilter_width", Value::of(prefilter_width)},
      {"prefilter_smoothing", Value::of(prefilter_smoothing)},
      {"deramp", Value::of(kDeramps.name(deramp))},
      {"nodata", Value::of_list({list(nodata[0]), list(nodata[1])})}};
  if (!stable) return all;
  all.insert(all.end(), {{"stable_shift", Value::of(stable->shift.as<double>())},
                         {"stable_scatter", Value::of(stable->scatter.as<double>())},
                         {"stable_count", Value::of(stable->count)}});
  if (stable->stripe_angle) all.emplace_back("stripe_angle", Value::of(*stable->stripe_angle));
  return all;
}

void declare(OptionTable& table, Options& options) {
  table.heading("The windows (R,C is rows and columns; one number stands for both)");
  declare_grid(table, options);
  table.heading("Matching");
  table.add("estimator", options.estimator, kEstimators,
            "How offsets are estimated, where refined is unbiased and judges each match, and ampcor is "
            "ISCE's raw way");
  table.add("validate", options.validate, kFlag,
            "Keep only the offsets that can be trusted, by their own peak and by their neighbours");
  table.add("deform", options.deform, kIndex,
            "How many more passes are made, each on the secondary as resampled by the offsets so far. They "
            "follow rotation and shear");
  table.add("stack", options.stack, kFlag,
            "Take the first axis of both images, or the bands of their files, for pairs of equal motion, and "
            "match them together");
  table
      .add("deramp", options.deramp, kDeramps,
           "How complex samples are treated: magnitudes bias the offsets, carrier centres each chip's "
           "spectrum, tops also follows a carrier that drifts along the rows, and auto finds both in the "
           "scene")
      .alias("drmp");
  table.add("deramp_axes", options.deramp_axes, kAxes, "Along which axes a carrier is removed");
  table.add("prefilter", options.prefilter, kPrefilters,
            "A filter against shadow and haze that removes the local mean; wallis also divides by the local "
            "RMS, and auto picks a filter and its scale for real images");
  table.add("prefilter_width", options.prefilter_width, kCount,
            "The odd width of the box of a prefilter that is named, in pixels");
  table
      .add("raw_oversampling", options.raw_oversampling, kCount,
           "How many times ampcor oversamples the image chips")
      .alias("raw_osf");
  table
      .add("zoom", options.zoom, kCount,
           "How many pixels on either side of the coarse peak ampcor searches again, oversampled")
      .alias("corr_srch_size");
  table
      .add("surface_oversampling", options.surface_oversampling, kCount,
           "How many times ampcor oversamples the correlation surface around its peak")
      .alias("oo")
      .alias("corr_osf");
  table.add("interpolation", options.interpolation, kInterpolations,
            "How ampcor interpolates the correlation surface");
  table
      .add("snr_box", options.snr_box, kCount,
           "The width of the box of lags around the peak that count as noise in the SNR")
      .alias("corr_stat_size");
  table.heading("Stable ground");
  table.add(
      "stable_mask", kArray,
      "An image that is not 0 on ground that did not move. The median offset there is taken out, and its "
      "scatter enters the errors",
      [&options](const Value& given) { options.stable_mask = given.as<ArrayView>(); },
      [] { return Value(); });
  table.add("destripe", options.destripe, kFlag,
            "Remove parallel stripes from the offsets, finding their angle and size on the stable ground");
}

void declare(OptionTable& table, OutlierOptions& options) {
  table.add("fill", options.fill, kFlag,
            "Replace outliers by the median of their neighbours. Cells that had no offset stay empty");
  table.add("threshold", options.threshold, kPositive,
            "An offset is an outlier if it is further from its neighbours' median than this many times their "
            "spread");
  table.add("noise", options.noise, kPositive.shown_as("PIXELS"),
            "Pixels that the outlier test adds to the neighbours' spread, to allow for noise");
  table.add("radius", options.radius, kCount.shown_as("CELLS"),
            "How many cells on each side count as neighbours in the outlier test");
}

}  // namespace wavefold::offsets
