#include <fstream>

#include "core/cpu_count.h"
#include "core/text.h"
#include "tests/support/support.h"

namespace samebits::detail {
namespace {

TEST(CpuCount, TakesTheTightestQuotaOfEitherCgroupVersion) {
  const auto root =
      std::filesystem::path(testing::TempDir()) / ("cgroup" + std::to_string(getpid()));
  std::filesystem::create_directories(root / "a/b");
  std::filesystem::create_directories(root / "cpu/old");
  std::ofstream(root / "a/cpu.max") << "250000 100000\n";
  std::ofstream(root / "a/b/cpu.max") << "max 100000\n";
  std::ofstream(root / "cpu/old/cpu.cfs_quota_us") << "50000\n";
  std::ofstream(root / "cpu/old/cpu.cfs_period_us") << "100000\n";
  EXPECT_EQ(cgroup_quota(root, "/a/b"), 3);
  EXPECT_EQ(cgroup_quota(root, "/old"), 1);
  EXPECT_EQ(cgroup_quota(root, "/"), std::nullopt);
  std::filesystem::remove_all(root);
}

TEST(Cores, RanksDivideTheHostAndTheQuotaButNotTheirOwnMasks) {
  EXPECT_EQ(share_of_cores(64, 64, 8, 4), 2);
  EXPECT_EQ(share_of_cores(64, 64, 2, 4), 1);
  EXPECT_EQ(share_of_cores(64, 64, std::nullopt, 4), 16);
  EXPECT_EQ(share_of_cores(16, 64, std::nullopt, 4), 16);
  EXPECT_EQ(share_of_cores(3, 64, 32, 1), 3);
}

TEST(Text, PrintableDisarmsControlsAndKeepsLetters) {
  EXPECT_EQ(printable("Zürich\x1b[2J\n\xc2\x9b\xff"), R"(Zürich\x1b[2J\x0a\xc2\x9b\xff)");
}

TEST(Text, OverlongFormsSurrogatesAndCutCharactersAreNotUtf8) {
  EXPECT_EQ(valid_utf8_prefix("a€\xc0\xaf"), 4);
  EXPECT_EQ(valid_utf8_prefix("a\xed\xa0\x80"), 1);
  EXPECT_EQ(valid_utf8_prefix("a\xe2\x82"), 1);
}

}  // namespace
}  // namespace samebits::detail
