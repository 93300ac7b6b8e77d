#pragma once

// The workflows of cryo-EM. Lengths are in angstroms. A mask or a file that is given here takes the place of
// the array of the same name in `method`.

#include "wavefold/compare.hpp"
#include "wavefold/workflows/cluster.hpp"
#include "wavefold/workflows/input.hpp"
#include "wavefold/workflows/report.hpp"

namespace wavefold::workflows {

/// How a job's maps are read and written.
struct MapOptions {
  std::optional<double> pixel_size{};  ///< Replaces that of every file.
  io::OpenOptions open{};
  DType dtype = DType::float32;  ///< Or float16.
};

/// The parts of a `compare::Filter` that come from files or need the pixel size.
struct FilterOptions {
  std::vector<Path> tilts{};  ///< For one series, or named after each of several.
  bool flip_tilts = false;
  std::optional<double> low_pass{};
  std::optional<double> high_pass{};
  Input weight{};
};

/// Where the particles are, if a STAR file lists picks.
struct PickOptions {
  std::vector<Input> tomograms{};
  std::optional<double> coordinate_size{};
  std::vector<std::string> tomogram_names{};  ///< In the rows, if they are not the files'.
};

struct CompareOptions {
  Input mask{};
  std::vector<compare::Score> scores{compare::Score::ccc, compare::Score::dot, compare::Score::ccc_tomo,
                                     compare::Score::fsc_tomo};
  bool normalize = false;    ///< For dot.
  compare::Filter filter{};  ///< For fsc_tomo, like the next two.
  FilterOptions filtering{};
  double sigmas = compare::FscTomoOptions{}.sigmas;
  MapOptions maps{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, CompareOptions& options);

/// Scores how alike two maps are.
Report compare(const Input& a, const Input& b, const CompareOptions& options = {},
               const Execution& execution = {}, const StageCallback& progress = {});

struct FscOptions {
  std::optional<compare::Counting> counting{};  ///< By default full, but RELION's for post-processing.
  double width = compare::FscOptions{}.width;
  std::string symmetry = "C1";
  std::optional<double> diameter{};
  Input mask{};
  bool auto_mask = false;
  compare::MaskOptions masking{};  ///< For that, with its low-pass in angstroms.
  compare::PostprocessOptions method{};
  compare::SharpenOptions sharpening{};
  compare::LocalOptions local{};  ///< The job sets all but its sampling and its worst resolution.
  Path table{};                   ///< This and the next six are outputs.
  Path star{};
  Path xml{};
  Path save_mask{};
  Path sharpen{};
  Path local_resolution{};
  Path local_filter{};
  MapOptions maps{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, FscOptions& options);

/// Finds the resolution of two half maps, and sharpens their mean.
Report fsc(const Input& half1, const Input& half2, const FscOptions& options = {},
           const Execution& execution = {}, const StageCallback& progress = {});

struct AlignOptions {
  Input reference{};
  Path output{};  ///< A STAR file.
  PickOptions picks{};
  compare::Convention convention = compare::Convention::relion;
  bool invert = false;
  bool mirror = false;
  compare::AlignOptions method{};  ///< The job sets its initial poses.
  Input mask{};
  Path rotations{};
  bool grid = false;
  std::array<std::optional<compare::AngleGrid::Range>, 3> grid_ranges{};  ///< Of az, alt and phi.
  FilterOptions filtering{};
  MapOptions maps{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, AlignOptions& options);

/// `particles` are volumes or stacks of them, or one STAR file.
Report align(const std::vector<Input>& particles, const AlignOptions& options,
             const Execution& execution = {}, const StageCallback& progress = {});

struct AverageOptions {
  Path output{};
  PickOptions picks{};
  Shape box{};
  bool halves = false;
  compare::HalvesOptions method{};  ///< The job sets its subsets.
  Input mask{};
  FilterOptions filtering{};
  MapOptions maps{};
  Path plot{};
  bool overwrite = false;
  bool rescale = true;
};

void declare(OptionTable& table, AverageOptions& options);

/// Without an output, the report has "result", and where they are made "half1", "half2" and the table
/// "refined".
Report average(const std::vector<Input>& particles, const AverageOptions& options = {},
               const Execution& execution = {}, const StageCallback& progress = {});

/// The program whose columns the picks have.
enum class PicksFor : std::uint8_t { relion3, relion4, relion5, warp };

struct MatchOptions {
  Input particle{};  ///< The template: a map of any pixel size, or a PDB or mmCIF file.
  Path output{};     ///< A STAR file.
  compare::MatchOptions method{};
  Input mask{};
  std::vector<Input> tomogram_masks{};  ///< One for all tomograms, or one for each.
  Path rotations{};
  compare::Convention convention = compare::Convention::relion;
  FilterOptions filtering{};
  std::optional<double> diameter{};
  PicksFor picks_for = PicksFor::relion3;
  std::optional<double> coordinate_size{};  ///< Of an unbinned pixel, for RELION 4.
  std::vector<std::string> tomogram_names{};
  Input reuse_score{};  ///< With the next, the maps of an earlier search, in place of a new one.
  Input reuse_index{};
  Path save_template{};
  Path save_score{};
  Path save_index{};
  Path save_rotations{};
  MapOptions maps{};
  Path plot{};
  bool overwrite = false;
  ClusterRole role{};
};

void declare(OptionTable& table, MatchOptions& options);

/// Finds the copies of a template in tomograms of any size.
Report match(const std::vector<Input>& tomograms, const MatchOptions& options,
             const Execution& execution = {}, const StageCallback& progress = {});

}  // namespace wavefold::workflows
