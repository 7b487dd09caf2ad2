#include "server/ingest/stream/listen_stream.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/audio/decoder.h"
#include "server/ingest/common/limits.h"
#include "server/ingest/hearing/pipeline.h"
#include "server/ingest/stream/stream_log.h"
#include "server/ingest/stream/stream_presence.h"

namespace earwitness {
namespace {

using Replies = std::vector<v1::ListenResponse>;

constexpr int64_t kAudioInStep = Millis(1000);
// With nothing to store, the durable offset and the listening span are committed this often: seldom
// enough for an SD card, and often enough for a client's buffer.
constexpr int64_t kCheckpoint = Millis(15000);
constexpr size_t kMostRecordsInTurn = 1024;

int64_t ToPosition(const google::protobuf::Duration& offset) {
  return DurationToSamples(FromProto(offset));
}

class Stream final : public ListenStream {
 public:
  Stream(IngestContext& context, const v1::ListenStart& start, std::unique_ptr<StreamLog> log,
         std::unique_ptr<AudioDecoder> decoder)
      : context_(context),
        log_(std::move(log)),
        presence_(context, log_->space_id(), log_->connection(), start.device()),
        decoder_(std::move(decoder)),
        takes_transcripts_(start.client_transcribes() || decoder_ == nullptr),
        pipeline_(context, log_->space(),
                  {.client_transcribes = takes_transcripts_,
                   .always_transcribe = start.source_digest().empty(),
                   .only_voice = log_->only_voice(),
                   .playback = [this](Range range) { return PlaybackIn(range); }},
                  log_->resume()),
        decoded_(ToPosition(start.offset())),
        checkpoint_(log_->resume()),
        transcribed_(decoded_) {}

  ~Stream() override { presence_.Close(Present()); }

