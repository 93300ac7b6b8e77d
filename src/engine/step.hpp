#pragma once

// A step is the pointwise work between an inverse transform and the next forward one, written once for all
// devices as a small struct:
//
//   struct Example {
//     static constexpr StepUse kUse = StepUse::fused;
//     VolumeRef weights;
//     template <class Site, class Pack>
//     WAVEFOLD_INLINE Pack operator()(const Site& site, Pack value) const {
//       return value * site.load(weights);
//     }
//   };
//
// `value` holds `Site::kWidth` neighbours along x of the filtered volume (zeros if nothing was filtered), and
// the result is what the next forward transform takes. Packs have arithmetic, `max`, `sqrt`, `rsqrt`, `log`,
// `if_less(a, b, then, otherwise)` and `any_less(a, b)`. A site offers:
//
//   z, y, x                            the position of the pack's first voxel
//   columns()                          each voxel's x
//   load(volume), store(volume, pack)  the voxels here
//   store_if_less(volume, a, b, pack)  writes the voxels where a < b, and leaves the others
//   load(volume, z, y)                 the same columns of another row
//   load_beside(volume, z, y, side, n) their left (-1) or right (1) neighbours, in a periodic row of n
//   at_left(own, left)                 `left`, which must be the formula of `own` one voxel to the left; a
//                                      GPU computes only its first voxel
//   prefetch(volume, z, y)             asks the cache for the same columns of a row that is needed later
//   gather(volume, z, y, source, fill) voxel x from column `source(x)`, or `fill` where that is negative
//   add(slot, pack)                    adds to one of the pass's `Sums`
//
// A step in a hot loop can do its loads in `fetch(site)` and take the result as a third argument: the GPU
// then starts the loads of several packs before it waits for any.
//
// A mapped step that shares work with the plane before can `walk(site, handed)`, and give the pack that the
// next plane is handed. `enter(site)` computes that pack anew. A GPU then enters once for a run of planes.
//
// The last pack of a row may reach beyond the region: those voxels are left out of the result and the sums,
// but a store writes them. A field lists its steps in a `std::variant`; docs/architecture.md shows the rest.

#include <array>
#include <cstdint>
#include <variant>

#include "engine/code.hpp"
#include "engine/cuda/menu.hpp"
#include "engine/volume.hpp"

namespace wavefold::engine {

/// Steps that are only ever mapped stay out of the transforms' kernels, which keeps those small.
enum class StepUse : std::uint8_t { fused, map_only };

inline constexpr int kSumSlots = 2;
/// Added up in an order that depends on the shape alone, so they repeat to the bit on one device.
using Sums = std::array<double, kSumSlots>;

namespace cpu {
struct Strip;
/// Defined by "engine/cpu/compile_steps.hpp".
template <Isa Set, class Steps>
void apply_to_strip(const void* step, Strip& strip);
}  // namespace cpu

/// The code that runs one field's steps on each device.
using StripFunction = void(const void* step, cpu::Strip& strip);
using StepCode = Code<StripFunction, const cuda::StepKernels&()>;

template <class Steps>
StepCode code_of() {
  return StepCode::of<Steps>([]<Isa Set> { return cpu::apply_to_strip<Set, Steps>; },
                             []<class Own> { return cuda::step_kernels<Own>; });
}

/// A reference to a step. It must be of the variant whose `StepCode` the back end was made with.
struct AnyStep {
  const void* step;
  std::size_t index;  ///< In its variant.
  bool wants_sums = false;
  bool adds_to_sums = false;

  template <class... Step>
  AnyStep(const std::variant<Step...>& one) : step(&one), index(one.index()) {}

  /// The same step, with its sums kept for `Backend::sums`.
  [[nodiscard]] AnyStep summed(bool wanted = true) const {
    AnyStep copy = *this;
    copy.wants_sums = wanted;
    return copy;
  }
  /// As `summed`, but on top of the sums so far, which must be unread and of the same kind of pass and
  /// region.
  [[nodiscard]] AnyStep summed_onward() const {
    AnyStep copy = summed();
    copy.adds_to_sums = true;
    return copy;
  }
};

template <class Step, class Site>
concept FetchingStep = requires(const Step& step, const Site& site) { step.fetch(site); };

template <class Step, class Site>
concept WalkingStep = requires(const Step& step, const Site& site) { step.walk(site, step.enter(site)); };

template <class Step, class Site>
WAVEFOLD_INLINE auto fetch_inputs(const Step& step, const Site& site) {
  if constexpr (FetchingStep<Step, Site>) {
    return step.fetch(site);
  } else {
    return std::monostate{};
  }
}

template <class Step, class Site, class Pack, class Inputs>
WAVEFOLD_INLINE Pack run_step(const Step& step, const Site& site, Pack value, const Inputs& inputs) {
  if constexpr (FetchingStep<Step, Site>) {
    return step(site, value, inputs);
  } else {
    return step(site, value);
  }
}

template <class Step, class Site, class Pack>
WAVEFOLD_INLINE Pack run_step(const Step& step, const Site& site, Pack value) {
  return run_step(step, site, value, fetch_inputs(step, site));
}

template <StepUse Use, class Step, class Action>
WAVEFOLD_INLINE bool visit_if_held(const Step* step, const Action& action) {
  if constexpr (Use == StepUse::map_only || Step::kUse == StepUse::fused) {
    if (step != nullptr) action(*step);
    return step != nullptr;
  } else {
    return false;
  }
}

/// Calls `action` with the step that `steps` holds, unless `Use` is fused and the step is not. It is a fold,
/// because nvcc would optimise all the inlined steps again at each level of a recursion.
template <StepUse Use, class... Step, class Action>
WAVEFOLD_INLINE void visit_step(const std::variant<Step...>& steps, const Action& action) {
  static_cast<void>((visit_if_held<Use>(std::get_if<Step>(&steps), action) || ...));
}

}  // namespace wavefold::engine
