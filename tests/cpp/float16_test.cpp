// What Richardson-Lucy promises a back end that stores float16, checked with no GPU.

#include <map>

#include "deconvolution/richardson_lucy.hpp"
#include "engine/delegating_backend.hpp"
#include "support.hpp"

namespace wavefold::test {
namespace {

using deconvolution::Problem;
using deconvolution::RichardsonLucy;

/// It convolves by the definition and rounds nothing, but holds its caller to the rules of float16.
class StrictBackend final : public engine::Backend {
 public:
  StrictBackend(engine::Extent grid, const engine::Needs& needs, const Problem& problem)
      : grid_(grid),
        problem_(problem),
        planned_(std::ssize(needs.volumes)),
        host_(engine::make_delegating_backend(1, grid, needs)) {}

  int float16_filters = 0;
  int overflows = 0;
  std::map<engine::Direction, double> loosest;  ///< Of the limits on what a filter gives.
  int loans = 0;                                ///< Of a transfer function's room, and taken up.

  engine::TransferFunction transfer_of(std::size_t kernel) {
    return engine::delegate_to([this, taps = problem_.kernels[kernel].to_array(3)](
                                   const ArrayView& in, const OutputView& out, engine::Direction direction) {
      const std::vector<double> given = values_of(in);
      const std::vector<double> filtered =
          direct_convolution(given, in.shape, taps, direction == engine::Direction::convolve ? 1 : -1);
      std::ranges::copy(filtered, out.data);
      if (!limits_) return;
      ++float16_filters;
      loosest[direction] = std::max(loosest[direction], limits_->filtered);
      if (overflows_in(given, limits_->given) || overflows_in(filtered, limits_->filtered)) ++overflows;
    });
  }

  engine::Volume make_volume(engine::Extent extent) override {
    engine::Volume volume = host_->make_volume(extent);
    on_device_.push_back(volume.memory);
    if (volumes_on_device() > planned_) ++loans;
    EXPECT_LE(volumes_on_device(), planned_ + (shrunk_.expired() ? 0 : 1));
    return volume;
  }
  engine::Volume make_host_volume(engine::Extent extent) override {
    engine::Volume volume = host_->make_volume(extent);
    volume.is_across_bus = true;
    return volume;
  }
  void begin(engine::AnyStep step, engine::Extent region) override {
    limits_ = next_limits_;
    host_->begin(step, region);
  }
  void filter(const engine::TransferFunction& transfer, engine::Direction direction, engine::AnyStep step,
              engine::Extent region, engine::Then then) override {
    EXPECT_EQ(limits_.has_value(), next_limits_.has_value());
    EXPECT_TRUE(limits_ || shrunk_.lock() != transfer.memory);
    host_->filter(transfer, direction, step, region, then);
    limits_ = next_limits_;
  }
  engine::TransferFunction capture_transfer() override {
    EXPECT_FALSE(limits_);
    EXPECT_LE(volumes_on_device(), planned_);
    return transfer_of(0);
  }
  [[nodiscard]] bool gains_from_float16() const override { return true; }
  void store_float16(std::optional<engine::RowMeans> limits) override { next_limits_ = limits; }
  void keep_in_float16(engine::TransferFunction& transfer) override {
    EXPECT_TRUE(next_limits_);
    shrunk_ = transfer.memory;
  }

  float largest(const engine::Volume& source, engine::Extent region) override {
    return host_->largest(source, region);
  }
  void map(engine::AnyStep step, engine::Extent region) override { host_->map(step, region); }
  engine::Sums sums() override { return host_->sums(); }
  [[nodiscard]] Device device() const override { return host_->device(); }
  [[nodiscard]] std::string_view path() const override { return host_->path(); }

 private:
  void write_reachable(const engine::Volume& target, const ArrayView& source,
                       engine::Extent origin) override {
    host_->write(target, source, origin);
  }
  void read_reachable(const engine::Volume& source, const engine::Destination& target,
                      engine::Extent origin) override {
    host_->read(source, target, origin);
  }
  [[nodiscard]] std::int64_t volumes_on_device() const {
    return std::ranges::count_if(on_device_, [](const auto& memory) { return !memory.expired(); });
  }
  [[nodiscard]] bool overflows_in(const std::vector<double>& values, double limit) const {
    std::vector<double> means(values.size() / grid_.x);
    for (std::size_t i = 0; i < values.size(); ++i) means[i / grid_.x] += std::abs(values[i]) / grid_.x;
    return std::ranges::max(means) > engine::RowMeans::kHeadroom * limit;
  }

