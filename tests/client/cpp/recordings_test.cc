// Files as people have them: joined, unfinished, damaged, or made by a phone.

#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <numeric>

#include "absl/strings/str_join.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/container_splitter.h"
#include "tests/client/ffmpeg.h"
#include "tests/client/wav.h"

namespace earwitness::testing {
namespace {

using ::testing::HasSubstr;

// The length of ada-1.
constexpr double kSentence = 3.525;

struct Heard {
  double seconds = 0;
  std::string notices;
  std::string ogg;
};

class Recordings : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    folder_ = new TempDir();
    Convert("ada-1", folder_->path(),
            absl::StrCat(
                "-ar 16000 a.wav -ar 16000 -rf64 always long.wav -ar 16000 a.flac -ar 16000 a.aiff "
                "-ar 16000 a.mp3 -ar 22050 -ac 2 other.mp3 -q:a 2 -write_xing 0 bare.mp3 "
                "-ar 16000 -page_duration 200000 a.ogg -page_duration 200000 a.opus "
                "-ar 16000 a.caf -ar 16000 a.wma -ar 16000 -c:a aac a.mka "
                "-ar 16000 a.aac -ar 16000 -movflags faststart fast.m4a "
                "-ar 16000 -metadata creation_time=2026-03-21T18:30:00Z a.m4a -ar 16000",
                kInverted, "inverted.wav -ar 16000", kInverted, "inverted.m4a"));
    WriteFile(Path("a.amr"), ReadFile(SourcePath("tests/fixtures/ada-1.amr")));
  }
  static void TearDownTestSuite() { delete folder_; }
  void SetUp() override { setenv("PATH", FfmpegFolder().c_str(), 1); }
  void TearDown() override { setenv("PATH", path_.c_str(), 1); }

  static std::filesystem::path Path(std::string_view name) { return folder_->path() / name; }
  static std::string Bytes(std::string_view name) { return ReadFile(Path(name)); }

  static absl::StatusOr<AudioFile> Open(std::string_view bytes) {
    // FFmpeg would take this name for an option, a protocol or a pattern.
    const std::filesystem::path path = Path("-i concat:%03d|'\n\xFF.m3u8");
    WriteFile(path, bytes);
    return OpenAudioFile(path);
  }

  static absl::StatusOr<Heard> Drain(AudioSource& source) {
    Heard heard;
    ContainerSplitter splitter;
    while (true) {
      ASSIGN_OR_RETURN(const std::string more, source.Read());
      if (more.empty()) break;
      splitter.Push(more);
      heard.ogg += more;
    }
    heard.seconds = absl::ToDoubleSeconds(splitter.duration());
    heard.notices = absl::StrJoin(source.Notices(), "\n");
    return heard;
  }

  static absl::StatusOr<Heard> Hear(std::string_view bytes) {
    ASSIGN_OR_RETURN(const AudioFile file, Open(bytes));
    return Drain(*file.source);
  }

  static Heard HearLive(std::string_view bytes) {
    WriteFile(Path("live"), bytes);
    const int descriptor = open(Path("live").c_str(), O_RDONLY | O_CLOEXEC);
    Heard heard = Drain(*OpenLiveAudio({.descriptor = descriptor}).value()).value();
    close(descriptor);
    return heard;
  }

  static double Level(const Heard& heard) {
    const std::vector<float> samples = DecodeAudio(heard.ogg).value().interleaved;
    return std::sqrt(std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0) /
                     samples.size());
  }

 private:
  static inline TempDir* folder_ = nullptr;
  const std::string path_ = std::getenv("PATH");
};

TEST_F(Recordings, AnInvertedChannelDoesNotCancelTheOther) {
  const double plain = Level(Hear(Bytes("a.wav")).value());
  EXPECT_NEAR(Level(Hear(Bytes("inverted.wav")).value()), plain, 0.02 * plain);
  EXPECT_NEAR(Level(Hear(Bytes("inverted.m4a")).value()), plain, 0.1 * plain);
  EXPECT_NEAR(Level(HearLive(Bytes("inverted.wav"))), plain, 0.02 * plain);
}

