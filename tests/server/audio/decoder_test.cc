#include "server/audio/decoder.h"

#include <ogg/ogg.h>
#include <opus_multistream.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "proto/support/proto_time.h"
#include "tests/support/mutation.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

using Format = v1::AudioFormat;
constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
constexpr int kPreSkip = 312;

std::vector<float> Tone(double seconds, int rate_hz = 48000, int channels = 1) {
  std::vector<float> samples(std::lround(seconds * rate_hz) * channels);
  for (size_t i = 0; i < samples.size(); ++i) {
    const size_t frame = i / channels;
    samples[i] = 0.3 * std::sin(2 * std::numbers::pi * 220 * frame / rate_hz);
  }
  return samples;
}

// Stereo whose channels cancel.
std::vector<float> InvertedTone(double seconds) {
  std::vector<float> samples = Tone(seconds, 48000, 2);
  for (size_t i = 1; i < samples.size(); i += 2) samples[i] *= -1;
  return samples;
}

double Rms(absl::Span<const float> samples) {
  return std::sqrt(std::inner_product(samples.begin(), samples.end(), samples.begin(), 0.0) /
                   samples.size());
}

double PitchHz(const std::vector<float>& samples) {
  int rises = 0;
  for (size_t i = 1; i < samples.size(); ++i)
    rises += static_cast<int>(samples[i - 1] < 0 && samples[i] >= 0);
  return rises / absl::ToDoubleSeconds(SamplesToDuration(samples.size()));
}

struct Opus {
  std::string head;
  std::vector<std::string> packets;
  int packet_ms;
};

Opus Encode(double seconds, int packet_ms = 20, int channels = 1, int gain_db = 0,
            bool inverted = false) {
  const int family = channels > 2 ? 1 : 0;
  int streams = 0;
  int coupled = 0;
  std::string mapping(channels, '\0');
  OpusMSEncoder* encoder = opus_multistream_surround_encoder_create(
      48000, channels, family, &streams, &coupled, reinterpret_cast<unsigned char*>(mapping.data()),
      OPUS_APPLICATION_VOIP, nullptr);
  Opus opus{.head = "OpusHead", .packet_ms = packet_ms};
  for (const int byte : {1, channels, kPreSkip, kPreSkip >> 8, 0, 0, 0, 0, 0, gain_db, family})
    opus.head += static_cast<char>(byte);
  if (family != 0)
    opus.head += std::string{static_cast<char>(streams), static_cast<char>(coupled)} + mapping;
  const std::vector<float> tone = inverted ? InvertedTone(seconds) : Tone(seconds, 48000, channels);
  const size_t frames = 48 * packet_ms;
  for (size_t at = 0; at + frames * channels <= tone.size(); at += frames * channels) {
    std::string& packet = opus.packets.emplace_back(8000, '\0');
    packet.resize(opus_multistream_encode_float(encoder, &tone[at], frames,
                                                reinterpret_cast<unsigned char*>(packet.data()),
                                                packet.size()));
  }
  opus_multistream_encoder_destroy(encoder);
  return opus;
}

// Five packets to a page. The second half starts `gap_ms` late, and the end has `trim` padding.
std::string Ogg(const Opus& opus, int serial = 1, int trim = 0, int gap_ms = 0) {
  ogg_stream_state stream;
  ogg_stream_init(&stream, serial);
  std::string file;
  const auto add = [&](std::string data, int64_t granule, bool flush, bool last) {
    ogg_packet packet{reinterpret_cast<unsigned char*>(data.data()),
                      std::ssize(data),
                      0,
                      last ? 1 : 0,
                      granule,
                      0};
    ogg_stream_packetin(&stream, &packet);
    for (ogg_page page; flush && ogg_stream_flush(&stream, &page) != 0;) {
      file.append(reinterpret_cast<char*>(page.header), page.header_len);
      file.append(reinterpret_cast<char*>(page.body), page.body_len);
    }
  };
  add(opus.head, 0, true, false);
  add("OpusTags", 0, true, false);
  for (size_t n = 1; n <= opus.packets.size(); ++n) {
    const bool last = n == opus.packets.size();
    const int64_t ms = n * opus.packet_ms + (2 * n > opus.packets.size() ? gap_ms : 0);
    add(opus.packets[n - 1], 48 * ms - (last ? trim : 0), last || n % 5 == 0, last);
  }
  ogg_stream_clear(&stream);
  return file;
}

