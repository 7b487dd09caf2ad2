// The calls that list a space's voices, and change them as users ask.
#ifndef EARWITNESS_SERVER_SPEAKERS_PEOPLE_H_
#define EARWITNESS_SERVER_SPEAKERS_PEOPLE_H_

#include <cstddef>
#include <string_view>

#include "absl/status/statusor.h"
#include "earwitness/stored/stored.pb.h"
#include "earwitness/v1/speakers.pb.h"
#include "server/speakers/record_reader.h"
#include "storage/space_view.h"

namespace earwitness {

class Store;

inline constexpr size_t kMaxAliases = 16;
inline constexpr size_t kMaxNamedVoices = 1000;

// `voice_model_id` is that of the voice encoder in use, here and below.
v1::Speaker RenderSpeaker(const SpaceIndex& index, const stored::Voice& voice,
                          std::string_view voice_model_id);

// Each serves the call of its name. A speaker that the space does not know is NOT_FOUND, and a name
// that is someone else's is ALREADY_EXISTS.
absl::StatusOr<v1::ListSpeakersResponse> ListSpeakers(Store& store,
                                                      const v1::ListSpeakersRequest& request,
                                                      const Visibility& visibility,
                                                      std::string_view voice_model_id);
absl::StatusOr<v1::UpdateSpeakerResponse> UpdateSpeaker(Store& store,
                                                        const v1::UpdateSpeakerRequest& request,
                                                        std::string_view voice_model_id);
absl::StatusOr<v1::MergeSpeakersResponse> MergeSpeakers(Store& store,
                                                        const v1::MergeSpeakersRequest& request,
                                                        std::string_view voice_model_id);
absl::StatusOr<v1::ReassignRecordsResponse> ReassignRecords(
    Store& store, const v1::ReassignRecordsRequest& request, std::string_view voice_model_id);
absl::Status DeleteSpeaker(Store& store, const v1::DeleteSpeakerRequest& request);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_PEOPLE_H_
