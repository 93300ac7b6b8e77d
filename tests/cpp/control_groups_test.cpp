#include "core/control_groups.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>

namespace wavefold {
namespace {

/// A folder that stands for "/".
class ControlGroups : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const char* file, const char* text) const {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  }

  const std::filesystem::path root = testing::UnitTest::GetInstance()->current_test_info()->name();
};

TEST_F(ControlGroups, OfVersion2AreLimitedByTheirParents) {
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(memory_left_in_groups(root), INFINITY);
  EXPECT_EQ(cores_of_groups(root), INFINITY);

  write("sys/fs/cgroup/job/memory.max", "1000\n");
  write("sys/fs/cgroup/job/memory.stat",
        "anon 450\nfile 500\ninactive_anon 200\nactive_anon 90\ninactive_file 650\nunevictable 10\n");
  write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(memory_left_in_groups(root), 700);
  EXPECT_EQ(cores_of_groups(root), 2.5);
}

TEST_F(ControlGroups, OfVersion1AreFoundInAContainer) {
  write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4000\n");
  write("sys/fs/cgroup/memory/memory.stat",
        "cache 900\nactive_anon 1\ntotal_inactive_anon 400\ntotal_active_anon 600\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(memory_left_in_groups(root), 3000);
  EXPECT_EQ(cores_of_groups(root), INFINITY);

  write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cores_of_groups(root), 0.5);
}

}  // namespace
}  // namespace wavefold
