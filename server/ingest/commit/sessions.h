#ifndef EARWITNESS_SERVER_INGEST_COMMIT_SESSIONS_H_
#define EARWITNESS_SERVER_INGEST_COMMIT_SESSIONS_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/index/space_index.h"

namespace earwitness {

// A device's conversation is over after this long with no speech.
inline constexpr absl::Duration kSessionGap = absl::Minutes(5);

// Names the sessions of records whose client gave none. One stream or import owns one.
class SessionNamer {
 public:
  // The session that `record` continues on its device, or a new one named with `new_id`.
  std::string Name(const SpaceIndex& index, const stored::Record& record,
                   const std::function<uint64_t()>& new_id);

 private:
  struct Open {
    std::string name;
    // Its last speech, or its first sound: later sounds keep no conversation open.
    absl::Time anchor;
  };

  // By device. It covers the records that are not in the index yet, or no longer.
  absl::flat_hash_map<std::string, Open> open_;
};

// What the speech just before a record, in its session, says about it.
struct Preceding {
  // The last of it was a query to the memory, or a reply to one.
  bool query = false;
  // The voices that spoke lately, the latest first.
  std::vector<VoiceId> company;
};

// Looks in the index, and among the records that `change` already adds.
Preceding FindPreceding(const SpaceIndex& index, const stored::Change& change,
                        const stored::Record& record);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_COMMIT_SESSIONS_H_
