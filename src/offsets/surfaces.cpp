// Grading correlation surfaces that the caller has made.

#include <algorithm>
#include <climits>

#include "core/text.hpp"
#include "offsets/kernels/grade.hpp"
#include "offsets/preparer.hpp"

namespace wavefold::offsets {
namespace {

template <class Result>
std::vector<Result> grade(const ArrayView& surfaces, int box, std::int64_t template_size,
                          const Execution& execution, Result Estimate::* part) {
  const Shape& shape = surfaces.shape;
  require(
      shape.size() == 3 && shape[0] <= INT_MAX && shape[1] * shape[2] > 1 && shape[1] * shape[2] <= 1 << 26,
      "surfaces must have the shape (count, rows, columns) with at least two lags, not {}",
      shape_text(shape));
  require_real(surfaces.dtype);
  require(box >= 2, "the box must be at least 2, not {}", box);
  require(template_size >= 1, "template_size must be at least 1, not {}", template_size);
  const auto count = static_cast<int>(shape[0]);
  if (count == 0) return {};

  const Device device = resolve(execution, surfaces.device);
  constexpr double kWorkspaceBytes = 256e6;
  const auto queue = engine::make_queue(device, execution.threads, kWorkspaceBytes);
  engine::Buffer copy(*queue);
  engine::Buffer results(*queue);
  const ArrayView at_hand = bring_to(surfaces, *queue, copy);
  const Pair lags{static_cast<int>(shape[1]), static_cast<int>(shape[2])};
  Workspace workspace(device);
  const GradeSurfaces program{.surfaces = samples_of(at_hand),
                              .grader = {lags, box, static_cast<float>(template_size)},
                              .copy = workspace.near(lags),
                              .estimates = results.reserve<Estimate>(count)};
  queue->run(program, workspace, count);
  std::vector<Estimate> estimates(count);
  queue->read_bytes(estimates.data(), program.estimates, count * std::int64_t{sizeof(Estimate)});
  std::vector<Result> parts(count);
  std::ranges::transform(estimates, parts.begin(), part);
  return parts;
}

}  // namespace

std::vector<float> snr(const ArrayView& surfaces, int box, const Execution& execution) {
  return grade(surfaces, box, 1, execution, &Estimate::snr);
}

std::vector<Covariance> covariance(const ArrayView& surfaces, std::int64_t template_size,
                                   const Execution& execution) {
  return grade(surfaces, 2, template_size, execution, &Estimate::covariance);
}

}  // namespace wavefold::offsets
