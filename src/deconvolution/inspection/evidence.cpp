// The first look at a piece.

#include "core/parallel.hpp"
#include "deconvolution/inspection/inspection.hpp"
#include "deconvolution/inspection/row_window.hpp"

namespace wavefold::deconvolution {

Evidence Evidence::of(const Piece& piece, const DeconvolveOptions& options, int threads,
                      std::optional<Zeros>* kept) {
  Evidence evidence;
  if (options.defects == Defects::none) return evidence;
  if (!piece.mask && may_have_fill(piece, threads)) {
    Zeros zeros(piece, threads);
    evidence.fill = FillEvidence::of(piece, zeros, threads);
    if (kept != nullptr) *kept = std::move(zeros);
  }
  const bool is_large = element_count(piece.whole) >= 1 << 20;  // a quarter of the sample is then enough
  std::vector<std::vector<float>> excesses(piece.end.z - piece.begin.z);
  parallel_for(std::ssize(excesses), threads, [&](std::int64_t plane, int /*worker*/) {
    const int z = piece.begin.z + static_cast<int>(plane);
    RowWindow window(piece, true, nullptr);
    for (int y = piece.begin.y; y < piece.end.y; ++y) {
      if (!window.is_sampled(z, y)) continue;
      for (int x = piece.begin.x; x < piece.end.x; ++x) {
        if (is_large && (piece.origin.x + x) % 4 != 0) continue;
        const Patch patch = window.patch(z, y, x, 1);
        if (patch.center() != 0) excesses[plane].push_back(patch.center() - patch.ring(1));
      }
    }
  });
  for (const auto& plane : excesses) {
    for (const float excess : plane) {
      if (std::isfinite(excess)) evidence.excesses.add(excess);
    }
  }
  return evidence;
}

void Evidence::add(const Evidence& other) {
  fill.add(other.fill);
  excesses.add(other.excesses);
}

}  // namespace wavefold::deconvolution
