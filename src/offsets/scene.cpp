#include "offsets/scene.hpp"

#include <algorithm>
#include <atomic>
#include <deque>

#include "core/memory.hpp"
#include "engine/portions.hpp"
#include "offsets/matcher.hpp"
#include "offsets/pair_text.hpp"

namespace wavefold::offsets {
namespace {

/// Where a match lies. A list of these stays in the cache while it is cut.
struct Place {
  int index;
  Pair corner;
  Pair gross;
};

/// Windows that lie together, and what is read for them.
struct Strip {
  std::span<Place> windows;
  Region reference;
  Region secondary;
};

/// Halves a list of windows until each part is within the bounds, across rows as long as that wastes little.
class Cutter {
 public:
  Cutter(const Scene& scene, const Options& options)
      : scene_(scene),
        options_(options),
        rim_(Interpolator::kPad + scene.treatments[0].reach()),
        reference_(scene.reference.held()),
        secondary_(scene.motion != nullptr ? reference_ : scene.secondary.held()) {}

  /// Windows that leave an image stay invalid.
  [[nodiscard]] bool is_inside(const Match& match) const {
    const Region window{match.corner, match.corner + options_.window};
    return reference_.holds(window) && secondary_.holds(window.moved(match.gross).grown(options_.search));
  }

  [[nodiscard]] double bytes_for_one() const {
    return bytes_of(
        {.windows = {}, .reference = {{}, options_.window + 2 * rim_}, .secondary = {{}, area() + 2 * rim_}});
  }

  void cut(std::span<Place> windows, double most_bytes, std::vector<Strip>& strips) const {
    constexpr std::size_t kMostWindows = 4096;
    Region corners{windows[0].corner, windows[0].corner};
    Region moved = corners.moved(windows[0].gross);
    for (const auto& [index, corner, gross] : windows) {
      corners = {min(corners.first, corner), max(corners.end, corner)};
      moved = {min(moved.first, corner + gross), max(moved.end, corner + gross)};
    }
    const Strip strip{
        .windows = windows,
        .reference = Region{corners.first, corners.end + options_.window}.grown(rim_).within(reference_),
        .secondary = Region{moved.first, moved.end + options_.window}
                         .grown(options_.search + rim_)
                         .within(secondary_)};
    if (windows.size() == 1 || (windows.size() <= kMostWindows && bytes_of(strip) <= most_bytes))
      return strips.push_back(strip);

    const Pair spread = corners.size();
    const bool by_row = spread.row > std::min(spread.col, 4 * area().row);
    const Pair middle = corners.first + spread / 2;
    const auto later = std::ranges::partition(windows, [&](const Place& place) {
      return by_row ? place.corner.row <= middle.row : place.corner.col <= middle.col;
    });
    const std::size_t count = later.empty() ? windows.size() / 2 : windows.size() - later.size();
    cut(windows.first(count), most_bytes, strips);
    cut(windows.subspan(count), most_bytes, strips);
  }

 private:
  [[nodiscard]] Pair area() const { return options_.window + options_.search * 2; }
  [[nodiscard]] double bytes_of(const Strip& strip) const {
    const bool is_moved = scene_.motion != nullptr;
    return static_cast<double>(strip.reference.area()) *
               Preparer::bytes_per_pixel(scene_.reference, scene_.treatments[0], false) +
           static_cast<double>(strip.secondary.area()) *
               Preparer::bytes_per_pixel(scene_.secondary, scene_.treatments[1], is_moved);
  }

