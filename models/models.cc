#include "models/models.h"

#include <cstdlib>
#include <future>
#include <system_error>

#include "models/runtime/pack.h"
#include "models/speech/transformer_recognizer.h"
#include "models/text/question_tagger.h"
#include "proto/support/status_macros.h"

namespace earwitness {

Models::Models() = default;
Models::~Models() = default;

absl::StatusOr<std::unique_ptr<Models>> Models::Load(const std::filesystem::path& dir,
                                                     const Options& options) {
  using enum ModelRole;
  ASSIGN_OR_RETURN(const Pack pack, Pack::Open(dir));
  std::unique_ptr<Models> models(new Models);
  models->pack_name_ = pack.name();
  models->notice_ = pack.notice();
  std::future<absl::Status> text =
      std::async(std::launch::async, [&] { return models->LoadTextModels(pack); });
  RETURN_IF_ERROR(models->LoadAudioModels(pack));
  RETURN_IF_ERROR(text.get());
  if (options.second_opinion && pack.Has(kSecondRecognizer)) {
    RETURN_IF_ERROR(pack.Verify(kSecondRecognizer));
    ASSIGN_OR_RETURN(models->second_recognizer_,
                     LoadTransformerRecognizer(pack, kSecondRecognizer));
  }
  return models;
}

absl::Status Models::LoadAudioModels(const Pack& pack) {
  using enum ModelRole;
  for (const ModelRole role : {kVoiceDetector, kRecognizer, kSpeakerChange, kVoiceEncoder,
                               kSoundTagger, kSoundSeparator}) {
    RETURN_IF_ERROR(pack.Verify(role));
  }
  ASSIGN_OR_RETURN(voice_detector_, VoiceDetector::Load(pack));
  ASSIGN_OR_RETURN(recognizer_, LoadTransformerRecognizer(pack, kRecognizer));
  ASSIGN_OR_RETURN(speaker_change_, SpeakerChange::Load(pack));
  ASSIGN_OR_RETURN(voice_encoder_, VoiceEncoder::Load(pack));
  ASSIGN_OR_RETURN(sound_tagger_, SoundTagger::Load(pack));
  ASSIGN_OR_RETURN(sound_separator_, SoundSeparator::Load(pack));
  return absl::OkStatus();
}

absl::Status Models::LoadTextModels(const Pack& pack) {
  using enum ModelRole;
  for (const ModelRole role : {kTextEncoder, kPlanner, kReranker, kReader}) {
    RETURN_IF_ERROR(pack.Verify(role));
  }
  ASSIGN_OR_RETURN(text_encoder_, TextEncoder::Load(pack));
  ASSIGN_OR_RETURN(planner_, QuestionTagger::Load(pack));
  ASSIGN_OR_RETURN(reranker_, Reranker::Load(pack));
  ASSIGN_OR_RETURN(reader_, Reader::Load(pack));
  return absl::OkStatus();
}

std::filesystem::path DefaultModelsDir() {
  std::error_code error;
  const std::filesystem::path program = std::filesystem::read_symlink("/proc/self/exe", error);
  std::filesystem::path installed = program.parent_path().parent_path() / "share/earwitness/models";
  if (!error && std::filesystem::exists(installed, error)) return installed;

  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') return std::filesystem::path(cache) / "earwitness/models";
  const char* home = std::getenv("HOME");
  return std::filesystem::path(home != nullptr ? home : "") / ".cache/earwitness/models";
}

}  // namespace earwitness
