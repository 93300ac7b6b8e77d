#include "deconvolution/sample.hpp"

#include <set>

#include "core/parallel.hpp"
#include "deconvolution/kernels/measurement_steps.hpp"

namespace wavefold::deconvolution {
namespace {

constexpr int kDraws = 4;

Block block_at(std::int64_t index, Extent brick, const Shape& shape) {
  const Shape sides = engine::shape_of(brick, shape.size());
  const Shape margins = engine::shape_of({1, 8, 8}, shape.size());
  Block block{.core = Box::whole(sides), .window = Box::whole(sides)};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::int64_t count = (shape[axis] + sides[axis] - 1) / sides[axis];
    const std::int64_t first = block.core.origin[axis] =
        std::min(index % count * sides[axis], shape[axis] - sides[axis]);
    block.window.origin[axis] = std::max<std::int64_t>(first - margins[axis], 0);
    block.window.shape[axis] =
        std::min(first + sides[axis] + margins[axis], shape[axis]) - block.window.origin[axis];
    index /= count;
  }
  return block;
}

Array measured_core(const Piece& piece, const Rules& rules) {
  const Array marks = mark(piece, rules, 1).marks;
  const Extent window = piece.extent();
  const Extent core = per_axis(std::minus{}, piece.end, piece.begin);
  Array values(engine::shape_of(core, 3));
  std::vector<float> row(window.x);
  float* out = values.data();
  for_each_index({core.z, core.y, 1}, [&](int plane, int line, int /*x*/) {
    const std::int64_t index = std::int64_t{piece.begin.z + plane} * window.y + piece.begin.y + line;
    piece.read(piece.begin.z + plane, piece.begin.y + line, row.data());
    for (int x = piece.begin.x; x < piece.end.x; ++x)
      *out++ = marks.size() == 0 || marks.data<VoxelMark>()[index * window.x + x] == VoxelMark::measured
                   ? row[x]
                   : NAN;
  });
  return values;
}

}  // namespace

std::vector<Draw> draw_bricks(const Shape& shape, std::span<const Inspection> volumes, Extent psf) {
  const Extent whole = engine::extent_of(shape);
  const auto padded = [&](Extent extent) {
    return voxel_count(per_axis([](int n, int k) { return n + k - 1; }, extent, psf));
  };
  const bool is_small = padded(whole) <= kDraws * padded(brick_of(whole));

  std::vector<std::tuple<double, std::size_t, std::int64_t>> candidates;  // the energy, the volume, the brick
  double total = 0;
  for (std::size_t volume = 0; volume < volumes.size(); ++volume) {
    const std::vector<double>& energies = volumes[volume].energies;
    const double sum = std::accumulate(energies.begin(), energies.end(), 0.0);
    total += sum;
    if (is_small) candidates.emplace_back(sum, volume, 0);
    for (std::int64_t index = 0; !is_small && index < std::ssize(energies); ++index)
      candidates.emplace_back(energies[index], volume, index);
  }
  std::ranges::sort(candidates);

  std::vector<Draw> draws;
  double passed = 0;
  for (int drawn = 0; const auto& [energy, volume, index] : candidates) {
    const int before = drawn;
    passed += energy;
    while (drawn < kDraws && passed >= (drawn + 0.5) / kDraws * total) ++drawn;
    if (drawn > before)
      draws.push_back({volume, block_at(index, is_small ? whole : brick_of(whole), shape), drawn - before});
  }
  return draws;
}

Sample sample_of(std::span<const MaskedSource> sources, std::span<const Inspection> volumes, Extent psf,
                 int threads) {
  const std::vector<Draw> draws = draw_bricks(sources.front().image.shape, volumes, psf);
  Sample sample{.bricks = std::vector<Sample::Brick>(draws.size()), .levels = {}};
  parallel_for(std::ssize(draws), threads, [&](std::int64_t i, int /*worker*/) {
    sources[draws[i].volume].read(draws[i].block, [&](const Piece& piece) {
      sample.bricks[i] = {.values = measured_core(piece, volumes[draws[i].volume].findings.rules),
                          .first_plane = piece.origin.z + piece.begin.z,
                          .draws = draws[i].draws};
    });
  });
  for (const Inspection& volume : volumes) {
    const auto& [mean, peak, lift, ceiling, is_on_offset] = volume.findings.levels;
    sample.levels = {.mean = sample.levels.mean + mean / static_cast<double>(volumes.size()),
                     .peak = std::max(sample.levels.peak, peak),
                     .lift = std::max(sample.levels.lift, lift),
                     .ceiling = std::min(sample.levels.ceiling, ceiling),
                     .is_on_offset = sample.levels.is_on_offset || is_on_offset};
  }
  return sample;
}

std::vector<std::int64_t> sampled_times(std::int64_t count) {
  const std::set<std::int64_t> times{0, count / 2, count - 1};
  return {times.begin(), times.end()};
}

}  // namespace wavefold::deconvolution
