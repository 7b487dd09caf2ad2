#ifndef EARWITNESS_SERVER_SPACES_SPACES_H_
#define EARWITNESS_SERVER_SPACES_SPACES_H_

#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "earwitness/v1/admin.pb.h"
#include "storage/store.h"

namespace earwitness {

// Without its taught sounds, which need the index.
v1::Space RenderSpace(const stored::Head& head);
v1::Space RenderSpace(const SpaceIndex& index, std::string_view sound_model_id);

// `settings` with the values of those fields of `space` that are set.
absl::StatusOr<stored::Settings> Overlay(stored::Settings settings, const v1::Space& space);

// Adds a taught sound's removal to `change`, with a tombstone on its name that `Restore` heeds.
void RemoveSound(const SpaceView& view, const stored::TaughtSound& sound, stored::Change& change);

// Each serves the call of its name. Only an operator may set a storage limit.
absl::Status CreateSpace(Store& store, const v1::Space& space, bool is_operator);
absl::Status UpdateSpace(Store& store, const v1::UpdateSpaceRequest& request, bool is_operator);
absl::StatusOr<v1::ListSpacesResponse> ListSpaces(
    const Store& store, const v1::ListSpacesRequest& request,
    absl::FunctionRef<bool(std::string_view)> may_see);
absl::Status DeleteSound(Store& store, const v1::DeleteSoundRequest& request);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPACES_SPACES_H_
