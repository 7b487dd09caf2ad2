#include "server/speakers/people.h"

#include <cmath>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "server/speakers/attributor.h"
#include "server/speakers/names.h"
#include "server/speakers/regroup.h"
#include "server/speakers/voice_changes.h"
#include "server/speakers/voice_labels.h"
#include "storage/index/embedding.h"
#include "storage/store.h"
#include "tests/support/testing.h"

namespace earwitness {
namespace {

using ::earwitness::testing::FailsWith;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using Vector = std::vector<float>;

constexpr std::string_view kSpace = "home";
constexpr std::string_view kModel = "test-voice";
constexpr int kDimensions = 192;
constexpr VoiceEncoder::Thresholds kThresholds = {
    .different = 0.30F, .match = 0.42F, .sure = 0.60F};
constexpr absl::Duration kScrap = absl::Milliseconds(700);

// Voices are directions, so a test can place one at any cosine from another.
class PeopleTest : public ::testing::Test {
 protected:
  Vector RandomVoice() {
    Vector voice(kDimensions);
    std::normal_distribution<float> normal;
    for (float& value : voice) value = normal(random_);
    const float length =
        std::sqrt(std::inner_product(voice.begin(), voice.end(), voice.begin(), 0.0F));
    for (float& value : voice) value /= length;
    return voice;
  }

  static Vector Mix(const Vector& a, float share_a, const Vector& b, float share_b) {
    Vector mix(kDimensions);
    for (int i = 0; i < kDimensions; ++i) mix[i] = share_a * a[i] + share_b * b[i];
    return mix;
  }

  Vector Near(const Vector& voice, float cosine = 0.8F) {
    return Mix(voice, cosine, RandomVoice(), std::sqrt(1 - cosine * cosine));
  }

  // A voice with nothing in common with `voice`.
  Vector Apart(const Vector& voice) {
    const Vector other = RandomVoice();
    return Mix(other, 1, voice, -CosineOf(other, voice));
  }

  VoiceId Enroll(std::string_view name, const Vector& voice) {
    stored::Voice enrolment;
    enrolment.set_id(store_->NewId());
    enrolment.set_name(name);
    for (int i = 0; i < 3; ++i) *enrolment.add_voiceprints() = Quantize(kModel, Near(voice, 0.98F));
    EXPECT_OK(space_->Write(
        [&](const SpaceView& view) { return EnrolmentChange(view, enrolment, kThresholds); }));
    return FindSpeaker(*space_->Read().value(), name);
  }

  RecordId Hear(const Vector& voice, const VoiceClues& clues = {.speech = absl::Seconds(4)}) {
    const RecordId id = store_->NewId();
    EXPECT_OK(space_->Write([&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
      stored::Change change;
      stored::Record record;
      record.set_id(id);
      record.set_has_speech(true);
      record.set_role(stored::ROLE_PERSON);
      record.set_duration_us(absl::ToInt64Microseconds(clues.speech));
      *record.mutable_voice_embedding() = Quantize(kModel, voice);
      record.mutable_voice_evidence()->set_speech_ms(
          static_cast<int32_t>(absl::ToInt64Milliseconds(clues.speech)));
      record.set_session(sitting_.empty() ? FormatId(id) : sitting_);
      if (privately_) record.mutable_annotation()->set_is_private(true);
      Attributor attributor(view, kModel, kThresholds, [&] { return store_->NewId(); }, change);
      RETURN_IF_ERROR(attributor.CreditHeard(clues, /*media_playing=*/false, record));
      *change.add_add_records()->mutable_record() = record;
      RETURN_IF_ERROR(RegroupSessions(view, attributor, change));
      return change;
    }));
    return id;
  }

  v1::Record Read(RecordId id) {
    const SpaceView view = space_->Read().value();
    return RecordReader(view, {}).Render(view->Find(id));
  }
  VoiceId VoiceOf(RecordId id) { return ParseId(Read(id).speaker().id()); }
  std::string NameOf(RecordId id) { return Read(id).speaker().name(); }

  v1::ListSpeakersResponse List(int page_size = 0, std::string_view token = "",
                                std::string_view model = kModel) {
    v1::ListSpeakersRequest request;
    request.set_space(kSpace);
    request.set_page_size(page_size);
    request.set_page_token(token);
    return ListSpeakers(*store_, request, {}, model).value();
  }

  absl::Status Update(VoiceId id, std::string_view field, v1::Speaker speaker) {
    v1::UpdateSpeakerRequest request;
    request.set_space(kSpace);
    speaker.set_id(FormatId(id));
    *request.mutable_speaker() = std::move(speaker);
    request.mutable_update_mask()->add_paths(field);
    return UpdateSpeaker(*store_, request, kModel).status();
  }

