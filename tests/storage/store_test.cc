#include <cmath>
#include <map>
#include <random>
#include <thread>

#include "absl/time/clock.h"
#include "storage/index/embedding.h"
#include "tests/storage/cluster_fixture.h"
#include "tests/support/stored_bytes/stored_bytes.h"

namespace earwitness::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

// What only a store in a folder does.
using FolderTest = StoreFixture;

// Each test runs on RocksDB, and on PostgreSQL.
class StoreTest : public ClusterFixture, public ::testing::WithParamInterface<bool> {
 protected:
  static bool InPostgres() { return GetParam(); }
  void SetUp() override {
    if (InPostgres()) UsePostgres();
    Reopen();
  }

  void ChangeAtRandom();
  void UseSmallBlocks() {
    options_.resident_records = 5;
    options_.block_records = 12;
    Reopen();
  }
};

INSTANTIATE_TEST_SUITE_P(, StoreTest, ::testing::Bool(),
                         [](const auto& one) { return one.param ? "PostgreSQL" : "RocksDB"; });

stored::Embedding RandomVector(std::mt19937& random, std::string_view model, int size = 128) {
  std::vector<float> values(size);
  for (float& value : values) value = std::normal_distribution<float>()(random);
  return Quantize(model, values);
}

// Each index must list exactly what the model holds.
void ExpectSame(const SpaceView& view, const std::map<RecordId, stored::Record>& model) {
  std::map<std::pair<int64_t, RecordId>, const stored::Record*> ordered;
  for (const auto& [id, record] : model) ordered[{record.capture_time_us(), id}] = &record;
  ASSERT_EQ(view->rows().size(), model.size());
  EXPECT_EQ(view->head().record_count(), model.size());
  std::map<std::string, Row> last_in_session;
  std::map<std::string, size_t> word_counts;
  size_t position = 0;
  for (const auto& [place, record] : ordered) {
    const Row row = view->rows()[position++];
    ASSERT_EQ(view->id(row), record->id());
    EXPECT_EQ(view.text(row), record->text());
    EXPECT_EQ(view->Find(record->id()), row);
    EXPECT_EQ(view.external_id(row), record->external_id());
    EXPECT_THAT(view.prosody(row), ::testing::ElementsAreArray(record->prosody().measures()));
    EXPECT_EQ(view->Name(view->session(row)), record->session());
    ASSERT_EQ(view->sounds(row).size(), record->sounds_size());
    for (int i = 0; i < record->sounds_size(); ++i) {
      EXPECT_EQ(view->Name(view->sounds(row)[i].label), record->sounds(i).label());
    }
    Row& last = last_in_session.try_emplace(record->session(), kNoRow).first->second;
    EXPECT_EQ(view->previous(row), last);
    if (last != kNoRow) {
      EXPECT_EQ(view->next(last), row);
    }
    last = row;
    ++word_counts[record->text()];
    EXPECT_EQ(view.Nearest(stored::KIND_WORDS, record->text_embedding(), 1, nullptr)->at(0).row,
              row);
  }
  for (const auto& [session, row] : last_in_session) EXPECT_EQ(view->next(row), kNoRow);
  EXPECT_EQ(view->sessions().size(), last_in_session.size());
  for (const auto& [word, count] : word_counts) EXPECT_EQ(view->words().Match(word).size(), count);

  for (const VoiceId voice : {1, 2}) {
    int count = 0;
    float first = 0;
    for (const auto& [id, record] : model) {
      if (record.voice_id() != voice || !record.shapes_voice()) continue;
      const std::string& data = record.voice_embedding().data();
      first += static_cast<int8_t>(data[0]) / std::sqrt(Dot(data.data(), data.data(), data.size()));
      ++count;
    }
    const HeardVoice* heard = view->Heard(voice, "voice");
    ASSERT_EQ(heard != nullptr ? heard->count : 0, count);
    EXPECT_NEAR(heard != nullptr ? heard->sum[0] : 0, first, 1e-3);
  }
}

