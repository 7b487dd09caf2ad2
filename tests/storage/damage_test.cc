#include <random>
#include <set>

#include "absl/strings/str_join.h"
#include "storage/db/key_file.h"
#include "storage/repair.h"
#include "tests/storage/folders.h"
#include "tests/storage/store_fixture.h"

namespace earwitness::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::IsSubsetOf;
using ::testing::Not;

// A stopped store with two tables and a log. Each holds records, and forgets or revokes something
// from the one before.
class DamageTest : public StoreFixture {
 protected:
  void Live() {
    ASSERT_OK(store_->Create("gone", store_->DefaultSettings()));
    WriteSystem("put_tokens { id: 11 } put_tokens { id: 12 } put_tokens { id: 13 }");
    Say(1, 60);
    Reopen();
    Say(61, 120);
    Forget(5);
    WriteSystem("delete_tokens: 11");
    Reopen();
    Say(121, 150);
    Forget(70);
    ASSERT_OK(store_->Delete("gone"));
    Say(151, 170);
    Forget(125);
    WriteSystem("delete_tokens: 12");
    Close();
  }

  static std::string Said(RecordId id, RecordId turn) {
    return Turn(id, absl::StrCat("text: '", turn, std::string(500, '.'),
                                 "' source { turn_key: ", turn, " }")) +
           absl::StrCat("receipts { turn_key: ", turn, " } ");
  }
  void Say(RecordId first, RecordId last) {
    for (RecordId id = first; id <= last; id += 2) {
      Write(Said(id, id) + Said(id + 1, id + 1));
      kept_.insert({id, id + 1});
    }
  }
  void Forget(RecordId id) {
    Write(absl::StrCat("forget_records: ", id));
    kept_.erase(id);
  }
  void WriteSystem(std::string_view text) {
    stored::Change change;
    ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &change));
    ASSERT_OK(store_->system().Write(change));
  }

  std::set<RecordId> Ids() {
    const SpaceView view = store_->Read("home").value();
    std::set<RecordId> ids;
    for (const Row row : view->rows()) ids.insert(view->id(row));
    return ids;
  }
  std::vector<uint64_t> Tokens() {
    const SpaceView view = store_->system().Read().value();
    std::vector<uint64_t> ids;
    for (const auto& [id, token] : view->tokens()) ids.push_back(id);
    return ids;
  }
  std::vector<std::string> Check() { return CheckStore(data_, options_.key_file).value().damage; }

  // Repairs the store and opens it, and returns what the repair said.
  std::string Repair() {
    Close();
    const auto lines = RepairStore(data_, options_.key_file);
    EXPECT_OK(lines);
    EXPECT_THAT(Check(), IsEmpty());
    Reopen();
    return absl::StrJoin(lines.value_or(std::vector<std::string>()), "\n");
  }
  void ExpectNothingCameBack() {
    EXPECT_THAT(Ids(), IsSubsetOf(kept_));
    EXPECT_THAT(Tokens(), ElementsAre(13));
    EXPECT_EQ(store_->Spaces().size(), 1);
  }
  void ExpectRefusedUntouched(std::string_view named) {
    const auto before = FolderContents(data_);
    for (int start = 0; start < 2; ++start) {
      EXPECT_THAT(Store::Open(options_), FailsWith(absl::StatusCode::kDataLoss, named));
    }
    EXPECT_THAT(Check(), Contains(HasSubstr(named)));
    EXPECT_TRUE(FolderContents(data_) == before);
  }

  std::string DamageAtRandom(std::mt19937& random) {
    std::vector<fs::path> files = {data_ / "FORMAT"};
    for (const auto& file : fs::directory_iterator(data_ / "db")) files.push_back(file);
    std::ranges::sort(files);
    const fs::path file = files[random() % files.size()];
    std::string bytes = ReadFile(file);
    const unsigned way = bytes.empty() ? 5 : random() % 7;
    // Indexes and last writes lie at the ends of files.
    const size_t span = random() % 3 == 0 ? std::min<size_t>(bytes.size(), 1500) : bytes.size();
    const size_t at = bytes.empty() ? 0 : bytes.size() - 1 - random() % span;
    const size_t length = std::min<size_t>(bytes.size() - at, 1 + random() % 4096);
    if (way == 0) bytes[at] = static_cast<char>(bytes[at] ^ (1U << random() % 8));
    if (way == 1) bytes.resize(at);
    if (way == 2) std::fill_n(&bytes[at], length, '\0');
    if (way == 3) std::generate_n(&bytes[at], length, [&] { return static_cast<char>(random()); });
    if (way == 4) bytes.clear();
    if (way == 5) bytes += std::string(1 + random() % 100, static_cast<char>(random()));
    WriteFile(file, bytes);
    if (way == 6) fs::remove(file);
    return absl::StrCat(file.filename().string(), " in way ", way, " at ", at);
  }

  void SurviveDamage() {
    const auto before = FolderContents(data_);
    const auto check = CheckStore(data_, options_.key_file);
    ASSERT_TRUE(FolderContents(data_) == before);
    auto opened = Store::Open(options_);
    if (!opened.ok()) {
      ASSERT_TRUE(FolderContents(data_) == before);
      if (absl::IsFailedPrecondition(opened.status())) {
        ASSERT_THAT(opened.status().message(), HasSubstr("FORMAT says format"));
        fs::remove(data_ / "FORMAT");
      } else {
        ASSERT_THAT(opened, FailsWith(absl::StatusCode::kDataLoss, "--repair"));
        ASSERT_THAT(check.value().damage, Not(IsEmpty()));
      }
    } else {
      store_ = *std::move(opened);
      ASSERT_EQ(store_->Damage().empty(), check.value().damage.empty());
      // What it serves is whole. What it cannot serve, it reports.
      if (store_->Read("home").ok()) {
        ASSERT_EQ(Ids(), kept_);
      } else {
        ASSERT_THAT(store_->Damage(), Not(IsEmpty()));
      }
      ExpectNothingElseCameBack();
    }
    const std::string said = Repair();
    ASSERT_NE(store_, nullptr);
    ExpectNothingCameBack();
    if (Ids() != kept_) {
      EXPECT_THAT(said, ::testing::ContainsRegex("[Ll]ost")) << said;
    }
    EXPECT_EQ(Write(Said(5, 5) + Said(70, 70) + Said(125, 125)).forgotten, 3);
    Close();
  }
  void ExpectNothingElseCameBack() {
    EXPECT_THAT(Tokens(), ElementsAre(13));
    EXPECT_EQ(store_->Spaces().size(), 1);
  }

  void DamageRepeatedly(int rounds, bool sealed) {
    if (sealed) {
      options_.key_file = folder_.path() / "key";
      ASSERT_OK(CreateKeyFile(options_.key_file));
      Reopen();
    }
    Live();
    const fs::path whole = folder_.path() / "whole";
    ReplaceFolder(whole, data_);
    for (int round = 0; round < rounds && !HasFailure(); ++round) {
      std::mt19937 random(2 * round + (sealed ? 1 : 0));
      ReplaceFolder(data_, whole);
      SCOPED_TRACE(absl::StrCat("round ", round, ": ", DamageAtRandom(random)));
      SurviveDamage();
    }
  }

  const fs::path data_ = options_.directory;
  std::set<RecordId> kept_;
};

