#include <atomic>
#include <ranges>

#include "core/elements.hpp"
#include "core/recycler.hpp"
#include "core/turn.hpp"
#include "holography/focus_course.hpp"
#include "holography/kernels/phases.hpp"
#include "holography/lanes.hpp"
#include "holography/propagator.hpp"
#include "holography/samples.hpp"
#include "holography/sensor_stream.hpp"
#include "holography/stages.hpp"

namespace wavefold::holography {

/// A plan in one precision.
class Reconstructor::Work {
 public:
  /// Hands `fill` the arrays that take some results, and their place in those.
  using Fill = std::function<void(const Reconstruction& arrays, std::int64_t place)>;
  using Output =
      std::function<void(std::int64_t first, std::int64_t count, std::int64_t residues, const Fill& fill)>;

  Work() = default;
  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;
  virtual ~Work() = default;

  [[nodiscard]] virtual Reconstruction allocate(Shape leading, Device home) const = 0;
  /// Gives the number of residues.
  virtual std::int64_t run(const FrameSource& frames, const Output& output, const ProgressCallback& progress,
                           Series* series) = 0;
  virtual Array sensor_fields(const ArrayView& frames) = 0;

  Setting setting{};
  bool joins_frames = false;
  Turn turn;
};

namespace {

/// With the geometry that the other options imply.
ReconstructOptions checked(ReconstructOptions options, DType dtype) {
  require_optics(options.optics);
  require(!options.depth || !options.interval, "a depth takes the place of the interval");
  require(options.moving_background == 0 || !options.background.frames,
          "`moving_background` takes the place of `background`");
  if (!options.heights.empty()) {
    require_collimated(options.optics, "`heights`");
    require(!options.depth && !options.interval && options.twin_iterations == 0 &&
                options.moving_background == 0 && !options.single_fft,
            "`heights` takes the place of `depth`, `interval`, `twin_iterations`, `moving_background` and "
            "single_fft");
    require(std::ranges::min(options.heights) < std::ranges::max(options.heights),
            "`heights` needs at least two that differ");
    require(options.geometry == Geometry::automatic || options.geometry == Geometry::in_line,
            "`heights` needs in-line frames");
    options.geometry = Geometry::in_line;
  }
  if (options.single_fft) {
    require(options.depth.has_value(), "`model=\"single_fft\"` needs `depth`");
    require(options.twin_iterations == 0, "`model=\"single_fft\"` takes no `twin_iterations`");
    if (options.geometry == Geometry::automatic && !options.sideband.is_described() && !is_complex(dtype) &&
        options.moving_background == 0)
      options.geometry = Geometry::field;
  }
  return options;
}

template <class Real>
class Plan final : public Reconstructor::Work {
 public:
  /// `first` is the frame at the index `lit`.
  Plan(const FrameSource& frames, const ArrayView& first, std::int64_t lit, const ReconstructOptions& options,
       const Execution& execution, const ProgressCallback& progress)
      : options_(checked(options, first.dtype)),
        warning_(execution.warning),
        processor_(execution, first.device),
        lanes_(processor_, resolve_threads(execution.threads)),
        recording_(processor_, first, options_.geometry, options_.sideband, options_.background, warning_,
                   !options_.single_fft),
        drops_mean_(options_.single_fft && !recording_.wave() && !is_complex(first.dtype)) {
    joins_frames = !options_.heights.empty();
    require(recording_.geometry() == Geometry::in_line || options_.twin_iterations == 0,
            "only an in-line hologram has a twin image to remove");
    setting.is_unwrapped = options_.unwrap && !has_twin() && !options_.single_fft;
    require(setting.is_unwrapped || !options_.flatten, "only an unwrapped phase can be flattened{}",
            has_twin() ? ", and an in-line one needs twin iterations for that" : "");
    const Pair frame = recording_.frame_size();
    Optics& optics = options_.optics;
    optics.pitch = {optics.pitch.row * frame.row / size_.row, optics.pitch.col * frame.col / size_.col};
    if (options_.flatten && options_.flatten->mask)
      options_.flatten->mask = mask_ = in_field(*options_.flatten->mask);
    if (joins_frames) {
      for (const double height : options_.heights) check_distance(-height, optics, size_, warning_);
      start_.first.depth = options_.heights.front();
    } else if (options_.depth) {
      (options_.single_fft ? check_fresnel_transform : check_distance)(-*options_.depth, optics, size_,
                                                                       warning_);
      start_.first.depth = *options_.depth;
    }
    if (!joins_frames && !options_.single_fft)
      settle_focus_and_sign(frames, options_.moving_background == 0 ? lit : 0, progress);
    describe();
  }