void StoreTest::ChangeAtRandom() {
  std::mt19937 random(7);
  std::map<RecordId, stored::Record> model;
  const auto make = [&](RecordId id) {
    stored::Record record;
    record.set_id(id);
    record.set_has_speech(true);
    record.set_session(absl::StrCat("s", random() % 6));
    record.set_capture_time_us(random() % 200);
    record.set_text(absl::StrCat(100 + random() % 9));
    *record.mutable_text_embedding() = RandomVector(random, "text");
    record.set_external_id(absl::StrCat("turn", random()));
    record.set_voice_id(1 + random() % 2);
    record.set_shapes_voice(random() % 2 == 0);
    *record.mutable_voice_embedding() = RandomVector(random, "voice", 8);
    for (unsigned i = random() % 3; i > 0; --i) {
      record.mutable_prosody()->add_measures(static_cast<float>(random() % 100));
      record.add_sounds()->set_label(absl::StrCat("sound", random() % 4));
    }
    return record;
  };
  Write("put_voices { id: 1 } put_voices { id: 2 }");
  // There, a second store takes some of the turns, and follows the rest from a few behind.
  if (InPostgres()) OpenOther();
  for (int round = 0; round < 80; ++round) {
    Store& writer = other_ && round % 7 == 3 ? *other_ : *store_;
    stored::Change change;
    for (auto entry = model.begin(); entry != model.end();) {
      const unsigned choice = random() % 30;
      if (choice == 0) change.add_forget_records(entry->first);
      if (choice == 1) *change.add_update_records() = entry->second = make(entry->first);
      entry = choice == 0 ? model.erase(entry) : std::next(entry);
    }
    for (unsigned i = random() % 5; i > 0; --i) {
      const RecordId id = store_->NewId();
      *change.add_add_records()->mutable_record() = model[id] = make(id);
    }
    ASSERT_OK(writer.Find("home").value()->Write(change));
    clocks_.Pass(absl::Seconds(round % 4 == 0 ? 90 : 1));
    ASSERT_OK(writer.Tend());
    if (round % 25 == 24) Reopen();
    ASSERT_NO_FATAL_FAILURE(ExpectSame(*Fresh(*store_)->Read(), model)) << "round " << round;
    if (other_ && round % 7 == 3) {
      ASSERT_NO_FATAL_FAILURE(ExpectSame(*other_->Read("home"), model)) << "round " << round;
    }
  }
  if (other_) {
    EXPECT_EQ(other_->space_loads(), 2) << "the system space and this one, once each";
  }
}

TEST_P(StoreTest, RandomChangesMatchAnInMemoryModel) { ChangeAtRandom(); }

TEST_P(StoreTest, RandomChangesMatchTheModelThroughBlocks) {
  UseSmallBlocks();
  ChangeAtRandom();
  EXPECT_THAT((*space_->Read())->blocks(), Not(IsEmpty()));
}

TEST_P(StoreTest, AForgetTakesOnlyItsOwnBlockAndLeavesNoBytesInAny) {
  UseSmallBlocks();
  std::string turns = "put_voices { id: 100 }";
  for (RecordId id = 1; id <= 40; ++id) {
    turns += Turn(id, absl::StrCat("voice_id: 100 shapes_voice: true text: 'tulips zq", id,
                                   "zq tulips' voice_embedding { model_id: 'm' data: '\\x7f' }"));
  }
  Write(turns);
  const auto blocks = [&] { return (*space_->Read())->blocks().size(); };
  ASSERT_OK(store_->Tend());
  ASSERT_EQ(blocks(), 3);
  Write("forget_records: 17");
  EXPECT_EQ(blocks(), 2);
  clocks_.Pass(absl::Minutes(2));
  ASSERT_OK(store_->Tend());
  EXPECT_EQ(blocks(), 3);
  if (!InPostgres()) {
    ASSERT_OK(store_->Purge());
    EXPECT_THAT(FilesHolding(options_.directory, "zq17zq"), IsEmpty());
  }

  Reopen();
  ASSERT_OK_AND_ASSIGN(const SpaceView view, space_->Read());
  EXPECT_EQ(view->fields().Resident(view->Find(1)), nullptr);
  EXPECT_EQ(view->Heard(100, "m")->count, 39);
  const std::vector<ScoredRow> matches = view->words().Match("tulip");
  ASSERT_EQ(matches.size(), 39);
  EXPECT_EQ(matches.front().score, matches.back().score);
  EXPECT_EQ(
      view.Nearest(stored::KIND_SPEAKER, view.Load(1)->voice_embedding(), 50, nullptr)->size(), 39);
}

