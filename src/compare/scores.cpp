#include "compare/scores.hpp"

#include "core/devices.hpp"
#include "core/elements.hpp"
#include "core/memory.hpp"

namespace wavefold::compare {
namespace {

double undefined(const Execution& execution, std::string_view score, std::string_view reason) {
  warn(execution.warning, formatted("{} is undefined: {}", score, reason));
  return NAN;
}

/// Why no score can be had from these moments; empty if one can.
std::string_view fault_of(const Moments& moments, bool needs_variation) {
  if (moments.count == 0) return "no voxel of the mask is above 0.5";
  if (!moments.is_finite()) return "some voxels are not finite";
  if (needs_variation && !(moments.scatter_a() > 0)) return "the first image is constant";
  if (needs_variation && !(moments.scatter_b() > 0)) return "the second image is constant";
  return {};
}

/// Two images on one device, with their moments.
struct Pairing {
  VolumeProcessor processor;
  Resident a;
  Resident b;
  std::optional<Resident> inside;
  Moments moments{};

  Pairing(const ArrayView& first, const ArrayView& second, const std::optional<ArrayView>& mask,
          const Execution& execution)
      : processor(execution, first.device.is_cuda() ? first.device : second.device) {
    require_same_shape(first.shape, "the first image", second.shape, "the second");
    if (mask) require_same_shape(first.shape, "the image", mask->shape, "the mask");
    a = processor.bring(first);
    b = &first == &second ? a : processor.bring(second);
    if (mask) inside = processor.bring(*mask);
    moments = processor.moments(a, b, inside ? &*inside : nullptr);
  }

  [[nodiscard]] Scratch<Bin> spectrum(const Resident& image, Scaling scaling) const {
    const Scratch<float> voxels = processor.floats(image, scaling);
    if (inside) processor.queue().each(image.batch(), KeepInside{voxels.get(), inside->elements});
    return processor.spectrum(processor.of(voxels.get(), image.batch().extent));
  }

