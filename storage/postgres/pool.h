#ifndef EARWITNESS_STORAGE_POSTGRES_POOL_H_
#define EARWITNESS_STORAGE_POSTGRES_POOL_H_

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "storage/postgres/connection.h"

namespace earwitness::postgres {

// A bounded number of connections, opened as they are needed. While the server is away, one caller
// at a time tries to connect, and the others fail at once. Thread-safe.
class Pool {
 public:
  // Gives its connection back, which rolls back a transaction that is still open.
  using Lease = std::unique_ptr<Connection, std::function<void(Connection*)>>;

  Pool(std::string url, int size, absl::Duration timeout)
      : url_(std::move(url)), hosts_(HostsOf(url_)), size_(size), timeout_(timeout) {}

  // Runs statements that are safe to repeat, since it repeats them if a connection turns out to be
  // dead. With `kept`, the caller keeps the connection.
  absl::StatusOr<std::vector<Rows>> Run(absl::Span<const Statement> statements,
                                        absl::Duration longer = absl::ZeroDuration(),
                                        Lease* kept = nullptr);
  // Runs statements once, on a connection that the caller has kept.
  absl::StatusOr<std::vector<Rows>> RunOn(Connection& connection,
                                          absl::Span<const Statement> statements,
                                          absl::Duration longer) const;

  absl::Duration timeout() const { return timeout_; }
  // Why the server is away, or empty. It names hosts, so it is for the operator alone.
  std::string trouble() const;

 private:
  absl::StatusOr<Lease> Borrow();
  absl::StatusOr<std::unique_ptr<Connection>> Connect();
  void GiveBack(std::unique_ptr<Connection> connection);

  const std::string url_;
  const std::vector<Host> hosts_;
  // The one that last answered.
  std::atomic<size_t> host_ = 0;
  const int size_;
  const absl::Duration timeout_;

  mutable absl::Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mutex_);
  // Those that are lent, or being opened.
  int busy_ ABSL_GUARDED_BY(mutex_) = 0;
  bool probing_ ABSL_GUARDED_BY(mutex_) = false;
  std::string trouble_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness::postgres

#endif  // EARWITNESS_STORAGE_POSTGRES_POOL_H_
