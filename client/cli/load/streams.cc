#include <algorithm>
#include <thread>
#include <utility>

#include "client/cli/load/traffic.h"
#include "client/cpp/digest.h"
#include "client/cpp/opus_encoder.h"
#include "proto/support/proto_time.h"

namespace earwitness::load {
namespace {

// Long enough for the daemon to end an utterance.
constexpr absl::Duration kShortestPause = absl::Milliseconds(900);
// Flat out, a stream runs at most this far ahead of the daemon's last word, or gRPC's buffers would
// take in many minutes. The daemon reports at least every 30 s of audio.
constexpr absl::Duration kWindow = absl::Seconds(35);
// Flat out, audio outruns the clock, so it is dated well back.
constexpr absl::Duration kFlatOutHeadStart = absl::Hours(48);
constexpr absl::Duration kPauseAfterError = absl::Seconds(1);
constexpr absl::Duration kWatchInterval = absl::Milliseconds(250);
constexpr int kTurnsPerConversation = 3;

// One `Listen` call, paced and measured. It never resumes, so that every failure shows.
class Stream {
 public:
  Stream(Field& field, const Client& client, std::string space)
      : field_(field), space_(std::move(space)), call_(client.ListenIn(space_)) {
    const std::string name = field_.LatencyName(kOpenStream, space_);
    v1::ListenRequest request;
    v1::ListenStart& start = *request.mutable_start();
    start.set_space(space_);
    start.set_stream_id(RandomId());
    start.set_session(start.stream_id());
    start.set_device(kDevice);
    start.set_client_transcribes(!hub());
    start.mutable_format()->set_encoding(v1::AudioFormat::ENCODING_OPUS_PACKETS);
    if (field_.options.flat_out) *start.mutable_start_time() = ToProto(zero_ - kFlatOutHeadStart);
    reader_ = std::thread(&Stream::Read, this);
    watcher_ = std::thread(&Stream::Watch, this);
    open_ = call_->Write(request) && Await([this] { return replies_ > 0; });
    if (open_) field_.tally.AddLatency(name, absl::Now() - zero_);
    const absl::MutexLock lock(mutex_);
    zero_ = absl::Now();
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  ~Stream() {
    {
      const absl::MutexLock lock(mutex_);
      closing_ = true;
    }
    call_->WritesDone();
    reader_.join();
    watcher_.join();
    const absl::Status status = call_->Finish();
    field_.tally.Check(stalled_ ? absl::DeadlineExceededError("a stream stalled") : status);
  }

  // Each of these returns false once the stream or the step has ended.
  bool Speak(const Packets& packets) { return Play(packets, std::ssize(packets), true); }
  bool Pause(absl::Duration length) {
    return Play(field_.speech.room, length / kOpusPacketDuration, false);
  }

  // Supplies the words of the audio since `begin`, and waits until they are searchable.
  bool EndTurn(absl::Duration begin, const std::string& text) {
    v1::ListenRequest transcript;
    *transcript.mutable_transcript()->mutable_start_offset() = ToProto(begin);
    *transcript.mutable_transcript()->mutable_end_offset() = ToProto(sent_);
    transcript.mutable_transcript()->set_text(text);
    v1::ListenRequest mark;
    mark.mutable_end_of_turn()->set_id(RandomId());
    const absl::Time due = field_.options.flat_out ? absl::Now() : zero_ + sent_;
    ++turns_ended_;
    open_ = call_->Write(transcript) && call_->Write(mark) &&
            Await([this] { return turns_acknowledged_ == turns_ended_; });
    if (open_) field_.tally.AddLatency(kTurnEndToSearchable, absl::Now() - due);
    return open_;
  }

  // The time since the last audio was spent on purpose, and is no lateness of the next.
  void ResetPace() {
    const absl::MutexLock lock(mutex_);
    zero_ = absl::Now() - sent_;
  }

  absl::Duration sent() const { return sent_; }
  bool open() const { return open_; }

 private:
  bool hub() const { return field_.options.scenario == Scenario::kHub; }

  // Returns false if the call ends first.
  bool Await(const std::function<bool()>& ready) {
    const auto done = [&] { return ended_ || ready(); };
    const absl::MutexLock lock(mutex_, absl::Condition(&done));
    return !ended_;
  }

  bool Play(const Packets& packets, int64_t count, bool is_speech) {
    const int64_t per_chunk = field_.options.chunk / kOpusPacketDuration;
    for (int64_t first = 0; open_ && first < count; first += per_chunk) {
      v1::ListenRequest request;
      for (int64_t i = first; i < std::min(count, first + per_chunk); ++i) {
        request.mutable_audio()->add_packets()->set_data(packets[i % packets.size()]);
      }
      const absl::Duration length = request.audio().packets_size() * kOpusPacketDuration;
      if (!(field_.options.flat_out ? SendNow(request) : SendAt(zero_ + sent_ + length, request))) {
        return false;
      }
      sent_ += length;
      if (is_speech) field_.tally.AddAudio(absl::ZeroDuration(), length);
    }
    return open_ && !field_.Over();
  }

  bool SendNow(const v1::ListenRequest& request) {
    if (field_.Over()) return false;
    open_ = Await([this] { return sent_ - heard_ < kWindow; }) && call_->Write(request);
    return open_;
  }

  bool SendAt(absl::Time due, const v1::ListenRequest& request) {
    const absl::Time free = absl::Now();
    if (free >= field_.end || !field_.SleepUntil(due)) return false;
    const absl::Time woke = absl::Now();
    open_ = call_->Write(request);
    // Time blocked in writes is the daemon's doing, and carries over until the stream catches up.
    held_up_ =
        std::min(held_up_, std::max(free - due, absl::ZeroDuration())) + (absl::Now() - woke);
    field_.tally.AddLag(woke - std::max(due, free), held_up_);
    return open_;
  }

  void Read() {
    absl::Duration decoded;
    for (v1::ListenResponse reply; call_->Read(reply);) {
      const absl::Time now = absl::Now();
      const absl::MutexLock lock(mutex_);
      ++replies_;
      if (reply.has_end_of_turn()) ++turns_acknowledged_;
      if (reply.has_progress()) {
        const absl::Duration offset = FromProto(reply.progress().decoded_offset());
        field_.tally.AddAudio(offset - std::exchange(decoded, offset), absl::ZeroDuration());
        heard_ = std::max(heard_, offset);
      }
      if (reply.has_stored()) Stored(reply.stored(), now);
    }
    const absl::MutexLock lock(mutex_);
    ended_ = true;
  }

  void Stored(const v1::StoredRecord& stored, absl::Time now) {
    field_.ledger.Acknowledge(space_, stored.record().id());
    field_.tally.AddRecord();
    heard_ = std::max(heard_, FromProto(stored.detected_offset()));
    if (!hub() || field_.options.flat_out || stored.record().role() == v1::ROLE_UNSPECIFIED) return;
    // An utterance that only the stream's end cut off had no end to detect.
    if (closing_ && FromProto(stored.detected_offset()) >= sent_) return;
    field_.tally.AddLatency(kSpeechEndToRecord, now - (zero_ + FromProto(stored.end_offset())));
    field_.tally.AddLatency(kDetectedEndToRecord,
                            now - (zero_ + FromProto(stored.detected_offset())));
  }

  // A write or a read can block for as long as the daemon does.
  void Watch() {
    const absl::MutexLock lock(mutex_);
    while (!mutex_.AwaitWithTimeout(absl::Condition(&ended_), kWatchInterval)) {
      if (!field_.abandon.HasBeenNotified()) continue;
      stalled_ = true;
      call_->Cancel();
    }
  }

  Field& field_;
  const std::string space_;
  const std::unique_ptr<ListenCall> call_;

  // The sending thread's own. The reader sees `sent_` only once `closing_` is set.
  bool open_ = false;
  absl::Duration sent_;
  absl::Duration held_up_;
  int turns_ended_ = 0;

  // Guards the rest. Only the sending thread writes `zero_`, so it may read that unlocked.
  absl::Mutex mutex_;
  // When offset zero was captured.
  absl::Time zero_ = absl::Now();
  absl::Duration heard_;
  int64_t replies_ = 0;
  int turns_acknowledged_ = 0;
  bool closing_ = false;
  bool ended_ = false;
  bool stalled_ = false;

  std::thread reader_;
  std::thread watcher_;
};

// The pause after an utterance that gives the share of talk, on average.
absl::Duration PauseAfter(const Packets& utterance, double talk, Random& random) {
  const absl::Duration mean = std::ssize(utterance) * kOpusPacketDuration * (1 / talk - 1);
  return std::max(kShortestPause, mean * std::uniform_real_distribution(0.5, 1.5)(random));
}

// Streams start at different points of their cycle, or they would all speak at once.
absl::Duration FirstPause(const Field& field, Random& random) {
  if (field.options.flat_out) return absl::ZeroDuration();
  const Packets& utterance = Pick(field.speech.utterances, random);
  return std::ssize(utterance) * kOpusPacketDuration / field.options.talk *
         std::uniform_real_distribution()(random);
}

// Each returns whether its stream lasted as long as it was meant to.
bool RunHubStream(Field& field, const Client& client, int number, Random& random) {
  Stream stream(field, client, field.spaces[number % field.spaces.size()]);
  const double talk = field.options.talk;
  if (talk == 0) {
    stream.Pause(absl::InfiniteDuration());
  } else if (stream.Pause(std::min(FirstPause(field, random), field.options.duration / 2))) {
    while (true) {
      const Packets& utterance = Pick(field.speech.utterances, random);
      if (!stream.Speak(utterance) || !stream.Pause(PauseAfter(utterance, talk, random))) break;
    }
  }
  return stream.open();
}

bool RunConversation(Field& field, const Client& client, Random& random) {
  v1::SearchRequest search;
  search.set_space(Pick(field.spaces, random));
  search.set_prompt_token_budget(300);
  Stream stream(field, client, search.space());
  for (int turn = 0; turn < kTurnsPerConversation; ++turn) {
    const Packets& utterance = Pick(field.speech.utterances, random);
    const absl::Duration begin = stream.sent();
    search.set_text(Statement(random));
    if (!stream.Speak(utterance) || !stream.EndTurn(begin, search.text())) break;
    const absl::Time asked = absl::Now();
    field.ledger.Touch(search.space());
    if (field.tally.Check(client.Search(search).status())) {
      field.tally.AddLatency(kTurnSearch, absl::Now() - asked);
    }
    stream.ResetPace();
    if (!stream.Pause(PauseAfter(utterance, field.options.talk, random))) break;
  }
  return stream.open();
}

}  // namespace

void RunStream(Field& field, int number) {
  const absl::StatusOr<Client> created = Client::Create(field.options.connection);
  if (!field.tally.Check(created.status())) return;
  const Client client = created->WithTimeout(kCallTimeout);
  Random random(number);
  const bool hub = field.options.scenario == Scenario::kHub;
  if (!hub) {
    field.SleepUntil(field.start + std::min(FirstPause(field, random), field.options.duration / 4));
  }
  // Less than a chunk before the end, a new stream would have nothing to send.
  while (field.SleepUntil(absl::Now()) && absl::Now() + field.options.chunk < field.end) {
    const bool lasted =
        hub ? RunHubStream(field, client, number, random) : RunConversation(field, client, random);
    if (lasted ? hub : !field.SleepUntil(absl::Now() + kPauseAfterError)) return;
  }
}

}  // namespace earwitness::load
