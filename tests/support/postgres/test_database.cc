#include "tests/support/postgres/test_database.h"

#include <libpq-fe.h>

#include <cstdlib>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"

namespace earwitness::testing {

TestDatabase::TestDatabase() : name_(absl::StrCat("test_", std::random_device()())) {
  WriteFile(key_file(), std::string(64, '7'));
  const char* url = std::getenv("EARWITNESS_TEST_POSTGRES");
  if (url == nullptr) {
    ADD_FAILURE() << "EARWITNESS_TEST_POSTGRES is not set; `deploy/run test` starts a server";
    return;
  }
  connection_ = PQconnectdb(url);
  PQsetNoticeProcessor(connection_, [](void*, const char*) {}, nullptr);
  port_ = std::stoi(PQport(connection_));
  Sql(
      absl::Substitute("CREATE ROLE $0 LOGIN PASSWORD '$1'; CREATE SCHEMA $0; GRANT USAGE, CREATE "
                       "ON SCHEMA $0 TO $0; "
                       "SET search_path = $0",
                       name_, kPassword));
}

TestDatabase::~TestDatabase() {
  if (connection_ == nullptr) return;
  Sql(absl::Substitute(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '$0'; "
      "DROP SCHEMA $0 CASCADE; DROP ROLE $0",
      name_));
  PQfinish(connection_);
}

std::string TestDatabase::url(std::string hosts) const {
  if (hosts.empty()) hosts = absl::StrCat("127.0.0.1:", port_);
  return absl::StrCat("postgresql://", name_, ":", kPassword, "@", hosts, "/",
                      connection_ != nullptr ? PQdb(connection_) : "");
}

std::string TestDatabase::Sql(const std::string& sql) const {
  PGresult* result = PQexec(connection_, sql.c_str());
  EXPECT_THAT(PQresultStatus(result), ::testing::AnyOf(PGRES_COMMAND_OK, PGRES_TUPLES_OK))
      << PQerrorMessage(connection_);
  std::string first = PQntuples(result) > 0 ? PQgetvalue(result, 0, 0) : "";
  PQclear(result);
  return first;
}

}  // namespace earwitness::testing