  [[nodiscard]] Reconstruction allocate(Shape leading, Device home) const override {
    leading.insert(leading.end(), setting.shape.begin(), setting.shape.end());
    const auto result = [&] {
      return home.is_cuda() ? processor_.result(leading, Form::real, home)
                            : recycler_.result(leading, dtype_of<Real>());
    };
    return {result(), result(), 0};
  }

  std::int64_t run(const FrameSource& frames, const Output& output, const ProgressCallback& progress,
                   Series* series) override {
    if (has_twin())
      warn(warning_,
           "the phase of an in-line hologram is mixed with its twin image, so it is left wrapped; twin "
           "iterations remove that");
    Run state{{recording_, frames, options_.moving_background},
              output,
              start_,
              std::vector(frames.count, start_.first.depth),
              std::vector(frames.count, start_.first.verdict)};
    if (joins_frames) {
      join_heights(state, progress);
    } else {
      // Padded for its propagation, a field has four times its pixels.
      const Pair frame = recording_.frame_size();
      const std::int64_t pixels =
          (std::int64_t{frame.row} * frame.col + std::int64_t{4} * size_.row * size_.col) / 5;
      lanes_.share(frames.count, pixels, state.sensors.is_sequential(),
                   std::bind_front(&Plan::reconstruct, this, std::ref(state)), progress);
    }
    if (is_by_tone()) check_course(state);
    if (options_.unwrap_method == UnwrapMethod::least_squares) check_residues(state.residues, warning_);
    if (state.unmeasured > 0)
      warn(warning_,
           formatted("{} NaN, because the background is dark there or the frames have no values",
                     counted(state.unmeasured, "pixel") + (state.unmeasured == 1 ? " is" : " are")));
    if (series != nullptr)
      *series = {state.course.first, std::move(state.depths), std::move(state.verdicts), state.unmeasured};
    return state.residues;
  }

  Array sensor_fields(const ArrayView& frames) override {
    const FrameSource source = FrameSource::of(frames);
    SensorStream<Real> sensors(recording_, source, 0);
    Array all = processor_.result({source.count, size_.row, size_.col}, Form::complex, frames.device);
    for (std::int64_t first = 0, batch = processor_.batch_for(size_, source.count); first < source.count;
         first += batch)
      processor_.deliver(sensors.at(processor_, first, std::min(batch, source.count - first)).fields,
                         Form::complex, all, first);
    processor_.queue().wait();
    return all;
  }

 private:
  using Course = typename FocusFinder<Real>::Course;

  /// What the batches of one series share.
  struct Run {
    SensorStream<Real> sensors;
    const Output& output;
    Course course;
    std::vector<double> depths;
    std::vector<Verdict> verdicts;
    Relay focusing{};
    Relay anchoring{};
    PhaseAnchor anchor{};
    std::atomic<std::int64_t> residues = 0;
    std::atomic<std::int64_t> unmeasured = 0;
  };

  [[nodiscard]] bool has_twin() const {
    return recording_.geometry() == Geometry::in_line && options_.twin_iterations == 0 && !joins_frames;
  }
  [[nodiscard]] bool is_by_tone() const {
    return !options_.depth && !joins_frames && !options_.focus.is_scan();
  }