  engine::Extent grid_;
  const Problem& problem_;
  std::int64_t planned_;
  std::unique_ptr<engine::Backend> host_;
  std::vector<std::weak_ptr<void>> on_device_;
  std::weak_ptr<void> shrunk_;
  std::optional<engine::RowMeans> limits_;
  std::optional<engine::RowMeans> next_limits_;
};

/// A plan on that back end, with so many bytes of its volumes on the host.
class StrictPlan {
 public:
  StrictPlan(const Shape& shape, const Array& psf, const DeconvolveOptions& options, double spilled_bytes = 0)
      : problem_(deconvolution::checked_problem(shape, psf, options, {})),
        plan_(engine::extent_of(shape), problem_) {
    plan_.spill(spilled_bytes);
    auto own = std::make_unique<StrictBackend>(plan_.grid(), plan_.needs("a test"), problem_);
    backend = own.get();
    std::vector<engine::TransferFunction> transfers(problem_.kernels.size());
    for (std::size_t i = 0; i < transfers.size(); ++i) transfers[i] = own->transfer_of(i);
    plan_.allocate(std::move(own), std::move(transfers), problem_.psf());
  }

  Array operator()(const Array& image, const ProgressCallback& progress = {}) {
    const int iterations = problem_.settled.iterations.value_or(1);
    plan_.load({.image = image}, iterations);
    used_float16 = plan_.iterate(iterations, progress).used_float16;
    Array result(image.shape());
    plan_.read(OutputView(result));
    return result;
  }

  StrictBackend* backend;
  bool used_float16 = false;

