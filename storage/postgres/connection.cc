#include "storage/postgres/connection.h"

#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "proto/support/status_macros.h"
#include "storage/db/keys.h"

namespace earwitness::postgres {
namespace {

constexpr uint32_t kByteaType = 17;
constexpr uint32_t kBigintType = 20;
constexpr int kBinary = 1;
// Silence is counted in these, so that the time for which this process was frozen is not.
constexpr int kWaitSliceMs = 100;

void AppendWord(uint32_t word, std::string& out) { out.append(SpacePrefix(word), 4); }

std::string EncodeArray(uint32_t type, const std::vector<std::string>& items) {
  std::string out;
  // One dimension, no NULLs, the type, the length and the first index.
  for (const uint32_t word : {1U, 0U, type, static_cast<uint32_t>(items.size()), 1U}) {
    AppendWord(word, out);
  }
  for (const std::string& item : items) {
    AppendWord(item.size(), out);
    out += item;
  }
  return out;
}

std::string_view ErrorField(const PGresult* error, int field) {
  const char* text = PQresultErrorField(error, field);
  return text != nullptr ? text : "";
}

}  // namespace

absl::Status CheckUrl(const std::string& url) {
  std::string_view rest = url;
  if (!absl::ConsumePrefix(&rest, "postgresql://") && !absl::ConsumePrefix(&rest, "postgres://")) {
    return absl::InvalidArgumentError(
        "--store must be a URL such as postgresql://USER@HOST:5432/DATABASE");
  }
  // libpq would take part of such a password for a host or a port, and quote it in an error.
  const size_t last_at = rest.rfind('@');
  const bool ambiguous = last_at != std::string_view::npos && rest.find_first_of("@/") < last_at;
  PQconninfoOption* options = ambiguous ? nullptr : PQconninfoParse(url.c_str(), nullptr);
  if (options == nullptr) {
    return absl::InvalidArgumentError(
        "the URL in --store cannot be read. Check the names of its parameters, and in a name or "
        "password write @ as %40, / as %2F, % as %25 and a space as %20");
  }
  PQconninfoFree(options);
  return absl::OkStatus();
}

std::vector<Host> HostsOf(const std::string& url) {
  absl::flat_hash_map<std::string, std::vector<std::string>> lists;
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  for (const auto* option = options; option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr) lists[option->keyword] = absl::StrSplit(option->val, ',');
  }
  PQconninfoFree(options);
  std::vector<Host> hosts(std::max<size_t>(lists["host"].size(), 1));
  for (size_t i = 0; hosts.size() > 1 && i < hosts.size(); ++i) {
    hosts[i].name = lists["host"][i];
    if (const auto& all = lists["hostaddr"]; all.size() == hosts.size()) hosts[i].address = all[i];
    if (const auto& all = lists["port"]; all.size() == hosts.size()) {
      hosts[i].port = all[i].empty() ? "5432" : all[i];
    }
  }
  return hosts;
}

std::string Statement::Encode(uint64_t number) { return SpacePrefix(number); }

std::string Statement::Encode(const std::vector<uint64_t>& numbers) {
  std::vector<std::string> items;
  items.reserve(numbers.size());
  for (const uint64_t number : numbers) items.push_back(Encode(number));
  return EncodeArray(kBigintType, items);
}

std::string Statement::Encode(const std::vector<std::string>& strings) {
  return EncodeArray(kByteaType, strings);
}

Rows::Rows(pg_result* result) : result_(result, PQclear) {}

int Rows::size() const { return PQntuples(result_.get()); }

std::optional<std::string_view> Rows::Bytes(int row, int column) const {
  if (PQgetisnull(result_.get(), row, column) != 0) return std::nullopt;
  return std::string_view(PQgetvalue(result_.get(), row, column),
                          PQgetlength(result_.get(), row, column));
}

int64_t Rows::Number(int row, int column) const {
  return static_cast<int64_t>(ReadNumber(Bytes(row, column).value_or("")));
}

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& url,
                                                             const Host& host,
                                                             absl::Duration timeout) {
  const std::string seconds =
      absl::StrCat(std::max<int64_t>(absl::ToInt64Seconds(timeout * 2 / 3), 1));
  // The URL overrides what comes before it. A standby would show what was forgotten a moment ago.
  const char* const names[] = {"connect_timeout",
                               "fallback_application_name",
                               "dbname",
                               "host",
                               "hostaddr",
                               "port",
                               "target_session_attrs",
                               nullptr};
  const char* const values[] = {
      seconds.c_str(),      "earwitnessd",     url.c_str(),  host.name.c_str(),
      host.address.c_str(), host.port.c_str(), "read-write", nullptr};
  std::unique_ptr<Connection> opened(
      new Connection(PQconnectdbParams(names, values, /*expand_dbname=*/1), timeout));
  PGconn* connection = opened->connection_;
  if (PQstatus(connection) != CONNECTION_OK) {
    return absl::UnavailableError(absl::StrReplaceAll(
        absl::StripAsciiWhitespace(PQerrorMessage(connection)), {{"\n\t", ". "}, {"\n", "; "}}));
  }
  PQsetNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  if (PQsetnonblocking(connection, 1) != 0 || PQenterPipelineMode(connection) != 1) {
    return opened->Lose();
  }
  RETURN_IF_ERROR(opened->Configure());
  return opened;
}

