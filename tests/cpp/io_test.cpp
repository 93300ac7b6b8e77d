#include <thread>

#include "wavefold/io.hpp"

#include <unistd.h>

#include "support.hpp"

namespace wavefold::test {
namespace {

namespace fs = std::filesystem;

class Files : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path folder_ = "files-" + std::to_string(getpid());
  fs::path path_ = folder_ / (std::string("image") + GetParam());
  io::ImageInfo info_{.shape = {5, 2, 6, 7}, .axes = "ZCYX"};
};
INSTANTIATE_TEST_SUITE_P(Every, Files, testing::Values(".npy", ".tif", ".ome.tif"));

TEST_P(Files, TakeAndGiveBoxesInAnyOrder) {
  const Array volume = random_array({5, 6, 7});
  io::Writer writer(path_, info_);
  for (const Box& box : {Box{{2, 0, 3}, {3, 6, 4}}, Box{{0, 0, 0}, {2, 6, 7}}, Box{{2, 0, 0}, {3, 6, 3}}}) {
    writer.write({.channel = 1}, ArrayView(volume).part(box), box.origin);
  }
  writer.write({.channel = 0}, random_array({5, 6, 7}, 1));
  writer.commit();

  const auto reader = io::open(path_, {.axes = "ZCYX"});
  EXPECT_EQ(values_of(reader->read({.channel = 1})), values_of(volume));
  for (const Box& box : {Box{{1, 2, 3}, {3, 2, 4}}, Box{{0, 0, 6}, {5, 6, 1}}, Box{{4, 5, 6}, {1, 1, 1}}}) {
    EXPECT_EQ(values_of(reader->read({.channel = 1}, box)), values_of(ArrayView(volume).part(box)));
  }
  EXPECT_THROW((void)reader->read({.channel = 2}), ArgumentError);
  EXPECT_THROW((void)reader->read({}, {{0, 0, 1}, {5, 6, 7}}), ArgumentError);
}

TEST_P(Files, TakeColumnsFromSeveralThreads) {
  const Array volume = random_array({5, 6, 7});
  io::Writer writer(path_, info_);
  for (const int channel : {0, 1}) {
    std::vector<std::jthread> threads;
    for (const auto& [first, width] : {std::pair{0, 1}, {1, 1}, {2, 2}, {4, 1}, {5, 2}}) {
      threads.emplace_back([&, box = Box{{0, 0, first}, {5, 6, width}}] {
        writer.write({.channel = channel}, ArrayView(volume).part(box), box.origin);
      });
    }
  }
  writer.commit();
  const auto reader = io::open(path_, {.axes = "ZCYX"});
  for (const int channel : {0, 1})
    EXPECT_EQ(values_of(reader->read({.channel = channel})), values_of(volume));
}

TEST_P(Files, LeaveNothingWithoutACommit) {
  io::Writer(path_, info_).write({}, random_array({5, 6, 7}));
  EXPECT_TRUE(fs::is_empty(folder_));
}

TEST_P(Files, HoldMoreThanFourGigabytes) {
  const Array corner = random_array({1, 2, 3});
  const Box last{{1099, 1022, 1021}, corner.shape()};
  io::Writer writer(path_,
                    {.shape = {1100, 1024, 1024}, .axes = "ZYX"});  // what is not written takes no room
  writer.write({}, corner, last.origin);
  writer.commit();
  const auto reader = io::open(path_);
  EXPECT_EQ(reader->info().shape, (Shape{1100, 1024, 1024}));
  EXPECT_EQ(values_of(reader->read({}, last)), values_of(corner));
}

}  // namespace
}  // namespace wavefold::test
