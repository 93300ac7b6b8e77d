// The passes of exact-size transforms that have no hook.

#include "engine/cuda/line_ends.cuh"

namespace wavefold::engine::cuda {

const void* plain_line_kernel(PlainPass kind) {
  constexpr std::array kKernels{line_pass<FromLines, ToLines, NoHook>,
                                line_pass<FromRealRows, ToHalves, NoHook>,
                                line_pass<FromHalves, ToRealRows, NoHook>};
  return reinterpret_cast<const void*>(kKernels.at(static_cast<std::size_t>(kind)));
}

}  // namespace wavefold::engine::cuda