Connection::~Connection() { PQfinish(connection_); }

absl::Status Connection::Configure() {
  const auto set = [](std::string_view name, std::string_view value) {
    return Statement("SELECT set_config($1, $2, false)", name, value);
  };
  const int64_t timeout_ms = absl::ToInt64Milliseconds(timeout_);
  const Statement settings[] = {
      // A frozen daemon loses its locks before those that wait for them give up.
      set("idle_in_transaction_session_timeout", absl::StrCat(timeout_ms / 2)),
      set("lock_timeout", absl::StrCat(timeout_ms * 5 / 6)),
      set("default_transaction_isolation", "read committed"),
      // Each statement follows an index, even if it was planned while its table was empty.
      set("plan_cache_mode", "force_generic_plan"), set("enable_seqscan", "off"),
      set("enable_bitmapscan", "off"), set("jit", "off"),
      Statement("SELECT set_config('synchronous_commit', 'on', false) "
                "WHERE current_setting('synchronous_commit') = 'off'")};
  return Run(settings).status();
}

bool Connection::in_transaction() const { return PQtransactionStatus(connection_) != PQTRANS_IDLE; }

bool Connection::Send(const Statement& statement, std::vector<bool>& wanted) {
  const auto [entry, is_new] = names_.try_emplace(statement.sql, absl::StrCat("s", names_.size()));
  const char* name = entry->second.c_str();
  if (is_new) {
    if (PQsendPrepare(connection_, name, statement.sql.c_str(), 0, nullptr) != 1) return false;
    wanted.push_back(false);
  }
  std::vector<const char*> values;
  std::vector<int> lengths;
  for (const std::string& value : statement.values) {
    values.push_back(value.data());
    lengths.push_back(static_cast<int>(value.size()));
  }
  const std::vector<int> formats(values.size(), kBinary);
  wanted.push_back(true);
  return PQsendQueryPrepared(connection_, name, static_cast<int>(values.size()), values.data(),
                             lengths.data(), formats.data(), kBinary) == 1;
}

absl::StatusOr<std::vector<Rows>> Connection::Run(absl::Span<const Statement> statements,
                                                  absl::Duration longer,
                                                  absl::FunctionRef<bool()> worth_waiting) {
  if (state_ != State::kUsable) return Lose();
  std::vector<bool> wanted;
  for (const Statement& statement : statements) {
    if (!Send(statement, wanted)) return Lose();
  }
  if (PQpipelineSync(connection_) != 1) return Lose();
  std::vector<Rows> results;
  for (size_t seen = 0;;) {
    while (PQisBusy(connection_) != 0) RETURN_IF_ERROR(Await(longer, worth_waiting));
    if (PQstatus(connection_) != CONNECTION_OK) return Lose();
    PGresult* result = PQgetResult(connection_);
    // Null comes between one statement's result and the next.
    if (result == nullptr) continue;
    Rows rows(result);
    const ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_PIPELINE_SYNC) return results;
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) return Refuse(result);
    if (wanted[seen++]) results.push_back(std::move(rows));
  }
}

absl::Status Connection::Await(absl::Duration longer, absl::FunctionRef<bool()> worth_waiting) {
  const int unsent = PQflush(connection_);
  if (unsent < 0) return Lose();
  // Flushing may also have read.
  if (PQisBusy(connection_) == 0) return absl::OkStatus();
  pollfd socket{.fd = PQsocket(connection_),
                .events = static_cast<int16_t>(unsent > 0 ? POLLIN | POLLOUT : POLLIN)};
  for (absl::Duration silence; poll(&socket, 1, kWaitSliceMs) <= 0;) {
    silence += absl::Milliseconds(kWaitSliceMs);
    if (silence >= timeout_ && (silence >= timeout_ + longer || !worth_waiting())) {
      state_ = State::kSilent;
      return absl::UnavailableError(
          absl::StrCat("the database did not answer within ", absl::FormatDuration(silence)));
    }
  }
  return PQconsumeInput(connection_) == 1 ? absl::OkStatus() : Lose();
}

absl::Status Connection::Lose() {
  if (state_ == State::kUsable) state_ = State::kLost;
  return absl::UnavailableError("the connection to the database was lost");
}

absl::Status Connection::Refuse(const pg_result* error) {
  const std::string_view code = ErrorField(error, PG_DIAG_SQLSTATE);
  // The last is from a server that has stopped taking writes.
  if (code.empty() || ErrorField(error, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR" ||
      code == "25006") {
    return Lose();
  }
  state_ = State::kRefused;
  if (code == "55P03") {
    return absl::UnavailableError("another daemon has held a lock in the database for too long");
  }
  const std::string message =
      absl::StrCat("PostgreSQL says: ", ErrorField(error, PG_DIAG_MESSAGE_PRIMARY));
  if (code == "53100") return absl::ResourceExhaustedError(message);
  if (code.starts_with("23")) return absl::AbortedError(message);
  if (code.starts_with("42") || code.starts_with("3F"))
    return absl::FailedPreconditionError(message);
  if (code == "XX001" || code == "XX002") return absl::DataLossError(message);
  return absl::UnavailableError(message);
}

}  // namespace earwitness::postgres
