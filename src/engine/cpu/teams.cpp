#include "engine/cpu/teams.hpp"

#include <algorithm>

#include "core/parallel.hpp"

namespace wavefold::engine::cpu {

void Teams::launch(ProgramFunction* function, const void* program, const Workspace& workspace, int count) {
  TeamMemory model{};
  std::int64_t scratch = 0;
  for (int i = 0; const int length : workspace.lengths()) {
    const Line<float>& line = plans_.try_emplace(length, length).first->second.line();
    model.lines[i++] = &line;
    scratch = std::max<std::int64_t>(scratch, 2 * kPlaneSlack * (length + kPlaneSlack + line.scratch));
  }
  const auto floats =
      round_up<std::int64_t>(scratch + workspace.near_floats() + workspace.far_floats() + kPlaneSlack, 32);
  const auto teams = static_cast<int>(
      std::clamp<double>(most_bytes_ / (workspace.bytes() + 1), 1, std::min(threads_, count)));
  auto* memory = memory_.reserve<float>(teams * floats);
  parallel_for(count, teams, [&](std::int64_t index, int worker) {
    TeamMemory own = model;
    own.scratch = memory + worker * floats;
    own.near = memory + worker * floats + scratch;
    own.far = own.near + workspace.near_floats();
    function(program, own, static_cast<int>(index));
  });
}

}  // namespace wavefold::engine::cpu
