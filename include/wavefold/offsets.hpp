#pragma once

// Dense offsets: where each window of a reference image reappears in a secondary image.
// A feature at p in the reference lies at p + gross + offset in the secondary. Units are pixels.

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <variant>
#include <vector>

#include "wavefold/blocks.hpp"
#include "wavefold/pair.hpp"
#include "wavefold/value.hpp"

namespace wavefold::offsets {

enum class Estimator : std::uint8_t {
  refined,  ///< Newton steps from the whole-pixel peak, with a calibrated covariance and a verdict.
  ampcor,   ///< Correlation of oversampled chips, with the classic covariance and no verdict.
};

inline constexpr Choices<Estimator, 2> kEstimators{
    {{{"refined", Estimator::refined}, {"ampcor", Estimator::ampcor}}}};

/// How complex samples are treated before they are oversampled.
enum class Deramp : std::uint8_t {
  magnitude,  ///< They are replaced by their magnitudes, which biases offsets toward whole pixels.
  carrier,    ///< Each chip's spectrum is centred.
  none,
  tops,       ///< As `carrier`, for a carrier that drifts from row to row.
  automatic,  ///< The scene's drift is removed, and its carrier serves a chip that shows none.
};

inline constexpr Choices<Deramp, 5> kDeramps{{{{"magnitude", Deramp::magnitude},
                                               {"carrier", Deramp::carrier},
                                               {"none", Deramp::none},
                                               {"tops", Deramp::tops},
                                               {"auto", Deramp::automatic}}}};

enum class Axes : std::uint8_t { both, rows, columns };

inline constexpr Choices<Axes, 3> kAxes{
    {{{"both", Axes::both}, {"rows", Axes::rows}, {"columns", Axes::columns}}}};
enum class Interpolation : std::uint8_t { fft, sinc };

inline constexpr Choices<Interpolation, 2> kInterpolations{
    {{{"fft", Interpolation::fft}, {"sinc", Interpolation::sinc}}}};

enum class Prefilter : std::uint8_t {
  none,
  high_pass,  ///< I - mean(I), over a box.
  wallis,     ///< That, over its own RMS in such a box.
  automatic,  ///< For real images one of those, at the scale that matches best.
};

inline constexpr Choices<Prefilter, 4> kPrefilters{{{{"none", Prefilter::none},
                                                     {"high_pass", Prefilter::high_pass},
                                                     {"wallis", Prefilter::wallis},
                                                     {"auto", Prefilter::automatic}}}};

/// An array, on the host or a GPU, or a stream that is read in strips. It has two axes, or three in a stack.
using Raster = std::variant<ArrayView, Source>;

struct Image {
  Image(Raster of) : samples(std::move(of)) {}
  Image(const ArrayView& of) : samples(of) {}
  Image(const Array& of) : samples(ArrayView(of)) {}
  Image(const Source& of) : samples(of) {}

