#ifndef EARWITNESS_SERVER_SPACES_PAUSE_H_
#define EARWITNESS_SERVER_SPACES_PAUSE_H_

#include <optional>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/v1/memory.pb.h"
#include "storage/store.h"

namespace earwitness {

// When the pause that is under way at `now` ends; empty if there is none.
std::optional<absl::Time> PausedUntil(const stored::Settings& settings, absl::Time now);

// Serves the call of its name.
absl::StatusOr<v1::PauseListeningResponse> PauseListening(Store& store,
                                                          const v1::PauseListeningRequest& request);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPACES_PAUSE_H_
