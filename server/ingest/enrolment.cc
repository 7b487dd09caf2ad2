// Learns a person's voice from clips.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "models/prosody/prosody.h"
#include "proto/support/status_macros.h"
#include "server/ingest/clips.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/utterance.h"
#include "server/ingest/ingest.h"
#include "server/ingest/turn_hearing.h"
#include "server/speakers/attributor.h"
#include "server/speakers/names.h"
#include "server/speakers/people.h"
#include "server/speakers/voice_changes.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

constexpr int64_t kLeastEnrolment = Millis(2000);
// Enrolment speech is read in spans of about this length, like the utterances that it will meet.
constexpr int64_t kEnrolmentSpan = Millis(4000);
constexpr int64_t kLongestPauseInEnrolment = Millis(200);

// Adds the voiceprints and the usual voice in one clip to `voice`, and its speech to `speech`.
absl::Status LearnClip(const Models& models, absl::Span<const float> samples, stored::Voice& voice,
                       int64_t& speech) {
  SpeechFinder finder(models.voice_detector(), kTurnPauses, 0);
  RETURN_IF_ERROR(FindSpeech(samples, finder));
  const SpeechBuffer& buffer = finder.buffer();
  const VoiceEncoder& encoder = models.voice_encoder();
  for (const Segment& segment : finder.segmenter().ended()) {
    const std::vector<float> voiced =
        WithoutPauses(buffer, segment.speech, kLongestPauseInEnrolment);
    const int64_t size = std::ssize(voiced);
    if (size < kLeastEnrolment / 2 || IsFaint(buffer, segment.speech)) continue;
    speech += size;
    const int64_t spans = std::max<int64_t>(1, (size + kEnrolmentSpan / 2) / kEnrolmentSpan);
    for (int64_t i = 0; i < spans && voice.voiceprints_size() < kMaxVoiceprints; ++i) {
      ASSIGN_OR_RETURN(
          const std::vector<float> values,
          encoder.Embed(absl::MakeConstSpan(voiced).subspan(i * size / spans, size / spans)));
      *voice.add_voiceprints() = Quantize(encoder.model_id(), values);
    }
    const std::vector<float> measures =
        prosody::Measure(buffer.Samples(segment.padded), "", buffer.Chances(segment.padded));
    stored::Prosody& usual = *voice.add_usual_voice();
    usual.set_version(prosody::kVersion);
    usual.mutable_measures()->Assign(measures.begin(), measures.end());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Speaker> Ingest::Enroll(const v1::EnrollSpeakerRequest& request) {
  RETURN_IF_ERROR(CheckSpaceName(request.space()));
  RETURN_IF_ERROR(CheckName(request.name()));
  const Models& models = context_->models;
  stored::Voice enrolment;
  enrolment.set_name(request.name());
  int64_t speech = 0;
  RETURN_IF_ERROR(ForEachClip(request.clips(), [&](absl::Span<const float> samples) {
    return LearnClip(models, samples, enrolment, speech);
  }));
  if (speech < kLeastEnrolment) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the clips hold %.1f s of clear speech; enrolment needs %d s, and does best with 10 s",
        absl::ToDoubleSeconds(SamplesToDuration(speech)), kLeastEnrolment / kTimelineRateHz));
  }

  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space,
                   context_->store.FindOrCreate(request.space(), request.time_zone()));
  const auto make = [&](const SpaceView& view) {
    enrolment.set_id(context_->store.NewId());
    if (view->settings().policy().delivery().off()) enrolment.clear_usual_voice();
    return EnrolmentChange(view, enrolment, models.voice_encoder().thresholds());
  };
  RETURN_IF_ERROR(space->Write(make).status());
  ASSIGN_OR_RETURN(const SpaceView view, space->Read());
  const stored::Voice* voice = view->FindVoice(FindSpeaker(*view, request.name()));
  if (voice == nullptr) return absl::AbortedError("the speaker was removed while being enrolled");
  return RenderSpeaker(*view, *voice, models.voice_encoder().model_id());
}

}  // namespace earwitness
