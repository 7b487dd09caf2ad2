#ifndef EARWITNESS_STORAGE_POSTGRES_CONNECTION_H_
#define EARWITNESS_STORAGE_POSTGRES_CONNECTION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"

struct pg_conn;
struct pg_result;

namespace earwitness::postgres {

// INVALID_ARGUMENT for what is not a PostgreSQL URL. The message never quotes it.
absl::Status CheckUrl(const std::string& url);

// One of the servers of a URL. What is empty is left to the URL.
struct Host {
  std::string name;
  std::string address;
  std::string port;
};
// At least one, in the URL's order.
std::vector<Host> HostsOf(const std::string& url);

// SQL, and the values of its parameters in PostgreSQL's binary form. A number is a bigint, a string
// is a bytea or text, and a vector is an array of bigint or of bytea.
struct Statement {
  template <typename... Values>
  explicit Statement(std::string text, const Values&... given)
      : sql(std::move(text)), values{Encode(given)...} {}

  static std::string Encode(uint64_t number);
  static std::string Encode(std::string_view bytes) { return std::string(bytes); }
  static std::string Encode(const std::vector<uint64_t>& numbers);
  static std::string Encode(const std::vector<std::string>& strings);

  std::string sql;
  std::vector<std::string> values;
};

// What a statement returned. Each column is a bigint, a bytea or text.
class Rows {
 public:
  // Takes ownership.
  explicit Rows(pg_result* result);

  int size() const;
  // Absent for NULL. It lasts as long as the rows.
  std::optional<std::string_view> Bytes(int row, int column) const;
  // 0 for NULL.
  int64_t Number(int row, int column) const;

 private:
  std::unique_ptr<pg_result, void (*)(pg_result*)> result_;
};

// One session with a server that takes writes. Not thread-safe.
class Connection {
 public:
  // Any failure ends its use, and closing it rolls back its transaction.
  enum class State { kUsable, kRefused, kLost, kSilent };

  // `timeout` is how long the server may be silent. The message of a failure may name hosts and the
  // user, but not the password.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& url, const Host& host,
                                                          absl::Duration timeout);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Runs the statements in one round trip, and gives the rows of each. Outside a transaction they
  // form one. The server may be silent for `longer` past the timeout, while `worth_waiting`. A
  // broken constraint is ABORTED.
  absl::StatusOr<std::vector<Rows>> Run(
      absl::Span<const Statement> statements, absl::Duration longer = absl::ZeroDuration(),
      absl::FunctionRef<bool()> worth_waiting = [] { return true; });

  State state() const { return state_; }
  bool in_transaction() const;

 private:
  Connection(pg_conn* connection, absl::Duration timeout)
      : connection_(connection), timeout_(timeout) {}

  absl::Status Configure();
  // Queues a statement, and appends whether each result that it will have is the statement's own.
  bool Send(const Statement& statement, std::vector<bool>& wanted);
  absl::Status Await(absl::Duration longer, absl::FunctionRef<bool()> worth_waiting);
  absl::Status Lose();
  absl::Status Refuse(const pg_result* error);

  pg_conn* const connection_;
  const absl::Duration timeout_;
  State state_ = State::kUsable;
  // The name under which each statement is prepared.
  absl::flat_hash_map<std::string, std::string> names_;
};

}  // namespace earwitness::postgres

#endif  // EARWITNESS_STORAGE_POSTGRES_CONNECTION_H_
