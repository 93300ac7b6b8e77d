#pragma once

#include "engine/backend.hpp"

namespace wavefold::engine::cuda {

/// Whether the grid's lengths have fused passes that fit the GPU's shared memory.
bool runs_fused(Device device, Extent grid, const Needs& needs);
/// With those passes, or else with cuFFT.
std::unique_ptr<Backend> make_backend(Device device, int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine::cuda