 private:
  Problem problem_;
  RichardsonLucy plan_;
};

DeconvolveOptions as_given(DeconvolveOptions options, int iterations) {
  options.iterations = iterations;
  options.prepare_psf = false;
  options.defects = Defects::none;
  return options;
}

double distance_from_cpu(const Array& result, const Array& image, const Array& psf,
                         const DeconvolveOptions& options) {
  return relative_error(result, values_of(deconvolve(image, psf, options, {.device = Device::cpu()})));
}

/// From 1 to 2, with one voxel as bright as `peak`.
Array bead_on_a_ground(float peak) {
  Array image = random_array({8, 10, 12});
  image.data()[image.size() / 2 + 65] = peak;
  return image;
}

/// A back projection's limit must also be tight, or its small bins underflow.
void expect_fitting_limits(StrictBackend& backend) {
  EXPECT_EQ(backend.overflows, 0);
  EXPECT_GE(backend.loosest[engine::Direction::convolve], deconvolution::kMostMeanRatio);
  EXPECT_LE(backend.loosest[engine::Direction::correlate] * engine::RowMeans::kHeadroom, 251);
}

TEST(Float16, ValuesStayWithinTheLimitsThatWereNamed) {
  const Array psf = psf::gaussian({1.0, 1.2, 0.8}, {3, 5, 3});
  const Array image = bead_on_a_ground(240);
  for (const DeconvolveOptions& kind : {DeconvolveOptions{},
                                        {.boundary = Boundary::mirror},
                                        {.acceleration = Acceleration::none},
                                        {.total_variation = 0.0005},
                                        {.start = Start::image}}) {
    const DeconvolveOptions options = as_given(kind, 12);
    StrictPlan plan(image.shape(), psf, options);
    EXPECT_LT(distance_from_cpu(plan(image), image, psf, options), 1e-4);
    EXPECT_TRUE(plan.used_float16);
    EXPECT_GE(plan.backend->float16_filters, 23);
    expect_fitting_limits(*plan.backend);
  }
}

TEST(Float16, EachOfSeveralPsfsIsScaledToo) {
  const Array one = psf::gaussian({1.0, 1.2, 0.8}, {3, 5, 3});
  const Array psfs({2, 3, 5, 3});
  for (const int copy : {0, 1}) std::copy_n(one.data(), one.size(), psfs.data() + copy * one.size());
  const Array image = bead_on_a_ground(240);
  StrictPlan plan(image.shape(), psfs, as_given({.psf_planes = {1, 6}}, 6));
  EXPECT_LT(distance_from_cpu(plan(image), image, one, as_given({}, 6)), 1e-4);
  EXPECT_EQ(plan.backend->float16_filters, 2 * 2 * 6);
  expect_fitting_limits(*plan.backend);
}

TEST(Float16, AWideRangeAThinStackAndALongRunKeepFloat32) {
  const auto filters = [](const Array& image, double depth, int iterations) {
    StrictPlan plan(image.shape(), psf::gaussian({depth, 1.0, 1.0}, {21, 3, 3}), as_given({}, iterations));
    plan(image);
    return plan.backend->float16_filters;
  };
  const Array thin = random_array({2, 4, 6});
  EXPECT_GT(filters(bead_on_a_ground(240), 1, 2), 0);
  EXPECT_EQ(filters(bead_on_a_ground(300), 1, 2), 0);
  EXPECT_GT(filters(thin, 1, 40), 0);
  EXPECT_EQ(filters(thin, 1, 41), 0);
  EXPECT_EQ(filters(thin, 5, 2), 0);
}

TEST(Float16, ASpilledVolumeTakesTheTransferFunctionsRoomAndGivesItBack) {
  const Array psf = psf::gaussian({1.0, 1.2, 0.8}, {3, 5, 3});
  for (const double bytes : {1.0, 1e9}) {
    // The estimates end in either order, and total variation has volumes of its own.
    for (const DeconvolveOptions& options :
         {as_given({}, 3), as_given({}, 4), as_given({.total_variation = 0.0005}, 3)}) {
      StrictPlan plan({8, 10, 12}, psf, options, bytes);
      for (const float peak : {200.0F, 100.0F, 5000.0F, 50.0F}) {
        const Array image = bead_on_a_ground(peak);
        EXPECT_LT(distance_from_cpu(plan(image), image, psf, options), 1e-4);
        EXPECT_EQ(plan.used_float16, peak < 250);
      }
      EXPECT_EQ(plan.backend->loans, 3);
    }
  }
}

TEST(Float16, ARunThatIsCancelledWithALoanLeavesThePlanUsable) {
  const Array psf = psf::gaussian({1.0, 1.2, 0.8}, {3, 5, 3});
  const DeconvolveOptions options = as_given({}, 4);
  StrictPlan plan({8, 10, 12}, psf, options, 1);
  const auto cancel = [](int /*done*/, int /*total*/) { throw std::runtime_error("cancelled"); };
  EXPECT_THROW(plan(bead_on_a_ground(100), cancel), std::runtime_error);
  EXPECT_EQ(plan.backend->loans, 1);
  const Array image = bead_on_a_ground(5000);
  EXPECT_LT(distance_from_cpu(plan(image), image, psf, options), 1e-4);
}

// Beside a bright plane, the momentum empties a slab that is thicker than the PSF.
TEST(Float16, AModelThatCollapsesStartsAgainInFloat32) {
  const Array image({66, 4, 2});
  std::fill_n(image.data(), image.size(), 1.0F);
  std::fill_n(image.data(), 4 * 2, 249.0F);
  const Array psf({9, 1, 1});
  std::fill_n(psf.data(), psf.size(), 1.0F);
  const Array in_float32 =
      StrictPlan(image.shape(), psf, as_given({.precision = Precision::float32}, 25))(image);
  for (const double bytes : {0.0, 1.0}) {
    StrictPlan plan(image.shape(), psf, as_given({}, 25), bytes);
    std::vector<int> reported;
    const Array result = plan(image, [&](int done, int /*total*/) { reported.push_back(done); });
    EXPECT_EQ(values_of(result), values_of(in_float32));
    EXPECT_GT(plan.backend->float16_filters, 0);
    EXPECT_FALSE(plan.used_float16);
    EXPECT_TRUE(std::ranges::is_sorted(reported));
    EXPECT_EQ(std::ranges::count(reported, 25), 1);
  }
}

}  // namespace
}  // namespace wavefold::test
