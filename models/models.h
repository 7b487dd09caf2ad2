#ifndef EARWITNESS_MODELS_MODELS_H_
#define EARWITNESS_MODELS_MODELS_H_

#include <filesystem>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "models/sound/sound_separator.h"
#include "models/sound/sound_tagger.h"
#include "models/speech/recognizer.h"
#include "models/speech/voice_detector.h"
#include "models/text/reader.h"
#include "models/text/reranker.h"
#include "models/text/text_encoder.h"
#include "models/voice/speaker_change.h"
#include "models/voice/voice_encoder.h"

namespace earwitness {

class QuestionTagger;

// The models of one pack, one for each role. Every model is const and thread-safe, and runs on the
// calling thread alone. Audio is 16 kHz mono in [-1, 1]; text is UTF-8, and offsets count bytes.
class Models {
 public:
  struct Options {
    // Also loads the second recogniser, if the pack has one.
    bool second_opinion = false;
  };

  // Loads the pack in `dir`. A missing, damaged or outdated pack gives FAILED_PRECONDITION, with
  // the file's name and the command that mends it.
  static absl::StatusOr<std::unique_ptr<Models>> Load(const std::filesystem::path& dir,
                                                      const Options& options);

  ~Models();

  // "standard", "basic" or "test".
  const std::string& pack_name() const { return pack_name_; }
  // What this pack cannot do and how to get a better one, for the user to read. Usually empty.
  const std::string& notice() const { return notice_; }

  const VoiceDetector& voice_detector() const { return *voice_detector_; }
  const Recognizer& recognizer() const { return *recognizer_; }
  // Slower, and better on accents and children. Null unless asked for and in the pack.
  const Recognizer* second_recognizer() const { return second_recognizer_.get(); }
  const SpeakerChange& speaker_change() const { return *speaker_change_; }
  const VoiceEncoder& voice_encoder() const { return *voice_encoder_; }
  const SoundTagger& sound_tagger() const { return *sound_tagger_; }
  const SoundSeparator& sound_separator() const { return *sound_separator_; }
  const TextEncoder& text_encoder() const { return *text_encoder_; }
  const QuestionTagger& planner() const { return *planner_; }
  const Reranker& reranker() const { return *reranker_; }
  const Reader& reader() const { return *reader_; }

 private:
  Models();

  absl::Status LoadAudioModels(const Pack& pack);
  absl::Status LoadTextModels(const Pack& pack);

  std::string pack_name_;
  std::string notice_;
  std::unique_ptr<VoiceDetector> voice_detector_;
  std::unique_ptr<Recognizer> recognizer_;
  std::unique_ptr<Recognizer> second_recognizer_;
  std::unique_ptr<SpeakerChange> speaker_change_;
  std::unique_ptr<VoiceEncoder> voice_encoder_;
  std::unique_ptr<SoundTagger> sound_tagger_;
  std::unique_ptr<SoundSeparator> sound_separator_;
  std::unique_ptr<TextEncoder> text_encoder_;
  std::unique_ptr<QuestionTagger> planner_;
  std::unique_ptr<Reranker> reranker_;
  std::unique_ptr<Reader> reader_;
};

// The pack installed beside the program, in ../share/earwitness/models, if there is one. Otherwise
// the pack that `deploy/run build` chose, in ${XDG_CACHE_HOME:-~/.cache}/earwitness/models.
std::filesystem::path DefaultModelsDir();

}  // namespace earwitness

#endif  // EARWITNESS_MODELS_MODELS_H_
