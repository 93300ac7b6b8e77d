#include "cli/compare/maps.hpp"

#include <algorithm>
#include <cmath>

#include "core/choices.hpp"
#include "core/elements.hpp"
#include "io/cryo/mrc_header.hpp"
#include "io/literals.hpp"
#include "wavefold/compare/masks.hpp"

namespace wavefold::cli {
namespace {

constexpr Choices<bool, 2> kByteKinds{"bytes", {{{"signed", false}, {"unsigned", true}}}};
constexpr Choices<DType, 2> kMapTypes{"dtype", {{{"float32", DType::float32}, {"float16", DType::float16}}}};

bool sizes_agree(double a, double b) { return std::abs(a - b) <= 1e-3 * std::max(a, b); }

bool is_cubic(const std::vector<double>& sizes) {
  return std::ranges::all_of(sizes, [&](double size) { return sizes_agree(size, sizes.back()); });
}

std::string angstroms_text(std::vector<double> sizes) {
  if (is_cubic(sizes)) return concat(sizes.back(), " Å");
  for (double& size : sizes) size /= io::kAngstromsPerMicrometer;
  return voxel_size_text(sizes);
}

}  // namespace

double angstroms_from(std::string_view text) {
  require(!io::number_in(text), "a length needs its unit, as in ", text, "A for angstroms");
  constexpr double kDigits = 1e9;  // so that 3.2A is exactly 3.2
  return std::round(positive_length_from(text) * io::kAngstromsPerMicrometer * kDigits) / kDigits;
}

Source MapFile::source() const {
  return {shape(), reader->info().dtype, [own = reader](const Box& box) { return own->read({}, box, 1); }};
}

io::ImageInfo map_info(const Shape& shape, double pixel_size) {
  io::ImageInfo info{.shape = shape, .axes = std::string("ZYX").substr(3 - shape.size())};
  info.voxel_size.fill(pixel_size / io::kAngstromsPerMicrometer);
  return info;
}

MapOutput::MapOutput(const Path& path, const io::ImageInfo& info, bool overwrite)
    : path_(path), dtype_(info.dtype) {
  if (!path.empty()) writer_.emplace(path, info, overwrite);
}

void MapOutput::write(const ArrayView& part, const Shape& origin) {
  if (!writer_) return;
  if (dtype_ == DType::float32) return writer_->write({}, part, origin);
  const Array halves(part.shape, DType::float16);
  std::ranges::transform(std::span(static_cast<const float*>(part.data), halves.size()),
                         halves.data<Float16>(), [&](float value) {
                           if (std::abs(value) > Float16::kLargest)
                             io::fail(path_, "float16 holds values up to ", Float16::kLargest,
                                      ", but one is ", value);
                           return Float16::nearest(value);
                         });
  writer_->write({}, halves, origin);
}

void Maps::declare(Arguments& arguments, bool writes) {
  arguments.heading("The files");
  arguments.option("--pixel-size", "LENGTH", "Replaces that of every file, as in 1.06A", given_pixel_size_,
                   angstroms_from);
  arguments.choice("--bytes", "; by default 8-bit voxels are signed unless IMOD's flag says not",
                   open_options_.unsigned_bytes, kByteKinds);
  if (writes) arguments.choice("--dtype", ", for the maps that are written", output_type_, kMapTypes);
}

std::shared_ptr<io::Reader> Maps::open_file(const Path& path) { return job_.open(path, open_options_); }

std::shared_ptr<io::Reader> Maps::open_stack(const Path& path) {
  auto reader = open_file(path);
  const io::ImageInfo& info = reader->info();
  if (first_.empty()) first_ = path;
  const auto [alpha, beta, gamma] = info.cell.value_or(io::Cell{}).angles;
  if (skew_.empty() && std::max({std::abs(alpha - 90), std::abs(beta - 90), std::abs(gamma - 90)}) > 1e-3)
    skew_ = concat(path.string(), ": its cell's angles are ", alpha, ", ", beta, " and ", gamma, " degrees");
  std::vector<double> voxel_size = info.volume_voxel_size();
  for (double& size : voxel_size) size *= io::kAngstromsPerMicrometer;
  adopt(path, voxel_size);
  return reader;
}

void Maps::adopt(const Path& path, const std::vector<double>& voxel_size) {
  if (voxel_size.empty() || given_pixel_size_) return;
  if (voxel_size_.empty()) {
    voxel_size_ = voxel_size;
    stated_by_ = path;
  }
  bool differs = false;
  for (std::size_t i = 1; i <= std::min(voxel_size.size(), voxel_size_.size()); ++i)
    differs = differs || !sizes_agree(voxel_size[voxel_size.size() - i], voxel_size_[voxel_size_.size() - i]);
  if (differs) {
    io::fail(path, "its pixel size is ", angstroms_text(voxel_size), ", but that of ", stated_by_.string(),
             " is ", angstroms_text(voxel_size_), "; if a header is wrong, --pixel-size replaces both");
  }
}

void Maps::agree_with(const Path& table, double pixel_size) { adopt(table, {pixel_size}); }

MapFile Maps::one_volume(const Path& path, std::shared_ptr<io::Reader> reader) {
  const io::ImageInfo& info = reader->info();
  const std::int64_t volumes = info.size('T') * info.size('C');
  if (volumes == 1) return {path, std::move(reader)};
  if (info.shape.size() != 3) io::fail(path, "it holds ", volumes, " volumes, but one is needed");
  io::OpenOptions as_volume = open_options_;
  as_volume.axes = "ZYX";
  return {path, job_.open(path, as_volume)};
}

std::optional<Array> Maps::read_weights(const Path& path) {
  return path.empty() ? std::nullopt : std::optional(read(open_weights(path)));
}

std::optional<Array> Maps::read_mask(const Path& path, const MapFile& map, double least) {
  if (path.empty()) return std::nullopt;
  const MapFile file = open_weights(path);
  require_same_shape(map, file);
  Array mask = read(file);
  about(path.string(), [&] { compare::require_mask(mask, least, job_.execution.threads); });
  return mask;
}

void Maps::require_cubic() const {
  if (!skew_.empty()) throw FileError(skew_ + ", but shells and rotations need 90");
  if (!is_cubic(voxel_size_)) {
    io::fail(stated_by_, "its voxels are ", angstroms_text(voxel_size_),
             ", but shells and rotations need cubes; if the header is wrong, --pixel-size replaces it");
  }
}

std::optional<double> Maps::pixel_size() const {
  return voxel_size_.empty() ? given_pixel_size_ : voxel_size_.back();
}

double Maps::pixel_size_for(std::string_view purpose) const {
  if (const auto size = pixel_size()) return *size;
  io::fail(first_, "its pixel size is unknown, but ", purpose, " needs one in Å; give --pixel-size");
}

io::ImageInfo Maps::info_for(const Shape& shape, const MapFile* model) const {
  io::ImageInfo info = map_info(shape, pixel_size().value_or(0));
  info.dtype = output_type_;
  if (model != nullptr && model->shape() == shape) info.cell = model->reader->info().cell;
  return info;
}

MapOutput Maps::start(const Path& path, const io::ImageInfo& info) {
  job_.claim(path);
  return {path, info, job_.overwrite};
}

Panel Maps::sections(const std::string& label, const ArrayView& map) const {
  return {label, Projection::sections(map), info_for(map.shape).voxel_size};
}

Path with_suffix(const Path& path, std::string_view suffix) {
  return path.parent_path() / concat(path.stem().string(), suffix, path.extension().string());
}

void require_same_shape(const MapFile& a, const MapFile& b) {
  if (engine::extent_of(a.shape()) != engine::extent_of(b.shape()))
    io::fail(b.path, "it is ", shape_text(b.shape()), ", but ", a.path.string(), " is ",
             shape_text(a.shape()));
}

}  // namespace wavefold::cli