  Raster samples;                ///< Real or complex.
  std::optional<double> nodata;  ///< Samples of this value, which may be NaN, are left out.
  std::optional<Raster> mask;    ///< So are those where this is 0 or NaN. One plane may serve a whole stack.
  bool may_have_fill = true;     ///< Then patches of 0, of the minimum or of the maximum are left out too.
  /// Where its first pixel lies on a grid that both images share. Offsets are motion on that grid.
  RowCol<double> origin{};
  std::string name;  ///< For messages.
};

/// What is known of an image without its samples.
struct Outline {
  Shape shape;
  bool is_complex = false;
  RowCol<double> origin{};
};

/// Where the windows lie. With m = max(margin, |constant gross offset|), the first corner is m + search and
/// there are (size - 2 m - 2 search - window) / skip windows, unless these are given.
struct Grid {
  Pair skip{64, 64};
  int margin = 0;
  RowCol<std::optional<int>> start{};
  RowCol<std::optional<int>> count{};
  /// In place of the regular grid: corner + window / 2 of each window. They form one column, unless `count`
  /// arranges them in rows.
  std::vector<Pair> centers{};
};

struct Options {
  Pair window{64, 64};
  Pair search{20, 20};  ///< Half the range.
  Grid grid{};
  Pair gross_offset{};
  std::vector<Pair> gross_offsets{};  ///< One for each window, row by row, added to `gross_offset`.
  Estimator estimator = Estimator::refined;
  Deramp deramp = Deramp::automatic;
  Axes deramp_axes = Axes::both;
  int raw_oversampling = 2;
  int zoom = 4;  ///< Half the range that is searched again, oversampled.
  int surface_oversampling = 32;
  Interpolation interpolation = Interpolation::fft;
  int snr_box = 21;
  Prefilter prefilter = Prefilter::automatic;
  int prefilter_width = 11;  ///< Odd; for a prefilter that is named.
  /// Half the range of a sparse first pass that finds each window's gross offset.
  std::optional<Pair> coarse_search{};
  /// Windows that fail, or that are outliers, are tried again at twice the size, up to this.
  int max_window = 0;
  bool validate = true;  ///< Only matches that can be trusted have an offset. `ampcor` validates nothing.
  int deform = 0;        ///< Further passes, each on the secondary as resampled by the offsets so far.
  bool stack = false;    ///< The images' first axis counts pairs of equal motion.
  /// Of the reference's shape, and neither 0 nor NaN on ground that did not move. Its offset is taken out.
  std::optional<Raster> stable_mask{};
  bool destripe = false;  ///< So is the offset of that ground along parallel lines.
};

void declare(OptionTable& table, Options& options);

/// In square pixels. The default stands for "unknown".
struct Covariance {
  float rows = 99;
  float columns = 99;
  float cross = 0;
};

/// Why a window has no offset that can be trusted. Files and Python have these numbers as "reason".
enum class Status : std::uint8_t {
  matched,
  invalid,      ///< The window is flat, has too few samples with data, or leaves an image.
  at_border,    ///< The peak lies on the edge of the lags that could be searched.
  not_refined,  ///< Newton's steps find no summit near the whole-pixel peak.
  weak,         ///< Unrelated images could give that peak, and as many neighbours that agree.
  ambiguous,    ///< Another peak is nearly as high, or the neighbours agree on another motion.
};

inline constexpr std::array<std::string_view, 6> kStatusNames{"valid",       "no_data", "at_border",
                                                              "not_refined", "weak",    "ambiguous"};

using StatusCounts = std::array<std::int64_t, kStatusNames.size()>;

using Offset = RowCol<float>;
inline constexpr Offset kNoOffset{std::numeric_limits<float>::quiet_NaN(),
                                  std::numeric_limits<float>::quiet_NaN()};

struct Estimate {
  Offset offset = kNoOffset;  ///< Without the gross offset, and corrected by the stable ground.
  Covariance covariance{};
  float snr = 0;
  float peak = 0;  ///< The correlation at the oversampled peak.
  Status status = Status::invalid;
  Offset raw = kNoOffset;  ///< What was found, whatever the status, without the gross offset.
  float false_match = 1;   ///< The chance of so good a match between unrelated images; NaN with `ampcor`.
};

struct Match {
  Pair corner{};  ///< In the reference.
  Pair window{};
  Pair gross{};
  Estimate estimate{};

