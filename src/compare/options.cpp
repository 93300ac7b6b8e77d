// The tables of the field's options.

#include "wavefold/options.hpp"

#include "core/elements.hpp"
#include "core/text.hpp"
#include "wavefold/compare.hpp"

namespace wavefold::compare {
namespace {

using namespace kinds;

constexpr Kind kAngle = kNonNegative.shown_as("DEGREES");
constexpr Kind kDistance = kNonNegative.shown_as("VOXELS");

void add_tilt_range(OptionTable& table, const std::string& name, std::optional<TiltRange>& range,
                    const std::string& help) {
  table
      .add(
          name, kNumber.list("LOW,HIGH", 2, 2), help,
          [&range](const Value& ends) {
            range = std::make_from_tuple<TiltRange>(ends.as<std::array<double, 2>>());
          },
          [&range] { return range ? Value::of(std::array{range->low, range->high}) : Value(); })
      .checked_by([](const Value& ends) {
        const auto [low, high] = ends.as<std::array<double, 2>>();
        require(low < high, "LOW,HIGH is needed, not \"{}\"", ends.spelling());
      });
}

void add_symmetry(OptionTable& table, std::string& symmetry, std::string_view help) {
  table.add("symmetry", symmetry, kText.shown_as("GROUP"), formatted("{}, such as C3, D7, T, O or I", help))
      .checked_by([](const Value& name) { symmetry_group(name.spelling()); });
}

void add_rotations(OptionTable& table, std::vector<Matrix>& rotations) {
  table.add(
      "rotations", kArray,
      "The rotations to try, as matrices of shape (n, 3, 3), in place of those of `step`",
      [&rotations](const Value& given) {
        const Array all = copy_to(given.as<ArrayView>(), Device::cpu());
        const Shape& shape = all.shape();
        require(
            shape.size() >= 2 && all.size() > 0 && (shape == Shape{3, 3} || shape == Shape{shape[0], 3, 3}),
            "the shape (n, 3, 3) with n at least 1 is needed, not {}", shape_text(shape));
        rotations.resize(all.size() / 9);
        for (std::int64_t i = 0; i < all.size(); ++i) rotations[i / 9][i / 3 % 3][i % 3] = value_at(all, i);
      },
      [] { return Value(); });
}

void add_seed(OptionTable& table, std::uint64_t& seed) {
  table.add("seed", seed, kIndex, "The seed of the random phases");
}

}  // namespace

void declare(OptionTable& table, Filter& filter) {
  add_tilt_range(
      table, "tilt_range", filter.tilt_range,
      "The lowest and highest tilt in degrees, which leave the missing wedge. The beam runs along z and "
      "the tilt axis along y");
  table.add(
      "band", kNonNegative.list("LOW,HIGH", 1, 4),
      "The lowest and highest frequency that count, in cycles per voxel. The widths of the cosine edges "
      "outside "
      "them may follow, and are otherwise 0.03 and 0.05",
      [&filter](const Value& given) {
        const auto parts = given.as<std::vector<double>>();
        require(parts.size() % 2 == 0, "2 or 4 numbers are needed, not \"{}\"", given.spelling());
        filter.band =
            parts.size() == 2 ? Band{parts[0], parts[1]} : Band{parts[0], parts[1], parts[2], parts[3]};
      },
      [&band = filter.band] { return band ? Value::of(std::array{band->low, band->high}) : Value(); });
  table.add("weight", filter.weight, kArray,
            "Weights in Fourier space, such as the CTF, with the zero frequency at index 0: all of the "
            "spectrum, or "
            "its stored half");
  table.add(
      "tilts", kOther, "The tilt series, in place of `tilt_range`. Its doses and defoci weight each image",
      [&filter](const Value& given) {
        const Value::List* parts = given.list();
        require(parts != nullptr && parts->size() == 7, "a TiltSeries is needed, not \"{}\"",
                given.spelling());
        const auto numbers = [&](int i) {
          return parts->at(i).is_none() ? std::vector<double>()
                                        : kNumber.list("").read(parts->at(i)).as<std::vector<double>>();
        };
        const auto number = [&](int i) {
          return parts->at(i).is_none() ? 0 : kNumber.read(parts->at(i)).as<double>();
        };
        filter.tilts = {numbers(0), numbers(1), numbers(2), number(3), number(4), number(5), number(6)};
      },
      [] { return Value(); });
  table.add(
      "ctf", filter.ctf, kCtfs,
      "Whether the tomogram's phases were flipped, where the tilts have defoci. Matching can find that out");
}

void declare(OptionTable& table, DotOptions& options) {
  table.add("mask", options.mask, kArray, "A voxel counts where this mask is above 0.5");
  table.add("normalize", options.normalize, kFlag,
            "Make the score dot the cosine of the angle between the images");
  table
      .add("width", options.width, kCount, "The length of the last axis of the images that spectra came from")
      .by_default("even");
}

void declare(OptionTable& table, Normalization& options) {
  table.add("mean", options.mean, kNumber, "The value that is subtracted").by_default("the image's mean");
  table.add("divisor", options.divisor, kNumber, "The value by which the difference is divided")
      .by_default("the image's standard deviation");
  table.add("mask", options.mask, kArray,
            "The mean and the deviation are measured where this mask is above 0.5");
}

void declare(OptionTable& table, CccTomoOptions& options) {
  table.add("mask", options.mask, kArray,
            "Outside this mask each image counts as its mean within, or as 0 without `normalize`");
  table.add("normalize", options.normalize, kFlag, "Give the correlation as a z-score among all shifts");
}

void declare(OptionTable& table, FscTomoOptions& options) {
  table.add("mask", options.mask, kArray, "Outside this mask each image counts as its mean within");
  table.add("floor_a", options.floor_a, kNonNegative, "The power that a Fourier coefficient of a must exceed")
      .by_default("from the missing wedge, or 0 without one");
  table.add("floor_b", options.floor_b, kNonNegative, "The power that a Fourier coefficient of b must exceed")
      .by_default("from b's missing wedge, or a's floor without one");
  add_tilt_range(table, "tilt_range", options.tilt_range_a, "The lowest and highest tilt of a, in degrees");
  add_tilt_range(table, "tilt_range_b", options.tilt_range_b, "The lowest and highest tilt of b, in degrees");
  table.add("sigmas", options.sigmas, kNonNegative,
            "For the score fsc_tomo, how many deviations an amplitude must lie above the mean in the missing "
            "wedge");
  table.add(
      "band", kNumber.list("LOW,HIGH", 2, 2),
      "Only frequencies strictly between these count, in cycles per voxel",
      [&options](const Value& ends) {
        std::tie(options.low, options.high) = std::tuple_cat(ends.as<std::array<double, 2>>());
      },
      [&options] { return Value::of(std::array{options.low, options.high}); });
}

void declare(OptionTable& table, FscOptions& options) {
  table.add("counting", options.counting, kCountings,
            "How the stored half of the spectrum is weighted, as the whole sphere or as RELION or EMAN2 do");
  table.add("width", options.width, kPositive,
            "The width of a shell, in frequency steps of the shortest axis");
}

void declare(OptionTable& table, MaskOptions& options) {
  table
      .add("threshold", options.threshold, kNumber,
           "The automatic mask starts from the voxels above this value")
      .by_default("from the histogram");
  table.add("low_pass", options.low_pass, kDistance,
            "The shortest period, in voxels, that the map keeps before it is thresholded; 0 keeps all");
  table.add("extend", options.extend, kDistance, "The automatic mask grows by less than this many voxels");
  table.add("edge", options.edge, kDistance, "The width of the automatic mask's cosine edge, in voxels");
}

void declare(OptionTable& table, SharpenOptions& options) {
  table.add("bfactor", options.bfactor, kNumber, "The B factor in Å², which sharpens if it is negative")
      .by_default("it is fitted");
  table.add("fit_from", options.fit_from, kAngstroms,
            "The B factor is fitted to the shells from this resolution on");
  table.add("low_pass", options.low_pass, kAngstroms, "The resolution at which the sharpened map is cut off");
}

void declare(OptionTable& table, PostprocessOptions& options) {
  table.add("pixel_size", options.pixel_size, kAngstroms, "The maps' pixel size in Å");
  table.add(
      "mask", kArray, "A mask in [0, 1] that multiplies the maps, or auto to make one from their mean",
      [&options](const Value& given) {
        if (given.text() == nullptr) {
          options.mask = given.as<ArrayView>();
        } else {
          require(*given.text() == "auto", R"(an array, "auto" or None is needed, not "{}")", *given.text());
          options.auto_mask.emplace();
        }
      },
      [&options] { return options.auto_mask ? Value::of("auto") : Value::of(options.mask); });
  table.add("force_mask", options.force_mask, kFlag, "Use the mask even if it lowers the resolution");
  table
      .add("randomize_from", options.randomize_from, kAngstroms,
           "The resolution beyond which phases are randomised, to correct for the mask")
      .by_default("where the unmasked curve falls below 0.8");
  add_seed(table, options.seed);
}

void declare(OptionTable& table, LocalOptions& options) {
  table.add("pixel_size", options.pixel_size, kAngstroms, "The maps' pixel size in Å");
  table
      .add("sampling", options.sampling, kAngstroms,
           "The distance between the windows of the local resolution")
      .by_default("25 Å, and at least 2 voxels");
  table.add("randomize_from", options.randomize_from, kAngstroms,
            "The resolution beyond which phases are randomised, to correct for the windows");
  table.add("worst", options.worst, kAngstroms, "The worst local resolution that is reported");
  add_seed(table, options.seed);
  table.add("filter", options.filter, kFlag, "Also give the mean map, filtered by each window's own curve");
  table.add("bfactor", options.bfactor, kNumber, "The B factor in Å² that sharpens the locally filtered map");
}

void declare(OptionTable& table, AlignOptions& options) {
  table.add("step", options.step, kPositive.shown_as("DEGREES"),
            "The angle between the rotations that are tried");
  add_rotations(table, options.rotations);
  add_symmetry(table, options.symmetry, "The particle's symmetry");
  table.add("search", options.search, kIndex.list("N|Z,Y,X", 1, 3),
            "The largest shift that is tried along each axis, in voxels");
  table.add("max_angle", options.max_angle, kAngle, "How far a particle may turn from its initial pose");
  table.add("refine", options.refine, kFlag,
            "Refine the best poses to a fraction of a degree and of a voxel");
  table.add("mask", options.mask, kArray, "A mask that multiplies the reference, less its mean outside")
      .by_default("a soft sphere for the constrained score");
  table.add("score", options.score, kScores,
            "The score that ranks poses, where constrained gains nothing from lining up the missing wedges");
  table.add("best", options.best, kCount, "How many poses are given for each particle");
  table.add("separation", options.separation, kAngle, "The least angle between the poses of one particle")
      .by_default("a step if they are refined");
  table.heading("What was measured");
  table.include(options.filter);
}

void declare(OptionTable& table, AverageOptions& options) {
  add_symmetry(table, options.symmetry, "The symmetry that is imposed on the average");
  table.add("floor", options.floor, kPositive,
            "The least sum of weights by which a Fourier coefficient of the average is divided");
  table.include(options.filter);
}

void declare(OptionTable& table, HalvesOptions& options) {
  table.add("floor", options.floor, kPositive,
            "The least sum of weights by which a Fourier coefficient of an average is divided");
  table.add(
      "iterations", options.iterations, kIndex,
      "How many times each half is aligned to its own average, up to the frequency where their FSC is 0.143");
  table.add("validate", options.validate, kFlag,
            "Keep the template out of the halves: drop repeated and insignificant picks, and refit the "
            "others at low frequencies");
  table.add("subsets", options.subsets, kIndex.list("N,..."), "The half of each particle, as 0 or 1")
      .by_default("they alternate");
  table.include(options.align,
                {{"rotations", ""}, {"refine", ""}, {"score", ""}, {"best", ""}, {"separation", ""}});
}

void declare(OptionTable& table, MatchOptions& options) {
  table.add("mask", options.mask, kArray, "A mask that weights the template's voxels")
      .by_default("a soft sphere of the particle's diameter");
  table
      .add("rotate_mask", options.rotate_mask, kAnswer,
           "Whether the mask turns with the template, which triples the work")
      .by_default("unless it is spherical");
  table.add("step", options.step, kAngle, "The angle between the rotations that are tried")
      .by_default(
          "twice the shortest period that counts, or 4 voxels, over the particle's diameter, and at most 20");
  add_rotations(table, options.rotations);
  add_symmetry(table, options.symmetry, "The template's symmetry");
  table.add_switch("whiten", options.whiten, "Divide both spectra by the root of the tomogram's radial power")
      .by_default("if a slow background hides particles");
  table.add("precision", options.precision, kPrecisions,
            "How a GPU stores spectra, where auto takes the quicker float16 if the data allows it");
  table
      .add("diameter", options.diameter, kPositive.shown_as("VOXELS"),
           "The particle's diameter, which sets the mask and the step")
      .by_default("it is measured");
  table.add("contrast", options.contrast, kContrasts, "The particles' contrast beside the template's");
  table.add("invert", options.invert, kFlag,
            "Take the particles' contrast to be the opposite of the template's");
  table.add("mirror", options.mirror, kFlag,
            "Mirror the template along its first axis, to test the tomogram's handedness");
  table.heading("What was measured");
  table.include(options.filter);
  table.heading("The picks");
  table.include(options.picking);
}

void declare(OptionTable& table, PickOptions& options) {
  table.add("false_positives", options.false_positives, kPositive,
            "How many picks noise alone is expected to give, which sets the cut-off");
  table.add("cutoff", options.cutoff, kNumber.shown_as("SCORE"),
            "Keep the picks that score above this, in place of the tests against noise and clutter");
  table
      .add("radius", options.radius, kDistance,
           "Picks are more than this many voxels apart, and this far from the faces")
      .by_default("they may not overlap, and stay a third of the diameter from the faces");
  table.add("limit", options.limit, kCount, "The most picks that are kept, best first");
  table.add("refine", options.refine, kFlag,
            "Refine the picks to an eighth of the step and a fraction of a voxel");
  table.add("clutter_check", options.clutter_check, kFlag,
            "Drop picks that leave more than noise behind, as gold, membranes and edges do");
}

void declare(OptionTable& table, PeakOptions& options) {
  table.add("radius", options.radius, kDistance,
            "Picks are more than this many voxels apart, and this far from the faces");
  table.add("cutoff", options.cutoff, kNumber.shown_as("SCORE"), "Keep picks that score above this");
  table.add(
      "limit", kCount, "The most picks that are kept, best first",
      [&options](const Value& given) { options.limit = given.as<std::int64_t>(); },
      [&options] { return options.limit == INT64_MAX ? Value() : Value::of(options.limit); });
}

}  // namespace wavefold::compare
