#pragma once

#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/step.hpp"
#include "engine/volume.hpp"

namespace wavefold::engine {

/// Whether a filter convolves with its kernel or applies the adjoint, correlation.
enum class Direction : std::uint8_t { convolve, correlate };

/// Whether a step's result is transformed for another filter.
enum class Then : std::uint8_t { transform, stop };

/// Upper limits on the mean magnitude along any row of the grid.
struct RowMeans {
  static constexpr double kHeadroom = 3.9;  ///< Float16 overflows only beyond so many times a limit.
  double given;  ///< Of what steps give to a transform. It may be 10 000 times too high.
  /// Of what a filter makes of that. Small bins underflow, so in planes of n voxels the result errs by about
  /// 2e-12 sqrt(n) times this limit.
  double filtered;
};

/// The passes of one device over one periodic grid. A back end holds one working spectrum: `begin` fills it,
/// and each `filter` carries it through a kernel and a step. Passes may still be running when a call returns;
/// `capture_transfer`, `sums`, `read` and `write` wait. One thread at a time may use a back end.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// Uninitialised voxels.
  virtual Volume make_volume(Extent extent) = 0;
  /// The same in the host's memory, which a GPU then reaches across the bus.
  virtual Volume make_host_volume(Extent extent) { return make_volume(extent); }
  /// Converts an array of any type, strides and device into `target`, from `origin` on. It may zero a few
  /// voxels beyond the end of each row.
  void write(const Volume& target, const ArrayView& source, Extent origin = {});
  /// Copies the voxels of `source` from `origin` on to an array on any device.
  void read(const Volume& source, const Destination& target, Extent origin = {});
  /// The largest voxel of a region, or 0 if none is positive.
  virtual float largest(const Volume& source, Extent region) = 0;
  /// Gets `target` ready for `read` while the device computes. Keep the result until then.
  [[nodiscard]] virtual std::future<void> prepare_output(const OutputView& /*target*/) const { return {}; }

  /// Runs a step over `region`, which may exceed the grid, with no transform.
  virtual void map(AnyStep step, Extent region) = 0;
  /// Transforms what the step gives in `region`, with zeros in the rest of the grid.
  virtual void begin(AnyStep step, Extent region) = 0;
  /// Filters what was last transformed and runs the step on `region` of the result. Work outside the region
  /// is skipped, and a following transform sees zeros there.
  virtual void filter(const TransferFunction& transfer, Direction direction, AnyStep step, Extent region,
                      Then then) = 0;
  /// The transfer function of the kernel that `begin` has just transformed.
  virtual TransferFunction capture_transfer() = 0;

  /// Whether it can keep the spectrum in float16 between passes, and would be quicker for it.
  [[nodiscard]] virtual bool gains_from_float16() const { return false; }
  /// Keeps what is transformed from now on in float16, or with nothing, in float32. A filter then errs by
  /// about 5e-4 of a plane's RMS. The limits may change between filters, but the type only before a `begin`,
  /// and transfer functions need float32.
  virtual void store_float16(std::optional<RowMeans> /*limits*/) {}
  /// Between that call and the next `begin`: keeps only a copy in float16, which leaves room for a volume of
  /// the grid. It then serves until the spectrum's type changes.
  virtual void keep_in_float16(TransferFunction& /*transfer*/) {}

  /// The sums of the last step that was `summed`, and of those `summed_onward` since.
  virtual Sums sums() = 0;
  /// Waits for the passes issued before the previous call: the device stays busy, the host stays close.
  virtual void keep_pace() {}

  [[nodiscard]] virtual Device device() const = 0;
  /// The code that transforms: "avx512", "avx2" or "baseline" on the CPU, "fused" or "cufft" on a GPU.
  [[nodiscard]] virtual std::string_view path() const = 0;

 private:
  /// As `write` and `read`, for arrays on the host or on this device.
  virtual void write_reachable(const Volume& target, const ArrayView& source, Extent origin) = 0;
  virtual void read_reachable(const Volume& source, const Destination& target, Extent origin) = 0;
};

/// A plan's steps, and what it is going to allocate, so that a job too large is refused before it starts.
struct Needs {
  std::string job;  ///< Names the job in the error.
  StepCode steps;
  std::vector<Extent> volumes;
  int transfer_functions = 1;
};

/// About the bytes that a back end with these needs takes on its device, and not fewer.
double footprint(Device device, int threads, Extent grid, const Needs& needs);

/// The bytes of one of a GPU's volumes, whose rows are padded.
double gpu_volume_bytes(Extent extent);

/// A back end on `device`, which must be resolved. Any grid works; `fast_grid` gives the quick ones.
std::unique_ptr<Backend> make_backend(Device device, int threads, Extent grid, const Needs& needs);

}  // namespace wavefold::engine
