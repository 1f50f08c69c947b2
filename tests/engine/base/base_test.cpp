#include "engine/base/files.h"
#include "engine/base/host_limits.h"
#include "engine/base/json.h"
#include "engine/base/units.h"
#include "tests/support/expect.h"

namespace opscope::test {
namespace {

TEST(Units, SuitTheValue) {
  EXPECT_EQ(format_time(0.5), "0.500 µs");
  EXPECT_EQ(format_time(999.7), "1.00 ms");
  EXPECT_EQ(format_time(12'345), "12.3 ms");
  EXPECT_EQ(format_time(2.5e6), "2.50 s");
  EXPECT_EQ(format_number(9.996), "10.0");
  EXPECT_EQ(format_bytes(0), "0 B");
  EXPECT_EQ(format_bytes(3 * gibibyte / 2), "1.50 GiB");
  EXPECT_EQ(format_duration(200), "3 min 20 s");
}

TEST(JsonNumbers, AreRefusedWhereTheyDoNotFit) {
  using nlohmann::json;
  enum class Small : std::uint8_t { first, second };
  EXPECT_EQ(json::parse("-2147483648").get<int>(), INT_MIN);
  EXPECT_EQ(json::parse("18446744073709551615").get<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(json::parse("1").get<Small>(), Small::second);
  EXPECT_THROW(json::parse("2147483648").get<int>(), json::out_of_range);
  EXPECT_THROW(json::parse("1e30").get<std::int64_t>(), json::out_of_range);
  EXPECT_THROW(json::parse("[-1]").get<std::vector<std::size_t>>(), json::out_of_range);
  EXPECT_THROW(json::parse("257").get<Small>(), json::out_of_range);
}

TEST(Files, AFailedWriteNamesTheFileAndTheCause) {
  const TempFolder folder;
  EXPECT_THAT(refusal([&] { write_file(folder / "no/such.csv", "x"); }),
              HasSubstr("such.csv: No such file or directory"));
  EXPECT_THAT(refusal([] { write_file("/dev/full", "x"); }), HasSubstr("No space left"));
  EXPECT_THAT(refusal([&] { write_file(folder.path(), "x"); }), HasSubstr("directory"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(Files, ReadingStopsAtTheLimit) {
  EXPECT_THAT(refusal([] { read_file("/dev/zero", mebibyte); }), HasSubstr("limit of 1.00 MiB"));
  EXPECT_THAT(refusal([] { read_file("/", mebibyte); }), HasSubstr("Is a directory"));
}

class HostLimits : public testing::Test {
 protected:
  HostLimits() { root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n"); }

  TempFolder root;
};

TEST_F(HostLimits, WithoutAGroupTheMachineDecides) {
  EXPECT_EQ(available_host_memory(root.path()), 8000 * 1024);
  EXPECT_EQ(cpu_quota(root.path()), std::nullopt);
}

TEST_F(HostLimits, AnAncestorsLimitCountsAndCacheIsFree) {
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/memory.max", "5000\n");
  root.write("sys/fs/cgroup/job/memory.current", "3000\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 2000\ninactive_file 700\nactive_file 300\n");
  root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(available_host_memory(root.path()), 3000);
  EXPECT_EQ(cpu_quota(root.path()), 2.5);
}

TEST_F(HostLimits, AVersion1ContainerSeesItsGroupAtTheTop) {
  root.write("proc/self/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "4096\n");
  root.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "96\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(available_host_memory(root.path()), 4000);
  EXPECT_EQ(cpu_quota(root.path()), 0.5);
}

}  // namespace
}  // namespace opscope::test
