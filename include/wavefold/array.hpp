#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "wavefold/device.hpp"

namespace wavefold {

/// Sizes or strides, slowest axis first: (z, y, x) or (y, x).
using Shape = std::vector<std::int64_t>;

/// A part of an array.
struct Box {
  Shape origin;
  Shape shape;

  /// All of an array of this shape.
  static Box whole(const Shape& shape) { return {.origin = Shape(shape.size(), 0), .shape = shape}; }
};

enum class DType : std::uint8_t {
  uint8,
  uint16,
  uint32,
  uint64,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,  ///< Only functions that say so take complex arrays.
  complex128
};

/// NumPy's name for the type.
std::string_view name_of(DType dtype);
std::int64_t size_of(DType dtype);
constexpr bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }

template <class T>
  requires std::is_arithmetic_v<T> && (sizeof(T) <= sizeof(double))
constexpr DType dtype_of() {
  if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == sizeof(float) ? DType::float32 : DType::float64;
  } else {
    const DType narrowest = std::is_signed_v<T> ? DType::int8 : DType::uint8;
    return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
  }
}

/// For `std::complex`.
template <class T>
  requires std::is_floating_point_v<decltype(T().imag())> && (sizeof(T) <= 2 * sizeof(double))
constexpr DType dtype_of() {
  return sizeof(T) == 2 * sizeof(float) ? DType::complex64 : DType::complex128;
}

/// The product of the sizes. Throws if one is negative or the product is beyond any memory.
std::int64_t element_count(const Shape& shape);

/// A read-only array in somebody else's host or GPU memory.
struct ArrayView {
  const void* data = nullptr;
  DType dtype = DType::float32;
  Shape shape;
  Shape strides;  ///< In elements; they may be negative or zero.
  Device device = Device::cpu();

  ArrayView() = default;
  /// A contiguous array in C order.
  ArrayView(const void* first, DType type, Shape sizes, Device where = Device::cpu());
  template <class T>
  ArrayView(const T* first, Shape sizes, Device where = Device::cpu())
      : ArrayView(first, dtype_of<T>(), std::move(sizes), where) {}

  /// The same memory, cut to a box that must lie inside the array.
  [[nodiscard]] ArrayView part(const Box& box) const;
};

/// Contiguous float32 memory in C order that receives a result.
struct OutputView {
  float* data = nullptr;
  Shape shape;
  Device device = Device::cpu();

  [[nodiscard]] ArrayView view() const { return {data, shape, device}; }
};

/// A contiguous array in C order that owns its memory, which starts uninitialised. Copies share it.
class Array {
 public:
  Array() = default;
  explicit Array(Shape shape, DType dtype = DType::float32, Device device = Device::cpu());
  /// Shares `memory`, which must have room for the elements.
  Array(Shape shape, DType dtype, Device device, std::shared_ptr<void> memory);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] Device device() const { return device_; }
  [[nodiscard]] std::int64_t size() const { return memory_ ? element_count(shape_) : 0; }
  template <class T = float>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory_.get());
  }

  /// The same memory with another shape of as many elements.
  [[nodiscard]] Array reshaped(Shape shape) const;

  operator ArrayView() const { return {memory_.get(), dtype_, shape_, device_}; }
  /// Throws unless the array is float32.
  operator OutputView() const;

 private:
  Shape shape_;
  DType dtype_ = DType::float32;
  Device device_ = Device::cpu();
  std::shared_ptr<void> memory_;
};

/// A float32 array for the result of `job`. Throws a `MemoryError` that names the job if it does not fit.
Array make_result(const Shape& shape, Device device, std::string_view job);

/// A contiguous copy on a device, bit for bit.
Array copy_to(const ArrayView& view, Device device);

/// A contiguous float32 copy in host memory.
Array to_host(const ArrayView& view);

}  // namespace wavefold
