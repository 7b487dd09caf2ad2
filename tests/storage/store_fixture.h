#ifndef EARWITNESS_TESTS_STORAGE_STORE_FIXTURE_H_
#define EARWITNESS_TESTS_STORAGE_STORE_FIXTURE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "google/protobuf/text_format.h"
#include "storage/store.h"
#include "tests/support/testing.h"

namespace earwitness::testing {

class FakeClocks : public Clocks {
 public:
  absl::Time Wall() const override { return wall_; }
  absl::Duration Steady() const override { return steady_; }

  void Pass(absl::Duration time) {
    wall_ += time;
    steady_ += time;
  }
  void Jump(absl::Duration time) { wall_ += time; }

 private:
  absl::Time wall_ = absl::FromUnixSeconds(1'750'000'000);
  absl::Duration steady_;
};

// A real store in a scratch folder, on a clock that the test moves.
class StoreFixture : public ::testing::Test {
 protected:
  void SetUp() override { Reopen(); }

  void Reopen() {
    Close();
    ASSERT_OK_AND_ASSIGN(store_, Store::Open(options_));
    ASSERT_OK_AND_ASSIGN(space_, store_->FindOrCreate("home", "UTC"));
  }
  void Close() {
    space_.reset();
    store_.reset();
  }

  // Commits a Change given in text format.
  Applied Write(std::string_view text) {
    stored::Change change;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &change)) << text;
    const absl::StatusOr<Applied> applied = space_->Write(change);
    EXPECT_OK(applied);
    return applied.value_or(Applied());
  }
  // The text of a Change that adds a person's turn with these fields.
  static std::string Turn(RecordId id, std::string_view fields) {
    return absl::StrCat("add_records { record { has_speech: true role: ROLE_PERSON id: ", id, " ",
                        fields, " } } ");
  }

  std::vector<std::string> Texts() {
    const SpaceView view = space_->Read().value();
    std::vector<std::string> texts;
    for (const Row row : view->rows()) texts.emplace_back(view.text(row));
    return texts;
  }
  stored::Record Load(RecordId id) { return space_->Read()->Load(id).value(); }

  TempDir folder_;
  FakeClocks clocks_;
  Store::Options options_{.directory = folder_.path() / "data", .clocks = &clocks_};
  std::unique_ptr<Store> store_;
  std::shared_ptr<Space> space_;
};

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_STORAGE_STORE_FIXTURE_H_
