#pragma once

#include <span>

#include "deconvolution/kernel.hpp"
#include "deconvolution/kernels/steps.hpp"

namespace wavefold::deconvolution {

/// What becomes of a step's sums: see `AnyStep`.
enum class Summing : std::uint8_t { none, anew, onward };

/// The operator H on a back end, and its back projector. With one PSF, steps are fused into its transforms.
/// With several, H x = sum over k of h_k * (a_k x), where the a_k are tents along z that sum to 1.
class Blur {
 public:
  /// What it allocates for so many PSFs.
  static std::vector<Extent> volumes(Extent grid, std::size_t psfs);

  /// There is a transfer function for each PSF, and then one for an unmatched projector if there is such.
  Blur(engine::Backend& backend, Extent grid, std::vector<engine::TransferFunction> transfers,
       std::size_t psfs);

  [[nodiscard]] bool is_uniform() const { return psfs_ == 1; }
  /// That of the first PSF.
  [[nodiscard]] engine::TransferFunction& transfer() { return transfers_.front(); }
  /// `depths` has a position for each plane of the grid, on the scale of the PSFs' `planes`.
  void place(std::span<const double> depths, std::span<const double> planes);

  /// As the back end's. To correlate is to project back.
  void begin(const IterationStep& step, Extent region, Summing summing = Summing::none);
  void filter(engine::Direction direction, const IterationStep& step, Extent region, engine::Then then,
              Summing summing = Summing::none);
  /// Filters a region of a volume, with zeros around it, in place and over the whole grid.
  void apply(const engine::Volume& volume, Extent region, engine::Direction direction);

 private:
  void filter_into(VolumeRef target, VolumeRef source, Extent region, std::size_t psf,
                   engine::Direction direction);
  /// From `held_` into `sum_`.
  void add_up_strata(engine::Direction direction);

  engine::Backend& backend_;
  Extent grid_;
  std::vector<engine::TransferFunction> transfers_;
  std::size_t psfs_;
  // With several PSFs:
  std::vector<std::size_t> present_;  ///< Those whose tent reaches the grid.
  Extent held_region_{};
  engine::Volume held_;  ///< It stands for the back end's spectrum.
  engine::Volume layer_;
  engine::Volume sum_;
  engine::Volume tents_;  ///< Row k of a plane is a_k.
};

}  // namespace wavefold::deconvolution
