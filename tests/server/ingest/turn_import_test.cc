#include <limits>
#include <set>

#include "server/ingest/common/limits.h"
#include "server/speakers/identify.h"
#include "server/speakers/people.h"
#include "tests/server/ingest/ingest_fixture.h"

namespace earwitness::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;

v1::Turn Typed(std::string_view id, std::string_view text) {
  v1::Turn turn;
  turn.set_id(id);
  turn.set_text(text);
  return turn;
}

// With `text`, the recogniser is spared.
v1::Turn Spoken(const Samples& samples, std::string_view text = "") {
  v1::Turn turn = Typed("", text);
  *turn.mutable_audio() = Pcm(samples);
  return turn;
}

// The clip less the quiet at each end.
Samples Trimmed(Samples samples) {
  const auto loud = [](float sample) { return std::abs(sample) > 0.02F; };
  samples.erase(std::find_if(samples.rbegin(), samples.rend(), loud).base(), samples.end());
  samples.erase(samples.begin(), std::ranges::find_if(samples, loud));
  return samples;
}

class TurnsTest : public IngestFixture {
 protected:
  absl::StatusOr<v1::AddTurnsResponse> Add(const std::vector<v1::Turn>& turns,
                                           v1::AddTurnsRequest request = {}) {
    request.set_space(kSpace);
    request.mutable_turns()->Assign(turns.begin(), turns.end());
    const std::unique_ptr<TurnImport> import = ingest_->AddTurns(std::move(request), {});
    for (bool more = true; more;) {
      ASSIGN_OR_RETURN(more, import->Step());
    }
    return import->TakeResponse();
  }

  void ExpectStableVoices(int turns) {
    constexpr float kGains[] = {1, 0.1F, 0.4F};
    std::set<std::string> ids[2];
    for (int i = 0; i < turns; ++i) {
      if (i > 0 && i % (turns / 4) == 0) Restart();
      const std::string clip = absl::StrCat(i % 2 == 0 ? "ada-" : "bea-", i / 2 % 5 + 1);
      ASSERT_OK_AND_ASSIGN(const auto reply, Add({Spoken(Clip(clip, kGains[i % 3]), "words")}));
      ids[i % 2].insert(reply.records(0).speaker().id());
    }
    EXPECT_THAT(ids[0], SizeIs(1));
    EXPECT_THAT(ids[1], SizeIs(1));
    EXPECT_NE(ids[0], ids[1]);
    EXPECT_EQ(VoiceCount(), 2);
  }
};

TEST_F(TurnsTest, SuppliedLabelsAreStoredAndASpeakerIsCreatedOnce) {
  v1::Turn first = Typed("a", "The kettle is broken.");
  first.set_speaker("Zoë");
  first.add_delivery("Sarcastic");
  v1::Turn sound = Typed("b", "");
  sound.set_speaker("ZOË");
  sound.add_sounds("Cough");
  ASSERT_OK_AND_ASSIGN(const auto reply, Add({first, sound}));
  ASSERT_THAT(reply.records(), SizeIs(2));
  EXPECT_EQ(reply.records(0).speaker().name(), "Zoë");
  EXPECT_EQ(reply.records(0).delivery(0).label(), "sarcastic");
  EXPECT_EQ(reply.records(1).role(), v1::ROLE_UNSPECIFIED);
  EXPECT_TRUE(reply.records(1).sounds(0).supplied());
  EXPECT_EQ(reply.records(1).session(), reply.records(0).session());
  EXPECT_EQ(VoiceCount(), 1);
}

TEST_F(TurnsTest, ARepeatIsANoOpAndOtherContentIsAConflict) {
  ASSERT_OK_AND_ASSIGN(const auto first, Add({Typed("a", "one"), Typed("a", "one")}));
  EXPECT_EQ(first.added_count(), 1);
  ASSERT_OK_AND_ASSIGN(const auto again, Add({Typed("a", "one")}));
  EXPECT_EQ(again.repeated_count(), 1);
  EXPECT_EQ(again.records(0).id(), first.records(0).id());
  EXPECT_THAT(Add({Typed("b", "two"), Typed("a", "other")}),
              FailsWith(absl::StatusCode::kAlreadyExists, "turns[1] (id \"a\")"));
  EXPECT_THAT(Records(), SizeIs(1));
}

TEST_F(TurnsTest, AForgottenTurnStaysForgottenUnlessAskedFor) {
  ASSERT_OK(Add({Typed("a", "one")}));
  Forget(Records()[0]);
  EXPECT_EQ(Add({Typed("a", "one")})->forgotten_count(), 1);
  EXPECT_THAT(Records(), IsEmpty());
  v1::AddTurnsRequest request;
  request.set_include_forgotten(true);
  EXPECT_EQ(Add({Typed("a", "one")}, request)->added_count(), 1);
  EXPECT_THAT(Records(), SizeIs(1));
}

