#include "storage/postgres/versions.h"

#include <limits>

#include "absl/container/btree_map.h"
#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "storage/db/keys.h"
#include "storage/postgres/schema.h"

namespace earwitness::postgres {
namespace {

// A daemon that is further behind than either of these loads the space again.
constexpr int64_t kListedCommits = 1024;
constexpr size_t kMostChangedKeys = 16384;
constexpr size_t kStatementBytes = 8 << 20;

constexpr char kRowColumns[] = "SELECT id, version, commit_id, forgets, last_id, stamp";
constexpr int kAfterRow = 6;
constexpr Table kHeadParts[] = {Table::kIdentity, Table::kSettings, Table::kHead};

SpaceRow RowAt(const Rows& rows, int i) {
  return {.id = static_cast<uint64_t>(rows.Number(i, 0)),
          .version = {rows.Number(i, 1), rows.Number(i, 2)},
          .forgets = rows.Number(i, 3),
          .last_id = static_cast<uint64_t>(rows.Number(i, 4)),
          .stamp = rows.Number(i, 5)};
}

absl::StatusOr<std::vector<SpaceRow>> QuerySpaces(Session& session, const Statement& statement) {
  ASSIGN_OR_RETURN(const Rows rows, session.Query(statement));
  std::vector<SpaceRow> spaces;
  spaces.reserve(rows.size());
  for (int i = 0; i < rows.size(); ++i) spaces.push_back(RowAt(rows, i));
  return spaces;
}

template <typename Value>
absl::StatusOr<std::vector<SealedHead>> QueryHeads(Session& session, std::string_view condition,
                                                   const Value& value) {
  const std::string sql = absl::StrCat(kRowColumns, R"(,
        (SELECT value FROM earwitness_entries WHERE space = 0 AND key = int8send(0) || 'K'::bytea || int8send(id)),
        (SELECT value FROM earwitness_entries WHERE space = id AND key = int8send(id) || 'I'::bytea),
        (SELECT value FROM earwitness_entries WHERE space = id AND key = int8send(id) || 'S'::bytea),
        (SELECT value FROM earwitness_entries WHERE space = id AND key = int8send(id) || 'H'::bytea)
      FROM earwitness_spaces WHERE )",
                                       condition);
  ASSIGN_OR_RETURN(const Rows rows, session.Query(Statement(sql, value)));
  std::vector<SealedHead> heads(rows.size());
  for (int i = 0; i < rows.size(); ++i) {
    heads[i].row = RowAt(rows, i);
    int column = kAfterRow;
    heads[i].key = rows.Bytes(i, column).value_or("");
    for (const Table table : kHeadParts) {
      if (const auto part = rows.Bytes(i, ++column)) heads[i].parts.emplace_back(table, *part);
    }
  }
  return heads;
}

// One statement, so that all of it is of one moment. The row with no key is the space's.
Statement AskNews(uint64_t space, Version since) {
  return Statement(
      absl::StrCat(R"(
      WITH later AS (
        SELECT version, keys FROM earwitness_changes WHERE space = $1 AND version > $2 AND $2 > 0),
      listing AS (
        SELECT EXISTS (SELECT FROM earwitness_changes WHERE space = $1 AND version = $2 AND commit_id = $3)
               AND count(keys) = count(*) AND coalesce(sum(cardinality(keys)), 0) <= $4 AS whole
        FROM later))",
                   kRowColumns,
                   R"(, (SELECT whole FROM listing)::int::bigint, NULL::bytea, NULL::bytea
      FROM earwitness_spaces WHERE id = $1
      UNION ALL
      SELECT 0, max(version), 0, 0, 0, 0, 0, changed,
             (SELECT value FROM earwitness_entries WHERE space = $1 AND key = changed)
      FROM later, unnest(keys) changed WHERE (SELECT whole FROM listing) GROUP BY changed)"),
      space, since.first, since.second, kMostChangedKeys);
}

News ToNews(const Rows& rows) {
  News news;
  for (int i = 0; i < rows.size(); ++i) {
    if (const auto key = rows.Bytes(i, kAfterRow + 1)) {
      News::Entry& entry = news.entries.emplace_back();
      entry.key = *key;
      entry.value = rows.Bytes(i, kAfterRow + 2);
      entry.version = rows.Number(i, 1);
    } else {
      news.row = RowAt(rows, i);
      news.whole = rows.Number(i, kAfterRow) != 0;
    }
  }
  return news;
}

