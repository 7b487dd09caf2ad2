// Starting on PostgreSQL, its keys, and copying to it and from it.
#include <thread>

#include "absl/strings/str_replace.h"
#include "storage/cluster/copy.h"
#include "storage/db/database.h"
#include "storage/db/key_file.h"
#include "storage/db/keys.h"
#include "storage/repair.h"
#include "tests/storage/cluster_fixture.h"
#include "tests/storage/folders.h"
#include "tests/support/postgres/relay.h"

namespace earwitness::testing {
namespace {

namespace fs = std::filesystem;
using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class PostgresTest : public ClusterFixture {
 protected:
  void SetUp() override { UsePostgres(); }

  void ExpectRefusal(const Store::Options& options, StatusCode code, std::string_view why) {
    const absl::Status status = Store::Open(options).status();
    EXPECT_THAT(status, FailsWith(code, why));
    EXPECT_THAT(status.message(), Not(HasSubstr("zq")));
  }
  Store::Options At(std::string url) const {
    Store::Options options = options_;
    options.postgres_url = std::move(url);
    return options;
  }
  std::string Tables() const {
    return database_->Sql(absl::StrCat("SELECT count(*) FROM pg_tables WHERE schemaname = '",
                                       database_->name(), "'"));
  }
  // Every value of a folder, less those that tell of its own files and clock.
  static std::map<std::string, std::string> Values(const fs::path& folder, const fs::path& key) {
    const auto database = Database::Open({folder, key}).value();
    std::map<std::string, std::string> values;
    EXPECT_OK(database->Scan("", [&](std::string_view name, std::string_view value) {
      if (TableOf(name) != Table::kMeta && TableOf(name) != Table::kPurge) {
        values.emplace(name, value);
      }
    }));
    // The system space's totals may be empty or absent.
    std::erase_if(values, [](const auto& value) {
      return TableOf(value.first) == Table::kHead && value.second.empty();
    });
    return values;
  }
};

TEST_F(PostgresTest, StoresThatStartTogetherMakeOneSchemaAndOneKey) {
  std::vector<std::jthread> threads;
  threads.reserve(6);
  for (int t = 0; t < 6; ++t) {
    threads.emplace_back([&] {
      ASSERT_OK_AND_ASSIGN(const auto store, Store::Open(options_));
      ASSERT_OK_AND_ASSIGN(const auto space, store->FindOrCreate("home", ""));
      stored::Change change;
      change.add_add_records()->mutable_record()->set_id(store->NewId());
      EXPECT_OK(space->Write(change));
    });
  }
  threads.clear();
  Reopen();
  EXPECT_EQ(space_->head().record_count(), 6);
}

TEST_F(PostgresTest, EachRefusalNamesItsCauseAndNeverThePassword) {
  constexpr auto kRefused = StatusCode::kFailedPrecondition;
  const std::string& user = database_->name();
  const auto with_password = [&](std::string_view password) {
    return At(absl::StrReplaceAll(database_->url(), {{TestDatabase::kPassword, password}}));
  };
  ExpectRefusal(with_password("zq-wrong"), StatusCode::kUnavailable, "password authentication");
  for (const char* password : {"zq@zq", "zq/zq", "zq%zq"}) {
    ExpectRefusal(with_password(password), StatusCode::kInvalidArgument, "%40");
  }
  ExpectRefusal(At("host=x password=zq"), StatusCode::kInvalidArgument, "must be a URL");
  Relay down(database_->port());
  down.Set(Relay::Mode::kDown);
  ExpectRefusal(At(database_->url(down.address())), StatusCode::kUnavailable, "cannot connect");
  ExpectRefusal(At(database_->url() + "?options=-cdefault_transaction_read_only%3Don"),
                StatusCode::kUnavailable, "read-only");
  Store::Options options = options_;
  options.create = false;
  ExpectRefusal(options, StatusCode::kNotFound, "holds no store");
  database_->Sql(absl::StrCat("REVOKE CREATE ON SCHEMA ", user, " FROM ", user));
  ExpectRefusal(options_, kRefused, "needs CREATE");
  database_->Sql(absl::StrCat("GRANT CREATE ON SCHEMA ", user, " TO ", user));

  Reopen();
  options.key_file = "";
  ExpectRefusal(options, StatusCode::kInvalidArgument, "needs --key-file");
  options.key_file = folder_.path() / "other-key";
  ASSERT_OK(CreateKeyFile(options.key_file));
  ExpectRefusal(options, kRefused, "another key");
  database_->Sql("REVOKE DELETE ON earwitness_entries FROM " + user);
  ExpectRefusal(options_, kRefused, "DELETE on earwitness_entries");
  database_->Sql("GRANT DELETE ON earwitness_entries TO " + user);
  database_->Sql("UPDATE earwitness_store SET schema = 99");
  ExpectRefusal(options_, kRefused, "schema 99");
  EXPECT_THAT(store_->cluster()->Poll({}), FailsWith(kRefused, "schema 99"));
}

TEST_F(PostgresTest, NoTableHoldsANameOrAWordAndAnAlteredValueIsDamage) {
  Reopen();
  ASSERT_OK_AND_ASSIGN(space_, store_->FindOrCreate("zq-space", ""));
  Write(Turn(1, "text: 'zq-words' session: 'zq-session'") + "put_voices { id: 2 name: 'zq-name' }");
  for (const char* table : {"entries", "spaces", "changes", "store"}) {
    EXPECT_EQ(database_->Sql(absl::StrCat("SELECT count(*) FROM earwitness_", table,
                                          " t WHERE t::text ~ '7a712d(73|77|6e)|zq-'")),
              "0");
  }
  database_->Sql(
      "UPDATE earwitness_entries SET value = value || 'x' WHERE substr(key, 9, 1) = 'r'");
  OpenOther();
  EXPECT_THAT(other_->Read("zq-space"), FailsWith(StatusCode::kDataLoss, "altered"));
  EXPECT_OK(other_->Delete("zq-space"));
}

TEST_F(PostgresTest, AChangeOfKeyStopsTheStoresThatHaveTheOldOne) {
  Reopen();
  OpenOther();
  Write(Turn(1, "text: 'one'"));
  const fs::path key = folder_.path() / "new-key";
  ASSERT_OK(CreateKeyFile(key));
  ASSERT_OK(other_->ChangeKey(key));
  EXPECT_THAT(store_->FindOrCreate("new", ""), FailsWith(StatusCode::kUnavailable, "key has been"));
  EXPECT_THAT(Refresh(*store_, "home"), FailsWith(StatusCode::kUnavailable, "key has been"));
  ExpectRefusal(options_, StatusCode::kFailedPrecondition, "another key");
  options_.key_file = key;
  Reopen();
  EXPECT_THAT(Texts(), ElementsAre("one"));
}

TEST_F(PostgresTest, AStoreIsCopiedThereAndBackWithItsTokensAndTombstones) {
  const Store::Options both = options_;
  options_ = {.directory = both.directory, .clocks = &clocks_};
  Reopen();
  Write("settings { time_zone: 'UTC' } add_records { audio: 'x' record { id: 1 text: 'kept' } }");
  Write(Turn(2, "text: 'gone' source { turn_key: 9 }") + "receipts { turn_key: 9 }");
  Write("forget_records: 2");
  stored::Change token;
  token.add_put_tokens()->set_id(5);
  ASSERT_OK(store_->system().Write(token));
  ASSERT_OK(store_->Delete("left", /*keep_out=*/true));
  clocks_.Pass(absl::Hours(9));
  const int64_t stamp = store_->Stamp();
  EXPECT_THAT(CopyToPostgres(both), FailsWith(StatusCode::kFailedPrecondition, "another daemon"));
  Close();

  const auto files = FolderContents(both.directory);
  ASSERT_OK_AND_ASSIGN(const CopyReport there, CopyToPostgres(both));
  EXPECT_EQ(std::tuple(there.spaces, there.records, there.tokens), std::tuple(1, 1, 1));
  EXPECT_EQ(FolderContents(both.directory), files);
  EXPECT_THAT(CopyToPostgres(both), FailsWith(StatusCode::kAlreadyExists, "holds a store"));
  EXPECT_THAT(CopyFromPostgres(both), FailsWith(StatusCode::kAlreadyExists, "holds a store"));
  options_ = both;
  options_.directory = folder_.path() / "back";
  ASSERT_OK(CopyFromPostgres(options_));
  EXPECT_EQ(Values(options_.directory, both.key_file), Values(both.directory, ""));
  EXPECT_EQ(CheckStore(options_.directory, both.key_file)->records, 1);

  Reopen();
  EXPECT_GE(store_->Stamp(), stamp);
  EXPECT_EQ(space_->Read()->LoadAudio(1).value(), "x");
  EXPECT_EQ(Write(Turn(2, "text: 'again'")).forgotten, 1);
  EXPECT_TRUE((*store_->system().Read())->tokens().contains(5));
  EXPECT_THAT(store_->FindOrCreate("left", ""),
              FailsWith(StatusCode::kFailedPrecondition, "kept out"));
}

TEST_F(PostgresTest, AFormatOneStoreIsCopiedAndACopyThatIsCutShortLeavesNoStore) {
  ReplaceFolder(options_.directory, SourcePath("tests/storage/format-1/data"));
  Relay relay(database_->port());
  Store::Options cut = At(database_->url(relay.address()));
  relay.FailOn("microsecond", Relay::Fault::kLoseRequest);
  EXPECT_THAT(CopyToPostgres(cut), FailsWith(StatusCode::kUnavailable, "lost"));
  EXPECT_EQ(Tables(), "0");
  ASSERT_OK_AND_ASSIGN(const CopyReport report, CopyToPostgres(options_));
  EXPECT_EQ(report.records, CheckStore(options_.directory, "")->records);

  cut.directory = folder_.path() / "back";
  relay.FailOn("clock_timestamp", Relay::Fault::kLoseRequest);
  EXPECT_THAT(CopyFromPostgres(cut), FailsWith(StatusCode::kUnavailable, "lost"));
  EXPECT_TRUE(fs::is_empty(cut.directory));

  OpenOther();
  ASSERT_OK(other_->cluster()->RefreshAll());
  size_t records = 0;
  for (const auto& space : other_->Spaces()) records += (*space->Read())->rows().size();
  EXPECT_EQ(records, report.records);
  EXPECT_GT(records, 0);
}

}  // namespace
}  // namespace earwitness::testing
