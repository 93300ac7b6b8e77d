#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <span>

#include "core/elements.hpp"
#include "io/axes.hpp"
#include "io/cryo/mrc_header.hpp"
#include "io/formats.hpp"
#include "io/stores.hpp"

namespace wavefold::io {
namespace {

/// Reads the voxels back, so that the statistics hold in whatever order they were written.
void add_statistics(const File& file, const ImageInfo& info, MrcHeader& header) {
  const std::int64_t count = element_count(info.shape);
  const Array chunk({std::min<std::int64_t>(count, 1 << 18)}, info.dtype);
  std::vector<float> values(chunk.size());
  double pivot = 0;
  double sum = 0;
  double squares = 0;
  float least = INFINITY;
  float most = -INFINITY;
  for (std::int64_t done = 0; done < count; done += chunk.size()) {
    const std::int64_t length = std::min(chunk.size(), count - done);
    file.read(std::int64_t{sizeof header} + done * size_of(info.dtype), chunk.data<void>(),
              length * size_of(info.dtype));
    read_row(ArrayView(chunk.data<void>(), info.dtype, {length}), 0, values.data());
    if (done == 0) pivot = values[0];
    for (const float value : std::span(values).first(length)) {
      sum += value - pivot;
      squares += (value - pivot) * (value - pivot);
      least = std::min(least, value);
      most = std::max(most, value);
    }
  }
  if (!std::isfinite(squares)) return;
  const double offset = sum / static_cast<double>(count);
  header.least = least;
  header.most = most;
  header.mean = static_cast<float>(pivot + offset);
  header.deviation =
      static_cast<float>(std::sqrt(std::max(0.0, squares / static_cast<double>(count) - offset * offset)));
}

constexpr std::size_t kLabelLength = 80;

std::string role_label(std::string_view role) {
  return role.empty() ? "" : formatted("{:<80}", formatted("wavefold: the {} of a set of outputs", role));
}

}  // namespace

bool has_role(const Path& path, std::string_view role) {
  const std::string head = File(path).head(sizeof(MrcHeader));
  // A program that has changed the map since has added a label.
  return has_mrc_magic(head) && head[offsetof(MrcHeader, label_count)] == 2 &&
         head.find(role_label(role)) != std::string::npos;
}

Opening start_mrc(const File& file, const ImageInfo& info, std::string_view role) {
  static_assert(std::endian::native == std::endian::little);
  const auto* mode = std::ranges::find(kMrcModes, info.dtype, &MrcMode::dtype);
  if (mode == kMrcModes.end() || mode->mode == MrcHeader::kPackedNibbles)
    fail(file.path(), "an MRC file cannot hold {}", name_of(info.dtype));
  const std::int64_t stacked = info.size('T') * info.size('C');
  const std::int64_t depth = info.size('Z');
  if (std::max({info.size('X'), info.size('Y'), stacked * depth}) > INT_MAX)
    fail(file.path(), "an MRC file cannot hold {} voxels", shape_text(info.shape));
  const auto whole = [](std::int64_t size) { return static_cast<std::int32_t>(size); };
  const bool holds_images = depth == 1 || (stacked == 1 && extension_under_gzip(file.path()) == ".mrcs");
  const Cell cell = info.cell.value_or(Cell{});

  MrcHeader header{};
  header.sizes = {whole(info.size('X')), whole(info.size('Y')), whole(stacked * depth)};
  header.sampling = {header.sizes[0], header.sizes[1], holds_images ? 1 : whole(depth)};
  for (int i = 0; i < 3; ++i) {
    header.starts[i] = cell.start[2 - i];
    header.cell[i] =
        static_cast<float>(header.sampling[i] * info.voxel_size[2 - i] * kAngstromsPerMicrometer);
    header.cell_angles[i] = static_cast<float>(cell.angles[i]);
    header.origin[i] = static_cast<float>(cell.origin[2 - i] * kAngstromsPerMicrometer);
  }
  header.mode = mode->mode;
  header.axes = {1, 2, 3};
  header.space_group = holds_images ? 0 : (stacked > 1 ? MrcHeader::kStackOfVolumes : 1);
  header.version = 20141;
  header.magic = {'M', 'A', 'P', ' '};
  header.machine_stamp = {0x44, 0x44, 0, 0};
  for (const std::string& label : {formatted("wavefold {:<71}", version()), role_label(role)}) {
    if (!label.empty()) label.copy(&header.labels.at(kLabelLength * header.label_count++), kLabelLength);
  }
  // These say that the statistics are not known.
  header.most = -1;
  header.mean = -2;
  header.deviation = -1;
  const auto finish = [&file, info, header]() mutable {
    if (!is_complex(info.dtype)) add_statistics(file, info, header);
    file.write(0, &header, sizeof header);
  };
  return {.stored = reordered(info, "TCZYX"), .offset = sizeof header, .finish = finish};
}

}  // namespace wavefold::io