TEST_P(StoreTest, CosinesOfRowsOnDiskAreEstimatedWellAndExactForTheNearest) {
  options_.resident_records = 100;
  Reopen();
  std::mt19937 random(5);
  const stored::Embedding query = RandomVector(random, "text", 384);
  stored::Change change;
  std::vector<float> exact;
  for (RecordId id = 1; id <= 2500; ++id) {
    stored::Record& record = *change.add_add_records()->mutable_record();
    record.set_id(id);
    *record.mutable_text_embedding() = RandomVector(random, "text", 384);
    // Each shares a few more of the query's values.
    record.mutable_text_embedding()->mutable_data()->replace(0, id / 10, query.data(), 0, id / 10);
    exact.push_back(Cosine(query, record.text_embedding()));
  }
  ASSERT_OK(space_->Write(change));
  Reopen();
  ASSERT_OK_AND_ASSIGN(const SpaceView view, space_->Read());
  const std::vector<float> cosines =
      view->Vectors(stored::KIND_WORDS, "text")->Cosines(query, view->rows());
  double squares = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    squares += (cosines[i] - exact[i]) * (cosines[i] - exact[i]);
    if (exact[i] > 0.58F) {
      EXPECT_NEAR(cosines[i], exact[i], 1e-5);
    }
  }
  EXPECT_LT(std::sqrt(squares / 2500), 0.04);
}

TEST_P(StoreTest, AWriterGetsPastReadersThatAlwaysOverlap) {
  // Each reader keeps its view until the other has one too, or is seen to be held back.
  std::atomic<int> views = 0;
  std::vector<std::jthread> readers;
  readers.reserve(2);
  for (int t = 0; t < 2; ++t) {
    readers.emplace_back([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        const SpaceView view = space_->Read().value();
        const int mine = ++views;
        for (int i = 0; i < 50 && views == mine; ++i) absl::SleepFor(absl::Milliseconds(1));
      }
    });
  }
  while (views < 10) absl::SleepFor(absl::Milliseconds(1));
  for (RecordId id = 1; id <= 5; ++id) EXPECT_THAT(Write(Turn(id, "")).added, ElementsAre(id));
}

TEST_P(StoreTest, ANameThatIsKeptOutComesBackOnlyOnPurpose) {
  ASSERT_OK(store_->Delete("other", /*keep_out=*/true));
  Reopen();
  EXPECT_THAT(store_->FindOrCreate("other", ""),
              FailsWith(absl::StatusCode::kFailedPrecondition, "kept out"));
  ASSERT_OK(store_->Create("other", store_->DefaultSettings()));
  ASSERT_OK(store_->Delete("other"));
  Reopen();
  EXPECT_OK(store_->FindOrCreate("other", ""));
}

TEST_P(StoreTest, AFilterFindsFarVectorsAmongThousandsOfNearOnes) {
  std::mt19937 random(1);
  const stored::Embedding query = RandomVector(random, "voice");
  stored::Change change;
  for (RecordId id = 1; id <= 3000; ++id) {
    stored::Record& record = *change.add_add_records()->mutable_record();
    record.set_id(id);
    *record.mutable_voice_embedding() = id <= 2000 ? query : RandomVector(random, "voice");
  }
  ASSERT_OK(space_->Write(change));
  ASSERT_OK_AND_ASSIGN(const SpaceView view, space_->Read());
  for (const RecordId first : {2001, 2996}) {
    RowMask far(view->row_limit());
    for (RecordId id = first; id <= 3000; ++id) far[view->Find(id)] = true;
    ASSERT_OK_AND_ASSIGN(const auto hits, view.Nearest(stored::KIND_SPEAKER, query, 5, &far));
    ASSERT_EQ(hits.size(), 5);
    for (const ScoredRow& hit : hits) EXPECT_TRUE(far[hit.row]);
  }
}

