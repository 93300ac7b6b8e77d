// The first look at a piece.

#include "core/parallel.hpp"
#include "deconvolution/inspection/inspection.hpp"
#include "deconvolution/inspection/row_window.hpp"

namespace wavefold::deconvolution {

Evidence Evidence::of(const Piece& piece, const DeconvolveOptions& options, int threads,
                      std::optional<Zeros>* kept) {
  Evidence evidence;
  if (options.defects == Defects::none) return evidence;
  if (may_have_fill(piece, threads)) {
    Zeros zeros(piece, threads);
    evidence.fill = FillEvidence::of(piece, zeros, threads);
    if (kept != nullptr) *kept = std::move(zeros);
  }
  const int step = element_count(piece.whole) >= 1 << 18 ? 4 : 1;  // a quarter of the sample is then enough
  const int first = piece.begin.x + wrap(-piece.origin.x - piece.begin.x, step);
  const int in_vectors = piece.extent().x / Glance::kMultiple * Glance::kMultiple;
  const int planes = piece.end.z - piece.begin.z;
  std::vector<Magnitudes> of_workers(std::min(threads, planes));
  parallel_for(planes, static_cast<int>(of_workers.size()), [&](std::int64_t plane, int worker) {
    const int z = piece.begin.z + static_cast<int>(plane);
    RowWindow window(piece, true, nullptr);
    std::vector<float> excesses(piece.extent().x, NAN);
    for (int y = piece.begin.y; y < piece.end.y; ++y) {
      if (!window.is_sampled(z, y)) continue;
      const float* row = window.row(z, y);
      piece.vector_code.find_excesses(window.row(z, y, -1), row, window.row(z, y, 1), in_vectors,
                                      excesses.data());
      for (int x = first; x < piece.end.x; x += step) {
        if (row[x] == 0 || std::isnan(row[x])) continue;
        const float excess =
            std::isnan(excesses[x]) ? row[x] - window.patch(z, y, x, 1).ring(1) : excesses[x];
        if (std::isfinite(excess)) of_workers[worker].add(excess);
      }
    }
  });
  for (const Magnitudes& own : of_workers) evidence.excesses.add(own);
  return evidence;
}

void Evidence::add(const Evidence& other) {
  fill.add(other.fill);
  excesses.add(other.excesses);
}

}  // namespace wavefold::deconvolution