  void check_course(const Run& run) const {
    const Focus& first = run.course.first;
    check_focus(first, [&](const std::string& fault) {
      warn(warning_, fault + (first.verdict == Verdict::none
                                  ? "; give `depth`, and for a diffuse object `model=\"single_fft\"` too"
                                  : "; look at the picture, and give `depth` if it is wrong"));
    });
    const auto unsure = std::ssize(run.verdicts) - std::ranges::count(run.verdicts, Verdict::found);
    if (first.verdict == Verdict::found && unsure > 0)
      warn(warning_, formatted("no sure focus was found in {} of {}, so the depth is held there", unsure,
                               counted(std::ssize(run.verdicts), "frame")));
  }

  /// On the first frame that shows an object, of ever fewer that it looks at.
  void settle_focus_and_sign(const FrameSource& frames, std::int64_t first,
                             const ProgressCallback& progress) {
    const bool takes_any = options_.moving_background == 0 && (options_.depth || is_by_tone());
    for (std::int64_t step = 0; first + step < frames.count; step = std::max<std::int64_t>(2 * step, 1)) {
      const auto field = [&] {
        return SensorStream<Real>(recording_, frames, options_.moving_background)
            .at(processor_, first + step, 1);
      };
      if (settle_on(field, progress) || !takes_any) break;
    }
  }

  /// Whether the field, which `first_field` gives with the current sideband, shows an object.
  bool settle_on(const std::function<SensorFields<Real>()>& first_field, const ProgressCallback& progress) {
    const auto search = [&](const DepthRange& range) {
      return finder_->start(processor_, first_field().fields, range);
    };
    const Sideband& sideband = options_.sideband;
    bool may_flip = recording_.wave() && !sideband.carrier && !sideband.conjugate;
    if (options_.depth && !may_flip) return true;
    if (!finder_) finder_.emplace(recording_, options_);
    DepthRange range = finder_->range();
    bool flips = false;
    bool has_object = false;
    if (is_by_tone() || options_.depth.value_or(0) != 0) {
      // The other sideband has the opposite depth, so a depth or an interval can tell them apart.
      if (const double depth = as_collimated(options_.depth.value_or(0), options_.optics); options_.depth)
        range = {std::min(0.75 * depth, 1.25 * depth), std::max(0.75 * depth, 1.25 * depth)};
      const Course found = search({range.low, range.high, may_flip});
      if (!options_.depth) start_ = found;
      has_object = options_.depth ? found.verdict == Verdict::found : found.verdict != Verdict::none;
      const bool tells =
          has_object && (!options_.depth || std::abs(found.depth) > found.first.depth_of_field);
      flips = may_flip && tells && !range.holds(found.depth);
      may_flip = may_flip && (!tells || (range.holds(found.depth) && range.holds(-found.depth)));
    } else if (!options_.depth) {
      start_.first = finder_->scan(processor_, first_field().fields, warning_, progress);
      may_flip = may_flip && range.holds(-as_collimated(start_.first.depth, options_.optics));
    }
    const std::optional<bool> is_below = may_flip && !flips ? looks_negative(first_field()) : std::nullopt;
    if (!flips && is_below != true) return has_object || is_below.has_value();
    recording_.conjugate(processor_);
    if (is_by_tone()) {
      start_ = search(range);
    } else if (!options_.depth) {
      start_.first = finder_->scan(processor_, first_field().fields, {}, progress);
    }
    return true;
  }

