#include "wavefold/deconvolve.hpp"

#include <future>
#include <mutex>

#include "core/elements.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "deconvolution/exact.hpp"
#include "deconvolution/held_out.hpp"

namespace wavefold {

using namespace deconvolution;

namespace {

/// An image and its mask in host memory.
struct OnHost {
  std::array<Array, 2> storage{};
  Piece whole;

  OnHost(const ArrayView& image, const std::optional<ArrayView>& mask)
      : whole(brought_to_host(image, storage[0]),
              mask ? std::optional(brought_to_host(*mask, storage[1])) : std::nullopt) {}

  [[nodiscard]] Sample sample(const Inspection& inspection, const Problem& problem, int threads) const {
    const MaskedSource source{source_of(whole.voxels),
                              whole.mask ? std::optional(source_of(*whole.mask)) : std::nullopt};
    return sample_of({&source, 1}, {&inspection, 1}, problem.psf().extent, threads);
  }
};

}  // namespace

struct Deconvolver::State {
  State(const Shape& image, const ArrayView& psf, const DeconvolveOptions& options, Execution given)
      : shape(image),
        execution(std::move(given)),
        problem(checked_problem(image, psf, options, execution.warning)) {
    if (options.mask) mask = copy_to(*options.mask, Device::cpu());
    info = exact.emplace(shape, problem, resources(), options.mask.has_value()).info;
  }

  [[nodiscard]] blocks::Resources resources() const {
    return blocks::Resources(execution, 4.0 * static_cast<double>(element_count(shape)));
  }

  /// The plan gives up its memory for the while if the trial does not fit beside it.
  int chosen_count(const Sample& sample) {
    Execution beside = execution;
    std::int64_t& limit = info.device.is_cuda() ? beside.gpu_memory_limit : beside.memory_limit;
    if (limit > 0 && exact) limit = std::max<std::int64_t>(limit - std::llround(exact->bytes), 1);
    if (!fits_held_out(sample, problem, blocks::Resources(beside))) exact.reset();
    return run_held_out(sample, problem, blocks::Resources(execution)).iterations;
  }

  Exact& plan_for(bool has_gaps) {
    if (!exact || (has_gaps && !exact->iteration.takes_gaps())) {
      exact.reset();
      exact.emplace(shape, problem, resources(), has_gaps);
    }
    return *exact;
  }

  Shape shape;
  Execution execution;
  Problem problem;
  Array mask;
  std::optional<Exact> exact;
  PlanInfo info;
  Turn turn;
};

Deconvolver::Deconvolver(const Shape& shape, const ArrayView& psf, const DeconvolveOptions& options,
                         const Execution& execution)
    : state_(std::make_unique<State>(shape, psf, options, execution)) {}

Deconvolver::Deconvolver(Deconvolver&&) noexcept = default;
Deconvolver& Deconvolver::operator=(Deconvolver&&) noexcept = default;
Deconvolver::~Deconvolver() = default;

DeconvolveReport Deconvolver::run(const ArrayView& image, const OutputView& out,
                                  const ProgressCallback& progress, std::optional<ArrayView> mask) {
  State& state = *state_;
  const std::scoped_lock lock(state.turn);
  require_planned(state.shape, image, out);
  if (mask) require_mask_shape(mask->shape, state.shape);
  if (!mask && state.mask.size() > 0) mask = state.mask;
  const DeconvolveOptions& settled = options();

  Measurement data{.image = image};
  Findings findings;
  std::optional<Sample> sample;
  int most = settled.iterations.value_or(0);
  // A GPU gets the image while the host looks at it.
  const bool is_inspected = mask || settled.defects != Defects::none || settled.saturation || most == 0;
  const bool overlaps = is_inspected && state.info.device.is_cuda() && !image.device.is_cuda();
  auto taking = std::async(overlaps ? std::launch::async : std::launch::deferred, [&] {
    if (state.exact) state.exact->iteration.take(image);
  });
  if (is_inspected) {
    const int threads = resolve_threads(state.execution.threads);
    const OnHost on_host(image, mask);
    const Inspection inspection = Inspection::of(on_host.whole, state.problem.psf(), settled, threads);
    findings = inspection.findings;
    data.levels = findings.levels;
    data.marks = inspection.marks;
    if (most == 0) sample = on_host.sample(inspection, state.problem, threads);
  }
  taking.get();
  if (sample) most = state.chosen_count(*sample);
  sample.reset();
  data.has_gaps = needs_gain(findings, settled);

  Exact& exact = state.plan_for(data.has_gaps);
  std::pair reported{0, most};
  exact.repeat_progress = [&] {
    if (progress) progress(reported.first, reported.second);
  };
  exact.iteration.load(data, most);
  data.marks = {};
  const auto output_ready = exact.iteration.backend().prepare_output(out);
  DeconvolveReport report = exact.iteration.iterate(most, [&](int done, int total) {
    reported = {done, total};
    exact.repeat_progress();
  });
  exact.iteration.read(out);
  report.defects = findings.defects;
  report.psf_prepared = state.problem.is_prepared;
  warn_of_defects(report.defects, state.execution.warning);
  warn_of_background(settled, report.mean, state.execution.warning);
  return report;
}

const PlanInfo& Deconvolver::info() const { return state_->info; }

const DeconvolveOptions& Deconvolver::options() const { return state_->problem.settled; }

Array deconvolve(const ArrayView& image, const ArrayView& psf, const DeconvolveOptions& options,
                 const Execution& execution, const ProgressCallback& progress) {
  checked_extent(image, "the image");
  Array out = make_result(image.shape, image.device, "a deconvolution");
  Deconvolver plan(image.shape, psf, options, resolve_device_for(execution, image.device));
  plan.run(image, out, progress);
  return out;
}

int choose_iterations(const ArrayView& image, const ArrayView& psf, const DeconvolveOptions& options,
                      const Execution& execution) {
  checked_extent(image, "the image");
  const Problem problem = checked_problem(image.shape, psf, options, execution.warning);
  if (problem.settled.iterations) return *problem.settled.iterations;
  const blocks::Resources resources(resolve_device_for(execution, image.device));
  const OnHost on_host(image, options.mask);
  const Inspection inspection =
      Inspection::of(on_host.whole, problem.psf(), problem.settled, resources.threads());
  return run_held_out(on_host.sample(inspection, problem, resources.threads()), problem, resources)
      .iterations;
}

}  // namespace wavefold
