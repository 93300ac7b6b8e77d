#pragma once

// Results with several named values in each cell of a grid.

#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "wavefold/io.hpp"
#include "wavefold/pair.hpp"

namespace wavefold::io {

struct Band {
  std::string name;
  std::string unit;
  std::function<double(std::int64_t cell)> value;  ///< Cells are counted row by row.
  std::vector<std::string> flags{};                ///< If the values are codes from 0, a word for each.
};

/// A band's unit as the CF conventions spell it.
inline std::string cf_unit(const std::string& unit) { return unit == "m/day" ? "m day-1" : unit; }

struct BandImage {
  Pair shape;
  std::vector<Band> bands{};
  std::vector<std::pair<std::string, std::string>> notes{};
  std::optional<Georeference> georeference{};
  DType dtype = DType::float32;  ///< An ISCE file may also hold uint8 or float64.
  std::optional<double> nodata = NAN;
};

}  // namespace wavefold::io