TEST_F(TurnsTest, OneBadTurnStoresNothing) {
  v1::Turn noise = Typed("noise", "");
  noise.mutable_audio()->mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
  noise.mutable_audio()->mutable_content()->set_data("this is no audio file at all");
  const v1::Turn good = Typed("good", "fine");
  EXPECT_THAT(Add({good, noise}), FailsWith(kInvalid, "turns[1] (id \"noise\")"));
  EXPECT_THAT(Add({good, Typed("b", " ")}), FailsWith(kInvalid, "holds nothing"));
  EXPECT_THAT(Add({good, Typed("c", std::string(kMaxTextBytes + 1, 'a'))}),
              FailsWith(kInvalid, "the limit is 16384"));
  v1::AddTurnsRequest request;
  request.set_validate_only(true);
  EXPECT_OK(Add({good}, request));
  EXPECT_THAT(store_->Spaces(), IsEmpty());
}

TEST_F(TurnsTest, ManyTextTurnsShareCommitsAndKeepTheirOrder) {
  std::vector<v1::Turn> turns;
  turns.reserve(300);
  for (int i = 0; i < 300; ++i) turns.push_back(Typed(absl::StrCat(i), "Yes."));
  ASSERT_OK(Add(turns));
  EXPECT_LE(space().head().sequence(), 3);
  const std::vector<v1::Record> records = Records();
  ASSERT_THAT(records, SizeIs(300));
  for (int i = 0; i < 300; ++i) EXPECT_EQ(records[i].external_id(), absl::StrCat(i));
}

TEST_F(TurnsTest, TheReplyToAQueryIsMarkedAndAFutureTimeIsFlagged) {
  std::vector<v1::Turn> turns = {Typed("q", "Where is it?"), Typed("r", "In the shed."),
                                 Typed("s", "I moved it."), Typed("t", "Later.")};
  turns[0].set_query(true);
  turns[1].set_role(v1::ROLE_ASSISTANT);
  *turns[3].mutable_capture_time() = ToProto(absl::Now() + absl::Hours(24));
  ASSERT_OK_AND_ASSIGN(const auto reply, Add(turns));
  EXPECT_TRUE(reply.records(1).query());
  EXPECT_FALSE(reply.records(2).query());
  EXPECT_FALSE(reply.records(2).captured_in_future());
  EXPECT_TRUE(reply.records(3).captured_in_future());
}

TEST_F(TurnsTest, APauseKeepsOneRecordAndAChangeOfSpeakerMakesTwo) {
  Enroll("Ada", "ada");
  ASSERT_OK(Add({Spoken(Join({Clip("ada-1"), Silence(2), Clip("ada-2")}))}));
  ASSERT_THAT(Speech(), SizeIs(1));
  EXPECT_THAT(Speech()[0].text(), ::testing::AllOf(HasSubstr("garage"), HasSubstr("Wednesday")));

  ASSERT_OK_AND_ASSIGN(const auto reply,
                       Add({Spoken(Join({Trimmed(Clip("dov-2")), Trimmed(Clip("ada-1"))}))}));
  ASSERT_THAT(reply.records(), SizeIs(2));
  EXPECT_THAT(reply.records(0).text(), HasSubstr("upstairs window"));
  EXPECT_FALSE(reply.records(0).speaker().has_name());
  EXPECT_EQ(reply.records(1).speaker().name(), "Ada");
}

TEST_F(TurnsTest, AWhisperAndAShoutFindTheirSpeakers) {
  Enroll("Ada", "ada");
  Enroll("Bea", "bea");
  Enroll("Dov", "dov");
  ASSERT_OK_AND_ASSIGN(const auto reply, Add({Spoken(Clip("ada-1"), "words"),
                                              Spoken(Clip("whisper")), Spoken(Clip("shout"))}));
  ASSERT_THAT(reply.records(), SizeIs(3));
  EXPECT_THAT(reply.records(1).text(), HasSubstr("large bag"));
  EXPECT_EQ(reply.records(1).speaker().name(), "Ada");
  EXPECT_LT(reply.records(1).speaker().confidence(), reply.records(0).speaker().confidence());
  EXPECT_EQ(reply.records(2).speaker().name(), "Dov");
}

TEST_F(TurnsTest, ScrapsOfAudioNameNoOneAndCreateNoVoice) {
  const Samples speech = Clip("ada-1");
  const Samples scrap(speech.begin() + 16000, speech.begin() + 16320);
  const Samples nans(kTimelineRateHz, std::numeric_limits<float>::quiet_NaN());
  ASSERT_OK(Add(
      {Spoken(scrap), Spoken(scrap, "a"), Spoken(nans), Spoken(nans, "b"), Spoken(Clip("yeah"))}));
  EXPECT_THAT(Speech(), SizeIs(3));
  for (const v1::Record& record : Records()) EXPECT_FALSE(record.has_speaker());
  EXPECT_EQ(VoiceCount(), 0);
}

