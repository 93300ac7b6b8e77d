#pragma once

// Moves arrays between ordinary host memory and volumes on a GPU. One thread cannot fill pinned memory as
// fast as the bus drains it, so several each keep two pinned chunks in turn: one is filled while the other
// travels. Elements cross the bus in their own type and are converted on the GPU.

#include "engine/volume.hpp"

namespace wavefold::engine::cuda {

/// Both wait for the end. The volume must not be in use.
void upload(Device device, int threads, VolumeRef target, const ArrayView& source);
void download(Device device, int threads, VolumeRef source, const Destination& target);

/// Copies the elements as they are, in C order, and waits for the end. It runs no kernel, so it goes on
/// while other kernels fill the GPU.
void upload_bytes(Device device, int threads, void* target, const ArrayView& source);

}  // namespace wavefold::engine::cuda
