#include "server/ingest/ingest.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "models/prosody/prosody.h"
#include "proto/support/status_macros.h"
#include "server/ingest/common/context.h"
#include "server/ingest/common/limits.h"
#include "server/ingest/hearing/speech_finder.h"
#include "server/ingest/hearing/utterance.h"
#include "server/ingest/stream/listen_stream.h"
#include "server/ingest/turn_hearing.h"
#include "server/ingest/turn_import.h"
#include "server/sounds/sound_listener.h"
#include "server/speakers/attributor.h"
#include "server/speakers/people.h"
#include "server/speakers/voice_changes.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

using Clips = google::protobuf::RepeatedPtrField<v1::Audio>;

constexpr int64_t kLeastEnrolment = Millis(2000);
// Enrolment speech is read in spans of about this length, like the utterances that it will meet.
constexpr int64_t kEnrolmentSpan = Millis(4000);
constexpr int64_t kLongestPauseInEnrolment = Millis(200);

// Calls `use` with the samples of each clip, within the limits for a call.
absl::Status ForEachClip(const Clips& clips,
                         absl::FunctionRef<absl::Status(absl::Span<const float>)> use) {
  if (clips.empty() || clips.size() > kMaxClips) {
    return absl::InvalidArgumentError(
        absl::StrCat(clips.size(), " clips were given; give from 1 to ", kMaxClips));
  }
  absl::Duration total;
  for (int i = 0; i < clips.size(); ++i) {
    const std::string where = absl::StrCat("clips[", i, "]");
    const absl::StatusOr<std::vector<float>> samples = DecodeClip(clips[i], kMaxClipsAudio);
    RETURN_IF_ERROR(At(where, samples.status()));
    total += SamplesToDuration(std::ssize(*samples));
    if (total > kMaxClipsAudio) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the clips last over ", absl::FormatDuration(kMaxClipsAudio), " in all; give fewer"));
    }
    RETURN_IF_ERROR(At(where, use(*samples)));
  }
  return absl::OkStatus();
}

absl::Status FindSpeech(absl::Span<const float> samples, SpeechFinder& finder) {
  // In seconds, which bounds the detector's memory.
  for (size_t begin = 0; begin < samples.size(); begin += kTimelineRateHz) {
    RETURN_IF_ERROR(finder.Push(begin, samples.subspan(begin, kTimelineRateHz)));
  }
  return finder.Cut();
}

// Adds the voiceprints and the usual voice in one clip to `voice`, and its speech to `speech`.
absl::Status LearnClip(const Models& models, absl::Span<const float> samples, stored::Voice& voice,
                       int64_t& speech) {
  SpeechFinder finder(models.voice_detector(), kTurnPauses, 0);
  RETURN_IF_ERROR(FindSpeech(samples, finder));
  const Tape& tape = finder.tape();
  const VoiceEncoder& encoder = models.voice_encoder();
  for (const Segment& segment : finder.segmenter().ended()) {
    const std::vector<float> voiced = WithoutPauses(tape, segment.speech, kLongestPauseInEnrolment);
    const int64_t size = std::ssize(voiced);
    if (size < kLeastEnrolment / 2 || IsFaint(tape, segment.speech)) continue;
    speech += size;
    const int64_t spans = std::max<int64_t>(1, (size + kEnrolmentSpan / 2) / kEnrolmentSpan);
    for (int64_t i = 0; i < spans && voice.voiceprints_size() < kMaxVoiceprints; ++i) {
      ASSIGN_OR_RETURN(
          const std::vector<float> values,
          encoder.Embed(absl::MakeConstSpan(voiced).subspan(i * size / spans, size / spans)));
      *voice.add_voiceprints() = Quantize(encoder.model_id(), values);
    }
    const std::vector<float> measures =
        prosody::Measure(tape.Samples(segment.padded), "", tape.Chances(segment.padded));
    stored::Prosody& usual = *voice.add_usual_voice();
    usual.set_version(prosody::kVersion);
    usual.mutable_measures()->Assign(measures.begin(), measures.end());
  }
  return absl::OkStatus();
}

const stored::TaughtSound* FindTaught(const SpaceIndex& index, std::string_view name) {
  for (const auto& [id, sound] : index.taught_sounds()) {
    if (FoldName(sound.name()) == FoldName(name)) return &sound;
  }
  return nullptr;
}

}  // namespace

Ingest::Ingest(Store& store, const Models& models, Options options)
    : context_(new IngestContext{
          .store = store,
          .models = models,
          .second_recognizer = options.second_opinion ? models.second_recognizer() : nullptr,
          .overloaded = std::move(options.overloaded),
          .sound_threshold = options.sound_threshold.value_or(SoundListener::kDefaultThreshold)}) {}

