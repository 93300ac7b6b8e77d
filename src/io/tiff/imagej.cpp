// ImageJ's description: lines of key=value.

#include <algorithm>
#include <cmath>

#include "core/devices.hpp"
#include "io/axes.hpp"
#include "io/literals.hpp"
#include "io/tiff/stack.hpp"
#include "io/views.hpp"

namespace wavefold::io::tiff {
namespace {

class Description {
 public:
  explicit Description(const Contents& contents) : contents_(contents) {}

  [[nodiscard]] std::string_view text(std::string_view key, std::string_view absent = {}) const {
    for (const std::string_view line : words_of(contents_.description, "\r\n")) {
      if (line.starts_with(formatted("{}=", key))) return trimmed(line.substr(key.size() + 1));
    }
    return absent;
  }

  [[nodiscard]] std::int64_t count(std::string_view key, std::int64_t absent) const {
    if (text(key).empty()) return absent;
    const Shape sizes = sizes_in(text(key)).value_or(Shape{});
    if (sizes.size() != 1 || sizes[0] < 1)
      fail(contents_.path, "its ImageJ header says {}={}", key, text(key));
    return sizes[0];
  }

 private:
  const Contents& contents_;
};

}  // namespace

std::unique_ptr<Reader> with_imagej_sign(std::unique_ptr<Reader> reader, const Contents& contents) {
  const Description description(contents);
  if (reader->info().dtype != DType::uint16 || number_in(description.text("c0")) != -32768 ||
      number_in(description.text("c1")) != 1)
    return reader;
  return with_bits_flipped(std::move(reader), 0x8000, DType::int16);
}

Stack imagej_axes(const Contents& contents, const OpenOptions& options) {
  const Description description(contents);
  const std::int64_t frames = description.count("frames", 1);
  const std::int64_t channels = description.count("channels", 1);
  const std::int64_t images = description.count("images", std::ssize(contents.pages));
  const std::int64_t slices =
      description.count("slices", images / stated_count({frames, channels}, contents.path));
  if (stated_count({frames, slices, channels}, contents.path) != images) {
    fail(contents.path,
         "its ImageJ header says {} frames of {} slices of {} channels, but there are {} images", frames,
         slices, channels, images);
  }
  Stack stack;
  stack.add_axis('T', frames);
  stack.add_axis('Z', slices);
  stack.add_axis('C', channels);

  const std::string_view unit = description.text("unit", "pixel");
  if (!micrometers_per(unit) && !unit.starts_with("pixel") && !unit.empty()) {
    warn(options.warning,
         formatted("{} has its voxel size in \"{}\", which is ignored", contents.path, unit));
  }
  const auto length = [&](double value, std::string_view unit_key) {
    return std::isfinite(value) ? value * micrometers_per(description.text(unit_key, unit)).value_or(0) : 0;
  };
  // ImageJ leaves out a spacing of 1.
  const double spacing = std::abs(number_in(description.text("spacing", slices > 1 ? "1" : "0")).value_or(0));
  const auto [per_row, per_column] = contents.pixels_per_unit;
  stack.info.voxel_size = {length(spacing, "zunit"), length(1 / per_row, "yunit"),
                           length(1 / per_column, "unit")};
  stack.info.frame_interval = number_in(description.text("finterval")).value_or(0) *
                              seconds_per(description.text("tunit", "s")).value_or(0);
  return stack;
}

std::string imagej_description(const ImageInfo& info) {
  std::string text = formatted("ImageJ=1.11a\nimages={}\n", info.size('T') * info.size('Z') * info.size('C'));
  for (const auto& [key, axis] : {std::pair{"channels", 'C'}, {"slices", 'Z'}, {"frames", 'T'}}) {
    if (info.size(axis) > 1) text += formatted("{}={}\n", key, info.size(axis));
  }
  if (info.shape.size() > 3) text += "hyperstack=true\n";
  if (info.size('C') > 1) text += "mode=composite\n";
  if (info.voxel_size[2] > 0) {
    text += "unit=um\n";
    // A missing spacing would stand for 1 um, so an unknown one is written as 0.
    if (info.size('Z') > 1 || info.voxel_size[0] > 0)
      text += formatted("spacing={}\n", exact_text(info.voxel_size[0]));
  }
  if (info.scale != 1) text += formatted("cf=0\nc0=0\nc1={}\nvunit=counts\n", exact_text(1 / info.scale));
  if (info.frame_interval > 0) text += formatted("finterval={}\n", exact_text(info.frame_interval));
  return text;
}

}  // namespace wavefold::io::tiff
