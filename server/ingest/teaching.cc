// Learns a sound from clips.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/ingest/clips.h"
#include "server/ingest/common/context.h"
#include "server/ingest/common/limits.h"
#include "server/ingest/ingest.h"
#include "server/ingest/sample_quality.h"
#include "server/ingest/turn_hearing.h"
#include "server/sounds/sound_taught.h"
#include "server/speakers/names.h"

namespace earwitness {
namespace {

const stored::TaughtSound* FindTaught(const SpaceIndex& index, std::string_view name) {
  for (const auto& [id, sound] : index.taught_sounds()) {
    if (FoldName(sound.name()) == FoldName(name)) return &sound;
  }
  return nullptr;
}

// Several clips make up for a shorter sound.
constexpr absl::Duration kEnoughSound = absl::Seconds(1);
constexpr int kEnoughClips = 3;
// Of ESC-50's sounds, only a laugh gives the voice detector this much plain speech.
constexpr float kPlainSpeechChance = 0.9F;
constexpr int64_t kSpeechInSound = Millis(700);
// Further clips of one source seldom have lower odds than this of being it.
constexpr float kUnlikeOdds = 0.02F;

// Learns one call's clips, and says how good they were.
class SoundLesson {
 public:
  // `others` are the space's other taught sounds. `models` must outlive the lesson.
  SoundLesson(const Models& models, stored::TaughtSound sound,
              std::vector<stored::TaughtSound> others)
      : models_(models),
        clips_before_(sound.clip_count()),
        sound_(std::move(sound)),
        others_(std::move(others)) {}

  absl::Status Learn(absl::Span<const float> clip) {
    const SoundTagger& tagger = models_.sound_tagger();
    const stored::TaughtSound so_far = sound_;
    ASSIGN_OR_RETURN(const SoundSample sample, TeachSound(tagger, clip, sound_));
    meter_.AddSound(clip);
    if (sound_.clip_count() > 1 && TaughtOdds(tagger, so_far, sample) < kUnlikeOdds) {
      (so_far.clip_count() == clips_before_ ? unlike_earlier_ : mixed_) = true;
    }
    for (const stored::TaughtSound& other : others_) {
      if (TaughtOdds(tagger, other, sample) > 1) like_ = other.name();
    }
    SpeechFinder finder(models_.voice_detector(), kTurnPauses, 0);
    RETURN_IF_ERROR(FindSpeech(clip, finder));
    has_speech_ |=
        SpeechIn(finder.buffer(), {0, finder.end()}, kPlainSpeechChance) >= kSpeechInSound;
    return absl::OkStatus();
  }

  v1::SampleQuality Quality() const {
    using Problem = v1::SampleProblem;
    constexpr auto kFair = v1::SampleQuality::GRADE_FAIR;
    constexpr auto kPoor = v1::SampleQuality::GRADE_POOR;
    v1::SampleQuality quality = meter_.Quality();
    if (has_speech_) {
      AddProblem(Problem::KIND_HAS_SPEECH, kPoor,
                 "Someone seems to be speaking. If so, delete the sound, and teach it from a "
                 "recording in which nobody talks.",
                 quality);
    }
    if (!like_.empty()) {
      AddProblem(Problem::KIND_LIKE_ANOTHER, kPoor,
                 absl::StrCat("It is very like ", like_,
                              ", so the two will be confused. If they "
                              "are one sound, delete one of the names."),
                 quality, like_);
    }
    if (FromProto(quality.usable_duration()) < kEnoughSound && sound_.clip_count() < kEnoughClips) {
      AddProblem(Problem::KIND_TOO_SHORT, kFair,
                 "The sound is brief. Teach it again from two or three more recordings.", quality);
    }
    constexpr std::string_view kIfWrong =
        " That is as it should be for the stages of a machine's cycle. If a clip was the wrong "
        "one, "
        "delete the sound and teach it again.";
    if (unlike_earlier_) {
      AddProblem(Problem::KIND_UNLIKE_EARLIER, kFair,
                 absl::StrCat("It is unlike the earlier clips of this name.", kIfWrong), quality);
    } else if (mixed_) {
      AddProblem(Problem::KIND_MIXED, kFair,
                 absl::StrCat("The clips are unlike one another.", kIfWrong), quality);
    }
    return quality;
  }

  const stored::TaughtSound& sound() const { return sound_; }

 private:
  const Models& models_;
  const int clips_before_;
  stored::TaughtSound sound_;
  const std::vector<stored::TaughtSound> others_;
  SampleMeter meter_;
  std::string like_;
  bool has_speech_ = false;
  bool unlike_earlier_ = false;
  bool mixed_ = false;
};

}  // namespace

absl::StatusOr<v1::TeachSoundResponse> Ingest::Teach(std::string_view space_name,
                                                     std::string_view time_zone,
                                                     std::string_view name, const Clips& clips) {
  RETURN_IF_ERROR(CheckName(name));
  Store& store = context_->store;
  stored::TaughtSound before;
  before.set_name(absl::StripAsciiWhitespace(name));
  std::vector<stored::TaughtSound> others;
  {
    ASSIGN_OR_RETURN(const SpaceView view, store.Read(space_name));
    if (const stored::TaughtSound* known = FindTaught(*view, name)) before = *known;
    for (const auto& [id, other] : view->taught_sounds()) {
      if (id != before.id()) others.push_back(other);
    }
  }
  SoundLesson lesson(context_->models, before, std::move(others));
  RETURN_IF_ERROR(
      ForEachClip(clips, [&](absl::Span<const float> clip) { return lesson.Learn(clip); }));
  stored::TaughtSound sound = lesson.sound();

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
  v1::TeachSoundResponse response;
  response.mutable_sound()->set_name(sound.name());
  response.mutable_sound()->set_clip_count(sound.clip_count());
  *response.mutable_quality() = lesson.Quality();
  return response;
}

}  // namespace earwitness
