// The tables of these workflows' options.

#include "core/text.hpp"
#include "wavefold/workflows/compare.hpp"
#include "workflows/tables.hpp"

namespace wavefold::workflows {
namespace {

using namespace kinds;

constexpr Kind kStarFile = kPath.shown_as("FILE.star");

void declare_maps(OptionTable& table, MapOptions& maps, bool writes_maps) {
  static constexpr Choices<DType, 2> kTypes{{{{"float32", DType::float32}, {"float16", DType::float16}}}};
  table.heading("The files");
  table.add("pixel_size", maps.pixel_size, kAngstroms,
            "A pixel size that replaces that of every file, such as 1.06A");
  table.add(OptionTable::of(maps.open)["bytes"]);
  if (writes_maps) table.add("dtype", maps.dtype, kTypes, "The type of the maps that are written");
}

/// It follows the table of a `compare::Filter`.
void declare_filtering(OptionTable& table, FilterOptions& filtering) {
  table.heading(table["tilt_range"].heading);
  if (table.find("weight") != nullptr) take_image(table, "weight", filtering.weight);
  table.add("tilts", filtering.tilts, kPath.list("FILE"),
            "The tilts, in place of `tilt_range`: a file of RELION 5, Warp, IMOD, AreTomo, SerialEM or "
            "STOPGAP, or a list of angles. Give several for one series, or named after each series");
  table.add("flip_tilts", filtering.flip_tilts, kFlag,
            "Negate the tilt angles, on whose sign programs disagree");
  table.add("low_pass", filtering.low_pass, kAngstroms,
            "The finest detail that counts, such as 30A, in place of `band`");
  table.add("high_pass", filtering.high_pass, kAngstroms,
            "The coarsest detail that counts, in place of `band`");
}

void declare_tomogram_names(OptionTable& table, std::vector<std::string>& names) {
  table.add("tomogram_name", names, kText.list("NAME"), "Each tomogram's name in STAR files")
      .by_default("from its file's name");
}

void declare_picks(OptionTable& table, PickOptions& picks) {
  table.add("tomogram", picks.tomograms, kImages,
            "The tomogram in which a STAR file's picks lie. Give each of several, named as in that file");
  table.add("coordinate_size", picks.coordinate_size, kAngstroms, "The unit of rlnCoordinateX")
      .by_default("the STAR file's pixel size, or else the tomogram's");
  declare_tomogram_names(table, picks.tomogram_names);
}

void declare_rotations(OptionTable& table, Path& rotations, compare::Convention& convention) {
  allow_file(
      table, "rotations", rotations,
      "The rotations to try, in place of those of `step`: a STAR file, or a text file with three angles on "
      "each line");
  table.add("convention", convention, compare::kConventions,
            "Whose Euler angles are written, and read from a text file");
}

/// Particles in files are volumes, so two sizes would leave an axis to a guess.
void refuse_two_sizes(Option& option) {
  option.store = [store = option.store](const Value& sizes) {
    require(sizes.list()->size() != 2, "one number or Z,Y,X is needed, not \"{}\"", sizes.spelling());
    store(sizes);
  };
}

void declare_grid(OptionTable& table, AlignOptions& options) {
  table.add("grid", options.grid, kFlag,
            "Try the rotations of EMAN2's grid aligner, not those of its sphere aligner");
  for (auto* range = options.grid_ranges.data(); const char* angle : {"az", "alt", "phi"}) {
    table
        .add(
            angle, kNumber.list("FIRST,END,STEP", 3, 3),
            formatted("The range of {} in EMAN2's grid, in degrees", angle),
            [range](const Value& given) {
              *range = std::make_from_tuple<compare::AngleGrid::Range>(given.as<std::array<double, 3>>());
            },
            [range] { return *range ? Value::of(std::bit_cast<std::array<double, 3>>(**range)) : Value(); })
        .by_default("all of it");
    ++range;
  }
}

void declare_mask(OptionTable& table, FscOptions& options) {
  table.heading("The mask, whose effect is corrected by phase randomisation");
  table.add(
      "mask", kImage.shown_as("FILE|auto"),
      "A mask in [0, 1] that multiplies the maps, or auto to make one from their mean",
      [&options](const Value& given) {
        options.auto_mask = given == Value::of("auto");
        options.mask = options.auto_mask ? Input() : given.as<Input>();
      },
      [&options] { return options.auto_mask ? Value::of("auto") : Value::of(options.mask); });
  table.include(options.masking, {{"threshold", "mask_threshold"},
                                  {"low_pass", "mask_low_pass"},
                                  {"extend", "mask_extend"},
                                  {"edge", "mask_edge"}});
  table.add("mask_low_pass", options.masking.low_pass, kAngstroms,
            "The resolution to which the mean map is filtered before the automatic mask's threshold");
  table.add("save_mask", options.save_mask, kPath, "Write the mask to this file");
  table.include(options.method, {{"pixel_size", ""}, {"mask", ""}});
}

}  // namespace

void declare(OptionTable& table, CompareOptions& options) {
  borrow<compare::DotOptions>(table, "mask", options.mask).kind = kImage;
  table.add(
      "score", kText.list("NAME,..."), "The scores that are computed, of ccc, dot, ccc_tomo and fsc_tomo",
      [&options](const Value& given) {
        options.scores.clear();
        for (const std::string& name : given.as<std::vector<std::string>>()) {
          require(name != "constrained", "\"constrained\" is a score of align, and not of compare");
          options.scores.push_back(compare::kScores.parse("score", name));
        }
      },
      [&options] {
        std::vector<std::string> names;
        names.reserve(options.scores.size());
        for (const compare::Score score : options.scores) names.push_back(compare::kScores.name(score));
        return Value::of(names);
      });
  borrow<compare::DotOptions>(table, "normalize", options.normalize);
  table.heading("For the score fsc_tomo");
  table.include(options.filter, {{"weight", ""}, {"ctf", ""}});
  declare_filtering(table, options.filtering);
  borrow<compare::FscTomoOptions>(table, "sigmas", options.sigmas);
  declare_maps(table, options.maps, false);
  declare_reporting(table, options.plot, options.overwrite, "the maps' central sections");
}

void declare(OptionTable& table, FscOptions& options) {
  table.heading("The curve");
  table
      .add("counting", options.counting, compare::kCountings,
           "How the stored half of the spectrum is weighted, as the whole sphere or as RELION or EMAN2 do")
      .by_default("full, but relion with a mask, a sharpened map, STAR or XML");
  borrow<compare::FscOptions>(table, "width", options.width);
  borrow<compare::AlignOptions>(table, "symmetry", options.symmetry).help += ", for the half-bit level";
  table.add("diameter", options.diameter, kAngstroms, "The particle's diameter, for the half-bit level");
  table.add("table", options.table, kPath, "Write the curves to this file as columns of text");
  table.add("star", options.star, kPath, "Write the curves to this STAR file, as RELION does");
  table.add("xml", options.xml, kPath, "Write the curve to this XML file, for the EMDB");
  declare_mask(table, options);
  table.heading("Sharpening");
  table.add("sharpen", options.sharpen, kPath,
            "Write the sharpened mean map to this file, and with a mask also to NAME_masked");
  table.include(options.sharpening);
  table.heading("Local resolution");
  table.add("local_resolution", options.local_resolution, kPath,
            "Write a map of the local resolution, in Å, to this file");
  table.add("local_filter", options.local_filter, kPath,
            "Write the mean map to this file, filtered to its local resolution and sharpened");
  borrow<compare::LocalOptions>(table, "sampling", options.local.sampling);
  borrow<compare::LocalOptions>(table, "worst", options.local.worst);
  declare_maps(table, options.maps, true);
  declare_reporting(table, options.plot, options.overwrite, "the curves");
  const auto filters = [&] { return !options.local_filter.empty(); };
  table.only_if(
      {"mask_threshold", "mask_low_pass", "mask_extend", "mask_edge"}, [&] { return options.auto_mask; },
      "`mask_threshold`, `mask_low_pass`, `mask_extend` and `mask_edge` need `mask=\"auto\"`");
  table.only_if(
      {"save_mask", "force_mask", "randomize_from"},
      [&] { return options.auto_mask || !options.mask.empty() || options.method.mask; },
      "`save_mask`, `force_mask` and `randomize_from` need `mask`");
  table.only_if({"low_pass"}, [&] { return !options.sharpen.empty(); }, "`low_pass` needs `sharpen`");
  table.only_if(
      {"bfactor", "fit_from"}, [&, filters] { return !options.sharpen.empty() || filters(); },
      "`bfactor` and `fit_from` need `sharpen` or `local_filter`");
  table.only_if(
      {"sampling", "worst"}, [&, filters] { return !options.local_resolution.empty() || filters(); },
      "`sampling` and `worst` need `local_resolution` or `local_filter`");
}

void declare(OptionTable& table, AlignOptions& options) {
  table.add("reference", options.reference, kImage, "The map to which the particles are aligned").required();
  table
      .add("output", options.output, kStarFile,
           "The file that gets the poses and scores, with the input's other columns")
      .checked_by(ends_in(".star"));
  declare_picks(table, options.picks);
  table.add("invert", options.invert, kFlag, "Invert the reference's contrast");
  table.add("mirror", options.mirror, kFlag, "Mirror the reference and its mask along their first axis");
  table.heading("The search");
  table.include(options.method);
  table["max_angle"].help =
      "How far a particle may turn from its pose in the STAR file, where 180 is any pose";
  take_image(table, "mask", options.mask);
  declare_rotations(table, options.rotations, options.convention);
  declare_grid(table, options);
  declare_filtering(table, options.filtering);
  declare_maps(table, options.maps, false);
  declare_reporting(table, options.plot, options.overwrite,
                    "the first particle beside the reference in its pose");
  refuse_two_sizes(table["search"]);
}

void declare(OptionTable& table, AverageOptions& options) {
  table.add("output", options.output, kPath, "The file that gets the average");
  declare_picks(table, options.picks);
  table.add("box", options.box, kShape.shown_as("N|Z,Y,X"),
            "The box that is cut from the tomogram around each pick");
  borrow<compare::AverageOptions>(table, "symmetry", options.method.align.symmetry);
  borrow<compare::AverageOptions>(table, "floor", options.method.floor);
  table.add("rescale", options.rescale, kFlag,
            "Bring tomograms to one grey scale, if their deviations differ by over a factor of 2");
  table.heading("Two independent halves (by rlnRandomSubset, or else alternating)");
  table.add("halves", options.halves, kFlag, "Also write NAME_half1 and NAME_half2, and report their FSC");
  table.include(options.method, {{"subsets", ""}, {"symmetry", ""}, {"floor", ""}});
  table["iterations"].help += ". The poses go to NAME.star";
  take_image(table, "mask", options.mask);
  declare_filtering(table, options.filtering);
  declare_maps(table, options.maps, true);
  declare_reporting(table, options.plot, options.overwrite, "the average's central sections");
  refuse_two_sizes(table["search"]);
  table.only_if(
      {"max_angle", "step", "search", "mask"}, [&] { return options.method.iterations > 0; },
      "`max_angle`, `step`, `search` and `mask` need `iterations`");
  table.only_if(
      {"validate"}, [&] { return options.halves || options.method.iterations > 0; },
      "`validate` needs `halves` or `iterations`");
}

void declare(OptionTable& table, MatchOptions& options) {
  static constexpr Choices<PicksFor, 4> kLayouts{{{{"relion3", PicksFor::relion3},
                                                   {"relion4", PicksFor::relion4},
                                                   {"relion5", PicksFor::relion5},
                                                   {"warp", PicksFor::warp}}}};
  static constexpr Choices<PicksFor, 2> kVersions{{{{"4", PicksFor::relion3}, {"5", PicksFor::relion5}}}};
  table
      .add("template", options.particle, kImage,
           "The template: a map of any pixel size with the particle's centre at its voxel n / 2, or a PDB or "
           "mmCIF file")
      .required();
  table.add("output", options.output, kStarFile, "The file that gets the picks").checked_by(ends_in(".star"));
  table.heading("The search");
  table.include(options.method);
  take_image(table, "mask", options.mask);
  table["step"].help += ", where 0 tries only the template as it is";
  table.heading(table["step"].heading);
  borrow<compare::MatchOptions>(table, "diameter", options.diameter).kind = kAngstroms;
  table.add("tomogram_mask", options.tomogram_masks, kImages,
            "A tomogram is searched only where its mask is above 0.5, or has the higher of just two values");
  declare_rotations(table, options.rotations, options.convention);
  table.add("reuse_score", options.reuse_score, kImage,
            "Pick again from these scores, which `save_score` wrote in the same search");
  table.add("reuse_index", options.reuse_index, kImage, "The map that `save_index` wrote, for `reuse_score`");
  declare_filtering(table, options.filtering);
  table.heading("The results");
  table.add("picks_for", options.picks_for, kLayouts, "The program whose columns the picks have");
  table.add(
      "relion", kText.shown_as("4|5"),
      "The picks have the columns of relion3 with 4, and those of relion5 with 5",
      [&options](const Value& version) { options.picks_for = kVersions.parse("relion", version.spelling()); },
      [] { return Value(); });
  table
      .add("coordinate_size", options.coordinate_size, kAngstroms,
           "The size of an unbinned pixel, which is RELION 4's unit")
      .by_default("from `tilts`");
  declare_tomogram_names(table, options.tomogram_names);
  table.add("save_template", options.save_template, kPath,
            "Write the template to this file, at the tomogram's pixel size");
  table.add("save_score", options.save_score, kPath, "Write each voxel's best score to this file");
  table.add("save_index", options.save_index, kPath,
            "Write the number of each voxel's best rotation, from 0, to this file");
  table.add("save_rotations", options.save_rotations, kPath,
            "Write the rotations that were tried to this file, in order, with three angles on each line");
  declare_maps(table, options.maps, true);
  declare_reporting(table, options.plot, options.overwrite,
                    "the picks on the tomogram, and their scores with the cut-off");
}

}  // namespace wavefold::workflows
