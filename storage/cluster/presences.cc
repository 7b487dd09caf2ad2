#include "storage/cluster/presences.h"

#include "absl/container/btree_map.h"
#include "storage/age_clock.h"
#include "storage/db/database.h"
#include "storage/db/keyring.h"
#include "storage/postgres/session.h"

namespace earwitness {
namespace {

constexpr absl::Duration kRenewedEvery = absl::Seconds(5);
constexpr uint64_t kOpenSeconds = 15;
// For the devices that upload late.
constexpr uint64_t kPlaybackSeconds = 3600;

}  // namespace

void Presences::Set(uint64_t space, uint64_t connection, const stored::Presence& presence) {
  const absl::MutexLock lock(mutex_);
  Entry& entry = entries_[connection];
  entry = {space, presence, entry.revision + 1, -absl::InfiniteDuration()};
}

absl::Status Presences::Flush() {
  // In order, so that two flushes cannot deadlock.
  absl::btree_map<uint64_t, Entry> due;
  {
    const absl::Duration now = SystemClocks().Steady();
    const absl::MutexLock lock(mutex_);
    for (auto& [connection, entry] : entries_) {
      if (entry.store_at > now) continue;
      entry.store_at = now + kRenewedEvery;
      due[connection] = entry;
    }
    absl::erase_if(entries_, [](const auto& one) { return !one.second.presence.has_device(); });
  }
  std::vector<uint64_t> spaces, connections, revisions, seconds;
  std::vector<std::string> values;
  for (const auto& [connection, entry] : due) {
    Batch batch;
    batch.Put(MakeKey(entry.space, Table::kPresence, {connection}), entry.presence);
    const absl::StatusOr<Batch> sealed = database_.keyring().Seal(batch);
    // The space has been deleted.
    if (!sealed.ok()) continue;
    spaces.push_back(entry.space);
    connections.push_back(connection);
    revisions.push_back(entry.revision);
    values.push_back(sealed->steps()[0].value);
    seconds.push_back(entry.presence.has_device()         ? kOpenSeconds
                      : entry.presence.playback().empty() ? 0
                                                          : kPlaybackSeconds);
  }
  if (spaces.empty()) return absl::OkStatus();
  const postgres::Statement store(R"(
      INSERT INTO earwitness_presence AS kept (space, connection, revision, value, until)
      SELECT space, connection, revision, value, now() + seconds * interval '1 second'
      FROM unnest($1::bigint[], $2::bigint[], $3::bigint[], $4::bytea[], $5::bigint[])
           AS given (space, connection, revision, value, seconds)
      ON CONFLICT (space, connection) DO UPDATE
      SET revision = excluded.revision, value = excluded.value, until = excluded.until
      WHERE kept.revision <= excluded.revision)",
                                  spaces, connections, revisions, values, seconds);
  return session_.Query(store).status();
}

absl::StatusOr<std::vector<stored::Presence>> Presences::OfOthers(uint64_t space) {
  const postgres::Statement read(
      "SELECT connection, value FROM earwitness_presence WHERE space = $1 AND until > now()",
      space);
  ASSIGN_OR_RETURN(const postgres::Rows rows, session_.Query(read));
  std::vector<stored::Presence> found;
  const absl::MutexLock lock(mutex_);
  for (int i = 0; i < rows.size(); ++i) {
    const auto connection = static_cast<uint64_t>(rows.Number(i, 0));
    if (entries_.contains(connection)) continue;
    ASSIGN_OR_RETURN(
        const std::string bytes,
        database_.Unseal(MakeKey(space, Table::kPresence, {connection}), *rows.Bytes(i, 1)));
    RETURN_IF_ERROR(database_.Parse(bytes, found.emplace_back()));
  }
  return found;
}

absl::Status Presences::DropLapsed() {
  const postgres::Statement drop(R"(
      DELETE FROM earwitness_presence WHERE ctid = ANY(ARRAY(
        SELECT ctid FROM earwitness_presence WHERE until < now() FOR UPDATE SKIP LOCKED)))");
  return session_.Query(drop).status();
}

}  // namespace earwitness