std::string Number(uint64_t value, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(value >> 8 * bytes);
  return text;
}

std::string Element(std::string_view id, std::string_view body) {
  return absl::StrCat(id, Number(0x4000 | body.size(), 2), body);
}

// As a browser records it: no size on the segment or the clusters, and a video track too.
std::string Webm(const Opus& opus, int gap_ms = 0, std::string_view codec = "A_OPUS") {
  std::string file = Element("\x1A\x45\xDF\xA3", Element("\x42\x82", "webm")) +
                     "\x18\x53\x80\x67\xFF" +
                     Element("\x16\x54\xAE\x6B",
                             Element("\xAE", Element("\xD7", "\1") + Element("\x86", "V_VP8")) +
                                 Element("\xAE", Element("\xD7", "\2") + Element("\x86", codec) +
                                                     Element("\x63\xA2", opus.head)));
  for (size_t n = 0; n < opus.packets.size(); ++n) {
    const int ms = n * opus.packet_ms + (2 * n >= opus.packets.size() ? gap_ms : 0);
    if (n % 5 == 0) file += "\x1F\x43\xB6\x75\xFF" + Element("\xE7", Number(ms, 4));
    file += Element("\xA3", "\x82" + Number(n % 5 * opus.packet_ms, 2) + "\x80" + opus.packets[n]);
    file += Element("\xA3", "\x81" + Number(0, 3) + "picture");
  }
  return file;
}

Format MakeFormat(Format::Encoding encoding, int rate_hz = 0, int channels = 0) {
  Format format;
  format.set_encoding(encoding);
  format.set_sample_rate_hz(rate_hz);
  format.set_channels(channels);
  return format;
}

// Streams `bytes` in pieces of up to `piece` bytes, and lays the blocks out, with zeros in gaps.
absl::StatusOr<std::vector<float>> Decode(
    std::string_view bytes, size_t piece = 1 << 30,
    const Format& format = MakeFormat(Format::ENCODING_OPUS_CONTAINER)) {
  ASSIGN_OR_RETURN(const auto decoder, AudioDecoder::Create(format));
  std::mt19937 random(piece);
  std::vector<float> samples;
  for (bool last = false; !last;) {
    v1::AudioChunk chunk;
    chunk.set_data(bytes.substr(0, 1 + random() % piece));
    bytes.remove_prefix(chunk.data().size());
    RETURN_IF_ERROR(decoder->Push(chunk));
    last = bytes.empty();
    if (last) decoder->Finish();
    while (true) {
      ASSIGN_OR_RETURN(const auto block, decoder->Next());
      if (!block) break;
      EXPECT_GE(block->start, std::ssize(samples));
      EXPECT_LE(block->samples.size(), kTimelineRateHz);
      EXPECT_TRUE(
          std::ranges::all_of(block->samples, [](float sample) { return std::abs(sample) <= 1; }));
      if (block->start > 100 * kTimelineRateHz) return samples;
      samples.resize(block->start);
      samples.insert(samples.end(), block->samples.begin(), block->samples.end());
    }
  }
  return samples;
}

std::string Bytes(const std::vector<float>& samples) {
  return {reinterpret_cast<const char*>(samples.data()), samples.size() * sizeof(float)};
}

TEST(Pcm, EveryRateAndLayoutGivesTheSameDurationAndPitch) {
  for (const int rate_hz : {8000, 16000, 24000, 44100, 48000}) {
    for (const int channels : {1, 2}) {
      ASSERT_OK_AND_ASSIGN(const auto samples,
                           Decode(Bytes(Tone(2, rate_hz, channels)), 9999,
                                  MakeFormat(Format::ENCODING_PCM_F32LE, rate_hz, channels)));
      EXPECT_EQ(samples.size(), 32000) << rate_hz;
      EXPECT_NEAR(PitchHz(samples), 220, 1) << rate_hz;
      EXPECT_NEAR(Rms(samples), 0.212, 0.005) << rate_hz;
    }
  }
}

