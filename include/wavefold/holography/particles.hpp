#pragma once

// Small opaque particles in three dimensions, from in-line frames.

#include "wavefold/holography/reconstruct.hpp"

namespace wavefold::holography {

struct ParticleOptions {
  Background background{};
  int moving_background = 0;  ///< As for a reconstruction.
  /// The least contrast of a shadow. By default 0.3, half the darkest one's, or 6 deviations, whichever is
  /// most.
  std::optional<double> threshold{};
};

void declare(OptionTable& table, ParticleOptions& options);

/// Lengths are in the unit of the optics, from the centre of the first pixel.
struct Particle {
  std::int64_t frame = 0;
  double y = 0;
  double x = 0;
  double z = 0;  ///< Its depth.
  double diameter = 0;
  double score = 0;  ///< Its shadow's contrast.
};

std::vector<Particle> find_particles(const ArrayView& frames, Interval interval, const Optics& optics,
                                     const ParticleOptions& options = {}, const Execution& execution = {},
                                     const ProgressCallback& progress = {});

using ParticleCallback = std::function<void(const Particle& particle)>;

/// The same for a stream, which is only read.
void find_particles(const FrameStream& frames, Interval interval, const Optics& optics,
                    const ParticleOptions& options, const ParticleCallback& take,
                    const Execution& execution = {}, const ProgressCallback& progress = {});

}  // namespace wavefold::holography
