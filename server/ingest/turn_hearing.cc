#include "server/ingest/turn_hearing.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "proto/support/status_macros.h"
#include "server/ingest/commit/record_writer.h"
#include "server/ingest/common/limits.h"
#include "server/speakers/names.h"

namespace earwitness {
namespace {

using Labels = google::protobuf::RepeatedPtrField<std::string>;

// Trimmed, less the empty and the repeated.
std::vector<std::string> Tidy(const Labels& labels, bool lower_case) {
  std::vector<std::string> tidy;
  for (const std::string& label : labels) {
    std::string name =
        lower_case ? FoldName(label) : std::string(absl::StripAsciiWhitespace(label));
    if (!name.empty() && std::ranges::count(tidy, name) == 0) tidy.push_back(std::move(name));
  }
  return tidy;
}

}  // namespace

absl::StatusOr<std::unique_ptr<AudioDecoder>> OpenClip(const v1::Audio& audio) {
  ASSIGN_OR_RETURN(std::unique_ptr<AudioDecoder> decoder, AudioDecoder::Create(audio.format()));
  RETURN_IF_ERROR(decoder->Push(audio.content()));
  decoder->Finish();
  return decoder;
}

TurnHearing::TurnHearing(IngestContext& context, Space& space, const v1::Turn& turn,
                         std::optional<VoiceId> only_voice,
                         std::optional<std::deque<AudioBlock>> blocks)
    : context_(context),
      space_(space),
      turn_(turn),
      text_(absl::StripAsciiWhitespace(turn.text())),
      blocks_(std::move(blocks)) {
  if (!turn.has_audio()) return;
  const bool person = turn.role() != v1::ROLE_ASSISTANT && turn.role() != v1::ROLE_MEDIA;
  pipeline_.emplace(
      context, space,
      HearingPipeline::Options{.pauses = kTurnPauses,
                               .client_transcribes = !text_.empty(),
                               .transcript_wait = DurationToSamples(kMaxTranscribedAudio),
                               .one_speaker = !turn.speaker().empty() || !person,
                               .hear_sounds = Tidy(turn.sounds(), false).empty(),
                               .only_voice = only_voice},
      0);
  if (text_.empty()) return;
  v1::Transcript transcript;
  transcript.set_text(text_);
  pipeline_->AddTranscript({0, DurationToSamples(kMaxOffset)}, std::move(transcript));
}

absl::StatusOr<std::optional<AudioBlock>> TurnHearing::NextBlock() {
  if (blocks_) {
    if (blocks_->empty()) return std::nullopt;
    AudioBlock block = std::move(blocks_->front());
    blocks_->pop_front();
    return block;
  }
  const StageTimer timer(context_.meters, Stage::kDecode);
  if (decoder_ == nullptr) {
    ASSIGN_OR_RETURN(decoder_, OpenClip(turn_.audio()));
  }
  return decoder_->Next();
}

absl::Status TurnHearing::DraftText() {
  if (text_.empty()) return absl::OkStatus();
  stored::Record& record = drafts_.emplace_back().record;
  record.set_has_speech(true);
  record.set_text(text_);
  record.set_text_supplied(true);
  record.set_text_confidence(1);
  if (space_.head().settings().policy().words().off()) return absl::OkStatus();
  return EmbedText(context_, record);
}

absl::StatusOr<bool> TurnHearing::Step() {
  if (!pipeline_) {
    RETURN_IF_ERROR(DraftText());
    return false;
  }
  if (pipeline_->busy()) {
    RETURN_IF_ERROR(pipeline_->HearNext(drafts_));
  } else {
    ASSIGN_OR_RETURN(const std::optional<AudioBlock> block, NextBlock());
    decoded_ = !block;
    RETURN_IF_ERROR(block ? pipeline_->Push(*block) : pipeline_->Cut(/*last=*/true));
  }
  return !decoded_ || pipeline_->busy();
}

void TurnHearing::Supply(Draft& draft) const {
  stored::Record& record = draft.record;
  record.set_external_id(turn_.id());
  record.set_session(turn_.session());
  record.set_device(turn_.device());
  record.set_query(turn_.query());
  const bool person = turn_.role() == v1::ROLE_UNSPECIFIED || turn_.role() == v1::ROLE_PERSON;
  if (!person) {
    record.set_role(static_cast<stored::Role>(turn_.role()));
  } else if (record.has_speech()) {
    record.set_role(stored::ROLE_PERSON);
  }
  // A sound is the speaker's own, as a cough is, only where the turn holds nothing else.
  if (record.has_speech() || drafts_.size() == 1) draft.speaker = turn_.speaker();

  for (std::string& label : Tidy(turn_.delivery(), true)) {
    if (!record.has_speech()) break;
    record.set_delivery_supplied(true);
    record.add_supplied_delivery(std::move(label));
  }
  for (std::string& label : Tidy(turn_.sounds(), false)) {
    stored::Sound& sound = *record.add_sounds();
    sound.set_label(std::move(label));
    sound.set_score(1);
    sound.set_supplied(true);
  }
}

std::vector<Draft> TurnHearing::TakeDrafts(absl::Time origin) {
  const int64_t end = pipeline_ ? pipeline_->end() : 0;
  if (drafts_.empty() && !Tidy(turn_.sounds(), false).empty())
    drafts_.push_back({.range = {0, end}});
  std::ranges::stable_sort(drafts_, {}, [](const Draft& draft) { return draft.range.begin; });
  const bool future = IsFuture(context_.store, origin);
  for (Draft& draft : drafts_) {
    draft.range.end = std::max(draft.range.begin, std::min(draft.range.end, end));
    Supply(draft);
    PlaceDraft(origin, draft);
    draft.record.set_captured_in_future(future);
  }
  return std::move(drafts_);
}

}  // namespace earwitness
