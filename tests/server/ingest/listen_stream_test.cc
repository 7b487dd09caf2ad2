#include <opus.h>

#include <cmath>
#include <numbers>
#include <random>

#include "tests/server/ingest/ingest_fixture.h"

namespace earwitness::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

// One connection, with all that it has been told.
class Connection {
 public:
  Connection(Ingest& ingest, const v1::ListenStart& start)
      : stream_(ingest.Open(start, {}).value()) {
    EXPECT_OK(Run());
  }

  absl::Status Send(const v1::ListenRequest& request) {
    RETURN_IF_ERROR(stream_->Accept(request));
    return Run();
  }
  absl::Status Send(absl::Span<const float> samples) {
    constexpr size_t kChunk = 1600;
    for (size_t at = 0; at < samples.size(); at += kChunk) {
      v1::ListenRequest request;
      *request.mutable_audio() = Pcm(samples.subspan(at, kChunk)).content();
      RETURN_IF_ERROR(Send(request));
    }
    return absl::OkStatus();
  }
  absl::Status Play(v1::Role role, bool playing) {
    v1::ListenRequest request;
    request.mutable_playback()->set_role(role);
    request.mutable_playback()->set_playing(playing);
    return Send(request);
  }
  absl::Status Transcribe(std::string_view text, absl::Duration start, absl::Duration end) {
    v1::ListenRequest request;
    v1::Transcript& transcript = *request.mutable_transcript();
    transcript.set_text(text);
    transcript.set_speaker("Caller 7");
    *transcript.mutable_start_offset() = ToProto(start);
    *transcript.mutable_end_offset() = ToProto(end);
    return Send(request);
  }
  absl::Status EndTurn(bool query = false) {
    v1::ListenRequest request;
    request.mutable_end_of_turn()->set_id("mark");
    request.mutable_end_of_turn()->set_query(query);
    return Send(request);
  }
  absl::Status Call(void (ListenStream::*event)()) {
    (*stream_.*event)();
    return Run();
  }
  absl::Status Finish() { return Call(&ListenStream::Finish); }

  const std::vector<v1::ListenResponse>& replies() const { return replies_; }
  std::vector<std::string> StoredIds() const {
    std::vector<std::string> ids;
    for (const v1::ListenResponse& reply : replies_) {
      if (reply.has_stored()) ids.push_back(reply.stored().record().id());
    }
    return ids;
  }
  const v1::ListenProgress& progress() const {
    return std::find_if(replies_.rbegin(), replies_.rend(),
                        std::mem_fn(&v1::ListenResponse::has_progress))
        ->progress();
  }
  absl::Duration durable() const { return FromProto(progress().durable_offset()); }

 private:
  absl::Status Run() {
    for (bool more = true; more;) {
      ASSIGN_OR_RETURN(more, stream_->Step(replies_));
    }
    return absl::OkStatus();
  }

  std::unique_ptr<ListenStream> stream_;
  std::vector<v1::ListenResponse> replies_;
};

v1::ListenStart Start(std::string_view id = "kitchen-1") {
  v1::ListenStart start;
  start.set_space(kSpace);
  start.set_stream_id(id);
  start.set_device(id);
  *start.mutable_format() = Pcm({}).format();
  *start.mutable_start_time() = ToProto(kMorning);
  return start;
}

v1::ListenRequest OpusPackets(const Samples& samples, int packet_ms, absl::Duration offset) {
  const std::unique_ptr<OpusEncoder, decltype(&opus_encoder_destroy)> encoder(
      opus_encoder_create(kTimelineRateHz, 1, OPUS_APPLICATION_VOIP, nullptr),
      opus_encoder_destroy);
  const int size = packet_ms * kTimelineRateHz / 1000;
  v1::ListenRequest request;
  for (size_t at = 0; at + size <= samples.size(); at += size) {
    unsigned char bytes[1500];
    const int count = opus_encode_float(encoder.get(), &samples[at], size, bytes, sizeof(bytes));
    request.mutable_audio()->add_packets()->set_data(std::string(bytes, bytes + count));
  }
  *request.mutable_audio()->mutable_packets(0)->mutable_offset() = ToProto(offset);
  return request;
}

double SecondsIn(const v1::Record& record) {
  return absl::ToDoubleSeconds(FromProto(record.capture_time()) - kMorning);
}

using ListenTest = IngestFixture;

