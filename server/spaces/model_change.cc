#include "server/spaces/model_change.h"

#include "absl/strings/str_cat.h"
#include "models/models.h"
#include "proto/support/status_macros.h"
#include "storage/cluster/cluster.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// About half a second of one core.
constexpr size_t kRecordsPerRound = 128;

struct Pending {
  RecordId id;
  std::string text;
  stored::Embedding embedding;
};

std::vector<Pending> FindPending(const SpaceView& view, const std::string& model_id) {
  const VectorIndex* vectors = view->Vectors(stored::KIND_WORDS, model_id);
  std::vector<Pending> pending;
  for (const Row row : view->rows()) {
    if (view->text_size(row) == 0 || (vectors != nullptr && vectors->Holds(row))) continue;
    pending.push_back({view->id(row), std::string(view.text(row))});
    if (pending.size() == kRecordsPerRound) break;
  }
  return pending;
}

}  // namespace

absl::Status AdoptAudioModels(Store& store, const Models& models, bool change_allowed) {
  const std::string& voice = models.voice_encoder().model_id();
  const std::string& sound = models.sound_tagger().model_id();
  const stored::Head head = store.system().head();
  const stored::AudioModels& before = head.audio_models();
  if (before.voice_model_id() == voice && before.sound_model_id() == sound) return absl::OkStatus();
  if (store.cluster() != nullptr && !change_allowed) RETURN_IF_ERROR(store.cluster()->RefreshAll());
  if (head.has_audio_models() && !change_allowed && !store.Spaces().empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the store was written with the models ", before.voice_model_id(), " and ",
        before.sound_model_id(), ", and the ", models.pack_name(), " pack has ", voice, " and ",
        sound,
        ". Past records keep their labels, but people must enrol and teach sounds again. To go on, "
        "name the pack with --models-dir"));
  }
  stored::Change change;
  change.mutable_audio_models()->set_voice_model_id(voice);
  change.mutable_audio_models()->set_sound_model_id(sound);
  return store.system().Write(std::move(change)).status();
}

bool NeedsReembedding(const stored::Head& head, const TextEncoder& encoder) {
  return head.record_count() > 0 && head.text_model_id() != encoder.model_id();
}

absl::Status ReembedSome(Space& space, const TextEncoder& encoder) {
  std::vector<Pending> pending;
  {
    ASSIGN_OR_RETURN(const SpaceView view, space.Read());
    pending = FindPending(view, encoder.model_id());
  }
  for (Pending& item : pending) {
    ASSIGN_OR_RETURN(const std::vector<float> values, encoder.Embed(item.text));
    item.embedding = Quantize(encoder.model_id(), values);
  }
  const auto update = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    stored::Change change;
    if (FindPending(view, encoder.model_id()).empty()) change.set_text_model_id(encoder.model_id());
    for (const Pending& item : pending) {
      const Row row = view->Find(item.id);
      if (row == kNoRow || view.text(row) != item.text) continue;
      ASSIGN_OR_RETURN(stored::Record record, view.Load(item.id));
      *record.mutable_text_embedding() = item.embedding;
      *change.add_update_records() = std::move(record);
    }
    return change;
  };
  return space.Write(update).status();
}

}  // namespace earwitness