  [[nodiscard]] Scaling scaling_a() const { return Scaling::standard(moments); }
  [[nodiscard]] Scaling scaling_b() const {
    return {.level = moments.mean_b(), .unit = std::sqrt(moments.scatter_b() / moments.count)};
  }
};

double dot_of_spectra(const ArrayView& a, const ArrayView& b, const DotOptions& options,
                      const Execution& execution) {
  require_same_shape(a.shape, "the first spectrum", b.shape, "the second");
  require(is_complex(a.dtype) && is_complex(b.dtype), "both images or both spectra are needed, not {} and {}",
          name_of(a.dtype), name_of(b.dtype));
  require(!options.mask, "a mask applies to images, not to spectra");
  const std::int64_t columns = a.shape.back();
  const std::int64_t width = options.width != 0 ? options.width : std::max<std::int64_t>(1, 2 * columns - 2);
  require(width > 0 && width / 2 + 1 == columns, "an image of width {} has no spectrum of {} columns", width,
          columns);
  const VolumeProcessor processor(execution, a.device);
  const Resident first = processor.bring(a);
  const Resident second = processor.bring(b);
  const SpectrumProducts products{first.elements, second.elements, static_cast<int>(width)};
  const Totals<3> totals = processor.queue().reduce(first.batch(), products).front();
  if (!std::isfinite(totals.sum[1] + totals.sum[2]))
    return undefined(execution, "dot", "some values are not finite");
  const std::int64_t voxels = element_count(a.shape) / columns * width;
  const double value = options.normalize ? cosine_of(totals) : totals.sum[0] / std::pow(voxels, 2);
  return std::isnan(value) ? undefined(execution, "dot", "an image is all zeros") : value;
}

}  // namespace

double ccc(const ArrayView& a, const ArrayView& b, const std::optional<ArrayView>& mask,
           const Execution& execution) {
  const Moments moments = Pairing(a, b, mask, execution).moments;
  const std::string_view fault = fault_of(moments, true);
  return fault.empty() ? std::clamp(moments.correlation(), -1.0, 1.0) : undefined(execution, "ccc", fault);
}

double dot(const ArrayView& a, const ArrayView& b, const DotOptions& options, const Execution& execution) {
  if (is_complex(a.dtype) || is_complex(b.dtype)) return dot_of_spectra(a, b, options, execution);
  const Moments m = Pairing(a, b, options.mask, execution).moments;
  if (const std::string_view fault = fault_of(m, false); !fault.empty())
    return undefined(execution, "dot", fault);
  if (!options.normalize) return m.mean_product();
  const double cosine = cosine_of({m.mean_product(), m.scatter_a() / m.count + m.mean_a() * m.mean_a(),
                                   m.scatter_b() / m.count + m.mean_b() * m.mean_b()});
  return std::isnan(cosine) ? undefined(execution, "dot", "an image is all zeros") : cosine;
}

Stats stats(const ArrayView& image, const std::optional<ArrayView>& mask, const Execution& execution) {
  const Moments moments = Pairing(image, image, mask, execution).moments;
  if (const std::string_view fault = fault_of(moments, false); !fault.empty())
    return {.mean = undefined(execution, "the mean", fault), .variance = NAN};
  return {.mean = moments.mean_a(),
          .variance = moments.count > 1 ? std::max(0.0, moments.scatter_a()) / (moments.count - 1)
                                        : undefined(execution, "the variance", "there is only one voxel")};
}

void require_finite(const ArrayView& result, int threads) {
  const std::int64_t count = element_count(result.shape);
  if (!result.device.is_cuda())
    return require_finite_result({result.data, result.dtype, {count}}, "the result",
                                 resolve_threads(threads));
  // The parts of complex numbers count as voxels of their own.
  const std::int64_t columns = result.shape.back();
  const std::int64_t rows = result.shape.size() > 1 ? result.shape.end()[-2] : 1;
  const DType real = result.dtype == DType::complex128
                         ? DType::float64
                         : (is_complex(result.dtype) ? DType::float32 : result.dtype);
  const ArrayView voxels(result.data, real,
                         {count / rows / columns, rows, columns * size_of(result.dtype) / size_of(real)},
                         result.device);
  const double mean = stats(voxels, {}, {.device = result.device}).mean;
  require_finite_result({&mean, DType::float64, {1}}, "the result");
}

void normalize(const ArrayView& image, const OutputView& out, const Normalization& normalization,
               const Execution& execution) {
  require_same_shape(image.shape, "the image", out.shape, "the array for the result");
  const Pairing own(image, image, normalization.mask, execution);
  const Moments& moments = own.moments;
  const std::string_view fault = fault_of(moments, false);
  require(fault.empty() || (normalization.mean && normalization.divisor),
          "the image cannot be normalised: {}", fault);
  require(normalization.divisor || moments.scatter_a() > 0, "a constant image cannot be normalised");
  const Scaling scaling{
      .level = normalization.mean.value_or(moments.mean_a()),
      .unit = normalization.divisor.value_or(std::sqrt(moments.scatter_a() / (moments.count - 1)))};
  require(std::isfinite(scaling.level) && std::isfinite(1 / scaling.unit),
          "cannot subtract {} and divide by {}", scaling.level, scaling.unit);
  own.processor.queue().read(own.processor.floats(own.a, scaling).get(), out);
}

Array normalize(const ArrayView& image, const Normalization& normalization, const Execution& execution) {
  Array result = make_result(image.shape, image.device, "normalising");
  normalize(image, result, normalization, execution);
  return result;
}

double value_at_wrap(const ArrayView& image, const Shape& index) {
  require_image(image.shape, "the image");
  require_real(image.dtype);
  require(index.size() == image.shape.size(), "the index has {} parts, but the image has {} axes",
          index.size(), image.shape.size());
  Box voxel{.origin = index, .shape = Shape(index.size(), 1)};
  std::ranges::transform(index, image.shape, voxel.origin.begin(),
                         [](std::int64_t at, std::int64_t size) { return wrap(at, size); });
  Array storage;
  return Elements{view_on_host(image.part(voxel), storage).data, image.dtype}(Voxel{});
}

double ccc_tomo(const ArrayView& a, const ArrayView& b, const CccTomoOptions& options,
                const Execution& execution) {
  const Pairing pair(a, b, options.mask, execution);
  const Moments& moments = pair.moments;
  if (const std::string_view fault = fault_of(moments, options.normalize); !fault.empty())
    return undefined(execution, "ccc_tomo", fault);
  if (!options.normalize) return moments.count * moments.mean_product();
  const Scratch<Bin> first = pair.spectrum(pair.a, pair.scaling_a());
  const Scratch<Bin> second = pair.spectrum(pair.b, pair.scaling_b());
  const Batch batch = pair.a.batch();
  const double cross_power =
      pair.processor.queue()
          .reduce(batch.half(), CrossPower{first.get(), second.get(), batch.extent.x})[0]
          .sum[1];
  // For standardised images c(0) is the count times their correlation, and the mean of c is 0.
  const auto voxels = static_cast<double>(batch.voxels());
  const double score = voxels * moments.count * moments.correlation() / spread_of_lags(cross_power, voxels);
  return std::isnan(score) ? undefined(execution, "ccc_tomo", "the images share no frequency") : score;
}

double ccc_tomo(const ArrayView& correlation, bool normalize, const Execution& execution) {
  const double at_zero = value_at_wrap(correlation, Shape(correlation.shape.size(), 0));
  if (!normalize) return at_zero;
  const Stats all = stats(correlation, {}, execution);
  if (all.variance == 0) return undefined(execution, "ccc_tomo", "the correlation is constant");
  return (at_zero - all.mean) / std::sqrt(all.variance);
}

double wedge_floor(const VolumeProcessor& processor, const Bin* spectrum, Extent size, TiltRange range,
                   double sigmas) {
  const Scratch<float> measured =
      processor.floats(weights_of({.tilt_range = range}, engine::shape_of(size, 3)));
  const WedgeAmplitudes amplitudes{spectrum, measured.get(), Frequencies::per_voxel(size)};
  const Totals<3> totals = processor.queue().reduce(Batch{1, size}.half(), amplitudes).front();
  const auto& [count, sum, squares] = totals.sum;
  if (count < 2) return 0;
  return std::pow(sum / count + sigmas * std::sqrt(std::max(0.0, squares - sum * sum / count) / (count - 1)),
                  2);
}

double fsc_tomo(const ArrayView& a, const ArrayView& b, const FscTomoOptions& options,
                const Execution& execution) {
  require(options.low >= 0 && options.low < options.high,
          "the band must rise from 0 or more, not from {} to {}", options.low, options.high);
  require(options.floor_a.value_or(0) >= 0 && options.floor_b.value_or(0) >= 0 && options.sigmas >= 0,
          "the floors and sigmas cannot be negative");
  const Pairing pair(a, b, options.mask, execution);
  if (const std::string_view fault = fault_of(pair.moments, true); !fault.empty())
    return undefined(execution, "fsc_tomo", fault);
  const Scratch<Bin> first = pair.spectrum(pair.a, pair.scaling_a());
  const Scratch<Bin> second = pair.spectrum(pair.b, pair.scaling_b());
  const Extent size = pair.a.batch().extent;
  const double power_a = std::pow(pair.scaling_a().unit, 2);
  const double power_b = std::pow(pair.scaling_b().unit, 2);
  const auto floor_of = [&](std::optional<double> given, std::optional<TiltRange> range, const Bin* spectrum,
                            double power, double otherwise) {
    if (given) return *given;
    return range ? power * wedge_floor(pair.processor, spectrum, size, *range, options.sigmas) : otherwise;
  };
  const double floor_a = floor_of(options.floor_a, options.tilt_range_a, first.get(), power_a, 0);
  const double floor_b = floor_of(options.floor_b, options.tilt_range_b, second.get(), power_b, floor_a);
  const MeasuredProducts products{first.get(),       second.get(),      Frequencies::per_voxel(size),
                                  floor_a / power_a, floor_b / power_b, options.low,
                                  options.high};
  const double score = cosine_of(pair.processor.queue().reduce(pair.a.batch().half(), products).front());
  return std::isnan(score)
             ? undefined(execution, "fsc_tomo", "no coefficient in the band is above both floors")
             : score;
}

}  // namespace wavefold::compare