// It saves a loser its work, and no more: the version alone keeps a commit safe. The table's number
// keeps apart the stores of one database.
Statement LockSpace(uint64_t space) {
  return Statement(
      "SELECT pg_advisory_xact_lock($1::bigint # 'earwitness_spaces'::regclass::oid::bigint)",
      space);
}

// Breaks a constraint, and so ends the transaction, unless the space is at `commit.from`.
Statement Advance(const Commit& commit, int64_t commit_id) {
  const bool listed = commit.keys && commit.keys->size() <= kMostChangedKeys;
  return Statement(R"(
      WITH advanced AS (
        UPDATE earwitness_spaces
        SET version = version + 1, commit_id = $4, forgets = forgets + $5, last_id = greatest(last_id, $6),
            stamp = greatest(stamp, $7), due = $8, text_model = $9
        WHERE id = $1 AND version = $2 AND commit_id = $3 RETURNING version),
      trimmed AS (DELETE FROM earwitness_changes WHERE space = $1 AND version = $2 - $10)
      INSERT INTO earwitness_changes (space, version, commit_id, keys)
      VALUES ($1, (SELECT version FROM advanced), $4, CASE WHEN $11::bigint = 1 THEN $12::bytea[] END))",
                   commit.space, commit.from.first, commit.from.second, commit_id,
                   commit.forgets ? 1 : 0, commit.last_id, commit.stamp, commit.upkeep.due,
                   commit.upkeep.text_model, kListedCommits, listed ? 1 : 0,
                   listed ? *commit.keys : std::vector<std::string>());
}

int64_t NewCommitId() { return static_cast<int64_t>(ReadNumber(NewHashKey())); }

void AppendRemoval(uint64_t space, std::vector<Statement>& statements) {
  // The first waits for a commit that is under way, so that the others see what it wrote.
  statements.emplace_back("DELETE FROM earwitness_spaces WHERE id = $1", space);
  statements.emplace_back("DELETE FROM earwitness_entries WHERE space = $1", space);
  statements.emplace_back("DELETE FROM earwitness_changes WHERE space = $1", space);
  statements.emplace_back("DELETE FROM earwitness_presence WHERE space = $1", space);
  statements.emplace_back("UPDATE earwitness_store SET spaces = spaces - 1");
}

}  // namespace

absl::StatusOr<std::vector<SpaceRow>> AllSpaces(Session& session) {
  return QuerySpaces(session,
                     Statement(absl::StrCat(kRowColumns, " FROM earwitness_spaces ORDER BY id")));
}

absl::StatusOr<std::vector<SpaceRow>> SpacesNamed(Session& session,
                                                  const std::vector<std::string>& name_hashes) {
  return QuerySpaces(
      session,
      Statement(absl::StrCat(kRowColumns, " FROM earwitness_spaces WHERE name_hash = ANY($1)"),
                name_hashes));
}

absl::StatusOr<int64_t> CountSpaces(Session& session) {
  ASSIGN_OR_RETURN(const Rows row, session.Query(Statement("SELECT spaces FROM earwitness_store")));
  return row.Number(0, 0);
}

absl::StatusOr<std::vector<SealedHead>> ReadHeads(Session& session,
                                                  const std::vector<uint64_t>& ids) {
  return QueryHeads(session, "id = ANY($1)", ids);
}

absl::StatusOr<std::vector<SealedHead>> ReadHeads(Session& session, std::string_view name_hash) {
  return QueryHeads(session, "name_hash = $1", name_hash);
}

absl::StatusOr<News> ReadNews(Session& session, uint64_t space, Version since) {
  ASSIGN_OR_RETURN(const Rows rows, session.Query(AskNews(space, since)));
  return ToNews(rows);
}

absl::StatusOr<std::unique_ptr<Transaction>> BeginSnapshot(Session& session, uint64_t space,
                                                           Version since, News& news) {
  const Statement begin[] = {Statement("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"),
                             AllowIdling(session.pool()), AskNews(space, since)};
  std::optional<Rows> rows;
  auto transaction = session.Begin(Transaction::Kind::kWhole, begin, rows);
  if (rows) news = ToNews(*rows);
  return transaction;
}

absl::StatusOr<std::unique_ptr<Transaction>> BeginTurn(Session& session, uint64_t space,
                                                       Version since, News& news) {
  const Statement begin[] = {Statement("BEGIN"), LockSpace(space), AskNews(space, since)};
  std::optional<Rows> rows;
  auto transaction = session.Begin(Transaction::Kind::kLock, begin, rows);
  if (rows) news = ToNews(*rows);
  return transaction;
}

