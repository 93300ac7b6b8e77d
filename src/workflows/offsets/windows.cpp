#include "workflows/offsets/windows.hpp"

#include <algorithm>
#include <cmath>

#include "core/numbers.hpp"
#include "io/number_table.hpp"
#include "offsets/pair_text.hpp"

namespace wavefold::workflows {
namespace {

bool is_whole(double value) { return std::abs(value) <= 1 << 30 && value == std::floor(value); }

std::vector<Pair> read_centers(const Path& path) {
  std::vector<Pair> centers;
  for (const auto& at :
       io::read_positions(path, {{{"row"}, {"center_row"}, {"y"}, {"line"}, {"azimuth"}},
                                 {{"column"}, {"center_column"}, {"col"}, {"x"}, {"sample"}, {"range"}}})) {
    if (!std::ranges::all_of(at, is_whole))
      io::fail(path, "it has the center {}, {}, but whole pixels are needed", exact_text(at[0]),
               exact_text(at[1]));
    centers.push_back(RowCol<double>{at[0], at[1]}.as<int>());
  }
  return centers;
}

std::vector<Pair> read_gross_offsets(Job& job, const Input& input, Pair grid) {
  if (const Path path = input.path(); !path.empty() && !io::File(path).head(6).starts_with("\x93NUMPY")) {
    job.protect(path);
    const io::File file(path);
    std::vector<Pair> pairs(std::int64_t{grid.row} * grid.col);
    const std::int64_t bytes = std::ssize(pairs) * std::int64_t{sizeof(Pair)};
    if (file.size() != bytes) {
      io::fail(path, "it has {} bytes, but a grid of {} needs {}: two int32 for each window", file.size(),
               offsets::pair_text(grid), bytes);
    }
    file.read(0, pairs.data(), bytes);
    return pairs;
  }
  const auto reader = job.open(input);
  if (const Shape needed{grid.row, grid.col, 2}; reader->info().shape != needed)
    io::fail(input.name(), "its shape is {}, but the grid needs {}", shape_text(reader->info().shape),
             shape_text(needed));
  return with_context(input.name(), [&] { return offsets::whole_pairs(reader->read()); });
}

}  // namespace

offsets::Options placed_windows(Job& job, const OffsetsOptions& options, const Shape& reference) {
  offsets::Options method = options.method;
  offsets::Grid& grid = method.grid;
  const std::array placings{grid.start.row || grid.start.col, options.first_center.has_value(),
                            !options.centers.empty() || !grid.centers.empty()};
  require_usage(std::ranges::count(placings, true) <= 1,
                "only one of `start`, `first_center` and `centers` can place the windows");
  require_usage(options.isce.gross != true || !options.gross_file.empty(), "`gross=1` needs `gross_file`");
  if (options.first_center) {
    const Pair corner = *options.first_center - method.window / 2;
    require_usage(min(corner, {}) == Pair{}, "`first_center` must be at least half the window, {}",
                  offsets::pair_text(method.window / 2));
    grid.start = corner.as<std::optional<int>>();
  }
  if (!options.centers.empty()) {
    job.protect(options.centers);
    grid.centers = read_centers(options.centers);
  }
  if (options.gross_file.empty()) return method;
  if (options.isce.gross.value_or(true)) {
    method.gross_offsets =
        read_gross_offsets(job, options.gross_file, offsets::lay_out(reference, method).shape);
  } else {
    job.warn("`gross` is 0, so `gross_file` is not used");
  }
  return method;
}

}  // namespace wavefold::workflows
