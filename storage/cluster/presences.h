#ifndef EARWITNESS_STORAGE_CLUSTER_PRESENCES_H_
#define EARWITNESS_STORAGE_CLUSTER_PRESENCES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "earwitness/stored/stored.pb.h"

namespace earwitness {

namespace postgres {
class Session;
}
class Database;

// What the daemons tell each other of their streams' connections. None of it is durable, and that
// of a daemon that has died lapses within 15 seconds. Thread-safe.
class Presences {
 public:
  Presences(Database& database, postgres::Session& session)
      : database_(database), session_(session) {}

  // Replaces what is known of a connection, from the next `Flush` on. With no device it has closed,
  // and only its playback is remembered, for an hour.
  void Set(uint64_t space, uint64_t connection, const stored::Presence& presence);
  // Stores what has been set, and renews what would otherwise lapse.
  absl::Status Flush();
  // Those of a space, less the open ones of this daemon. The store must have found the space.
  absl::StatusOr<std::vector<stored::Presence>> OfOthers(uint64_t space);
  absl::Status DropLapsed();

 private:
  struct Entry {
    uint64_t space = 0;
    stored::Presence presence;
    uint64_t revision = 0;
    // By the steady clock.
    absl::Duration store_at;
  };

  Database& database_;
  postgres::Session& session_;
  absl::Mutex mutex_;
  // By connection.
  absl::flat_hash_map<uint64_t, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_CLUSTER_PRESENCES_H_
