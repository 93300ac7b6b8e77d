// The tables of these workflows' options.

#include "core/elements.hpp"
#include "core/numbers.hpp"
#include "io/stores.hpp"
#include "workflows/deconvolution/model_psfs.hpp"
#include "workflows/tables.hpp"

namespace wavefold::workflows {
namespace {

using namespace kinds;

void declare_output(OptionTable& table, Path& output) {
  table.add("output", output, kPath,
            "The file that gets the result: .tif (for ImageJ), .ome.tif, .ome.zarr, .mrc or .npy");
}

/// The options that every job on a series of volumes ends with.
template <class Options>
void declare_series(OptionTable& table, Options& options) {
  static constexpr Choices<DType, 2> kTypes{{{{"float32", DType::float32}, {"uint16", DType::uint16}}}};
  declare(table, options.image);
  table.heading("The output");
  table.add("dtype", options.storage.dtype, kTypes, "The type of the result's voxels");
  table.add("scale", options.storage.scale, kPositive.shown_as("FACTOR"),
            "A factor that multiplies the whole series before it is rounded to uint16");
  table.include(options.storage.zarr);
  table.only_if(
      {"levels", "zarr_version"}, [&] { return io::is_zarr_output(options.output); },
      "`levels` and `zarr_version` go with an output that ends in .ome.zarr");
  declare_reporting(table, options.plot, options.overwrite, "maximum projections");
}

/// Plain numbers are voxels, and text with a unit is lengths.
void declare_sigma(OptionTable& table, PsfModel& model) {
  const auto store = [&model](const Value& given) {
    const std::string text = given.spelling();
    model.sigma_is_in_voxels = number_in(text.substr(0, text.find(','))).has_value();
    const Kind widths = (model.sigma_is_in_voxels ? kPositive : kPositiveLength).list("Z,Y,X", 1, 3);
    model.sigma = widths.read(given).as<std::vector<double>>();
  };
  const auto load = [&model] {
    if (model.sigma_is_in_voxels) return Value::of(model.sigma);
    std::vector<std::string> lengths;
    lengths.reserve(model.sigma.size());
    for (const double length : model.sigma) lengths.push_back(exact_text(length) + "um");
    return Value::of(lengths);
  };
  table
      .add("sigma", kOther.shown_as("Z,Y,X"),
           "Use a Gaussian PSF with these standard deviations, in voxels or as lengths with a unit", store,
           load)
      .checked_by([&model](const Value& /*widths*/) { kPositive.check(Value::of(model.sigma)); });
}

/// `prefix` starts the names that the workflow might use for something else.
void declare_model(OptionTable& table, PsfModel& model, const std::string& prefix) {
  table.heading("A model PSF");
  table.add(prefix + "model", model.kind, kPsfModels, "The model from which the PSF is computed")
      .by_default("that of the file's modality, or else gibson_lanni");
  table.include(model.optics);
  table.add("wavelength", model.wavelengths, kPositiveLength.list("LENGTH,..."),
            "The wavelength of the emission in vacuum, one for each channel, such as 461nm,520nm");
  for (const char* name : {"na", "immersion_index", "wavelength"}) table[name].by_default("the file's");
  table
      .add("excitation", model.excitations, kPositiveLength.list("LENGTH,..."),
           "The wavelength of a confocal or two-photon microscope's laser, for all channels or for each")
      .by_default("the file's, or else 0.92 of a confocal microscope's emission");
  table
      .add("pinhole", model.pinholes, kPositive.list("NUMBER,..."),
           "The diameter of a confocal pinhole in Airy units, for all channels or for each")
      .by_default("the file's, or else 1");
  borrow<psf::Sectioning>(table, "sheet_thickness", model.sheet_thickness);
  const std::string shape = prefix + "shape";
  table.include(model.sampling, {{"voxel_size", ""}, {"image_shape", ""}, {"shape", shape}});
  declare_sigma(table, model);
}

void declare_skew(OptionTable& table, SkewOptions& skew) {
  using Method = wavefold::DeskewOptions;
  borrow<Method>(table, "angle", skew.angle).by_default(formatted("{}", Method{}.angle));
  table.add("step", skew.step, kLength, "How far the stage moves from one plane to the next")
      .by_default("the image's z spacing");
  borrow<Method>(table, "shear", skew.shear).by_default("it follows from `step`");
  table.add("reverse", skew.reverse, kFlag, "Take the stage as moving the other way");
  borrow<Method>(table, "rotate", skew.rotate);
  Method method;
  table.add("skew_axis", skew.axis, kSkewAxes, OptionTable::of(method)["skew_axis"].help);
}

/// Text names a file or holds numbers. Numbers in any nesting become such text.
void append_matrices(const Value& given, std::vector<std::string>& texts, std::string& numbers) {
  if (given.text() != nullptr) {
    texts.push_back(kPath.read(given).spelling());
  } else if (given.list() != nullptr) {
    for (const Value& item : *given.list()) append_matrices(item, texts, numbers);
  } else if (const auto* matrices = given.object<ArrayView>()) {
    const Array values = copy_to(*matrices, Device::cpu());
    for (std::int64_t i = 0; i < values.size(); ++i) numbers += exact_text(value_at(values, i)) + " ";
  } else {
    numbers += exact_text(kNumber.read(given).as<double>()) + " ";
  }
}

void declare_affines(OptionTable& table, const std::string& name, std::vector<std::string>& texts,
                     std::string help) {
  const auto store = [&texts](const Value& given) {
    std::string numbers;
    append_matrices(given, texts, numbers);
    if (!numbers.empty()) texts.push_back(numbers);
  };
  table.add(name, kOther.shown_as("FILE"), std::move(help), store, [&texts] { return Value::of(texts); })
      .several();
}

void declare_raw_views(OptionTable& table, MultiviewOptions& options) {
  table.heading("Raw views");
  declare_affines(
      table, "affine", options.affine,
      "For each raw view, the 3x4 matrix on (z, y, x, 1) that maps it to the result: 12 numbers, or a file");
  declare_affines(
      table, "affine_xyz", options.affine_xyz,
      "For each raw view, its 3x4 matrix on (x, y, z, 1), as BigStitcher has it: 12 numbers, or a file");
  table.add(
      "bounding_box", kOther.shown_as("BOX"),
      "The part of the common grid that is deconvolved: Z0,Y0,X0,Z1,Y1,X1 (inclusive), a project's box by "
      "name, or all",
      [&box = options.bounding_box](const Value& given) { box = given.spelling(); },
      [&box = options.bounding_box] { return Value::of(box); });
  table
      .add("beads", options.beads, kPath.list("FILE"),
           "For each view, a text file with the positions z y x of beads from which its PSF is extracted")
      .several();
  table.add("bead_label", options.bead_label, kText.shown_as("LABEL"),
            "Extract each view's PSF from the project's interest points with this label");
  table.include(options.blending);
}

}  // namespace

void declare(OptionTable& table, PsfOptions& options) {
  declare_output(table, options.output);
  table.add("like", options.like, kImage, "Make the PSF for the voxel size and the optics of this image");
  table.add("voxel_size", options.voxel_size, kinds::kVoxelSize,
            "The voxel size of the model or of the measured bead, such as 300nm,130nm,130nm");
  declare_model(table, options.model, "");
  table.heading("A measured PSF");
  table.add("measured", options.measured, kImages,
            "An image of one bead, which is cleaned up to give the PSF");
  table.add("beads", options.beads, kPath,
            "A text file with the positions z y x of the measured image's beads, whose patches are summed");
  borrow<psf::PrepareOptions>(table, "background", options.background);
  borrow<psf::PrepareOptions>(table, "target_voxel_size", options.target_voxel_size);
  table.include(options.image,
                {{"voxel_size", ""}, {"axes", ""}, {"dataset", ""}, {"bytes", ""}, {"as_stored", ""}});
  declare_reporting(table, options.plot, options.overwrite, "maximum projections");
  table.only_if(
      {"beads", "background", "target_voxel_size"}, [&] { return !options.measured.empty(); },
      "`beads`, `background` and `target_voxel_size` go with `measured`");
  table.only_if(
      {"depth"}, [&] { return options.measured.empty(); },
      "`depth` goes with a model, and not with `measured`");
}

void declare(OptionTable& table, ConvolveOptions& options) {
  table
      .add("kernel", options.kernel, kImages,
           "The kernel, which is not normalised. Give one for all channels, or one for each")
      .required();
  declare_output(table, options.output);
  table.include(options.method);
  declare_series(table, options);
}

void declare(OptionTable& table, DeconvolveOptions& options) {
  table.add("psf", options.psf, kImages,
            "The PSF: one for all channels, or one for each. Without it, a model is computed from the file's "
            "optics");
  declare_output(table, options.output);
  declare_model(table, options.model, "psf_");
  table["coverslip"].by_default("the one that fits the data better");
  table.add("strata", options.strata, kCount,
            "How many model PSFs are spread over the stack's depth, for a specimen whose index is not the "
            "immersion's");
  table.heading("Richardson-Lucy");
  table.include(options.method, {{"voxel_size", ""}});
  take_image(table, "mask", options.mask);
  table.add(
      "background", kNonNegative.list("NUMBER,..."),
      "The camera's offset in the image's units, for all channels or for each",
      [&options](const Value& given) { options.backgrounds = given.as<std::vector<double>>(); },
      [&each = options.backgrounds, &all = options.method.background] {
        return each.size() > 1 ? Value::of(each) : Value::of(each.empty() ? all : each[0]);
      });
  table.heading("A raw light-sheet stack");
  table.add("deskew", options.deskew, kFlag,
            "Deconvolve with the PSF skewed as the stack is, and then deskew");
  table.add("psf_is_skewed", options.psf_is_skewed, kFlag,
            "Deskew, and take the PSF as measured with the stage moving as it did for the image");
  declare_skew(table, options.skew);
  table.heading("Large volumes");
  table.include(options.tiles);
  declare_series(table, options);
  table.only_if(
      {"psf_shape"}, [&] { return options.method.prepare_psf == true || options.psf.empty(); },
      "`psf_shape` goes with a model or `prepare_psf`");
  table.only_if(
      {"depth", "coverslip", "strata"}, [&] { return options.psf.empty(); },
      "each of `depth`, `coverslip` and `strata` goes with a model, and not with `psf`");
  table.only_if(
      {"prepare_psf", "psf_planes"}, [&] { return !options.psf.empty(); },
      "`prepare_psf` and `psf_planes` go with `psf`");
}

void declare(OptionTable& table, MultiviewOptions& options) {
  table
      .add("psfs", options.psfs, kImages,
           "The PSF of each view, on that view's own grid. Raw views may share one")
      .alias("psf")
      .several();
  declare_output(table, options.output);
  table.add("weights", options.weights, kImages, "The weights of each registered view")
      .by_default("1 where it has data")
      .several();
  declare_raw_views(table, options);
  declare_model(table, options.model, "psf_");
  table.heading("Multi-view Richardson-Lucy");
  table.include(options.method);
  const Option start = table["start"];
  table.add(
      "start", kImage.shown_as("NAME|FILE"), start.help,
      [&options, start](const Value& given) {
        if (given.text() != nullptr && !Path(*given.text()).has_extension()) return start.store(given);
        options.start = given.as<Input>();
      },
      [&options, start] { return options.start.empty() ? start.load() : Value::of(options.start); });
  declare_series(table, options);
  table.only_if(
      {"depth"}, [&] { return options.psfs.empty(); }, "`depth` goes with a model, and not with `psfs`");
}

void declare(OptionTable& table, DeskewOptions& options) {
  declare_output(table, options.output);
  declare_skew(table, options.skew);
  borrow<wavefold::DeskewOptions>(table, "fill", options.fill);
  declare_series(table, options);
}

}  // namespace wavefold::workflows
