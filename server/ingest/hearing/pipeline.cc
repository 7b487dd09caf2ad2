#include "server/ingest/hearing/pipeline.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/strings/ascii.h"
#include "proto/support/status_macros.h"
#include "server/ingest/common/limits.h"

namespace earwitness {
namespace {

constexpr int64_t kSoundStep = Millis(1000);
// A longer silence than a breath between words.
constexpr int64_t kLeastPause = Millis(400);
// A playback marker moves to the nearest silence within this, since markers and echoes lag.
constexpr int64_t kMarkerSlack = Millis(400);
// What is left of a segment beside a client's transcript is its own utterance from this length.
constexpr int64_t kLeastLeftOver = Millis(700);

void SetSounds(HeardSounds heard, stored::Record& record) {
  for (stored::Sound& label : heard.labels) *record.add_sounds() = std::move(label);
  for (stored::Sound& label : heard.faint) *record.add_faint_sounds() = std::move(label);
  if (!heard.embedding.data().empty()) {
    *record.mutable_sound_embedding() = std::move(heard.embedding);
  }
}

// The assistant's playback outranks media, since it never leaves a person credited.
stored::Role RoleOver(Range speech, absl::Span<const Playing> playback) {
  for (const stored::Role role : {stored::ROLE_ASSISTANT, stored::ROLE_MEDIA}) {
    int64_t overlap = 0;
    for (const Playing& playing : playback) {
      if (playing.role == role) overlap += speech.Overlap(playing.range);
    }
    if (overlap * 2 > speech.size()) return role;
  }
  return stored::ROLE_UNSPECIFIED;
}

int64_t NearestSilence(const SpeechBuffer& buffer, int64_t position) {
  const int64_t begin = position - kMarkerSlack;
  const std::vector<float> chances = buffer.Chances({begin, position + kMarkerSlack});
  int64_t best = position;
  int64_t distance = kMarkerSlack + kFrame;
  for (int64_t i = 0; i < std::ssize(chances); ++i) {
    const int64_t middle = begin + i * kFrame + kFrame / 2;
    if (chances[i] < kFaintSpeech && std::abs(middle - position) < distance) {
      best = middle;
      distance = std::abs(middle - position);
    }
  }
  return best;
}

}  // namespace

HearingPipeline::HearingPipeline(IngestContext& context, Space& space, Options options,
                                 int64_t start)
    : context_(context),
      space_(space),
      options_(std::move(options)),
      finder_(context.models.voice_detector(), options_.pauses, start),
      sounds_heard_at_(start),
      sounds_passed_(start),
      transcribed_(start) {}

absl::Status HearingPipeline::RefreshSnapshot() {
  ASSIGN_OR_RETURN(const SpaceView view, space_.Read());
  if (snapshot_ && snapshot_->sequence == view->head().sequence()) return absl::OkStatus();
  LearnedWords learned = snapshot_ ? std::move(snapshot_->learned) : LearnedWords();
  snapshot_.emplace(*view, context_.models.voice_encoder().model_id());
  if (!options_.client_transcribes) {
    snapshot_->Learn(view, context_.models.text_encoder(), options_.only_voice, std::move(learned));
  }
  if (!options_.hear_sounds || snapshot_->policy.sound().off()) {
    sounds_.reset();
  } else if (!sounds_) {
    sounds_.emplace(context_.models.sound_tagger(), context_.models.sound_separator(),
                    context_.sound_threshold);
    sounds_passed_ = end();
  }
  return absl::OkStatus();
}

absl::Status HearingPipeline::Push(const AudioBlock& block) {
  if (!snapshot_) RETURN_IF_ERROR(RefreshSnapshot());
  const StageTimer timer(context_.meters, Stage::kSegment);
  context_.meters.samples += std::ssize(block.samples);
  DropOldAudio();
  if (sounds_) sounds_->Push(block.start, block.samples);
  return finder_.Push(block.start, block.samples);
}

void HearingPipeline::DropOldAudio() {
  int64_t needed = snapshot_->policy.audio().off() ? SpeechSettled() : settled();
  // The client may yet transcribe speech that the voice detector missed.
  if (options_.client_transcribes) needed = std::min(needed, end() - options_.transcript_wait);
  finder_.buffer().DropBefore(needed);
}

void HearingPipeline::AddTranscript(Range range, v1::Transcript transcript) {
  const auto later = std::ranges::upper_bound(
      transcripts_, range.begin, {}, [](const ClientWords& words) { return words.range.begin; });
  transcripts_.insert(later, {range, std::move(transcript)});
}

absl::Status HearingPipeline::Cut(bool last) {
  const StageTimer timer(context_.meters, Stage::kSegment);
  cut_ = last ? std::numeric_limits<int64_t>::max() : end();
  flush_sounds_ = last;
  return finder_.Cut();
}

absl::Status HearingPipeline::CutIfPaused() {
  RETURN_IF_ERROR(finder_.CatchUp());
  return finder_.segmenter().pause() >= kLeastPause ? finder_.Cut() : absl::OkStatus();
}

bool HearingPipeline::TranscriptReady() const {
  if (transcripts_.empty()) return false;
  const Range range = transcripts_.front().range;
  return range.begin < cut_ || range.end <= end() ||
         end() - range.begin > DurationToSamples(kMaxTranscribedAudio);
}

bool HearingPipeline::SegmentReady() const {
  const std::deque<Segment>& segments = finder_.segmenter().ended();
  if (segments.empty()) return false;
  if (!options_.client_transcribes) return true;
  const Range speech = segments.front().speech;
  if (!transcripts_.empty() && transcripts_.front().range.begin < speech.end) return false;
  return speech.begin < cut_ || speech.end <= transcribed_ + kLeastLeftOver ||
         end() - speech.end > options_.transcript_wait;
}

bool HearingPipeline::SoundsReady() const {
  return flush_sounds_ || end() - sounds_heard_at_ >= kSoundStep;
}

bool HearingPipeline::busy() const { return TranscriptReady() || SegmentReady() || SoundsReady(); }

int64_t HearingPipeline::SpeechSettled() const {
  const Segmenter& segmenter = finder_.segmenter();
  int64_t position = segmenter.settled();
  if (!segmenter.ended().empty()) position = segmenter.ended().front().padded.begin;
  // The part of a segment that a transcript has covered is done with.
  position = std::max(position, std::min(transcribed_, end()));
  if (!transcripts_.empty()) position = std::min(position, transcripts_.front().range.begin);
  return position;
}

int64_t HearingPipeline::settled() const {
  if (cut_ > end() && !busy()) return end();
  return sounds_ ? std::min(SpeechSettled(), sounds_->settled()) : SpeechSettled();
}

absl::Status HearingPipeline::HearNext(std::vector<Draft>& drafts) {
  RETURN_IF_ERROR(RefreshSnapshot());
  // Untranscribed speech before a transcript goes first, to keep the drafts in order.
  const std::deque<Segment>& segments = finder_.segmenter().ended();
  if (SegmentReady()) return HearSegment(drafts);
  if (TranscriptReady()) {
    const bool passed_over =
        !segments.empty() && segments.front().speech.end <= transcripts_.front().range.begin;
    return passed_over ? HearSegment(drafts) : HearTranscript(drafts);
  }
  return HearSounds(drafts);
}

std::vector<Utterance> HearingPipeline::DivideByPlayback(const Segment& segment) {
  const std::vector<Playing> playback =
      options_.playback ? options_.playback(segment.speech) : std::vector<Playing>();
  std::vector<int64_t> cuts;
  for (const Playing& playing : playback) {
    for (const int64_t edge : {playing.range.begin, playing.range.end}) {
      if (edge > segment.speech.begin + kMarkerSlack && edge < segment.speech.end - kMarkerSlack) {
        cuts.push_back(NearestSilence(finder_.buffer(), edge));
      }
    }
  }
  std::ranges::sort(cuts);
  std::vector<Utterance> parts;
  for (const Segment& part : Divide(finder_.buffer(), segment, cuts)) {
    const stored::Role playing = RoleOver(part.speech, playback);
    if (!parts.empty() && parts.back().playing == playing) {
      parts.back().segment.speech.end = part.speech.end;
      parts.back().segment.padded.end = part.padded.end;
    } else {
      parts.push_back({.segment = part, .playing = playing});
    }
  }
  return parts;
}

absl::Status HearingPipeline::HearSegment(std::vector<Draft>& drafts) {
  Segment segment = finder_.segmenter().ended().front();
  finder_.segmenter().ended().pop_front();
  if (segment.speech.begin < transcribed_) {
    segment.padded.begin = transcribed_;
    segment.speech = TrimToSpeech(finder_.buffer(), {transcribed_, segment.speech.end});
    if (segment.speech.size() < kLeastLeftOver) return absl::OkStatus();
  }
  const bool transcribe = !options_.client_transcribes &&
                          (options_.always_transcribe || !snapshot_->policy.words().off());
  UtteranceAnalyzer analyzer(context_, *snapshot_, finder_.buffer());
  for (const Utterance& part : DivideByPlayback(segment)) {
    const bool split = !options_.one_speaker && part.playing != stored::ROLE_ASSISTANT;
    ASSIGN_OR_RETURN(std::vector<Utterance> utterances, analyzer.Separate(part, split));
    for (Utterance& utterance : utterances) {
      Draft draft;
      if (transcribe) {
        ASSIGN_OR_RETURN(const bool has_words, analyzer.HearWords(utterance, draft));
        if (!has_words) continue;
      }
      RETURN_IF_ERROR(Complete(utterance, draft));
      drafts.push_back(std::move(draft));
    }
  }
  return absl::OkStatus();
}

absl::Status HearingPipeline::HearTranscript(std::vector<Draft>& drafts) {
  const ClientWords words = std::move(transcripts_.front());
  transcripts_.pop_front();
  RETURN_IF_ERROR(finder_.CatchUp());
  const SpeechBuffer& buffer = finder_.buffer();
  Range audible = {std::max(words.range.begin, buffer.held().begin),
                   std::min(words.range.end, end())};
  audible.begin = std::max(audible.begin, audible.end - DurationToSamples(kMaxTranscribedAudio));
  Range speech = TrimToSpeech(buffer, audible);
  if (speech.size() <= 0) speech = audible;

  Draft draft;
  stored::Record& record = draft.record;
  record.set_text(absl::StripAsciiWhitespace(words.transcript.text()));
  record.set_text_supplied(true);
  record.set_text_confidence(words.transcript.confidence() > 0 ? words.transcript.confidence() : 1);
  record.set_external_id(words.transcript.external_id());
  record.set_query(words.transcript.query());
  draft.speaker = words.transcript.speaker();

  Utterance utterance;
  utterance.segment = {.speech = speech,
                       .padded = {std::max(audible.begin, speech.begin - Segmenter::kPadding),
                                  std::min(audible.end, speech.end + Segmenter::kPadding)},
                       .detected = end()};
  if (options_.playback) {
    const Range span = speech.size() > 0 ? speech : words.range;
    utterance.playing = RoleOver(span, options_.playback(span));
  }
  RETURN_IF_ERROR(Complete(utterance, draft));
  draft.range = words.range;
  transcribed_ = std::max(transcribed_, std::min(words.range.end, end()));
  drafts.push_back(std::move(draft));
  return absl::OkStatus();
}

absl::Status HearingPipeline::Complete(Utterance& utterance, Draft& draft) {
  const Segment& segment = utterance.segment;
  stored::Record& record = draft.record;
  record.set_has_speech(true);
  record.set_role(utterance.playing == stored::ROLE_ASSISTANT ? stored::ROLE_ASSISTANT
                                                              : stored::ROLE_PERSON);
  draft.media_playing = utterance.playing == stored::ROLE_MEDIA;
  draft.range = segment.speech;
  draft.detected = segment.detected;
  if (!snapshot_->policy.words().off()) RETURN_IF_ERROR(EmbedText(context_, record));
  if (segment.speech.size() <= 0) return absl::OkStatus();

  RETURN_IF_ERROR(
      UtteranceAnalyzer(context_, *snapshot_, finder_.buffer()).HearVoice(utterance, draft));
  const Range unheard = {std::max(segment.speech.begin, sounds_passed_), segment.speech.end};
  if (sounds_ && unheard.size() > 0) {
    const StageTimer timer(context_.meters, Stage::kSound);
    ASSIGN_OR_RETURN(HeardSounds heard,
                     sounds_->HearUtterance(unheard.begin, unheard.end, snapshot_->taught,
                                            finder_.buffer().Chances(unheard)));
    SetSounds(std::move(heard), record);
    sounds_passed_ = unheard.end;
  }
  return KeepAudio(segment.padded, draft);
}

absl::Status HearingPipeline::KeepAudio(Range range, Draft& draft) {
  if (snapshot_->policy.audio().off()) return absl::OkStatus();
  const StageTimer timer(context_.meters, Stage::kDecode);
  ASSIGN_OR_RETURN(draft.audio, EncodeOggOpus(finder_.buffer().Samples(range)));
  return absl::OkStatus();
}

absl::Status HearingPipeline::HearSounds(std::vector<Draft>& drafts) {
  sounds_heard_at_ = end();
  const bool flush = std::exchange(flush_sounds_, false);
  if (!sounds_) return absl::OkStatus();
  std::vector<SoundEvent> events;
  {
    const StageTimer timer(context_.meters, Stage::kSound);
    sounds_passed_ = std::max(sounds_passed_, flush ? end() : SpeechSettled());
    ASSIGN_OR_RETURN(events, flush ? sounds_->Flush(snapshot_->taught)
                                   : sounds_->HearUntil(sounds_passed_, snapshot_->taught));
  }
  for (SoundEvent& event : events) {
    Draft& draft = drafts.emplace_back();
    draft.range = {event.begin, event.end};
    draft.detected = end();
    SetSounds(std::move(event.sounds), draft.record);
    RETURN_IF_ERROR(KeepAudio(draft.range, draft));
  }
  return absl::OkStatus();
}

}  // namespace earwitness