TEST_F(DamageTest, RandomDamageToAPlainStore) { DamageRepeatedly(50, /*sealed=*/false); }
TEST_F(DamageTest, RandomDamageToASealedStore) { DamageRepeatedly(50, /*sealed=*/true); }
TEST_F(DamageTest, DISABLED_LongRandomDamageToAPlainStore) { DamageRepeatedly(1000, false); }
TEST_F(DamageTest, DISABLED_LongRandomDamageToASealedStore) { DamageRepeatedly(1000, true); }

TEST_F(DamageTest, AFlippedBitInTheLogCostsOneChangeWhichCanBeImportedAgain) {
  Live();
  FlipBit(LargestFile(data_, ".log"), 0.25);
  ExpectRefusedUntouched(".log");
  const auto damaged = FolderContents(data_ / "db");
  EXPECT_THAT(Repair(), HasSubstr("Space 'home' lost at least 2 records"));
  ExpectNothingCameBack();
  EXPECT_EQ(Ids().size(), kept_.size() - 2);
  ASSERT_EQ(store_->SetAside().size(), 1);
  EXPECT_TRUE(FolderContents(store_->SetAside()[0]) == damaged);
  std::string all;
  for (RecordId turn = 1; turn <= 170; ++turn) all += Said(1000 + turn, turn);
  Write(all);
  EXPECT_EQ(Ids().size(), kept_.size());
}

TEST_F(DamageTest, ALostLogUndoesNoForgetAndNoRevocation) {
  Live();
  fs::remove(LargestFile(data_, ".log"));
  ExpectRefusedUntouched("changes cannot be read");
  EXPECT_THAT(Repair(), AllOf(HasSubstr("Lost the last 30 changes"),
                              HasSubstr("the forgetting of 1 record, which is done again"),
                              HasSubstr("1 lost revocation")));
  ExpectNothingCameBack();
  EXPECT_EQ(Write(Said(1070, 70)).forgotten, 1);
}

