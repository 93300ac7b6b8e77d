#include "core/elements.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/devices.hpp"
#include "core/gpu.hpp"
#include "core/parallel.hpp"
#include "core/text.hpp"

namespace wavefold {
namespace {

/// The offsets of the lowest and the highest element.
std::pair<std::int64_t, std::int64_t> reach_of(const ArrayView& view) {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const auto reach = (view.shape[axis] - 1) * view.strides[axis];
    (reach < 0 ? lowest : highest) += reach;
  }
  return {lowest, highest};
}

}  // namespace

Float16 Float16::nearest(float value) {
  const unsigned sign = std::signbit(value) ? 0x8000 : 0;
  if (std::isnan(value)) return {0x7E00};
  // The count of the last place's units includes the leading 1, so it carries into the exponent by itself.
  const int exponent = std::max(-14, std::ilogb(value));
  const auto units = static_cast<unsigned>(std::nearbyint(std::scalbn(std::abs(value), 10 - exponent)));
  return {static_cast<std::uint16_t>(sign | ((static_cast<unsigned>(exponent + 14) << 10U) + units))};
}

void require_real(DType dtype) {
  if (is_complex(dtype)) throw ArgumentError(formatted("real numbers are needed, not {}", name_of(dtype)));
}

const std::byte* row_start(const ArrayView& view, std::int64_t row) {
  std::int64_t offset = 0;
  for (auto axis = std::ssize(view.shape) - 2; axis >= 0; --axis) {
    offset += row % view.shape[axis] * view.strides[axis];
    row /= view.shape[axis];
  }
  return static_cast<const std::byte*>(view.data) + offset * size_of(view.dtype);
}

void read_row(const ArrayView& view, std::int64_t row, float* out) {
  with_element_type(view.dtype, [&]<class T>(std::type_identity<T>) {
    const auto* in = reinterpret_cast<const T*>(row_start(view, row));
    const auto length = view.shape.back();
    const auto stride = view.strides.back();
    for (std::int64_t x = 0; x < length; ++x) out[x] = static_cast<float>(in[x * stride]);
  });
}

void copy_row(const ArrayView& view, std::int64_t row, std::byte* out) {
  const std::byte* in = row_start(view, row);
  const auto length = view.shape.back();
  const auto step = view.strides.back() * size_of(view.dtype);
  if (view.strides.back() == 1) {
    std::memcpy(out, in, length * step);
    return;
  }
  with_real_type(view.dtype, [&]<class T>(std::type_identity<T>) {
    const auto gather = [&](std::size_t bytes) {
      for (std::int64_t x = 0; x < length; ++x) std::memcpy(out + x * bytes, in + x * step, bytes);
    };
    is_complex(view.dtype) ? gather(2 * sizeof(T)) : gather(sizeof(T));
  });
}

void require_finite_result(const ArrayView& result, std::string_view name, int threads) {
  const std::int64_t count = element_count(result.shape);
  if (result.dtype < DType::float16 || count == 0 || result.shape.empty()) return;
  const bool is_dense = is_contiguous(result);
  if (constexpr std::int64_t kRun = 1 << 20; is_dense && threads > 1 && count > kRun) {
    const ArrayView all(result.data, result.dtype, {count});
    return parallel_runs(count, kRun, threads, [&](std::int64_t first, std::int64_t length) {
      require_finite_result(all.part({{first}, {length}}), name);
    });
  }
  const std::int64_t length = is_dense ? count : result.shape.back();
  const int parts = is_complex(result.dtype) ? 2 : 1;
  std::vector<std::byte> row(is_dense ? 0 : length * size_of(result.dtype));
  int is_spoiled = 0;
  with_real_type(result.dtype, [&]<class T>(std::type_identity<T>) {
    using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
    for (std::int64_t index = 0; index < count / length; ++index) {
      if (!is_dense) copy_row(result, index, row.data());
      int found = 0;
      for (const T value :
           std::span(static_cast<const T*>(is_dense ? result.data : row.data()), length * parts))
        found |= static_cast<int>(!std::isfinite(static_cast<Wide>(value)));
      is_spoiled |= found;
    }
  });
  require(
      is_spoiled == 0,
      "{} would hold NaN or infinity: an input has such values, or a value or setting is so extreme that it "
      "overflows, as a fill value near 3.4e38 does",
      name);
}

