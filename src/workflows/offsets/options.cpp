// The table of this workflow's options.

#include <cmath>

#include "core/text.hpp"
#include "wavefold/workflows/offsets.hpp"
#include "workflows/tables.hpp"

namespace wavefold::workflows {
namespace {

using namespace kinds;

std::optional<double> nodata_from(const Value& given) {
  const std::string word = lowercase(given.spelling());
  if (word == "none") return {};
  return word == "nan" ? NAN : kNumber.read(given).as<double>();
}

void declare_images(OptionTable& table, PairOptions& images) {
  table.heading("The images (a second value is for the secondary)");
  table.add("band", images.band, kCount.list("N[,N]", 1, 2), "Which band of the files is matched, from 1")
      .by_default("the first");
  table
      .add("dataset", images.dataset, kText.list("NAME[,NAME]", 1, 2),
           "Which dataset of an HDF5 file is matched, such as HV or frequencyB/HH")
      .by_default("frequencyA/HH");
  table
      .add(
          "nodata", kOther.list("VALUE[,VALUE]", 1, 2),
          "Samples of this value are left out, besides any fill that is found. With none, only masks and NaN "
          "hide samples",
          [&images](const Value& given) {
            images.nodata.clear();
            for (const Value& item : *given.list()) images.nodata.push_back(nodata_from(item));
          },
          [&images] {
            Value::List values;
            for (const std::optional<double> own : images.nodata)
              values.push_back(own && !std::isnan(*own) ? Value::of(*own) : Value::of(own ? "nan" : "none"));
            return Value::of(values);
          })
      .by_default("what each file says");
  table.add("reference_mask", images.reference_mask, kImage,
            "The reference's samples are left out where this is 0");
  table.add("secondary_mask", images.secondary_mask, kImage,
            "The secondary's samples are left out where this is 0");
  table.add("ignore_spacing", images.ignore_spacing, kFlag,
            "Match radar files even if their stated pixel spacings differ");
}

void declare_isce(OptionTable& table, IsceOptions& isce) {
  constexpr Kind kSwitch = kAnswer.shown_as("0|1");
  table.heading(
      R"(As in ISCE's cuDenseOffsets.py, whose defaults are `estimator="ampcor"` and `deramp="magnitude"`)");
  table
      .add("outprefix", isce.outprefix, kPath.shown_as("TEXT"),
           "The base of the outputs' names, in place of `output`. Its folder is made")
      .alias("op");
  table
      .add("outsuffix", isce.outsuffix, kText.shown_as("TEXT"),
           "Text that is added to the base of the outputs' names")
      .alias("os");
  table.add("gross", isce.gross, kSwitch, "Whether `gross_file` is used");
  table
      .add("merge_gross_offset", isce.merge_gross_offset, kSwitch,
           "Whether the offsets in the .bip file include the gross offset")
      .by_default("0")
      .alias("mg");
  table.add("full_geom", isce.full_geom, kPath.shown_as("DIR"),
            "A folder with lat.rdr.full and the like, which are sampled at the windows' centres");
  table.add("out_geom", isce.out_geom, kPath.shown_as("DIR"),
            "The folder that gets the samples of `full_geom`");
}

}  // namespace

void declare(OptionTable& table, VelocityOptions& options) {
  table.add("time_span", options.time_span, kDays,
            "The time from the reference to the secondary, such as 16d, which gives velocities in m/day");
  table.add("pixel_size", options.pixel_size, kMeters.list("R,C", 1, 2),
            "The size of a pixel, such as 14m,2.3m, for velocities along rows and columns. It takes the "
            "place of a map");
  table.add(
      "distances", options.distances, kDistances,
      "Whether velocities are in metres on the ground, or in the map's own, which its projection stretches");
}

void declare(OptionTable& table, OffsetsOptions& options) {
  table.add("output", options.output, kPath.shown_as("NAME"),
            "Where the offsets go: NAME.tif for a GeoTIFF, NAME.nc for NetCDF, NAME.npy, or the base of "
            "ISCE's .bip files");
  table.include(options.method);
  take_image(table, "stable_mask", options.stable_mask);
  allow_file(
      table, "centers", options.centers,
      "A text file with the row and column of one window's centre on each line, in place of a regular grid");
  table.heading(table["window"].heading);
  table.add("first_center", options.first_center, kIndex.list("R,C", 1, 2),
            "The centre of the first window, in place of `start`. It stays put when `window` changes");
  table
      .add("gross_file", options.gross_file, kImage,
           "A pair of whole pixels for each window, which is added to the gross offset: raw int32, or .npy")
      .alias("gf");
  declare_images(table, options.images);
  table.heading("Further results (the raw offsets are always kept)");
  table.add("reject_outliers", options.reject_outliers, kFlag, "Mark outliers by the normalised-median test");
  table.include(
      options.outliers,
      {{"threshold", "outlier_threshold"}, {"noise", "outlier_noise"}, {"radius", "outlier_radius"}});
  table.include(options.velocity);
  table.add("resampled", options.resampled, kPath,
            "A .tif or .npy file for the secondary, as the offsets move it onto the reference");
  declare_reporting(table, options.plot, options.overwrite,
                    "the offsets over the image, with their quality and why windows failed,");
  declare_isce(table, options.isce);
}

}  // namespace wavefold::workflows