TEST_F(TurnsTest, TwoVoicesKeepTheirIdsThroughGainsAndRestarts) { ExpectStableVoices(16); }
TEST_F(TurnsTest, DISABLED_LongTwoVoicesKeepTheirIds) { ExpectStableVoices(200); }

TEST_F(TurnsTest, EnrollingNamesAVoicesPastAndOtherWomenAreNotHer) {
  ASSERT_OK(Add({Spoken(Clip("ada-1"), "words")}));
  const std::string id = Speech()[0].speaker().id();
  EXPECT_EQ(Enroll("Ada", "ada").id(), id);
  EXPECT_EQ(Speech()[0].speaker().name(), "Ada");
  for (const char* clip : {"bea-1", "bea-2", "cleo-1", "cleo-2"}) {
    EXPECT_NE(Add({Spoken(Clip(clip), "words")})->records(0).speaker().id(), id);
  }
}

TEST_F(TurnsTest, EnrolmentNeedsSpeech) {
  v1::EnrollSpeakerRequest request;
  request.set_space(kSpace);
  request.set_name("Ada");
  *request.add_clips() = Pcm(Clip("doorbell-1"));
  EXPECT_THAT(ingest_->Enroll(request), FailsWith(kInvalid, "of clear speech"));
}

TEST_F(TurnsTest, PolicyDecidesWhatIsHeardAndKept) {
  ChangePolicy([](stored::Policy& policy) {
    policy.mutable_words()->set_off(true);
    policy.mutable_speaker()->set_off(true);
    policy.clear_audio();
  });
  ASSERT_OK_AND_ASSIGN(const auto reply, Add({Spoken(Clip("ada-1"))}));
  const v1::Record& record = reply.records().at(0);
  EXPECT_THAT(record.text(), IsEmpty());
  EXPECT_THAT(record.not_kept(), Contains(v1::EVIDENCE_KIND_WORDS));
  EXPECT_EQ(ingest_->counters().utterances, 0);
  EXPECT_EQ(VoiceCount(), 0);
  EXPECT_THAT(space().Read()->LoadAudio(ParseId(record.id())).value(),
              ::testing::StartsWith("OggS"));
}

TEST_F(TurnsTest, AnUnnamedVoiceThatOptsOutIsDroppedEvenWithSpeakersOff) {
  ASSERT_OK(Add({Spoken(Clip("ada-1"), "hers")}));
  v1::UpdateSpeakerRequest request;
  request.set_space(kSpace);
  request.mutable_speaker()->set_id(Speech()[0].speaker().id());
  request.mutable_speaker()->set_opted_out(true);
  request.mutable_update_mask()->add_paths("opted_out");
  ASSERT_OK(UpdateSpeaker(*store_, request, models().voice_encoder().model_id()));
  ChangePolicy([](stored::Policy& policy) { policy.mutable_speaker()->set_off(true); });
  ASSERT_OK(Add({Spoken(Clip("ada-2"), "hers"), Spoken(Clip("dov-1"), "his")}));
  ASSERT_THAT(Speech(), SizeIs(1));
  EXPECT_EQ(Speech()[0].text(), "his");
}

TEST_F(TurnsTest, ASpokenQuestionGivesItsWordsAndAskerAndStoresNothing) {
  const v1::Speaker dov = Enroll("Dov", "dov");
  Enroll("Emil", "emil");
  ASSERT_OK_AND_ASSIGN(const HeardClip clip,
                       ingest_->HearClip(Pcm(Clip("question-canoe")), kSpace, {}, {}));
  EXPECT_THAT(clip.text, HasSubstr("Where is the"));
  EXPECT_THAT(clip.prosody.data(), Not(IsEmpty()));
  EXPECT_THAT(Records(), IsEmpty());
  const SpaceView view = space().Read().value();
  EXPECT_EQ(
      IdentifyVoice(*view, clip.voice, clip.speech, models().voice_encoder().thresholds()).voice,
      ParseId(dov.id()));
}

TEST_F(TurnsTest, SecondOpinionsAreTalliedForTheVoiceAndShedUnderLoad) {
  bool overloaded = true;
  Restart({.second_opinion = true, .overloaded = [&] { return overloaded; }});
  Samples garbled = Clip("ada-3");
  const Samples drill = Clip("drill-1");
  for (size_t i = 0; i < garbled.size(); ++i) garbled[i] += drill[i % drill.size()];
  ASSERT_OK(Add({Spoken(garbled)}));
  EXPECT_EQ(ingest_->counters().shed_second_opinions, 1);
  EXPECT_EQ(ingest_->counters().second_opinions, 0);
  overloaded = false;
  ASSERT_OK_AND_ASSIGN(const auto reply, Add({Spoken(garbled)}));
  EXPECT_EQ(ingest_->counters().second_opinions, 1);
  const VoiceId voice = ParseId(reply.records().at(0).speaker().id());
  ASSERT_NE(voice, 0);
  EXPECT_GT(space().Read().value()->FindVoice(voice)->second_opinions(), 0);
}

}  // namespace
}  // namespace earwitness::testing
