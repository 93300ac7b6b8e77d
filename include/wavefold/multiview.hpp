#pragma once

// Multi-view Richardson-Lucy (Preibisch et al., 2014), and bringing raw views onto one grid.

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "wavefold/deconvolve.hpp"

namespace wavefold {

/// How a view's back projector takes the other views' PSFs into account. Later ones converge faster.
enum class MultiviewMode : std::uint8_t { independent, efficient_bayesian, optimization_1, optimization_2 };

inline constexpr Choices<MultiviewMode, 4> kMultiviewModes{
    {{{"independent", MultiviewMode::independent},
      {"efficient_bayesian", MultiviewMode::efficient_bayesian},
      {"optimization_1", MultiviewMode::optimization_1},
      {"optimization_2", MultiviewMode::optimization_2}}}};

enum class MultiviewStart : std::uint8_t {
  fused,    ///< The views' weighted mean, blurred by a Gaussian of 5 voxels.
  average,  ///< A constant: the mean, over covered voxels, of the views' mean.
};

inline constexpr Choices<MultiviewStart, 2> kMultiviewStarts{
    {{{"fused", MultiviewStart::fused}, {"average", MultiviewStart::average}}}};

/// Takes the OSEM factor from the number of views that overlap in the covered voxels.
enum class OsemRule : std::uint8_t { given, min, mean };

inline constexpr Choices<OsemRule, 2> kOsemRules{{{{"min", OsemRule::min}, {"mean", OsemRule::mean}}}};

inline constexpr Choices<Boundary, 2> kOutsideRules{{{{"one", Boundary::one}, {"mirror", Boundary::mirror}}}};

struct MultiviewOptions {
  int iterations = 10;  ///< Each visits every view in turn.
  MultiviewMode mode = MultiviewMode::optimization_1;
  double tikhonov = 0.006;
  double osem = 1;  ///< Multiplies the weights: with 1, each of V views takes 1/V of a step.
  OsemRule osem_rule = OsemRule::given;
  MultiviewStart start = MultiviewStart::fused;
  std::optional<ArrayView> start_image{};  ///< In place of `start`.
  Boundary outside = Boundary::one;        ///< What the second convolution sees outside the image; or mirror.
  std::vector<double> backgrounds{};       ///< The camera's offset: one for all views, or one for each.
  /// What the views are divided by. By default each one's brightness over the brightest's, where all overlap.
  std::vector<double> gains{};
  std::optional<bool> prepare_psf{};     ///< As for a single view.
  Defects defects = Defects::automatic;  ///< Only hot pixels and cosmic rays.
  /// Without `backgrounds`, brings the views to one ground even where `gains` are given, as a series needs.
  bool evens_grounds = false;
  Precision precision = Precision::automatic;
};

void declare(OptionTable& table, MultiviewOptions& options);

struct MultiviewResult {
  Array image;  ///< Float32, in the memory of the device that holds the first view.
  PlanInfo info;
  double osem = 1;                    ///< The factor used.
  std::vector<double> backgrounds{};  ///< Those used, for each view.
  std::vector<double> gains{};
  bool used_float16 = false;
};

/// The views share one grid, and each has a PSF on it. The weights are one array for each view, or none for 1
/// wherever a view has data; they are normalised here. A zero is data, unless its weight is 0 or it is fill.
/// The result is in the units of the brightest view. The whole job stays on one device if it fits there, and
/// otherwise runs in blocks with the same result.
MultiviewResult deconvolve_multiview(std::span<const ArrayView> views, std::span<const ArrayView> psfs,
                                     std::span<const ArrayView> weights = {},
                                     const MultiviewOptions& options = {}, const Execution& execution = {},
                                     const ProgressCallback& progress = {});

/// Maps a position p = (z, y, x) to rows * (z, y, x, 1).
struct Affine {
  using Point = std::array<double, 3>;
  std::array<std::array<double, 4>, 3> rows{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

  /// From 12 numbers, row by row, that act on (x, y, z, 1), as BigStitcher stores them.
  static Affine from_xyz(const std::array<double, 12>& numbers);
  [[nodiscard]] Point operator()(const Point& point) const;
  /// The map that applies `first`, then this.
  [[nodiscard]] Affine after(const Affine& first) const;
  /// Throws if the map is singular.
  [[nodiscard]] Affine inverse() const;
  /// How many voxels of the target one voxel along a source's axis spans.
  [[nodiscard]] double scale(int axis) const;
  /// The smallest box that holds the voxel centres of a volume after the map.
  [[nodiscard]] Box bounds(const Shape& shape) const;
};

/// A view's weight falls to 0 over `range` voxels of the common grid, ending `border` inside its faces.
struct Blending {
  double border = -8;
  double range = 12;
};

void declare(OptionTable& table, Blending& blending);

struct RegisteredView {
  Array voxels;  ///< 0 outside the view, and never 0 inside.
  Array weights;
};

/// Samples a raw view trilinearly on `box` of the common grid, to which `affine` maps its voxels. The result
/// is on the view's device. A view on the host is sampled on `device`, if that is a GPU with room for it. It
/// warns if the view lies outside the box.
RegisteredView register_view(const ArrayView& raw, const Affine& affine, const Box& box,
                             const Blending& blending = {}, int threads = 0,
                             const WarningCallback& warning = {}, Device device = {});

/// Blends `other`, such as another tile or illumination of the same angle, into `view`.
void fuse_into(const RegisteredView& view, const RegisteredView& other, int threads = 0);

namespace psf {

/// A raw view's PSF on the common grid: resampled by the linear part of `affine`, centre onto centre.
Array transform(const ArrayView& psf, const Affine& affine);

/// The sum of trilinear patches around the beads at `positions` (z, y, x), cleaned up as one bead's image is.
/// Beads whose patch leaves the image are dropped with a warning.
Array from_beads(const ArrayView& image, std::span<const Affine::Point> positions,
                 const Shape& shape = {25, 19, 19}, const WarningCallback& warning = {});

}  // namespace psf

}  // namespace wavefold