TEST_F(ListenTest, RecordsComeBackWhileTheStreamIsOpen) {
  Connection live(*ingest_, Start());
  const Samples audio = Join({Clip("ada-1"), Silence(2)});
  ASSERT_OK(live.Send(audio));
  ASSERT_THAT(Speech(), SizeIs(1));
  EXPECT_THAT(Speech()[0].text(), HasSubstr("behind the garage"));
  EXPECT_THAT(live.StoredIds(), ElementsAre(Speech()[0].id()));
  EXPECT_TRUE(live.replies()[0].has_progress());
  EXPECT_EQ(live.replies()[1].transcript().text(), Speech()[0].text());

  ASSERT_OK(live.Finish());
  EXPECT_TRUE(live.replies().back().has_progress());
  EXPECT_EQ(live.durable(), LengthOf(audio));
  const SpaceView view = space().Read().value();
  ASSERT_THAT(view->listening(), SizeIs(1));
  const stored::Listening& span = view->listening().begin()->second;
  EXPECT_EQ(span.end_time_us() - span.start_time_us(), absl::ToInt64Microseconds(LengthOf(audio)));
}

TEST_F(ListenTest, ZerosFanAndMusicGiveNoWordsButAQuietThankYouSurvives) {
  Samples fan = Silence(60);
  Samples music = Silence(60);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::normal_distribution<float> noise(0, 0.01F);
  for (size_t i = 1; i < fan.size(); ++i) {
    const double time = static_cast<double>(i) / kTimelineRateHz;
    fan[i] = 0.95F * fan[i - 1] + noise(random);
    const double pitch = 220 * std::exp2(static_cast<int>(time * 2) * 5 % 12 / 12.0);
    for (const double partial : {1.0, 1.26, 1.5, 2.0, 3.0}) {
      music[i] += 0.05 / partial * std::exp(-3 * std::fmod(time, 0.5)) *
                  std::sin(2 * std::numbers::pi * pitch * partial * time);
    }
  }
  Connection live(*ingest_, Start());
  ASSERT_OK(live.Send(Join({Silence(120), fan, music, Silence(5)})));
  EXPECT_THAT(Speech(), IsEmpty());
  ASSERT_OK(live.Send(Join({Clip("thank-you", 0.01F), Silence(1)})));
  ASSERT_OK(live.Finish());
  ASSERT_THAT(Speech(), SizeIs(1));
  EXPECT_THAT(Speech()[0].text(), HasSubstr("hank you"));
  EXPECT_EQ(VoiceCount(), 0);
}

TEST_F(ListenTest, SpeechAfterAGapOfAnyLengthKeepsItsTime) {
  v1::ListenStart start = Start();
  start.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_PACKETS);
  Connection live(*ingest_, start);
  // The last lies past 2^31 samples.
  const absl::Duration offsets[] = {{}, absl::Seconds(34), absl::Hours(10), absl::Hours(40)};
  const int packet_ms[] = {20, 10, 60, 20};
  for (int i = 0; i < 4; ++i)
    ASSERT_OK(live.Send(OpusPackets(Clip("dov-1"), packet_ms[i], offsets[i])));
  ASSERT_OK(live.Finish());
  const std::vector<v1::Record> speech = Speech();
  ASSERT_THAT(speech, SizeIs(4));
  for (int i = 0; i < 4; ++i) {
    EXPECT_NEAR(SecondsIn(speech[i]) - SecondsIn(speech[0]), absl::ToDoubleSeconds(offsets[i]),
                0.1);
  }
  EXPECT_EQ(speech[0].session(), speech[1].session());
  EXPECT_NE(speech[1].session(), speech[2].session());
}

TEST_F(ListenTest, AResentOverlapIsStoredOnceAndARealRepeatIsKept) {
  const Samples first = Join({Clip("ada-1"), Silence(3)});
  const Samples all = Join({first, Clip("ada-1"), Silence(1)});
  {
    Connection dropped(*ingest_, Start());
    ASSERT_OK(dropped.Send(absl::MakeConstSpan(all).first(first.size() + 2 * kTimelineRateHz)));
    EXPECT_GT(dropped.durable(), absl::ZeroDuration());
    EXPECT_LT(dropped.durable(), LengthOf(first));
  }
  ASSERT_THAT(Speech(), SizeIs(1));
  const v1::Record before = Speech()[0];
  Restart();

  v1::ListenStart start = Start();
  *start.mutable_offset() = ToProto(absl::Seconds(1));
  *start.mutable_start_time() = ToProto(kMorning + absl::Hours(1));
  Connection resumed(*ingest_, start);
  ASSERT_OK(resumed.Send(absl::MakeConstSpan(all).subspan(kTimelineRateHz)));
  ASSERT_OK(resumed.Finish());
  const std::vector<v1::Record> speech = Speech();
  ASSERT_THAT(speech, SizeIs(2));
  EXPECT_EQ(speech[0].id(), before.id());
  EXPECT_EQ(speech[1].text(), before.text());
  EXPECT_EQ(speech[1].session(), before.session());
  EXPECT_NEAR(SecondsIn(speech[1]) - SecondsIn(before), absl::ToDoubleSeconds(LengthOf(first)),
              0.1);
}