  const Scene& scene_;
  const Options& options_;
  int rim_;  ///< How far beyond a window and its search range samples are read.
  Region reference_;
  Region secondary_;
};

/// The CPU's second lane reads while the first computes. A GPU has fewer lanes than suit it if the memory
/// does not hold the `least` for each.
std::vector<blocks::WorkerConfig> configs_for(const Scene& scene, const blocks::Resources& resources,
                                              double least) {
  const auto streams = [](const Part& part) { return std::holds_alternative<Source>(part.image.samples); };
  std::vector<blocks::WorkerConfig> configs =
      resources.configs(1, streams(scene.reference) || streams(scene.secondary));
  for (blocks::WorkerConfig& config : configs) {
    if (!config.device.is_cuda()) continue;
    const double room = std::min(resources.room_on(config.device), resources.room_on(Device::cpu()));
    config.lanes = static_cast<int>(std::clamp<double>(room / static_cast<double>(configs.size()) / least,
                                                       1.0, engine::LaneCounts::kForStrips));
    config.threads = ceil_div(config.threads, config.lanes);
  }
  return configs;
}

/// What each lane may take. Every lane counts against the host's memory, where it holds what it reads.
double bytes_per_lane(const std::vector<blocks::WorkerConfig>& configs, const blocks::Resources& resources,
                      double least, const Options& options) {
  double each = INFINITY;
  std::vector<Device> memories = resources.devices();
  memories.push_back(Device::cpu());
  for (const Device device : memories) {
    int lanes = 0;
    for (const blocks::WorkerConfig& config : configs)
      lanes += config.device == device || !device.is_cuda() ? config.lanes : 0;
    if (const auto lack = resources.shortfall(device, lanes * least)) {
      throw MemoryError(formatted("matching windows of {} with a search of {} {}", pair_text(options.window),
                                  pair_text(options.search), *lack));
    }
    each = std::min(each, resources.room_on(device) / lanes);
  }
  return std::max(each, least);
}

}  // namespace

void match_windows(const Scene& scene, const Options& options, Depth depth,
                   const blocks::Resources& resources, std::span<Match> matches,
                   const ProgressCallback& progress) {
  const Cutter cutter(scene, options);
  auto windows = with_room_for<Place>(std::ssize(matches));
  for (int i = 0; i < std::ssize(matches); ++i) {
    if (cutter.is_inside(matches[i])) windows.push_back({i, matches[i].corner, matches[i].gross});
  }
  const auto total = static_cast<int>(matches.size());
  std::atomic<int> done = total - static_cast<int>(windows.size());
  if (windows.empty()) return;

  // Half of a lane's memory is for its strip, and half for its teams.
  const double least =
      std::max(cutter.bytes_for_one(), Matcher::least_workspace_bytes(scene, options, depth, Device::cpu()));
  const std::vector<blocks::WorkerConfig> configs = configs_for(scene, resources, 2 * least);
  const double half = bytes_per_lane(configs, resources, 2 * least, options) / 2;
  const auto portions = engine::Portions::of(resources.best_config().device);
  const double strip_bytes = std::min(half, portions.strip_bytes);
  std::vector<Strip> strips;
  cutter.cut(windows, strip_bytes, strips);
  if (strips.size() > 3) {
    std::vector<Strip> pieces;
    cutter.cut(strips.front().windows, strip_bytes / portions.pieces_of_first_strip, pieces);
    strips.insert(strips.erase(strips.begin()), pieces.begin(), pieces.end());
  }

  std::vector<Worker> workers;
  std::deque<std::vector<std::optional<Matcher>>> matchers;
  for (const blocks::WorkerConfig& config : configs) {
    const auto work = [&, &own = matchers.emplace_back(config.lanes)](BlockTask& task) {
      std::optional<Matcher>& matcher = own[task.lane];
      if (!matcher) matcher.emplace(scene, options, depth, config, half);
      const Strip& strip = strips[task.index];
      std::vector<Match> batch;
      batch.reserve(strip.windows.size());
      for (const Place& place : strip.windows)
        batch.push_back({.corner = place.corner, .gross = place.gross});
      matcher->run(strip.reference, strip.secondary, batch);
      if (!task.claim()) return;
      for (std::size_t i = 0; i < batch.size(); ++i)
        matches[strip.windows[i].index].estimate = batch[i].estimate;
      done += static_cast<int>(batch.size());
    };
    workers.push_back({.work = work, .lanes = config.lanes});
  }
  run_pass(BlockGrid({std::ssize(strips)}, {1}, {1}), workers, [&](int /*strips_done*/, int /*strips*/) {
    if (progress) progress(done, total);
  });
}

}  // namespace wavefold::offsets
