#include "storage/postgres/schema.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "proto/support/status_macros.h"

namespace earwitness::postgres {
namespace {

// Each takes the schema from one number to the next. A released one never changes.
constexpr std::string_view kUpgrades[] = {R"(
    CREATE TABLE earwitness_store (
      one boolean PRIMARY KEY DEFAULT true CHECK (one),
      schema bigint NOT NULL,
      spaces bigint NOT NULL DEFAULT 0,
      text_model bigint NOT NULL DEFAULT 0,
      stamp bigint NOT NULL DEFAULT 0,
      stamp_time timestamptz NOT NULL DEFAULT 'epoch',
      downtime bigint NOT NULL DEFAULT 0);
    INSERT INTO earwitness_store (schema) VALUES (0);
    CREATE TABLE earwitness_spaces (
      id bigint PRIMARY KEY,
      name_hash bytea NOT NULL UNIQUE,
      version bigint NOT NULL,
      commit_id bigint NOT NULL,
      forgets bigint NOT NULL DEFAULT 0,
      last_id bigint NOT NULL DEFAULT 0,
      stamp bigint NOT NULL,
      due bigint NOT NULL,
      looked bigint NOT NULL,
      text_model bigint NOT NULL) WITH (fillfactor = 50);
    CREATE INDEX ON earwitness_spaces (due);
    CREATE INDEX ON earwitness_spaces (looked);
    CREATE INDEX ON earwitness_spaces (text_model);
    CREATE TABLE earwitness_entries (
      space bigint NOT NULL,
      key bytea NOT NULL,
      value bytea NOT NULL,
      PRIMARY KEY (space, key)) WITH (toast_tuple_target = 8160);
    ALTER TABLE earwitness_entries ALTER value SET STORAGE EXTERNAL;
    CREATE TABLE earwitness_changes (
      space bigint NOT NULL,
      version bigint NOT NULL,
      commit_id bigint NOT NULL,
      keys bytea[],
      PRIMARY KEY (space, version));
    CREATE UNLOGGED TABLE earwitness_presence (
      space bigint NOT NULL,
      connection bigint NOT NULL,
      revision bigint NOT NULL,
      value bytea NOT NULL,
      until timestamptz NOT NULL,
      PRIMARY KEY (space, connection)))"};
constexpr int64_t kSchema = std::ssize(kUpgrades);

// "earwitns", as a number.
constexpr uint64_t kSchemaLock = 0x6561727769746e73;
// In timeouts.
constexpr int kLongestIdling = 10;
constexpr absl::Duration kLongestUpgrade = absl::Hours(1);

absl::Status CheckPrivileges(Session& session) {
  ASSIGN_OR_RETURN(const Rows missing, session.Query(Statement(R"(
      SELECT string_agg(DISTINCT privilege, ', '), string_agg(DISTINCT name, ', '),
             current_user::text
      FROM unnest(ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE']) privilege,
           (SELECT oid, relname::text AS name FROM pg_class
            WHERE relname ~ '^earwitness_(store|spaces|entries|changes|presence)$'
              AND pg_table_is_visible(oid)) tables
      WHERE NOT has_table_privilege(oid, privilege))")));
  if (!missing.Bytes(0, 0)) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("the database user ", *missing.Bytes(0, 2),
                                                    " needs the privileges ", *missing.Bytes(0, 0),
                                                    " on ", *missing.Bytes(0, 1)));
}

absl::Status Upgrade(Session& session, int64_t from) {
  std::vector<Statement> statements;
  for (int64_t step = from; step < kSchema; ++step) {
    for (const std::string_view sql : absl::StrSplit(kUpgrades[step], ';')) {
      statements.emplace_back(std::string(sql));
    }
  }
  statements.emplace_back("UPDATE earwitness_store SET schema = $1", kSchema);
  absl::Status status = session.Run(statements, kLongestUpgrade).status();
  if (!absl::IsFailedPrecondition(status)) return status;
  return absl::FailedPreconditionError(absl::StrCat(
      "cannot ", from == 0 ? "create" : "upgrade", " the store's tables. ", status.message(),
      ". The database user needs CREATE on a schema in its search_path",
      from == 0 ? "" : ", and must own the tables"));
}

}  // namespace

Statement AllowIdling(const Pool& pool) {
  return Statement("SELECT set_config('idle_in_transaction_session_timeout', $1, true)",
                   absl::StrCat(absl::ToInt64Milliseconds(kLongestIdling * pool.timeout())));
}

absl::Status CheckSchema(int64_t schema) {
  if (schema <= kSchema) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat("the database holds schema ", schema,
                                                    ", and this version reads up to schema ",
                                                    kSchema, "; upgrade Earwitness"));
}

absl::StatusOr<Prepared> PrepareSchema(Session& session, bool create) {
  // Long enough to outlast a start that froze with the lock.
  const absl::Duration wait = (kLongestIdling + 1) * session.pool().timeout();
  const Statement begin[] = {Statement("BEGIN"), AllowIdling(session.pool()),
                             Statement("SELECT set_config('lock_timeout', $1, true)",
                                       absl::StrCat(absl::ToInt64Milliseconds(wait))),
                             Statement("SELECT pg_advisory_xact_lock($1::bigint)", kSchemaLock),
                             Statement("SELECT 1 FROM pg_class WHERE relname = 'earwitness_store' "
                                       "AND pg_table_is_visible(oid)")};
  Prepared prepared;
  std::optional<Rows> tables;
  ASSIGN_OR_RETURN(prepared.transaction,
                   session.Begin(Transaction::Kind::kWhole, begin, tables, wait));
  prepared.is_new = tables->size() == 0;
  if (prepared.is_new && !create) {
    return absl::NotFoundError("the database holds no store; check --store");
  }
  int64_t schema = 0;
  if (!prepared.is_new) {
    RETURN_IF_ERROR(CheckPrivileges(session));
    ASSIGN_OR_RETURN(const Rows row,
                     session.Query(Statement("SELECT max(schema) FROM earwitness_store")));
    schema = row.Number(0, 0);
    RETURN_IF_ERROR(CheckSchema(schema));
  }
  if (schema < kSchema) RETURN_IF_ERROR(Upgrade(session, schema));
  return prepared;
}

}  // namespace earwitness::postgres
