#include "server/ingest/hearing/utterance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "models/prosody/prosody.h"
#include "models/speech/credence.h"
#include "proto/support/status_macros.h"
#include "server/delivery/delivery.h"
#include "server/ingest/hearing/speaker_cuts.h"
#include "server/ingest/hearing/speech_finder.h"
#include "server/ingest/hearing/spelling.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// Speech is faint unless this much of it is plain to the voice detector.
constexpr float kPlainChance = 0.9F;
constexpr int64_t kLeastPlainSpeech = Millis(300);
constexpr float kLeastPlainShare = 0.4F;
// Faint speech needs the speaker-change model to hear speech too.
constexpr int64_t kLeastConfirmedSpeech = Millis(200);

// The recogniser takes a longer pause for the end.
constexpr int64_t kLongestPauseInWords = Millis(800);

// The first `size` samples of `range`.
Range Head(Range range, int64_t size) {
  return {range.begin, std::min(range.end, range.begin + size)};
}

bool IsStrained(absl::Span<const float> measures) {
  return std::ranges::any_of(LabelDelivery(prosody::kVersion, measures, UsualVoice()),
                             [](const HeardDelivery& heard) {
                               return heard.label == "whispering" || heard.label == "shouting";
                             });
}

}  // namespace

bool IsFaint(const SpeechBuffer& buffer, Range range) {
  const int64_t plain = SpeechIn(buffer, range, kPlainChance);
  return plain < kLeastPlainSpeech || plain < kLeastPlainShare * SpeechIn(buffer, range);
}

std::vector<Segment> Divide(const SpeechBuffer& buffer, const Segment& segment,
                            absl::Span<const int64_t> cuts) {
  if (cuts.empty()) return {segment};
  std::vector<Segment> parts;
  for (size_t i = 0; i <= cuts.size(); ++i) {
    const Range room = {i == 0 ? segment.padded.begin : cuts[i - 1],
                        i == cuts.size() ? segment.padded.end : cuts[i]};
    const Range speech = TrimToSpeech(buffer, {std::max(room.begin, segment.speech.begin),
                                               std::min(room.end, segment.speech.end)});
    if (speech.size() <= 0) continue;
    parts.push_back({.speech = speech,
                     .padded = {std::max(room.begin, speech.begin - Segmenter::kPadding),
                                std::min(room.end, speech.end + Segmenter::kPadding)},
                     .detected = segment.detected});
  }
  return parts;
}

std::vector<Utterance> DivideByVoice(const SpeechBuffer& buffer, const Utterance& whole,
                                     absl::Span<const VoiceTurn> turns) {
  std::vector<int64_t> cuts;
  for (size_t i = 1; i < turns.size(); ++i) {
    cuts.push_back(std::midpoint(turns[i - 1].speech.end, turns[i].speech.begin));
  }
  std::vector<Utterance> parts;
  for (const Segment& part : Divide(buffer, whole.segment, cuts)) {
    const VoiceTurn& turn = turns[std::ranges::upper_bound(cuts, part.speech.begin) - cuts.begin()];
    parts.push_back({.segment = part, .playing = whole.playing, .voice = turn.voice});
  }
  return parts;
}

