#include "holography/surround.hpp"

#include "holography/kernels/tones.hpp"
#include "holography/samples.hpp"

namespace wavefold::holography {
namespace {

/// The first and the last lit pixel of a row or a column.
struct LitSpan {
  int first = INT_MAX;
  int last = -1;

  void add(int place) { *this = {std::min(first, place), std::max(last, place)}; }
  [[nodiscard]] int depth_of(int place) const {
    return last < 0 ? -1 : std::min(place - first, last - place);
  }
};

}  // namespace

template <class Real>
Surround<Real>::Surround(const PlaneProcessor<Real>& processor, const Fields<Real>& field) {
  const auto [rows, columns] = field.size;
  const Summary own = processor.summarize(field);
  const double least = std::pow(0.4 * own.amplitude / own.count, 2);
  const int step = step_for(field.size, 1600);
  const HostPlane coarse = samples_of(processor, field, field.size, step)[0];
  const auto is_lit = [&](std::complex<double> value) { return std::norm(value) > least; };
  const auto& values = coarse.values;
  const std::array corners{values.front(), values[coarse.size.col - 1], *(values.end() - coarse.size.col),
                           values.back()};
  if (std::ranges::any_of(corners, is_lit) || std::ranges::count_if(values, is_lit) < std::ssize(values) / 4)
    return;

  const HostPlane plane = samples_of(processor, field, field.size, 1)[0];
  std::vector<LitSpan> along_rows(rows);
  std::vector<LitSpan> along_columns(columns);
  for (int i = 0; i < rows * columns; ++i) {
    if (!is_lit(plane.values[i])) continue;
    along_rows[i / columns].add(i % columns);
    along_columns[i % columns].add(i / columns);
  }
  constexpr int kClearance = 4;  // of the edge's own width
  std::vector<Real> window(plane.values.size());
  for (int i = 0; i < rows * columns; ++i) {
    const auto [y, x] = Pair{i / columns, i % columns};
    const int inside = std::min(along_rows[y].depth_of(x), along_columns[x].depth_of(y));
    const double rise = std::clamp(16.0 * (inside - kClearance) / std::min(rows, columns), 0.0, 1.0);
    window[i] = static_cast<Real>(rise * rise * (3 - 2 * rise));
  }
  window_ = processor.queue().upload(window);
  processor.queue().wait();
}

template <class Real>
void Surround<Real>::fade(const PlaneProcessor<Real>& processor, const Fields<Real>& fields) const {
  if (!*this) return;
  engine::Queue& queue = processor.queue();
  std::vector<Complex<Real>> levels;
  for (const auto& [sum] : queue.reduce(fields.batch(), SumInWindow<Real>{fields.data(), window_.get()}))
    levels.push_back(narrowed<Real>(scaled(Complex<double>{sum[0], sum[1]}, sum[2] > 0 ? 1 / sum[2] : 0)));
  queue.each(fields.batch(), FadeToLevel<Real>{fields.data(), window_.get(), queue.upload(levels).get()});
}

template class Surround<float>;
template class Surround<double>;

}  // namespace wavefold::holography