  // Merges `source` into Ann, and then reassigns the records that moved to `source` again.
  void MergeAndUndo(const std::string& source, RecordId moved) {
    v1::MergeSpeakersRequest merge;
    merge.set_space(kSpace);
    merge.set_source(source);
    merge.set_target("ann");
    ASSERT_OK_AND_ASSIGN(const auto merged, MergeSpeakers(*store_, merge, kModel));
    EXPECT_EQ(NameOf(moved), "Ann");
    EXPECT_THAT(List().speakers(), SizeIs(1));
    v1::ReassignRecordsRequest undo;
    undo.set_space(kSpace);
    undo.set_speaker(source);
    *undo.mutable_record_ids() = merged.record_ids();
    ASSERT_OK(ReassignRecords(*store_, undo, kModel));
  }

  void Reassign(RecordId record, std::string_view speaker) {
    v1::ReassignRecordsRequest request;
    request.set_space(kSpace);
    request.set_speaker(speaker);
    request.add_record_ids(FormatId(record));
    ASSERT_OK(ReassignRecords(*store_, request, kModel));
  }

  VoiceId StoredVoiceOf(RecordId id) { return space_->Read().value().Load(id)->voice_id(); }
  bool IsShaped(VoiceId voice) { return space_->Read().value()->Heard(voice, kModel) != nullptr; }

