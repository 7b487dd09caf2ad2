#ifndef EARWITNESS_TESTS_STORAGE_CLUSTER_FIXTURE_H_
#define EARWITNESS_TESTS_STORAGE_CLUSTER_FIXTURE_H_

#include <memory>
#include <optional>

#include "storage/cluster/cluster.h"
#include "tests/storage/store_fixture.h"
#include "tests/support/postgres/test_database.h"

namespace earwitness::testing {

// A store that may be in PostgreSQL, where a second one, `other_`, shares it.
class ClusterFixture : public StoreFixture {
 protected:
  void TearDown() override {
    other_.reset();
    Close();
  }

  void UsePostgres() {
    database_.emplace();
    options_.postgres_url = database_->url();
    options_.key_file = database_->key_file();
    // Only the tests of timeouts may depend on the machine's speed.
    options_.postgres_timeout = absl::Minutes(1);
  }
  void OpenOther() { ASSERT_OK_AND_ASSIGN(other_, Store::Open(options_)); }

  // As a call finds it.
  static std::shared_ptr<Space> Fresh(Store& store, std::string_view name = "home") {
    EXPECT_OK(Refresh(store, name));
    return store.Find(name).value();
  }

  std::optional<TestDatabase> database_;
  std::unique_ptr<Store> other_;
};

}  // namespace earwitness::testing

#endif  // EARWITNESS_TESTS_STORAGE_CLUSTER_FIXTURE_H_
