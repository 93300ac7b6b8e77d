#include "deconvolution/plan_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <span>

#include "core/gpu.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "deconvolution/checks.hpp"
#include "wavefold/cached_convolution.hpp"

namespace wavefold::deconvolution {
namespace {

constexpr std::size_t kMostPlans = 8;
constexpr std::size_t kMostSpectra = 64;  // of a plan: Fiji has two for each view

struct Caches {
  std::mutex mutex;
  std::map<std::string, PlanCache> by_device;
};

Caches& caches() {
  static auto* kept = new Caches;  // never destroyed: the host's threads and CUDA end in no known order
  return *kept;
}

/// Half of a GPU, or a quarter of the host, where Java has its heap too.
double bound_for(Device device) {
  if (const char* megabytes = std::getenv("WAVEFOLD_CACHE_MB")) return 1e6 * std::strtod(megabytes, nullptr);
  if (!device.is_cuda()) return static_cast<double>(total_host_memory()) / 4;
  return static_cast<double>(gpu::info_of(device).memory) / 2;
}

}  // namespace

PlanCache::PlanCache(Device device) : device_(device), bound_(bound_for(device)) {}

PlanCache& PlanCache::of(Device device) {
  const std::scoped_lock lock(caches().mutex);
  return caches().by_device.try_emplace(device.name(), device).first->second;
}

void PlanCache::clear_all() {
  const std::scoped_lock lock(caches().mutex);
  for (auto& [name, cache] : caches().by_device) {
    const std::scoped_lock turn(cache.turn_);
    cache.entries_.clear();
    cache.count_bytes();
    if (cache.device_.is_cuda()) gpu::idle_memory.load()->release(cache.device_.index);
  }
}

void PlanCache::count_bytes() {
  double total = 0;
  for (const Entry& entry : entries_) {
    total += entry.bytes;
    for (const Spectrum& spectrum : entry.spectra) total += spectrum.bytes;
  }
  bytes_ = total;
}

void PlanCache::make_room(double more, const Entry* kept) {
  double dropped = 0;  // spectra, whose plan keeps their memory for its next ones
  const auto fits = [&] {
    count_bytes();
    return entries_.size() <= kMostPlans && bytes_ + more <= bound_ &&
           (more < kAlwaysFits || more <= 0.9 * free_memory(device_) + dropped);
  };
  while (!fits() && !entries_.empty()) {
    Entry& oldest = entries_.back();
    if (&oldest != kept) {
      entries_.pop_back();
    } else if (oldest.spectra.empty()) {
      return;
    } else {
      // Kernels come in a cycle, so dropping the latest keeps some hits, where dropping the oldest would keep
      // none.
      dropped += oldest.spectra.front().bytes;
      oldest.spectra.pop_front();
    }
  }
}

void PlanCache::convolve(const ArrayView& image, const ArrayView& kernel, const OutputView& out,
                         bool& writing) {
  const ConvolutionJob job{.name = formatted("convolving a {} block", shape_text(image.shape)),
                           .shape = image.shape,
                           .boundary = Boundary::circular};
  const engine::Extent size = checked_extent(image, "the image");
  const engine::Extent taps = checked_extent(kernel, "the kernel");
  const blocks::BlockSizes sizes{.core = size, .window = size, .grid = job.geometry(taps).whole_grid};
  const blocks::WorkerConfig config{.device = device_, .threads = resolve_threads(0)};
  const auto bytes_with = [&](int kernels) {
    return footprint(device_, config.threads, sizes.grid, job.needs(sizes, taps, kernels));
  };

  const std::scoped_lock lock(turn_);
  const auto known = std::ranges::find_if(
      entries_, [&](const Entry& any) { return any.shape == image.shape && any.grid == sizes.grid; });
  if (known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
  } else {
    make_room(bytes_with(1), nullptr);
    entries_.push_front({.shape = image.shape,
                         .grid = sizes.grid,
                         .plan = {config, sizes, job.boundary, job.needs(sizes, taps, 1)},
                         .bytes = bytes_with(0)});
  }
  Entry& entry = entries_.front();

  const std::span values(static_cast<const float*>(kernel.data), element_count(kernel.shape));
  auto spectrum = std::ranges::find_if(entry.spectra, [&](const Spectrum& any) {
    return any.shape == kernel.shape && std::ranges::equal(any.taps, values);
  });
  if (spectrum == entry.spectra.end()) {
    const Kernel checked(kernel, "the kernel");
    const double bytes = bytes_with(1) - bytes_with(0) + static_cast<double>(values.size_bytes());
    if (entry.spectra.size() == kMostSpectra) entry.spectra.pop_back();
    make_room(bytes, &entry);
    entry.spectra.push_front(
        {kernel.shape, {values.begin(), values.end()}, entry.plan.transform(checked), bytes});
  } else {
    entry.spectra.splice(entry.spectra.begin(), entry.spectra, spectrum);
  }
  count_bytes();

  const Shape halo = engine::shape_of(job.geometry(taps).halo, 3);
  const BlockGrid whole(image.shape, {size.z + halo[0], size.y + halo[1], size.x + halo[2]}, kernel.shape);
  const Placement placement = entry.plan.place(whole[0], image.shape);
  entry.plan.load({{.voxels = image}}, placement, &image.shape);
  entry.plan.convolve(placement, entry.spectra.front().transfer);
  writing = true;
  entry.plan.read(placement, out);
  if (bytes_ > bound_) make_room(0, nullptr);
}

}  // namespace wavefold::deconvolution

namespace wavefold::cached {

using deconvolution::PlanCache;

void convolve(Device device, const ArrayView& image, const ArrayView& kernel, const OutputView& out,
              bool& writing) {
  PlanCache::of(resolve(device)).convolve(image, kernel, out, writing);
}

double bytes_kept(Device device) { return PlanCache::of(resolve(device)).bytes(); }

double gpu_bytes_needed(const Shape& shape) {
  const deconvolution::ConvolutionJob job{.name = {}, .shape = shape, .boundary = Boundary::circular};
  const engine::Extent size = deconvolution::checked_extent(shape, "the array");
  const blocks::BlockSizes sizes{.core = size, .window = size, .grid = job.geometry({1, 1, 1}).whole_grid};
  return footprint(Device::cuda(), 1, sizes.grid, job.needs(sizes, {1, 1, 1}, 1));
}

void clear() { PlanCache::clear_all(); }

}  // namespace wavefold::cached
