#include "server/ingest/hearing/utterance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "models/prosody/prosody.h"
#include "proto/support/status_macros.h"
#include "server/delivery/delivery.h"
#include "server/ingest/hearing/speaker_cuts.h"
#include "server/ingest/hearing/speech_finder.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// Speech is faint unless this much of it is plain to the voice detector.
constexpr float kPlainChance = 0.9F;
constexpr int64_t kLeastPlainSpeech = Millis(300);
constexpr float kLeastPlainShare = 0.4F;
// Faint speech needs the speaker-change model to hear speech too.
constexpr int64_t kLeastConfirmedSpeech = Millis(200);

// Shorter speech is taken to be one person's, which spares the speaker-change model.
constexpr int64_t kShortestDialogue = Millis(2500);

// A voiceprint reads this much speech, and goes on to the longer span only if it matches no one for
// sure.
constexpr int64_t kFirstVoiceSpan = Millis(2000);
constexpr int64_t kLongestVoiceSpan = Millis(8000);
// A voiceprint of this much speech tells only very different voices apart.
constexpr int64_t kRoughVoiceSpan = Millis(1000);
constexpr int64_t kLongestPauseInVoice = Millis(200);

// The recogniser takes a longer pause for the end.
constexpr int64_t kLongestPauseInWords = Millis(800);

// The first `size` samples of `range`.
Range Head(Range range, int64_t size) {
  return {range.begin, std::min(range.end, range.begin + size)};
}

// Whether words that were heard in faint speech were really said. In coughs, laughs and moos
// (ESC-50) the recogniser invents one word with a confidence up to 0.73, or a few up to 0.56, but
// no sentence at a speaker's pace.
bool IsCredible(const Transcript& transcript, int64_t speech) {
  constexpr float kForAWord = 0.75F;
  constexpr float kForAPhrase = 0.6F;
  constexpr float kForASentence = 0.35F;
  constexpr int64_t kWordsInSentence = 4;
  constexpr int64_t kSlowestWord = Millis(800);
  if (transcript.text.empty()) return false;
  const int64_t words = std::ranges::count(transcript.text, ' ') + 1;
  const bool sentence = words >= kWordsInSentence && speech <= words * kSlowestWord;
  return transcript.confidence >= (sentence ? kForASentence : words > 1 ? kForAPhrase : kForAWord);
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
  const bool faint = IsFaint(buffer_, segment.speech);
  split = split && snapshot_.wants_voice && SpeechIn(buffer_, segment.speech) >= kShortestDialogue;
  if (!faint && !split) return std::vector{whole};
  SpeakerCuts heard;
  {
    const StageTimer timer(context_.meters, Stage::kSegment);
    ASSIGN_OR_RETURN(
        heard, FindSpeakerCuts(context_.models.speaker_change(), buffer_.Samples(segment.padded)));
  }
  if (faint && heard.speech < kLeastConfirmedSpeech) return std::vector<Utterance>();
  if (!split || heard.cuts.empty()) return std::vector{whole};

  // The model also cuts where one person changes their tone, so voiceprints have the last word.
  for (int64_t& cut : heard.cuts) cut += segment.padded.begin;
  std::vector<Utterance> utterances;
  for (const Segment& part : Divide(buffer_, segment, heard.cuts)) {
    Utterance next = {.segment = part, .playing = whole.playing};
    RETURN_IF_ERROR(MakeVoiceprint(next));
    if (utterances.empty() || !IsOneVoice(utterances.back(), next)) {
      utterances.push_back(std::move(next));
      continue;
    }
    Utterance& last = utterances.back();
    if (part.speech.size() > last.segment.speech.size()) last.voiceprint = next.voiceprint;
    last.segment.speech.end = part.speech.end;
    last.segment.padded.end = part.padded.end;
  }
  return utterances;
}

bool UtteranceAnalyzer::IsOneVoice(const Utterance& a, const Utterance& b) const {
  if (!Comparable(*a.voiceprint, *b.voiceprint)) return true;
  const VoiceId first = JudgeVoice(a).match.voice;
  const VoiceId second = JudgeVoice(b).match.voice;
  if (first != 0 && second != 0) return first == second;
  // The bar rises with the shorter one's length, to half way between a match and a sure one.
  const VoiceEncoder::Thresholds& bars = context_.models.voice_encoder().thresholds();
  const int64_t shorter = std::min(a.segment.speech.size(), b.segment.speech.size());
  const float share =
      std::clamp(static_cast<float>(shorter - kRoughVoiceSpan) / kFirstVoiceSpan, 0.0F, 1.0F);
  return Cosine(*a.voiceprint, *b.voiceprint) >=
         std::lerp(bars.different, std::midpoint(bars.match, bars.sure), share);
}

VoiceClues UtteranceAnalyzer::CluesOf(const Utterance& utterance) const {
  return {.speech = SamplesToDuration(SpeechIn(buffer_, utterance.segment.speech))};
}

