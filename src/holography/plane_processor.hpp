#pragma once

// What every job of the field does on its device, in one precision: loading, transforming and delivering
// planes.

#include <climits>
#include <complex>

#include "core/memory.hpp"
#include "core/text.hpp"
#include "engine/portions.hpp"
#include "engine/queue.hpp"
#include "holography/kernels/fields.hpp"

namespace wavefold::holography {

using engine::Scratch;
using engine::Sign;

/// Throws unless it is a plane of at least 2x2 pixels, or if it `may_be_stack`, several.
inline Pair plane_size(const Shape& shape, std::string_view name, bool may_be_stack = true) {
  constexpr std::int64_t kMostPixels = 1 << 28;
  require(shape.size() == 2 || (may_be_stack && shape.size() == 3), "{} must have {} axes, not {}", name,
          may_be_stack ? "2 or 3" : "2", shape.size());
  const std::int64_t rows = shape[shape.size() - 2];
  require(shape[0] > 0 && shape[0] <= INT_MAX && rows > 1 && shape.back() > 1 &&
              rows * shape.back() <= kMostPixels,
          "{} is {}, but planes from 2x2 to {} pixels are needed", name, shape_text(shape), kMostPixels);
  require(shape.size() == 2 || shape.back() > 4 || std::min(shape[0], rows) < 16,
          "{} is {}, which looks like colours on the last axis, but they must be on the first", name,
          shape_text(shape));
  return {static_cast<int>(rows), static_cast<int>(shape.back())};
}

inline int plane_count(const Shape& shape) { return shape.size() == 3 ? static_cast<int>(shape[0]) : 1; }

/// Some planes of a stack, or the one plane that it is.
inline ArrayView planes_of(const ArrayView& stack, std::int64_t first, std::int64_t count) {
  return stack.shape.size() == 2 ? stack
                                 : stack.part({{first, 0, 0}, {count, stack.shape[1], stack.shape[2]}});
}

inline void require_same_size(Pair size, std::string_view name, Pair other, std::string_view other_name) {
  require(size == other, "{} is {}x{}, but {} is {}x{}", name, size.row, size.col, other_name, other.row,
          other.col);
}

/// Calls `work.template operator()<Real>()` with the precision that follows from a type.
template <class Work>
auto in_precision_of(DType dtype, const Work& work) {
  if (dtype == DType::float64 || dtype == DType::complex128) return work.template operator()<double>();
  return work.template operator()<float>();
}

/// A batch of planes on a processor's device.
template <class Real>
struct Fields {
  Scratch<Complex<Real>> memory;
  int items = 0;
  Pair size{};

  [[nodiscard]] Complex<Real>* data() const { return memory.get(); }
  [[nodiscard]] Planes<Real> planes() const { return {data(), size}; }
  [[nodiscard]] Batch batch() const { return over(size); }
  [[nodiscard]] Batch over(Pair region) const { return {items, {1, region.row, region.col}}; }
  /// It shares their memory.
  [[nodiscard]] Fields item(int index) const {
    return {Scratch<Complex<Real>>(memory, planes().row(index, 0)), 1, size};
  }
  /// For loops whose y is |ky|.
  [[nodiscard]] Batch folded() const { return over({size.row / 2 + 1, size.col}); }
};

/// Whether pixels may be NaN, which means that they were not measured.
enum class Gaps : std::uint8_t { refused, allowed };

template <class Real>
struct Measured {
  Fields<Real> planes;
  std::vector<Summary> summaries;  ///< Of each.

  [[nodiscard]] bool has_gaps() const {
    return std::ranges::any_of(summaries, [](const Summary& own) { return own.missing > 0; });
  }
  [[nodiscard]] std::vector<Complex<Real>> means() const {
    std::vector<Complex<Real>> all(summaries.size());
    std::ranges::transform(summaries, all.begin(), [](const Summary& own) {
      return narrowed<Real>(Complex<double>{own.re / own.count, own.im / own.count});
    });
    return all;
  }
};

/// It must outlive the `Fields` that it gives.
template <class Real>
class PlaneProcessor {
 public:
  /// On the execution's device, or for "auto" near `input`.
  PlaneProcessor(const Execution& execution, Device input)
      : threads_(resolve_threads(execution.threads)),
        queue_(engine::make_queue(resolve(execution, input), threads_)),
        ample_bytes_(queue_->ample_bytes(execution)) {}

