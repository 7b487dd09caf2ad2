#include "server/spaces/backups.h"

#include <set>

#include "tests/storage/store_fixture.h"

namespace earwitness::testing {
namespace {

class BackupsTest : public StoreFixture {
 protected:
  static bool Tick(Backups& backups) {
    return backups.Tick([] { return false; }).value_or(false);
  }
  std::set<std::string> Names() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(schedule_.directory)) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  const BackupSchedule schedule_{.directory = folder_.path() / "backups", .keep = 2};
};

TEST_F(BackupsTest, ItKeepsTheLastFewAndARestartDoesNotMakeOneEarly) {
  std::filesystem::create_directories(schedule_.directory / "mine");
  std::filesystem::create_directory(schedule_.directory /
                                    ".earwitness-2020-01-01T00-00-00Z.partial");
  for (int day = 0; day < 3; ++day) {
    Backups backups(*store_, schedule_);
    EXPECT_TRUE(Tick(backups));
    clocks_.Pass(absl::Hours(23));
    Backups restarted(*store_, schedule_);
    EXPECT_FALSE(Tick(restarted));
    EXPECT_EQ(restarted.last_time(), backups.last_time());
    clocks_.Pass(absl::Hours(1));
  }
  EXPECT_THAT(Names(), ::testing::ElementsAre("earwitness-2025-06-16T15-06-40Z",
                                              "earwitness-2025-06-17T15-06-40Z", "mine"));
}

TEST_F(BackupsTest, AFailureIsReportedAndTriedAgainWithinTheHour) {
  WriteFile(schedule_.directory, "not a folder");
  Backups backups(*store_, schedule_);
  EXPECT_FALSE(Tick(backups));
  EXPECT_THAT(backups.failure(), ::testing::HasSubstr("backups"));
  std::filesystem::remove(schedule_.directory);
  clocks_.Pass(absl::Hours(1));
  EXPECT_TRUE(Tick(backups));
  EXPECT_EQ(backups.failure(), "");
}

TEST(CheckLasting, ItRefusesOnlyATemporaryFolderThatIsPrivateToTheService) {
  constexpr std::string_view kMounts =
      "36 1 8:1 / / ro - ext4 /dev/sda1 rw\n"
      "37 36 8:1 /tmp/systemd-private-1f-earwitnessd.service-a/tmp /tmp rw - ext4 /dev/sda1 rw\n";
  EXPECT_THAT(CheckLasting("/tmp/monday", kMounts),
              FailsWith(absl::StatusCode::kInvalidArgument, "would vanish"));
  EXPECT_OK(CheckLasting("/tmpfiles/monday", kMounts));
  EXPECT_OK(CheckLasting("/tmp/monday", "37 36 0:5 / /tmp rw - tmpfs tmpfs rw\n"));
}

}  // namespace
}  // namespace earwitness::testing
