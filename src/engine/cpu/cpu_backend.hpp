#pragma once

#include "engine/backend.hpp"

namespace wavefold::engine::cpu {

double footprint(int threads, Extent grid, const Needs& needs);
std::unique_ptr<Backend> make_backend(int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine::cpu
