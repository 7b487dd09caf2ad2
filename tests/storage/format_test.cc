#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <mutex>

#include "storage/db/key_file.h"
#include "storage/db/keys.h"
#include "storage/repair.h"
#include "tests/storage/folders.h"
#include "tests/storage/store_fixture.h"
#include "tests/support/stored_bytes/stored_bytes.h"

namespace earwitness::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;

// Before each change that it makes to a file, it copies a folder as a kill would leave it.
class KillPoints : public rocksdb::FileSystemWrapper {
 public:
  explicit KillPoints(fs::path folder)
      : FileSystemWrapper(rocksdb::FileSystem::Default()), folder_(std::move(folder)) {}
  const char* Name() const override { return "KillPoints"; }

  rocksdb::IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    return Around([&] { return target()->NewWritableFile(name, options, file, debug); });
  }
  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    return Around([&] { return target()->DeleteFile(name, options, debug); });
  }
  rocksdb::IOStatus RenameFile(const std::string& from, const std::string& to,
                               const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    return Around([&] { return target()->RenameFile(from, to, options, debug); });
  }

  const std::vector<fs::path>& copies() const { return copies_; }

 private:
  rocksdb::IOStatus Around(absl::FunctionRef<rocksdb::IOStatus()> change) {
    const std::scoped_lock lock(mutex_);
    ReplaceFolder(copies_.emplace_back(scratch_.path() / absl::StrCat(copies_.size())), folder_);
    return change();
  }

  const fs::path folder_;
  TempDir scratch_;
  std::mutex mutex_;
  std::vector<fs::path> copies_;
};

// All that a store says of its spaces.
std::vector<std::string> Everything(Store& store) {
  std::vector<std::string> all;
  for (const auto& space : store.Spaces()) {
    const SpaceView view = space->Read().value();
    all.push_back(view->head().SerializeAsString());
    for (const auto& [id, voice] : view->voices()) all.push_back(voice.SerializeAsString());
    for (const auto& [id, sound] : view->taught_sounds()) all.push_back(sound.SerializeAsString());
    for (const Row row : view->rows()) {
      all.push_back(view.Load(view->id(row)).value().SerializeAsString());
      if (view->has_audio(row)) all.push_back(view.LoadAudio(view->id(row)).value());
    }
  }
  return all;
}

class FormatTest : public StoreFixture {
 protected:
  fs::path NewKey(std::string_view name) {
    EXPECT_OK(CreateKeyFile(folder_.path() / name));
    return folder_.path() / name;
  }
  void Seal() {
    options_.key_file = NewKey("key");
    Reopen();
  }
  void UseFormatOne() {
    Close();
    ReplaceFolder(data_, SourcePath("tests/storage/format-1/data"));
  }

  // Opens the store, and then each state in which a kill could have left it.
  void ExpectWholeAfterAnyKill() {
    const auto points = std::make_shared<KillPoints>(data_);
    const std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(points);
    options_.env = env.get();
    Reopen();
    const std::vector<std::string> expected = Everything(*store_);
    Close();
    options_.env = nullptr;
    ASSERT_GT(expected.size(), 10);
    ASSERT_GT(points->copies().size(), 10);
    for (const fs::path& copy : points->copies()) {
      SCOPED_TRACE(copy);
      ReplaceFolder(data_, copy);
      ASSERT_NO_FATAL_FAILURE(Reopen());
      EXPECT_TRUE(Everything(*store_) == expected);
      EXPECT_THAT(store_->Damage(), IsEmpty());
      Close();
      EXPECT_EQ(ReadFile(data_ / "FORMAT"), "2\n");
      EXPECT_EQ(FilesHolding(data_, "tulips").empty(), !options_.key_file.empty());
    }
  }

  const fs::path data_ = options_.directory;
};

TEST_F(FormatTest, TheMigrationFromFormatOneSurvivesAKillAtAnyPoint) {
  UseFormatOne();
  ExpectWholeAfterAnyKill();
}

TEST_F(FormatTest, SealingSurvivesAKillAtAnyPoint) {
  UseFormatOne();
  options_.key_file = NewKey("key");
  ExpectWholeAfterAnyKill();
}

TEST_F(FormatTest, AKillWhileTheSealedDatabaseTakesItsPlaceIsFinishedByTheNextStart) {
  Write(Turn(1, "text: 'zq-words'"));
  Close();
  ReplaceFolder(folder_.path() / "plain", data_ / "db");
  Seal();
  for (const bool old_is_gone : {false, true}) {
    Close();
    fs::rename(data_ / "db", data_ / "db.new");
    if (!old_is_gone) ReplaceFolder(data_ / "db", folder_.path() / "plain");
    fs::remove(data_ / "db/CURRENT");
    Reopen();
    EXPECT_THAT(Texts(), ElementsAre("zq-words"));
    EXPECT_THAT(FilesHolding(data_, "zq-words"), IsEmpty());
  }
}

TEST_F(FormatTest, ADamagedStoreOfFormatOneIsRefusedAndCanBeRepaired) {
  UseFormatOne();
  Reopen();
  const std::vector<std::string> texts = Texts();
  UseFormatOne();
  FlipBit(LargestFile(data_, ".log"), 0.5);
  const auto before = FolderContents(data_);
  EXPECT_THAT(Store::Open(options_), FailsWith(absl::StatusCode::kDataLoss, "--repair"));
  EXPECT_TRUE(FolderContents(data_) == before);
  ASSERT_OK(RepairStore(data_, ""));
  Reopen();
  EXPECT_EQ(Texts(), texts);
}

