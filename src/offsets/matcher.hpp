#pragma once

#include <deque>

#include "engine/team_queue.hpp"
#include "offsets/kernels/refine.hpp"
#include "offsets/scene.hpp"

namespace wavefold::offsets {

/// A rectangle of an image, from `first` to before `end`.
struct Region {
  Pair first;
  Pair end;

  [[nodiscard]] Pair size() const { return end - first; }
  [[nodiscard]] std::int64_t area() const { return std::int64_t{size().row} * size().col; }
};

/// The last two axes of an array, which must be in the memory of the device that reads them.
Samples samples_of(const ArrayView& view);

/// The array itself if the device can read it, and else a copy in `buffer`.
ArrayView bring_to(Device device, const ArrayView& view, engine::TeamQueue& queue, engine::Buffer& buffer);

/// One lane's programs and memory.
class Matcher {
 public:
  /// No more teams run at a time than fit in `workspace_bytes`.
  Matcher(const Scene& scene, const Options& options, Depth depth, const blocks::WorkerConfig& config,
          double workspace_bytes);

  /// What a team needs at least.
  static double least_workspace_bytes(const Scene& scene, const Options& options, Depth depth, Device device);
  /// What a lane holds for each pixel of an image's region.
  static double bytes_per_pixel(const Scene& scene, const Image& image, const Options& options);

  /// The regions hold all that the images have of the windows, their pads and the prefilter's reach.
  void run(Region reference, Region secondary, std::span<Match> matches);

 private:
  struct Programs {
    Programs(const Scene& scene, const Options& options, Depth depth, Device device,
             const std::function<float*(const std::vector<float>&)>& place);

    std::array<Workspace, 3> workspaces;
    CoarseMatch coarse;
    std::optional<FineMatch> fine;
    std::optional<Refine> refine;
  };

  struct Memory {
    explicit Memory(Device device) : samples(device), mask(device), planes(device) {}

    engine::Buffer samples;
    engine::Buffer mask;
    engine::Buffer planes;
  };

  float* place(const std::vector<float>& table);
  Patch prepare(const Image& image, Region region, Memory& memory);

  const Scene& scene_;
  const Options& options_;
  Device device_;
  std::unique_ptr<engine::TeamQueue> queue_;
  std::deque<engine::Buffer> tables_;
  Programs programs_;
  Memory reference_{device_};
  Memory secondary_{device_};
  engine::Buffer pooled_{device_};
  engine::Buffer matches_{device_};
};

}  // namespace wavefold::offsets
