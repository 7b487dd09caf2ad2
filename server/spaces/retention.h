#ifndef EARWITNESS_SERVER_SPACES_RETENTION_H_
#define EARWITNESS_SERVER_SPACES_RETENTION_H_

#include "absl/status/status.h"
#include "storage/store.h"

namespace earwitness {

// Removes whatever in the space has outlived its retention or is switched off, and notes in the
// space's head when to look again. So that expiry is written in batches, that may be a twentieth
// of a retention period late, and at most an hour.
absl::Status Expire(Store& store, Space& space);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPACES_RETENTION_H_
