#include "io/views.hpp"

#include <algorithm>
#include <span>

#include "core/elements.hpp"

namespace wavefold::io {
namespace {

using Indices = std::vector<std::int64_t>;

class Selection final : public Reader {
 public:
  Selection(std::shared_ptr<const Reader> whole, Indices times, Indices channels)
      : Reader(selected(whole->info(), times, channels), whole->files(), whole->name()),
        whole_(std::move(whole)),
        times_(std::move(times)),
        channels_(std::move(channels)) {}

 private:
  void read_into(VolumeIndex volume, const Box& box, std::byte* out, int threads) const override {
    if (!times_.empty()) volume.time = times_[volume.time];
    if (!channels_.empty()) volume.channel = channels_[volume.channel];
    read_from(*whole_, volume, box, out, threads);
  }

  std::shared_ptr<const Reader> whole_;
  Indices times_;
  Indices channels_;
};

class Flipped final : public Reader {
 public:
  Flipped(ImageInfo image, std::unique_ptr<Reader> stored, std::uint64_t mask)
      : Reader(std::move(image), stored->files()), stored_(std::move(stored)), mask_(mask) {}

 private:
  void read_into(VolumeIndex volume, const Box& box, std::byte* out, int threads) const override {
    read_from(*stored_, volume, box, out, threads);
    with_element_type(info().dtype, [&]<class T>(std::type_identity<T>) {
      if constexpr (std::is_integral_v<T>) {
        using Bits = std::make_unsigned_t<T>;
        const auto mask = static_cast<Bits>(mask_);
        for (Bits& sample : std::span(reinterpret_cast<Bits*>(out), element_count(box.shape))) sample ^= mask;
      }
    });
  }

  std::unique_ptr<Reader> stored_;
  std::uint64_t mask_;
};

template <class T>
void keep_only(std::vector<T>& values, const Indices& kept) {
  if (values.empty() || kept.empty()) return;
  std::vector<T> chosen(kept.size());
  std::ranges::transform(kept, chosen.begin(), [&](std::int64_t index) { return values[index]; });
  values = std::move(chosen);
}

/// Their common positive step, or 0.
std::int64_t step_of(const Indices& times) {
  const std::int64_t step = times.size() > 1 ? times[1] - times[0] : 1;
  const auto is_other = [&](std::int64_t first, std::int64_t second) { return second - first != step; };
  return step > 0 && std::ranges::adjacent_find(times, is_other) == times.end() ? step : 0;
}

}  // namespace

ImageInfo selected(ImageInfo info, const Indices& times, const Indices& channels) {
  for (const auto& [axis, kept] : {std::pair{'T', &times}, {'C', &channels}}) {
    if (kept->empty()) continue;
    if (info.axes.find(axis) == std::string::npos && kept->size() > 1) {
      const std::size_t place = axis == 'C' && info.axes.starts_with('T') ? 1 : 0;
      info.axes.insert(place, 1, axis);
      info.shape.insert(info.shape.begin() + static_cast<int>(place), 1);
    }
    if (const auto place = info.axes.find(axis); place != std::string::npos)
      info.shape[place] = std::ssize(*kept);
  }
  keep_only(info.channel_names, channels);
  keep_only(info.optics, channels);
  info.frame_interval *= static_cast<double>(step_of(times));
  return info;
}

std::shared_ptr<const Reader> selected(std::shared_ptr<const Reader> image, Indices times, Indices channels) {
  if (times.empty() && channels.empty()) return image;
  return std::make_shared<Selection>(std::move(image), std::move(times), std::move(channels));
}

std::unique_ptr<Reader> with_bits_flipped(std::unique_ptr<Reader> image, std::uint64_t mask, DType dtype) {
  ImageInfo info = image->info();
  info.dtype = dtype;
  return std::make_unique<Flipped>(std::move(info), std::move(image), mask);
}

}  // namespace wavefold::io
