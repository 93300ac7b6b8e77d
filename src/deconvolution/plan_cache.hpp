#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "deconvolution/block_convolution.hpp"

namespace wavefold::deconvolution {

/// Circular convolution on one device, with plans and kernel spectra kept from call to call. Callers take
/// turns.
class PlanCache {
 public:
  /// The one for a resolved device.
  static PlanCache& of(Device device);
  static void clear_all();

  /// `writing` is set before the first voxel of `out` changes. `out` may be the image's memory.
  void convolve(const ArrayView& image, const ArrayView& kernel, const OutputView& out, bool& writing);
  [[nodiscard]] double bytes() const { return bytes_; }

  explicit PlanCache(Device device);

 private:
  /// A caller's buffers are temporary, so a kernel is known by its content.
  struct Spectrum {
    Shape shape;
    std::vector<float> taps;
    engine::TransferFunction transfer;
    double bytes;
  };
  struct Entry {
    Shape shape;
    engine::Extent grid;
    deconvolution::ConvolutionPlan plan;
    double bytes;
    std::list<Spectrum> spectra{};  ///< The latest first.
  };

  /// Drops the oldest spectra and plans, but not `kept`, until `more` bytes fit the bound and the device.
  void make_room(double more, const Entry* kept);
  void count_bytes();

  Device device_;
  double bound_;
  std::mutex turn_;
  std::list<Entry> entries_;  ///< The latest first.
  std::atomic<double> bytes_ = 0;
};

}  // namespace wavefold::deconvolution
