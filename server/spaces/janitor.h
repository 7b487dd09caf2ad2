#ifndef EARWITNESS_SERVER_SPACES_JANITOR_H_
#define EARWITNESS_SERVER_SPACES_JANITOR_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "storage/store.h"

namespace earwitness {

class TextEncoder;

// The store's upkeep: expiry, the lapse of unnamed voices, embedding text again for a new model,
// index blocks, verifying files, and the purge. It writes only when one of them is due. Not
// thread-safe.
class Janitor {
 public:
  // `purge_delay` is how long removed bytes may wait, so that many removals share one rewrite.
  Janitor(Store& store, const TextEncoder& encoder, absl::Duration purge_delay);

  // Does what is due. Call it about once a second. One space's failure does not stop the others.
  absl::Status Tick();

 private:
  Store& store_;
  const TextEncoder& encoder_;
  const int64_t purge_delay_us_;
  int64_t purge_stamp_ = kNever;
  int64_t lapse_stamp_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPACES_JANITOR_H_
