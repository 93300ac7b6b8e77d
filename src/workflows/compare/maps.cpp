#include "workflows/compare/maps.hpp"

#include <algorithm>
#include <cmath>

#include "core/elements.hpp"
#include "io/cryo/mrc_header.hpp"
#include "io/stores.hpp"
#include "wavefold/compare/masks.hpp"

namespace wavefold::workflows {
namespace {

bool sizes_agree(double a, double b) { return std::abs(a - b) <= 1e-3 * std::max(a, b); }

bool is_cubic(const std::vector<double>& sizes) {
  return std::ranges::all_of(sizes, [&](double size) { return sizes_agree(size, sizes.back()); });
}

std::string angstroms_text(std::vector<double> sizes) {
  if (is_cubic(sizes)) return formatted("{} Å", sizes.back());
  for (double& size : sizes) size /= io::kAngstromsPerMicrometer;
  return voxel_size_text(sizes);
}

}  // namespace

Source MapFile::source() const {
  return {shape(), reader->info().dtype, [own = reader](const Box& box) { return own->read({}, box, 1); }};
}

io::ImageInfo map_info(const Shape& shape, double pixel_size) {
  io::ImageInfo info{.shape = shape, .axes = std::string("ZYX").substr(3 - shape.size())};
  info.voxel_size.fill(pixel_size / io::kAngstromsPerMicrometer);
  return info;
}

MapOutput::MapOutput(Job& job, const Path& path, const io::ImageInfo& info, std::string_view role)
    : path_(path), dtype_(info.dtype) {
  if (!path.empty()) writer_ = job.start_image(path, info, {}, role);
}

void MapOutput::write(const ArrayView& part, const Shape& origin) {
  if (!writer_) return;
  if (dtype_ == DType::float32) return writer_->write({}, part, origin);
  const Array halves(part.shape, DType::float16);
  std::ranges::transform(std::span(static_cast<const float*>(part.data), halves.size()),
                         halves.data<Float16>(), [&](float value) {
                           if (std::abs(value) > Float16::kLargest)
                             io::fail(path_, "float16 holds values up to {}, but one is {}",
                                      Float16::kLargest, value);
                           return Float16::nearest(value);
                         });
  writer_->write({}, halves, origin);
}

MapFile Maps::noted(MapFile file) {
  const io::ImageInfo& info = file.reader->info();
  const Path& path = file.name();
  if (first_.empty()) first_ = path;
  const auto [alpha, beta, gamma] = info.cell.value_or(io::Cell{}).angles;
  if (skew_.empty() && std::max({std::abs(alpha - 90), std::abs(beta - 90), std::abs(gamma - 90)}) > 1e-3)
    skew_ = formatted("{}: its cell's angles are {}, {} and {} degrees", path, alpha, beta, gamma);
  std::vector<double> voxel_size = info.volume_voxel_size();
  for (double& size : voxel_size) size *= io::kAngstromsPerMicrometer;
  adopt(path, voxel_size);
  return file;
}

void Maps::adopt(const Path& path, const std::vector<double>& voxel_size) {
  if (voxel_size.empty() || options_.pixel_size) return;
  if (voxel_size_.empty()) {
    voxel_size_ = voxel_size;
    stated_by_ = path;
  }
  bool differs = false;
  for (std::size_t i = 1; i <= std::min(voxel_size.size(), voxel_size_.size()); ++i)
    differs = differs || !sizes_agree(voxel_size[voxel_size.size() - i], voxel_size_[voxel_size_.size() - i]);
  if (differs) {
    io::fail(path,
             "its pixel size is {}, but that of {} is {}; if a header is wrong, `pixel_size` replaces both",
             angstroms_text(voxel_size), stated_by_, angstroms_text(voxel_size_));
  }
}

void Maps::agree_with(const Path& table, double pixel_size) { adopt(table, {pixel_size}); }

MapFile Maps::open_stack(const Input& input) {
  io::OpenOptions as_particles = options_.open;
  as_particles.is_stack = true;
  return noted({input, job_.open(input, as_particles)});
}

MapFile Maps::open_weights(const Input& input) {
  auto reader = job_.open_as_stack(input, 1, options_.open);
  const std::int64_t volumes = reader->info().size('T') * reader->info().size('C');
  if (volumes > 1) io::fail(input.name(), "it holds {} volumes, but one is needed", volumes);
  return {input, std::move(reader)};
}

void Maps::read_weights(const Input& input, std::optional<ArrayView>& weights) {
  if (!input.empty()) weights = weights_.emplace_back(read(open_weights(input)));
}

void Maps::read_mask(const Input& input, std::optional<ArrayView>& mask, const MapFile& map, double least) {
  if (input.empty()) return;
  const MapFile file = open_weights(input);
  require_same_shape(map, file);
  mask = weights_.emplace_back(read(file));
  with_context(file.name(), [&] { compare::require_mask(weights_.back(), least, job_.execution.threads); });
}

void Maps::require_cubic() const {
  if (!skew_.empty()) throw FileError(skew_ + ", but shells and rotations need 90");
  if (!is_cubic(voxel_size_)) {
    io::fail(stated_by_,
             "its voxels are {}, but shells and rotations need cubes; if the header is wrong, `pixel_size` "
             "replaces it",
             angstroms_text(voxel_size_));
  }
}

std::optional<double> Maps::pixel_size() const {
  return voxel_size_.empty() ? options_.pixel_size : voxel_size_.back();
}

double Maps::pixel_size_for(std::string_view purpose) const {
  if (const auto size = pixel_size()) return *size;
  io::fail(first_, "its pixel size is unknown, but {} needs one in Å; give `pixel_size`", purpose);
}

io::ImageInfo Maps::info_for(const Shape& shape, const MapFile* model) const {
  io::ImageInfo info = map_info(shape, pixel_size().value_or(0));
  info.dtype = options_.dtype;
  if (model != nullptr && model->shape() == shape) info.cell = model->reader->info().cell;
  return info;
}

MapOutput Maps::start(const Path& path, const io::ImageInfo& info) { return {job_, path, info}; }

MapOutput Maps::start_companion(const Path& main, std::string_view suffix, const io::ImageInfo& info,
                                bool is_wanted) {
  if (main.empty()) return {job_, {}, info};
  const Path path = main.parent_path() / formatted("{}{}{}", main.stem(), suffix, main.extension());
  if (!is_wanted) job_.outputs.retire(path, [&] { return io::has_role(path, suffix); });
  return {job_, is_wanted ? path : Path(), info, suffix};
}

Panel Maps::sections(const std::string& label, const ArrayView& map) const {
  return {label, Projection::sections(map), info_for(map.shape).voxel_size};
}

void require_same_shape(const MapFile& a, const MapFile& b) {
  if (engine::extent_of(a.shape()) != engine::extent_of(b.shape()))
    io::fail(b.name(), "it is {}, but {} is {}", shape_text(b.shape()), a.name(), shape_text(a.shape()));
}

}  // namespace wavefold::workflows
