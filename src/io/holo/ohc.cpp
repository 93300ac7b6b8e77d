#include "io/holo/ohc.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

#include "core/memory.hpp"
#include "engine/volume.hpp"

namespace wavefold::io {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The wavelengths follow it, and then all of one part before all of the other. Samples go row by row, but
/// writers differ on whether X counts the rows or the columns.
struct [[gnu::packed]] OhcHeader {
  enum Coding : std::uint8_t { kAmplitudeAndPhase = 1, kRealAndImaginary, kAmplitude, kPhase };
  static constexpr std::uint8_t kFloat32 = 9;
  static constexpr std::uint8_t kFloat64 = 10;
  static constexpr std::uint8_t kInterleaved = 1;
  static constexpr std::uint8_t kPlanar = 2;
  static constexpr std::uint8_t kMeters = 1;
  static constexpr std::uint8_t kNanometers = 5;

  char magic[2] = {'O', 'H'};
  std::uint64_t file_bytes = 0;
  std::uint8_t version[2] = {0, 4};
  std::uint32_t reserved[2] = {};
  std::uint32_t data_offset = 0;
  std::uint32_t header_bytes = 0;  ///< From here to the data.
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;
  double row_pitch = -1;
  double column_pitch = -1;
  std::uint8_t pitch_unit = kMeters;
  std::uint32_t channels = 1;
  std::uint8_t color_type = 2;  ///< 1 is RGB.
  std::uint8_t arrangement = kPlanar;
  std::uint8_t wavelength_unit = kMeters;
  std::uint8_t sample_type = kFloat64;
  std::uint8_t storage = 1;  ///< In the file itself.
  std::uint8_t coding = kRealAndImaginary;
  std::uint8_t is_phase_coded = 0;
  double phase_least = -1;
  double phase_most = 1;
  std::uint64_t data_bytes = 0;
  std::uint8_t compression = 0;
};
static_assert(sizeof(OhcHeader) == 89);

constexpr std::array kMetersPerUnit{1.0, 1.0, 1e-2, 1e-3, 1e-6, 1e-9};

OhcHeader checked_header(const File& file) {
  const Path& path = file.path();
  const std::string start = file.head(sizeof(OhcHeader));
  OhcHeader header;
  std::memcpy(static_cast<void*>(&header), start.data(), start.size());
  if (!start.starts_with("OH")) fail(path, "this is not an .ohc file: it does not start with \"OH\"");
  if (start.starts_with("OH\r\n") && std::cmp_not_equal(+header.file_bytes, file.size()))
    fail(path, "this is the early, text form of .ohc, but the binary one is needed");
  file.require_size(sizeof header);
  const auto need = [&](bool holds, std::string_view name, unsigned value, std::string_view needed) {
    if (!holds) fail(path, "its {} is {}, but {} is needed", name, value, needed);
  };
  need(header.sample_type == OhcHeader::kFloat32 || header.sample_type == OhcHeader::kFloat64, "sample type",
       header.sample_type, "9 (float32) or 10 (float64)");
  need(header.storage == 1, "storage", header.storage, "1 (in the file, not linked)");
  need(header.coding >= 1 && header.coding <= 4, "coding", header.coding, "1 to 4");
  need(header.compression == 0, "compression", header.compression, "0");
  need(header.is_phase_coded == 0, "phase coding", header.is_phase_coded, "0");
  need(header.channels == 1 || header.arrangement == OhcHeader::kInterleaved ||
           header.arrangement == OhcHeader::kPlanar,
       "arrangement", header.arrangement, "1 or 2");
  for (const unsigned unit : {+header.pitch_unit, +header.wavelength_unit})
    need(unit < kMetersPerUnit.size(), "unit", unit, "0 to 5");
  for (const unsigned count : {+header.rows, +header.columns, +header.channels})
    need(count >= 1 && count <= 1U << 19U, "size", count, "1 to 524288");
  return header;
}

/// The correlation of the samples, in the file's order, with those a row later.
double rows_follow(const Array& field, std::int64_t count, std::int64_t row_length) {
  const auto sample = [&](std::int64_t index) {
    return field.dtype() == DType::complex128
               ? field.data<std::complex<double>>()[index]
               : std::complex<double>(field.data<std::complex<float>>()[index]);
  };
  std::complex<double> mean;
  for (std::int64_t index = 0; index < count; ++index) mean += sample(index) / static_cast<double>(count);
  std::complex<double> product;
  double power = 0;
  for (std::int64_t index = 0; index < count; ++index) {
    power += std::norm(sample(index) - mean);
    if (index >= row_length) product += std::conj(sample(index) - mean) * (sample(index - row_length) - mean);
  }
  return std::abs(product) / power;
}

}  // namespace

