#include "server/ingest/hearing/voice_reader.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "proto/support/status_macros.h"
#include "server/ingest/hearing/phrases.h"
#include "server/ingest/hearing/speech_finder.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// One person's voiceprint reads this much speech, and goes on to the longer span only if it matches
// no one for sure.
constexpr int64_t kFirstVoiceSpan = Millis(2000);
constexpr int64_t kLongestVoiceSpan = Millis(8000);
constexpr int64_t kLongestPauseInVoice = Millis(200);

// A phrase is read up to this length. Once its voice is sure, or has been read for long enough, a
// glance at each further phrase shows whether it goes on.
constexpr int64_t kPhraseSpan = Millis(2500);
constexpr int64_t kGlanceSpan = Millis(800);
constexpr absl::Duration kEnoughOfAVoice = absl::Seconds(5);

// A single phrase this long may hold two people.
constexpr int64_t kShortestDialogue = Millis(2500);
// A cut this near the edge of a phrase is taken to lie there.
constexpr int64_t kCutSlack = Millis(500);

// The `Likeness` that makes two neighbours one voice. It takes more where they seem to be a known
// person and someone else, and most where there is a second sign of a change. Set with CAM++ on
// simulated meetings, and on single voices that must stay whole.
constexpr float kBarelyAlike = 0.33F;
constexpr float kFairlyAlike = 0.5F;
constexpr float kPlainlyAlike = 0.7F;

}  // namespace

VoiceReader::VoiceReader(IngestContext& context, const Profiles& profiles,
                         const SpeechBuffer& buffer)
    : context_(context),
      encoder_(context.models.voice_encoder()),
      profiles_(profiles),
      buffer_(buffer) {}

absl::StatusOr<VoiceSample> VoiceReader::Embed(absl::Span<const float> samples) {
  if (samples.size() < VoiceEncoder::kMinSamples) return VoiceSample();
  const StageTimer timer(context_.meters, Stage::kSpeaker);
  ASSIGN_OR_RETURN(const std::vector<float> values, encoder_.Embed(samples));
  return VoiceSample::Of(values, SamplesToDuration(std::ssize(samples)));
}

Verdict VoiceReader::JudgeSample(const VoiceSample& voice) const {
  if (voice.empty()) return {};
  return Judge(profiles_, Quantize(encoder_.model_id(), voice.sum), {.speech = voice.speech},
               encoder_.thresholds());
}

VoiceId VoiceReader::PersonOf(const VoiceSample& voice) const {
  const Profile* profile = profiles_.Find(JudgeSample(voice).match.voice);
  return profile != nullptr && profile->named ? profile->voice : 0;
}

absl::StatusOr<VoiceSample> VoiceReader::Read(Range speech) {
  speech.end = std::min(speech.end, speech.begin + Segmenter::kLongestSegment);
  const std::vector<float> samples = WithoutPauses(buffer_, speech, kLongestPauseInVoice);
  const absl::Span<const float> all = absl::MakeConstSpan(samples).subspan(0, kLongestVoiceSpan);
  if (all.size() <= kFirstVoiceSpan * 3 / 2 || profiles_.all().empty()) return Embed(all);
  ASSIGN_OR_RETURN(VoiceSample voice, Embed(all.first(kFirstVoiceSpan)));
  if (JudgeSample(voice).sure) return voice;
  ASSIGN_OR_RETURN(const VoiceSample rest, Embed(all.subspan(kFirstVoiceSpan)));
  voice.Add(rest);
  return voice;
}

absl::StatusOr<VoiceSample> VoiceReader::ReadPhrase(Range phrase, const VoiceSample& run) {
  if (!TellsPhrasesApart(encoder_.thresholds())) return Read(phrase);
  const std::vector<float> samples = WithoutPauses(buffer_, phrase, kLongestPauseInVoice);
  const absl::Span<const float> all = samples;
  if (all.size() > kGlanceSpan * 3 / 2 &&
      (run.speech >= kEnoughOfAVoice || JudgeSample(run).sure)) {
    ASSIGN_OR_RETURN(VoiceSample glance,
                     Embed(all.subspan((all.size() - kGlanceSpan) / 2, kGlanceSpan)));
    if (Likeness(run, glance, encoder_.thresholds()) >= kPlainlyAlike) return glance;
  }
  return Embed(all.subspan(0, kPhraseSpan));
}

