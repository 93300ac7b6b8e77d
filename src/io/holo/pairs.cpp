// A complex field as two real files, NAME_re and NAME_im: 8-bit BMP, or float64 by columns with no header.

#include "io/holo/pairs.hpp"

#include <numeric>

#include "engine/volume.hpp"
#include "io/holo/ohc.hpp"
#include "io/pictures.hpp"
#include "io/xml.hpp"

namespace wavefold::io {
namespace {

/// What a path says: "a_re_G.bin" is one of the files of the pair "a".
struct PairName {
  std::string base;
  std::string extension;
  bool is_pair = false;
  bool has_color = false;
  bool is_upper = false;

  explicit PairName(const Path& path)
      : base(Path(path).replace_extension().string()), extension(path.extension().string()) {
    for (const std::string_view color : {"", "_r", "_g", "_b"}) {
      const std::string lower = lowercase(base);
      if (is_pair ||
          !(lower.ends_with(formatted("_re{}", color)) || lower.ends_with(formatted("_im{}", color))))
        continue;
      is_pair = true;
      has_color = !color.empty();
      is_upper = std::isupper(base[base.size() - color.size() - 1]) != 0;
      base.resize(base.size() - color.size() - 3);
    }
  }

  [[nodiscard]] bool is(std::string_view kind) const { return lowercase(extension) == kind; }
  /// Real and imaginary in turn.
  [[nodiscard]] std::vector<Path> files(bool has_colors) const {
    std::vector<Path> all(has_colors ? 6 : 2);
    for (int i = 0; i < std::ssize(all); ++i) all[i] = has_colors ? file(i % 2, i / 2) : file(i);
    return all;
  }
  /// A channel is named only where each has a file.
  [[nodiscard]] Path file(int part, std::optional<std::int64_t> channel = {}) const {
    return formatted("{}{}{}{}", base, std::array{"_re", "_im", "_RE", "_IM"}[part + (is_upper ? 2 : 0)],
                     channel ? formatted("_{}", "RGB"[*channel]) : "", extension);
  }
};

Hologram read_bmp_pair(const PairName& name, bool keeps_mean) {
  const std::vector<Path> files = name.files(false);
  const std::array parts{to_host(read_picture(files[0])), to_host(read_picture(files[1]))};
  const std::array sizes{engine::extent_of(parts[0].shape()), engine::extent_of(parts[1].shape())};
  const Pair size{sizes[0].y, sizes[0].x};
  if (size != Pair{sizes[1].y, sizes[1].x})
    fail(files[1], "it is {}, but {} is {}", shape_text(parts[1].shape()), files[0],
         shape_text(parts[0].shape()));
  const int channels = std::max(sizes[0].z, sizes[1].z);
  const std::int64_t plane = std::int64_t{size.row} * size.col;
  const auto start = [&](int part, std::int64_t channel) {
    return parts[part].data() + channel % sizes[part].z * plane;
  };
  std::vector<std::complex<double>> means(channels);
  for (int channel = 0; channel < channels && !keeps_mean; ++channel) {
    const auto mean = [&](int part) {
      return std::accumulate(start(part, channel), start(part, channel) + plane, 0.0) /
             static_cast<double>(plane);
    };
    means[channel] = {mean(0), mean(1)};
  }
  const auto sample = [&](std::int64_t channel, std::int64_t row, std::int64_t column) {
    return std::complex<double>(start(0, channel)[row * size.col + column],
                                start(1, channel)[row * size.col + column]) -
           means[channel];
  };
  return {.field = field_from(channels, size, false, sample), .files = files};
}

Hologram read_bin(const Path& path, const PairName& name, const std::optional<OpenholoConfig>& config) {
  if (!config) fail(path, "it has no header, so its size must come from Openholo's XML file");
  const Pair size = config->size();
  const std::int64_t plane = std::int64_t{size.row} * size.col;
  const bool has_colors = name.has_color || (name.is_pair && !exists(path) && exists(name.file(0, 0)));
  Hologram hologram{.field = {}, .files = name.is_pair ? name.files(has_colors) : std::vector{path}};
  std::vector<std::vector<double>> planes;
  for (const Path& own : hologram.files) {
    const File file(own);
    if (file.size() != 8 * plane)
      fail(own, "it has {} bytes, but the {}x{} numbers that {} states take {}", file.size(), size.row,
           size.col, config->path(), 8 * plane);
    file.read(0, planes.emplace_back(plane).data(), 8 * plane);
  }
  // A file on its own has the real part only, and by rows.
  hologram.field = field_from(
      has_colors ? 3 : 1, size, true, [&](std::int64_t channel, std::int64_t row, std::int64_t column) {
        const std::int64_t at = column * size.row + row;
        return name.is_pair ? std::complex(planes[2 * channel][at], planes[2 * channel + 1][at])
                            : planes[0][row * size.col + column];
      });
  return hologram;
}

void write_bin(const File& file, ArrayView plane) {
  std::swap(plane.shape[1], plane.shape[2]);
  std::swap(plane.strides[1], plane.strides[2]);
  const Array by_columns = copy_to(plane, Device::cpu());
  const auto widened = [&](const auto* first) {
    return std::vector<double>(first, first + by_columns.size());
  };
  const std::vector<double> numbers =
      plane.dtype == DType::float64 ? widened(by_columns.data<double>()) : widened(by_columns.data<float>());
  file.write(0, numbers.data(), 8 * std::ssize(numbers));
}

std::string config_text(const Hologram& hologram) {
  const engine::Extent size = engine::extent_of(hologram.field.shape());
  pugi::xml_document document;
  const pugi::xml_node root = add_element(document, "holoParam");
  const auto add = [&](const char* name, double value) {
    add_element(root, name, formatted("{:.15g}", value));
  };
  add("pixel_number_x", size.y);
  add("pixel_number_y", size.x);
  if (hologram.pitch) {
    add("height", size.y * hologram.pitch->row);
    add("width", size.x * hologram.pitch->col);
  }
  if (!hologram.wavelengths.empty()) add("wavelength", hologram.wavelengths[0]);
  add("wavelength_num", size.z);
  return xml_text(document);
}

}  // namespace

bool is_hologram_file(const Path& path) {
  const PairName name(path);
  return name.is(".ohc") || name.is(".bin") || (name.is(".bmp") && name.is_pair);
}

std::optional<Path> config_beside(const Path& path) {
  const PairName name(path);
  for (const Path& file : {Path(name.file(0).string() + ".xml"), Path(name.base + ".xml")}) {
    if (!name.is(".ohc") && exists(file)) return file;
  }
  return std::nullopt;
}

Hologram read_hologram(const Path& path, const HologramOptions& options) {
  const PairName name(path);
  if (name.is(".bin")) return read_bin(path, name, options.config);
  return name.is(".bmp") ? read_bmp_pair(name, options.keeps_mean) : read_ohc(path, options);
}

std::vector<Path> HologramWriter::files_of(const Path& path, std::int64_t channels) {
  const PairName name(path);
  if (name.is(".ohc")) return {path};
  if (!name.is(".bin") && !name.is(".bmp")) fail(path, "a hologram's file ends in .ohc, .bmp or .bin");
  if (channels != 1 && channels != 3) fail(path, "a pair holds 1 or 3 channels, not {}", channels);
  std::vector<Path> files = name.files(name.is(".bin") && channels == 3);
  files.emplace_back(name.file(0).string() + ".xml");
  return files;
}

HologramFiles::HologramFiles(OutputSet& outputs, const Path& path, std::int64_t channels)
    : path_(path), channels_(channels) {
  for (const Path& file : HologramWriter::files_of(path, channels)) files_.push_back(&outputs.add_file(file));
  const PairName name(path);
  if (!name.is(".bin")) return;
  // A pair with the other count of colours has other files, and its XML has the same name.
  const auto is_ours = [settings = files_.back()->path(), channels] {
    if (!exists(settings)) return false;
    const std::string other = formatted("<wavelength_num>{}<", channels == 1 ? 3 : 1);
    return File(settings).head(1024).find(other) != std::string::npos;
  };
  for (const Path& file : name.files(channels == 1)) outputs.retire(file, is_ours);
}

void HologramFiles::write(const Hologram& hologram) const {
  const Array& field = hologram.field;
  const PairName name(path_);
  require(is_complex(field.dtype()) && !field.device().is_cuda() && field.shape().size() >= 2 &&
              field.shape().size() <= 3 && engine::extent_of(field.shape()).z == channels_,
          "{} takes a complex host array with {}, not {} of {}", files_[0]->path(),
          counted(channels_, "channel"), name_of(field.dtype()), shape_text(field.shape()));
  if (name.is(".ohc")) return write_ohc(*files_[0], hologram);
  const engine::Extent size = engine::extent_of(field.shape());
  for (int i = 0; i + 1 < std::ssize(files_); ++i) {
    const ArrayView part = part_of(field, i % 2);
    if (name.is(".bin")) write_bin(*files_[i], part.part({{i / 2, 0, 0}, {1, size.y, size.x}}));
    if (name.is(".bmp"))
      files_[i]->write(encode_picture(PictureFormat::bmp, stretched(part), size.y, size.x));
  }
  files_.back()->write(config_text(hologram));
}

struct HologramWriter::State {
  State(const Path& path, std::int64_t channels, bool overwrite)
      : outputs(overwrite), files(outputs, path, channels) {}

  OutputSet outputs;
  HologramFiles files;
};

HologramWriter::HologramWriter(const Path& path, std::int64_t channels, bool overwrite)
    : state_(std::make_unique<State>(path, channels, overwrite)) {}

HologramWriter::HologramWriter(HologramWriter&&) noexcept = default;
HologramWriter& HologramWriter::operator=(HologramWriter&&) noexcept = default;
HologramWriter::~HologramWriter() = default;

void HologramWriter::write(const Hologram& hologram) { state_->files.write(hologram); }

void HologramWriter::commit() { state_->outputs.commit(); }

}  // namespace wavefold::io