Hologram read_ohc(const Path& path, const HologramOptions& options) {
  const File file(path);
  const OhcHeader header = checked_header(file);
  const std::int64_t channels = header.channels;
  // The generators write a pitch. Those of version 0.4 have the very header that `write_ohc` gives for rows.
  const bool has_pitch = header.row_pitch > 0 && header.column_pitch > 0;
  const bool is_generators = has_pitch && (header.version[0] != 0 || header.version[1] != 4);
  const bool is_swapped = options.ohc_x ? options.ohc_x == OhcAxis::columns : is_generators;
  const auto in_order = [&]<class T>(RowCol<T> both) {
    return is_swapped ? RowCol<T>{both.col, both.row} : both;
  };
  const Pair size = in_order(Pair{static_cast<int>(header.rows), static_cast<int>(header.columns)});
  const bool is_double = header.sample_type == OhcHeader::kFloat64;
  const std::int64_t count = channels * size.row * size.col;
  const std::int64_t offset = std::int64_t{sizeof header} + 8 * channels;
  const std::int64_t parts = header.coding <= OhcHeader::kRealAndImaginary ? 2 : 1;
  const std::int64_t bytes = parts * count * (is_double ? 8 : 4);
  file.require_size(offset + bytes);
  require_memory(Device::cpu(), 3.0 * static_cast<double>(bytes), formatted("reading {}", path));
  const Array samples({parts * count}, is_double ? DType::float64 : DType::float32);
  file.read(offset, samples.data<void>(), bytes);

  const auto sample = [&](std::int64_t channel, std::int64_t row, std::int64_t column) {
    const std::int64_t pixel = row * size.col + column;
    const std::int64_t at = header.arrangement == OhcHeader::kInterleaved
                                ? pixel * channels + channel
                                : channel * size.row * size.col + pixel;
    const auto part = [&](std::int64_t index) {
      return is_double ? samples.data<double>()[index] : samples.data<float>()[index];
    };
    const double first = part(at);
    const double last = part(at + (parts - 1) * count);
    if (header.coding == OhcHeader::kRealAndImaginary) return std::complex(first, last);
    if (header.coding == OhcHeader::kAmplitude) return std::complex(first, 0.0);
    return (header.coding == OhcHeader::kPhase ? 1 : first) * std::polar(1.0, last);
  };
  Hologram hologram{.field = field_from(channels, size, is_double, sample),
                    .wavelengths = std::vector<double>(channels),
                    .files = {path}};
  if (has_pitch)
    hologram.pitch =
        in_order(RowCol<double>{header.row_pitch, header.column_pitch}) * kMetersPerUnit[header.pitch_unit];
  if (has_pitch && !is_generators && !options.ohc_x && size.row != size.col) {
    const auto follow = [&](int length) { return rows_follow(hologram.field, count / channels, length); };
    if (const double swapped = follow(size.row); swapped > 0.2 && swapped > 3 * follow(size.col))
      warn(options.warning, formatted("{}: it is read as {} rows of {}, but looks like {} rows of {}, as "
                                      "Openholo's generators write; if so, give `ohc_x=\"columns\"`",
                                      path, size.row, size.col, size.col, size.row));
  }
  file.read(sizeof header, hologram.wavelengths.data(), 8 * channels);
  // Openholo's signal module writes metres, and calls them nanometres.
  const bool is_mislabeled =
      header.wavelength_unit == OhcHeader::kNanometers && std::ranges::max(hologram.wavelengths) < 1e-3;
  for (double& wavelength : hologram.wavelengths)
    wavelength *= is_mislabeled ? 1 : kMetersPerUnit[header.wavelength_unit];
  if (!std::ranges::all_of(hologram.wavelengths, [](double wavelength) { return wavelength > 0; }))
    hologram.wavelengths.clear();
  return hologram;
}

ArrayView part_of(const Array& field, int part) {
  const DType real = field.dtype() == DType::complex128 ? DType::float64 : DType::float32;
  ArrayView view(field.data<std::byte>() + part * size_of(real), real,
                 engine::shape_of(engine::extent_of(field.shape()), 3));
  for (std::int64_t& stride : view.strides) stride *= 2;
  return view;
}

void write_ohc(const File& file, const Hologram& hologram) {
  const engine::Extent size = engine::extent_of(hologram.field.shape());
  std::vector<double> wavelengths = hologram.wavelengths;
  wavelengths.resize(size.z);
  OhcHeader header;
  header.data_offset = sizeof header + 8 * size.z;
  header.header_bytes = header.data_offset - offsetof(OhcHeader, header_bytes);
  const bool is_swapped = hologram.ohc_x == OhcAxis::columns;
  header.rows = is_swapped ? size.x : size.y;
  header.columns = is_swapped ? size.y : size.x;
  if (is_swapped) {
    header.version[0] = 3;
    header.version[1] = 0;
  }
  header.channels = size.z;
  header.color_type = size.z == 3 ? 1 : 2;
  header.sample_type =
      hologram.field.dtype() == DType::complex128 ? OhcHeader::kFloat64 : OhcHeader::kFloat32;
  if (hologram.pitch) {
    header.row_pitch = is_swapped ? hologram.pitch->col : hologram.pitch->row;
    header.column_pitch = is_swapped ? hologram.pitch->row : hologram.pitch->col;
  }
  const std::int64_t part_bytes = hologram.field.size() * size_of(hologram.field.dtype()) / 2;
  header.data_bytes = 2 * part_bytes;
  header.file_bytes = header.data_offset + header.data_bytes;
  file.write(0, &header, sizeof header);
  file.write(sizeof header, wavelengths.data(), 8 * size.z);
  for (int part = 0; part < 2; ++part)
    file.write(header.data_offset + part * part_bytes,
               copy_to(part_of(hologram.field, part), Device::cpu()).data<void>(), part_bytes);
}

}  // namespace wavefold::io
