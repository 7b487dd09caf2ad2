#ifndef EARWITNESS_STORAGE_POSTGRES_VERSIONS_H_
#define EARWITNESS_STORAGE_POSTGRES_VERSIONS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/db/batch.h"
#include "storage/postgres/session.h"

// The table of spaces, and the list of their latest changes. Each commit takes one space from one
// version to the next, or fails.
namespace earwitness::postgres {

// A commit's number and its random id. A database that has lost commits, as in a restore, gives
// their numbers again, but not their ids.
using Version = std::pair<int64_t, int64_t>;

struct SpaceRow {
  uint64_t id = 0;
  Version version;
  // How many of its commits have forgotten something.
  int64_t forgets = 0;
  // The last writer's newest id, and its age clock.
  uint64_t last_id = 0;
  int64_t stamp = 0;
};

// What the janitors look for.
struct Upkeep {
  // The stamp at which something expires.
  int64_t due = 0;
  // Stands for the text model of the records; 0 if there are none.
  int64_t text_model = 0;
};

absl::StatusOr<std::vector<SpaceRow>> AllSpaces(Session& session);
// Those that exist, in any order.
absl::StatusOr<std::vector<SpaceRow>> SpacesNamed(Session& session,
                                                  const std::vector<std::string>& name_hashes);
absl::StatusOr<int64_t> CountSpaces(Session& session);

// A space with its wrapped key and the parts of its head, all of one moment.
struct SealedHead {
  SpaceRow row;
  std::string key;
  std::vector<std::pair<Table, std::string>> parts;
};
absl::StatusOr<std::vector<SealedHead>> ReadHeads(Session& session,
                                                  const std::vector<uint64_t>& ids);
absl::StatusOr<std::vector<SealedHead>> ReadHeads(Session& session, std::string_view name_hash);

// What has become of a space since some version.
struct News {
  struct Entry {
    std::string key;
    // Absent if it was deleted.
    std::optional<std::string> value;
    // The last that changed it.
    int64_t version = 0;
  };

  // Absent if the space has been deleted.
  std::optional<SpaceRow> row;
  // If not, the list does not reach back that far or is too long, and `entries` is empty.
  bool whole = false;
  std::vector<Entry> entries;
};
absl::StatusOr<News> ReadNews(Session& session, uint64_t space, Version since);
// Each also begins a transaction in which the space stays as `news` leaves it: a snapshot, or a
// turn to write, for which other daemons wait.
absl::StatusOr<std::unique_ptr<Transaction>> BeginSnapshot(Session& session, uint64_t space,
                                                           Version since, News& news);
absl::StatusOr<std::unique_ptr<Transaction>> BeginTurn(Session& session, uint64_t space,
                                                       Version since, News& news);

// The statements that store a sealed batch, and that list a new space.
void AppendWrites(const Batch& sealed, std::vector<Statement>& statements);
void AppendSpace(uint64_t id, std::string_view name_hash, int64_t stamp, Upkeep upkeep,
                 std::vector<Statement>& statements);

struct Commit {
  uint64_t space = 0;
  Version from;
  uint64_t last_id = 0;
  int64_t stamp = 0;
  Upkeep upkeep;
  bool forgets = false;
  // What others must read to catch up. Absent if they must load the space again.
  std::optional<std::vector<std::string>> keys;
  std::vector<Statement> writes;
  // How much longer than the timeout the writes may take.
  absl::Duration longer;
};
// Ends the thread's turn with the commit, if the space is still at `from`. If the reply is lost, it
// finds out what happened. After UNAVAILABLE the commit may or may not have been stored.
absl::StatusOr<Version> EndTurn(Session& session, Commit commit);

// Ends the thread's turn with no change, once a synchronous standby has all that the turn saw. A
// server that restarts shows commits that no standby has yet, and a repeat must not vouch for them.
absl::Status EndEmptyTurn(Session& session, uint64_t space);

}  // namespace earwitness::postgres

#endif  // EARWITNESS_STORAGE_POSTGRES_VERSIONS_H_
