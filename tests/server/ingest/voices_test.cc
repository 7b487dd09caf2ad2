// Telling voices apart, and judging an enrolment, with the real models.

#include <algorithm>
#include <random>

#include "tests/server/ingest/ingest_fixture.h"

namespace earwitness::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using Problem = v1::SampleProblem;

// So many seconds of a clip, from its first loud sample.
Samples Opening(std::string_view name, double seconds) {
  const Samples clip = Clip(name);
  const auto first = std::ranges::find_if(clip, [](float x) { return std::abs(x) > 0.02F; });
  return {first, first + static_cast<int64_t>(seconds * kTimelineRateHz)};
}

// As a small loudspeaker across a room plays it: a band around 1.3 kHz, and many echoes.
Samples ThroughALoudspeaker(Samples samples) {
  for (int pass = 0; pass < 3; ++pass) {
    float under_band = 0;
    float in_band = 0;
    for (float& sample : samples) {
      under_band += 0.2F * (sample - under_band);
      in_band += 0.55F * (sample - under_band - in_band);
      sample = 1.5F * in_band;
    }
  }
  for (const size_t delay : {467, 743, 1109}) {
    for (size_t i = delay; i < samples.size(); ++i) samples[i] += 0.67F * samples[i - delay];
  }
  return samples;
}

class VoicesTest : public IngestFixture {
 protected:
  // Keeps no words and no sounds, which spares their models.
  VoicesTest() {
    ChangePolicy([](stored::Policy& policy) {
      policy.mutable_words()->set_off(true);
      policy.mutable_sound()->set_off(true);
    });
  }

  std::vector<v1::Record> Hear(const Samples& samples, std::string_view session = "tea") {
    v1::AddTurnsRequest request;
    request.set_space(kSpace);
    v1::Turn& turn = *request.add_turns();
    turn.set_session(session);
    *turn.mutable_audio() = Pcm(samples);
    const std::unique_ptr<TurnImport> import = ingest_->AddTurns(std::move(request), {});
    while (import->Step().value()) {
    }
    const v1::AddTurnsResponse reply = import->TakeResponse();
    return {reply.records().begin(), reply.records().end()};
  }

  v1::SampleQuality Learn(std::string_view name, std::initializer_list<Samples> clips) {
    v1::EnrollSpeakerRequest request;
    request.set_space(kSpace);
    request.set_name(name);
    for (const Samples& clip : clips) *request.add_clips() = Pcm(clip);
    return ingest_->Enroll(request).value().quality();
  }

  static std::vector<Problem::Kind> KindsOf(const v1::SampleQuality& quality) {
    std::vector<Problem::Kind> kinds;
    for (const Problem& problem : quality.problems()) kinds.push_back(problem.kind());
    return kinds;
  }
};

TEST_F(VoicesTest, AShortLineAndItsReplyAreTwoRecords) {
  Enroll("Ada", "ada");
  const auto records = Hear(Join({Opening("ada-1", 1.1), Silence(0.3), Opening("dov-2", 1.0)}));
  ASSERT_THAT(records, SizeIs(2));
  EXPECT_EQ(records[0].speaker().name(), "Ada");
  EXPECT_FALSE(records[1].has_speaker());

  // The visitor's scrap gets their voice once they have said more.
  const std::string visitor = Hear(Clip("dov-3")).at(0).speaker().id();
  EXPECT_EQ(Speech()[1].speaker().id(), visitor);
  EXPECT_EQ(VoiceCount(), 2);
}

TEST_F(VoicesTest, ALoudspeakerShapesNoOnesProfile) {
  const VoiceId ada = ParseId(Enroll("Ada", "ada").id());
  const auto is_shaped = [&] {
    return space().Read().value()->Heard(ada, models().voice_encoder().model_id()) != nullptr;
  };
  // Her own recorded voice is the nearest that a loudspeaker can come: it matches, doubtfully.
  EXPECT_EQ(Hear(ThroughALoudspeaker(Clip("ada-1")), "monday").at(0).speaker().name(), "Ada");
  for (const char* clip : {"bea-1", "cleo-1"}) {
    EXPECT_FALSE(Hear(ThroughALoudspeaker(Clip(clip)), clip).at(0).speaker().has_name());
  }
  EXPECT_FALSE(is_shaped());
  Hear(Clip("ada-2"));
  EXPECT_TRUE(is_shaped());
}

TEST_F(VoicesTest, AnEnrolmentSaysWhenItIsShortOrOfSomeoneElse) {
  v1::SampleQuality quality = Learn("Ada", {Clip("ada-1")});
  EXPECT_THAT(KindsOf(quality), ElementsAre(Problem::KIND_TOO_SHORT));
  quality = Learn("Ada", {Clip("ada-2"), Clip("ada-3")});
  EXPECT_EQ(quality.grade(), v1::SampleQuality::GRADE_GOOD);
  EXPECT_THAT(quality.problems(), IsEmpty());
  EXPECT_GT(quality.usable_duration().seconds(), 4);

  quality = Learn("Addie", {Clip("ada-4"), Clip("ada-5")});
  ASSERT_THAT(quality.problems(), ::testing::Not(IsEmpty()));
  EXPECT_EQ(quality.grade(), v1::SampleQuality::GRADE_POOR);
  EXPECT_EQ(quality.problems(0).kind(), Problem::KIND_LIKE_ANOTHER);
  EXPECT_EQ(quality.problems(0).other(), "Ada");
  EXPECT_THAT(quality.problems(0).advice(), HasSubstr("merge the two"));
  EXPECT_THAT(KindsOf(Learn("Ada", {Clip("dov-1")})), ElementsAre(Problem::KIND_UNLIKE_EARLIER));
}

TEST_F(VoicesTest, AnEnrolmentSaysWhenItIsNoisyOrClipped) {
  Samples noisy = Join({Clip("bea-1"), Clip("bea-2"), Clip("bea-3")});
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::normal_distribution<float> noise(0, 0.02F);
  for (float& sample : noisy) sample += noise(random);
  EXPECT_THAT(KindsOf(Learn("Bea", {noisy})), ElementsAre(Problem::KIND_NOISY));

  // It is still clipped after it has been made quieter.
  Samples clipped = Join({Clip("dov-1", 20), Clip("dov-2", 20), Clip("dov-3", 20)});
  for (float& sample : clipped) sample = std::clamp(sample, -1.0F, 1.0F) / 2;
  EXPECT_THAT(KindsOf(Learn("Dov", {clipped})), ElementsAre(Problem::KIND_CLIPPED));
}

TEST_F(VoicesTest, AnEnrolmentLeavesOutASecondVoiceOrSaysThatItCannot) {
  v1::SampleQuality quality =
      Learn("Ada", {Join({Clip("ada-3"), Clip("dov-1"), Clip("ada-4"), Clip("ada-5")})});
  EXPECT_THAT(KindsOf(quality), ElementsAre(Problem::KIND_MIXED));
  EXPECT_EQ(quality.grade(), v1::SampleQuality::GRADE_FAIR);
  EXPECT_FALSE(Hear(Clip("dov-2")).at(0).speaker().has_name());

  quality = Learn("Bea", {Clip("bea-1"), Clip("emil-1")});
  EXPECT_EQ(quality.grade(), v1::SampleQuality::GRADE_POOR);
  EXPECT_EQ(KindsOf(quality).at(0), Problem::KIND_MIXED);
}

}  // namespace
}  // namespace earwitness::testing
