// Learns a sound from clips.

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/ingest/clips.h"
#include "server/ingest/common/context.h"
#include "server/ingest/common/limits.h"
#include "server/ingest/ingest.h"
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

}  // namespace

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

}  // namespace earwitness
