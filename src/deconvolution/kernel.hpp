#pragma once

#include <string_view>
#include <vector>

#include "engine/backend.hpp"

namespace wavefold::deconvolution {

/// A kernel or PSF on the host, in double precision. Its centre is at extent / 2.
struct Kernel {
  engine::Extent extent;
  std::vector<double> taps;

  /// Zeros.
  explicit Kernel(engine::Extent size);
  /// Throws, naming it `name`, unless the array has 1 to 3 axes and finite taps.
  Kernel(const ArrayView& view, std::string_view name);

  [[nodiscard]] std::int64_t index(int z, int y, int x) const {
    return (std::int64_t{z} * extent.y + y) * extent.x + x;
  }
  double& operator()(int z, int y, int x) { return taps[index(z, y, x)]; }
  double operator()(int z, int y, int x) const { return taps[index(z, y, x)]; }
  [[nodiscard]] engine::PerAxis<int> peak() const;

  /// Scales the sum to 1. Throws, naming it `name`, if the sum is not positive.
  void normalize(std::string_view name);
  [[nodiscard]] Array to_array(std::size_t axes) const;
  /// The distance from the centre on each axis beyond which lies at most `share` of the taps' magnitude.
  [[nodiscard]] engine::Extent reach(double share) const;
  /// The middle of it, or it with zeros around; the centre stays.
  [[nodiscard]] Kernel resized(engine::Extent size) const;
};

/// Calls `visit(z, y, x)` in C order.
template <class Visit>
void for_each_index(engine::Extent extent, const Visit& visit) {
  for (int z = 0; z < extent.z; ++z) {
    for (int y = 0; y < extent.y; ++y) {
      for (int x = 0; x < extent.x; ++x) visit(z, y, x);
    }
  }
}

/// A PSF with sum 1 and odd sizes; a plane of zeros ends each even axis, so the centre stays.
Kernel unit_psf(const ArrayView& view, std::string_view name = "the PSF");

/// The transfer function of a kernel on the back end's `grid`. Taps beyond the grid wrap round and add. An
/// `idle` volume of the grid saves the memory for them.
engine::TransferFunction transfer_function(engine::Backend& backend, engine::Extent grid,
                                           const Kernel& kernel, const engine::Volume& idle = {});

}  // namespace wavefold::deconvolution
