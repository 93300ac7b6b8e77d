#pragma once

#include "engine/backend.hpp"

namespace wavefold::engine::cpu {

std::unique_ptr<Backend> make_backend(int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine::cpu
