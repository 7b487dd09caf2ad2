// Learns a person's voice from clips, and says how good they were.

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "models/prosody/prosody.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/ingest/clips.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/utterance.h"
#include "server/ingest/hearing/voice_reader.h"
#include "server/ingest/ingest.h"
#include "server/ingest/sample_quality.h"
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

// Ten seconds of reading hold about eight of speech.
constexpr absl::Duration kGoodEnrolment = absl::Seconds(6);
constexpr absl::Duration kFairEnrolment = absl::Milliseconds(3500);

// Under this `Likeness`, turns of one clip are two people. Clips may come from sittings in which
// one person sounds very different, so they get a lower bar.
constexpr float kOneVoiceInClip = 0.5F;
constexpr float kOneVoiceInClips = 0.25F;
// The share of a clip that makes a voice the one that is meant, so that the others are left out.
constexpr double kMainVoiceShare = 0.6;

// Between `match` at 0 and `sure` at 1: the cosine with another person at which the two will
// sometimes be confused, and at which they may well be one.
constexpr float kNearAnother = 0.8F;
constexpr float kSameAsAnother = 1.6F;

// Gathers the voiceprints and the usual voice of one call's clips.
class VoiceLesson {
 public:
  VoiceLesson(IngestContext& context, Profiles profiles)
      : context_(context), encoder_(context.models.voice_encoder()), known_(std::move(profiles)) {}

  absl::Status AddClip(absl::Span<const float> samples) {
    SpeechFinder finder(context_.models.voice_detector(), kTurnPauses, 0);
    RETURN_IF_ERROR(FindSpeech(samples, finder));
    const SpeechBuffer& buffer = finder.buffer();
    meter_.AddSpeech(samples, buffer.Chances({0, std::ssize(samples)}));
    std::vector<Utterance> turns;
    for (const Segment& segment : finder.segmenter().ended()) {
      if (IsFaint(buffer, segment.speech)) continue;
      ASSIGN_OR_RETURN(const std::vector<VoiceTurn> found,
                       VoiceReader(context_, known_, buffer).FindTurns(segment));
      std::ranges::move(DivideByVoice(buffer, {segment}, found), std::back_inserter(turns));
    }
    KeepMainVoice(turns);
    VoiceSample clip;
    for (const Utterance& turn : turns) {
      clip.Add(*turn.voice);
      RETURN_IF_ERROR(Learn(buffer, turn.segment));
    }
    const float bar = TellsPhrasesApart(encoder_.thresholds()) ? kOneVoiceInClips : 0;
    mixed_ |= std::ranges::any_of(clips_, [&](const VoiceSample& other) {
      return Likeness(clip, other, encoder_.thresholds()) < bar;
    });
    if (clip.speech >= kShapingSpeech) clips_.push_back(std::move(clip));
    return absl::OkStatus();
  }

  const stored::Voice& voice() const { return voice_; }
  int64_t speech() const { return speech_; }

  // Judges the lesson as one for the person `name`, against the space before it is learnt.
  v1::SampleQuality Quality(const SpaceIndex& index, std::string_view name) const {
    v1::SampleQuality quality = meter_.Quality();
    const VoiceId person = FindSpeaker(index, name);
    const Profiles profiles(index, encoder_.model_id());
    const Profile* earlier = profiles.Find(person);
    const absl::Duration speech =
        std::min(FromProto(quality.usable_duration()), SamplesToDuration(speech_));
    *quality.mutable_usable_duration() = ToProto(speech);
    if (const absl::Duration total =
            speech + (earlier == nullptr ? 0 : earlier->enrolled.count) * kFairEnrolment;
        total < kGoodEnrolment) {
      AddProblem(v1::SampleProblem::KIND_TOO_SHORT, GradeOf(total < kFairEnrolment),
                 "There is too little speech. Enrol again with about 10 s more, which adds to it.",
                 quality);
    }
    if (mixed_ || left_out_) {
      AddProblem(v1::SampleProblem::KIND_MIXED, GradeOf(mixed_),
                 mixed_ ? "More than one voice seems to speak, and all were learnt. Delete this "
                          "speaker, and enrol again with no one else talking."
                        : "A second voice seems to speak, and only the main one was learnt. If "
                          "that was the wrong one, delete this speaker and enrol again alone.",
                 quality);
    }
    HeardVoice sample;
    for (const stored::Embedding& voiceprint : voice_.voiceprints()) Count(voiceprint, sample);
    const VoiceEncoder::Thresholds& bars = encoder_.thresholds();
    if (earlier != nullptr && CosineOf(sample.sum, earlier->Center()) < bars.different) {
      AddProblem(v1::SampleProblem::KIND_UNLIKE_EARLIER, v1::SampleQuality::GRADE_POOR,
                 "It does not sound like the voice that had this name before. If it is someone "
                 "else, delete this speaker and enrol each under their own name.",
                 quality);
    }
    for (const Profile& other : profiles.all()) {
      const float cosine = CosineOf(sample.sum, other.Center());
      if (!other.named || other.voice == person ||
          cosine < std::lerp(bars.match, bars.sure, kNearAnother)) {
        continue;
      }
      const bool same = cosine >= std::lerp(bars.match, bars.sure, kSameAsAnother);
      const std::string& other_name = index.FindVoice(other.voice)->name();
      AddProblem(
          v1::SampleProblem::KIND_LIKE_ANOTHER, GradeOf(same),
          absl::StrCat("It sounds very like \"", other_name, "\". ",
                       same ? "If they are one person, merge the two. Otherwise enrol"
                            : "The two may be confused, so enrol",
                       " both again with more speech, on the microphone that will hear them."),
          quality, other_name);
    }
    return quality;
  }

