#include "server/spaces/spaces.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "proto/support/paging.h"
#include "proto/support/proto_time.h"
#include "proto/support/record_limits.h"
#include "proto/support/status_macros.h"
#include "server/spaces/pause.h"
#include "server/spaces/retention.h"
#include "server/speakers/names.h"
#include "server/speakers/voice_labels.h"
#include "storage/cluster/cluster.h"

namespace earwitness {
namespace {

constexpr int kMostVocabulary = 1000;
constexpr absl::Duration kLongestRetention = absl::Hours(100 * 365 * 24);

// One retention of a policy, in the API and in the store.
struct Part {
  std::string_view path;
  bool (v1::Policy::*is_set)() const;
  v1::Retention* (v1::Policy::*api)();
  stored::Retention* (stored::Policy::*kept)();
};

#define EARWITNESS_PART(name)                                             \
  {"policy." #name, &v1::Policy::has_##name, &v1::Policy::mutable_##name, \
   &stored::Policy::mutable_##name}
constexpr Part kParts[] = {EARWITNESS_PART(words),         EARWITNESS_PART(speaker),
                           EARWITNESS_PART(delivery),      EARWITNESS_PART(sound),
                           EARWITNESS_PART(media_records), EARWITNESS_PART(sound_records),
                           EARWITNESS_PART(audio)};
#undef EARWITNESS_PART

// A part that `policy` leaves out takes its default, so that clearing one never turns audio on.
absl::Status SetPart(const Part& part, v1::Policy policy, stored::Policy defaults,
                     stored::Policy& target) {
  stored::Retention& kept = *(target.*part.kept)();
  if (!(policy.*part.is_set)()) {
    kept = *(defaults.*part.kept)();
    return absl::OkStatus();
  }
  const v1::Retention& given = *(policy.*part.api)();
  const absl::Duration period = FromProto(given.period());
  if (given.has_period() && (period < absl::Seconds(1) || period > kLongestRetention)) {
    return absl::InvalidArgumentError(
        absl::StrCat(part.path, ".period is ", absl::FormatDuration(period),
                     "; it must be from a second to 100 years, or absent to keep for ever"));
  }
  kept.set_off(given.off());
  kept.set_period_us(absl::ToInt64Microseconds(period));
  return absl::OkStatus();
}

absl::Status SetVocabulary(const v1::Space& space, stored::Settings& settings) {
  if (space.vocabulary_size() > kMostVocabulary) {
    return absl::InvalidArgumentError(absl::StrCat("vocabulary has ", space.vocabulary_size(),
                                                   " entries; the limit is ", kMostVocabulary));
  }
  settings.clear_vocabulary();
  for (const std::string& word : space.vocabulary()) {
    RETURN_IF_ERROR(CheckLength("a vocabulary entry", word, kMaxNameBytes));
    if (!word.empty() && std::ranges::count(settings.vocabulary(), word) == 0) {
      settings.add_vocabulary(word);
    }
  }
  return absl::OkStatus();
}

absl::Status SetLimit(const v1::Space& space, bool is_operator, stored::Settings& settings) {
  if (!is_operator)
    return absl::PermissionDeniedError("only an operator may set storage_limit_bytes");
  if (space.storage_limit_bytes() < 0) {
    return absl::InvalidArgumentError("storage_limit_bytes is negative; 0 means no cap");
  }
  settings.set_storage_limit_bytes(space.storage_limit_bytes());
  return absl::OkStatus();
}

absl::Status SetPolicyPath(std::string_view path, const v1::Policy& policy,
                           const stored::Policy& defaults, stored::Policy& target) {
  bool known = path == "policy" || path == "policy.enrolled_only";
  if (known) target.set_enrolled_only(policy.enrolled_only());
  if (path == "policy" || path == "policy.decline_llm") {
    target.set_decline_llm(policy.decline_llm());
    known = true;
  }
  for (const Part& part : kParts) {
    if (path != "policy" && path != part.path) continue;
    RETURN_IF_ERROR(SetPart(part, policy, defaults, target));
    known = true;
  }
  if (known) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("update_mask has '", path.substr(0, 64),
                   "'; use time_zone, vocabulary, owner, storage_limit_bytes, policy, or a part "
                   "such as policy.words"));
}

}  // namespace

v1::Space RenderSpace(const stored::Head& head) {
  v1::Space space;
  space.set_name(head.name());
  space.set_time_zone(head.settings().time_zone());
  *space.mutable_vocabulary() = head.settings().vocabulary();
  space.set_storage_limit_bytes(head.settings().storage_limit_bytes());
  space.set_storage_bytes(head.storage_bytes());
  space.set_record_count(head.record_count());
  if (const auto until = PausedUntil(head.settings(), absl::Now())) {
    *space.mutable_paused_until_time() = ToProto(*until);
  }
  stored::Policy policy = head.settings().policy();
  space.mutable_policy()->set_enrolled_only(policy.enrolled_only());
  space.mutable_policy()->set_decline_llm(policy.decline_llm());
  for (const Part& part : kParts) {
    const stored::Retention& kept = *(policy.*part.kept)();
    v1::Retention& shown = *(space.mutable_policy()->*part.api)();
    shown.set_off(kept.off());
    if (kept.period_us() > 0)
      *shown.mutable_period() = ToProto(absl::Microseconds(kept.period_us()));
  }
  return space;
}

v1::Space RenderSpace(const SpaceIndex& index, std::string_view sound_model_id) {
  v1::Space space = RenderSpace(index.head());
  if (const stored::Voice* owner = index.FindVoice(FindOwner(index))) {
    space.set_owner(DisplayName(index, *owner));
  }
  for (const auto& [id, sound] : index.taught_sounds()) {
    v1::TaughtSound& shown = *space.add_taught_sounds();
    shown.set_name(sound.name());
    shown.set_clip_count(sound.clip_count());
    shown.set_must_teach_again(std::ranges::none_of(sound.examples(), [&](const auto& example) {
      return example.model_id() == sound_model_id;
    }));
  }
  return space;
}

absl::StatusOr<stored::Settings> Overlay(stored::Settings settings, const v1::Space& space) {
  if (!space.time_zone().empty()) settings.set_time_zone(space.time_zone());
  RETURN_IF_ERROR(CheckTimeZone(settings.time_zone()));
  if (!space.vocabulary().empty()) RETURN_IF_ERROR(SetVocabulary(space, settings));
  for (const Part& part : kParts) {
    RETURN_IF_ERROR(SetPart(part, space.policy(), settings.policy(), *settings.mutable_policy()));
  }
  if (space.policy().enrolled_only()) settings.mutable_policy()->set_enrolled_only(true);
  if (space.policy().decline_llm()) settings.mutable_policy()->set_decline_llm(true);
  return settings;
}

absl::Status CreateSpace(Store& store, const v1::Space& space, bool is_operator) {
  ASSIGN_OR_RETURN(stored::Settings settings, Overlay(store.DefaultSettings(), space));
  if (space.storage_limit_bytes() != 0) RETURN_IF_ERROR(SetLimit(space, is_operator, settings));
  if (!space.owner().empty()) RETURN_IF_ERROR(CheckName(space.owner()));
  ASSIGN_OR_RETURN(const auto created, store.Create(space.name(), std::move(settings)));
  const auto own = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    stored::Change change;
    RETURN_IF_ERROR(SetOwner(*view, space.owner(), store.NewId(), change));
    return change;
  };
  return space.owner().empty() ? absl::OkStatus() : created->Write(own).status();
}

