// The tables of the field's options.

#include "wavefold/options.hpp"

#include "core/text.hpp"
#include "wavefold/holography.hpp"

namespace wavefold::holography {
namespace {

using namespace kinds;

/// From "Y0:Y1,X0:X1".
Box region_from(const Value& given) {
  const std::string text = given.spelling();
  const std::vector<std::string_view> axes = words_of(text, ",");
  Box box;
  for (const std::string_view axis : axes) {
    const std::vector<std::string_view> ends = words_of(axis, ":");
    require(axes.size() == 2 && ends.size() == 2, "Y0:Y1,X0:X1 is needed, as in 10:90,20:100, not \"{}\"",
            text);
    const Value both = kIndex.list("", 2, 2).read(Value::of(ends));
    kIndex.check(both);
    const auto [first, end] = both.as<std::array<int, 2>>();
    box.origin.push_back(first);
    box.shape.push_back(end - first);
  }
  return box;
}

Value region_text(const std::optional<Box>& box) {
  if (!box || box->origin.size() != 2 || box->shape.size() != 2) return {};
  const auto& [origin, shape] = *box;
  return Value::of(
      formatted("{}:{},{}:{}", origin[0], origin[0] + shape[0], origin[1], origin[1] + shape[1]));
}

void add_moving_background(OptionTable& table, int& frames) {
  table.add(
      "moving_background", frames, kIndex,
      "Take each in-line frame's background to be the median of this many frames about it, unless this is 0");
}

}  // namespace

void declare(OptionTable& table, Optics& optics) {
  table.add("pitch", optics.pitch, kPositiveLength.list("LENGTH|DY,DX", 1, 2),
            "The size of a pixel in the sample's plane, as one length or as (dy, dx)");
  table.add("wavelength", optics.wavelength, kPositiveLength, "The light's wavelength in vacuum");
  table.add("index", optics.index, kPositive, "The medium's refractive index");
  table
      .add("source_distance", optics.source_distance, kPositiveLength,
           "The distance from a point source to the sensor")
      .by_default("the beam is collimated");
}

void declare(OptionTable& table, Propagation& propagation) {
  table.add("model", propagation.model, kModels,
            "How the field is propagated, where fresnel is the paraxial approximation");
  table.add(
      "padding", propagation.padding, kPaddings,
      "What surrounds the field while it is propagated. The mean is that of its outermost pixels, zero suits "
      "only a dark surround, and none makes it periodic");
  table
      .add("band_limit", propagation.band_limit, kAnswer,
           "Whether the frequencies that would alias are dropped")
      .by_default("if the field is padded");
}

void declare(OptionTable& table, PropagateOptions& options) {
  table.include(options.propagation);
  table.add("form", options.form, kForms, "What the result holds of the field");
}

void declare(OptionTable& table, FocusOptions& options) {
  table.add("metric", options.metric, kMetrics,
            "How the focus is found, where auto needs no scan and gives a verdict, and the others are scores "
            "of sharpness");
  table
      .add("extreme", options.extreme, kExtremes,
           "Which extreme of the metric is the focus, as clear cells have the minimum of gradient and tamura")
      .by_default("max");
  table
      .add(
          "roi", kOther.shown_as("Y0:Y1,X0:X1"),
          "The region of the frame whose sharpness is scored, in pixels",
          [&options](const Value& given) { options.roi = region_from(given); },
          [&options] { return region_text(options.roi); })
      .by_default("all of it");
  table.add("samples", options.samples, kCount, "How many depths are scanned before the best is refined")
      .by_default("41");
  table.include(options.propagation);
}

void declare(OptionTable& table, SharpnessOptions& options) {
  table.add("steps", options.steps, kCount, "The sharpness search divides its interval into this many steps");
  table.add("threshold", options.threshold, kNonNegative,
            "The least difference between pixels that the sharpness search counts");
}

void declare(OptionTable& table, HpoOptions& options) {
  table.add("reduction_rate", options.reduction_rate, kPositive,
            "The share of the aperture that y keeps in a hologram with horizontal parallax only");
  table.add("na", options.na, kPositive, "The numerical aperture of a hologram with horizontal parallax only")
      .by_default("the field's width over twice the depth");
}

void declare(OptionTable& table, Background& background) {
  table.add("background", background.frames, kComplexArray,
            "Frames with no object, whose mean divides the field");
  table.add("dark", background.dark, kComplexArray,
            "Frames with no light, whose mean is subtracted from the frames and the background");
  table.add("phase_only", background.phase_only, kFlag,
            "Divide by the background's phase alone, as suits a speckled background");
}

void declare(OptionTable& table, Sideband& sideband) {
  table
      .add("carrier", sideband.carrier, kNumber.list("FY,FX", 2, 2),
           "The frequency of the off-axis fringes, in cycles per pixel")
      .by_default("it is found, in the background if there is one");
  table
      .add_switch(
          "conjugate", sideband.conjugate,
          "Take the conjugate field, from the opposite sideband, which negates the phase and the depth")
      .by_default("if a clear object would else be negative, or the focus outside the interval");
  table.add("radius", sideband.radius, kPositive, "The radius of the sideband, in cycles per pixel")
      .by_default("a third of the carrier");
  table.add("soft", sideband.soft, kFlag, "Blur the sideband's edge by a fifth of its radius");
  table.add("crop", sideband.crop, kFlag,
            "Keep only as many pixels as the sideband needs, over the same extent, which is far quicker");
  table.add("periodic", sideband.periodic, kFlag,
            "Demodulate without padding or fits, for frames that truly repeat, as simulated ones do");
  table.add("aberration", sideband.aberration, kAberrations,
            "Whether a spherical or astigmatic wave is fitted to the background and taken out. A lens that "
            "fills the frame needs none");
}

void declare(OptionTable& table, TwinOptions& options) {
  table.add("iterations", options.iterations, kCount, "How many times the twin image is suppressed");
  table.add("support", options.support, kArray,
            "The object is taken to be clear where this is not above 0.5");
}

void declare(OptionTable& table, FlattenOptions& options) {
  table.add("surface", options.surface, kSurfaces,
            "The surface that is fitted to the phase's background and subtracted");
  table.add("mask", options.mask, kArray, "The phase's background is where this mask is above 0.5");
  table
      .add("border", options.border, kCount.shown_as("PIXELS"),
           "Without a mask, the phase's background is this many pixels along each side")
      .by_default("a tenth of the shorter side");
}

void declare(OptionTable& table, ReconstructOptions& options) {
  table.heading("The optics, where the file does not have them");
  table.include(options.optics);
  table.heading("The recording");
  table.add("geometry", options.geometry, kGeometries,
            "How the frames were recorded, where auto is field for complex ones, off_axis if a sideband "
            "stands out, "
            "and else in_line");
  table.include(options.background);
  add_moving_background(table, options.moving_background);
  table.include(options.sideband);
  table.heading("The focus");
  table.add("depth", options.depth, kLength, "The object's depth, which is positive if it lies upstream")
      .by_default("it is found");
  table
      .add("interval", options.interval, kLength.list("LOW,HIGH", 2, 2),
           "The depths between which the focus is sought")
      .by_default("any, but in line only upstream")
      .checked_by([](const Value& ends) {
        require(ends.list()->front() != ends.list()->back(),
                "two different lengths are needed, as in 5um,30um");
      });
  table.add("refocus", options.refocus, kAnswer,
            "Whether the depth that was found follows a series of frames");
  table.add("heights", options.heights, kLength.list("LENGTH,..."),
            "The depth of each frame of an in-line stack, which together give the phase of a dense object");
  table.include(options.focus);
  add_choice(table["model"], "single_fft", options.single_fft).help +=
      " and single_fft suits large, far objects at a given depth";
  table.heading("The phase");
  table.add("twin_iterations", options.twin_iterations, kIndex,
            "How many iterations remove an in-line hologram's twin image, such as 50. Without them its phase "
            "is not "
            "the object's, and stays wrapped");
  table.add("unwrap", options.unwrap, kFlag, "Unwrap the phase");
  table.add("unwrap_method", options.unwrap_method, kUnwrapMethods,
            "How the phase is unwrapped, where least_squares is quicker but spreads errors from dark or "
            "noisy parts");
}

void declare(OptionTable& table, ParticleOptions& options) {
  table.include(options.background, {{"phase_only", ""}});
  add_moving_background(table, options.moving_background);
  table.add("threshold", options.threshold, kPositive, "The least contrast of a particle's shadow")
      .by_default("0.3, half the darkest one's, or 6 deviations, whichever is most");
}

}  // namespace wavefold::holography
