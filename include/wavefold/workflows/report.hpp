#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>

#include "wavefold/array.hpp"
#include "wavefold/star.hpp"

namespace wavefold::workflows {

using Json = nlohmann::ordered_json;

struct Report {
  Json values;          ///< The results, then the settings that were used, then any warnings.
  std::string summary;  ///< The same in a few lines, for people.
  /// What would have gone into files, if the job had no `output`. The main one is called "result".
  std::map<std::string, Array> arrays{};
  std::map<std::string, std::vector<io::StarBlock>> tables{};
  std::vector<std::string> warnings{};  ///< With their keywords in backticks, for a front to respell.

  /// `values` on one line. Bytes of a name that are not UTF-8 are replaced.
  [[nodiscard]] std::string json() const;
};

/// Called on the caller's thread with what the job is doing, such as "deconvolving", and the share of that
/// which is done. An exception thrown from it cancels the job.
using StageCallback = std::function<void(std::string_view activity, double fraction)>;

/// "0.42 s", "3 min 5 s" or "2 h 10 min".
std::string duration_text(double seconds);

}  // namespace wavefold::workflows