void copy_rows(const ArrayView& view, std::int64_t first, std::int64_t count, std::byte* out) {
  const std::int64_t row_bytes = view.shape.back() * size_of(view.dtype);
  if (is_contiguous(view)) {
    std::memcpy(out, row_start(view, first), count * row_bytes);
  } else {
    for (std::int64_t row = 0; row < count; ++row) copy_row(view, first + row, out + row * row_bytes);
  }
}

void copy_rows(const ArrayView& view, std::byte* out) {
  const std::int64_t rows = element_count(view.shape) / view.shape.back();
  if (rows > 0) copy_rows(view, 0, rows, out);
}

void copy_values(const ArrayView& from, const ArrayView& to) {
  if (from.shape.size() > 1 && from.shape.back() == 1) {  // longer rows are quicker
    const auto without_last_axis = [](ArrayView view) {
      view.shape.pop_back();
      view.strides.pop_back();
      return view;
    };
    return copy_values(without_last_axis(from), without_last_axis(to));
  }
  const std::int64_t length = from.shape.back();
  const std::int64_t size = size_of(from.dtype);
  std::vector<std::byte> line(to.strides.back() == 1 ? 0 : length * size);
  for (std::int64_t row = 0, rows = element_count(from.shape) / length; row < rows; ++row) {
    auto* out = const_cast<std::byte*>(row_start(to, row));
    copy_row(from, row, line.empty() ? out : line.data());
    for (std::int64_t x = 0; x * size < std::ssize(line); ++x)
      std::memcpy(out + x * to.strides.back() * size, &line[x * size], size);
  }
}

bool is_contiguous(const ArrayView& view) {
  std::int64_t stride = 1;
  for (auto axis = std::ssize(view.shape) - 1; axis >= 0; stride *= view.shape[axis--]) {
    if (view.shape[axis] > 1 && view.strides[axis] != stride) return false;
  }
  return true;
}

double value_at(const Array& array, std::int64_t index) {
  double value = 0;
  with_element_type(array.dtype(), [&]<class T>(std::type_identity<T>) {
    value = static_cast<std::conditional_t<std::is_arithmetic_v<T>, double, float>>(array.data<T>()[index]);
  });
  return value;
}

bool may_overlap(const ArrayView& a, const ArrayView& b) {
  const auto starts_within = [](const ArrayView& first, const ArrayView& second) {
    return std::less_equal{}(
        static_cast<const std::byte*>(first.data) + reach_of(first).first * size_of(first.dtype),
        static_cast<const std::byte*>(second.data) + reach_of(second).second * size_of(second.dtype));
  };
  return a.device == b.device && starts_within(a, b) && starts_within(b, a);
}

Array copy_to(const ArrayView& view, Device device) {
  require(!view.shape.empty(), "an array needs at least one axis");
  device = resolve(device, view.device);
  Array storage;
  Array packed(view.shape, view.dtype);
  if (packed.size() > 0) copy_rows(view_on_host(view, storage), packed.data<std::byte>());
  if (!device.is_cuda()) return packed;
  Array copy(view.shape, view.dtype, device);
  gpu::copy(device.index, copy.data<void>(), packed.data<void>(), packed.size() * size_of(view.dtype));
  return copy;
}

void through_host(const OutputView& out, const std::function<void(const OutputView&)>& fill) {
  if (!out.device.is_cuda()) return fill(out);
  const Array on_host(out.shape);
  fill(on_host);
  gpu::copy(out.device.index, out.data, on_host.data(), on_host.size() * size_of(DType::float32));
}

ArrayView view_on_host(const ArrayView& view, Array& storage) {
  if (!view.device.is_cuda() || element_count(view.shape) == 0) return view;
  // Everything between the lowest and the highest element is copied, so the strides stay valid.
  const auto [lowest, highest] = reach_of(view);
  const auto element = size_of(view.dtype);
  storage = Array({highest - lowest + 1}, view.dtype);
  gpu::copy(view.device.index, storage.data<void>(),
            static_cast<const std::byte*>(view.data) + lowest * element, storage.size() * element);
  ArrayView copy = view;
  copy.data = storage.data<std::byte>() - lowest * element;
  copy.device = Device::cpu();
  return copy;
}

}  // namespace wavefold
