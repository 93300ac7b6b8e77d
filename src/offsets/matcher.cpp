#include "offsets/matcher.hpp"

#include <algorithm>

namespace wavefold::offsets {

Matcher::Programs::Programs(const Scene& scene, const Options& options, Depth depth, Device device,
                            const std::function<float*(const std::vector<float>&)>& place)
    : workspaces{Workspace(device), Workspace(device)} {
  if (options.estimator == Estimator::refined) {
    search.emplace(workspaces[0], options);
    if (depth == Depth::full)
      refine.emplace(workspaces[1], options,
                     std::array{scene.treatments[0].traits.carrier, scene.treatments[1].traits.carrier});
    return;
  }
  const Image& first = scene.reference.image;
  const Image& second = scene.secondary.image;
  const bool has_holes = first.nodata || first.mask || second.nodata || second.mask;
  coarse.emplace(workspaces[0], options, has_holes);
  if (depth == Depth::full) fine.emplace(workspaces[1], options, has_holes, place);
}

Matcher::Matcher(const Scene& scene, const Options& options, Depth depth, const blocks::WorkerConfig& config,
                 double workspace_bytes)
    : scene_(scene),
      device_(config.device),
      queue_(engine::make_queue(device_, config.threads, workspace_bytes)),
      programs_(scene, options, depth, device_, [this](const auto& table) { return place(table); }) {}

double Matcher::least_workspace_bytes(const Scene& scene, const Options& options, Depth depth,
                                      Device device) {
  const Programs programs(scene, options, depth, device, [](const auto& /*table*/) { return nullptr; });
  return std::ranges::max(programs.workspaces, {}, &Workspace::bytes).bytes();
}

float* Matcher::place(std::vector<float> table) {
  table.resize(table.size() + engine::kPlaneSlack);
  return tables_.emplace_back(queue_->upload(table)).get();
}

void Matcher::run(Region reference, Region secondary, std::span<Match> matches) {
  const auto count = static_cast<int>(matches.size());
  const auto bytes = static_cast<std::int64_t>(matches.size_bytes());
  const Batch batch{
      .reference = reference_.prepare(scene_.reference, reference, scene_.treatments[0]),
      .secondary = secondary_.prepare(scene_.secondary, secondary, scene_.treatments[1], scene_.motion),
      .matches = matches_.reserve<Match>(count)};
  queue_->write(batch.matches, ArrayView(matches.data(), DType::uint8, {bytes}));
  const auto run = [&](auto program, const Workspace& workspace) {
    if (!program) return;
    program->batch = batch;
    queue_->run(*program, workspace, count);
  };
  run(programs_.coarse, programs_.workspaces[0]);
  run(programs_.fine, programs_.workspaces[1]);
  run(programs_.search, programs_.workspaces[0]);
  run(programs_.refine, programs_.workspaces[1]);
  queue_->read_bytes(matches.data(), batch.matches, bytes);
}

}  // namespace wavefold::offsets
