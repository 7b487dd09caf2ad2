// Two stores on one PostgreSQL.
#include <functional>
#include <thread>

#include "storage/db/keys.h"
#include "tests/storage/cluster_fixture.h"
#include "tests/support/postgres/relay.h"

namespace earwitness::testing {
namespace {

using absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class ClusterTest : public ClusterFixture {
 protected:
  void SetUp() override {
    UsePostgres();
    Reopen();
    OpenOther();
  }

  static stored::Change Note(RecordId id, std::string_view text = "note") {
    stored::Change change;
    stored::Record& record = *change.add_add_records()->mutable_record();
    record.set_id(id);
    record.set_has_speech(true);
    record.set_text(text);
    return change;
  }
  std::vector<std::string> OtherTexts() {
    const SpaceView view = Fresh(*other_)->Read().value();
    std::vector<std::string> texts;
    for (const Row row : view->rows()) texts.emplace_back(view.text(row));
    return texts;
  }
  // Only `store_` goes through the relay, and has the short timeout.
  void UseRelay(absl::Duration timeout = absl::Minutes(1)) {
    relay_.emplace(database_->port());
    options_.postgres_url = database_->url(relay_->address());
    options_.postgres_timeout = timeout;
    Reopen();
  }

  std::optional<Relay> relay_;
};

TEST_F(ClusterTest, EachKindOfChangeReachesTheOtherStoreWithoutALoad) {
  ASSERT_THAT(OtherTexts(), IsEmpty());
  const int64_t loads = other_->space_loads();
  Write(Turn(1, "text: 'one'") + Turn(2, "text: 'two'") +
        "put_voices { id: 7 name: 'Ada' } put_sounds { id: 8 } put_listening { id: 9 }");
  ASSERT_OK_AND_ASSIGN(const Moment before, Refresh(*other_, "home"));
  Write("update_records { id: 1 has_speech: true text: 'first' } settings { vocabulary: 'Zoe' }");
  EXPECT_FALSE(Refresh(*other_, "home")->ForgotSince(before));
  Write("forget_records: 2 delete_sounds: 8 put_voices { id: 7 name: 'Bea' } fence { id: 3 }");
  EXPECT_TRUE(Refresh(*other_, "home")->ForgotSince(before));
  stored::Change token;
  token.add_put_tokens()->set_id(5);
  ASSERT_OK(store_->system().Write(token));

  EXPECT_THAT(OtherTexts(), ElementsAre("first"));
  EXPECT_THAT((*other_->system().Read())->tokens(), SizeIs(1));
  ASSERT_OK_AND_ASSIGN(const SpaceView view, other_->Read("home"));
  EXPECT_EQ(view->head().SerializeAsString(), space_->head().SerializeAsString());
  EXPECT_EQ(view->FindVoice(7)->name(), "Bea");
  EXPECT_THAT(view->taught_sounds(), IsEmpty());
  EXPECT_THAT(view->listening(), SizeIs(1));
  EXPECT_THAT(view->fences(), SizeIs(1));
  EXPECT_THAT(view->words().Match("two"), IsEmpty());
  EXPECT_EQ(other_->space_loads(), loads);
}

TEST_F(ClusterTest, AStoreThatIsBehindTheListOrAheadOfTheDatabaseLoadsAgain) {
  ASSERT_THAT(OtherTexts(), IsEmpty());
  Write(Turn(1, "text: 'one'"));
  database_->Sql("DELETE FROM earwitness_changes WHERE space <> 0 AND version = 1");
  EXPECT_THAT(OtherTexts(), ElementsAre("one"));

  // A failover to a standby that lacks the last commit, whose number is then given again.
  database_->Sql(
      "CREATE TABLE s AS TABLE earwitness_spaces; CREATE TABLE e AS TABLE earwitness_entries; "
      "CREATE TABLE c AS TABLE earwitness_changes");
  Write(Turn(2, "text: 'lost'"));
  EXPECT_THAT(OtherTexts(), ElementsAre("one", "lost"));
  database_->Sql(
      "TRUNCATE earwitness_spaces, earwitness_entries, earwitness_changes; "
      "INSERT INTO earwitness_spaces TABLE s; INSERT INTO earwitness_entries TABLE e; "
      "INSERT INTO earwitness_changes TABLE c");
  Write(Turn(3, "text: 'three'"));
  EXPECT_THAT(OtherTexts(), ElementsAre("one", "three"));
}

TEST_F(ClusterTest, SpacesAreCreatedDeletedAndKeptOutForAll) {
  Write(Turn(1, "text: 'old'"));
  const std::shared_ptr<Space> old = Fresh(*other_);
  EXPECT_THAT(other_->Create("home", other_->DefaultSettings()),
              FailsWith(StatusCode::kAlreadyExists, "exists"));
  ASSERT_OK(store_->Delete("home", /*keep_out=*/true));
  EXPECT_THAT(old->Write(Note(2)), FailsWith(StatusCode::kNotFound, "deleted"));
  EXPECT_THAT(other_->FindOrCreate("home", ""),
              FailsWith(StatusCode::kFailedPrecondition, "kept out"));
  EXPECT_EQ(database_->Sql("SELECT count(*) FROM earwitness_entries "
                           "WHERE space <> 0 OR substr(key, 9, 1) = 'K'"),
            "1");
  ASSERT_OK(store_->Create("home", store_->DefaultSettings()));
  EXPECT_THAT(OtherTexts(), IsEmpty());

  ASSERT_OK(store_->FindOrCreate("away", ""));
  ASSERT_OK(store_->Delete("home"));
  ASSERT_OK(other_->cluster()->RefreshAll());
  ASSERT_THAT(other_->Spaces(), SizeIs(1));
  EXPECT_EQ(other_->Spaces()[0]->name(), "away");
  options_.max_spaces = 1;
  OpenOther();
  EXPECT_THAT(other_->Spaces(), IsEmpty());
  EXPECT_THAT(other_->FindOrCreate("more", ""), FailsWith(StatusCode::kResourceExhausted, "limit"));
}

TEST_F(ClusterTest, WritersTakeTurnsAndTheirIdsAndStampsGrowWhateverTheirClocks) {
  FakeClocks slow;
  slow.Jump(-absl::Hours(5));
  options_.clocks = &slow;
  options_.postgres_connections = 4;
  OpenOther();
  clocks_.Pass(absl::Hours(1));
  std::vector<std::jthread> threads;
  threads.reserve(12);
  for (int t = 0; t < 12; ++t) {
    threads.emplace_back([&, t] {
      Store& store = t % 2 == 0 ? *store_ : *other_;
      const auto space = store.FindOrCreate(absl::StrCat("s", t % 3), "").value();
      for (int i = 0; i < 10; ++i) {
        EXPECT_OK(space->Write([&](const SpaceView& view) {
          return Note(store.NewId(), absl::StrCat(view->rows().size()));
        }));
      }
    });
  }
  threads.clear();
  EXPECT_LE(
      std::stoi(database_->Sql(absl::StrCat(
          "SELECT count(*) FROM pg_stat_activity WHERE usename = '", database_->name(), "'"))),
      6 + 4);
  {
    const SpaceView view = Fresh(*other_, "s0")->Read().value();
    ASSERT_THAT(view->rows(), SizeIs(40));
    for (int i = 0; i < 40; ++i) {
      EXPECT_EQ(view.text(view->rows()[i]), absl::StrCat(i));
      EXPECT_GE(view->receive_stamp(view->rows()[i]),
                view->receive_stamp(view->rows()[std::max(i - 1, 0)]));
    }
  }
  other_.reset();
}

TEST_F(ClusterTest, AWriterThatFreezesInItsTurnDelaysOthersBrieflyAndOverwritesNothing) {
  Write(Turn(1, "text: 'secret'"));
  options_.postgres_timeout = absl::Seconds(1);
  Reopen();
  stored::Change forget;
  forget.add_forget_records(1);
  const auto correct = [&](const SpaceView& view) {
    stored::Change change;
    *change.add_update_records() = view.Load(1).value();
    // This returns only once the server has taken the lock from the writer.
    EXPECT_OK(Fresh(*other_)->Write(forget));
    return change;
  };
  EXPECT_THAT(space_->Write(correct), FailsWith(StatusCode::kUnavailable, "try again"));
  EXPECT_THAT(OtherTexts(), IsEmpty());
  ASSERT_OK(Refresh(*store_, "home"));
  EXPECT_THAT(Texts(), IsEmpty());
}

TEST_F(ClusterTest, ACommitWhoseRequestOrReplyIsLostIsStoredOnce) {
  UseRelay();
  RecordId id = 0;
  for (const Relay::Fault fault : {Relay::Fault::kLoseReply, Relay::Fault::kLoseRequest}) {
    relay_->FailOn(MakeKey(space_->head().id(), Table::kRecord, {++id}), fault);
    EXPECT_THAT(Write(Turn(id, "text: 'once'")).added, ElementsAre(id));
    EXPECT_TRUE(relay_->failed());
  }
  EXPECT_THAT(OtherTexts(), ElementsAre("once", "once"));
  EXPECT_EQ(Fresh(*other_)->head().sequence(), 3);
  EXPECT_EQ(database_->Sql("SELECT version FROM earwitness_spaces WHERE id <> 0"), "3");
}

TEST_F(ClusterTest, AWriteThatReadsManyRecordsGetsEachInEitherOrder) {
  std::string turns;
  for (RecordId id = 2; id <= 400; id += 2) turns += Turn(id, absl::StrCat("text: '", id, "'"));
  Write(turns + "put_sounds { id: 1 }");
  for (const bool backwards : {false, true}) {
    EXPECT_OK(space_->Write([&](const SpaceView& view) {
      for (RecordId i = 1; i <= 401; ++i) {
        const RecordId id = backwards ? 402 - i : i;
        EXPECT_EQ(view.Load(id).value_or(stored::Record()).text(),
                  id % 2 == 0 ? absl::StrCat(id) : "");
      }
      return stored::Change();
    }));
  }
}

TEST_F(ClusterTest, CallsFailWhileTheServerIsDownOrFrozenAndWorkOnceItIsBack) {
  UseRelay(absl::Seconds(1));
  RecordId id = 0;
  for (const Relay::Mode mode : {Relay::Mode::kDown, Relay::Mode::kFrozen}) {
    relay_->Set(mode);
    EXPECT_THAT(Refresh(*store_, "home"), FailsWith(StatusCode::kUnavailable, "database"));
    EXPECT_THAT(space_->Write(Note(9)), FailsWith(StatusCode::kUnavailable, "cannot be reached"));
    EXPECT_NE(store_->cluster()->trouble(), "");
    relay_->Set(Relay::Mode::kPassing);
    EXPECT_OK(space_->Write(Note(++id)));
    EXPECT_EQ(store_->cluster()->trouble(), "");
  }
  EXPECT_THAT(OtherTexts(), SizeIs(2));
  EXPECT_THAT(store_->Damage(), IsEmpty());
}

TEST_F(ClusterTest, ItMovesToTheNextHostOfItsUrlWithNoCallFailing) {
  Relay first(database_->port());
  options_.postgres_url =
      database_->url(absl::StrCat(first.address(), ",127.0.0.1:", database_->port()));
  Reopen();
  Write(Turn(1, "text: 'one'"));
  first.Set(Relay::Mode::kDown);
  Write(Turn(2, "text: 'two'"));
  EXPECT_THAT(OtherTexts(), ElementsAre("one", "two"));
}

TEST_F(ClusterTest, ASpaceIsOneJanitorsAtATimeAndOnlyWhileSomethingIsDue) {
  const auto chores = [](Store& store, const std::function<void()>& during = nullptr) {
    int count = 0;
    EXPECT_OK(store.cluster()->ForEachChore("", absl::Hours(24), [&](const Cluster::Chore&) {
      ++count;
      if (during) during();
    }));
    return count;
  };
  Write(
      "settings { policy { words { period_us: 3600000000 } } } next_expiry_stamp: "
      "9000000000000000000");
  Write(Turn(1, "text: 'one'"));
  EXPECT_EQ(chores(*store_), 0);
  clocks_.Pass(absl::Hours(2));
  EXPECT_EQ(chores(*store_, [&] { EXPECT_EQ(chores(*other_), 0); }), 1);
  EXPECT_EQ(chores(*other_), 1);
  Write("expire_records: 1 next_expiry_stamp: 9000000000000000000");
  EXPECT_EQ(chores(*other_), 0);
  // The daily look is taken once.
  clocks_.Pass(absl::Hours(24));
  EXPECT_EQ(chores(*other_), 1);
  EXPECT_EQ(chores(*store_), 0);
}

TEST_F(ClusterTest, TheAgeClockIsSharedAndAJumpOfTheServersClockDoesNotMoveIt) {
  clocks_.Pass(absl::Hours(100));
  const int64_t stamp = store_->Stamp();
  database_->Sql("UPDATE earwitness_store SET stamp_time = stamp_time - interval '20 days'");
  ASSERT_OK(store_->cluster()->Poll({}));
  FakeClocks own;
  options_.clocks = &own;
  OpenOther();
  own.Pass(absl::Hours(2));
  const absl::Duration passed = absl::Microseconds(other_->Stamp() - stamp);
  EXPECT_GE(passed, absl::Hours(2));
  EXPECT_LT(passed, absl::Hours(2) + absl::Minutes(2));
  other_.reset();
}

TEST_F(ClusterTest, AnIdleCacheDropsWhatWasForgottenElsewhereWithinAMinute) {
  Write(Turn(1, "text: 'one'"));
  ASSERT_THAT(OtherTexts(), SizeIs(1));
  Write("forget_records: 1");
  clocks_.Pass(absl::Minutes(1));
  ASSERT_OK(other_->Tend());
  EXPECT_THAT((*other_->Read("home"))->rows(), IsEmpty());
}

}  // namespace
}  // namespace earwitness::testing
