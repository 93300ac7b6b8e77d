#pragma once

// The options of `wavefold offsets` that say how windows are matched, under our names and ISCE's.

#include "cli/job.hpp"
#include "wavefold/offsets.hpp"

namespace wavefold::cli {

class MatchSettings {
 public:
  void declare(Arguments& arguments);
  void declare_isce(Arguments& arguments);

  /// Reads the files that the options name.
  offsets::Options settle(Job& job, const Shape& reference) const;

 private:
  offsets::Options options_;
  std::optional<Pair> first_center_;
  Path centers_;
  Path gross_file_;
  std::optional<bool> uses_gross_file_;
};

Json json_of(Pair pair);
Json json_of(const offsets::Options& options);

/// "0" or "1".
bool switch_from(std::string_view text);

}  // namespace wavefold::cli
