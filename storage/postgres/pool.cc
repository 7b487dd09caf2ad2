#include "storage/postgres/pool.h"

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"

namespace earwitness::postgres {

absl::StatusOr<std::vector<Rows>> Pool::Run(absl::Span<const Statement> statements,
                                            absl::Duration longer, Lease* kept) {
  for (bool first = true;; first = false) {
    ASSIGN_OR_RETURN(Lease lease, Borrow());
    absl::StatusOr<std::vector<Rows>> results = RunOn(*lease, statements, longer);
    if (first && lease->state() == Connection::State::kLost) continue;
    if (results.ok() && kept != nullptr) *kept = std::move(lease);
    return results;
  }
}

absl::StatusOr<std::vector<Rows>> Pool::RunOn(Connection& connection,
                                              absl::Span<const Statement> statements,
                                              absl::Duration longer) const {
  return connection.Run(statements, longer, [this] { return trouble().empty(); });
}

std::string Pool::trouble() const {
  const absl::MutexLock lock(mutex_);
  return trouble_;
}

absl::StatusOr<Pool::Lease> Pool::Borrow() {
  const auto lend = [this](std::unique_ptr<Connection> connection) {
    return Lease(connection.release(),
                 [this](Connection* lent) { GiveBack(std::unique_ptr<Connection>(lent)); });
  };
  const auto away = [] { return absl::UnavailableError("the database cannot be reached"); };
  // The server may refuse one more connection, and still serve those that it has.
  bool may_open = true;
  const auto ready = [&] {
    return !trouble_.empty() || !idle_.empty() || busy_ == 0 || (may_open && busy_ < size_);
  };
  const absl::MutexLock lock(mutex_);
  while (mutex_.AwaitWithTimeout(absl::Condition(&ready), timeout_)) {
    const bool probe = !trouble_.empty();
    if (probe && (probing_ || !may_open || busy_ >= size_)) return away();
    ++busy_;
    if (!idle_.empty()) {
      Lease lease = lend(std::move(idle_.back()));
      idle_.pop_back();
      return lease;
    }
    if (probe) probing_ = true;
    mutex_.unlock();
    absl::StatusOr<std::unique_ptr<Connection>> opened = Connect();
    mutex_.lock();
    if (probe) probing_ = false;
    if (opened.ok()) {
      trouble_.clear();
      return lend(*std::move(opened));
    }
    may_open = false;
    if ((--busy_ == 0 && idle_.empty()) || probe) trouble_ = opened.status().message();
  }
  return absl::UnavailableError(
      absl::StrCat("none of the connections to the database came free within ",
                   absl::FormatDuration(timeout_), "; see --store-connections"));
}

// libpq would wait for a frozen first host with each new connection, and would stop at a host that
// accepts and then hangs up, as a proxy for a dead server does.
absl::StatusOr<std::unique_ptr<Connection>> Pool::Connect() {
  const size_t first = host_;
  std::string failures;
  for (size_t tried = 0; tried < hosts_.size(); ++tried) {
    const size_t host = (first + tried) % hosts_.size();
    auto opened = Connection::Open(url_, hosts_[host], timeout_);
    if (opened.ok()) {
      host_ = host;
      return opened;
    }
    absl::StrAppend(&failures, tried > 0 ? "; " : "", opened.status().message());
  }
  return absl::UnavailableError(failures);
}

void Pool::GiveBack(std::unique_ptr<Connection> connection) {
  using State = Connection::State;
  if (connection->state() == State::kUsable && connection->in_transaction()) {
    connection->Run({Statement("ROLLBACK")}).IgnoreError();
  }
  const State state = connection->state();
  if (state != State::kUsable) connection.reset();
  const absl::MutexLock lock(mutex_);
  --busy_;
  if (state == State::kSilent) trouble_ = "the server has stopped answering";
  // What ended this one has likely ended the rest.
  if (state == State::kLost || state == State::kSilent) idle_.clear();
  if (connection && trouble_.empty()) idle_.push_back(std::move(connection));
}

}  // namespace earwitness::postgres