TEST_P(StoreTest, VectorsOfTwoModelsAreNeverCompared) {
  std::mt19937 random(2);
  stored::Embedding vector = RandomVector(random, "first");
  stored::Change change;
  stored::Record& record = *change.add_add_records()->mutable_record();
  record.set_id(1);
  *record.mutable_sound_embedding() = vector;
  ASSERT_OK(space_->Write(change));
  EXPECT_EQ(space_->Read()->Nearest(stored::KIND_SOUND, vector, 1, nullptr)->size(), 1);
  vector.set_model_id("second");
  EXPECT_THAT(*space_->Read()->Nearest(stored::KIND_SOUND, vector, 1, nullptr), IsEmpty());
  EXPECT_EQ(Cosine(vector, record.sound_embedding()), 0);
}

TEST_P(StoreTest, ARepeatedTurnIsSkippedAndAForgottenOneStaysForgotten) {
  const auto turn = [](RecordId id) {
    return Turn(id, "text: 'one' source { turn_key: 9 }") +
           "receipts { turn_key: 9 content_key: 5 }";
  };
  EXPECT_THAT(Write(turn(1)).added, ElementsAre(1));
  EXPECT_EQ(Write(turn(2)).repeated, 1);
  Write("forget_records: 1");
  Reopen();
  EXPECT_EQ(Write(turn(3)).forgotten, 1);
  EXPECT_EQ(Write(Turn(1, "text: 'restored'")).forgotten, 1);
  Write("update_records { id: 1 has_speech: true text: 'corrected' }");
  EXPECT_THAT(Texts(), IsEmpty());
  EXPECT_THAT(Write(turn(4) + "include_forgotten: true").added, ElementsAre(4));
}

TEST_P(StoreTest, AForgottenRangeOfAStreamIsNotHeardAgain) {
  Write(Turn(1, "source { stream_key: 4 start_us: 100 end_us: 200 }"));
  Write("forget_records: 1");
  EXPECT_EQ(Write(Turn(2, "source { stream_key: 4 start_us: 90 end_us: 195 }")).forgotten, 1);
  EXPECT_THAT(Write(Turn(3, "source { stream_key: 4 start_us: 200 end_us: 300 }")).added,
              ElementsAre(3));
}

TEST_P(StoreTest, AFenceStopsWhatWasInFlightButNotWhatIsSaidAfterwards) {
  const int64_t opened = store_->Stamp();
  const int64_t now = absl::ToUnixMicros(store_->Now());
  Write(absl::StrCat("fence { id: 1 stamp: ", opened, " time_us: ", now,
                     " session_key: ", space_->Key("session", "a"), "}"));
  clocks_.Pass(absl::Seconds(5));
  const auto heard = [&](RecordId id, std::string_view session, int64_t at) {
    return Turn(id, absl::StrCat("voice_id: 7 session: '", session, "' capture_time_us: ", at,
                                 " source { opened_stamp: ", opened, " }"));
  };
  EXPECT_EQ(Write(heard(1, "a", now - 1) + "put_voices { id: 7 name: 'Ada' }").forgotten, 1);
  EXPECT_THAT((*space_->Read())->voices(), IsEmpty());
  EXPECT_THAT(Write(heard(2, "b", now - 1)).added, ElementsAre(2));
  EXPECT_THAT(Write(heard(3, "a", now + 1)).added, ElementsAre(3));
}