Verdict UtteranceAnalyzer::JudgeVoice(const Utterance& utterance) const {
  return Judge(snapshot_.profiles, *utterance.voiceprint, CluesOf(utterance),
               context_.models.voice_encoder().thresholds());
}

absl::Status UtteranceAnalyzer::MakeVoiceprint(Utterance& utterance) {
  if (utterance.voiceprint) return absl::OkStatus();
  utterance.voiceprint.emplace();
  if (!snapshot_.wants_voice || utterance.playing == stored::ROLE_ASSISTANT)
    return absl::OkStatus();
  const StageTimer timer(context_.meters, Stage::kSpeaker);
  const VoiceEncoder& encoder = context_.models.voice_encoder();
  const std::vector<float> speech = WithoutPauses(
      buffer_, Head(utterance.segment.speech, Segmenter::kLongestSegment), kLongestPauseInVoice);
  if (speech.size() < VoiceEncoder::kMinSamples) return absl::OkStatus();

  const absl::Span<const float> all = absl::MakeConstSpan(speech).subspan(0, kLongestVoiceSpan);
  const bool two_looks = all.size() > kFirstVoiceSpan * 3 / 2 && !snapshot_.profiles.all().empty();
  for (const size_t size : {two_looks ? size_t{kFirstVoiceSpan} : all.size(), all.size()}) {
    ASSIGN_OR_RETURN(const std::vector<float> values, encoder.Embed(all.first(size)));
    utterance.voiceprint = Quantize(encoder.model_id(), values);
    if (size == all.size() || JudgeVoice(utterance).sure) break;
  }
  return absl::OkStatus();
}

absl::Status UtteranceAnalyzer::AskSecondOpinion(absl::Span<const float> samples,
                                                 Utterance& utterance, Transcript& transcript,
                                                 Draft& draft) {
  RETURN_IF_ERROR(MakeVoiceprint(utterance));
  const VoiceId voice = JudgeVoice(utterance).match.voice;
  const auto known = snapshot_.tallies.find(voice);
  RecognizerTally tally = known == snapshot_.tallies.end() ? RecognizerTally() : known->second;
  if (!WantsSecondOpinion(transcript, tally)) return absl::OkStatus();
  if (context_.overloaded && context_.overloaded()) {
    ++context_.meters.shed_second_opinions;
    return absl::OkStatus();
  }
  const StageTimer timer(context_.meters, Stage::kWords);
  ++context_.meters.second_opinions;
  ASSIGN_OR_RETURN(const Transcript second,
                   context_.second_recognizer->Transcribe(samples, snapshot_.vocabulary));
  transcript = ChooseTranscript(transcript, second, tally);
  draft.tally = tally;
  draft.tally_voice = voice;
  return absl::OkStatus();
}

absl::StatusOr<bool> UtteranceAnalyzer::HearWords(Utterance& utterance, Draft& draft) {
  std::vector<float> samples;
  Transcript transcript;
  {
    const StageTimer timer(context_.meters, Stage::kWords);
    ++context_.meters.utterances;
    samples = WithoutPauses(buffer_, utterance.segment.padded, kLongestPauseInWords);
    ASSIGN_OR_RETURN(transcript,
                     context_.models.recognizer().Transcribe(samples, snapshot_.vocabulary));
  }
  const Range speech = utterance.segment.speech;
  if (IsFaint(buffer_, speech) && !IsCredible(transcript, SpeechIn(buffer_, speech))) return false;
  if (context_.second_recognizer != nullptr && utterance.playing == stored::ROLE_UNSPECIFIED) {
    RETURN_IF_ERROR(AskSecondOpinion(samples, utterance, transcript, draft));
  }
  if (transcript.text.empty()) return false;
  draft.record.set_text(std::move(transcript.text));
  draft.record.set_text_confidence(transcript.confidence);
  return true;
}

absl::Status UtteranceAnalyzer::HearVoice(Utterance& utterance, Draft& draft) {
  if (utterance.playing == stored::ROLE_ASSISTANT) return absl::OkStatus();
  stored::Record& record = draft.record;
  RETURN_IF_ERROR(MakeVoiceprint(utterance));
  if (!utterance.voiceprint->data().empty()) {
    *record.mutable_voice_embedding() = *utterance.voiceprint;
  }
  draft.clues = CluesOf(utterance);
  if (snapshot_.policy.delivery().off() && !snapshot_.wants_voice) return absl::OkStatus();

  const StageTimer timer(context_.meters, Stage::kDelivery);
  const Range range = Head(utterance.segment.padded, Recognizer::kMaxSamples);
  const bool whole = range.end == utterance.segment.padded.end;
  const std::vector<float> measures = prosody::Measure(
      buffer_.Samples(range), whole ? record.text() : std::string_view(), buffer_.Chances(range));
  draft.clues.strained = IsStrained(measures);
  record.mutable_prosody()->set_version(prosody::kVersion);
  record.mutable_prosody()->mutable_measures()->Assign(measures.begin(), measures.end());
  *record.mutable_prosody_embedding() = Quantize(prosody::kModelId, prosody::Embed(measures));
  return absl::OkStatus();
}

}  // namespace earwitness
