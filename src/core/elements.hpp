#pragma once

// Reading the elements of an array whose type is known only at run time.

#include <cstdint>
#include <cstring>
#include <functional>
#include <type_traits>

#include "core/portable.hpp"
#include "wavefold/array.hpp"

namespace wavefold {

WAVEFOLD_INLINE float float_from_bits(std::uint32_t bits) {
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

struct Float16 {
  static constexpr float kLargest = 65504;
  std::uint16_t bits;

  /// For a value that is within the range. A tie goes to the even neighbour.
  static Float16 nearest(float value);

  WAVEFOLD_INLINE explicit operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t magnitude = (bits & 0x7FFFU) << 13U;
    if ((bits & 0x7C00U) == 0x7C00U) return float_from_bits(sign | magnitude | 0x7F800000U);  // infinite, NaN
    return float_from_bits(sign | magnitude) * 0x1p112F;  // the exponent biases differ by 112
  }
};

struct BFloat16 {
  std::uint16_t bits;

  WAVEFOLD_INLINE explicit operator float() const { return float_from_bits(std::uint32_t{bits} << 16U); }
};

/// Calls `action(std::type_identity<T>)` with the type T of an element, or of each part of a complex one.
template <class Action>
constexpr void with_real_type(DType dtype, const Action& action) {
  switch (dtype) {
    case DType::uint8: return action(std::type_identity<std::uint8_t>{});
    case DType::uint16: return action(std::type_identity<std::uint16_t>{});
    case DType::uint32: return action(std::type_identity<std::uint32_t>{});
    case DType::uint64: return action(std::type_identity<std::uint64_t>{});
    case DType::int8: return action(std::type_identity<std::int8_t>{});
    case DType::int16: return action(std::type_identity<std::int16_t>{});
    case DType::int32: return action(std::type_identity<std::int32_t>{});
    case DType::int64: return action(std::type_identity<std::int64_t>{});
    case DType::float16: return action(std::type_identity<Float16>{});
    case DType::bfloat16: return action(std::type_identity<BFloat16>{});
    case DType::complex64:
    case DType::float32: return action(std::type_identity<float>{});
    case DType::complex128:
    case DType::float64: return action(std::type_identity<double>{});
  }
}

void require_real(DType dtype);

/// The same for elements that must be real.
template <class Action>
void with_element_type(DType dtype, const Action& action) {
  require_real(dtype);
  with_real_type(dtype, action);
}

/// The start of a row (a line along the last axis); rows are counted in C order.
const std::byte* row_start(const ArrayView& view, std::int64_t row);

/// Converts one row of a host array to float32.
void read_row(const ArrayView& view, std::int64_t row, float* out);

/// Copies one row of a host array, in its own type, to contiguous memory.
void copy_row(const ArrayView& view, std::int64_t row, std::byte* out);

/// The same for a run of rows, and for all.
void copy_rows(const ArrayView& view, std::int64_t first, std::int64_t count, std::byte* out);
void copy_rows(const ArrayView& view, std::byte* out);

/// Copies between two host arrays of one shape and type, with any strides. The memory of `to` must be
/// writable.
void copy_values(const ArrayView& from, const ArrayView& to);

/// Whether the elements follow each other in C order.
bool is_contiguous(const ArrayView& view);

/// The element of a real host array at an index in C order.
double value_at(const Array& array, std::int64_t index);

/// Throws an `ArgumentError` if a host array, which a job has computed, holds NaN or infinity.
void require_finite_result(const ArrayView& result, std::string_view name, int threads = 1);

/// Whether the memory between the lowest and highest elements of two arrays overlaps.
bool may_overlap(const ArrayView& a, const ArrayView& b);

/// The same array in host memory. If it has to be copied, `storage` keeps the copy.
ArrayView view_on_host(const ArrayView& view, Array& storage);

/// Has `fill` write a result in host memory, and brings it to `out` if that is on a GPU.
void through_host(const OutputView& out, const std::function<void(const OutputView&)>& fill);

}  // namespace wavefold