  [[nodiscard]] engine::Queue& queue() const { return *queue_; }
  [[nodiscard]] Device device() const { return queue_->device(); }
  /// How many of `wanted` planes to work on at a time. A GPU needs enough to hide its launches and waits.
  [[nodiscard]] int batch_for(Pair size, std::int64_t wanted) const { return batch_within(0, size, wanted); }
  /// The same for planes that are only measured, so that no copy waits for a batch.
  [[nodiscard]] int ample_batch_for(Pair size, std::int64_t wanted) const {
    return batch_within(ample_bytes_ / int{sizeof(Complex<Real>)}, size, wanted);
  }

  [[nodiscard]] Fields<Real> make(int items, Pair size) const {
    return {queue_->allocate<Complex<Real>>(std::int64_t{items} * size.row * size.col), items, size};
  }

  [[nodiscard]] Fields<Real> filled(Pair size, Real re, int items = 1, Real im = 0) const {
    Fields<Real> fields = make(items, size);
    queue_->each(fields.batch(), Fill<Real>{fields.data(), {re, im}});
    return fields;
  }

  /// See `Subsample`.
  [[nodiscard]] Fields<Real> subsampled(const Fields<Real>& fields, Pair corner, int step,
                                        bool squares = false) const {
    Fields<Real> samples = make(fields.items, (corner - 1) / step + 1);
    queue_->each(samples.batch(), Subsample<Real>{samples.data(), fields.planes(), step, squares});
    return samples;
  }

  /// With each plane as an item.
  [[nodiscard]] engine::Resident bring(const ArrayView& planes) const {
    engine::Resident resident = queue_->bring(planes);
    resident.elements.item_stride = std::exchange(resident.elements.strides.z, 0);
    return resident;
  }

  /// A mask for planes of this size; absent if there is none.
  [[nodiscard]] engine::Resident bring_mask(const std::optional<ArrayView>& mask, std::string_view name,
                                            Pair size) const {
    if (!mask) return {};
    require_real(mask->dtype);
    require_same_size(plane_size(mask->shape, name, false), name, size, "the field");
    return bring(*mask);
  }

  [[nodiscard]] Fields<Real> copy(const ArrayView& planes, std::string_view name) const {
    Fields<Real> fields = make(plane_count(planes.shape), plane_size(planes.shape, name));
    queue_->each(fields.batch(), Load<Real>{fields.data(), bring(planes).elements});
    return fields;
  }
  [[nodiscard]] Fields<Real> copy(const Fields<Real>& fields) const {
    return subsampled(fields, fields.size, 1);
  }

  /// Throws if a plane could not be transformed, or has gaps that it may not have.
  Measured<Real> measured(Fields<Real> fields, std::string_view name, Gaps gaps = Gaps::refused) const {
    const std::vector<Summary> summaries = queue_->reduce(fields.batch(), Summarize<Real>{fields.planes()});
    for (const Summary& own : summaries) {
      require(std::isfinite(own.amplitude) && (own.missing == 0 || (gaps == Gaps::allowed && own.count > 0)),
              "{} has pixels that are not finite", name);
      const bool is_moderate = own.amplitude < std::numeric_limits<Real>::max() / 16;
      require(is_moderate,
              "{} has the value {:.3g}, which would overflow a transform; replace such fill values", name,
              -own.least > own.most ? own.least : own.most);
    }
    return {std::move(fields), summaries};
  }

  /// A copy, checked as by `measured`.
  [[nodiscard]] Fields<Real> load(const ArrayView& planes, std::string_view name,
                                  Gaps gaps = Gaps::refused) const {
    Fields<Real> fields = copy(planes, name);
    if (planes.dtype >= DType::float16) measured(fields, name, gaps);
    return fields;
  }

  /// The sum of a stack's planes, each times its weight.
  [[nodiscard]] Fields<Real> combine(const engine::Resident& stack,
                                     const std::vector<Complex<double>>& weights, std::string_view name,
                                     Gaps gaps = Gaps::refused) const {
    Fields<Real> sum = make(1, plane_size(stack.view.shape, name));
    queue_->each(sum.batch(), Combine<Real>{sum.data(), stack.elements, queue_->upload(weights).get(),
                                            static_cast<int>(weights.size())});
    return measured(sum, name, gaps).planes;
  }

  /// Of all the items together.
  [[nodiscard]] Summary summarize(const Fields<Real>& fields) const {
    Summary all{};
    for (const Summary& own : queue_->reduce(fields.batch(), Summarize<Real>{fields.planes()}))
      all.merge(own);
    return all;
  }

  void subtract_means(const Fields<Real>& fields) const {
    const Measured<Real> own{fields, queue_->reduce(fields.batch(), Summarize<Real>{fields.planes()})};
    queue_->each(fields.batch(), Shift<Real>{fields.data(), queue_->upload(own.means()).get()});
  }

  /// By a factor for each item.
  void scale(const Fields<Real>& fields, const std::vector<double>& factors) const {
    queue_->each(
        fields.batch(),
        Scale<Real>{fields.data(), queue_->upload(std::vector<Real>(factors.begin(), factors.end())).get()});
  }

  /// See `Queue::transform`.
  template <class... Finish>
  auto transform(const Fields<Real>& fields, Sign sign, const engine::PlaneHooks& hooks = {},
                 const Finish&... finish) const {
    return queue_->transform(fields.batch(), fields.data(), sign, hooks, finish...);
  }

  /// Multiplies by `factor(axis, index)` for the row and for the column. `axis` picks its part of any
  /// `RowCol`.
  template <class Factor>
  void modulate(const Fields<Real>& fields, const Factor& factor) const {
    std::vector<Complex<Real>> factors;
    const auto add = [&](auto axis) {
      for (int index = 0; index < axis(fields.size); ++index)
        factors.push_back(narrowed<Real>(factor(axis, index)));
    };
    add([](auto pair) { return pair.row; });
    add([](auto pair) { return pair.col; });
    const Scratch<Complex<Real>> table = queue_->upload(factors);
    queue_->each(fields.batch(), Modulate<Real>{fields.data(), table.get(), table.get() + fields.size.row});
  }

  static constexpr DType dtype_for(Form form) {
    return form == Form::complex ? dtype_of<std::complex<Real>>() : dtype_of<Real>();
  }

  static Array result(const Shape& shape, Form form, Device home) {
    require_memory(home, static_cast<double>(element_count(shape) * size_of(dtype_for(form))),
                   formatted("the result of {}", shape_text(shape)));
    return Array(shape, dtype_for(form), home);
  }

  /// Writes a form (see `Emit`) of each field's corner to the planes of a result from `first`
  /// on. On the processor's own device it is there after `queue().wait()`, or once the processor is gone.
  void deliver(const Fields<Real>& fields, Form form, const Array& result, std::int64_t first = 0,
               double level = 0, double unit = 1) const {
    const Shape& shape = result.shape();
    const Batch batch =
        fields.over({static_cast<int>(shape[shape.size() - 2]), static_cast<int>(shape.back())});
    const std::int64_t floats = size_of(result.dtype()) / size_of(DType::float32);
    float* target = result.data() + first * batch.voxels_per_item() * floats;
    const Scratch<float> staging =
        result.device() == device() ? nullptr : queue_->allocate<float>(batch.voxels() * floats);
    queue_->each(batch, Emit<Real>{staging ? staging.get() : target, fields.planes(), form,
                                   static_cast<Real>(level), static_cast<Real>(unit)});
    if (staging)
      queue_->read(staging.get(),
                   {target, {batch.items, batch.extent.y, batch.extent.x * floats}, result.device()});
  }

  /// Puts a plane, or a stack in batches, through `work(fields)`, which gives planes of `size`.
  template <class Work>
  Array map_planes(const ArrayView& planes, std::string_view name, Form form, const Work& work,
                   std::optional<Pair> size = {}, Gaps gaps = Gaps::refused) const {
    const Pair own = plane_size(planes.shape, name);
    Shape shape = planes.shape;
    shape[shape.size() - 2] = size.value_or(own).row;
    shape.back() = size.value_or(own).col;
    Array all = result(shape, form, planes.device);
    const int count = plane_count(shape);
    for (int first = 0, batch = batch_for(own, count); first < count; first += batch)
      deliver(work(load(planes_of(planes, first, std::min(batch, count - first)), name, gaps)), form, all,
              first);
    return all;
  }

 private:
  [[nodiscard]] int batch_within(std::int64_t more_pixels, Pair size, std::int64_t wanted) const {
    const std::int64_t pixels = engine::Portions::of(device(), threads_).pixels;
    const auto most = std::clamp<std::int64_t>(std::max(pixels, more_pixels) / size.row / size.col, 1, 1024);
    return static_cast<int>(ceil_div(wanted, ceil_div(wanted, most)));
  }

  int threads_;
  std::shared_ptr<engine::Queue> queue_;
  std::int64_t ample_bytes_;
};

/// `map_planes` with `work(processor, fields)`, in the planes' own precision.
template <class Work>
Array map_planes(const ArrayView& planes, std::string_view name, Form form, const Execution& execution,
                 const Work& work) {
  return in_precision_of(planes.dtype, [&]<class Real>() {
    const PlaneProcessor<Real> processor(execution, planes.device);
    return processor.map_planes(planes, name, form,
                                [&](Fields<Real>&& fields) { return work(processor, std::move(fields)); });
  });
}

}  // namespace wavefold::holography
