#include "offsets/matcher.hpp"

#include <algorithm>

#include "blocks/ends.hpp"

namespace wavefold::offsets {
namespace {

bool has_holes(const Scene& scene) {
  return scene.reference.nodata || scene.reference.mask || scene.secondary.nodata || scene.secondary.mask;
}

blocks::Piece read(const Raster& raster, Region region) {
  const Box box{.origin = {region.first.row, region.first.col},
                .shape = {region.size().row, region.size().col}};
  return std::visit([&](const auto& one) { return blocks::Input(one).read(box).front(); }, raster);
}

}  // namespace

Samples samples_of(const ArrayView& view) {
  const int parts = is_complex(view.dtype) ? 2 : 1;
  return {.data = view.data,
          .dtype = view.dtype,

          .row_stride = parts * view.strides.end()[-2],
          .column_stride = parts * view.strides.back()};
}

ArrayView bring_to(Device device, const ArrayView& view, engine::TeamQueue& queue, engine::Buffer& buffer) {
  if (view.device == device) return view;
  void* copy = buffer.reserve<std::byte>(element_count(view.shape) * size_of(view.dtype));
  Array storage;
  queue.write(copy, view_on_host(view, storage));
  return {copy, view.dtype, view.shape, device};
}

Matcher::Programs::Programs(const Scene& scene, const Options& options, Depth depth, Device device,
                            const std::function<float*(const std::vector<float>&)>& place)
    : workspaces{Workspace(device), Workspace(device), Workspace(device)},
      coarse(workspaces[0], options, has_holes(scene)) {
  if (depth == Depth::whole_pixels) return;
  fine.emplace(workspaces[1], options, has_holes(scene), place);
  if (options.estimator == Estimator::refined) refine.emplace(workspaces[2], options);
}

Matcher::Matcher(const Scene& scene, const Options& options, Depth depth, const blocks::WorkerConfig& config,
                 double workspace_bytes)
    : scene_(scene),
      options_(options),
      device_(config.device),
      queue_(engine::make_team_queue(device_, config.threads, workspace_bytes)),
      programs_(scene, options, depth, device_, [this](const auto& table) { return place(table); }) {}

double Matcher::least_workspace_bytes(const Scene& scene, const Options& options, Depth depth,
                                      Device device) {
  const Programs programs(scene, options, depth, device, [](const auto& /*table*/) { return nullptr; });
  return std::ranges::max(programs.workspaces, {}, &Workspace::bytes).bytes();
}

double Matcher::bytes_per_pixel(const Scene& scene, const Image& image, const Options& options) {
  const std::size_t planes = (scene.is_complex ? 3 : 1) * sizeof(float);
  const std::size_t pooled = options.prefilter == Prefilter::none ? 0 : sizeof(Moments);
  return static_cast<double>(wavefold::size_of(dtype_of(image.samples)) +
                             (image.mask ? wavefold::size_of(dtype_of(*image.mask)) : 0) + planes + pooled);
}

float* Matcher::place(const std::vector<float>& table) {
  auto* copy = tables_.emplace_back(device_).reserve<float>(std::ssize(table));
  queue_->write(copy, ArrayView(table.data(), {std::ssize(table)}));
  return copy;
}

Patch Matcher::prepare(const Image& image, Region region, Memory& memory) {
  const auto bring = [&](const blocks::Piece& piece, engine::Buffer& buffer) {
    return samples_of(bring_to(device_, piece.voxels, *queue_, buffer));
  };
  const blocks::Piece samples = read(image.samples, region);
  const blocks::Piece mask = image.mask ? read(*image.mask, region) : blocks::Piece{};
  const Pair size = region.size();
  const std::int64_t parts = scene_.is_complex ? 2 * region.area() : 0;
  auto* planes = memory.planes.reserve<float>(parts + region.area());
  const Patch patch{
      .origin = region.first,
      .size = size,
      .detected = {planes + parts, size.col},
      .parts = parts > 0 ? engine::complex_plane(device_, planes, size) : ComplexPlane{},
      .may_be_negative = !is_complex(samples.voxels.dtype) || options_.prefilter != Prefilter::none};

  const Workspace none(device_);
  queue_->run(Convert{.samples = bring(samples, memory.samples),
                      .mask = image.mask ? bring(mask, memory.mask) : Samples{},
                      .has_nodata = image.nodata.has_value(),
                      .nodata = static_cast<float>(image.nodata.value_or(0)),
                      .patch = patch},
              none, size.row);
  if (options_.prefilter != Prefilter::none) {
    const PoolRows rows{patch, options_.prefilter_width / 2, pooled_.reserve<Moments>(region.area())};
    queue_->run(rows, none, size.row);
    queue_->run(RemoveLocalMean{rows, options_.prefilter == Prefilter::wallis}, none, size.row);
  }
  return patch;
}

void Matcher::run(Region reference, Region secondary, std::span<Match> matches) {
  const auto count = static_cast<int>(matches.size());
  const auto bytes = static_cast<std::int64_t>(matches.size_bytes());
  const Batch batch{.reference = prepare(scene_.reference, reference, reference_),
                    .secondary = prepare(scene_.secondary, secondary, secondary_),
                    .matches = matches_.reserve<Match>(count)};
  queue_->write(batch.matches, ArrayView(matches.data(), DType::uint8, {bytes}));
  const auto run = [&](auto program, const Workspace& workspace) {
    program.batch = batch;
    queue_->run(program, workspace, count);
  };
  run(programs_.coarse, programs_.workspaces[0]);
  if (programs_.fine) run(*programs_.fine, programs_.workspaces[1]);
  if (programs_.refine) run(*programs_.refine, programs_.workspaces[2]);
  queue_->read(matches.data(), batch.matches, bytes);
}

}  // namespace wavefold::offsets
