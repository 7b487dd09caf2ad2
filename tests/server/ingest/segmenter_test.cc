#include "server/ingest/hearing/segmenter.h"

#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "server/ingest/hearing/speaker_cuts.h"
#include "server/ingest/hearing/speech_buffer.h"
#include "server/ingest/hearing/speech_finder.h"

namespace earwitness {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::SizeIs;

constexpr float kSpeech = 0.95F;
constexpr float kWhisper = 0.35F;
constexpr float kQuiet = 0.01F;

class SegmenterTest : public ::testing::Test {
 protected:
  void Feed(float chance, int64_t milliseconds, float level = 0.1F) {
    for (const int64_t end = now_ + Millis(milliseconds); now_ < end; now_ += kFrame) {
      segmenter_.Push(now_, chance, level);
    }
  }
  std::deque<Segment>& ended() { return segmenter_.ended(); }

  int64_t now_ = 0;
  Segmenter segmenter_{{}, 0};
};

TEST_F(SegmenterTest, FluentSpeechEndsAtAShortPause) {
  Feed(kQuiet, 1024);
  Feed(kSpeech, 3200);
  Feed(kQuiet, 900);
  ASSERT_THAT(ended(), SizeIs(1));
  EXPECT_EQ(ended()[0].speech.begin, Millis(1024));
  EXPECT_EQ(ended()[0].speech.end, Millis(4224));
  EXPECT_EQ(ended()[0].detected, Millis(4224 + 800));
}

TEST_F(SegmenterTest, HesitantFragmentsStayOneSegment) {
  for (const int fragment : {600, 3000, 400}) {
    Feed(kSpeech, fragment);
    Feed(kQuiet, 1300);
  }
  EXPECT_THAT(ended(), IsEmpty());
  Feed(kQuiet, 300);
  EXPECT_THAT(ended(), SizeIs(1));
}

TEST_F(SegmenterTest, AWhisperIsSpeechAndAFlickerIsNot) {
  Feed(kSpeech, 64);
  Feed(kQuiet, 3000);
  EXPECT_THAT(ended(), IsEmpty());
  Feed(kWhisper, 1000);
  Feed(kQuiet, 2000);
  EXPECT_THAT(ended(), SizeIs(1));
}

TEST_F(SegmenterTest, NothingSettlesPastSpeechInFlight) {
  Feed(kQuiet, 2048);
  Feed(kSpeech, 4000);
  EXPECT_EQ(segmenter_.settled(), Millis(2048) - Segmenter::kPadding);
  Feed(kQuiet, 3000);
  EXPECT_GT(segmenter_.settled(), ended().front().speech.end);
}

TEST_F(SegmenterTest, LongSpeechIsCutAtItsQuietestPoint) {
  Feed(kSpeech, 20000);
  Feed(kSpeech, 96, /*level=*/0.001F);
  Feed(kSpeech, 6000);
  ASSERT_THAT(ended(), SizeIs(1));
  EXPECT_NEAR(ended()[0].speech.end, Millis(20050), Millis(100));
}

TEST_F(SegmenterTest, TwentyMinutesWithNoPauseAreCoveredOnceByBoundedSegments) {
  Feed(kSpeech, 20 * 60 * 1000);
  segmenter_.Cut(now_);
  int64_t covered = 0;
  for (const Segment& segment : ended()) {
    EXPECT_EQ(segment.padded.begin, covered);
    EXPECT_LE(segment.padded.size(), Segmenter::kLongestSegment + kFrame);
    covered = segment.padded.end;
  }
  EXPECT_EQ(covered, now_);
}

TEST_F(SegmenterTest, FortyHoursKeepTheirTimes) {
  constexpr int kMinutes = 40 * 60;
  for (int minute = 0; minute < kMinutes; ++minute) {
    const int64_t begin = now_;
    Feed(kSpeech, 4000);
    Feed(kQuiet, 56000);
    ASSERT_THAT(ended(), SizeIs(1));
    ASSERT_EQ(ended().front().speech.begin, begin);
    ended().clear();
  }
  EXPECT_GT(now_, int64_t{1} << 31);
}

TEST(SpeechBufferTest, HoldsLittleMoreThanIsNeeded) {
  SpeechBuffer buffer;
  const std::vector<float> block(32 * kFrame, 0.5F);
  for (int64_t position = 0; position < Millis(20 * 60 * 1000); position += std::ssize(block)) {
    buffer.Append(position, block);
    buffer.AppendChances(std::vector<float>(32));
    buffer.DropBefore(position - Millis(10000));
    ASSERT_LE(buffer.held().size(), Millis(20000));
    ASSERT_LE(buffer.held().begin, std::max<int64_t>(0, position - Millis(10000)));
  }
}

TEST(SpeechBufferTest, AGapReadsAsSilence) {
  constexpr int64_t kFar = int64_t{1} << 33;
  SpeechBuffer buffer;
  buffer.Append(0, {1, 2});
  buffer.Append(kFar, {3, 4});
  EXPECT_THAT(buffer.Samples({1, 4}), ElementsAre(2, 0, 0));
  EXPECT_THAT(buffer.Samples({kFar - 1, kFar + 3}), ElementsAre(0, 3, 4, 0));
}

TEST(SpeechBufferTest, OnlyLongPausesAreShortened) {
  std::vector<float> chances(100, kSpeech);
  std::fill_n(chances.begin() + 10, 4, kQuiet);
  std::fill_n(chances.begin() + 30, 50, kQuiet);
  SpeechBuffer buffer;
  buffer.Append(0, std::vector<float>(100 * kFrame));
  buffer.AppendChances(chances);
  EXPECT_THAT(WithoutPauses(buffer, buffer.held(), 10 * kFrame), SizeIs(60 * kFrame));
}

TEST(SpeakerCutsTest, AnInterjectionMakesNoCutAndATurnMakesOne) {
  std::vector<SpeakerChange::Frame> frames(100, {1, 0, 0});
  frames.insert(frames.end(), 10, {0, 1, 0});
  frames.insert(frames.end(), 90, {1, 0, 0});
  EXPECT_THAT(CutsInWindow(frames), IsEmpty());
  frames.insert(frames.end(), 100, {0, 1, 0});
  EXPECT_THAT(CutsInWindow(frames),
              ElementsAre(SpeakerChange::kFirstFrameCenter + 200 * SpeakerChange::kFrameStep));
}

}  // namespace
}  // namespace earwitness
