// A window is small, so its spectrum is taken in a small box, and its curves are interpolated to the shells
// of the whole map.

#include "compare/filter.hpp"
#include "compare/half_maps.hpp"
#include "engine/lengths.hpp"

namespace wavefold::compare {
namespace {

/// `count` values of a curve, `step` of its shells apart.
std::vector<double> resampled(const std::vector<double>& curve, int count, double step) {
  std::vector<double> values;
  const auto last = static_cast<int>(curve.size()) - 1;
  for (int i = 0; i < count; ++i) {
    const double at = std::min<double>(i * step, last);
    const int below = std::min(static_cast<int>(at), last - 1);
    values.push_back(std::lerp(curve[below], curve[below + 1], at - below));
  }
  return values;
}

struct Lattice {
  int step;
  int radius;  ///< Of a window's flat part.
  Extent box;
  std::vector<Extent> corners;  ///< Of the boxes around the nodes.

  Lattice(Extent size, const LocalOptions& options) {
    const double sampling = options.sampling.value_or(std::max(25.0, 2 * options.pixel_size));
    const double spacing = sampling / options.pixel_size;
    require(spacing >= 2 && spacing < shortest_side(size),
            "a sampling of {} Å must be from 2 to {} voxels of {} Å", sampling, shortest_side(size) - 1,
            options.pixel_size);
    step = static_cast<int>(std::lround(spacing));
    radius = static_cast<int>(std::lround(spacing / 2));
    const int reach = radius + step;
    const int side =
        std::max(2 * reach, std::min(shortest_side(size), 2 * engine::fast_length(3 * reach / 2)));
    box = per_axis([&](int length) { return length > 1 ? side : 1; }, size);
    const auto offset = [&](int node, int length) {
      return length > 1 ? std::pow(1.0 * (node * step - (length >> 1)) / ((length >> 1) - radius), 2) : 0;
    };
    for_each_voxel(per_axis([&](int length) { return ceil_div(length, step); }, size),
                   [&](std::int64_t /*index*/, int z, int y, int x) {
                     if (offset(z, size.z) + offset(y, size.y) + offset(x, size.x) < 1 - 1e-12)
                       corners.push_back({z * step - box.z / 2, y * step - box.y / 2, x * step - box.x / 2});
                   });
    require(!corners.empty(), "no window of {} Å fits in a map of {} voxels of {} Å", sampling,
            shortest_side(size), options.pixel_size);
  }
};

class LocalMapper {
 public:
  LocalMapper(const ArrayView& half1, const ArrayView& half2, const LocalOptions& options,
              const Execution& execution)
      : halves_(half1, half2, options.pixel_size, execution), options_(options) {
    require(options.randomize_from > 0 && options.worst > 0, "a resolution must be positive");
    halves_.write_both(plain_.get());
    const Scratch<Bin> spectra = processor_.spectra(halves_.batch);
    processor_.queue().forward(halves_.batch, plain_.get(), spectra.get());
    randomize(processor_, halves_.batch, spectra.get(), randomized_.get(), from_, options.seed);
    if (!options.filter) return;
    mean_ = processor_.volumes(halves_.one());
    halves_.write_mean(mean_.get(), halves_.unit);
    filtered_ = processor_.zeros(halves_.one());
  }

  LocalResolution run(const Shape& shape, Device home, const ProgressCallback& progress) {
    const auto nodes = static_cast<int>(lattice_.corners.size());
    for (int first = 0; first < nodes; first += items_) {
      const int count = std::min(items_, nodes - first);
      std::vector corners(lattice_.corners.begin() + first, lattice_.corners.begin() + first + count);
      corners.resize(items_, corners.back());  // so that one plan serves
      add_nodes(corners, count);
      if (progress) progress(first + count, nodes);
    }
    const auto quotient = [&](float* dividend, float* divisor) {
      processor_.queue().each(halves_.one(), Divide{plain_.get(), dividend, divisor});
      return processor_.result(plain_.get(), shape, home);
    };
    return {.resolution = quotient(windows_.get(), frequencies_.get()),
            .filtered = filtered_ ? quotient(filtered_.get(), windows_.get()) : Array()};
  }

 private:
  /// Each window's curve, on the whole map's shells.
  std::vector<std::vector<double>> curves_of(const float* both, const Extent* corners) {
    for (int half = 0; half < 2; ++half) {
      processor_.queue().each(
          batch_, CutBoxes{boxes_.get() + half * batch_.voxels(), both + half * halves_.one().voxels(), size_,
                           corners, window_.get()});
    }
    processor_.queue().forward({2 * items_, lattice_.box}, boxes_.get(), spectra_.get());
    const auto sums =
        small_.sums(processor_, spectra_.get(), spectra_.get() + batch_.half().voxels(), items_);
    std::vector<std::vector<double>> curves;
    for (std::size_t start = 0; start < sums.size(); start += small_.count()) {
      Curve curve = small_.curve(std::span(sums).subspan(start));
      curve.correlation[0] = 1;
      curves.push_back(resampled(curve.correlation, side_ / 2 + 1, 1.0 * box_side_ / side_));
    }
    return curves;
  }