TEST_F(Recordings, JoinedFilesAreHeardWhole) {
  const std::string tag = "TAG" + std::string(125, ' ');
  const std::pair<const char*, const char*> pairs[] = {
      {"a.mp3", "a.mp3"},   {"a.mp3", "other.mp3"}, {"a.ogg", "a.ogg"},  {"a.wav", "a.wav"},
      {"a.flac", "a.flac"}, {"a.opus", "a.ogg"},    {"a.mp3", "a.opus"}, {"a.m4a", "a.amr"}};
  for (const auto& [first, second] : pairs) {
    SCOPED_TRACE(absl::StrCat(first, " ", second));
    const bool tagged = std::string_view(first) == "a.mp3" || std::string_view(first) == "a.ogg";
    ASSERT_OK_AND_ASSIGN(const Heard heard,
                         Hear(Bytes(first) + (tagged ? tag : "") + Bytes(second)));
    EXPECT_NEAR(heard.seconds, 2 * kSentence, 0.25);
    EXPECT_EQ(heard.notices, "");
  }
  EXPECT_NEAR(HearLive(Bytes("a.wav") + Bytes("inverted.wav")).seconds, 2 * kSentence, 1e-3);
}

TEST_F(Recordings, WhatFollowsAStatedEndIsHeardAsAFileOfItsOwn) {
  const std::pair<const char*, const char*> pairs[] = {
      {"a.wav", "a.m4a"}, {"a.wav", "a.opus"}, {"a.aiff", "a.wav"}, {"a.aiff", "a.aiff"},
      {"a.caf", "a.caf"}, {"a.wma", "a.wma"},  {"a.mka", "a.mka"}};
  for (const auto& [first, second] : pairs) {
    SCOPED_TRACE(absl::StrCat(first, " ", second));
    ASSERT_OK_AND_ASSIGN(const Heard heard, Hear(Bytes(first) + Bytes(second)));
    EXPECT_NEAR(heard.seconds, 2 * kSentence, 0.25);
    EXPECT_EQ(heard.notices, "");
  }
}

TEST_F(Recordings, AnAiffIsHeardPastAHeaderThatIsOutOfDate) {
  const std::string aiff = Bytes("a.aiff");
  const std::string second = aiff.substr(aiff.size() / 4 * 2 - 16000, 32000);
  EXPECT_NEAR(Hear(aiff + second).value().seconds, kSentence + 1, 1e-3);
  const std::string chunk = std::string("ANNO\0\0\x1F\x40", 8) + std::string(8000, 'x');
  EXPECT_NEAR(Hear(aiff + chunk).value().seconds, kSentence, 1e-3);
}

TEST_F(Recordings, ASecondSoundTrackIsNamedAsUnheard) {
  Convert("ada-1", Path(""),
          "-map 0 -map 0 -c copy two.webm -map 0 -map 0 -c copy two.opus "
          "-map 0 -map 0 -ar 16000 two.ogg -map 0 -map 0 -ar 16000 two.m4a");
  for (const char* name : {"two.webm", "two.opus", "two.ogg", "two.m4a"}) {
    EXPECT_THAT(Hear(Bytes(name)).value().notices, HasSubstr("2 sound tracks")) << name;
  }
}

TEST_F(Recordings, AnMp3WithNoHeaderIsHeardPastItsGuessedLength) {
  ASSERT_OK_AND_ASSIGN(const AudioFile file, Open(Bytes("bare.mp3")));
  EXPECT_LT(file.header_duration, absl::Seconds(3));
  EXPECT_NEAR(absl::ToDoubleSeconds(file.duration), kSentence, 0.1);
  EXPECT_NEAR(Drain(*file.source)->seconds, kSentence, 0.1);
}

TEST_F(Recordings, AWavIsHeardPastAHeaderThatIsOutOfDate) {
  const std::vector<float> samples = DecodeAudio(Bytes("a.wav")).value().interleaved;
  for (const int stated : {0, 16000}) {
    const std::string wav =
        Wav(std::vector<float>(stated), 16000, 1).substr(0, 44) + Wav(samples, 16000, 1).substr(44);
    EXPECT_NEAR(Hear(wav).value().seconds, kSentence, 1e-3) << stated;
    EXPECT_NEAR(HearLive(wav).seconds, kSentence, 1e-3) << stated;
  }
  EXPECT_NEAR(Hear(Bytes("long.wav") + Wav(samples, 16000, 1).substr(44)).value().seconds,
              2 * kSentence, 1e-3);
  const std::string chunk = std::string("id3 \x40\x1F\0\0", 8) + std::string(8000, 'x');
  EXPECT_NEAR(Hear(Bytes("a.wav") + chunk).value().seconds, kSentence, 1e-3);
}

