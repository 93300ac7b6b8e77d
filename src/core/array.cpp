#include "wavefold/array.hpp"

#include <array>

#include "core/elements.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"

namespace wavefold {

std::string_view name_of(DType dtype) {
  constexpr std::array names{"uint8", "uint16",  "uint32",   "uint64",  "int8",    "int16",     "int32",
                             "int64", "float16", "bfloat16", "float32", "float64", "complex64", "complex128"};
  return names.at(static_cast<std::size_t>(dtype));
}

std::int64_t size_of(DType dtype) {
  std::int64_t size = 0;
  with_real_type(dtype, [&]<class T>(std::type_identity<T>) { size = sizeof(T); });
  return is_complex(dtype) ? 2 * size : size;
}

std::int64_t element_count(const Shape& shape) {
  constexpr std::int64_t kLimit = std::int64_t{1} << 56;  // leaves room to count bytes without overflow
  std::int64_t count = 1;
  for (const auto size : shape) {
    if (size < 0) throw ArgumentError(formatted("the shape {} has a negative size", shape_text(shape)));
    if (__builtin_mul_overflow(count, size, &count) || count > kLimit) {
      throw MemoryError(formatted("an array of shape {} cannot fit in any memory", shape_text(shape)));
    }
  }
  return count;
}

ArrayView::ArrayView(const void* first, DType type, Shape sizes, Device where)
    : data(first), dtype(type), shape(std::move(sizes)), strides(shape.size(), 1), device(where) {
  if (element_count(shape) == 0) return;
  for (auto axis = std::ssize(shape) - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
}

ArrayView ArrayView::part(const Box& box) const {
  ArrayView cut = *this;
  cut.shape = box.shape;
  bool inside = box.origin.size() == shape.size() && box.shape.size() == shape.size();
  for (std::size_t axis = 0; inside && axis < shape.size(); ++axis) {
    inside =
        box.origin[axis] >= 0 && box.shape[axis] >= 0 && box.shape[axis] <= shape[axis] - box.origin[axis];
    cut.data = static_cast<const std::byte*>(cut.data) + box.origin[axis] * strides[axis] * size_of(dtype);
  }
  if (inside) return cut;
  throw ArgumentError(formatted("a box of {} at {} does not lie in an array of {}", shape_text(box.shape),
                                shape_text(box.origin), shape_text(shape)));
}

Array::Array(Shape shape, DType dtype, Device device)
    : shape_(std::move(shape)),
      dtype_(dtype),
      device_(device.is_cuda() ? device : Device::cpu()),
      memory_(allocate(device_, element_count(shape_) * size_of(dtype))) {}

Array::Array(Shape shape, DType dtype, Device device, std::shared_ptr<void> memory)
    : shape_(std::move(shape)), dtype_(dtype), device_(device), memory_(std::move(memory)) {}

Array Array::reshaped(Shape shape) const {
  require(element_count(shape) == size(), "an array of {} cannot become {}", shape_text(shape_),
          shape_text(shape));
  Array result = *this;
  result.shape_ = std::move(shape);
  return result;
}

Array::operator OutputView() const {
  require(dtype_ == DType::float32, "a result is float32, but the array for it is {}", name_of(dtype_));
  return {.data = data(), .shape = shape_, .device = device_};
}

Array to_host(const ArrayView& view) {
  require(!view.shape.empty(), "an array needs at least one axis");
  Array copy(view.shape);
  Array storage;
  const ArrayView source = view_on_host(view, storage);
  const auto size = copy.size();
  const auto length = view.shape.back();
  for (std::int64_t row = 0; row * length < size; ++row) read_row(source, row, copy.data() + row * length);
  return copy;
}

}  // namespace wavefold