void AppendWrites(const Batch& sealed, std::vector<Statement>& statements) {
  // Of each space, the last step for each key.
  absl::btree_map<uint64_t, absl::btree_map<std::string_view, const Batch::Step*>> spaces;
  for (const Batch::Step& step : sealed.steps()) {
    if (step.action == Batch::Action::kDeleteSpace) {
      AppendRemoval(ReadNumber(step.key), statements);
    } else if (TableOf(step.key) != Table::kPurge && TableOf(step.key) != Table::kMeta) {
      spaces[ReadNumber(step.key)][step.key] = &step;
    }
  }
  for (const auto& [space, steps] : spaces) {
    std::vector<std::string> deleted;
    std::vector<std::string> keys;
    std::vector<std::string> values;
    size_t bytes = 0;
    size_t left = steps.size();
    for (const auto& [key, step] : steps) {
      (step->action == Batch::Action::kPut ? keys : deleted).emplace_back(key);
      if (step->action == Batch::Action::kPut) values.push_back(step->value);
      bytes += key.size() + step->value.size();
      if (--left > 0 && bytes < kStatementBytes) continue;
      bytes = 0;
      if (!deleted.empty()) {
        statements.emplace_back("DELETE FROM earwitness_entries WHERE space = $1 AND key = ANY($2)",
                                space, std::exchange(deleted, {}));
      }
      if (keys.empty()) continue;
      statements.emplace_back(R"(
          INSERT INTO earwitness_entries (space, key, value)
          SELECT $1::bigint, * FROM unnest($2::bytea[], $3::bytea[])
          ON CONFLICT (space, key) DO UPDATE SET value = excluded.value)",
                              space, std::exchange(keys, {}), std::exchange(values, {}));
    }
  }
}

void AppendSpace(uint64_t id, std::string_view name_hash, int64_t stamp, Upkeep upkeep,
                 std::vector<Statement>& statements) {
  const bool system = id == kSystemSpace;
  statements.emplace_back(R"(
      WITH listed AS (
        INSERT INTO earwitness_spaces (id, name_hash, version, commit_id, stamp, looked, due, text_model)
        VALUES ($1, $2, 1, $3, $4, $5, $6, $7))
      INSERT INTO earwitness_changes (space, version, commit_id) VALUES ($1, 1, $3))",
                          id, name_hash, NewCommitId(), stamp,
                          system ? std::numeric_limits<int64_t>::max() : stamp, upkeep.due,
                          upkeep.text_model);
  if (!system) statements.emplace_back("UPDATE earwitness_store SET spaces = spaces + 1");
}

absl::Status EndEmptyTurn(Session& session, uint64_t space) {
  // Locking a row is the least that goes in the log.
  const Statement statements[] = {
      Statement("SELECT FROM earwitness_spaces WHERE id = $1 FOR KEY SHARE", space),
      Statement("COMMIT")};
  if (session.End(statements, absl::ZeroDuration()).ok()) return absl::OkStatus();
  return session.Query(statements[0]).status();
}

absl::StatusOr<Version> EndTurn(Session& session, Commit commit) {
  const Version next = {commit.from.first + 1, NewCommitId()};
  const int64_t limit_ms = absl::ToInt64Milliseconds(session.pool().timeout() + commit.longer);
  constexpr int kToBegin = 2;
  std::vector<Statement> statements = {
      Statement("BEGIN"), LockSpace(commit.space),
      // Between the messages of one round trip, no other timeout would end a frozen daemon's turn.
      Statement("SELECT set_config('transaction_timeout', $1, true) "
                "WHERE current_setting('transaction_timeout', true) IS NOT NULL",
                absl::StrCat(limit_ms)),
      Advance(commit, next.second)};
  std::ranges::move(commit.writes, std::back_inserter(statements));
  statements.emplace_back("COMMIT");

  absl::Status status = session.End(absl::MakeSpan(statements).subspan(kToBegin), commit.longer);
  // If the first try was stored after all, the second finds the version gone.
  if (absl::IsUnavailable(status)) status = session.Run(statements, commit.longer).status();
  if (status.ok()) return next;
  if (!absl::IsAborted(status)) return status;
  // As a write, it waits for a synchronous standby, which the lost commit may not have reached.
  ASSIGN_OR_RETURN(const Rows ours,
                   session.Query(Statement(R"(
      UPDATE earwitness_changes SET commit_id = commit_id
      WHERE space = $1 AND version = $2 AND commit_id = $3 RETURNING version)",
                                           commit.space, next.first, next.second)));
  if (ours.size() > 0) return next;
  return absl::UnavailableError("another daemon changed the space meanwhile; try again");
}

}  // namespace earwitness::postgres
