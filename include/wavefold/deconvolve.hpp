#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "wavefold/convolve.hpp"
#include "wavefold/psf.hpp"

namespace wavefold {

enum class Acceleration : std::uint8_t {
  automatic,  ///< Heavy ball, or none with the Wiener-Butterworth projector.
  none,
  heavy_ball,
  biggs_andrews,
};

inline constexpr Choices<Acceleration, 4> kAccelerations{{{{"auto", Acceleration::automatic},
                                                           {"heavy_ball", Acceleration::heavy_ball},
                                                           {"biggs_andrews", Acceleration::biggs_andrews},
                                                           {"none", Acceleration::none}}}};

enum class BackProjector : std::uint8_t { matched, wiener_butterworth };

inline constexpr Choices<BackProjector, 2> kBackProjectors{
    {{{"matched", BackProjector::matched}, {"wiener_butterworth", BackProjector::wiener_butterworth}}}};

/// The first estimate.
enum class Start : std::uint8_t {
  automatic,  ///< Flat, or the image with the Wiener-Butterworth projector.
  flat,       ///< The image's mean.
  image,
};

inline constexpr Choices<Start, 3> kStarts{
    {{{"auto", Start::automatic}, {"flat", Start::flat}, {"image", Start::image}}}};

inline constexpr Choices<Boundary, 3> kDeconvolutionBoundaries{
    {{{"free", Boundary::free}, {"mirror", Boundary::mirror}, {"circular", Boundary::circular}}}};

/// Whether zero fill, hot pixels, cosmic rays, saturation and negative noise are found and handled.
enum class Defects : std::uint8_t { automatic, none };

inline constexpr Choices<Defects, 2> kDefects{{{{"auto", Defects::automatic}, {"none", Defects::none}}}};

struct DeconvolveOptions {
  /// By default it is chosen from the data; 5 with the Wiener-Butterworth projector; at most 250 with a
  /// `tolerance`.
  std::optional<int> iterations{};
  Boundary boundary = Boundary::free;  ///< Or mirror or circular.
  Acceleration acceleration = Acceleration::automatic;
  BackProjector back_projector = BackProjector::matched;
  psf::WienerButterworthOptions wiener_butterworth{};
  Start start = Start::automatic;
  double background = 0;  ///< The camera's offset, in the image's units.
  double tolerance = 0;   ///< Stops once an iteration changes the I-divergence by less than this fraction.
  double total_variation = 0;        ///< The regulariser's weight; 0.002 is usual.
  std::vector<double> voxel_size{};  ///< For total variation, which uses its ratios. Empty means cubes.
  /// The estimate's least value. By default 1e-6, but from 1e-12 to 1e-6 of the image's mean.
  std::optional<double> floor{};
  std::optional<ArrayView> mask{};  ///< Non-zero where the image was measured. The result is 0 elsewhere.
  Defects defects = Defects::automatic;
  std::optional<double> saturation{};  ///< The camera's ceiling; by default it is found.
  std::optional<bool> prepare_psf{};   ///< Whether the PSF is a raw bead; by default that is recognised.
  /// For a PSF that varies with depth: it has a leading axis, with one PSF for each of these planes.
  std::vector<double> psf_planes{};
  Precision precision = Precision::automatic;
};

void declare(OptionTable& table, DeconvolveOptions& options);

struct FoundDefects {
  std::int64_t zero_fill = 0;  ///< Voxels, as are the next two.
  std::int64_t outliers = 0;
  std::int64_t saturated = 0;
  double lift = 0;  ///< What was added to the data and to the background, as some voxels are negative.
};

struct DeconvolveReport {
  int iterations = 0;  ///< How many were run.
  double mean = 0;     ///< Of the image, with negative voxels as 0.
  /// With a tolerance: the mean I-divergence between the image and the model in the last iteration.
  std::optional<double> divergence{};
  FoundDefects defects{};
  bool psf_prepared = false;
  bool used_float16 = false;
};

/// Richardson-Lucy deconvolution of images of one shape with one PSF. The model is
/// image ~ Poisson(psf * estimate + background). Each image is first looked at on the host for its
/// defects and its count of iterations, unless the options leave nothing to decide.
/// The iteration stays on one device if it fits there. If not, a GPU reaches some of the volumes in the
/// host's memory, or else each convolution runs in blocks on all workers, with the same result. Calls on one
/// plan from several threads take turns.
class Deconvolver {
 public:
  /// Images have 1 to 3 axes, and the PSF as many. Its centre is at K/2, and it is scaled to sum 1.
  Deconvolver(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options = {},
              const Execution& execution = {});
  Deconvolver(Deconvolver&&) noexcept;
  Deconvolver& operator=(Deconvolver&&) noexcept;
  ~Deconvolver();

  /// `out` may be the image's own memory. A `mask` takes the place of the options'.
  DeconvolveReport run(const ArrayView& image, const OutputView& out, const ProgressCallback& progress = {},
                       std::optional<ArrayView> mask = {});
  [[nodiscard]] const PlanInfo& info() const;
  /// The options, with every default decided that does not depend on the data, and without the mask.
  [[nodiscard]] const DeconvolveOptions& options() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One deconvolution. The result is float32, in the memory of the device that holds `image`.
Array deconvolve(const ArrayView& image, const ArrayView& psf, const DeconvolveOptions& options = {},
                 const Execution& execution = {}, const ProgressCallback& progress = {});

/// The count that `deconvolve` would run, or its most with a tolerance.
int choose_iterations(const ArrayView& image, const ArrayView& psf, const DeconvolveOptions& options = {},
                      const Execution& execution = {});

enum class TileUse : std::uint8_t {
  automatic,  ///< Only if the exact iteration does not fit in memory.
  always,
  never,
};

inline constexpr Choices<TileUse, 3> kTileUses{
    {{{"auto", TileUse::automatic}, {"always", TileUse::always}, {"never", TileUse::never}}}};

struct TileOptions {
  /// How far a tile reaches beyond what is kept of it. By default it is three times the radius that
  /// holds 99.9 % of the PSF.
  Shape overlap{};
  bool whole_rows = false;           ///< Never cuts along x.
  TileUse use = TileUse::automatic;  ///< For the functions that choose.
  bool whole_columns = false;        ///< Never cuts along y.
};

void declare(OptionTable& table, TileOptions& options);

/// Deconvolves a volume of any size as independent overlapping tiles, of which only a few are in memory at a
/// time. The result is approximate, unless one tile holds it all. Circular edges and a tolerance are refused.
PlanInfo deconvolve_tiles(const Source& image, const Sink& out, const ArrayView& psf,
                          const DeconvolveOptions& options = {}, const TileOptions& tiles = {},
                          const Execution& execution = {}, const ProgressCallback& progress = {});

/// The plan of the exact iteration, or nothing if `deconvolve_tiles` is to take its place.
std::optional<Deconvolver> plan_unless_tiled(const Shape& shape, const ArrayView& psf,
                                             const DeconvolveOptions& options, TileUse use,
                                             const Execution& execution = {});

/// `deconvolve`, or tiles where `tiles.use` asks for them.
Array deconvolve_or_tile(const ArrayView& image, const ArrayView& psf, const DeconvolveOptions& options = {},
                         const TileOptions& tiles = {}, const Execution& execution = {},
                         const ProgressCallback& progress = {});

}  // namespace wavefold