TEST_F(FormatTest, NoFileOrBackupOfASealedStoreHoldsANameAWordAVectorOrAudio) {
  options_.resident_records = options_.block_records = 2;
  const auto fill = [&](RecordId id) {
    ASSERT_OK(store_->FindOrCreate(absl::StrCat("zq-marks-space", id), ""));
    Write(absl::StrCat(
        "settings { vocabulary: 'zq-marks-term' } put_voices { id: 9 name: 'zq-marks-name' }",
        "add_records { audio: 'zq-marks-audio' record { id: ", id,
        " has_speech: true session: 'zq-marks-session' text: 'zq-marks-words' "
        "text_embedding { model_id: 'm' data: 'zq-marks-vector' } } }",
        Turn(id + 1, "text: 'zq-marks-words'")));
    ASSERT_OK(store_->Tend());
  };
  fill(1);
  ASSERT_THAT(FilesHolding(data_, "zq-marks-"), Not(IsEmpty()));
  Seal();
  fill(3);
  ASSERT_OK(store_->Delete("zq-marks-space1", /*keep_out=*/true));
  const std::vector<std::string> expected = Everything(*store_);
  options_.directory = folder_.path() / "backup";
  ASSERT_OK(store_->Backup(options_.directory));
  EXPECT_THAT(FilesHolding(folder_.path(), "zq-marks-"), IsEmpty());
  Reopen();
  EXPECT_TRUE(store_->sealed());
  EXPECT_EQ(Everything(*store_), expected);
}

TEST_F(FormatTest, AWrongOrMissingKeyIsRefusedWithNothingChanged) {
  Seal();
  Write(Turn(1, "text: 'one'"));
  Close();
  const auto before = FolderContents(data_);
  const auto expect_refused = [&](const fs::path& key, absl::StatusCode code,
                                  std::string_view why) {
    EXPECT_THAT(Store::Open({.directory = data_, .key_file = key}), FailsWith(code, why));
    EXPECT_THAT(RepairStore(data_, key), FailsWith(code, why));
    EXPECT_TRUE(FolderContents(data_) == before);
  };
  expect_refused("", absl::StatusCode::kFailedPrecondition, "give its key with --key-file");
  expect_refused(NewKey("other"), absl::StatusCode::kFailedPrecondition, "another key");
  expect_refused(folder_.path() / "none", absl::StatusCode::kNotFound, "cannot read the key");
  expect_refused(data_ / "FORMAT", absl::StatusCode::kInvalidArgument, "in the data folder");
  WriteFile(folder_.path() / "short", "abcd\n");
  expect_refused(folder_.path() / "short", absl::StatusCode::kInvalidArgument, "is not a key");
  EXPECT_THAT(CreateKeyFile(options_.key_file),
              FailsWith(absl::StatusCode::kAlreadyExists, "never"));

  // As an editor on Windows would save it.
  WriteFile(options_.key_file,
            absl::StrCat("\xef\xbb\xbf", ReadFile(options_.key_file).substr(0, 64), "\r\n"));
  Reopen();
  EXPECT_THAT(Texts(), ElementsAre("one"));
}

// The wrapped key of a space, as the spare copy of a stopped store holds it.
std::string WrappedKey(const fs::path& data, uint64_t space) {
  const std::string spare = ReadFile(data / "db/SPARE");
  const std::string key = MakeKey(kSystemSpace, Table::kSpaceKey, {space});
  return spare.substr(spare.find(key) + key.size() + 1, 72);
}

TEST_F(FormatTest, ChangingTheKeyLeavesNothingThatTheOldOneOpens) {
  Seal();
  Write(Turn(1, "text: 'one'"));
  const std::string wrapped = WrappedKey(data_, space_->head().id());
  ASSERT_GE(FilesHolding(data_, wrapped).size(), 2);
  const fs::path fresh = NewKey("fresh");
  ASSERT_OK(store_->ChangeKey(fresh));
  Close();
  EXPECT_THAT(FilesHolding(data_, wrapped), IsEmpty());
  EXPECT_THAT(Store::Open(options_),
              FailsWith(absl::StatusCode::kFailedPrecondition, "another key"));
  options_.key_file = fresh;
  Reopen();
  EXPECT_THAT(Texts(), ElementsAre("one"));
}

TEST_F(FormatTest, ADeletedSpaceLosesItsKey) {
  Seal();
  const std::string wrapped = WrappedKey(data_, space_->head().id());
  ASSERT_GE(FilesHolding(data_, wrapped).size(), 2);
  ASSERT_OK(store_->Delete("home"));
  ASSERT_OK(store_->Purge());
  EXPECT_THAT(FilesHolding(data_, wrapped), IsEmpty());
}

TEST_F(FormatTest, AKillDuringABackupLeavesNothingThatADaemonWouldServe) {
  const fs::path backups = folder_.path() / "backups";
  fs::create_directory(backups);
  const auto points = std::make_shared<KillPoints>(backups);
  const std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(points);
  options_.env = env.get();
  Reopen();
  ASSERT_OK(store_->Backup(backups / "monday/"));
  Close();
  int partial = 0;
  for (const fs::path& copy : points->copies()) {
    for (const auto& folder : fs::directory_iterator(copy)) {
      EXPECT_EQ(folder.path().filename(), ".monday.partial");
      EXPECT_THAT(Store::Open({.directory = folder}),
                  FailsWith(absl::StatusCode::kDataLoss, "FORMAT"));
      ++partial;
    }
  }
  EXPECT_GT(partial, 5);
  EXPECT_EQ(CheckStore(backups / "monday", "").value().spaces, 1);
}

}  // namespace
}  // namespace earwitness::testing