TEST_P(StoreTest, PolicyStripsKindsAndDropsSpeechAtCommit) {
  Write(
      "put_voices { id: 1 name: 'Ada' } put_voices { id: 2 name: 'Bea' opted_out: true } "
      "put_voices { id: 3 }"
      "settings { policy { delivery { off: true } audio { off: true } enrolled_only: true } }");
  const Applied applied = Write(
      "add_records { audio: 'x' record { id: 1 has_speech: true voice_id: 1 prosody { version: 1 } "
      "} }" +
      Turn(2, "voice_id: 2") + Turn(3, "voice_id: 3") + Turn(4, ""));
  EXPECT_THAT(applied.added, ElementsAre(1));
  EXPECT_EQ(applied.refused_by_policy, 3);
  EXPECT_FALSE(Load(1).has_prosody());
  EXPECT_THAT(Load(1).not_kept(), ElementsAre(stored::KIND_DELIVERY));
  EXPECT_THAT(space_->Read()->LoadAudio(1), FailsWith(absl::StatusCode::kNotFound, "not kept"));
}

TEST_P(StoreTest, AVoiceProfileLosesWhatIsForgotten) {
  const auto spoken = [](RecordId id, std::string_view values) {
    return Turn(
        id, absl::StrCat("voice_id: 1 shapes_voice: true voice_embedding { model_id: 'm' data: '",
                         values, "' }"));
  };
  Write("put_voices { id: 1 }" + spoken(1, "\\x7f\\x00") + spoken(2, "\\x00\\x7f"));
  Write("forget_records: 2");
  EXPECT_THAT((*space_->Read())->Heard(1, "m")->sum, ElementsAre(::testing::FloatEq(1), 0));
}

TEST_F(FolderTest, ForgottenBytesLeaveEveryFileAtThePurge) {
  // So repetitive that a table holds it only in compressed form.
  const std::string marker = "zq-marker-marker-marker-marker-marker-marker-marker-zq";
  ASSERT_OK_AND_ASSIGN(const auto other, store_->FindOrCreate(marker + "-space", ""));
  Write(Turn(1, "text: '" + marker + "'") + Turn(2, "text: 'kept'") +
        Turn(3, "text: '" + marker + "'"));
  Reopen();  // Moves them from the log to a table.
  Write(Turn(4, "text: '" + marker + "'"));
  Write("forget_records: [1, 4] update_records { id: 3 has_speech: true text: 'corrected' }");
  ASSERT_OK(store_->Delete(marker + "-space"));
  ASSERT_GE(FilesHolding(options_.directory, marker).size(), 2);

  Reopen();
  EXPECT_TRUE(store_->NeedsPurge());
  ASSERT_OK(store_->Purge());
  EXPECT_FALSE(store_->NeedsPurge());
  EXPECT_THAT(FilesHolding(options_.directory, marker), IsEmpty());
  EXPECT_THAT(Texts(), ElementsAre("kept", "corrected"));
}

TEST_P(StoreTest, ForgettingThousandsAtOnceLeavesTheRest) {
  stored::Change add;
  stored::Change forget;
  for (RecordId id = 2; id < 5000; ++id) {
    add.add_add_records()->mutable_record()->set_id(id);
    forget.add_forget_records(id);
  }
  Write(Turn(1, "text: 'kept'"));
  const int64_t bytes = space_->head().storage_bytes();
  ASSERT_OK(space_->Write(add));
  ASSERT_OK(space_->Write(forget));
  EXPECT_THAT(Texts(), ElementsAre("kept"));
  EXPECT_EQ(space_->head().storage_bytes(), bytes);
}

TEST_P(StoreTest, SpacesPastTheMemoryBudgetAreEvictedAndComeBackWhole) {
  options_.index_budget_bytes = 30'000;
  Reopen();
  for (int round = 1; round <= 2; ++round) {
    for (int i = 0; i < 10; ++i) {
      ASSERT_OK_AND_ASSIGN(space_, store_->FindOrCreate(absl::StrCat("s", i), ""));
      Write(Turn(round, absl::StrCat("text: '", i, "'")));
      EXPECT_EQ(Texts(), std::vector(round, absl::StrCat(i)));
    }
  }
  EXPECT_LE(store_->LoadedSpaces(), 3);
}

