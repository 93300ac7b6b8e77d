#pragma once

#include <complex>

#include "io/file.hpp"
#include "wavefold/hologram_files.hpp"

namespace wavefold::io {

Hologram read_ohc(const Path& path, const HologramOptions& options);
void write_ohc(const File& file, const Hologram& hologram);

/// A complex [y, x] or [c, y, x] array from `sample(channel, row, column)`.
template <class Sample>
Array field_from(std::int64_t channels, Pair size, bool is_double, const Sample& sample) {
  Array field(channels > 1 ? Shape{channels, size.row, size.col} : Shape{size.row, size.col},
              is_double ? DType::complex128 : DType::complex64);
  for (std::int64_t i = 0; i < field.size(); ++i) {
    const std::complex<double> value = sample(i / size.col / size.row, i / size.col % size.row, i % size.col);
    if (is_double) field.data<std::complex<double>>()[i] = value;
    if (!is_double) field.data<std::complex<float>>()[i] = value;
  }
  return field;
}

/// The real or imaginary part of a complex array, as [c, y, x].
ArrayView part_of(const Array& field, int part);

}  // namespace wavefold::io
