#ifndef EARWITNESS_STORAGE_POSTGRES_SESSION_H_
#define EARWITNESS_STORAGE_POSTGRES_SESSION_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "storage/db/source.h"
#include "storage/postgres/pool.h"

namespace earwitness::postgres {

class Session;

// An open transaction. While it lives, all that its thread asks of the session goes through it. It
// is rolled back on destruction, unless a statement has committed it.
class Transaction {
 public:
  enum class Kind {
    // Its reads must all be of it, so they fail if it is lost.
    kWhole,
    // It only holds a lock, which the server takes from a daemon that seems frozen. Reads then go
    // on outside it.
    kLock,
  };

  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  // Whether it has lost its lock, so that what was read may be of more than one moment.
  bool lost() const { return lost_; }

 private:
  friend class Session;

  Transaction(const Session& session, Kind kind, Pool::Lease lease);

  const Session& session_;
  const Kind kind_;
  Pool::Lease lease_;
  bool lost_ = false;
  Transaction* const outer_;
  // What has been read under the lock.
  absl::flat_hash_map<std::string, std::optional<std::string>> known_;
  // How many records have been asked for that were not known, and the last of them.
  int misses_ = 0;
  std::string last_miss_;
};

// A store's way to its database: statements, transactions and the table of values. Thread-safe.
class Session : public Source {
 public:
  Session(std::string url, int connections, absl::Duration timeout)
      : pool_(std::move(url), connections, timeout) {}

  Pool& pool() { return pool_; }
  // How many times `Query` has failed.
  int64_t failures() const { return failures_; }

  // Runs statements that are safe to repeat, in the thread's transaction if it has one.
  absl::StatusOr<std::vector<Rows>> Run(absl::Span<const Statement> statements,
                                        absl::Duration longer = absl::ZeroDuration());
  absl::StatusOr<Rows> Query(const Statement& statement);

  // Runs `statements`, of which the first is a BEGIN, and gives the rows of the last in `last`.
  absl::StatusOr<std::unique_ptr<Transaction>> Begin(Transaction::Kind kind,
                                                     absl::Span<const Statement> statements,
                                                     std::optional<Rows>& last,
                                                     absl::Duration longer = absl::ZeroDuration());
  // Runs `statements` once in the thread's transaction, and lets go of it. The last is a COMMIT.
  absl::Status End(absl::Span<const Statement> statements, absl::Duration longer);

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) override;
  absl::StatusOr<std::vector<std::optional<std::string>>> GetMany(
      const std::vector<std::string>& keys) override;
  absl::Status Scan(std::string_view begin, std::string_view end,
                    absl::FunctionRef<bool(std::string_view, std::string_view)> visit) override;
  // Reads these keys of one space in one round trip, for a thread that holds its lock to `Get`.
  absl::Status Prefetch(const std::vector<std::string>& keys);

 private:
  // Null unless the thread has one open.
  Transaction* Current() const;
  // A write that reads record after record, as expiry does, is read ahead of, further each time.
  absl::Status ReadAhead(Transaction& open, std::string_view key);

  Pool pool_;
  std::atomic<int64_t> failures_ = 0;
};

}  // namespace earwitness::postgres

#endif  // EARWITNESS_STORAGE_POSTGRES_SESSION_H_
