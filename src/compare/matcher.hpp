#pragma once

// The search of one tomogram, in blocks.

#include "blocks/layout.hpp"
#include "compare/picker.hpp"
#include "core/sharing.hpp"

namespace wavefold::compare {

/// Where the maps of one contrast go.
struct MapOutputs {
  blocks::Output score;
  blocks::Output index;
};

class Matcher {
 public:
  /// A tomogram is `streamed` in that type, or else lies in memory. The arguments must outlive it.
  Matcher(const Tomogram& tomogram, std::optional<DType> streamed, const ArrayView& particle,
          const MatchOptions& options, const blocks::Resources& resources);

  [[nodiscard]] const std::vector<Contrast>& contrasts() const { return setup_.pattern.contrasts; }
  [[nodiscard]] blocks::Layout lay_out() const { return lay_out(resources_); }
  /// Writes the maps of each of the `contrasts`.
  void run(const blocks::Layout& layout, std::span<const MapOutputs> outputs,
           const ProgressCallback& progress);
  /// The same on a cluster. Only the client's outputs are
  /// written.
  void run(Sharing& sharing, std::span<const Sink> scores_and_indices, const ProgressCallback& progress);
  [[nodiscard]] Picker picker() const { return {tomogram_, setup_, options_.picking, resources_}; }
  /// All that is known, with the picks from these maps.
  [[nodiscard]] Search pick(std::span<const ScoreMaps> maps) const;

 private:
  [[nodiscard]] Scaling measure_tomogram() const;
  [[nodiscard]] blocks::Layout lay_out(const blocks::Resources& resources) const;
  [[nodiscard]] Tally search(const blocks::Layout& layout, std::span<const MapOutputs> outputs,
                             const ProgressCallback& progress) const;
  void conclude(const Tally& tally, std::int64_t blocks, std::vector<Device> workers);

  const Tomogram& tomogram_;
  std::optional<DType> streamed_;
  const MatchOptions& options_;
  const blocks::Resources& resources_;
  MatchSetup setup_;
};

/// A whole search and its picks, with the maps on `home`.
Matches match_in_memory(const Tomogram& tomogram, Device home, const ArrayView& particle,
                        const MatchOptions& options, const Execution& execution,
                        const ProgressCallback& progress);

}  // namespace wavefold::compare
