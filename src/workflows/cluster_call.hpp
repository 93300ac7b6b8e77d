#pragma once

#include "wavefold/workflows/catalog.hpp"

namespace wavefold::workflows {

void declare_scheduler(Call& call);

/// Connects if the call names a scheduler. The client then keeps off the GPUs that the workers are to use.
ClusterRole role_of(Call& call);

}  // namespace wavefold::workflows
