// The tables of the field's options.

#include "wavefold/options.hpp"

#include <algorithm>

#include "core/numbers.hpp"
#include "core/text.hpp"
#include "wavefold/deconvolve.hpp"
#include "wavefold/deskew.hpp"
#include "wavefold/multiview.hpp"

namespace wavefold {

using namespace kinds;

namespace {

void declare_prepare_psf(OptionTable& table, std::optional<bool>& is_bead) {
  table
      .add_switch("prepare_psf", is_bead,
                  "Take the PSF as a raw bead: clean it up, centre it and resample it")
      .by_default("only if it looks like one");
}

void declare_precision(OptionTable& table, Precision& precision) {
  table.add("precision", precision, kPrecisions,
            "How a GPU stores spectra, where auto takes the quicker float16 if the data allows it");
}

}  // namespace

void declare(OptionTable& table, ConvolveOptions& options) {
  table.add("boundary", options.boundary, kConvolutionBoundaries,
            "What lies outside the image, where a mirror does not repeat the edge");
}

void declare(OptionTable& table, DeconvolveOptions& options) {
  table.add("iterations", options.iterations, kCount, "How many Richardson-Lucy iterations are run")
      .by_default("chosen from the data; 5 with wiener_butterworth; at most 250 with a `tolerance`");
  table.add("boundary", options.boundary, kDeconvolutionBoundaries,
            "What lies outside the image, where free estimates it and so avoids ripples at the edges");
  table.add("acceleration", options.acceleration, kAccelerations,
            "How the iteration is sped up, where auto is heavy_ball, or none with wiener_butterworth");
  table.add("background", options.background, kNonNegative, "The camera's offset, in the image's units");
  table.add("tolerance", options.tolerance, kNonNegative.shown_as("FRACTION"),
            "Stop once an iteration changes the I-divergence by less than this fraction, such as 0.02");
  table.add("total_variation", options.total_variation, kNonNegative.shown_as("WEIGHT"),
            "The weight of a regulariser that smooths flat regions; 0.002 is usual");
  table
      .add("voxel_size", options.voxel_size, kVoxelSize,
           "The image's voxel size, whose ratios `total_variation` uses")
      .by_default("cubes");
  table.add("start", options.start, kStarts,
            "The first estimate, where auto is flat, or the image with wiener_butterworth");
  table.add("floor", options.floor, kNonNegative, "The least value that the estimate may take")
      .by_default("1e-6, and less if the image's mean is under 1");
  table.add("mask", options.mask, kArray,
            "An image that is non-zero where the voxels were measured. The result is 0 elsewhere");
  table.add(
      "defects", options.defects, kDefects,
      "Whether zero fill, hot pixels, cosmic rays, saturation and negative noise are found and handled");
  table
      .add("saturation", options.saturation, kNumber,
           "The camera's ceiling. A voxel there is taken as at least that bright")
      .by_default("the largest value, if voxels pile up there");
  declare_prepare_psf(table, options.prepare_psf);
  declare_precision(table, options.precision);
  table.add("psf_planes", options.psf_planes, kNumber.list("Z,..."),
            "For a PSF that varies with depth, the planes at which the PSFs along its leading axis hold");
  table.add(
      "back_projector", options.back_projector, kBackProjectors,
      "The back projector, where wiener_butterworth needs far fewer iterations but amplifies noise more");
  table.include(options.wiener_butterworth,
                {{"alpha", "wiener_alpha"}, {"beta", "butterworth_beta"}, {"order", "butterworth_order"}});
}

void declare(OptionTable& table, TileOptions& options) {
  table.add(
      "tiles", options.use, kTileUses,
      "When to deconvolve in independent tiles, which need little memory but give an approximate result. "
      "With auto, they are used only if the exact iteration does not fit");
  table
      .add("overlap", options.overlap, kCount.list("Z,Y,X", 1, 3),
           "How many voxels a tile reaches beyond what is kept of it")
      .by_default("1.5 times the PSF's width");
}

void declare(OptionTable& table, MultiviewOptions& options) {
  table.add("iterations", options.iterations, kCount,
            "How many iterations are run, each of which visits every view in turn");
  table.add(
      "mode", options.mode, kMultiviewModes,
      "How a view's back projector takes the other PSFs into account, from the slowest to converge to the "
      "fastest");
  table.add("tikhonov", options.tikhonov, kNonNegative.shown_as("WEIGHT"),
            "The weight of Tikhonov's regulariser");
  table
      .add(
          "osem", kOther.shown_as("FACTOR"),
          "The factor on the views' weights, which speeds the iteration up: a number, or min or mean for the "
          "least "
          "or the mean count of overlapping views",
          [&options](const Value& given) {
            if (given.text() != nullptr && !number_in(*given.text())) {
              require(std::ranges::count(kOsemRules.names(), *given.text()) > 0,
                      "a number, min or mean is needed, not \"{}\"", *given.text());
              options.osem_rule = kOsemRules.parse("osem", *given.text());
            } else {
              options.osem = kNumber.read(given).as<double>();
            }
          },
          [&options] {
            return options.osem_rule == OsemRule::given ? Value::of(options.osem)
                                                        : Value::of(kOsemRules.name(options.osem_rule));
          })
      .checked_by([](const Value& factor) { kPositive.check(factor); });
  table.add(
      "start", kArray,
      "The first estimate: fused for the views' blurred weighted mean, average for a constant, or an image",
      [&options](const Value& given) {
        if (given.text() != nullptr) {
          options.start = kMultiviewStarts.parse("start", *given.text());
        } else {
          options.start_image = given.as<ArrayView>();
        }
      },
      [&options] { return Value::of(kMultiviewStarts.name(options.start)); });
  table.add("outside", options.outside, kOutsideRules,
            "The ratio of data to model that the second convolution sees outside the image");
  table
      .add("background", options.backgrounds, kNonNegative.list("NUMBER,..."),
           "The camera's offset, for all views or for each")
      .by_default("what brings the views to one ground");
  table.add(
      "gains", kOther.shown_as("NUMBER,..."),
      "What each view is divided by, or auto for its brightness over the brightest view's where all overlap",
      [&gains = options.gains](const Value& given) {
        gains = given == Value::of("auto")
                    ? std::vector<double>{}
                    : kPositive.list("NUMBER,...").read(given).as<std::vector<double>>();
      },
      [&gains = options.gains] { return gains.empty() ? Value::of("auto") : Value::of(gains); });
  table.add("defects", options.defects, kDefects,
            "Whether each view's hot pixels and cosmic rays are found and left out");
  declare_prepare_psf(table, options.prepare_psf);
  declare_precision(table, options.precision);
}

void declare(OptionTable& table, Blending& blending) {
  table.add("blend_border", blending.border, kNumber.shown_as("VOXELS"),
            "How far inside its faces a raw view's weight reaches 0, in voxels of the result");
  table.add("blend_range", blending.range, kNonNegative.shown_as("VOXELS"),
            "The distance over which a raw view's weight rises from 0 to 1, in voxels of the result");
}

void declare(OptionTable& table, DeskewOptions& options) {
  table.add("shear", options.shear, kNumber.shown_as("PIXELS"),
            "How many pixels the specimen moves along the skew axis from one plane to the next");
  table.add("skew_axis", options.axis, kSkewAxes,
            "The axis along which the specimen moves from one plane to the next");
  table
      .add("angle", options.angle, kNumber.shown_as("DEGREES"),
           "The angle between the light sheet and the coverslip, in degrees")
      .checked_by([](const Value& angle) {
        require(angle.number() > 0 && angle.number() < 90, "an angle between 0 and 90 is needed, not {}",
                angle.spelling());
      });
  table.add("rotate", options.rotate, kFlag,
            "Level the coverslip too, which gives cubic voxels of one pixel's size");
  table.add("fill", options.fill, kNumber, "The value where there is no data, such as the camera's offset");
}

namespace psf {

void declare(OptionTable& table, Optics& optics) {
  table.add("na", optics.na, kPositive, "The objective's numerical aperture");
  table.add("wavelength", optics.wavelength, kPositiveLength, "The wavelength of the emission, in vacuum");
  table.add("immersion_index", optics.immersion_index, kPositive,
            "The immersion medium's refractive index: 1 for air, 1.33 for water, about 1.515 for oil");
  table.add("sample_index", optics.sample_index, kPositive, "The specimen's refractive index")
      .by_default("the immersion's");
  table.add("depth", optics.depth, kLength, "The emitter's distance from the coverslip");
  table
      .add("coverslip", optics.coverslip, kCoverslips,
           "The plane of the stack that is nearest to the coverslip")
      .by_default("last");
}

void declare(OptionTable& table, Sectioning& sectioning) {
  table
      .add("excitation", sectioning.excitation, kPositiveLength, "The wavelength of the excitation in vacuum")
      .by_default("0.92 of the emission's, in a confocal model");
  table.add("pinhole", sectioning.pinhole, kPositive, "The diameter of a confocal pinhole, in Airy units");
  table.add("sheet_thickness", sectioning.sheet_thickness, kPositiveLength,
            "The full width at half maximum of a light sheet");
}

void declare(OptionTable& table, Sampling& sampling) {
  table.add("voxel_size", sampling.voxel_size, kVoxelSize,
            "The image's voxel size as (z, y, x), or as (y, x) for the focal plane alone");
  table.add("shape", sampling.shape, kShape, "The PSF's size in voxels")
      .by_default("it holds the useful part");
  table.add("image_shape", sampling.image_shape, kShape,
            "The image's shape N, which limits the PSF's default size to 2 N - 1");
  table
      .add("oversample", sampling.oversample, kCount,
           "How many samples of the model a pixel has along each side")
      .by_default("5, and more for coarse pixels");
  table.add("recenter", sampling.recenter, kFlag,
            "Put the focus, which an index mismatch moves, on the PSF's central plane");
}

void declare(OptionTable& table, PrepareOptions& options) {
  table.add("background", options.background, kNumber, "The level that is subtracted from the bead's image")
      .by_default("its level far from the cones of light");
  table.add("voxel_size", options.voxel_size, kVoxelSize, "The voxel size of the bead's image");
  table.add("target_voxel_size", options.target_voxel_size, kVoxelSize,
            "The voxel size to which the measured PSF is resampled");
  table.add("shape", options.shape, kShape, "The PSF's size in voxels")
      .by_default("the largest that is measured all round the peak");
}

void declare(OptionTable& table, WienerButterworthOptions& options) {
  table.add("alpha", options.alpha, kPositive,
            "How much the Wiener-Butterworth projector is regularised; smaller is sharper and noisier");
  table
      .add("beta", options.beta, kPositive, "The Wiener-Butterworth projector's gain at the resolution limit")
      .by_default("the PSF's own gain there");
  table.add("order", options.order, kCount,
            "The order of the Wiener-Butterworth projector's low-pass filter");
}

}  // namespace psf

}  // namespace wavefold