  absl::Status Accept(const v1::ListenRequest& request) override {
    if (ending_ != Ending::kNone) return absl::FailedPreconditionError("the stream has ended");
    RETURN_IF_ERROR(CheckEvent(request));
    if (request.has_audio() && decoder_ == nullptr) {
      return absl::InvalidArgumentError("audio was sent, but the start message gave no format");
    }
    if (request.has_transcript() && !takes_transcripts_) {
      return absl::InvalidArgumentError(
          "a transcript was sent, but the start message did not set client_transcribes");
    }
    queue_.push_back(request);
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Step(Replies& replies) override {
    if (ended_) return false;
    RETURN_IF_ERROR(log_->CheckOwner());
    if (!std::exchange(greeted_, true)) {
      ReportProgress(replies);
    } else if (log_->replaying()) {
      RETURN_IF_ERROR(log_->Replay(replies));
    } else if (pipeline_.busy()) {
      RETURN_IF_ERROR(Hear(replies));
    } else if (mark_) {
      RETURN_IF_ERROR(Acknowledge(replies));
    } else if (decoding_) {
      RETURN_IF_ERROR(Decode());
    } else if (!queue_.empty()) {
      RETURN_IF_ERROR(Take());
    } else if (std::exchange(stalled_, false)) {
      RETURN_IF_ERROR(pipeline_.CutIfPaused());
    } else if (ending_ != Ending::kNone) {
      RETURN_IF_ERROR(End(replies));
    }
    return !ended_ && (log_->replaying() || pipeline_.busy() || mark_ || decoding_ ||
                       !queue_.empty() || stalled_ || ending_ != Ending::kNone);
  }

  void Stall() override { stalled_ = true; }
  void Finish() override { BeginToEnd(Ending::kFinish); }
  void Drain() override { BeginToEnd(Ending::kDrain); }

 private:
  enum class Ending { kNone, kFinish, kDrain };

  void BeginToEnd(Ending ending) {
    if (ending_ == Ending::kNone) ending_ = ending;
  }

  // The capture time of the stream's present. A stream with no audio keeps time by the clock.
  absl::Time Present() const {
    if (decoder_ == nullptr) return context_.store.Now();
    return log_->origin() + SamplesToDuration(decoded_);
  }

  std::vector<Playing> PlaybackIn(Range range) const {
    const absl::Time origin = log_->origin();
    const absl::Time start = origin + SamplesToDuration(range.begin);
    const absl::Time end = origin + SamplesToDuration(range.end);
    std::vector<Playing> found;
    for (const PlaybackSpan& span : presence_.Playback(start, end)) {
      found.push_back({{DurationToSamples(std::max(span.start, start) - origin),
                        DurationToSamples(std::min(span.end, end) - origin)},
                       span.role});
    }
    return found;
  }

  // Acts on the next message. The audio before it has all been decoded.
  absl::Status Take() {
    v1::ListenRequest request = std::move(queue_.front());
    queue_.pop_front();
    if (request.has_audio()) {
      if (absl::Status status = decoder_->Push(request.audio()); !status.ok()) {
        Fail(std::move(status));
        return absl::OkStatus();
      }
      decoding_ = true;
      return Decode();
    }
    if (request.has_transcript()) return TakeTranscript(std::move(*request.mutable_transcript()));
    if (request.has_end_of_turn()) {
      mark_ = request.end_of_turn();
      return pipeline_.Cut(/*last=*/false);
    }
    const v1::Playback& playback = request.playback();
    presence_.SetPlaying(
        static_cast<stored::Role>(playback.role()), playback.playing(),
        playback.has_offset() ? log_->origin() + FromProto(playback.offset()) : Present());
    return absl::OkStatus();
  }

  absl::Status TakeTranscript(v1::Transcript transcript) {
    if (pipeline_.waiting_transcripts() >= kMaxWaitingTranscripts) {
      return absl::ResourceExhaustedError(absl::StrCat(
          kMaxWaitingTranscripts, " transcripts are waiting for their audio; send it first"));
    }
    // With no offsets, it covers the audio since the transcript before.
    const int64_t present = DurationToSamples(Present() - log_->origin());
    Range range = {.end = transcript.has_end_offset() ? ToPosition(transcript.end_offset())
                                                      : std::max<int64_t>(present, 0)};
    if (transcript.has_start_offset()) {
      range.begin = ToPosition(transcript.start_offset());
      range.end = std::max(range.end, range.begin);
    } else if (transcript.has_end_offset() || decoder_ != nullptr) {
      const int64_t longest = DurationToSamples(kMaxTranscribedAudio);
      range.begin = std::clamp(transcribed_, range.end - longest, range.end);
    } else {
      range.begin = range.end;
    }
    transcribed_ = std::max(transcribed_, range.end);
    if (absl::StripAsciiWhitespace(transcript.text()).empty() || log_->IsKnown(range, true)) {
      return absl::OkStatus();
    }
    pipeline_.AddTranscript(range, std::move(transcript));
    return decoder_ == nullptr ? pipeline_.Cut(/*last=*/true) : absl::OkStatus();
  }

  // Bad audio ends the stream, once what came before it is stored.
  void Fail(absl::Status status) {
    decoding_ = false;
    queue_.clear();
    if (ending_ != Ending::kDrain) failure_ = std::move(status);
    BeginToEnd(Ending::kFinish);
    decoder_finished_ = true;
  }

  absl::Status Decode() {
    for (int64_t work = 0; work < kAudioInStep && !pipeline_.busy();) {
      absl::StatusOr<std::optional<AudioBlock>> next;
      {
        const StageTimer timer(context_.meters, Stage::kDecode);
        next = decoder_->Next();
      }
      if (!next.ok()) Fail(next.status());
      if (!next.ok() || !*next) {
        decoding_ = false;
        break;
      }
      AudioBlock& block = **next;
      const int64_t end = block.start + std::ssize(block.samples);
      if (end > DurationToSamples(kMaxOffset)) {
        Fail(absl::InvalidArgumentError("the audio's offset is past ten years; check its times"));
        break;
      }
      work += std::ssize(block.samples);
      decoded_ = end;
      if (end <= pipeline_.end()) continue;
      if (const int64_t overlap = pipeline_.end() - block.start; overlap > 0) {
        block.samples.erase(block.samples.begin(), block.samples.begin() + overlap);
        block.start += overlap;
      }
      RETURN_IF_ERROR(pipeline_.Push(block));
    }
    return absl::OkStatus();
  }

  absl::Status Hear(Replies& replies) {
    std::vector<Draft> drafts;
    RETURN_IF_ERROR(pipeline_.HearNext(drafts));
    std::erase_if(drafts, [&](const Draft& draft) {
      return log_->IsKnown(draft.range, draft.record.has_speech());
    });
    for (Draft& draft : drafts) {
      if (draft.record.text().empty() || draft.record.text_supplied()) continue;
      v1::Transcript& transcript = *replies.emplace_back().mutable_transcript();
      *transcript.mutable_start_offset() = ToProto(SamplesToDuration(draft.range.begin));
      *transcript.mutable_end_offset() = ToProto(SamplesToDuration(draft.range.end));
      transcript.set_text(draft.record.text());
      transcript.set_confidence(draft.record.text_confidence());
    }
    // The usual query is one utterance, which then needs no second write to mark it.
    if (mark_ && mark_->query() && !drafts.empty() && drafts.back().record.has_speech() &&
        !pipeline_.busy()) {
      drafts.back().record.set_query(true);
    }
    if (drafts.empty() && pipeline_.end() - checkpoint_ < kCheckpoint) return absl::OkStatus();
    return Commit(std::move(drafts), replies);
  }

  absl::Status Commit(std::vector<Draft> drafts, Replies& replies) {
    const int64_t durable_before = log_->durable();
    // Until audio comes, an offset that the client only announced is not durable.
    const bool has_heard = pipeline_.end() > log_->resume();
    checkpoint_ = pipeline_.end();
    ASSIGN_OR_RETURN(const std::vector<RecordId> speech,
                     log_->Commit(std::move(drafts), has_heard ? pipeline_.settled() : 0,
                                  has_heard ? pipeline_.end() : 0, replies));
    for (const RecordId id : speech) {
      if (std::ranges::count(turn_, id) == 0) turn_.push_back(id);
    }
    if (turn_.size() > kMostRecordsInTurn)
      turn_.erase(turn_.begin(), turn_.end() - kMostRecordsInTurn);
    if (log_->durable() > durable_before) ReportProgress(replies);
    return absl::OkStatus();
  }

  absl::Status Acknowledge(Replies& replies) {
    if (mark_->query()) RETURN_IF_ERROR(log_->MarkQuery(turn_));
    v1::TurnAcknowledgement& acknowledgement = *replies.emplace_back().mutable_end_of_turn();
    acknowledgement.set_id(mark_->id());
    for (const RecordId id : turn_) acknowledgement.add_record_ids(FormatId(id));
    turn_.clear();
    mark_.reset();
    return absl::OkStatus();
  }

  // Takes the next of the steps that end a stream: the decoder's rest, the last utterance, the last
  // commit.
  absl::Status End(Replies& replies) {
    if (decoder_ != nullptr && !std::exchange(decoder_finished_, true)) {
      decoder_->Finish();
      decoding_ = true;
      return absl::OkStatus();
    }
    if (!std::exchange(cut_, true)) return pipeline_.Cut(/*last=*/true);
    ended_ = true;
    Replies progress;
    RETURN_IF_ERROR(Commit({}, progress));
    ReportProgress(replies);
    return failure_;
  }

  void ReportProgress(Replies& replies) const {
    v1::ListenProgress& progress = *replies.emplace_back().mutable_progress();
    *progress.mutable_durable_offset() = ToProto(SamplesToDuration(log_->durable()));
    *progress.mutable_decoded_offset() = ToProto(SamplesToDuration(decoded_));
    progress.set_forgotten_count(log_->forgotten_count());
    progress.set_paused_count(log_->paused_count());
    if (decoder_ != nullptr) progress.set_damaged_count(decoder_->damaged_count());
  }

  IngestContext& context_;
  const std::unique_ptr<StreamLog> log_;
  StreamPresence presence_;
  // Null for a stream with no audio.
  const std::unique_ptr<AudioDecoder> decoder_;
  const bool takes_transcripts_;
  HearingPipeline pipeline_;
  std::deque<v1::ListenRequest> queue_;

  // Ends of the audio decoded, of the audio at the last commit, and of the last transcript.
  int64_t decoded_;
  int64_t checkpoint_;
  int64_t transcribed_;

  bool greeted_ = false;
  // The decoder may hold more.
  bool decoding_ = false;
  bool stalled_ = false;
  // The end-of-turn mark being served, and the speech records since the one before.
  std::optional<v1::EndOfTurn> mark_;
  std::vector<RecordId> turn_;

  Ending ending_ = Ending::kNone;
  absl::Status failure_;
  bool decoder_finished_ = false;
  bool cut_ = false;
  bool ended_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ListenStream>> OpenListenStream(IngestContext& context,
                                                               const v1::ListenStart& start,
                                                               Visibility visibility) {
  RETURN_IF_ERROR(CheckStart(start));
  std::unique_ptr<AudioDecoder> decoder;
  if (start.format().encoding() != v1::AudioFormat::ENCODING_UNSPECIFIED) {
    ASSIGN_OR_RETURN(decoder, AudioDecoder::Create(start.format(), ToPosition(start.offset())));
  }
  ASSIGN_OR_RETURN(std::unique_ptr<StreamLog> log, StreamLog::Open(context, start, visibility));
  return std::make_unique<Stream>(context, start, std::move(log), std::move(decoder));
}

}  // namespace earwitness