TEST_P(StoreTest, ThreadsMayWriteReadForgetAndPurgeTogether) {
  options_.index_budget_bytes = 0;
  Reopen();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      const auto space = store_->FindOrCreate(t % 2 == 0 ? "home" : "other", "").value();
      for (int i = 0; i < 40; ++i) {
        const RecordId id = store_->NewId();
        stored::Change change;
        change.add_add_records()->mutable_record()->set_id(id);
        EXPECT_OK(space->Write(change));
        {
          const SpaceView view = space->Read().value();
          EXPECT_NE(view->Find(id), kNoRow);
          for (const Row row : view->rows()) EXPECT_OK(view.Load(view->id(row)));
        }
        change.Clear();
        if (i % 2 == 0) change.add_forget_records(id);
        EXPECT_OK(space->Write(change));
        if (i == 20 && !InPostgres()) {
          EXPECT_OK(store_->Purge());
        }
      }
    });
  }
  threads.clear();
  EXPECT_EQ(Texts().size(), 40);
}

TEST_P(StoreTest, ACapOrANearlyFullDiskStopsIngestButNotReadingOrForgetting) {
  Write(Turn(1, "text: 'one'") + Turn(2, "text: 'two'"));
  stored::Change more;
  more.add_add_records()->mutable_record()->set_id(3);
  Write("settings { storage_limit_bytes: 10 }");
  EXPECT_THAT(space_->Write(more),
              FailsWith(absl::StatusCode::kResourceExhausted, "cap of 10 bytes"));
  if (!InPostgres()) {
    Write("settings {}");
    options_.free_space_floor_bytes = int64_t{1} << 60;
    Reopen();
    EXPECT_THAT(space_->Write(more),
                FailsWith(absl::StatusCode::kResourceExhausted, "nearly full"));
  }
  Write("forget_records: 1");
  EXPECT_THAT(Texts(), ElementsAre("two"));
}

TEST_F(FolderTest, ABackupOpensAsADataFolderAndHoldsNothingForgottenBeforeIt) {
  Write(Turn(1, "text: 'kept'") + Turn(2, "text: 'zq-secret'"));
  Write("forget_records: 2");
  const fs::path backup = folder_.path() / "backup";
  ASSERT_OK(store_->Backup(backup));
  EXPECT_THAT(store_->Backup(backup),
              FailsWith(absl::StatusCode::kInvalidArgument, "does not exist"));
  Write(Turn(3, "text: 'later'"));
  EXPECT_THAT(FilesHolding(backup, "kept"), Not(IsEmpty()));
  EXPECT_THAT(FilesHolding(backup, "zq-secret"), IsEmpty());
  options_.directory = backup;
  Reopen();
  EXPECT_THAT(Texts(), ElementsAre("kept"));
}

TEST_F(FolderTest, ASecondOpenOfTheFolderIsRefused) {
  EXPECT_THAT(Store::Open(options_),
              FailsWith(absl::StatusCode::kFailedPrecondition, "another daemon"));
}

TEST_F(FolderTest, ANewerFormatIsRefusedUntouched) {
  Write(Turn(1, "text: 'one'"));
  Close();
  WriteFile(options_.directory / "FORMAT", "3\n");
  const auto snapshot = [&] {
    std::map<fs::path, fs::file_time_type> files;
    for (const auto& file : fs::recursive_directory_iterator(options_.directory))
      files[file] = file.last_write_time();
    return files;
  };
  const auto before = snapshot();
  EXPECT_THAT(Store::Open(options_), FailsWith(absl::StatusCode::kFailedPrecondition, "format 3"));
  EXPECT_EQ(snapshot(), before);
}

TEST_P(StoreTest, BadNamesAndZonesAreRefusedWithTheRule) {
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  EXPECT_THAT(store_->FindOrCreate("", ""), FailsWith(kInvalid, "1 to 128"));
  EXPECT_THAT(store_->FindOrCreate("a\x1b", ""), FailsWith(kInvalid, "a\\x1b"));
  EXPECT_THAT(store_->FindOrCreate("new", "Mars/Olympus"), FailsWith(kInvalid, "IANA"));
  EXPECT_THAT(store_->FindOrCreate("new", "/etc/localtime"), FailsWith(kInvalid, "IANA"));
}

}  // namespace
}  // namespace earwitness::testing
