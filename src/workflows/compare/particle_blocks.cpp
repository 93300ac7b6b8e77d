#include "workflows/compare/particle_blocks.hpp"

#include <algorithm>
#include <map>

#include "core/numbers.hpp"
#include "core/text.hpp"

namespace wavefold::workflows {
namespace {

constexpr const char* kOpticsGroup = "rlnOpticsGroup";

bool is_named(const io::StarBlock& block, std::string_view name) { return lowercase(block.name) == name; }

void append_row(io::StarBlock& joined, const io::StarBlock& from, const std::vector<std::string>& cells) {
  const std::size_t row = joined.rows.size();
  for (std::size_t i = 0; i < cells.size(); ++i) joined.set(row, from.labels[i], cells[i]);
}

std::optional<double> group_of(const io::StarBlock& block, const std::vector<std::string>& cells) {
  const auto column = block.column(kOpticsGroup);
  return column ? number_in(cells[*column]) : std::nullopt;
}

/// The blocks so far, joined. The groups are numbered anew.
struct Joined {
  io::StarBlock optics{.name = "optics", .labels = {}};
  io::StarBlock particles{.name = "particles", .labels = {}};
  std::map<std::optional<double>, std::string> groups{};  ///< The new numbers of the latest optics.

  void add_optics(const io::StarBlock& block) {
    for (const auto& cells : block.rows) {
      append_row(optics, block, cells);
      const std::string& number = groups[group_of(block, cells)] = formatted("{}", optics.rows.size());
      optics.set(optics.rows.size() - 1, kOpticsGroup, number);
    }
  }

  void add_particles(const io::StarBlock& block) {
    for (const auto& cells : block.rows) {
      append_row(particles, block, cells);
      const auto group = groups.size() == 1 ? groups.begin() : groups.find(group_of(block, cells));
      particles.set(particles.rows.size() - 1, kOpticsGroup, group == groups.end() ? "" : group->second);
    }
    groups.clear();
  }
};

}  // namespace

std::size_t join_particle_blocks(std::vector<io::StarBlock>& blocks) {
  const bool has_named =
      std::ranges::any_of(blocks, [](const io::StarBlock& one) { return is_named(one, "particles"); });
  const auto has_particles = [&, last = lowercase(blocks.back().name)](const io::StarBlock& block) {
    const bool has_own_columns = block.is_loop && (block.has("rlnCoordinateX") || block.has("rlnImageName"));
    return has_own_columns ||
           (is_named(block, has_named ? "particles" : last) && (block.is_loop || &block == &blocks.back()));
  };
  if (const auto count = std::ranges::count_if(blocks, has_particles); count <= 1)
    return count == 0 ? blocks.size() - 1 : std::ranges::find_if(blocks, has_particles) - blocks.begin();

  Joined joined;
  std::vector<io::StarBlock> kept;
  for (const io::StarBlock& block : blocks) {
    if (has_particles(block)) {
      joined.add_particles(block);
    } else if (is_named(block, "optics")) {
      joined.add_optics(block);
    } else if (std::ranges::count(kept, block.name, &io::StarBlock::name) == 0) {
      kept.push_back(block);
    }
  }
  for (io::StarBlock* block : {&joined.optics, &joined.particles}) {
    for (auto& cells : block->rows) cells.resize(block->labels.size());
  }
  joined.optics.rows.empty() ? joined.particles.erase(kOpticsGroup) : kept.push_back(joined.optics);
  kept.push_back(std::move(joined.particles));
  blocks = std::move(kept);
  return blocks.size() - 1;
}

}  // namespace wavefold::workflows
