#include "server/delivery/delivery.h"

#include <cmath>
#include <initializer_list>
#include <string_view>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "models/prosody/prosody.h"

namespace earwitness {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::Not;
using enum prosody::Position;
using Measures = std::vector<float>;
using Shifts = std::initializer_list<std::pair<prosody::Position, float>>;

// Three seconds of a typical voice, with some measures moved.
Measures Turn(Shifts shifts = {}) {
  const UsualVoice typical;
  Measures m(typical.measures().begin(), typical.measures().end());
  m[kSpeechSeconds] = 3;
  m[kSyllables] = 14;
  m[kPaceKnown] = 1;
  m[kClarityDb] = 35;
  m[kLongPauses] = m[kPauseShare] = 0;
  for (const auto& [position, shift] : shifts) m[position] += shift;
  return m;
}

Measures Raised(float octaves, float tilt_db) {
  return Turn({{kPitchOctaves, octaves},
               {kPitchFloorOctaves, octaves},
               {kPitchPeakOctaves, octaves},
               {kSpectralTiltDb, tilt_db},
               {kBand400Db, -tilt_db / 2},
               {kBand2000Db, tilt_db},
               {kBand3000Db, tilt_db},
               {kFundamentalDb, -tilt_db / 2}});
}

// A shout with anger's sharp changes of level and spectrum.
Measures Angry() {
  Measures m = Raised(0.8F, 14);
  m[kSpectralChangeDb] += 1.2F;
  m[kLevelSpreadDb] += 2;
  m[kLevelFallDb] -= 4;
  m[kHarmonicGapDb] -= 4;
  return m;
}

UsualVoice Usual(const std::vector<Measures>& enrolment, const std::vector<Measures>& records) {
  using Spans = std::vector<absl::Span<const float>>;
  return UsualVoice::Of(Spans(enrolment.begin(), enrolment.end()),
                        Spans(records.begin(), records.end()));
}

UsualVoice Known(const Measures& ordinary = Turn()) { return Usual({}, std::vector(5, ordinary)); }

std::vector<std::string_view> Labels(const Measures& m, const UsualVoice& usual = Known()) {
  std::vector<std::string_view> labels;
  for (const HeardDelivery& heard : LabelDelivery(prosody::kVersion, m, usual)) {
    labels.push_back(heard.label);
  }
  return labels;
}

TEST(Delivery, OrdinarySpeechHasNoLabelAtAnyLevel) {
  EXPECT_THAT(Labels(Turn()), IsEmpty());
  EXPECT_THAT(Labels(Turn(), UsualVoice()), IsEmpty());
  EXPECT_THAT(Labels(Turn({{kEnergyDb, 20}, {kClarityDb, 20}})), IsEmpty());
}

TEST(Delivery, AWhisperIsOnlyAWhisper) {
  Measures whisper = Turn({{kSpectralTiltDb, 12}});
  whisper[kVoicing] = whisper[kPitchHz] = whisper[kPitchOctaves] = 0;
  whisper[kPeriodicity] = 0.2F;
  EXPECT_THAT(Labels(whisper), ElementsAre("whispering"));
  EXPECT_THAT(Labels(whisper, UsualVoice()), ElementsAre("whispering"));
}

TEST(Delivery, AShoutNeedsBothPitchAndEffortAndComesBeforeItsEmotion) {
  EXPECT_THAT(Labels(Raised(0.6F, 10)), ElementsAre("shouting"));
  EXPECT_THAT(Labels(Angry()), ElementsAre("shouting", "angry"));
  EXPECT_THAT(Labels(Raised(0.6F, 0)), Not(Contains("shouting")));
  EXPECT_THAT(Labels(Raised(0, 10)), Not(Contains("shouting")));
}

TEST(Delivery, OnePersonsShoutIsAnothersUsualVoice) {
  EXPECT_THAT(Labels(Raised(0.6F, 10), Known(Raised(0.6F, 10))), IsEmpty());
  EXPECT_THAT(Labels(Turn({{kPace, 0.35F}})), ElementsAre("fast"));
  EXPECT_THAT(Labels(Turn({{kPace, 0.35F}}), Known(Turn({{kPace, 0.3F}}))), IsEmpty());
  EXPECT_THAT(Labels(Turn(), Known(Turn({{kPace, 0.4F}}))), ElementsAre("slow"));
}

TEST(Delivery, PaceNeedsATranscriptAndAFewSyllables) {
  EXPECT_THAT(Labels(Turn({{kPace, 0.6F}, {kPaceKnown, -1}})), IsEmpty());
  EXPECT_THAT(Labels(Turn({{kPace, -0.6F}, {kSyllables, -12}})), IsEmpty());
}

TEST(Delivery, PausesBetweenScrapsAreHesitantButNotThoseBetweenSentences) {
  EXPECT_THAT(Labels(Turn({{kLongPauses, 3}, {kPauseShare, 0.4F}, {kPace, -0.3F}})),
              ElementsAre("hesitant"));
  EXPECT_THAT(Labels(Turn({{kLongPauses, 3}, {kPauseShare, 0.4F}, {kSyllables, 40}})), IsEmpty());
}

TEST(Delivery, AWeakFlatVoiceGetsNoEmotion) {
  const Measures weak = Turn({{kSpectralTiltDb, -5},
                              {kFundamentalDb, 3},
                              {kHarmonicGapDb, 7},
                              {kPitchRangeSemitones, -3},
                              {kPitchPeakOctaves, -0.3F},
                              {kPitchSpeed, -7},
                              {kSpectralChangeDb, -0.5F},
                              {kBand400Db, 2}});
  EXPECT_THAT(Labels(weak), IsEmpty());
}

TEST(Delivery, AnEmotionNeedsAKnownVoiceAndAQuietRoomAndIsNeverSure) {
  Measures angry = Angry();
  const HeardDelivery heard = LabelDelivery(prosody::kVersion, angry, Known()).back();
  EXPECT_EQ(heard.label, "angry");
  EXPECT_LT(heard.score, 0.8);
  EXPECT_THAT(Labels(angry, UsualVoice()), ElementsAre("shouting"));
  angry[kClarityDb] = 10;
  EXPECT_THAT(Labels(angry), ElementsAre("shouting"));
}

TEST(Delivery, MeasuresOfAnotherVersionOrSizeGetNoLabel) {
  EXPECT_THAT(LabelDelivery(prosody::kVersion + 1, Raised(0.6F, 10), Known()), IsEmpty());
  EXPECT_THAT(Labels({1, 2, 3}), IsEmpty());
  EXPECT_FALSE(Usual({{1, 2, 3}}, {{}, {}, {}}).knows_tone());
}

TEST(UsualVoice, IsTheCalmVoiceEvenWhenMostRecordsAreShouts) {
  std::vector<Measures> records(6, Raised(0.6F, 10));
  records.resize(10, Turn());
  EXPECT_FLOAT_EQ(Usual({}, records).measures()[kPitchOctaves], Turn()[kPitchOctaves]);
}

TEST(UsualVoice, ComesFromOneEnrolmentButNotFromOneRecord) {
  EXPECT_TRUE(Usual({Turn()}, {}).knows_tone());
  EXPECT_FALSE(Usual({}, {Turn()}).knows_tone());
}

TEST(UsualVoice, AnEnrolmentOutweighsAnArgumentButNotANewMicrophone) {
  const Measures bright = Raised(0, 9);
  EXPECT_FLOAT_EQ(Usual({Turn()}, std::vector(10, bright)).measures()[kSpectralTiltDb],
                  Turn()[kSpectralTiltDb]);
  EXPECT_THAT(Labels(bright, Usual({Turn()}, std::vector(40, bright))), IsEmpty());
}

TEST(DeliveryWords, EverydayWordsMapOntoLabels) {
  for (const std::string_view label : DeliveryLabels()) {
    EXPECT_THAT(MeaningOfDeliveryWord(label).labels, ElementsAre(label));
  }
  EXPECT_THAT(MeaningOfDeliveryWord("nervous").labels, ElementsAre("anxious"));
  EXPECT_THAT(MeaningOfDeliveryWord("upset").labels, ElementsAre("sad", "angry", "anxious"));
  EXPECT_EQ(MeaningOfDeliveryWord("calmly").kind, DeliveryMeaning::kOrdinary);
  EXPECT_EQ(MeaningOfDeliveryWord("sarcastically").kind, DeliveryMeaning::kNotHearable);
  EXPECT_EQ(MeaningOfDeliveryWord("marmalade").kind, DeliveryMeaning::kNone);
}

}  // namespace
}  // namespace earwitness