absl::Status EmbedText(IngestContext& context, stored::Record& record) {
  if (record.text().empty()) return absl::OkStatus();
  const StageTimer timer(context.meters, Stage::kText);
  const TextEncoder& encoder = context.models.text_encoder();
  ASSIGN_OR_RETURN(const std::vector<float> values, encoder.Embed(record.text()));
  *record.mutable_text_embedding() = Quantize(encoder.model_id(), values);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Utterance>> UtteranceAnalyzer::Separate(const Utterance& whole,
                                                                   bool split) {
  const Segment& segment = whole.segment;
  std::optional<SpeakerCuts> heard;
  if (IsFaint(buffer_, segment.speech)) {
    const StageTimer timer(context_.meters, Stage::kSegment);
    ASSIGN_OR_RETURN(
        heard, FindSpeakerCuts(context_.models.speaker_change(), buffer_.Samples(segment.padded)));
    if (heard->speech < kLeastConfirmedSpeech) return std::vector<Utterance>();
  }
  if (!split || !snapshot_.wants_voice) return std::vector{whole};
  VoiceReader reader(context_, snapshot_.profiles, buffer_);
  ASSIGN_OR_RETURN(const std::vector<VoiceTurn> turns, reader.FindTurns(segment, std::move(heard)));
  return DivideByVoice(buffer_, whole, turns);
}

VoiceClues UtteranceAnalyzer::CluesOf(const Utterance& utterance) const {
  return {.speech = SamplesToDuration(SpeechIn(buffer_, utterance.segment.speech))};
}

Verdict UtteranceAnalyzer::JudgeVoice(const Utterance& utterance) const {
  if (utterance.voice->empty()) return {};
  return Judge(snapshot_.profiles, Quantize(snapshot_.profiles.model_id(), utterance.voice->sum),
               CluesOf(utterance), context_.models.voice_encoder().thresholds());
}

absl::Status UtteranceAnalyzer::MakeVoiceprint(Utterance& utterance) {
  if (utterance.voice) return absl::OkStatus();
  utterance.voice.emplace();
  if (!snapshot_.wants_voice || utterance.playing == stored::ROLE_ASSISTANT)
    return absl::OkStatus();
  VoiceReader reader(context_, snapshot_.profiles, buffer_);
  ASSIGN_OR_RETURN(utterance.voice, reader.Read(utterance.segment.speech));
  return absl::OkStatus();
}

RecognizerTally UtteranceAnalyzer::TallyOf(VoiceId voice) const {
  const auto known = snapshot_.tallies.find(voice);
  return known == snapshot_.tallies.end() ? RecognizerTally() : known->second;
}

absl::StatusOr<std::optional<Transcript>> UtteranceAnalyzer::AskSecondOpinion(
    absl::Span<const float> samples, Utterance& utterance, const Transcript& first) {
  if (context_.second_recognizer == nullptr || utterance.playing != stored::ROLE_UNSPECIFIED) {
    return std::nullopt;
  }
  RETURN_IF_ERROR(MakeVoiceprint(utterance));
  if (!WantsSecondOpinion(first, TallyOf(JudgeVoice(utterance).match.voice))) return std::nullopt;
  if (context_.overloaded && context_.overloaded()) {
    ++context_.meters.shed_second_opinions;
    return std::nullopt;
  }
  const StageTimer timer(context_.meters, Stage::kWords);
  ++context_.meters.second_opinions;
  return context_.second_recognizer->Transcribe(samples, snapshot_.vocabulary);
}

absl::StatusOr<bool> UtteranceAnalyzer::HearWords(Utterance& utterance, Draft& draft) {
  const Models& models = context_.models;
  std::vector<float> samples;
  Transcript transcript;
  {
    const StageTimer timer(context_.meters, Stage::kWords);
    ++context_.meters.utterances;
    samples = WithoutPauses(buffer_, utterance.segment.padded, kLongestPauseInWords);
    ASSIGN_OR_RETURN(transcript, models.recognizer().Transcribe(samples, snapshot_.vocabulary));
  }
  const Range speech = utterance.segment.speech;
  const Detected detected = {.speech = SamplesToDuration(SpeechIn(buffer_, speech)),
                             .faint = IsFaint(buffer_, speech)};
  const bool glances = models.second_recognizer() != nullptr && WantsGlance(transcript, detected);
  if (!glances && JudgeWords(transcript, detected, {}) == Credence::kNoSpeech) return false;

  ASSIGN_OR_RETURN(const std::optional<Transcript> second,
                   AskSecondOpinion(samples, utterance, transcript));
  std::optional<Impression> glance;
  if (second) {
    glance = second->impression;
  } else if (glances) {
    const StageTimer timer(context_.meters, Stage::kWords);
    ASSIGN_OR_RETURN(glance, models.second_recognizer()->Glance(samples));
  }
  const Credence credence = JudgeWords(transcript, detected, glance);
  if (credence == Credence::kNoSpeech) return false;
  if (credence == Credence::kNotUnderstood) {
    draft.record.set_not_understood(true);
    return true;
  }

  if (second) {
    draft.tally_voice = JudgeVoice(utterance).match.voice;
    draft.tally = TallyOf(draft.tally_voice);
    transcript = ChooseTranscript(transcript, *second, *draft.tally);
  }
  transcript.text = Respell(transcript.text, snapshot_, models.text_encoder());
  draft.record.set_text(transcript.text);
  draft.record.set_text_confidence(transcript.confidence);
  if (context_.holds_doubts && IsWorthIdleTime(transcript) && !snapshot_.policy.words().off() &&
      utterance.playing == stored::ROLE_UNSPECIFIED) {
    draft.doubt = std::make_shared<const Doubt>(std::move(transcript), samples);
  }
  return true;
}

absl::Status UtteranceAnalyzer::HearVoice(Utterance& utterance, Draft& draft) {
  if (utterance.playing == stored::ROLE_ASSISTANT) return absl::OkStatus();
  stored::Record& record = draft.record;
  RETURN_IF_ERROR(MakeVoiceprint(utterance));
  if (const VoiceSample& voice = *utterance.voice; !voice.empty()) {
    *record.mutable_voice_embedding() = Quantize(snapshot_.profiles.model_id(), voice.Voiceprint());
    record.mutable_voice_evidence()->set_speech_ms(
        static_cast<int32_t>(absl::ToInt64Milliseconds(voice.speech)));
  }
  draft.clues = CluesOf(utterance);
  if (snapshot_.policy.delivery().off() && !snapshot_.wants_voice) return absl::OkStatus();

  const StageTimer timer(context_.meters, Stage::kDelivery);
  const Range range = Head(utterance.segment.padded, Recognizer::kMaxSamples);
  const bool whole = range.end == utterance.segment.padded.end;
  const std::vector<float> measures = prosody::Measure(
      buffer_.Samples(range), whole ? record.text() : std::string_view(), buffer_.Chances(range));
  draft.clues.strained = IsStrained(measures);
  if (record.has_voice_evidence()) {
    record.mutable_voice_evidence()->set_strained(draft.clues.strained);
  }
  record.mutable_prosody()->set_version(prosody::kVersion);
  record.mutable_prosody()->mutable_measures()->Assign(measures.begin(), measures.end());
  *record.mutable_prosody_embedding() = Quantize(prosody::kModelId, prosody::Embed(measures));
  return absl::OkStatus();
}

}  // namespace earwitness
