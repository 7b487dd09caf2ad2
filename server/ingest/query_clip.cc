// Hears a spoken question, or an example to search by.

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/ingest/clips.h"
#include "server/ingest/common/context.h"
#include "server/ingest/common/limits.h"
#include "server/ingest/hearing/utterance.h"
#include "server/ingest/ingest.h"
#include "server/ingest/turn_hearing.h"
#include "server/sounds/sound_listener.h"

namespace earwitness {

absl::StatusOr<HeardClip> Ingest::HearClip(const v1::Audio& audio, std::string_view space,
                                           Kinds kinds, std::optional<VoiceId> only_voice) {
  const Models& models = context_->models;
  ASSIGN_OR_RETURN(const std::vector<float> samples, DecodeClip(audio, kMaxQuestionAudio));
  std::optional<SpaceSnapshot> snapshot;
  {
    ASSIGN_OR_RETURN(const SpaceView view, context_->store.Read(space));
    snapshot.emplace(*view, models.voice_encoder().model_id());
    if (kinds.words) snapshot->Learn(view, models.text_encoder(), only_voice, {});
  }
  snapshot->wants_voice = kinds.voice;
  snapshot->policy.clear_delivery();

  HeardClip clip;
  if (kinds.sound) {
    ASSIGN_OR_RETURN(clip.sound, EmbedSound(models.sound_tagger(), samples));
  }
  if (!kinds.words && !kinds.voice && !kinds.prosody) return clip;
  SpeechFinder finder(models.voice_detector(), kTurnPauses, 0);
  RETURN_IF_ERROR(FindSpeech(samples, finder));
  UtteranceAnalyzer analyzer(*context_, *snapshot, finder.buffer());
  for (const Segment& segment : finder.segmenter().ended()) {
    ASSIGN_OR_RETURN(std::vector<Utterance> heard, analyzer.Separate({segment}, /*split=*/false));
    if (heard.empty()) continue;
    Draft draft;
    if (kinds.words) {
      ASSIGN_OR_RETURN(const bool has_words, analyzer.HearWords(heard[0], draft));
      if (!has_words) continue;
      const std::string& text = draft.record.text();
      absl::StrAppend(&clip.text, clip.text.empty() || text.empty() ? "" : " ", text);
    }
    RETURN_IF_ERROR(analyzer.HearVoice(heard[0], draft));
    // The longest utterance stands for the clip.
    if (draft.clues.speech <= clip.speech) continue;
    clip.speech = draft.clues.speech;
    clip.voice = draft.record.voice_embedding();
    if (kinds.prosody) clip.prosody = draft.record.prosody_embedding();
  }
  return clip;
}

}  // namespace earwitness
