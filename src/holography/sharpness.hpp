#pragma once

#include "engine/portions.hpp"
#include "holography/kernels/sharpness.hpp"
#include "holography/plane_processor.hpp"

namespace wavefold::holography {

/// The sum of the squared differences across two rows of a field's real part, after any Fresnel steps. It is
/// the sum over the periodic plane (see "holography/kernels/sharpness.hpp") less the last two rows and
/// columns.
template <class Real>
class Sharpness {
 public:
  static constexpr int kHopsAtATime = 256;

  /// The field is spent.
  Sharpness(const PlaneProcessor<Real>& processor, const Fields<Real>& field)
      : processor_(processor),
        size_(field.size),
        products_(make_matrices(1, true)),
        rows_(make_matrices(2, true)),
        columns_(make_matrices(2, false)) {
    engine::Queue& queue = processor.queue();
    processor.transform(field, Sign::forward);
    queue.each(field.batch(), Differentiate<Real>{field.planes()});
    queue.each(rows_.batch(), FoldEdges<Real>{rows_.view, field.data(), size_.col, 1});
    queue.each(columns_.batch(), FoldEdges<Real>{columns_.view, field.data(), 1, size_.col});
    power_ = queue.reduce(field.batch(), SumPower<Real>{field.data()})[0].sum[0];
    require(std::isfinite(power_), "the field is too strong for its precision; scale it down");
    const auto scale = static_cast<Real>(power_ > 0 ? 1 / std::sqrt(power_) : 0);
    queue.each(products_.batch(), FoldProducts<Real>{products_.view, field.planes(), scale});
  }

  /// Nothing if a score is so small a share of the sums that it has lost digits.
  [[nodiscard]] std::optional<std::vector<double>> at(std::vector<PropagationStep> steps) const {
    constexpr double kLeastShare = 0.01;
    const double average = 0.5 * size_.row * size_.col * power_;
    std::vector<double> scores(steps.size());
    steps.resize(round_up(static_cast<int>(steps.size()), kDepths), steps.back());
    const Hops on_device{processor_.queue().upload(steps), static_cast<int>(steps.size()) / kDepths};
    const Fields<Real> products = spectra_of(products_, on_device, 2);
    const Fields<Real> rows = spectra_of(rows_, on_device, 1);
    const Fields<Real> columns = spectra_of(columns_, on_device, 1);
    processor_.transform(rows, Sign::inverse);
    processor_.transform(columns, Sign::inverse);
    const auto of_products = sums_of(products, size_.col);
    const auto of_rows = sums_of(rows, size_.col);
    const auto of_columns = sums_of(columns, size_.row - 2);
    for (std::size_t i = 0; i < scores.size(); ++i) {
      double score = average * (1 + of_products[i].sum[0]);
      for (const std::size_t line : {2 * i, 2 * i + 1})
        score -= of_rows[line].sum[1] + of_columns[line].sum[1];
      if (score < kLeastShare * average) return std::nullopt;
      scores[i] = score;
    }
    return scores;
  }

 private:
  static constexpr int kDepths = AtDepths<Real>::kCount;
  static constexpr int kPanel = FoldedMatrices<Real>::kPanel;

  struct Matrices {
    Scratch<Complex<Real>> memory;
    FoldedMatrices<Real> view;
    int count = 0;
    bool sums_vertically = false;

    [[nodiscard]] Batch batch() const { return {1, {count, view.rows(), view.kept}}; }
  };
  struct Hops {
    Scratch<PropagationStep> all;
    int groups = 0;
  };

  [[nodiscard]] Matrices make_matrices(int count, bool sums_vertically) const {
    FoldedMatrices<Real> view{nullptr, size_.row, size_.col};
    if (!sums_vertically) std::swap(view.summed, view.kept);
    const auto memory = processor_.make(count * view.panels(), {view.rows(), kPanel}).memory;
    view.data = memory.get();
    return {memory, view, count, sums_vertically};
  }

  [[nodiscard]] Scratch<AtDepths<Real>> chirps(const Hops& steps, bool is_vertical, int power) const {
    const int rows = (is_vertical ? size_.row : size_.col) / 2 + 1;
    auto table = processor_.queue().template allocate<AtDepths<Real>>(std::int64_t{steps.groups} * rows);
    const Transfer unit{.size = size_, .is_fresnel = true, .is_limited = false, .scale = 1};
    processor_.queue().each({steps.groups, {1, rows, kDepths}},
                            TabulateChirps<Real>{table.get(), unit, steps.all.get(), is_vertical, power});
    return table;
  }

  /// A line for each step and matrix, after H to this power.
  [[nodiscard]] Fields<Real> spectra_of(const Matrices& matrices, const Hops& steps, int power) const {
    const int parts = engine::Portions::of(processor_.device()).parts_of_sum;
    const int length = matrices.view.kept;
    const Fields<Real> sums = processor_.make(steps.groups * kDepths * matrices.count, {parts, length});
    processor_.queue().each({steps.groups, {matrices.count * parts, matrices.view.panels(), kPanel}},
                            SumWithChirps<Real>{sums.data(), matrices.view, matrices.count, parts,
                                                chirps(steps, matrices.sums_vertically, power).get()});
    Fields<Real> spectra = processor_.make(sums.items, {1, length});
    processor_.queue().each({steps.groups * kDepths, {1, matrices.count, length}},
                            FinishLines<Real>{spectra.data(), sums.data(), parts, length,
                                              chirps(steps, !matrices.sums_vertically, power).get()});
    return spectra;
  }

  [[nodiscard]] std::vector<Totals<2>> sums_of(const Fields<Real>& lines, int length) const {
    return processor_.queue().reduce(lines.over({1, length}), SumRealParts<Real>{lines.planes()});
  }

  const PlaneProcessor<Real>& processor_;
  Pair size_;
  Matrices products_;  ///< Over `power_`.
  Matrices rows_;
  Matrices columns_;
  double power_ = 0;  ///< The sum of |V|^2.
};

}  // namespace wavefold::holography
