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
  /// Those of a filter in each direction.
  struct Limits {
    engine::RowMeans convolve;
    engine::RowMeans correlate;
  };

  /// What it allocates for so many PSFs.
  static std::vector<Extent> volumes(Extent grid, std::size_t psfs);

  /// There is a transfer function for each PSF, and then one for an unmatched projector if there is such.
  Blur(engine::Backend& backend, Extent grid, std::vector<engine::TransferFunction> transfers,
       std::size_t psfs);

  [[nodiscard]] bool is_uniform() const { return psfs_ == 1; }
  /// `depths` has a position for each plane of the grid, on the scale of the PSFs' `planes`.
  void place(std::span<const double> depths, std::span<const double> planes);

  /// Keeps spectra in float16 from the next `begin` on, or with nothing, in float32.
  void store_float16(const std::optional<Limits>& limits) { limits_ = limits; }
  /// With one PSF, before that `begin`: keeps the transfer function in float16 alone, which leaves room for a
  /// volume. Float32 then needs `remake_transfer`.
  void shrink_transfer();
  [[nodiscard]] bool is_transfer_shrunk() const { return is_transfer_shrunk_; }
  /// It overwrites `idle`, a volume of the grid, and goes back to float32.
  void remake_transfer(const Kernel& psf, const engine::Volume& idle);

  /// As the back end's. To correlate is to project back. Filters alternate, and the `first` follows `begin`.
  void begin(engine::Direction first, const IterationStep& step, Extent region,
             Summing summing = Summing::none);
  void filter(engine::Direction direction, const IterationStep& step, Extent region, engine::Then then,
              Summing summing = Summing::none);
  /// Filters a region of a volume, with zeros around it, in place and over the whole grid.
  void apply(const engine::Volume& volume, Extent region, engine::Direction direction);

 private:
  /// Scales what is transformed from now on for a filter in this direction.
  void scale_for(engine::Direction direction);
  void filter_into(VolumeRef target, VolumeRef source, Extent region, std::size_t psf,
                   engine::Direction direction);
  /// From `held_` into `sum_`.
  void add_up_strata(engine::Direction direction);

  engine::Backend& backend_;
  Extent grid_;
  std::vector<engine::TransferFunction> transfers_;
  std::size_t psfs_;
  std::optional<Limits> limits_;
  bool is_transfer_shrunk_ = false;
  // With several PSFs:
  std::vector<std::size_t> present_;  ///< Those whose tent reaches the grid.
  Extent held_region_{};
  engine::Volume held_;  ///< It stands for the back end's spectrum.
  engine::Volume layer_;
  engine::Volume sum_;
  engine::Volume tents_;  ///< Row k of a plane is a_k.
};

}  // namespace wavefold::deconvolution
