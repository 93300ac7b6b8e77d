#include "deconvolution/inspection/piece.hpp"

#include <algorithm>

#include "core/elements.hpp"
#include "deconvolution/kernels/steps.hpp"
#include "engine/backend.hpp"
#include "engine/lengths.hpp"

namespace wavefold::deconvolution {

Piece::Piece(ArrayView image, std::optional<ArrayView> given_mask, Shape volume, const Block& block)
    : voxels(std::move(image)),
      mask(std::move(given_mask)),
      whole(std::move(volume)),
      origin(engine::corner_of(block.window.origin)),
      begin(per_axis(std::minus{}, engine::corner_of(block.core.origin), origin)),
      end(per_axis(std::plus{}, begin, engine::extent_of(block.core.shape))) {}

void Piece::read(int z, int y, float* row) const {
  const std::int64_t index = std::int64_t{z} * extent().y + y;
  if (voxels.dtype != DType::uint16 || voxels.strides.back() != 1) return read_row(voxels, index, row);
  vector_code.widen(reinterpret_cast<const std::uint16_t*>(row_start(voxels, index)), extent().x, row);
}

RowAhead Piece::ahead(int z, int y) const {
  constexpr int kCacheLine = 64;
  const std::int64_t bytes = voxels.strides.back() * size_of(voxels.dtype);
  return {row_start(voxels, std::int64_t{z} * extent().y + std::min(y, extent().y - 1)), bytes,
          kCacheLine / static_cast<int>(std::clamp<std::int64_t>(std::abs(bytes), 1, kCacheLine))};
}

Source source_of(const ArrayView& view) {
  const auto read = [view](const Box& box) {
    Array storage;
    const ArrayView part = brought_to_host(view.part(box), storage);
    return view.device.is_cuda() ? storage : to_host(part);
  };
  return {.shape = view.shape, .read = read};
}

void MaskedSource::read(const Block& block, const std::function<void(const Piece&)>& visit) const {
  const Array voxels = image.read(block.window);
  const Array measured = mask ? mask->read(block.window) : Array();
  visit({voxels, mask ? std::optional<ArrayView>(measured) : std::nullopt, image.shape, block});
}

ArrayView brought_to_host(const ArrayView& view, Array& storage) {
  if (!view.device.is_cuda()) return view;
  constexpr std::int64_t kSlabVoxels = 1 << 24;
  Box slab = Box::whole(view.shape);
  slab.shape[0] =
      std::clamp<std::int64_t>(kSlabVoxels * view.shape[0] / element_count(view.shape), 1, view.shape[0]);
  const engine::Needs needs{.job = "looking at an image",
                            .steps = engine::code_of<Step>(),
                            .volumes = {engine::extent_of(slab.shape)},
                            .transfer_functions = 0};
  const auto backend = engine::make_backend(view.device, 0, engine::fast_grid({1, 1, 1}), needs);
  const engine::Volume staged = backend->make_volume(needs.volumes[0]);
  storage = make_result(view.shape, Device::cpu(), needs.job);
  for (; slab.origin[0] < view.shape[0]; slab.origin[0] += slab.shape[0]) {
    slab.shape[0] = std::min(slab.shape[0], view.shape[0] - slab.origin[0]);
    backend->write(staged, view.part(slab));
    backend->read(staged, {storage, slab});
  }
  return storage;
}

}  // namespace wavefold::deconvolution
