#include <algorithm>
#include <cmath>
#include <limits>
#include <thread>

#include "models/runtime/usage.h"
#include "tests/models/fixtures.h"
#include "tests/support/testing.h"

namespace earwitness {
namespace {

using testing::Clip;
using ::testing::ContainsRegex;
using testing::Dot;
using ::testing::Each;
using testing::FailsWith;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Lt;
using testing::Noise;
using ::testing::Pointwise;
using testing::TestModels;

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

std::vector<float> SpeechProbabilities(absl::Span<const float> samples, size_t step) {
  VoiceDetector::State state;
  std::vector<float> all;
  for (size_t at = 0; at < samples.size(); at += step) {
    const auto some = TestModels().voice_detector().Push(samples.subspan(at, step), state).value();
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

TEST(VoiceDetector, TellsSpeechFromNoise) {
  const std::vector<float> speech = SpeechProbabilities(Clip("ada-1"), 16000);
  EXPECT_GT(std::ranges::count_if(speech, [](float p) { return p > 0.5; }), speech.size() / 2);
  EXPECT_THAT(SpeechProbabilities(Noise(2, 0.05), 16000), Each(Lt(0.5)));
}

TEST(VoiceDetector, GivesTheSameFramesHoweverTheStreamIsCut) {
  std::vector<float> samples = Clip("dov-1");
  samples.resize(6 * 16000);
  const std::vector<float> whole = SpeechProbabilities(samples, samples.size());
  EXPECT_EQ(whole.size(), samples.size() / VoiceDetector::kFrameSamples);
  for (const size_t step : {7, 320, 512, 5000}) {
    EXPECT_THAT(SpeechProbabilities(samples, step), Pointwise(FloatNear(1e-3), whole)) << step;
  }
}

TEST(VoiceDetector, StillHearsAfterNanAndInfinity) {
  std::vector<float> samples = Clip("ada-1");
  samples[10] = std::nanf("");
  samples[20] = std::numeric_limits<float>::infinity();
  const std::vector<float> speech = SpeechProbabilities(samples, 16000);
  EXPECT_GT(speech[speech.size() / 3], 0.5);
}

TEST(SpeakerChange, GivesTwoPeopleTwoVoices) {
  std::vector<float> samples = Clip("ada-1");
  const size_t change = samples.size() / SpeakerChange::kFrameStep;
  const std::vector<float> second = Clip("dov-2");
  samples.insert(samples.end(), second.begin(), second.end());
  ASSERT_OK_AND_ASSIGN(const auto frames, TestModels().speaker_change().Detect(samples));
  EXPECT_NEAR(frames.size(), static_cast<double>(samples.size()) / SpeakerChange::kFrameStep, 4);
  const auto voice = [&](size_t at) {
    return std::ranges::max_element(frames[at]) - frames[at].begin();
  };
  EXPECT_EQ(voice(change / 3), voice(change / 2));
  EXPECT_NE(voice(change / 2), voice((change + frames.size()) / 2));
}

TEST(VoiceEncoder, PutsAVoiceNearItselfAndFarFromOthers) {
  const VoiceEncoder& encoder = TestModels().voice_encoder();
  ASSERT_OK_AND_ASSIGN(const auto ada, encoder.Embed(Clip("ada-1")));
  ASSERT_OK_AND_ASSIGN(const auto again, encoder.Embed(Clip("ada-2")));
  ASSERT_OK_AND_ASSIGN(const auto dov, encoder.Embed(Clip("dov-1")));
  EXPECT_EQ(ada.size(), encoder.dimension());
  EXPECT_NEAR(Dot(ada, ada), 1, 1e-4);
  EXPECT_GT(Dot(ada, again), encoder.thresholds().sure);
  EXPECT_LT(Dot(ada, dov), encoder.thresholds().match);
}

TEST(SoundTagger, GivesAFrameEachHopAndHearsSpeech) {
  const SoundTagger& tagger = TestModels().sound_tagger();
  std::vector<float> samples = Clip("bea-3");
  samples.resize(SoundTagger::kWindowSamples + 6 * SoundTagger::kHopSamples - 1);
  ASSERT_OK_AND_ASSIGN(const auto frames, tagger.Tag(samples));
  ASSERT_EQ(frames.size(), 6);
  const std::vector<float>& scores = frames[1].scores;
  ASSERT_EQ(scores.size(), tagger.labels().size());
  EXPECT_EQ(tagger.labels()[std::ranges::max_element(scores) - scores.begin()], "Speech");

  ASSERT_OK_AND_ASSIGN(const auto last,
                       tagger.Tag(absl::MakeSpan(samples).subspan(5 * SoundTagger::kHopSamples)));
  ASSERT_EQ(last.size(), 1);
  EXPECT_EQ(last[0].embedding.size(), tagger.dimension());
  EXPECT_THAT(last[0].embedding, Pointwise(FloatNear(1e-3), frames[5].embedding));
}

TEST(AudioModels, TakeTheShortestAudioThatTheyPromiseTo) {
  const Models& models = TestModels();
  for (const size_t size : {0, 1, 1599, 1600}) {
    const std::vector<float> samples(size);
    EXPECT_OK(models.recognizer().Transcribe(samples, {}));
    EXPECT_OK(models.second_recognizer()->Transcribe(samples, {}));
    EXPECT_OK(models.speaker_change().Detect(samples));
    EXPECT_EQ(models.sound_tagger().Tag(samples).value().size(), 1);
    EXPECT_EQ(models.sound_separator().RemoveSpeech(samples).value(), samples);
    EXPECT_THAT(models.voice_encoder().Embed(samples), FailsWith(kInvalid, "at least 4000"));
  }
  ASSERT_OK_AND_ASSIGN(const auto silence,
                       models.voice_encoder().Embed(std::vector<float>(VoiceEncoder::kMinSamples)));
  EXPECT_NEAR(Dot(silence, silence), 1, 1e-4);
}

TEST(AudioModels, RefuseNanAndOverlongAudio) {
  const Models& models = TestModels();
  std::vector<float> samples = Noise(1, 0.1);
  samples[99] = std::nanf("");
  EXPECT_THAT(models.recognizer().Transcribe(samples, {}), FailsWith(kInvalid, "NaN"));
  EXPECT_THAT(models.speaker_change().Detect(samples), FailsWith(kInvalid, "NaN"));
  EXPECT_THAT(models.voice_encoder().Embed(samples), FailsWith(kInvalid, "NaN"));
  EXPECT_THAT(models.sound_tagger().Tag(samples), FailsWith(kInvalid, "NaN"));
  EXPECT_THAT(models.sound_separator().RemoveSpeech(samples), FailsWith(kInvalid, "NaN"));
  EXPECT_THAT(models.recognizer().Transcribe(std::vector<float>(Recognizer::kMaxSamples + 1), {}),
              FailsWith(kInvalid, "cut it"));
}

TEST(AudioModels, CountTheirCpuByRole) {
  const Models& models = TestModels();
  const std::vector<ModelUsage> before = ModelUsageSoFar();
  ASSERT_OK(models.voice_encoder().Embed(Noise(1, 0.1)));
  const std::vector<ModelUsage> after = ModelUsageSoFar();
  for (size_t i = 0; i < after.size(); ++i) {
    const bool ran = after[i].role == "voice_encoder";
    EXPECT_EQ(after[i].runs - before[i].runs, ran ? 1 : 0) << after[i].role;
    EXPECT_EQ(after[i].cpu > before[i].cpu, ran) << after[i].role;
  }
}

class EachRecognizer : public ::testing::TestWithParam<bool> {
 protected:
  static Transcript Hear(absl::Span<const float> samples,
                         absl::Span<const std::string> words = {}) {
    const Models& models = TestModels();
    const Recognizer& recognizer = GetParam() ? *models.second_recognizer() : models.recognizer();
    return recognizer.Transcribe(samples, Vocabulary(words)).value();
  }
};

INSTANTIATE_TEST_SUITE_P(, EachRecognizer, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "Whisper" : "Moonshine"; });

TEST_P(EachRecognizer, HearsASentenceOnce) {
  const Transcript transcript = Hear(Clip("dov-1"));
  EXPECT_EQ(transcript.text, "I hung the hammock between the two apple trees.");
  EXPECT_GT(transcript.confidence, 0.7);
  EXPECT_LE(transcript.confidence, 1);
}

TEST_P(EachRecognizer, IsLessSureInNoise) {
  const std::vector<float> clean = Clip("emil-2");
  std::vector<float> noisy = Noise(10, 0.15);
  noisy.resize(clean.size());
  for (size_t i = 0; i < clean.size(); ++i) noisy[i] += clean[i];
  EXPECT_LT(Hear(noisy).confidence, Hear(clean).confidence);
}

TEST_P(EachRecognizer, SpellsAWordAsTheVocabularyDoes) {
  EXPECT_THAT(Hear(Clip("dov-2"), {"Quito", "Ladder"}).text, ContainsRegex("The [Ll]adder is"));
  EXPECT_THAT(Hear(Clip("finn-1"), {"BlueBox"}).text, HasSubstr("in the BlueBox under"));
}

TEST_P(EachRecognizer, LeavesOtherWordsAloneWhateverTheVocabulary) {
  const std::vector<float> samples = Clip("emil-3");
  EXPECT_EQ(Hear(samples, {"Will", "Carp", "Shelby", "New York", " ", "Zoë"}).text,
            Hear(samples).text);
}

TEST_P(EachRecognizer, GivesEachThreadItsOwnTranscript) {
  const std::vector<float> kite = Clip("finn-4");
  const std::vector<float> chess = Clip("cleo-1");
  Transcript other;
  std::thread thread([&] { other = Hear(kite); });
  EXPECT_THAT(Hear(chess).text, HasSubstr("above the bakery"));
  thread.join();
  EXPECT_THAT(other.text, HasSubstr("tallest tree"));
}

TEST(SecondRecognizer, InventsNoWordsInSilenceOrNoise) {
  const Recognizer& whisper = *TestModels().second_recognizer();
  for (const auto& samples :
       {std::vector<float>(32000), Noise(3, 0.05), Clip("drill-1"), Clip("doorbell-1")}) {
    EXPECT_THAT(whisper.Transcribe(samples, {}).value().text, IsEmpty());
  }
  EXPECT_THAT(whisper.Transcribe(Clip("thank-you"), {}).value().text, HasSubstr("Thank you"));
}

}  // namespace
}  // namespace earwitness