  [[nodiscard]] std::optional<bool> looks_negative(const SensorFields<Real>& sensor) const {
    const Fields<Real> field = focused(processor_, sensor.fields, {start_.first.depth});
    hide(processor_, field, sensor.blind);
    // The pixels that the sideband needs are enough.
    const int step =
        std::max(1, static_cast<int>(0.25 / recording_.radius() * size_.row / recording_.frame_size().row));
    const Fields<Real> coarse =
        processor_.subsampled(field, size_, std::min(step, std::min(size_.row, size_.col) / 2));
    const Fields<Real> phase = phases_of(processor_, coarse, coarse.size);
    unwrap_in_place(processor_, phase, &coarse, options_.unwrap_method);
    const int further = step_for(coarse.size, 3e4);
    return is_negative(samples_of(processor_, coarse, coarse.size, further)[0],
                       samples_of(processor_, phase, coarse.size, further)[0]);
  }

  void describe() {
    const Optics& optics = options_.optics;
    setting.geometry = recording_.geometry();
    setting.focus = start_.first;
    setting.shape = {size_.row, size_.col};
    setting.pitch = options_.single_fft ? optics.transformed_pitch(setting.shape, start_.first.depth)
                                        : optics.pitch / optics.magnification(-start_.first.depth);
    setting.device = processor_.device();
    setting.conjugate = recording_.is_conjugate();
    setting.has_mosaic = recording_.has_mosaic();
    if (const auto wave = recording_.wave()) {
      setting.carrier = wave->carrier;
      setting.aberration = {0, 0, wave->yy + 0.0, wave->xy + 0.0, wave->xx + 0.0};  // without the sign of -0
      setting.radius = recording_.radius();
    }
  }

  /// The fields are spent. Each result is the corner of its plane.
  [[nodiscard]] Fields<Real> focused(const PlaneProcessor<Real>& processor, Fields<Real> fields,
                                     std::vector<double> depths) const {
    if (options_.twin_iterations != 0)
      return without_twin(processor, fields, depths, options_.optics, {options_.twin_iterations});
    if (options_.single_fft) {
      if (drops_mean_) processor.subtract_means(fields);
      fresnel_transform_in_place(processor, fields, -depths.front(), options_.optics);
      return fields;
    }
    if (std::ranges::count(depths, 0.0) == std::ssize(depths)) return fields;
    std::ranges::transform(depths, depths.begin(), std::negate{});
    return propagated(processor, std::move(fields), depths, options_.optics, options_.focus.propagation);
  }

  /// Gives the number of pixels that it makes NaN.
  std::int64_t hide(const PlaneProcessor<Real>& processor, const Fields<Real>& fields,
                    const Fields<Real>& blind) const {
    if (blind.data() == nullptr || options_.single_fft) return 0;
    const bool has_own = blind.items > 1;
    processor.queue().each(fields.over(size_), Hide<Real>{fields.planes(), blind.data(), has_own});
    return std::llround(processor.summarize(blind).missing) * (has_own ? 1 : fields.items);
  }

  void reconstruct(Run& run, const PlaneProcessor<Real>& processor, std::int64_t first,
                   std::int64_t count) const {
    SensorFields<Real> sensor = run.sensors.at(processor, first, count);
    const auto depths = std::span(run.depths).subspan(first, count);
    if (finder_ && is_by_tone() && options_.refocus) {
      const FocusFinder<Real>& finder = *finder_;
      const auto clues = finder.clues(processor, sensor.fields);
      run.focusing.take(first, count, [&] {
        finder.follow(processor, clues, run.course, depths, std::span(run.verdicts).subspan(first));
      });
    }
    finish(run, processor, focused(processor, std::move(sensor.fields), {depths.begin(), depths.end()}),
           sensor.blind, first);
  }

  void join_heights(Run& run, const ProgressCallback& progress) const {
    require(run.sensors.count() == std::ssize(options_.heights), "`heights` has {}, but there {} {}",
            counted(std::ssize(options_.heights), "depth"), run.sensors.count() == 1 ? "is" : "are",
            counted(run.sensors.count(), "frame"));
    run.depths = options_.heights;
    const SensorFields<Real> sensor = run.sensors.at(processor_, 0, run.sensors.count());
    for (int frame = 1; frame < sensor.blind.items; ++frame)
      hide(processor_, sensor.blind.item(0), sensor.blind.item(frame));
    finish(run, processor_, retrieved(processor_, sensor.fields, options_.heights, options_.optics, progress),
           sensor.blind.item(0), 0);
  }

