#pragma once

// A back end for grids beyond a device's memory. Its volumes and steps are on the host, and each filter is
// handed to a function of the caller's, which may work in blocks.

#include <functional>

#include "engine/backend.hpp"

namespace wavefold::engine {

/// Filters the periodic grid `in` into `out`, both host arrays with three axes.
using HostFilter = std::function<void(const ArrayView& in, const OutputView& out, Direction direction)>;

/// The only kind of transfer function that such a back end takes.
TransferFunction delegate_to(HostFilter filter);

double delegating_footprint(Extent grid, const Needs& needs);
std::unique_ptr<Backend> make_delegating_backend(int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine
