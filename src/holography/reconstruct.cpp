#include <atomic>
#include <deque>

#include "core/elements.hpp"
#include "core/turn.hpp"
#include "holography/propagator.hpp"
#include "holography/recording.hpp"
#include "holography/stages.hpp"
#include "wavefold/blocks.hpp"

namespace wavefold::holography {

/// A plan in one precision.
class Reconstructor::Work {
 public:
  /// Takes the frames from `first` on, on one of the lanes, or on the caller's thread if that is -1.
  using Task = std::function<void(int lane, std::int64_t first, std::int64_t count)>;

  Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;

  [[nodiscard]] virtual Reconstruction allocate(Shape leading, Device home) const = 0;
  /// Fills the result's planes from `first` on, and gives their residues.
  virtual std::int64_t reconstruct(int lane, const ArrayView& frames, const std::string& name,
                                   const Reconstruction& result, std::int64_t first) = 0;
  /// Shares the frames among lanes, which each have a thread and a queue.
  virtual void share(std::int64_t frames, const Task& task, const ProgressCallback& progress) = 0;

  Setting setting{};
  Turn turn;
  WarningCallback warning;
};

namespace {

std::string frames_name(std::int64_t first, std::int64_t count) {
  return count == 1 ? formatted("frame {}", first)
                    : formatted("one of the frames {} to {}", first, first + count - 1);
}

template <class Real>
class Plan final : public Reconstructor::Work {
 public:
  Plan(const ArrayView& frames, const ReconstructOptions& options, const Execution& execution,
       const ProgressCallback& progress)
      : options_(options),
        threads_(resolve_threads(execution.threads)),
        processor_(execution, frames.device),
        recording_(processor_, frames, options.geometry, options.sideband, options.background,
                   execution.warning) {
    require_optics(options.optics);
    warning = execution.warning;
    const bool is_in_line = recording_.geometry() == Geometry::in_line;
    require(is_in_line || options.twin_iterations == 0,
            "only an in-line hologram has a twin image to remove");
    require(!options.depth || !options.interval, "a depth takes the place of the interval");
    const RowCol<double> coarser = coarsening();
    Optics& optics = options_.optics;
    optics.pitch = {optics.pitch.row * coarser.row, optics.pitch.col * coarser.col};
    const Focus focus = options.depth ? Focus{*options.depth} : search(planes_of(frames, 0, 1), progress);
    if (options.depth) check_distance(-focus.depth, optics, size_, warning);
    const bool has_twin = is_in_line && options.twin_iterations == 0;
    setting = {.geometry = recording_.geometry(),
               .carrier = recording_.carrier(),
               .focus = focus,
               .shape = {size_.row, size_.col},
               .pitch = optics.pitch / optics.magnification(-focus.depth),
               .is_unwrapped = options.unwrap && !has_twin,
               .device = processor_.device()};
    require(setting.is_unwrapped || !options.flatten, "only an unwrapped phase can be flattened{}",
            has_twin ? ", and an in-line one needs twin iterations for that" : "");
    if (options.flatten && options.flatten->mask)
      options_.flatten->mask = mask_ = in_field(*options.flatten->mask);
  }

  [[nodiscard]] Reconstruction allocate(Shape leading, Device home) const override {
    leading.insert(leading.end(), setting.shape.begin(), setting.shape.end());
    return {processor_.result(leading, Form::real, home), processor_.result(leading, Form::real, home), 0};
  }

  std::int64_t reconstruct(int lane, const ArrayView& frames, const std::string& name,
                           const Reconstruction& result, std::int64_t first) override {
    const PlaneProcessor<Real>& processor = lane < 0 ? processor_ : lanes_[lane];
    require(setting.geometry == Geometry::field || !is_complex(frames.dtype),
            "a recorded frame is real, but this one is complex");
    const double depth = setting.focus.depth;
    Fields<Real> fields = recording_.fields_of(processor, processor.load(frames, name));
    fields = options_.twin_iterations != 0
                 ? without_twin(processor, fields, depth, options_.optics, {options_.twin_iterations})
                 : propagated(processor, fields, -depth, options_.optics, options_.focus.propagation);
    // An overflow in a transform spoils the real parts of its whole plane.
    for (const auto& own : processor.queue().reduce(fields.over(size_), SumRealParts<Real>{fields.planes()}))
      require_finite_result({own.sum, DType::float64, {1}}, "the result");
    const Fields<Real> phases = phases_of(processor, fields, size_);
    const std::int64_t residues = setting.is_unwrapped ? unwrap_in_place(processor, phases) : 0;
    if (options_.flatten) flatten_in_place(processor, phases, *options_.flatten);
    processor.deliver(fields, Form::amplitude, result.amplitude, first);
    processor.deliver(phases, Form::real, result.phase, first);
    processor.queue().wait();
    return residues;
  }

  void share(std::int64_t frames, const Task& task, const ProgressCallback& progress) override {
    if (setting.geometry == Geometry::in_line && options_.twin_iterations == 0) {
      warn(warning,
           "the phase of an in-line hologram is mixed with its twin image, so it is left wrapped; twin "
           "iterations remove that");
    }
    // A GPU's lanes copy while others compute. Each of the CPU's takes whole frames, if there are enough.
    const bool on_gpu = processor_.device().is_cuda();
    const Pair size = recording_.frame_size();
    const std::int64_t batch =
        std::clamp<std::int64_t>((on_gpu ? 1 << 22 : 1 << 16) / size.row / size.col, 1, frames);
    const int lanes = on_gpu ? std::clamp(threads_, 2, 8) : threads_;
    const BlockGrid batches({frames}, {batch}, {1});
    if (batches.size() < (on_gpu ? 2 : 2 * lanes)) {
      for (int index = 0; index < batches.size(); ++index) {
        task(-1, batches[index].core.origin[0], batches[index].core.shape[0]);
        if (progress) progress(index + 1, static_cast<int>(batches.size()));
      }
      return;
    }
    const auto used = static_cast<int>(std::min<std::int64_t>(lanes, batches.size()));
    while (std::ssize(lanes_) < used)
      lanes_.emplace_back(Execution{.device = processor_.device(), .threads = 1}, processor_.device());
    Worker worker{
        .work = [&](BlockTask& own) { task(own.lane, own.block.core.origin[0], own.block.core.shape[0]); },
        .lanes = used};
    run_pass(batches, {&worker, 1}, progress);
  }

 private:
  /// The frame's pixels to one of the field.
  [[nodiscard]] RowCol<double> coarsening() const {
    return {1.0 * recording_.frame_size().row / size_.row, 1.0 * recording_.frame_size().col / size_.col};
  }

  [[nodiscard]] Interval usual_interval() const {
    // An in-line hologram is sharp on the sensor too, and the same on both sides of it.
    constexpr double kNearest = 1.0 / 40;
    const Optics& optics = options_.optics;
    Optics on_sensor = optics;
    on_sensor.pitch = {optics.pitch.row / coarsening().row, optics.pitch.col / coarsening().col};
    const double reach = reach_of(on_sensor, recording_.frame_size());
    if (!optics.source_distance)
      return {recording_.geometry() == Geometry::in_line ? kNearest * reach : -reach, reach};
    const double farthest =
        reach * optics.magnification(reach);  // which a collimated beam would see at `reach`
    return {kNearest * farthest, farthest};
  }

  Focus search(const ArrayView& frame, const ProgressCallback& progress) const {
    FocusOptions focus = options_.focus;
    if (focus.roi) require_region(*focus.roi, recording_.frame_size());
    if (focus.roi || recording_.carrier()) focus.roi = in_field(focus.roi.value_or(inner_region()));
    const bool is_open = !options_.interval;
    Focus found =
        find_focus(processor_, recording_.fields_of(processor_, processor_.load(frame, "the frame")),
                   options_.interval.value_or(usual_interval()), options_.optics, focus,
                   is_open && recording_.geometry() == Geometry::in_line, warning, progress);
    if (is_open && std::abs(found.depth) < (found.depths[1] - found.depths[0]) / 2)
      warn(warning,
           "the best depth is the sensor's own plane, on which a score can lock; unless the object was in "
           "focus, give a background, another metric, or an interval clear of 0");
    return found;
  }

  /// A sideband rings along the frame's border.
  [[nodiscard]] Box inner_region() const {
    const auto [rows, columns] = recording_.frame_size();
    const auto margin =
        std::min<std::int64_t>(std::llround(2 * recording_.resolution()), std::min(rows, columns) / 8);
    return {{margin, margin}, {rows - 2 * margin, columns - 2 * margin}};
  }

  [[nodiscard]] Box in_field(Box box) const {
    const std::array coarser{coarsening().row, coarsening().col};
    for (int axis = 0; axis < 2; ++axis) {
      const auto place = [&](std::int64_t own) {
        return std::llround(static_cast<double>(own) / coarser[axis]);
      };
      box.shape[axis] = place(box.origin[axis] + box.shape[axis]) - place(box.origin[axis]);
      box.origin[axis] = place(box.origin[axis]);
    }
    return box;
  }

  /// A mask of the frame, at the field's pixels and on its device.
  [[nodiscard]] Array in_field(const ArrayView& mask) const {
    const Pair frame = recording_.frame_size();
    require_same_size(plane_size(mask.shape, "the mask", false), "the mask", frame, "the frame");
    const Array whole = to_host(mask);
    const Array own({size_.row, size_.col});
    for (std::int64_t i = 0; i < own.size(); ++i)
      own.data()[i] = whole.data()[i / size_.col * frame.row / size_.row * frame.col +
                                   i % size_.col * frame.col / size_.col];
    return copy_to(own, processor_.device());
  }

  ReconstructOptions options_;  ///< With the field's pitch.
  int threads_;
  PlaneProcessor<Real> processor_;
  Recording<Real> recording_;
  Pair size_ = recording_.field_size();
  Array mask_;
  std::deque<PlaneProcessor<Real>> lanes_;
};

}  // namespace

Reconstructor::Reconstructor(const ArrayView& frames, const ReconstructOptions& options,
                             const Execution& execution, const ProgressCallback& progress)
    : work_(in_precision_of(frames.dtype, [&]<class Real>() -> std::unique_ptr<Work> {
        return std::make_unique<Plan<Real>>(frames, options, execution, progress);
      })) {}

Reconstructor::Reconstructor(Reconstructor&&) noexcept = default;
Reconstructor& Reconstructor::operator=(Reconstructor&&) noexcept = default;
Reconstructor::~Reconstructor() = default;

const Setting& Reconstructor::setting() const { return work_->setting; }

Reconstruction Reconstructor::run(const ArrayView& frames, const ProgressCallback& progress) {
  const std::scoped_lock lock(work_->turn);
  plane_size(frames.shape, "the frame");
  Reconstruction result = work_->allocate({frames.shape.begin(), frames.shape.end() - 2}, frames.device);
  std::atomic<std::int64_t> residues = 0;
  const auto task = [&](int lane, std::int64_t first, std::int64_t count) {
    residues +=
        work_->reconstruct(lane, planes_of(frames, first, count), frames_name(first, count), result, first);
  };
  work_->share(plane_count(frames.shape), task, progress);
  check_residues(result.residues = residues, work_->warning);
  return result;
}

std::int64_t Reconstructor::run(const FrameStream& stream, const ProgressCallback& progress) {
  const std::scoped_lock lock(work_->turn);
  require(stream.count > 0, "there are no frames");
  std::atomic<std::int64_t> residues = 0;
  const auto task = [&](int lane, std::int64_t first, std::int64_t count) {
    const Array frames = stream.read(first, count);
    require(plane_count(frames.shape()) == count, "the stream gave {} for {}", shape_text(frames.shape()),
            counted(count, "frame"));
    Reconstruction part = work_->allocate({count}, Device::cpu());
    residues += part.residues = work_->reconstruct(lane, frames, frames_name(first, count), part, 0);
    stream.write(first, part);
  };
  work_->share(stream.count, task, progress);
  check_residues(residues, work_->warning);
  return residues;
}

}  // namespace wavefold::holography
