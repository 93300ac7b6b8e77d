#pragma once

// The parts of reports and summaries that several workflows share.

#include <chrono>

#include "wavefold/convolve.hpp"
#include "wavefold/value.hpp"
#include "wavefold/workflows/input.hpp"
#include "wavefold/workflows/report.hpp"

namespace wavefold::workflows {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// An `Input` gives its name.
Json json_of(const Value& value);
/// `shape`, `dtype`, `axes` and `voxel_size` (in micrometres, null where it is unknown).
Json json_of(const io::ImageInfo& info);
/// `device`, `path`, `padded_shape`, `workers`, `blocks`, `block`, `approximate` and `overlap`.
Json json_of(const PlanInfo& info);
Json json_of(const std::vector<Device>& workers);

/// Anything else that an option can hold. What is empty gives null.
template <class T>
Json json_of(const T& member) {
  return json_of(Value::of(member));
}

/// What a report says of the option `precision`.
inline std::string precision_text(bool used_float16) { return used_float16 ? "float16" : "float32"; }

/// "0.3 x 0.13 x 0.13 um", with "?" for 0. Sizes under 10 nm are given in angstroms.
std::string voxel_size_text(const std::vector<double>& sizes);

}  // namespace wavefold::workflows
