#pragma once

// Dense offsets between two rasters, with their place on the map and their velocities.

#include "wavefold/offsets.hpp"
#include "wavefold/workflows/input.hpp"
#include "wavefold/workflows/report.hpp"

namespace wavefold::workflows {

/// Which samples of the two images count. In each list a second value is for the secondary.
struct PairOptions {
  std::vector<int> band{};  ///< From 1.
  std::vector<std::string> dataset{};
  std::vector<std::optional<double>> nodata{};  ///< By default what each file says.
  Input reference_mask{};
  Input secondary_mask{};
};

/// The options of ISCE's cuDenseOffsets.py that have no counterpart here.
struct IsceOptions {
  Path outprefix{};  ///< In place of `output`; its folder is made.
  std::string outsuffix{};
  std::optional<bool> gross{};  ///< Whether `gross_file` is used.
  bool merge_gross_offset = false;
  Path full_geom{};
  Path out_geom{};
};

struct OffsetsOptions {
  Path output{};  ///< NAME.tif, NAME.npy, or the base of ISCE's .bip files.
  offsets::Options method{};
  std::optional<Pair> first_center{};
  Path centers{};  ///< A text file, in place of the method's.
  Input gross_file{};
  PairOptions images{};
  bool reject_outliers = false;
  offsets::OutlierOptions outliers{};
  std::optional<double> time_span{};  ///< In days.
  std::vector<double> pixel_size{};   ///< In metres, as one length or as (row, column).
  IsceOptions isce{};
  Path plot{};
  bool overwrite = false;
};

void declare(OptionTable& table, OffsetsOptions& options);

/// Without an output, "result" has the offsets as [row, column, 2], and each band has an array of its own.
Report offsets(const Input& reference, const Input& secondary, const OffsetsOptions& options = {},
               const Execution& execution = {}, const StageCallback& progress = {});

}  // namespace wavefold::workflows
