#include "engine/team_queue.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/elements.hpp"
#include "core/parallel.hpp"
#include "engine/cpu/team_memory.hpp"

namespace wavefold::engine::cpu {
namespace {

class CpuQueue final : public TeamQueue {
 public:
  CpuQueue(int threads, double most_bytes) : threads_(threads), most_bytes_(most_bytes) {}

  void write(void* to, const ArrayView& from) override { copy_rows(from, static_cast<std::byte*>(to)); }

  void read(void* to, const void* from, std::int64_t bytes) override { std::memcpy(to, from, bytes); }

 private:
  void launch(const ProgramCode& code, const void* program, const Workspace& workspace, int count) override {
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
    const ProgramCode::CpuFunction function = code.on_cpu.at(static_cast<std::size_t>(isa_));
    parallel_for(count, teams, [&](std::int64_t index, int worker) {
      TeamMemory own = model;
      own.scratch = memory + worker * floats;
      own.near = memory + worker * floats + scratch;
      own.far = own.near + workspace.near_floats();
      function(program, own, static_cast<int>(index));
    });
  }

  int threads_;
  double most_bytes_;
  Isa isa_ = chosen_isa();
  std::map<int, LinePlan<float>> plans_;
  Buffer memory_{Device::cpu()};
};

}  // namespace

std::unique_ptr<TeamQueue> make_team_queue(int threads, double most_bytes) {
  return std::make_unique<CpuQueue>(threads, most_bytes);
}

}  // namespace wavefold::engine::cpu
