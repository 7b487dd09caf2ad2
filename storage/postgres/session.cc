#include "storage/postgres/session.h"

#include <algorithm>

#include "proto/support/status_macros.h"
#include "storage/db/keys.h"

namespace earwitness::postgres {
namespace {

// A scan reads a page of at most this much in each round trip.
constexpr int kPageRows = 1024;
constexpr size_t kPageBytes = 4 << 20;
constexpr size_t kMostKnownKeys = 8192;
constexpr int kMostReadAhead = 128;

thread_local Transaction* innermost = nullptr;

}  // namespace

Transaction::Transaction(const Session& session, Kind kind, Pool::Lease lease)
    : session_(session),
      kind_(kind),
      lease_(std::move(lease)),
      outer_(std::exchange(innermost, this)) {}

Transaction::~Transaction() { innermost = outer_; }

Transaction* Session::Current() const {
  Transaction* open = innermost;
  while (open != nullptr && &open->session_ != this) open = open->outer_;
  return open != nullptr && open->lease_ ? open : nullptr;
}

absl::StatusOr<std::vector<Rows>> Session::Run(absl::Span<const Statement> statements,
                                               absl::Duration longer) {
  if (Transaction* open = Current()) {
    absl::StatusOr<std::vector<Rows>> results = pool_.RunOn(*open->lease_, statements, longer);
    if (open->kind_ == Transaction::Kind::kWhole ||
        open->lease_->state() != Connection::State::kLost) {
      return results;
    }
    open->lease_.reset();
    open->lost_ = true;
  }
  return pool_.Run(statements, longer);
}

absl::StatusOr<Rows> Session::Query(const Statement& statement) {
  absl::StatusOr<std::vector<Rows>> results = Run({&statement, 1});
  if (results.ok()) return std::move(results->back());
  ++failures_;
  return results.status();
}

absl::StatusOr<std::unique_ptr<Transaction>> Session::Begin(Transaction::Kind kind,
                                                            absl::Span<const Statement> statements,
                                                            std::optional<Rows>& last,
                                                            absl::Duration longer) {
  Pool::Lease lease;
  ASSIGN_OR_RETURN(std::vector<Rows> results, pool_.Run(statements, longer, &lease));
  last = std::move(results.back());
  return std::unique_ptr<Transaction>(new Transaction(*this, kind, std::move(lease)));
}

absl::Status Session::End(absl::Span<const Statement> statements, absl::Duration longer) {
  Transaction* open = Current();
  if (open == nullptr) return absl::UnavailableError("the connection to the database was lost");
  const Pool::Lease lease = std::move(open->lease_);
  return pool_.RunOn(*lease, statements, longer).status();
}

absl::Status Session::ReadAhead(Transaction& open, std::string_view key) {
  const bool backwards = key < std::exchange(open.last_miss_, std::string(key));
  if (open.misses_++ == 0) return absl::OkStatus();
  const std::string table = MakeKey(ReadNumber(key), Table::kRecord);
  const Statement ahead(
      backwards ? "SELECT key, value FROM earwitness_entries WHERE space = $1 AND key <= $2 "
                  "AND key > $3 ORDER BY key DESC LIMIT $4"
                : "SELECT key, value FROM earwitness_entries WHERE space = $1 AND key >= $2 "
                  "AND key < $3 ORDER BY key LIMIT $4",
      ReadNumber(key), key, backwards ? table : PrefixEnd(table),
      std::min(8 * open.misses_, kMostReadAhead));
  ASSIGN_OR_RETURN(const Rows rows, Query(ahead));
  for (int i = 0; i < rows.size(); ++i) open.known_[*rows.Bytes(i, 0)] = rows.Bytes(i, 1);
  return absl::OkStatus();
}

absl::StatusOr<std::optional<std::string>> Session::Get(std::string_view key) {
  Transaction* open = Current();
  if (open != nullptr && !open->known_.contains(key)) {
    if (open->known_.size() >= 2 * kMostKnownKeys) open->known_.clear();
    if (TableOf(key) == Table::kRecord) RETURN_IF_ERROR(ReadAhead(*open, key));
  }
  if (open != nullptr && open->known_.contains(key)) return open->known_[key];
  const Statement get("SELECT value FROM earwitness_entries WHERE space = $1 AND key = $2",
                      ReadNumber(key), key);
  ASSIGN_OR_RETURN(const Rows rows, Query(get));
  std::optional<std::string> value;
  if (rows.size() > 0) value = rows.Bytes(0, 0);
  if (open != nullptr && TableOf(key) != Table::kAudio) open->known_[key] = value;
  return value;
}

absl::StatusOr<std::vector<std::optional<std::string>>> Session::GetMany(
    const std::vector<std::string>& keys) {
  std::vector<std::optional<std::string>> values(keys.size());
  if (keys.empty()) return values;
  const Statement get(R"(
      SELECT (SELECT value FROM earwitness_entries WHERE space = $1 AND key = wanted)
      FROM unnest($2::bytea[]) WITH ORDINALITY AS given (wanted, place) ORDER BY place)",
                      ReadNumber(keys[0]), keys);
  ASSIGN_OR_RETURN(const Rows rows, Query(get));
  for (int i = 0; i < rows.size(); ++i) values[i] = rows.Bytes(i, 0);
  return values;
}

absl::Status Session::Prefetch(const std::vector<std::string>& keys) {
  Transaction* open = Current();
  if (open == nullptr) return absl::OkStatus();
  std::vector<std::string> unknown;
  for (const std::string& key : keys) {
    if (unknown.size() < kMostKnownKeys && !open->known_.contains(key)) unknown.push_back(key);
  }
  ASSIGN_OR_RETURN(auto values, GetMany(unknown));
  for (size_t i = 0; i < unknown.size(); ++i) open->known_[unknown[i]] = std::move(values[i]);
  return absl::OkStatus();
}

absl::Status Session::Scan(std::string_view begin, std::string_view end,
                           absl::FunctionRef<bool(std::string_view, std::string_view)> visit) {
  constexpr char kPage[] = R"(
      SELECT key, value FROM (
        SELECT key, value,
               sum(length(value)) OVER (ORDER BY key ROWS UNBOUNDED PRECEDING) - length(value) AS before
        FROM (SELECT key, value FROM earwitness_entries
              WHERE space = $1 AND key >= $2 AND key < $3 ORDER BY key LIMIT $4) page) sized
      WHERE before < $5 ORDER BY key)";
  for (std::string from(begin);;) {
    ASSIGN_OR_RETURN(const Rows rows,
                     Query(Statement(kPage, ReadNumber(begin), from, end, kPageRows, kPageBytes)));
    size_t bytes = 0;
    for (int i = 0; i < rows.size(); ++i) {
      const std::string_view value = *rows.Bytes(i, 1);
      if (!visit(*rows.Bytes(i, 0), value)) return absl::OkStatus();
      bytes += value.size();
    }
    if (rows.size() < kPageRows && bytes < kPageBytes) return absl::OkStatus();
    from = std::string(*rows.Bytes(rows.size() - 1, 0)) + '\0';
  }
}

}  // namespace earwitness::postgres
