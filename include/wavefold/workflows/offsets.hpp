#pragma once

// Dense offsets between two rasters, with their place on the map and their velocities.

#include "wavefold/offsets.hpp"
#include "wavefold/workflows/cluster.hpp"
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
  bool ignore_spacing = false;  ///< Else radar files whose stated spacings differ are refused.
};

enum class Distances : std::uint8_t { ground, map };
inline constexpr Choices<Distances, 2> kDistances{{{{"ground", Distances::ground}, {"map", Distances::map}}}};

struct VelocityOptions {
  std::optional<double> time_span{};  ///< In days. Without it there are no velocities.
  std::vector<double> pixel_size{};   ///< In metres, as one length or as (row, column).
  Distances distances = Distances::ground;
};

void declare(OptionTable& table, VelocityOptions& options);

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
  Path output{};  ///< NAME.tif, NAME.nc, NAME.npy, or the base of ISCE's .bip files.
  offsets::Options method{};
  std::optional<Pair> first_center{};
  Path centers{};  ///< A text file, in place of the method's.
  Input gross_file{};
  PairOptions images{};
  bool reject_outliers = false;
  offsets::OutlierOptions outliers{};
  VelocityOptions velocity{};
  Input stable_mask{};  ///< In place of the method's.
  Path resampled{};     ///< It gets the secondary on the reference's grid.
  IsceOptions isce{};
  Path plot{};
  bool overwrite = false;
  ClusterRole role{};
};

void declare(OptionTable& table, OffsetsOptions& options);

/// Without an output, "result" has the offsets as [row, column, 2], and each band has an array of its own.
Report offsets(const Input& reference, const Input& secondary, const OffsetsOptions& options = {},
               const Execution& execution = {}, const StageCallback& progress = {});

struct OffsetBand {
  std::string name;
  std::string unit;                ///< As the CF conventions spell it.
  std::vector<std::string> flags;  ///< If the values are codes from 0, a word for each.
  Array values;
};

/// What the files of a field would hold, for a reference that lies at `place`.
std::vector<OffsetBand> offset_bands(const offsets::Field& field,
                                     const std::optional<io::Georeference>& place,
                                     const VelocityOptions& options = {});

/// Whether two coordinate systems in well-known text are one.
bool is_same_crs(const std::string& first, const std::string& second);

}  // namespace wavefold::workflows