TEST_F(Recordings, HalfAFileIsNamedAsCutShort) {
  const auto half = [](const char* name) { return Bytes(name).substr(0, Bytes(name).size() / 2); };
  for (const char* name :
       {"a.wav", "long.wav", "a.aiff", "a.mp3", "bare.mp3", "a.ogg", "a.opus", "fast.m4a"}) {
    ASSERT_OK_AND_ASSIGN(const Heard heard, Hear(half(name)));
    EXPECT_GT(heard.seconds, 0.3) << name;
    EXPECT_THAT(heard.notices, HasSubstr("cut short")) << name;
  }
  for (const char* name : {"a.flac", "a.m4a"}) {
    EXPECT_THAT(Hear(half(name)), FailsWith(absl::StatusCode::kInvalidArgument, "cut short"));
  }
  EXPECT_THAT(HearLive(half("a.wav")).notices, HasSubstr("cut short"));
}

TEST_F(Recordings, DamageIsNamedAndWhatFollowsItIsHeard) {
  for (const char* name : {"a.ogg", "a.opus", "a.mp3"}) {
    std::string bytes = Bytes(name);
    bytes.replace(bytes.size() * 2 / 3, 300, 300, 'U');
    ASSERT_OK_AND_ASSIGN(const Heard heard, Hear(bytes));
    EXPECT_THAT(heard.notices, HasSubstr("damaged")) << name;
    EXPECT_GT(heard.seconds, kSentence - 0.6) << name;
  }
}

TEST_F(Recordings, MemosAndVideosAreDatedByTheirMetadata) {
  Convert("ada-1", Path(""),
          absl::StrCat(kPicture,
                       "-metadata creation_time=2026-03-21T18:30:00Z -c:v libvpx opus.webm "
                       "-metadata creation_time=2026-03-25T00:00:00Z -movflags use_metadata_tags "
                       "-metadata com.apple.quicktime.creationdate=2026-03-21T19:30:00+0100 "
                       "-c:v mpeg4 -ar 16000 iphone.mov "
                       "-metadata creation_time=2026-03-21T18:30:03.5Z -movflags use_metadata_tags "
                       "-metadata com.android.version=14 -c:v mpeg4 -ar 16000 android.mp4 "
                       "-an -c:v mpeg4 silent.mp4"));
  const absl::Time began =
      absl::FromCivil(absl::CivilMinute(2026, 3, 21, 18, 30), absl::UTCTimeZone());
  for (const char* name : {"a.m4a", "opus.webm", "iphone.mov", "android.mp4"}) {
    ASSERT_OK_AND_ASSIGN(const AudioFile file, Open(Bytes(name)));
    ASSERT_TRUE(file.recorded) << name;
    EXPECT_NEAR(absl::ToDoubleSeconds(*file.recorded - began), 0, 0.7) << name;
    EXPECT_NEAR(Drain(*file.source)->seconds, kSentence, 0.1) << name;
  }
  for (const char* name : {"a.aac", "a.amr", "fast.m4a"}) {
    ASSERT_OK_AND_ASSIGN(const AudioFile file, Open(Bytes(name)));
    EXPECT_FALSE(file.recorded) << name;
    ASSERT_OK_AND_ASSIGN(const Heard heard, Drain(*file.source));
    EXPECT_NEAR(heard.seconds, kSentence, 0.15) << name;
    EXPECT_EQ(heard.notices, "") << name;
  }
  EXPECT_TRUE(IsNotAudio(Open(Bytes("silent.mp4")).status()));
}

TEST_F(Recordings, APlaylistIsNotFollowed) {
  const std::string other = Path("a.aac");
  for (const std::string& list :
       {"ffconcat version 1.0\nfile " + other + "\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n" + other + "\n#EXT-X-ENDLIST\n"}) {
    EXPECT_TRUE(IsNotAudio(Open(list).status()));
    for (const std::string& disguise :
         {Bytes("a.m4a").substr(0, 28), Bytes("a.aac").substr(0, 2)}) {
      EXPECT_EQ(Hear(disguise + list).status().code(), absl::StatusCode::kInvalidArgument);
    }
  }
}

TEST_F(Recordings, OnlyMemosAndVideosNeedFfmpeg) {
  setenv("PATH", Path("").c_str(), 1);
  for (const char* name : {"a.wav", "a.flac", "a.aiff", "a.mp3", "a.ogg", "a.opus"}) {
    ASSERT_OK_AND_ASSIGN(const Heard heard, Hear(Bytes(name)));
    EXPECT_NEAR(heard.seconds, kSentence, 1e-3) << name;
    EXPECT_EQ(heard.notices, "") << name;
  }
  EXPECT_THAT(Open(Bytes("a.m4a")),
              FailsWith(absl::StatusCode::kFailedPrecondition, "apt install ffmpeg"));
}

}  // namespace
}  // namespace earwitness::testing
