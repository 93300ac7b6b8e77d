#include "engine/delegating_backend.hpp"

#include <algorithm>
#include <stdexcept>

#include "engine/cpu/host_backend.hpp"

namespace wavefold::engine {
namespace {

class DelegatingBackend final : public cpu::HostBackend {
 public:
  DelegatingBackend(int threads, Extent grid, const Needs& needs)
      : HostBackend(threads, needs.steps), grid_(grid) {}

  void begin(AnyStep step, Extent region) override { apply(step, region, {}); }

  void filter(const TransferFunction& transfer, Direction direction, AnyStep step, Extent region,
              Then then) override {
    (*static_cast<const HostFilter*>(transfer.memory.get()))(values_, filtered_, direction);
    if (then == Then::stop) return map_rows(step, region, Destination(OutputView(filtered_)).rows, {});
    apply(step, region, Destination(OutputView(filtered_)).rows);
  }

  TransferFunction capture_transfer() override { throw std::logic_error("this back end has no spectrum"); }

 private:
  void apply(AnyStep step, Extent region, VolumeRef in) {
    const Destination values = OutputView(values_);
    map_rows(step, region, in, values.rows);
    for_pairs(threads_for(region), grid_.z, 1, [&](int z, int /*only*/, void* /*scratch*/) {
      for (int y = 0; y < grid_.y; ++y) {
        float* row = values.row(std::int64_t{z} * grid_.y + y);
        std::fill(row + (z < region.z && y < region.y ? region.x : 0), row + grid_.x, 0.0F);
      }
    });
  }

  Extent grid_;
  Array values_{shape_of(grid_, 3)};
  Array filtered_{shape_of(grid_, 3)};
};

}  // namespace

TransferFunction delegate_to(HostFilter filter) { return {std::make_shared<HostFilter>(std::move(filter))}; }

double delegating_footprint(Extent grid, const Needs& needs) {
  return 8.0 * static_cast<double>(voxel_count(grid)) + cpu::HostBackend::volume_bytes(needs.volumes);
}

std::unique_ptr<Backend> make_delegating_backend(int threads, Extent grid, const Needs& needs) {
  return std::make_unique<DelegatingBackend>(threads, grid, needs);
}

}  // namespace wavefold::engine
