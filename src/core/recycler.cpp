#include "core/recycler.hpp"

#include <utility>

#include "core/memory.hpp"
#include "core/text.hpp"

namespace wavefold {

Array Recycler::take(std::int64_t bytes) const {
  const std::scoped_lock lock(dropped_->mutex);
  if (std::exchange(dropped_->bytes, bytes) != bytes) dropped_->blocks.clear();
  if (dropped_->blocks.empty()) return {};
  Array block = std::move(dropped_->blocks.back());
  dropped_->blocks.pop_back();
  return block;
}

Array Recycler::result(const Shape& shape, DType dtype) const {
  const std::int64_t bytes = element_count(shape) * size_of(dtype);
  Array block = take(bytes);
  if (static_cast<double>(bytes) < kAlwaysFits) return Array(shape, dtype);  // the heap reuses those itself
  if (block.size() == 0) {
    require_memory(Device::cpu(), static_cast<double>(bytes),
                   formatted("the result of {}", shape_text(shape)));
    block = Array({bytes}, DType::uint8);
  }
  void* const memory = block.data<void>();
  auto keep = [own = std::move(block), keeper = std::weak_ptr(dropped_)](void* first) mutable {
    const std::shared_ptr<Dropped> dropped = keeper.lock();
    if (!dropped) return;
    offer_back(first, own.size());
    const std::scoped_lock lock(dropped->mutex);
    if (own.size() == dropped->bytes && dropped->blocks.size() < dropped->most)
      dropped->blocks.push_back(std::move(own));
  };
  return {shape, dtype, Device::cpu(), std::shared_ptr<void>(memory, std::move(keep))};
}

}  // namespace wavefold
