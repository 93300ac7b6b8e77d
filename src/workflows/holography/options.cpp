// The tables of these workflows' options.

#include "core/text.hpp"
#include "wavefold/workflows/holography.hpp"
#include "workflows/tables.hpp"

namespace wavefold::workflows::holo {
namespace {

using namespace kinds;

constexpr const char* kFieldFormats =
    ".npy, .tif, .png, .bmp, or Openholo's .ohc, NAME_re.bmp or NAME_re.bin";
constexpr Kind kLengths = kLength.list("LENGTH,...");

/// It follows the table of `optics`.
void declare_files(OptionTable& table, FileOptions& files, const holography::Optics& optics) {
  table.heading(table["pitch"].heading);
  table["pitch"].help = "The size of a pixel, such as 3.45um, as one length or as (dy, dx)";
  table.add(
      "wavelength", kPositiveLength.list("LENGTH,..."),
      "The wavelength in vacuum, such as 633nm, one for each colour",
      [&files](const Value& given) { files.wavelengths = given.as<std::vector<double>>(); },
      [&] {
        return files.wavelengths.empty() ? Value::of(optics.wavelength) : Value::of(files.wavelengths);
      });
  table.add("magnification", files.magnification, kPositive,
            "The microscope's magnification, which divides `pitch`");
  table.add("config", files.config, kPath.shown_as("FILE.xml"), "Openholo's file of settings")
      .by_default("a pair's NAME.xml");
  table.add("channel", files.channel, kIndex, "Take only this colour, counted from 0 for red");
  table.add("keep_mean", files.keep_mean, kFlag, "Leave the parts of a BMP pair with their offsets");
  static constexpr Choices<io::OhcAxis, 2> kOhcAxes{
      {{{"rows", io::OhcAxis::rows}, {"columns", io::OhcAxis::columns}}}};
  static constexpr Choices<DType, 3> kRawTypes{
      {{{"uint8", DType::uint8}, {"uint16", DType::uint16}, {"float32", DType::float32}}}};
  table
      .add("ohc_x", files.ohc_x, kOhcAxes,
           "What an .ohc file counts as X, which for Openholo's generators is the columns")
      .by_default("what an input's header shows, and rows for an output");
  table.add("raw_shape", files.raw_shape, kCount.list("Y,X", 2, 2),
            "The size of the bare frames on standard input, which the name - stands for");
  table.add("raw_dtype", files.raw_dtype, kRawTypes, "The type of the bare frames on standard input");
}

/// It follows the table of a `holography::ReconstructOptions`.
void declare_recording(OptionTable& table, RecordingOptions& recording) {
  table.heading(table["geometry"].heading);
  add_choice(table["geometry"], "phase_shift", recording.phase_shift);
  table.add("background", recording.background, kImages, table["background"].help);
  take_image(table, "dark", recording.dark);
  table
      .add("shifts", recording.shifts, kNumber.list("DEGREES,..."),
           "The phase step of each frame, in degrees")
      .by_default("even steps");
  table.add("estimate_shifts", recording.estimate_shifts, kFlag,
            "Find the frames' phase steps from the fringes");
}

void declare_form(OptionTable& table, std::optional<holography::Form>& form) {
  table.add("form", form, holography::kForms, "What the result holds of a complex field")
      .by_default("complex, but the amplitude for TIFF and pictures");
}

}  // namespace

void declare(OptionTable& table, ReconstructOptions& options) {
  table.add("output", options.output, kPath,
            "The .tif or .npy file that gets two channels: the amplitude, and the phase in radians");
  table.add("first_frame", options.first_frame, kFlag, "Reconstruct only the first frame");
  table.include(options.method);
  declare_files(table, options.files, options.method.optics);
  declare_recording(table, options.recording);
  table.heading(table["unwrap"].heading);
  table.add("flatten", options.flatten, holography::kSurfaces,
            "The surface that is fitted to the phase's background and subtracted");
  borrow<holography::FlattenOptions>(table, "border", options.border);
  table.add("flatten_mask", options.flatten_mask, kImage,
            "The phase's background is where this mask is above 0.5");
  declare_reporting(table, options.plot, options.overwrite,
                    "the first frame's amplitude, phase and spectrum, and the focus curve,");
  const holography::ReconstructOptions& method = options.method;
  table.only_if(
      {"interval", "metric", "extreme", "roi", "samples"}, [&] { return !method.depth; },
      "`depth` takes the place of the search and its options");
  table.only_if(
      {"border", "flatten_mask"}, [&] { return options.flatten.has_value(); },
      "`border` and `flatten_mask` need `flatten`");
  table.only_if(
      {"padding", "band_limit"}, [&] { return !method.single_fft; },
      "single_fft takes no `padding` or `band_limit`");
  table.only_if(
      {"model", "padding", "band_limit"}, [&] { return !method.depth || method.twin_iterations == 0; },
      "twin iterations use the unpadded angular spectrum, so `model`, `padding` and `band_limit` do not "
      "apply");
}

void declare(OptionTable& table, FocusOptions& options) {
  table.include(options.method, {{"depth", ""},
                                 {"twin_iterations", ""},
                                 {"unwrap", ""},
                                 {"unwrap_method", ""},
                                 {"refocus", ""},
                                 {"heights", ""},
                                 {"moving_background", ""}});
  declare_files(table, options.files, options.method.optics);
  declare_recording(table, options.recording);
  add_choice(table["metric"], "sharpness", options.by_sharpness);
  add_choice(table["metric"], "axis_transform", options.by_axis_transform);
  table["metric"].help += " and the last two are Openholo's searches";
  table.heading(table["metric"].heading);
  table.include(options.sharpness);
  table.add("na", options.na, kPositive,
            "The numerical aperture that weights the frequencies of the axis transform");
  declare_reporting(table, options.plot, options.overwrite,
                    "the amplitude and phase in focus, and the curve,");
  table.only_if(
      {"extreme", "roi", "samples", "model", "padding", "band_limit"},
      [&] { return !options.by_sharpness && !options.by_axis_transform; },
      "sharpness and axis_transform take no `extreme`, `roi`, `samples`, `model`, `padding` or `band_limit`");
  table.only_if(
      {"steps", "threshold"}, [&] { return options.by_sharpness; },
      "`steps` and `threshold` need `metric=\"sharpness\"`");
  table.only_if({"na"}, [&] { return options.by_axis_transform; }, "`na` needs `metric=\"axis_transform\"`");
}

void declare(OptionTable& table, ParticleOptions& options) {
  table.add(
      "output", options.output, kPath.shown_as("FILE.csv"),
      "The file that gets each particle's frame, y, x, z, diameter and score, with lengths in micrometres");
  borrow<holography::ReconstructOptions>(table, "interval", options.interval).by_default("").required().help =
      "The depths between which the particles lie";
  table.include(options.method);
  table.add("background", options.background, kImages, table["background"].help);
  take_image(table, "dark", options.dark);
  table.heading("The optics, where the file does not have them");
  table.include(options.optics);
  declare_files(table, options.files, options.optics);
  declare_reporting(table, options.plot, options.overwrite, "the first frame's particles");
}

void declare(OptionTable& table, PropagateOptions& options) {
  table.add("output", options.output, kPath, formatted("The file that gets the planes: {}", kFieldFormats));
  table.add("z", options.z, kLengths,
            "How far downstream the field is carried, such as 10mm. Several give a stack");
  table.add("depth", options.depth, kLengths,
            "The object's depth, in place of `z`, of which it is the negative");
  table.add("samples", options.samples, kCount,
            "Give this many planes, evenly from the first of two lengths to the last");
  table.include(options.propagation);
  add_choice(table["model"], "single_fft", options.single_fft).help +=
      " and single_fft suits large, far objects";
  declare_form(table, options.form);
  table.add("subtract_mean", options.subtract_mean, kFlag, "Take out the undiffracted light first");
  table.heading("The optics, where the file does not have them");
  table.include(options.optics);
  declare_files(table, options.files, options.optics);
  declare_reporting(table, options.plot, options.overwrite, "the first plane's amplitude and phase");
  table.only_if(
      {"padding", "band_limit"}, [&] { return !options.single_fft; },
      "single_fft takes no `padding` or `band_limit`");
}

void declare(OptionTable& table, ConvertOptions& options) {
  static constexpr Choices<Conversion, 8> kConversions{{{{"same", Conversion::same},
                                                         {"field", Conversion::field},
                                                         {"unwrapped", Conversion::unwrapped},
                                                         {"off_axis", Conversion::off_axis},
                                                         {"hpo", Conversion::hpo},
                                                         {"color", Conversion::color},
                                                         {"fft", Conversion::fft},
                                                         {"ifft", Conversion::ifft}}}};
  table.add("output", options.output, kPath, formatted("The file that gets the result: {}", kFieldFormats));
  table.add(
      "to", options.to, kConversions,
      "The step that is taken, where same changes only the format, field starts from recorded frames, "
      "unwrapped "
      "gives the phase, off_axis suits an amplitude display, hpo keeps horizontal parallax only, and color "
      "compensates a lens's dispersion");
  declare_form(table, options.form);
  table.include(options.method, {{"depth", ""},
                                 {"interval", ""},
                                 {"metric", ""},
                                 {"extreme", ""},
                                 {"roi", ""},
                                 {"samples", ""},
                                 {"model", ""},
                                 {"padding", ""},
                                 {"band_limit", ""},
                                 {"twin_iterations", ""},
                                 {"unwrap", ""},
                                 {"refocus", ""},
                                 {"heights", ""},
                                 {"moving_background", ""}});
  declare_files(table, options.files, options.method.optics);
  declare_recording(table, options.recording);
  table.heading("Openholo's conversions, whose defaults come from `config`");
  table.add("angles", options.angles, kNumber.list("Y,X", 2, 2),
            "The reference wave's tilt for off_axis, in degrees");
  table.add("depth", options.depth, kLength,
            "The object's depth, for a hologram with horizontal parallax only");
  borrow<holography::HpoOptions>(table, "reduction_rate", options.reduction_rate).by_default("1");
  borrow<holography::HpoOptions>(table, "na", options.na);
  table.add("focal_lengths", options.focal_lengths, kLength.list("R,G,B"),
            "The lens's focal length for each colour, such as 25.9mm,25.6mm,25.4mm");
  declare_reporting(table, options.plot, options.overwrite, "the result's first plane");
  table.only_if(
      {"unwrap_method"}, [&] { return options.to == Conversion::unwrapped; },
      "`unwrap_method` needs `to=\"unwrapped\"`");
  table.only_if(
      {"depth", "reduction_rate", "na"}, [&] { return options.to == Conversion::hpo; },
      "`depth`, `reduction_rate` and `na` need `to=\"hpo\"`");
  table.only_if(
      {"geometry", "background", "dark", "phase_only", "shifts", "estimate_shifts", "carrier", "conjugate",
       "radius", "soft", "crop", "periodic", "aberration"},
      [&] { return options.to == Conversion::field; }, "the options of the recording need `to=\"field\"`");
}

}  // namespace wavefold::workflows::holo
