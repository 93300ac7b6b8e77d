// The pass of an exact-size transform that has no hook.

#include "engine/cuda/line_ends.cuh"

namespace wavefold::engine::cuda {

const void* plain_line_kernel() {
  return reinterpret_cast<const void*>(line_pass<FromLines, ToLines, NoHook>);
}

}  // namespace wavefold::engine::cuda