TEST_F(DamageTest, AMissingCurrentFileOrACutManifestLosesNothing) {
  Live();
  fs::remove(data_ / "db/CURRENT");
  ExpectRefusedUntouched("CURRENT");
  Repair();
  Close();
  const std::string current = ReadFile(data_ / "db/CURRENT");
  const fs::path manifest = data_ / "db" / current.substr(0, current.size() - 1);
  fs::resize_file(manifest, fs::file_size(manifest) / 2);
  ExpectRefusedUntouched("damaged");
  EXPECT_THAT(Repair(), Not(HasSubstr("Lost")));
  EXPECT_EQ(Ids(), kept_);
}

TEST_F(DamageTest, AStoreThatLostItsDatabaseStaysClosedToEveryone) {
  Live();
  fs::remove_all(data_ / "db");
  ExpectRefusedUntouched("db is missing");
  EXPECT_THAT(Repair(), AllOf(HasSubstr("revocations may be lost"), HasSubstr("needs one")));
  EXPECT_THAT(Tokens(), ElementsAre(1));
}

TEST_F(DamageTest, ADamagedBlockIsReportedStopsNoOtherSpaceAndCostsOnlyItsRecords) {
  Live();
  Reopen();
  ASSERT_OK_AND_ASSIGN(auto other, store_->FindOrCreate("other", ""));
  other.reset();
  ASSERT_OK(store_->Purge());
  Forget(6);
  Close();
  FlipBit(LargestFile(data_, ".sst"), 0.5);
  Reopen();
  EXPECT_THAT(store_->Damage(), Contains(HasSubstr(".sst fails its checksum")));
  const auto damaged = FailsWith(absl::StatusCode::kDataLoss, "damaged");
  EXPECT_THAT(space_->Read(), damaged);
  EXPECT_THAT(store_->Backup(folder_.path() / "backup"), damaged);
  EXPECT_FALSE(fs::exists(folder_.path() / "backup"));
  EXPECT_THAT(store_->Purge(), damaged);
  ASSERT_OK_AND_ASSIGN(space_, store_->Find("other"));
  EXPECT_THAT(Write(Said(1, 1)).added, ElementsAre(1));

  EXPECT_THAT(Repair(), HasSubstr("Space 'home' lost at least"));
  EXPECT_THAT(Ids(), IsSubsetOf(kept_));
  EXPECT_GE(Ids().size(), kept_.size() - 16);
}

TEST_F(DamageTest, ATableThatLostItsIndexIsStillRead) {
  Live();
  const fs::path table = LargestFile(data_, ".sst");
  fs::resize_file(table, fs::file_size(table) - 200);
  ExpectRefusedUntouched(table.filename().string());
  Repair();
  EXPECT_EQ(Ids(), kept_);
}

TEST_F(DamageTest, ARowThatCannotBeReadFailsTheWriteThatReadIt) {
  options_.resident_records = options_.block_records = 16;
  Live();
  Reopen();
  ASSERT_EQ(Ids(), kept_);
  ASSERT_OK(store_->Purge());
  Close();
  const fs::path table = LargestFile(data_, ".sst");
  const std::string bytes = ReadFile(table);
  // The last copy of a text is its record's.
  FlipBit(table, static_cast<double>(bytes.rfind("90....")) / static_cast<double>(bytes.size()));
  Reopen();
  const auto read = [](const SpaceView& view) {
    stored::Change change;
    change.mutable_settings()->add_vocabulary(view.text(view->Find(90)));
    return change;
  };
  EXPECT_THAT(space_->Write(read), FailsWith(absl::StatusCode::kDataLoss, "cannot be read"));
  EXPECT_OK(store_->Delete("home"));
}

TEST_F(DamageTest, AWholeStoreIsLeftAloneAndAMissingOneIsNotMade) {
  Live();
  const auto before = FolderContents(data_);
  EXPECT_EQ(CheckStore(data_, "").value().records, kept_.size());
  EXPECT_THAT(RepairStore(data_, "").value(), ElementsAre(HasSubstr("nothing was changed")));
  EXPECT_TRUE(FolderContents(data_) == before);
  EXPECT_THAT(CheckStore(data_ / "typo", ""), FailsWith(absl::StatusCode::kNotFound, "no store"));
  EXPECT_FALSE(fs::exists(data_ / "typo"));
}

}  // namespace
}  // namespace earwitness::testing