absl::Status UpdateSpace(Store& store, const v1::UpdateSpaceRequest& request, bool is_operator) {
  if (request.update_mask().paths().empty()) {
    return absl::InvalidArgumentError("update_mask is empty; name the fields to change");
  }
  const v1::Space& given = request.space();
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.Find(given.name()));
  const auto update = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    stored::Change change;
    stored::Settings& settings = *change.mutable_settings() = view->settings();
    for (const std::string& path : request.update_mask().paths()) {
      if (path == "time_zone") {
        RETURN_IF_ERROR(CheckTimeZone(given.time_zone()));
        settings.set_time_zone(given.time_zone());
      } else if (path == "vocabulary") {
        RETURN_IF_ERROR(SetVocabulary(given, settings));
      } else if (path == "owner") {
        change.clear_put_voices();
        RETURN_IF_ERROR(SetOwner(*view, given.owner(), store.NewId(), change));
      } else if (path == "storage_limit_bytes") {
        RETURN_IF_ERROR(SetLimit(given, is_operator, settings));
      } else {
        RETURN_IF_ERROR(SetPolicyPath(path, given.policy(), store.DefaultSettings().policy(),
                                      *settings.mutable_policy()));
      }
    }
    return change;
  };
  RETURN_IF_ERROR(space->Write(update).status());
  return Expire(store, *space);
}

absl::StatusOr<v1::ListSpacesResponse> ListSpaces(
    const Store& store, const v1::ListSpacesRequest& request,
    absl::FunctionRef<bool(std::string_view)> may_see) {
  ASSIGN_OR_RETURN(const int page_size, PageSize(request.page_size()));
  if (store.cluster() != nullptr) RETURN_IF_ERROR(store.cluster()->RefreshAll());
  v1::ListSpacesResponse response;
  for (const std::shared_ptr<Space>& space : store.Spaces()) {
    if (space->name() <= request.page_token() || !may_see(space->name())) continue;
    if (response.spaces_size() == page_size) {
      response.set_next_page_token(response.spaces().rbegin()->name());
      break;
    }
    *response.add_spaces() = RenderSpace(space->head());
  }
  return response;
}

void RemoveSound(const SpaceView& view, const stored::TaughtSound& sound, stored::Change& change) {
  change.add_delete_sounds(sound.id());
  change.add_delete_sounds(view.Key("sound", FoldName(sound.name())));
}

absl::Status DeleteSound(Store& store, const v1::DeleteSoundRequest& request) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, store.Find(request.space()));
  const auto remove = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    stored::Change change;
    for (const auto& [id, sound] : view->taught_sounds()) {
      if (FoldName(sound.name()) == FoldName(request.name())) RemoveSound(view, sound, change);
    }
    if (!change.delete_sounds().empty()) return change;
    return absl::NotFoundError(
        absl::StrCat("no sound '", request.name().substr(0, kMaxNameBytes), "' has been taught"));
  };
  return space->Write(remove).status();
}

}  // namespace earwitness
