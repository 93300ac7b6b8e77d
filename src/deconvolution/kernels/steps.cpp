#include "deconvolution/kernels/steps.hpp"

#include "engine/cpu/compile_steps.hpp"

namespace wavefold::engine::cpu {

template void apply_to_strip<kIsa, deconvolution::Step>(const void*, Strip&);

}  // namespace wavefold::engine::cpu
