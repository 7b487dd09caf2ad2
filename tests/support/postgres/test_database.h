#ifndef EARWITNESS_TESTS_SUPPORT_POSTGRES_TEST_DATABASE_H_
#define EARWITNESS_TESTS_SUPPORT_POSTGRES_TEST_DATABASE_H_

#include <filesystem>
#include <string>

#include "tests/support/testing.h"

struct pg_conn;

namespace earwitness::testing {

// A fresh schema on the server in EARWITNESS_TEST_POSTGRES, which `deploy/run test` starts, and a
// key. The schema has a user of the same name, who has only the right to use it and to create in
// it.
class TestDatabase {
 public:
  static constexpr char kPassword[] = "zq-password-zq";

  TestDatabase();
  TestDatabase(const TestDatabase&) = delete;
  TestDatabase& operator=(const TestDatabase&) = delete;
  ~TestDatabase();

  const std::string& name() const { return name_; }
  int port() const { return port_; }
  // `hosts` is such as "127.0.0.1:5432,127.0.0.1:5433". By default it is the server's own address.
  std::string url(std::string hosts = "") const;
  std::filesystem::path key_file() const { return folder_.path() / "key"; }

  // Runs SQL in the schema as the superuser, and returns the first value that it gives, if any.
  std::string Sql(const std::string& sql) const;

 private:
  TempDir folder_;
  std::string name_;
  int port_ = 0;
  pg_conn* connection_ = nullptr;
};

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_SUPPORT_POSTGRES_TEST_DATABASE_H_
