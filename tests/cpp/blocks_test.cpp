#include <atomic>
#include <latch>
#include <mutex>
#include <thread>

#include "support.hpp"

namespace wavefold::test {
namespace {

/// Stands for work that would never end by itself.
[[noreturn]] void work_until_stopped(const BlockTask& task) {
  for (;; std::this_thread::yield()) task.check();
}

TEST(BlockGrid, CoresCoverTheVolumeOnce) {
  for (std::int64_t size = 1; size < 60; ++size) {
    for (std::int64_t block = 7; block < 30; ++block) {
      for (const auto& [grid, tiles, even] :
           {std::tuple(BlockGrid({size}, {block}, {7}), false, true),
            std::tuple(BlockGrid::tiles({size}, {block}, {3}), true, false),
            std::tuple(BlockGrid::even_tiles({size}, {block}, {3}), true, true)}) {
        std::int64_t covered = 0;
        for (std::int64_t index = 0; index < grid.size(); ++index) {
          const auto [core, window] = grid[index];
          ASSERT_EQ(core.origin[0], covered);
          ASSERT_GT(core.shape[0], 0);
          covered += core.shape[0];
          ASSERT_TRUE(!even || covered == size || core.shape == grid.largest_core());
          ASSERT_LE(window.shape[0], block);
          ASSERT_LE(window.origin[0], std::max<std::int64_t>(core.origin[0] - 3, tiles ? 0 : -3));
          ASSERT_GE(window.origin[0] + window.shape[0], std::min(covered + 3, tiles ? size : size + 3));
          ASSERT_TRUE(!tiles || (window.origin[0] >= 0 && window.origin[0] + window.shape[0] <= size));
        }
        ASSERT_EQ(covered, size);
      }
    }
  }
}

TEST(Pass, AStuckWorkerDoesNotHoldItUp) {
  const BlockGrid grid({40}, {1}, {1});
  std::vector<std::atomic<int>> written(40);
  std::latch stuck(1);
  std::once_flag once;
  const auto slow = [&](BlockTask& task) {
    std::call_once(once, [&] { stuck.count_down(); });
    work_until_stopped(task);
  };
  const auto fast = [&](BlockTask& task) {
    stuck.wait();
    if (task.claim()) ++written[task.index];
  };
  std::vector<Worker> workers{{.work = slow}, {.work = fast, .lanes = 2}};
  run_pass(grid, workers);
  EXPECT_EQ(std::count(written.begin(), written.end(), 1), 40);
}

TEST(Pass, AFailureStopsTheOthers) {
  std::vector<Worker> workers{{.work = work_until_stopped},
                              {.work = [](BlockTask& /*task*/) { throw DeviceError("lost"); }}};
  EXPECT_THROW(run_pass(BlockGrid({9}, {1}, {1}), workers), DeviceError);
}

TEST(Pass, ProgressCanCancelIt) {
  Worker worker{.work = work_until_stopped};
  const auto cancel = [](int /*done*/, int /*total*/) { throw std::range_error("stop"); };
  EXPECT_THROW(run_pass(BlockGrid({9}, {1}, {1}), {&worker, 1}, cancel), std::range_error);
}

class Blocks : public OnDevice {
 protected:
  Array image_ = random_array({9, 14, 21});
  Array kernel_ = random_array({3, 4, 5}, 1);
  std::vector<double> expected_ = direct_convolution(values_of(image_), image_.shape(), kernel_);
  ConvolveOptions circular_{.boundary = Boundary::circular};
};
WAVEFOLD_ON_EVERY_DEVICE(Blocks);

TEST_P(Blocks, OneByOneAndInAPassOfTheCallers) {
  const BlockGrid grid(image_.shape(), {7, 10, 12}, kernel_.shape());
  const BlockConvolver first(grid, kernel_, circular_, execution_);
  const Array one_by_one(image_.shape());
  for (std::int64_t index = 0; index < grid.size(); ++index) first.run(index, image_, one_by_one);
  EXPECT_LT(relative_error(one_by_one, expected_), 1e-6);

  const BlockConvolver second(grid, kernel_, circular_, {.device = Device::cpu()});
  const Array shared(image_.shape());
  std::vector workers{first.worker(image_, shared), second.worker(image_, shared)};
  run_pass(grid, workers);
  EXPECT_LT(relative_error(shared, expected_), 1e-6);
  EXPECT_THROW(first.run(0, image_, image_), ArgumentError);
  EXPECT_THROW(BlockConvolver(grid, random_array({3, 3, 3})), ArgumentError);
}

TEST_P(Blocks, StreamFromASourceToASink) {
  const Array out(image_.shape());
  const Source source{.shape = image_.shape(),
                      .read = [&](const Box& box) { return to_host(ArrayView(image_).part(box)); }};
  const Sink sink = [&](const Shape& origin, const ArrayView& part) {
    engine::copy_into({out, {origin, part.shape}}, part);
  };
  execution_.block = {8};
  EXPECT_GT(convolve(source, sink, kernel_, circular_, execution_).blocks, 8);
  EXPECT_LT(relative_error(out, expected_), 1e-6);
}

TEST_P(Blocks, GiveTheWholeMultiviewResult) {
  const Array other = random_array(image_.shape(), 2);
  const std::vector<ArrayView> views{image_, other};
  const std::vector<ArrayView> psfs{kernel_, kernel_};
  for (const Boundary outside : {Boundary::one, Boundary::mirror}) {
    const MultiviewOptions options{.iterations = 1, .outside = outside};
    execution_.block = {};
    const Array whole = deconvolve_multiview(views, psfs, views, options, execution_).image;
    execution_.block = {16};
    const MultiviewResult cut = deconvolve_multiview(views, psfs, views, options, execution_);
    EXPECT_GT(cut.info.blocks, 1);
    EXPECT_LT(relative_error(cut.image, values_of(whole)), 1e-6);
  }
}

TEST_P(Blocks, AWholeShearMovesPlanes) {
  const Array result = deskew(image_, {.shear = 2}, execution_);
  ASSERT_EQ(result.shape(), (Shape{9, 14, 39}));
  for (std::int64_t z = 0; z < 9; ++z) {
    EXPECT_EQ(values_of(ArrayView(result).part({{z, 0, 2 * z}, {1, 14, 21}})),
              values_of(ArrayView(image_).part({{z, 0, 0}, {1, 14, 21}})));
  }
}

}  // namespace
}  // namespace wavefold::test
