#pragma once

// How host code names what a field has compiled for each device.

#include <array>
#include <type_traits>

#include "core/devices.hpp"

namespace wavefold::engine {

/// `Cpu` is the type of its functions for the CPU, and `Cuda` of the one that finds its kernels.
template <class Cpu, class Cuda>
struct Code {
  std::array<Cpu*, 3> on_cpu{};  ///< By `Isa`.
  Cuda* on_cuda = nullptr;

  /// `cpu` is a lambda with the `Isa` as its template argument, and `cuda` one with any type.
  template <class Body, class FindCpu, class FindCuda>
  static Code of(FindCpu cpu, [[maybe_unused]] FindCuda cuda) {
    static_assert(std::is_trivially_copyable_v<Body>, "it is copied to the GPU byte by byte");
    Code code;
    code.on_cpu[0] = cpu.template operator()<Isa::baseline>();
#ifdef __x86_64__
    code.on_cpu[1] = cpu.template operator()<Isa::avx2>();
    code.on_cpu[2] = cpu.template operator()<Isa::avx512>();
#endif
#ifdef WAVEFOLD_WITH_CUDA
    code.on_cuda = cuda.template operator()<Body>();
#endif
    return code;
  }

  [[nodiscard]] Cpu* on(Isa isa) const { return on_cpu.at(static_cast<std::size_t>(isa)); }
};

}  // namespace wavefold::engine