TEST_F(ListenTest, TheNewestConnectionOfAStreamWins) {
  Connection older(*ingest_, Start());
  ASSERT_OK(older.Send(Clip("ada-1")));
  Connection newer(*ingest_, Start());
  EXPECT_THAT(older.Finish(), FailsWith(absl::StatusCode::kAborted, "newer connection"));
  ASSERT_OK(newer.Send(Clip("ada-1")));
  ASSERT_OK(newer.Finish());
  EXPECT_THAT(Speech(), SizeIs(1));
}

TEST_F(ListenTest, ARepeatedFileGivesTheSameRecordsLessTheForgotten) {
  v1::ListenStart start = Start();
  start.set_source_digest("digest");
  const Samples audio = Join({Clip("ada-1"), Silence(2), Clip("dov-1")});
  const auto upload = [&] {
    Connection file(*ingest_, start);
    EXPECT_OK(file.Send(audio));
    EXPECT_OK(file.Finish());
    EXPECT_EQ(FromProto(file.progress().decoded_offset()), LengthOf(audio));
    return std::pair(file.StoredIds(), file.progress().forgotten_count());
  };
  const auto first = upload();
  ASSERT_THAT(first.first, SizeIs(2));
  EXPECT_EQ(upload(), first);
  EXPECT_EQ(ingest_->counters().utterances, 2);

  Forget(Speech()[0]);
  EXPECT_EQ(upload(), std::pair(std::vector{first.first[1]}, 1));
  start.set_include_forgotten(true);
  EXPECT_EQ(upload().second, 0);
  ASSERT_THAT(Speech(), SizeIs(2));
  EXPECT_THAT(Speech()[0].text(), HasSubstr("garage"));

  start.set_source_digest("another");
  EXPECT_THAT(ingest_->Open(start, {}), FailsWith(absl::StatusCode::kAlreadyExists, "kitchen-1"));
}

TEST_F(ListenTest, TheAssistantsEchoIsCreditedToNoOneOnAnyDevice) {
  Enroll("Ada", "ada");
  Connection speaker(*ingest_, Start("speaker"));
  Connection other(*ingest_, Start("hall"));
  // The person and the assistant have one voice, and only a breath between them.
  const Samples parts[] = {Clip("ada-1"), Clip("ada-2"), Clip("ada-3")};
  for (int i = 0; i < 3; ++i) {
    ASSERT_OK(speaker.Play(v1::ROLE_ASSISTANT, i == 1));
    ASSERT_OK(speaker.Send(Silence(absl::ToDoubleSeconds(LengthOf(parts[i])))));
    ASSERT_OK(other.Send(parts[i]));
  }
  ASSERT_OK(other.Finish());
  const std::vector<v1::Record> speech = Speech();
  ASSERT_THAT(speech, SizeIs(3));
  EXPECT_EQ(speech[0].speaker().name(), "Ada");
  EXPECT_EQ(speech[1].role(), v1::ROLE_ASSISTANT);
  EXPECT_THAT(speech[1].text(), HasSubstr("Wednesday"));
  EXPECT_FALSE(speech[1].has_speaker());
  EXPECT_EQ(speech[2].speaker().name(), "Ada");
}

TEST_F(ListenTest, WhileMediaPlaysOnlyNamedVoicesArePeople) {
  Enroll("Ada", "ada");
  Connection live(*ingest_, Start());
  ASSERT_OK(live.Play(v1::ROLE_MEDIA, true));
  ASSERT_OK(live.Send(Join({Clip("emil-1"), Silence(2), Clip("ada-1")})));
  ASSERT_OK(live.Finish());
  ASSERT_THAT(Speech(), SizeIs(2));
  EXPECT_EQ(Speech()[0].role(), v1::ROLE_MEDIA);
  EXPECT_EQ(Speech()[1].speaker().name(), "Ada");
  EXPECT_EQ(VoiceCount(), 1);
}