  void add_nodes(const std::vector<Extent>& corners, int count) {
    const Scratch<Extent> on_device = processor_.queue().upload(corners);
    const auto masked = curves_of(plain_.get(), on_device.get());
    const auto randomized = curves_of(randomized_.get(), on_device.get());
    Curve curve;
    for (int shell = 0; shell <= side_ / 2; ++shell) curve.frequency.push_back(1.0 * shell / side_);
    std::vector<float> weights;
    for (int i = 0; i < items_; ++i) {
      curve.correlation = corrected_for_mask(masked[i], randomized[i], from_);
      const double resolution = std::min(options_.worst, curve.resolution().at_shell * options_.pixel_size);
      if (filtered_) std::ranges::copy(filter_for(curve, resolution), std::back_inserter(weights));
      if (i >= count) continue;
      add_window(windows_.get(), corners[i], 1);
      add_window(frequencies_.get(), corners[i], 1 / resolution);
    }
    if (!filtered_) return;
    processor_.queue().each(batch_, CutBoxes{boxes_.get(), mean_.get(), size_, on_device.get()});
    processor_.queue().forward(batch_, boxes_.get(), spectra_.get());
    processor_.queue().each(
        batch_.half(), WeighShells{spectra_.get(), processor_.queue().upload(weights).get(), small_.count(),
                                   Frequencies::per_voxel(lattice_.box), 1.0 * box_side_,
                                   options_.bfactor / std::pow(options_.pixel_size, 2)});
    processor_.queue().inverse(batch_, spectra_.get(), boxes_.get());
    const std::int64_t voxels = batch_.voxels_per_item();
    for (int i = 0; i < count; ++i)
      add_window(filtered_.get(), corners[i], halves_.unit / static_cast<double>(voxels),
                 boxes_.get() + i * voxels);
  }

  /// For the small box's shells.
  [[nodiscard]] std::vector<float> filter_for(const Curve& curve, double resolution) const {
    std::vector<float> weights =
        fsc_weights(resampled(curve.correlation, small_.count(), 1.0 * side_ / box_side_));
    const double cutoff = box_side_ * options_.pixel_size / resolution;
    for (int shell = 0; shell < small_.count(); ++shell)
      weights[shell] *= static_cast<float>(cosine_edge<double>(shell - (cutoff - 1), 2));
    return weights;
  }

  void add_window(float* sum, Extent corner, double factor, const float* box = nullptr) {
    processor_.queue().each({1, lattice_.box},
                            AddBox{sum, size_, corner, window_.get(), static_cast<float>(factor), box});
  }

  HalfMaps halves_;
  const LocalOptions& options_;
  const VolumeProcessor& processor_ = halves_.processor;
  Extent size_ = halves_.batch.extent;
  int side_ = shortest_side(size_);
  int from_ =
      static_cast<int>(std::clamp<double>(side_ * options_.pixel_size / options_.randomize_from, 1, side_));
  Lattice lattice_{size_, options_};
  int box_side_ = shortest_side(lattice_.box);
  Shells small_{lattice_.box, {.counting = Counting::relion}};
  int items_ = std::min(processor_.batch_for(lattice_.box), static_cast<int>(lattice_.corners.size()));
  Batch batch_{items_, lattice_.box};

  Scratch<float> window_ =
      processor_.floats(sphere(engine::shape_of(lattice_.box, 3), lattice_.radius, lattice_.step));
  Scratch<float> plain_ = processor_.volumes(halves_.batch);
  Scratch<float> randomized_ = processor_.volumes(halves_.batch);
  Scratch<float> boxes_ = processor_.volumes({2 * items_, lattice_.box});
  Scratch<Bin> spectra_ = processor_.spectra({2 * items_, lattice_.box});
  Scratch<float> mean_;
  // The sums over the nodes of window, window / resolution, and window x filtered map.
  Scratch<float> windows_ = processor_.zeros(halves_.one());
  Scratch<float> frequencies_ = processor_.zeros(halves_.one());
  Scratch<float> filtered_;
};

}  // namespace

LocalResolution local_resolution(const ArrayView& half1, const ArrayView& half2, const LocalOptions& options,
                                 const Execution& execution, const ProgressCallback& progress) {
  return LocalMapper(half1, half2, options, execution).run(half1.shape, half1.device, progress);
}

}  // namespace wavefold::compare
