#pragma once

#include "offsets/kernels/ampcor.hpp"
#include "offsets/kernels/refine.hpp"
#include "offsets/kernels/search.hpp"
#include "offsets/scene.hpp"

namespace wavefold::offsets {

/// One lane's programs and memory.
class Matcher {
 public:
  /// No more teams run at a time than fit in `workspace_bytes`.
  Matcher(const Scene& scene, const Options& options, Depth depth, const blocks::WorkerConfig& config,
          double workspace_bytes);

  /// What a team needs at least.
  static double least_workspace_bytes(const Scene& scene, const Options& options, Depth depth, Device device);

  /// The regions hold all that the images have of the windows, their pads and the prefilter's reach.
  void run(Region reference, Region secondary, std::span<Match> matches);

 private:
  /// The estimator's first program, and unless whole pixels will do, its second.
  struct Programs {
    Programs(const Scene& scene, const Options& options, Depth depth, Device device,
             const std::function<float*(const std::vector<float>&)>& place);

    std::array<Workspace, 2> workspaces;
    std::optional<CoarseMatch> coarse;
    std::optional<FineMatch> fine;
    std::optional<Search> search;
    std::optional<Refine> refine;
  };

  float* place(std::vector<float> table);

  const Scene& scene_;
  Device device_;
  std::shared_ptr<engine::Queue> queue_;
  std::vector<engine::Scratch<float>> tables_;
  Programs programs_;
  Preparer reference_{*queue_};
  Preparer secondary_{*queue_};
  engine::Buffer matches_{*queue_};
};

}  // namespace wavefold::offsets