 private:
  // Leaves out the other voices in a clip, if one has most of it.
  void KeepMainVoice(std::vector<Utterance>& turns) {
    const auto differ = [&](const Utterance& a, const Utterance& b) {
      return Likeness(*a.voice, *b.voice, encoder_.thresholds()) < kOneVoiceInClip;
    };
    int64_t all = 0;
    int64_t most = 0;
    std::optional<Utterance> main;
    for (const Utterance& turn : turns) {
      all += turn.segment.speech.size();
      int64_t alike = 0;
      for (const Utterance& other : turns) {
        if (!differ(turn, other)) alike += other.segment.speech.size();
      }
      if (alike > most && !turn.voice->empty()) {
        most = alike;
        main = turn;
      }
    }
    if (!main || all - most < kLeastEnrolment / 2) return;
    if (most < kMainVoiceShare * all) {
      mixed_ = true;
      return;
    }
    left_out_ = true;
    std::erase_if(turns, [&](const Utterance& turn) { return differ(*main, turn); });
  }

  absl::Status Learn(const SpeechBuffer& buffer, const Segment& segment) {
    const std::vector<float> voiced =
        WithoutPauses(buffer, segment.speech, kLongestPauseInEnrolment);
    const int64_t size = std::ssize(voiced);
    if (size < kLeastEnrolment / 2) return absl::OkStatus();
    speech_ += size;
    const int64_t spans = std::max<int64_t>(1, (size + kEnrolmentSpan / 2) / kEnrolmentSpan);
    for (int64_t i = 0; i < spans && voice_.voiceprints_size() < kMaxVoiceprints; ++i) {
      ASSIGN_OR_RETURN(
          const std::vector<float> values,
          encoder_.Embed(absl::MakeConstSpan(voiced).subspan(i * size / spans, size / spans)));
      *voice_.add_voiceprints() = Quantize(encoder_.model_id(), values);
    }
    const std::vector<float> measures =
        prosody::Measure(buffer.Samples(segment.padded), "", buffer.Chances(segment.padded));
    stored::Prosody& usual = *voice_.add_usual_voice();
    usual.set_version(prosody::kVersion);
    usual.mutable_measures()->Assign(measures.begin(), measures.end());
    return absl::OkStatus();
  }

  IngestContext& context_;
  const VoiceEncoder& encoder_;
  const Profiles known_;
  SampleMeter meter_;
  stored::Voice voice_;
  int64_t speech_ = 0;
  // The voice of each clip so far.
  std::vector<VoiceSample> clips_;
  // Several voices were learnt; a lesser one was heard and not learnt.
  bool mixed_ = false;
  bool left_out_ = false;
};

}  // namespace

absl::StatusOr<v1::EnrollSpeakerResponse> Ingest::Enroll(const v1::EnrollSpeakerRequest& request) {
  RETURN_IF_ERROR(CheckSpaceName(request.space()));
  RETURN_IF_ERROR(CheckName(request.name()));
  const VoiceEncoder& encoder = context_->models.voice_encoder();
  std::optional<VoiceLesson> lesson;
  {
    ASSIGN_OR_RETURN(const SpaceView view, context_->store.Read(request.space()));
    lesson.emplace(*context_, Profiles(*view, encoder.model_id()));
  }
  RETURN_IF_ERROR(ForEachClip(
      request.clips(), [&](absl::Span<const float> samples) { return lesson->AddClip(samples); }));
  if (lesson->speech() < kLeastEnrolment) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the clips hold %.1f s of clear speech; enrolment needs %d s, and does best with 10 s",
        absl::ToDoubleSeconds(SamplesToDuration(lesson->speech())),
        kLeastEnrolment / kTimelineRateHz));
  }

  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space,
                   context_->store.FindOrCreate(request.space(), request.time_zone()));
  v1::EnrollSpeakerResponse response;
  const auto make = [&](const SpaceView& view) {
    *response.mutable_quality() = lesson->Quality(*view, request.name());
    stored::Voice enrolment = lesson->voice();
    enrolment.set_id(context_->store.NewId());
    enrolment.set_name(request.name());
    if (view->settings().policy().delivery().off()) enrolment.clear_usual_voice();
    return EnrolmentChange(view, enrolment, encoder.thresholds());
  };
  RETURN_IF_ERROR(space->Write(make).status());
  ASSIGN_OR_RETURN(const SpaceView view, space->Read());
  const stored::Voice* voice = view->FindVoice(FindSpeaker(*view, request.name()));
  if (voice == nullptr) return absl::AbortedError("the speaker was removed while being enrolled");
  *response.mutable_speaker() = RenderSpeaker(*view, *voice, encoder.model_id());
  return response;
}

}  // namespace earwitness