TEST_F(ListenTest, AClientsTranscriptMayComeBeforeOrAfterItsAudioOrItsMark) {
  v1::ListenStart start = Start();
  start.set_client_transcribes(true);
  Connection live(*ingest_, start);
  const Samples audio = Join({Clip("dov-1"), Silence(2)});
  const absl::Duration length = LengthOf(audio);
  ASSERT_OK(live.Transcribe("before", absl::ZeroDuration(), length));
  ASSERT_OK(live.Send(Join({audio, audio})));
  ASSERT_OK(live.Transcribe("after", length, 2 * length));
  ASSERT_OK(live.Send(audio));
  ASSERT_OK(live.EndTurn());
  EXPECT_THAT(live.replies().back().end_of_turn().record_ids(), SizeIs(3));
  ASSERT_OK(live.Transcribe("late", 2 * length, 3 * length));
  ASSERT_OK(live.Finish());

  std::vector<std::string> texts;
  for (const v1::Record& record : Speech()) {
    texts.push_back(record.text());
    EXPECT_EQ(record.speaker().name(), "Caller 7");
    EXPECT_GT(record.prosody().pitch_hz(), 0);
  }
  EXPECT_THAT(texts, ElementsAre("before", "after", "late"));
  EXPECT_EQ(ingest_->counters().utterances, 0);
}

TEST_F(ListenTest, AnEndOfTurnIsAcknowledgedWithItsRecordAndMayMarkAQuery) {
  Connection live(*ingest_, Start());
  ASSERT_OK(live.Send(Join({Clip("ada-1"), Silence(5), Clip("question-canoe"), Silence(2)})));
  ASSERT_OK(live.EndTurn(/*query=*/true));
  ASSERT_OK(live.Play(v1::ROLE_ASSISTANT, true));
  ASSERT_OK(live.Send(Clip("bea-1")));
  ASSERT_OK(live.EndTurn());
  const std::vector<v1::Record> speech = Speech();
  ASSERT_THAT(speech, SizeIs(3));
  EXPECT_THAT(live.replies().back().end_of_turn().record_ids(), ElementsAre(speech[2].id()));
  EXPECT_FALSE(speech[0].query());
  EXPECT_TRUE(speech[1].query());
  EXPECT_TRUE(speech[2].query());
}

TEST_F(ListenTest, AClientThatSendsNoSilenceStillGetsItsRecord) {
  Connection live(*ingest_, Start());
  ASSERT_OK(live.Send(Join({Clip("thank-you"), Silence(0.6)})));
  EXPECT_THAT(Speech(), IsEmpty());
  ASSERT_OK(live.Call(&ListenStream::Stall));
  EXPECT_THAT(Speech(), SizeIs(1));
}

TEST_F(ListenTest, ACutContainerIsAnErrorUnlessTheDaemonEndsTheStream) {
  v1::ListenStart start = Start();
  start.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_CONTAINER);
  const std::string file = EncodeOggOpus(Join({Clip("ada-1"), Clip("ada-2")})).value();
  v1::ListenRequest request;
  request.mutable_audio()->set_data(file.substr(0, file.size() * 3 / 4));
  Connection cut(*ingest_, start);
  ASSERT_OK(cut.Send(request));
  EXPECT_EQ(cut.Finish().code(), absl::StatusCode::kInvalidArgument);
  Connection drained(*ingest_, start);
  ASSERT_OK(drained.Send(request));
  ASSERT_OK(drained.Call(&ListenStream::Drain));
  EXPECT_THAT(Speech().at(0).text(), HasSubstr("garage"));
}

TEST_F(ListenTest, MalformedMessagesAreRefusedByName) {
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  Connection live(*ingest_, Start());
  EXPECT_THAT(live.Play(v1::ROLE_PERSON, true), FailsWith(kInvalid, "playback.role"));
  EXPECT_THAT(live.Transcribe("hi", {}, absl::Seconds(1)),
              FailsWith(kInvalid, "client_transcribes"));
  EXPECT_THAT(live.Transcribe("hi", absl::Seconds(1), {}), FailsWith(kInvalid, "end_offset"));
  v1::ListenStart start = Start();
  start.mutable_offset()->set_seconds(-1);
  EXPECT_THAT(ingest_->Open(start, {}), FailsWith(kInvalid, "offset"));
}

}  // namespace
}  // namespace earwitness::testing