TEST(Pcm, BadFormatsAreRefusedByName) {
  EXPECT_THAT(Decode("ab", 9, MakeFormat(Format::ENCODING_PCM_S16LE)),
              FailsWith(kInvalid, "sample_rate_hz is 0"));
  EXPECT_THAT(Decode("ab", 9, MakeFormat(Format::ENCODING_PCM_S16LE, 8000, 33)),
              FailsWith(kInvalid, "channels is 33"));
  EXPECT_THAT(Decode("abc", 9, MakeFormat(Format::ENCODING_PCM_S16LE, 8000)),
              FailsWith(kInvalid, "middle of a sample"));
  EXPECT_THAT(Decode("ab", 9, Format()), FailsWith(kInvalid, "encoding is not set"));
}

TEST(Pcm, SamplesThatAreNotFiniteBecomeSilence) {
  EXPECT_THAT(
      *Decode(Bytes({NAN, INFINITY, 7, 0.5}), 3, MakeFormat(Format::ENCODING_PCM_F32LE, 16000)),
      ::testing::ElementsAre(0, 0, 1, 0.5));
}

TEST(Pcm, AnInvertedChannelIsTurnedOverHoweverTheBytesAreCut) {
  const Format format = MakeFormat(Format::ENCODING_PCM_F32LE, 48000, 2);
  EXPECT_NEAR(Rms(Decode(Bytes(InvertedTone(1)), 999, format).value()), 0.212, 0.005);
  const std::string changing = Bytes(Tone(1, 48000, 2)) + Bytes(InvertedTone(2));
  const Format unresampled = MakeFormat(Format::ENCODING_PCM_F32LE, 16000, 2);
  ASSERT_OK_AND_ASSIGN(const auto samples, Decode(changing, 999, unresampled));
  EXPECT_NEAR(Rms(absl::MakeSpan(samples).last(48000)), 0.212, 0.005);
  EXPECT_EQ(Decode(changing, 1 << 30, unresampled).value(), samples);
}

TEST(Pcm, UnrelatedChannelsAreAveraged) {
  std::mt19937 random(1);
  std::vector<float> noise(32000);
  for (float& sample : noise) sample = std::uniform_real_distribution(-0.5F, 0.5F)(random);
  for (size_t i = 0; i < 200; i += 2) noise[i + 1] = noise[i];
  ASSERT_OK_AND_ASSIGN(const auto samples,
                       Decode(Bytes(noise), 999, MakeFormat(Format::ENCODING_PCM_F32LE, 16000, 2)));
  for (size_t i = 0; i < samples.size(); ++i) {
    ASSERT_EQ(samples[i], (noise[2 * i] + noise[2 * i + 1]) / 2) << i;
  }
}

TEST(Containers, ALongPreSkipIsNoGap) {
  Opus opus = Encode(1);
  opus.head.replace(10, 2, "\xC0\x5D");  // Half a second.
  for (const std::string& file : {Ogg(opus), Webm(opus)}) {
    EXPECT_EQ(Decode(file).value().size(), kTimelineRateHz / 2);
  }
}

TEST(Containers, WebmPaddingIsAtTheStartOfABlockIfItIsNegative) {
  Opus opus = Encode(0.12);
  const std::string last = opus.packets.back();
  opus.packets.pop_back();
  const auto padded = [&](int64_t nanoseconds) {
    const std::string block = Element("\xA1", "\x82" + Number(100, 2) + Number(0, 1) + last);
    return Decode(Webm(opus) + Element("\xA0", block + Element("\x75\xA2", Number(nanoseconds, 3))))
        .value();
  };
  std::vector<float> whole = padded(0);
  EXPECT_EQ(padded(5'000'000), std::vector(whole.begin(), whole.end() - 80));
  whole.erase(whole.end() - 320, whole.end() - 240);
  EXPECT_EQ(padded(-5'000'000), whole);
}

TEST(Containers, PreSkipEndTrimAndGainAreHonoured) {
  ASSERT_OK_AND_ASSIGN(const auto plain, Decode(Ogg(Encode(1), 1, /*trim=*/1200)));
  EXPECT_EQ(plain.size(), (48000 - kPreSkip - 1200) / 3);
  ASSERT_OK_AND_ASSIGN(const auto quiet, Decode(Ogg(Encode(1, 20, 1, /*gain_db=*/-6))));
  EXPECT_NEAR(Rms(quiet) / Rms(plain), 0.5, 0.02);
}