  /// From the focused fields to the results.
  void finish(Run& run, const PlaneProcessor<Real>& processor, const Fields<Real>& fields,
              const Fields<Real>& blind, std::int64_t first) const {
    // An overflow in a transform spoils the real parts of its whole plane.
    for (const auto& own : processor.queue().reduce(fields.over(size_), SumRealParts<Real>{fields.planes()}))
      require_finite_result({own.sum, DType::float64, {1}}, "the result");
    run.unmeasured += hide(processor, fields, blind);
    const Fields<Real> phases = phases_of(processor, fields, size_);
    const std::int64_t residues =
        setting.is_unwrapped ? unwrap_in_place(processor, phases, &fields, options_.unwrap_method) : 0;
    run.residues += residues;
    if (options_.flatten) {
      flatten_in_place(processor, phases, *options_.flatten);
    } else if (setting.is_unwrapped) {
      anchor(run, processor, fields, phases, first);
    }
    run.output(first, fields.items, residues, [&](const Reconstruction& arrays, std::int64_t place) {
      processor.deliver(fields, Form::amplitude, arrays.amplitude, place);
      processor.deliver(phases, Form::real, arrays.phase, place);
      processor.queue().wait();
    });
  }

  void anchor(Run& run, const PlaneProcessor<Real>& processor, const Fields<Real>& fields,
              const Fields<Real>& phases, std::int64_t first) const {
    const int step = step_for(size_, 1600);
    const std::vector<HostPlane> lights = samples_of(processor, fields, size_, step);
    std::vector<PhaseSamples> samples;
    for (HostPlane& phase : samples_of(processor, phases, size_, step))
      samples.emplace_back(lights[samples.size()], std::move(phase));
    std::vector<Complex<Real>> levels;
    run.anchoring.take(first, fields.items, [&] {
      for (PhaseSamples& own : samples)
        levels.push_back({static_cast<Real>(run.anchor.take(std::move(own))), 0});
    });
    if (std::ranges::any_of(levels, [](Complex<Real> level) { return level.re != 0; }))
      processor.queue().each(phases.batch(),
                             Shift<Real>{phases.data(), processor.queue().upload(levels).get()});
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
  WarningCallback warning_;
  PlaneProcessor<Real> processor_;
  Lanes<Real> lanes_;
  Recording<Real> recording_;
  bool drops_mean_;
  Pair size_ = recording_.field_size();
  std::optional<FocusFinder<Real>> finder_;
  Course start_{.first = {}};
  Array mask_;
  Recycler recycler_{2};  ///< For an amplitude and a phase.
};

/// The few by which a series is judged, as a shutter may open late.
std::vector<std::int64_t> early_frames(const FrameSource& frames) {
  std::vector<std::int64_t> indices{0, 1, 2, 8, 32};
  std::erase_if(indices, [&](std::int64_t index) { return index >= frames.count; });
  return indices;
}

/// The first with a quarter of the brightest's light.
std::int64_t first_lit_frame(const FrameSource& frames, const Execution& execution) {
  if (frames.count == 1) return 0;
  std::vector<std::pair<std::int64_t, double>> lights;
  for (const std::int64_t index : early_frames(frames)) {
    Array storage;
    const ArrayView frame = frames.read(index, 1, storage);
    const PlaneProcessor<double> processor(execution, frame.device);
    const Summary own = processor.summarize(processor.copy(frame, "the frame"));
    lights.emplace_back(index, own.count > 0 && std::isfinite(own.amplitude) ? own.amplitude / own.count : 0);
  }
  const double most = std::ranges::max(lights | std::views::values);
  return std::ranges::find_if(lights, [&](const auto& own) { return own.second >= most / 4; })->first;
}

/// The first after `lit` from which on they all have fringes, as when each beam was first recorded alone.
std::optional<std::int64_t> first_fringed_frame(const FrameSource& frames, std::int64_t lit,
                                                const Execution& execution) {
  std::optional<std::int64_t> first;
  for (std::vector indices = early_frames(frames); indices.back() > lit; indices.pop_back()) {
    Array storage;
    const ArrayView frame = frames.read(indices.back(), 1, storage);
    const PlaneProcessor<double> processor(execution, frame.device);
    const auto measured = processor.measured(processor.copy(frame, "the frame"), "the frame", Gaps::allowed);
    if (!find_sideband(processor, measured, true)) break;
    first = indices.back();
  }
  return first;
}

std::unique_ptr<Reconstructor::Work> plan_for(const FrameSource& frames, const ReconstructOptions& options,
                                              const Execution& execution, const ProgressCallback& progress) {
  const auto plan_from = [&](std::int64_t index) {
    Array storage;
    const ArrayView first = frames.read(index, 1, storage);
    return in_precision_of(first.dtype, [&]<class Real>() -> std::unique_ptr<Reconstructor::Work> {
      return std::make_unique<Plan<Real>>(frames, first, index, options, execution, progress);
    });
  };
  const std::int64_t lit = first_lit_frame(frames, execution);
  auto plan = plan_from(lit);
  const bool is_judged_by_frame = options.geometry == Geometry::automatic && !options.background.frames &&
                                  options.moving_background == 0 && options.twin_iterations == 0 &&
                                  options.heights.empty();
  if (is_judged_by_frame && plan->setting.geometry == Geometry::in_line) {
    if (const auto fringed = first_fringed_frame(frames, lit, execution)) return plan_from(*fringed);
  }
  return plan;
}

}  // namespace

Reconstructor::Reconstructor(const ArrayView& frames, const ReconstructOptions& options,
                             const Execution& execution, const ProgressCallback& progress)
    : work_(plan_for(FrameSource::of(frames), options, execution, progress)) {}

Reconstructor::Reconstructor(const FrameStream& stream, const ReconstructOptions& options,
                             const Execution& execution, const ProgressCallback& progress)
    : work_(plan_for(FrameSource::of(stream), options, execution, progress)) {}

Reconstructor::Reconstructor(Reconstructor&&) noexcept = default;
Reconstructor& Reconstructor::operator=(Reconstructor&&) noexcept = default;
Reconstructor::~Reconstructor() = default;

const Setting& Reconstructor::setting() const { return work_->setting; }

Reconstruction Reconstructor::run(const ArrayView& frames, const ProgressCallback& progress, Series* series) {
  const std::scoped_lock lock(work_->turn);
  const FrameSource source = FrameSource::of(frames);
  Reconstruction result = work_->allocate(
      work_->joins_frames ? Shape{} : Shape(frames.shape.begin(), frames.shape.end() - 2), frames.device);
  const auto output = [&](std::int64_t first, std::int64_t /*count*/, std::int64_t /*residues*/,
                          const Work::Fill& fill) { fill(result, first); };
  result.residues = work_->run(source, output, progress, series);
  return result;
}

std::int64_t Reconstructor::run(const FrameStream& stream, const ProgressCallback& progress, Series* series) {
  const std::scoped_lock lock(work_->turn);
  const auto output = [&](std::int64_t first, std::int64_t count, std::int64_t residues,
                          const Work::Fill& fill) {
    Reconstruction part = work_->allocate({count}, Device::cpu());
    part.residues = residues;
    fill(part, 0);
    stream.write(first, part);
  };
  return work_->run(FrameSource::of(stream), output, progress, series);
}

Array Reconstructor::sensor_fields(const ArrayView& frames) {
  const std::scoped_lock lock(work_->turn);
  return work_->sensor_fields(frames);
}

}  // namespace wavefold::holography
