#pragma once

#include "engine/backend.hpp"

namespace wavefold::engine::cuda {

/// Fused passes if the grid's lengths have them and fit the GPU's shared memory, else cuFFT.
std::unique_ptr<Backend> make_backend(Device device, int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine::cuda