TEST(Containers, ChainedStreamsOfOtherLayoutsPlayInTurn) {
  ASSERT_OK_AND_ASSIGN(const auto samples, Decode(Ogg(Encode(1), 1) + Ogg(Encode(1.2, 60, 2), 2) +
                                                  Ogg(Encode(1, 10, 6), 3)));
  EXPECT_EQ(samples.size(), 51200 - kPreSkip);
  EXPECT_GT(Rms(absl::MakeSpan(samples).last(8000)), 0.1);
}

TEST(Containers, CuttingTheBytesAnywhereChangesNothing) {
  for (const std::string& file : {Ogg(Encode(1)), Webm(Encode(1))}) {
    ASSERT_OK_AND_ASSIGN(const auto whole, Decode(file));
    EXPECT_EQ(whole.size(), (48000 - kPreSkip) / 3);
    for (const size_t piece : {1, 7, 500}) EXPECT_EQ(Decode(file, piece).value(), whole);
  }
}

TEST(Containers, ARecordingThatIsCutShortIsNeverASuccess) {
  for (const std::string& file : {Ogg(Encode(1)), Webm(Encode(1))}) {
    for (const size_t size : {size_t{3}, size_t{20}, file.size() - 3}) {
      EXPECT_THAT(Decode(file.substr(0, size)), FailsWith(kInvalid, "cut short")) << size;
    }
  }
}

TEST(Containers, ChromesLastChunkMayEndWithTheIdOfABlock) {
  EXPECT_OK(Decode(Webm(Encode(1)) + "\xA3"));
}

TEST(Containers, TimePassesInAGap) {
  for (const std::string& file : {Ogg(Encode(1), 1, 0, 30'000), Webm(Encode(1), 30'000)}) {
    ASSERT_OK_AND_ASSIGN(const auto samples, Decode(file));
    EXPECT_NEAR(samples.size(), 31 * kTimelineRateHz, kPreSkip);
  }
}

TEST(Containers, OtherFormatsAreNamed) {
  EXPECT_THAT(Decode(Number(32, 4) + "ftypM4A "), FailsWith(kInvalid, "AAC"));
  EXPECT_THAT(Decode("\xFF\xF1 adts frame"), FailsWith(kInvalid, "AAC"));
  EXPECT_THAT(Decode(Webm(Encode(0.1), 0, "A_AAC")), FailsWith(kInvalid, "AAC"));
  EXPECT_THAT(Decode("RIFF....WAVE"), FailsWith(kInvalid, "WAV"));
  Opus ambisonic = Encode(0.1, 20, 4);
  ambisonic.head[18] = 3;
  EXPECT_THAT(Decode(Ogg(ambisonic)), FailsWith(kInvalid, "family 3"));
}

// `Decode` checks each block, and the sanitizers the rest.
TEST(Containers, FuzzedBytesGiveAudioOrAClearRefusal) {
  const std::string files[] = {Webm(Encode(0.2)), Webm(Encode(0.12, 60, 6)), Ogg(Encode(0.2))};
  testing::Mutator mutator(5);
  for (int trial = 0; trial < testing::FuzzTrials(3000); ++trial) {
    const std::string file = mutator.Damage(files[trial % 3]);
    const absl::Status status = Decode(file, 1 + mutator.Below(4000)).status();
    ASSERT_TRUE(status.ok() || status.code() == kInvalid) << trial << ": " << status;
  }
}

v1::Audio Packets(const Opus& opus, absl::Duration gap, int lose_every) {
  v1::Audio audio;
  audio.mutable_format()->set_encoding(Format::ENCODING_OPUS_PACKETS);
  for (size_t n = 0; n < opus.packets.size(); ++n) {
    if (n % lose_every == 5) continue;
    v1::OpusPacket& packet = *audio.mutable_content()->add_packets();
    packet.set_data(opus.packets[n]);
    packet.set_follows_loss(n % lose_every == 6);
    *packet.mutable_offset() = ToProto(absl::Milliseconds(n * opus.packet_ms) +
                                       (2 * n >= opus.packets.size() ? gap : absl::ZeroDuration()));
  }
  return audio;
}

