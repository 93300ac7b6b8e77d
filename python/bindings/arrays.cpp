#include "arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace wavefold::python {
namespace {

DType dtype_from(nb::dlpack::dtype type) {
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(type.code);
  if (type.lanes == 1 && type.bits >= 8 && type.bits <= 64) {
    const auto wider = [&](DType narrowest) {
      return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(type.bits / 8U));
    };
    if (code == Code::UInt || code == Code::Bool) return wider(DType::uint8);
    if (code == Code::Int) return wider(DType::int8);
    if (code == Code::Bfloat) return DType::bfloat16;
    if (code == Code::Float && type.bits == 16) return DType::float16;
    if (code == Code::Float && type.bits == 32) return DType::float32;
    if (code == Code::Float && type.bits == 64) return DType::float64;
  }
  if (code == Code::Complex && type.bits == 64) return DType::complex64;
  if (code == Code::Complex && type.bits == 128) return DType::complex128;
  throw nb::type_error("the array's element type is not supported");
}

nb::dlpack::dtype dlpack_type(DType dtype) {
  using Code = nb::dlpack::dtype_code;
  Code code = dtype < DType::int8 ? Code::UInt : (dtype < DType::float16 ? Code::Int : Code::Float);
  if (dtype == DType::bfloat16) code = Code::Bfloat;
  if (is_complex(dtype)) code = Code::Complex;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

template <class NdArray>
Device device_of(const NdArray& array) {
  const int type = array.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return Device::cpu();
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) {
    return Device::cuda(array.device_id());
  }
  throw nb::type_error(
      fmt::format("arrays must be on the host or a CUDA device, not DLPack device type {}", type).c_str());
}

}  // namespace

ArrayView view_of(const Input& array) {
  ArrayView view = real_or_complex_view_of(array);
  if (is_complex(view.dtype)) throw nb::type_error("a real array is needed, not a complex one");
  return view;
}

std::optional<ArrayView> view_of(const std::optional<Input>& array) {
  return array ? std::optional(view_of(*array)) : std::nullopt;
}

std::vector<ArrayView> views_of(const std::vector<Input>& arrays) {
  std::vector<ArrayView> views(arrays.size());
  std::ranges::transform(arrays, views.begin(), [](const Input& array) { return view_of(array); });
  return views;
}

ArrayView real_or_complex_view_of(const Input& array) {
  ArrayView view(array.data(), dtype_from(array.dtype()),
                 Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()), device_of(array));
  view.strides.assign(array.stride_ptr(), array.stride_ptr() + array.ndim());
  return view;
}

OutputView view_of(const Output& array) {
  return {.data = array.data(),
          .shape = Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
          .device = device_of(array)};
}

Result share(const Array& array) {
  const nb::capsule owner(new Array(array), [](void* kept) noexcept { delete static_cast<Array*>(kept); });
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  const int device_type = array.device().is_cuda() ? nb::device::cuda::value : nb::device::cpu::value;
  return {array.data(), shape.size(),        shape.data(), owner, nullptr, dlpack_type(array.dtype()),
          device_type,  array.device().index};
}

std::optional<Result> share_if_any(const Array& array) {
  return array.size() > 0 ? std::optional(share(array)) : std::nullopt;
}

}  // namespace wavefold::python