  // The session of what is heard. Empty: each record has its own.
  std::string sitting_;
  bool privately_ = false;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed)
  const Vector ann_ = RandomVoice();
  const Vector bob_ = RandomVoice();
  testing::TempDir folder_;
  std::unique_ptr<Store> store_ = Store::Open({.directory = folder_.path() / "data"}).value();
  std::shared_ptr<Space> space_ = store_->FindOrCreate(kSpace, "").value();
};

TEST_F(PeopleTest, NamingAVoiceRenamesItsPastAndAliasesFindIt) {
  const RecordId record = Hear(Near(ann_));
  EXPECT_FALSE(Read(record).speaker().has_name());
  v1::Speaker values;
  values.set_name(" Åsa ");
  values.add_aliases("Mum");
  ASSERT_OK(Update(VoiceOf(record), "name", values));
  ASSERT_OK(Update(VoiceOf(record), "aliases", values));
  EXPECT_EQ(NameOf(record), "Åsa");
  const VoiceId voice = VoiceOf(record);
  EXPECT_EQ(FindSpeaker(*space_->Read().value(), "åSA"), voice);
  EXPECT_EQ(FindSpeaker(*space_->Read().value(), "MUM"), voice);

  values.set_name("mum");
  EXPECT_THAT(Update(Enroll("Bob", bob_), "name", values),
              FailsWith(absl::StatusCode::kAlreadyExists, "merge the two"));
}

TEST_F(PeopleTest, AVoiceBetweenTwoPeopleMergesNoOneAndIsNeither) {
  Enroll("Ann", ann_);
  Enroll("Bob", bob_);
  for (int i = 0; i < 50; ++i)
    EXPECT_EQ(NameOf(Hear(Near(Mix(ann_, 0.7F, bob_, 0.7F), 0.999F))), "");
  EXPECT_EQ(NameOf(Hear(Near(ann_))), "Ann");
  EXPECT_EQ(NameOf(Hear(Near(bob_))), "Bob");
}

TEST_F(PeopleTest, ManySimilarStrangersNeitherGetHerNameNorMoveHerProfile) {
  const VoiceId ann = Enroll("Ann", ann_);
  int credited = 0;
  for (int i = 0; i < 300; ++i) credited += NameOf(Hear(Near(ann_, 0.2F))) == "Ann" ? 1 : 0;
  EXPECT_LT(credited, 3);
  EXPECT_EQ(space_->Read().value()->Heard(ann, kModel), nullptr);
  EXPECT_THAT(List().speakers(), SizeIs(1 + kMaxUnnamedVoices));
}

TEST_F(PeopleTest, DoubtfulMatchesShapeNothingAndSoDrawInNoMore) {
  const VoiceId ann = Enroll("Ann", ann_);
  const Vector radio = Near(ann_, 0.5F);
  for (int i = 0; i < 20; ++i) Hear(Near(radio, 0.98F));
  EXPECT_FALSE(IsShaped(ann));
  EXPECT_EQ(NameOf(Hear(Near(radio, 0.65F))), "");
  Hear(Near(ann_));
  EXPECT_TRUE(IsShaped(ann));
}

TEST_F(PeopleTest, AGuessThatItIsTheOwnerShapesNothing) {
  const VoiceId ann = Enroll("Ann", ann_);
  ASSERT_OK(space_->Write([&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    stored::Change change;
    RETURN_IF_ERROR(SetOwner(*view, "Ann", 0, change));
    return change;
  }));
  EXPECT_EQ(NameOf(Hear(Mix(ann_, 0.395F, Apart(ann_), 0.919F))), "Ann");
  EXPECT_FALSE(IsShaped(ann));
}

TEST_F(PeopleTest, ASittingGivesEarlierScrapsToTheVoiceThatTheyResemble) {
  sitting_ = "tea";
  const RecordId scrap = Hear(Near(bob_, 0.6F), {.speech = kScrap});
  const RecordId other = Hear(Near(ann_, 0.6F), {.speech = kScrap});
  EXPECT_EQ(VoiceOf(scrap), 0);
  const VoiceId voice = VoiceOf(Hear(Near(bob_, 0.9F)));
  ASSERT_NE(voice, 0);
  EXPECT_EQ(VoiceOf(scrap), voice);
  EXPECT_EQ(VoiceOf(other), 0);
}

TEST_F(PeopleTest, TwoVoicesThatASittingShowsToBeOneAreJoined) {
  sitting_ = "tea";
  const Vector aside = Apart(bob_);
  const RecordId first = Hear(Mix(bob_, 0.85F, aside, 0.53F));
  const RecordId second = Hear(Mix(bob_, 0.85F, aside, -0.53F));
  const VoiceId voice = VoiceOf(first);
  ASSERT_THAT(List().speakers(), SizeIs(2));
  for (int i = 0; i < 3; ++i) Hear(Near(bob_, 0.95F));
  EXPECT_THAT(List().speakers(), SizeIs(1));
  EXPECT_EQ(VoiceOf(first), voice);
  EXPECT_EQ(VoiceOf(second), voice);
}

TEST_F(PeopleTest, TwoPeopleWhoTalkAtOnceMakeNoThirdVoice) {
  sitting_ = "tea";
  const Vector other = Apart(ann_);
  const VoiceId first = VoiceOf(Hear(ann_));
  Hear(other);
  const Vector both = Mix(Mix(ann_, 0.45F, other, 0.38F), 1, Apart(ann_), 0.8F);
  const RecordId record = Hear(both, {.speech = absl::Milliseconds(2900)});
  EXPECT_THAT(List().speakers(), SizeIs(2));
  EXPECT_NE(VoiceOf(record), 0);
  EXPECT_EQ(VoiceOf(Hear(ann_)), first);
}

TEST_F(PeopleTest, ASittingTakesBackADoubtfulName) {
  Enroll("Ann", ann_);
  sitting_ = "evening";
  const Vector aside = Apart(ann_);
  const RecordId doubtful = Hear(Mix(ann_, 0.47F, aside, 0.88F));
  EXPECT_EQ(NameOf(doubtful), "Ann");
  const VoiceId radio = VoiceOf(Hear(Mix(ann_, 0.25F, aside, 0.97F)));
  EXPECT_EQ(VoiceOf(doubtful), radio);
  EXPECT_EQ(NameOf(doubtful), "");
}

TEST_F(PeopleTest, ASittingLeavesWhatAUserSaidAndWhatIsPrivate) {
  Enroll("Ann", ann_);
  sitting_ = "tea";
  const RecordId nobodys = Hear(Near(bob_, 0.6F), {.speech = kScrap});
  const RecordId anns = Hear(Near(bob_, 0.6F), {.speech = kScrap});
  Reassign(nobodys, "");
  Reassign(anns, "Ann");
  privately_ = true;
  const RecordId secret = Hear(Near(bob_, 0.6F), {.speech = kScrap});
  privately_ = false;
  const RecordId later = Hear(Near(bob_, 0.9F));
  EXPECT_EQ(VoiceOf(nobodys), 0);
  EXPECT_EQ(NameOf(anns), "Ann");
  EXPECT_EQ(StoredVoiceOf(secret), 0);
  EXPECT_NE(VoiceOf(later), 0);
  EXPECT_EQ(NameOf(later), "");
}

TEST_F(PeopleTest, ASittingRescuesNoSpeechOfSomeoneWhoOptedOut) {
  v1::Speaker values;
  values.set_opted_out(true);
  ASSERT_OK(Update(Enroll("Ann", ann_), "opted_out", values));
  sitting_ = "tea";
  const Vector aside = Apart(ann_);
  ASSERT_NE(VoiceOf(Hear(Mix(ann_, 0.1F, aside, 0.99F))), 0);
  const RecordId hers = Hear(Mix(ann_, 0.75F, aside, 0.66F));
  EXPECT_EQ(space_->Read().value()->Find(hers), kNoRow);
}

TEST_F(PeopleTest, AShortTurnLeansOnItsSessionAndSaysSo) {
  const VoiceId ann = Enroll("Ann", ann_);
  const Vector faint = Near(ann_, 0.34F);
  EXPECT_EQ(VoiceOf(Hear(faint, {.speech = absl::Milliseconds(600)})), 0);
  const v1::Record leaned =
      Read(Hear(faint, {.speech = absl::Milliseconds(600), .company = {ann}}));
  EXPECT_EQ(leaned.speaker().name(), "Ann");
  EXPECT_LT(leaned.speaker().confidence(), 0.6);
  EXPECT_GT(Read(Hear(Near(ann_))).speaker().confidence(), 0.9);
  EXPECT_THAT(List().speakers(), SizeIs(1));
}

TEST_F(PeopleTest, ReassigningUndoesTheMergeOfAnEnrolledPerson) {
  Enroll("Ann", ann_);
  Enroll("Bob", bob_);
  const RecordId record = Hear(Near(bob_));
  MergeAndUndo("Bob", record);
  EXPECT_EQ(NameOf(record), "Bob");
  EXPECT_TRUE(List().speakers(1).enrolled());
  EXPECT_EQ(NameOf(Hear(Near(bob_))), "Bob");
  EXPECT_EQ(NameOf(Hear(Near(ann_))), "Ann");
}

TEST_F(PeopleTest, ReassigningUndoesTheMergeOfAnUnnamedVoice) {
  const VoiceId ann = Enroll("Ann", ann_);
  const RecordId record = Hear(Near(bob_, 0.9F));
  MergeAndUndo(FormatId(VoiceOf(record)), record);
  EXPECT_NE(VoiceOf(record), ann);
  EXPECT_EQ(VoiceOf(Hear(Near(bob_))), VoiceOf(record));
}

TEST_F(PeopleTest, ADeletedSpeakersRecordsStayWithNoVoiceprint) {
  Enroll("Ann", ann_);
  const RecordId record = Hear(Near(ann_));
  v1::DeleteSpeakerRequest request;
  request.set_space(kSpace);
  request.set_speaker("Ann");
  ASSERT_OK(DeleteSpeaker(*store_, request));
  EXPECT_FALSE(Read(record).has_speaker());
  EXPECT_FALSE(space_->Read()->Load(record)->has_voice_embedding());
  EXPECT_THAT(DeleteSpeaker(*store_, request), FailsWith(absl::StatusCode::kNotFound, "Ann"));
}

TEST_F(PeopleTest, AVoiceMarkedAsMediaIsNoPersonUntilItIsUnmarked) {
  const RecordId before = Hear(Near(bob_, 0.9F));
  const VoiceId voice = VoiceOf(before);
  v1::Speaker values;
  values.set_media(true);
  ASSERT_OK(Update(voice, "media", values));
  const RecordId after = Hear(Near(bob_));
  for (const RecordId id : {before, after}) {
    EXPECT_EQ(Read(id).role(), v1::ROLE_MEDIA);
    EXPECT_FALSE(Read(id).has_speaker());
  }
  ASSERT_OK(Update(voice, "media", {}));
  EXPECT_EQ(VoiceOf(after), voice);
}

TEST_F(PeopleTest, OnlyUnnamedVoicesLapseAndOnlyWhenLongUnheard) {
  Enroll("Ann", ann_);
  const RecordId record = Hear(Near(bob_));
  const auto lapse_after = [&](absl::Duration time) {
    const int64_t stamp = store_->Stamp() + absl::ToInt64Microseconds(time);
    ASSERT_OK(
        space_->Write([&](const SpaceView& view) { return LapseUnnamedVoices(view, stamp); }));
  };
  lapse_after(kUnnamedVoiceLife / 2);
  EXPECT_THAT(List().speakers(), SizeIs(2));
  lapse_after(kUnnamedVoiceLife * 2);
  ASSERT_THAT(List().speakers(), SizeIs(1));
  EXPECT_EQ(List().speakers(0).name(), "Ann");
  EXPECT_FALSE(Read(record).has_speaker());
}

TEST_F(PeopleTest, TheListHasPagesAndSaysWhoMustEnrolAgain) {
  Enroll("Ann", ann_);
  Enroll("Bob", bob_);
  const v1::ListSpeakersResponse first = List(1);
  const v1::ListSpeakersResponse second = List(1, first.next_page_token());
  EXPECT_EQ(first.speakers(0).name(), "Ann");
  EXPECT_EQ(second.speakers(0).name(), "Bob");
  EXPECT_THAT(second.next_page_token(), IsEmpty());
  EXPECT_FALSE(first.speakers(0).must_enroll_again());
  EXPECT_TRUE(List(1, "", "another-model").speakers(0).must_enroll_again());
}

}  // namespace
}  // namespace earwitness
