#include "storage/postgres/upkeep.h"

#include "proto/support/status_macros.h"
#include "storage/postgres/schema.h"

namespace earwitness::postgres {

absl::StatusOr<ClockRow> ReadClock(Session& session) {
  ASSIGN_OR_RETURN(const Rows row, session.Query(Statement(R"(
      SELECT schema, stamp, downtime, (extract(epoch FROM clock_timestamp() - stamp_time) * 1e6)::bigint
      FROM earwitness_store)")));
  RETURN_IF_ERROR(CheckSchema(row.Number(0, 0)));
  return ClockRow{row.Number(0, 1), row.Number(0, 2), absl::Microseconds(row.Number(0, 3))};
}

absl::Status SaveClock(Session& session, const ClockRow& clock, bool durably) {
  const Statement save(R"(
      UPDATE earwitness_store
      SET stamp = $1, downtime = $2, stamp_time = clock_timestamp() - $3::bigint * interval '1 microsecond'
      WHERE stamp <= $1 AND EXISTS (SELECT FROM earwitness_store FOR UPDATE SKIP LOCKED))",
                       clock.stamp, clock.downtime_us, absl::ToInt64Microseconds(clock.age));
  if (durably) return session.Query(save).status();
  return session.Run({Statement("SELECT set_config('synchronous_commit', 'off', true)"), save})
      .status();
}

absl::Status AdoptTextModel(Session& session, int64_t text_model) {
  return session.Query(Statement("UPDATE earwitness_store SET text_model = $1", text_model))
      .status();
}

absl::StatusOr<std::vector<uint64_t>> DueSpaces(Session& session, const Due& due) {
  const Statement find(R"(
      (SELECT id FROM earwitness_spaces WHERE due <= $1 ORDER BY due LIMIT 32) UNION
      (SELECT id FROM earwitness_spaces WHERE looked <= $2 ORDER BY looked LIMIT 8) UNION
      SELECT id FROM (
        (SELECT id FROM earwitness_spaces WHERE text_model > 0 AND text_model < $3
         ORDER BY text_model LIMIT 8) UNION ALL
        (SELECT id FROM earwitness_spaces WHERE text_model > $3 ORDER BY text_model LIMIT 8)) other
      WHERE (SELECT text_model FROM earwitness_store) = $3)",
                       due.stamp, due.looked_before, due.text_model);
  ASSIGN_OR_RETURN(const Rows rows, session.Query(find));
  std::vector<uint64_t> spaces;
  spaces.reserve(rows.size());
  for (int i = 0; i < rows.size(); ++i) spaces.push_back(rows.Number(i, 0));
  return spaces;
}

absl::StatusOr<Claim> ClaimSpace(Session& session, uint64_t space, const Due& due) {
  // The complement of the number that a writer locks.
  const Statement begin[] = {Statement("BEGIN"), AllowIdling(session.pool()),
                             Statement(R"(
      SELECT pg_try_advisory_xact_lock(~(id # tableoid::bigint))::int::bigint, (looked <= $2)::int::bigint,
             ((SELECT text_model FROM earwitness_store) = $3)::int::bigint
      FROM earwitness_spaces WHERE id = $1)",
                                       space, due.looked_before, due.text_model)};
  Claim claim;
  ASSIGN_OR_RETURN(const std::vector<Rows> results,
                   session.pool().Run(begin, absl::ZeroDuration(), &claim.lock));
  const Rows& row = results.back();
  if (row.size() == 0 || row.Number(0, 0) == 0) return Claim();
  claim.look = row.Number(0, 1) != 0;
  claim.embed = row.Number(0, 2) != 0;
  return claim;
}

absl::Status MarkLooked(Session& session, uint64_t space, int64_t stamp) {
  return session
      .Query(Statement("UPDATE earwitness_spaces SET looked = $2 WHERE id = $1", space, stamp))
      .status();
}

absl::StatusOr<int64_t> TableBytes(Session& session) {
  ASSIGN_OR_RETURN(const Rows row, session.Query(Statement(R"(
      SELECT pg_total_relation_size('earwitness_entries') + pg_total_relation_size('earwitness_changes')
             + pg_total_relation_size('earwitness_spaces'))")));
  return row.Number(0, 0);
}

}  // namespace earwitness::postgres
