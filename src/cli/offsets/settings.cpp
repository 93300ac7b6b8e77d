#include "cli/offsets/settings.hpp"

#include <algorithm>
#include <cmath>

#include "io/literals.hpp"
#include "io/number_table.hpp"
#include "offsets/names.hpp"

namespace wavefold::cli {
namespace {

bool is_whole(double value) { return std::abs(value) <= 1 << 30 && value == std::floor(value); }

int integer_from(std::string_view text) {
  require(is_whole(number_from(text)), "a whole number is needed, not ", text);
  return static_cast<int>(number_from(text));
}

/// "64", "64,128" or "64x128".
auto pair_of(int (*parse)(std::string_view)) {
  return [parse](std::string_view text) {
    const auto words = words_of(text, ",x");
    require(words.size() == 1 || words.size() == 2, "one number, or two as ROWS,COLUMNS, are needed, not \"",
            text, "\"");
    return Pair{parse(words.front()), parse(words.back())};
  };
}

/// ISCE writes -1 for "automatic".
std::optional<int> automatic_or_index_from(std::string_view text) {
  return integer_from(text) == -1 ? std::nullopt : std::optional(index_from(text));
}

std::vector<Pair> read_centers(const Path& path) {
  std::vector<Pair> centers;
  for (const auto& at :
       io::read_positions(path, {{{"row"}, {"center_row"}, {"y"}, {"line"}, {"azimuth"}},
                                 {{"column"}, {"center_column"}, {"col"}, {"x"}, {"sample"}, {"range"}}})) {
    if (!std::ranges::all_of(at, is_whole))
      io::fail(path, "it has the center ", io::exact_text(at[0]), ", ", io::exact_text(at[1]),
               ", but whole pixels are needed");
    centers.push_back(RowCol<double>{at[0], at[1]}.as<int>());
  }
  return centers;
}

std::vector<Pair> read_gross_offsets(Job& job, const Path& path, Pair grid) {
  std::vector<Pair> pairs(std::int64_t{grid.row} * grid.col);
  if (const io::File file(path); !file.head(6).starts_with("\x93NUMPY")) {
    job.protect(path);
    const std::int64_t bytes = std::ssize(pairs) * std::int64_t{sizeof(Pair)};
    if (file.size() != bytes) {
      io::fail(path, "it has ", file.size(), " bytes, but a grid of ", offsets::pair_text(grid), " needs ",
               bytes, ": two int32 for each window");
    }
    file.read(0, pairs.data(), bytes);
    return pairs;
  }
  const auto reader = job.open(path);
  if (const Shape needed{grid.row, grid.col, 2}; reader->info().shape != needed)
    io::fail(path, "its shape is ", shape_text(reader->info().shape), ", but the grid needs ",
             shape_text(needed));
  const Array values = to_host(reader->read());
  if (!std::all_of(values.data(), values.data() + values.size(), is_whole))
    io::fail(path, "gross offsets must be whole pixels");
  for (const float* next = values.data(); Pair& pair : pairs) {
    pair = RowCol<float>{next[0], next[1]}.as<int>();
    next += 2;
  }
  return pairs;
}

}  // namespace

bool switch_from(std::string_view text) {
  require(text == "0" || text == "1", "0 or 1 is needed, not \"", text, "\"");
  return text == "1";
}

void MatchSettings::declare(Arguments& arguments) {
  using namespace offsets;
  Grid& grid = options_.grid;
  const auto per_axis = [](auto parse) {
    return [parse](std::string_view text) { return pair_of(parse)(text).template as<std::optional<int>>(); };
  };
  arguments.heading("The windows (R,C is rows and columns, in pixels; one number stands for both)");
  arguments.option("--window", "R,C", "By default 64", options_.window, pair_of(count_from));
  arguments.option("--search", "R,C", "Half the range of offsets; by default 20", options_.search,
                   pair_of(count_from));
  arguments.option("--skip", "R,C", "The step between windows; by default 64", grid.skip,
                   pair_of(count_from));
  arguments.option("--margin,--mm", "N", "Keeps the grid this far from the edges", grid.margin, index_from);
  arguments.option("--start", "R,C", "The first window's corner", grid.start, per_axis(index_from));
  arguments.option("--first-center", "R,C", "Or its centre, which stays put when --window changes",
                   first_center_, pair_of(index_from));
  arguments.option("--count", "R,C", "The number of windows", grid.count, per_axis(count_from));
  arguments.option("--centers", "FILE", "In place of the grid: a row and a column on each line", centers_,
                   path_from);
  arguments.option("--gross-offset", "R,C", "Where the search is centred", options_.gross_offset,
                   pair_of(integer_from));
  arguments.option("--gross-file,--gf", "FILE", "Adds a pair for each window: raw int32, or .npy",
                   gross_file_, path_from);
  arguments.option("--coarse-search", "R,C", "Finds those in a sparse pass with this half range",
                   options_.coarse_search, pair_of(count_from));
  arguments.option("--max-window", "N", "Tries failures again at twice the size, up to this",
                   options_.max_window, count_from);

  arguments.heading("Matching");
  arguments.choice("--estimator", "; by default the first", options_.estimator, kEstimators);
  arguments.option("--deramp,--drmp", "NAME", kDeramps.list() + "; by default carrier", options_.deramp,
                   [](const std::string& name) {
                     return name == "0" || name == "1" || name == "2"
                                ? kDeramps.entries.at(index_from(name)).second
                                : kDeramps.parse(name);
                   });
  arguments.choice("--deramp-axes", "", options_.deramp_axes, kAxes);
  arguments.choice("--prefilter", ", against shadow and haze", options_.prefilter, kPrefilters);
  arguments.option("--prefilter-width", "N", "Odd; by default 11", options_.prefilter_width, count_from);
  arguments.option("--raw-oversampling,--raw-osf", "N", "Of the chips; by default 2",
                   options_.raw_oversampling, count_from);
  arguments.option("--zoom,--corr-srch-size", "N",
                   "Half the range that is searched oversampled; by default 4", options_.zoom, count_from);
  arguments.option("--surface-oversampling,--oo,--corr-osf", "N", "Of that surface; by default 32",
                   options_.surface_oversampling, count_from);
  arguments.choice("--interpolation", ", for that", options_.interpolation, kInterpolations);
  arguments.option("--snr-box,--corr-stat-size", "N", "The lags that count as noise; by default 21",
                   options_.snr_box, count_from);
}

void MatchSettings::declare_isce(Arguments& arguments) {
  const auto both = [&](const char* down, const char* across, const std::string& ours, auto& target,
                        auto parse) {
    arguments.option(down, "N", "The rows of " + ours, target.row, parse);
    arguments.option(across, "N", "Its columns", target.col, parse);
  };
  both("--wh", "--ww", "--window", options_.window, count_from);
  both("--sh", "--sw", "--search", options_.search, count_from);
  both("--kh", "--kw", "--skip", options_.grid.skip, count_from);
  both("--startpixeldw", "--startpixelac", "--start; -1 is automatic", options_.grid.start,
       automatic_or_index_from);
  both("--nwd", "--nwa", "--count; -1 is automatic", options_.grid.count, automatic_or_index_from);
  both("--aa", "--rr", "--gross-offset", options_.gross_offset, integer_from);
  arguments.option("--gross,-g", "0|1", "Whether --gross-file is used", uses_gross_file_, switch_from);
  arguments.option("--corr-osm", "0|1", "--interpolation fft or sinc", options_.interpolation,
                   [](std::string_view text) {
                     return switch_from(text) ? offsets::Interpolation::sinc : offsets::Interpolation::fft;
                   });
  arguments.add(
      "--alg,--gpuid,--nstreams,--usemmap,--mmapsize,--nwac,--nwdc", "N", "Ignored; --device picks a GPU",
      [](const std::string& /*value*/) {}, Arguments::Count::repeated);
}

offsets::Options MatchSettings::settle(Job& job, const Shape& reference) const {
  offsets::Options options = options_;
  offsets::Grid& grid = options.grid;
  if ((grid.start.row || grid.start.col ? 1 : 0) + (first_center_ ? 1 : 0) + (centers_.empty() ? 0 : 1) > 1)
    throw UsageError("only one of --start, --first-center and --centers can place the windows");
  if (uses_gross_file_.value_or(false) && gross_file_.empty())
    throw UsageError("--gross 1 needs --gross-file");
  if (first_center_) {
    const Pair corner = *first_center_ - options.window / 2;
    if (min(corner, {}) != Pair{})
      throw UsageError(concat("--first-center must be at least half the window, ",
                              offsets::pair_text(options.window / 2)));
    grid.start = corner.as<std::optional<int>>();
  }
  if (!centers_.empty()) {
    job.protect(centers_);
    grid.centers = read_centers(centers_);
  }
  if (gross_file_.empty()) return options;
  if (uses_gross_file_.value_or(true)) {
    options.gross_offsets = read_gross_offsets(job, gross_file_, offsets::lay_out(reference, options).shape);
  } else {
    job.warn("--gross is 0, so --gross-file is not used");
  }
  return options;
}

Json json_of(Pair pair) { return {pair.row, pair.col}; }

Json json_of(const offsets::Options& options) {
  using namespace offsets;
  return {{"estimator", kEstimators.name(options.estimator)},
          {"window", json_of(options.window)},
          {"search", json_of(options.search)},
          {"skip", options.grid.centers.empty() ? json_of(options.grid.skip) : Json()},
          {"gross_offset", json_of(options.gross_offset)},
          {"coarse_search", options.coarse_search ? json_of(*options.coarse_search) : Json()},
          {"max_window", options.max_window > 0 ? Json(options.max_window) : Json()},
          {"deramp", kDeramps.name(options.deramp)},
          {"deramp_axes", kAxes.name(options.deramp_axes)},
          {"prefilter", kPrefilters.name(options.prefilter)},
          {"prefilter_width", options.prefilter_width},
          {"raw_oversampling", options.raw_oversampling},
          {"zoom", options.zoom},
          {"surface_oversampling", options.surface_oversampling},
          {"interpolation", kInterpolations.name(options.interpolation)},
          {"snr_box", options.snr_box}};
}

}  // namespace wavefold::cli