TEST(BarePackets, LossIsConcealedAndSilenceKeepsItsLength) {
  for (const int packet_ms : {10, 20, 60}) {
    ASSERT_OK_AND_ASSIGN(
        const auto samples,
        DecodeClip(Packets(Encode(2.4, packet_ms), absl::Seconds(30), 20), absl::Minutes(1)));
    EXPECT_EQ(samples.size(), 32.4 * kTimelineRateHz);
    const int packet = packet_ms * 16;
    EXPECT_GT(Rms(absl::MakeSpan(samples).subspan(5 * packet, packet)), 0.03) << packet_ms;
    EXPECT_EQ(Rms(absl::MakeSpan(samples).subspan(2 * kTimelineRateHz, kTimelineRateHz)), 0);
  }
}

TEST(Opus, AnInvertedChannelDoesNotCancelTheOther) {
  const Opus opus = Encode(1, 20, 2, 0, /*inverted=*/true);
  EXPECT_GT(Rms(Decode(Ogg(opus)).value()), 0.18);
  EXPECT_GT(Rms(Decode(Webm(opus)).value()), 0.18);
  v1::Audio audio = Packets(opus, absl::ZeroDuration(), 100);
  EXPECT_GT(Rms(DecodeClip(audio, absl::Minutes(1)).value()), 0.18);
}

// Code 3 promises a count of frames, and none follows.
constexpr std::string_view kMalformedPacket = "\xFF";

TEST(Opus, AMalformedPacketIsConcealedAndCounted) {
  Opus opus = Encode(1);
  const size_t size = Decode(Webm(opus)).value().size();
  opus.packets[20] = kMalformedPacket;
  for (const std::string& file : {Ogg(opus), Webm(opus)}) {
    ASSERT_OK_AND_ASSIGN(const auto samples, Decode(file));
    EXPECT_EQ(samples.size(), size);
    EXPECT_GT(Rms(absl::MakeSpan(samples).subspan(20 * 320, 200)), 0.05);
  }
  const v1::Audio audio = Packets(opus, absl::ZeroDuration(), 100);
  ASSERT_OK_AND_ASSIGN(const auto decoder, AudioDecoder::Create(audio.format()));
  ASSERT_OK(decoder->Push(audio.content()));
  int64_t end = 0;
  while (const auto block = decoder->Next().value()) end = block->start + block->samples.size();
  EXPECT_EQ(end, kTimelineRateHz);
  EXPECT_EQ(decoder->damaged_count(), 1);
}

TEST(Opus, AudioThatIsMostlyMalformedIsRefused) {
  Opus opus = Encode(2);
  std::fill(opus.packets.begin() + 10, opus.packets.end(), kMalformedPacket);
  EXPECT_THAT(Decode(Webm(opus)), FailsWith(kInvalid, "may not be Opus"));
  opus.packets = {std::string(kMalformedPacket)};
  EXPECT_THAT(Decode(Webm(opus)), FailsWith(kInvalid, "cannot be decoded"));
}

TEST(BarePackets, AJumpPastThirtyTwoBitsOfSamplesMakesNoAudio) {
  const v1::Audio audio = Packets(Encode(0.04), absl::Hours(40), 100);
  ASSERT_OK_AND_ASSIGN(const auto decoder, AudioDecoder::Create(audio.format()));
  ASSERT_OK(decoder->Push(audio.content()));
  EXPECT_EQ(decoder->Next().value()->start, 0);
  EXPECT_EQ(SamplesToDuration(decoder->Next().value()->start),
            absl::Hours(40) + absl::Milliseconds(20));
  EXPECT_FALSE(decoder->Next().value());
  EXPECT_THAT(DecodeClip(audio, absl::Minutes(1)), FailsWith(kInvalid, "longer than 1m"));
}

TEST(KeptAudio, DecodesToTheSameLengthAndPitch) {
  ASSERT_OK_AND_ASSIGN(const std::string file, EncodeOggOpus(Tone(2, kTimelineRateHz)));
  ASSERT_OK_AND_ASSIGN(const auto samples, Decode(file));
  EXPECT_NEAR(samples.size(), 32000, 2);
  EXPECT_NEAR(PitchHz(samples), 220, 3);
}

}  // namespace
}  // namespace earwitness::testing