  [[nodiscard]] constexpr Pair center() const { return corner + window / 2; }
  /// It lies between two pixels if the size is even.
  [[nodiscard]] constexpr Offset middle() const { return corner.as<float>() + (window - 1).as<float>() / 2; }
  /// The whole displacement.
  [[nodiscard]] constexpr Offset total() const { return gross.as<float>() + estimate.offset; }
  [[nodiscard]] constexpr Offset raw_total() const { return gross.as<float>() + estimate.raw; }
};

struct StableGround {
  Offset shift{};    ///< Its median offset.
  Offset scatter{};  ///< The normalised median absolute deviation about that.
  std::int64_t count = 0;
  std::optional<double> stripe_angle{};  ///< In degrees; row + tan(angle) column is constant along a stripe.
};

/// What the defaults chose.
struct Settings {
  Prefilter prefilter = Prefilter::none;
  int prefilter_width = 0;
  int prefilter_smoothing = 0;  ///< Passes of [1 2 1] / 4 before it.
  Deramp deramp = Deramp::carrier;
  std::array<std::vector<double>, 2> nodata{};  ///< The values that were left out of each image.
  std::optional<StableGround> stable{};

  /// By the names that reports and Python give them.
  [[nodiscard]] std::vector<std::pair<std::string, Value>> entries() const;
};

struct Field {
  Pair shape{};
  std::vector<Match> matches{};  ///< Row by row.
  Estimator estimator = Estimator::refined;
  std::vector<Device> workers{};
  Settings settings{};
  Pair reference_size{};
  std::optional<Pair> skip{};     ///< If the grid is regular.
  RowCol<double> origin_shift{};  ///< Where the reference's first pixel lies in the secondary.

  [[nodiscard]] std::vector<Offset> totals() const;
  [[nodiscard]] std::int64_t count(Status status) const;
  [[nodiscard]] StatusCounts counts() const;
};

/// The (row, column) pairs along an array's last axis. Throws unless they are whole pixels.
std::vector<Pair> whole_pairs(const ArrayView& given);

/// The windows that `dense` would match in a reference of this shape. Throws if there are none.
Field lay_out(const Shape& reference, const Options& options);

/// What `dense` says if all windows of a layout leave the reference, so that none can be valid.
void warn_of_no_window_inside(const Field& field, const WarningCallback& warning);

/// `progress` counts windows. `Execution::block` does not apply.
Field dense(const Image& reference, const Image& secondary, const Options& options = {},
            const Execution& execution = {}, const ProgressCallback& progress = {});

/// What `dense` says of a field with so many windows of each status.
void warn_of_failures(const StatusCounts& counts, const WarningCallback& warning);

/// The secondary on the reference's grid, moved by a regular field whose gaps are bridged. It is float32 or
/// complex64, and NaN where the secondary has no data. A box is computed when it is read, so an array must
/// outlive the result.
Source resampled(const Image& secondary, const Field& field, const Execution& execution = {});

/// For correlation surfaces of shape (count, rows, columns): each one's squared peak over the mean square of
/// the other values in a box around it.
std::vector<float> snr(const ArrayView& surfaces, int box = 21, const Execution& execution = {});

/// The classic covariance of each surface's peak, for a template of `template_size` pixels.
std::vector<Covariance> covariance(const ArrayView& surfaces, std::int64_t template_size,
                                   const Execution& execution = {});

/// The normalised-median test (Westerweel and Scarano, 2005). With m the median of a cell's neighbours and r
/// their median distance from it, u is an outlier if |u - m| / (r + noise) > threshold on either axis.
struct OutlierOptions {
  double threshold = 2;
  double noise = 0.1;
  int radius = 1;
  bool fill = false;  ///< Replaces outliers by the median of their neighbours.
};

void declare(OptionTable& table, OutlierOptions& options);

enum class Verdict : std::uint8_t { kept, rejected, filled };

struct Filtered {
  std::vector<Offset> offsets;  ///< NaN where they were missing, or are rejected.
  std::vector<Verdict> verdicts;
};

/// A cell with fewer than three neighbours that have offsets is kept. An infinite offset is always rejected.
Filtered reject_outliers(const std::vector<Offset>& offsets, Pair shape, const OutlierOptions& options = {});
/// Peaks on the border of the search range that still have an offset are rejected too.
Filtered reject_outliers(const Field& field, const OutlierOptions& options = {});

}  // namespace wavefold::offsets