Ingest::~Ingest() = default;

absl::StatusOr<std::unique_ptr<ListenStream>> Ingest::Open(const v1::ListenStart& start,
                                                           Visibility visibility) {
  return OpenListenStream(*context_, start, visibility);
}

std::unique_ptr<TurnImport> Ingest::AddTurns(v1::AddTurnsRequest request, Visibility visibility) {
  return NewTurnImport(*context_, std::move(request), visibility);
}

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

absl::StatusOr<v1::TaughtSound> Ingest::Teach(std::string_view space_name,
                                              std::string_view time_zone, std::string_view name,
                                              const Clips& clips) {
  RETURN_IF_ERROR(CheckName(name));
  Store& store = context_->store;
  stored::TaughtSound sound;
  sound.set_name(absl::StripAsciiWhitespace(name));
  {
    ASSIGN_OR_RETURN(const SpaceView view, store.Read(space_name));
    if (const stored::TaughtSound* known = FindTaught(*view, name)) sound = *known;
  }
  const stored::TaughtSound before = sound;
  RETURN_IF_ERROR(ForEachClip(clips, [&](absl::Span<const float> samples) {
    return TeachSound(context_->models.sound_tagger(), samples, sound);
  }));

  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.FindOrCreate(space_name, time_zone));
  const auto make = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    const stored::TaughtSound* known = FindTaught(*view, name);
    if (known == nullptr
            ? before.id() != 0
            : known->id() != before.id() || known->clip_count() != before.clip_count()) {
      return absl::AbortedError("another call changed this sound meanwhile; teach it again");
    }
    if (known == nullptr && view->taught_sounds().size() >= kMaxTaughtSounds) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the space has its limit of ", kMaxTaughtSounds, " taught sounds; delete one first"));
    }
    if (known == nullptr) sound.set_id(store.NewId());
    stored::Change change;
    *change.add_put_sounds() = sound;
    return change;
  };
  RETURN_IF_ERROR(space->Write(make).status());
  v1::TaughtSound taught;
  taught.set_name(sound.name());
  taught.set_clip_count(sound.clip_count());
  return taught;
}

absl::StatusOr<HeardClip> Ingest::HearClip(const v1::Audio& audio, std::string_view space,
                                           Kinds kinds) {
  const Models& models = context_->models;
  ASSIGN_OR_RETURN(const std::vector<float> samples, DecodeClip(audio, kMaxQuestionAudio));
  std::optional<SpaceNotes> notes;
  {
    ASSIGN_OR_RETURN(const SpaceView view, context_->store.Read(space));
    notes.emplace(*view, models.voice_encoder().model_id());
  }
  notes->wants_voice = kinds.voice;
  notes->policy.clear_delivery();

  HeardClip clip;
  if (kinds.sound) {
    ASSIGN_OR_RETURN(clip.sound, EmbedSound(models.sound_tagger(), samples));
  }
  if (!kinds.words && !kinds.voice && !kinds.prosody) return clip;
  SpeechFinder finder(models.voice_detector(), kTurnPauses, 0);
  RETURN_IF_ERROR(FindSpeech(samples, finder));
  UtteranceEar ear(*context_, *notes, finder.tape());
  for (const Segment& segment : finder.segmenter().ended()) {
    ASSIGN_OR_RETURN(std::vector<Utterance> heard, ear.Separate({segment}, /*split=*/false));
    if (heard.empty()) continue;
    Draft draft;
    if (kinds.words) {
      ASSIGN_OR_RETURN(const bool has_words, ear.HearWords(heard[0], draft));
      if (!has_words) continue;
      absl::StrAppend(&clip.text, clip.text.empty() ? "" : " ", draft.record.text());
    }
    RETURN_IF_ERROR(ear.HearVoice(heard[0], draft));
    // The longest utterance stands for the clip.
    if (draft.clues.speech <= clip.speech) continue;
    clip.speech = draft.clues.speech;
    clip.voice = draft.record.voice_embedding();
    if (kinds.prosody) clip.prosody = draft.record.prosody_embedding();
  }
  return clip;
}

Ingest::Counters Ingest::counters() const {
  const Meters& meters = context_->meters;
  Counters counters = {.utterances = meters.utterances,
                       .second_opinions = meters.second_opinions,
                       .shed_second_opinions = meters.shed_second_opinions,
                       .records = meters.records,
                       .audio = SamplesToDuration(meters.samples)};
  for (size_t i = 0; i < kStageNames.size(); ++i) {
    counters.stages.push_back({kStageNames[i], absl::Nanoseconds(meters.stage_cpu_ns[i].load())});
  }
  return counters;
}

}  // namespace earwitness