absl::Status VoiceReader::CutAt(int64_t position, std::vector<Part>& parts) {
  auto part = std::ranges::find_if(
      parts, [&](const Part& other) { return position < other.turn.speech.end - kCutSlack; });
  if (part == parts.end()) return absl::OkStatus();
  const Range whole = part->turn.speech;
  if (position >= whole.begin + kCutSlack) {
    part->turn.speech.end = position;
    ASSIGN_OR_RETURN(part->turn.voice, ReadPhrase(part->turn.speech, {}));
    part = parts.insert(part + 1, {.turn = {.speech = {position, whole.end}}});
    ASSIGN_OR_RETURN(part->turn.voice, ReadPhrase(part->turn.speech, {}));
  }
  part->follows_cut = true;
  return absl::OkStatus();
}

float VoiceReader::BarForOneVoice(const Part& earlier, const Part& later) {
  if (earlier.person != 0 && later.person != 0) {
    return earlier.person == later.person ? std::numeric_limits<float>::lowest() : kPlainlyAlike;
  }
  if (later.follows_cut) return kPlainlyAlike;
  return earlier.person != later.person ? kFairlyAlike : kBarelyAlike;
}

std::vector<VoiceReader::Part> VoiceReader::JoinAlike(std::vector<Part> parts,
                                                      float (*bar)(const Part& earlier,
                                                                   const Part& later)) const {
  while (parts.size() > 1) {
    std::vector<float> margins;
    for (size_t i = 1; i < parts.size(); ++i) {
      margins.push_back(
          Likeness(parts[i - 1].turn.voice, parts[i].turn.voice, encoder_.thresholds()) -
          bar(parts[i - 1], parts[i]));
    }
    const auto best = std::ranges::max_element(margins);
    if (*best < 0) break;
    const auto earlier = parts.begin() + (best - margins.begin());
    earlier->turn.speech.end = earlier[1].turn.speech.end;
    earlier->turn.voice.Add(earlier[1].turn.voice);
    if (earlier->person != earlier[1].person) earlier->person = PersonOf(earlier->turn.voice);
    parts.erase(earlier + 1);
  }
  return parts;
}

absl::StatusOr<std::vector<VoiceTurn>> VoiceReader::FindTurns(const Segment& segment,
                                                              std::optional<SpeakerCuts> cuts) {
  std::vector<Range> phrases;
  if (TellsPhrasesApart(encoder_.thresholds())) phrases = FindPhrases(buffer_, segment.speech);
  if (phrases.empty()) phrases.push_back(segment.speech);
  std::vector<Part> parts;
  VoiceSample run;
  for (const Range phrase : phrases) {
    ASSIGN_OR_RETURN(VoiceSample voice, ReadPhrase(phrase, run));
    if (Likeness(run, voice, encoder_.thresholds()) < kPlainlyAlike) run = {};
    run.Add(voice);
    parts.push_back({.turn = {phrase, std::move(voice)}});
  }

  std::vector<Part> joined = JoinAlike(
      parts, [](const Part& /*earlier*/, const Part& /*later*/) { return kPlainlyAlike; });
  if (joined.size() > 1 ||
      (parts.size() == 1 && SpeechIn(buffer_, segment.speech) >= kShortestDialogue)) {
    if (!cuts) {
      const StageTimer timer(context_.meters, Stage::kSegment);
      ASSIGN_OR_RETURN(
          cuts, FindSpeakerCuts(context_.models.speaker_change(), buffer_.Samples(segment.padded)));
    }
    for (const int64_t cut : cuts->cuts) RETURN_IF_ERROR(CutAt(segment.padded.begin + cut, parts));
    for (Part& part : parts) part.person = PersonOf(part.turn.voice);
    joined = JoinAlike(std::move(parts), BarForOneVoice);
  }
  std::vector<VoiceTurn> turns;
  turns.reserve(joined.size());
  for (Part& part : joined) turns.push_back(std::move(part.turn));
  return turns;
}

}  // namespace earwitness
