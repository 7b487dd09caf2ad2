#ifndef EARWITNESS_STORAGE_CLUSTER_REMOTE_H_
#define EARWITNESS_STORAGE_CLUSTER_REMOTE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "storage/db/database.h"
#include "storage/postgres/versions.h"
#include "storage/store.h"

namespace earwitness {

// A store's sealed values in PostgreSQL.
struct Remote {
  std::unique_ptr<Database> database;
  // The database owns it.
  postgres::Session* session = nullptr;
};

// Prepares the tables and checks the key. With `fill`, the database must hold no store, and gets
// the one that `fill` writes, all in one transaction.
absl::StatusOr<Remote> OpenRemote(const Store::Options& options,
                                  const std::function<absl::Status(Remote&)>& fill = nullptr);

// Takes in the space's key, and joins the parts of its head.
absl::StatusOr<stored::Head> OpenSealedHead(Database& database, const postgres::SealedHead& sealed);

// What stands for a space's name in the database. The system space's is empty.
std::string NameHash(Database& database, std::string_view name);
int64_t TextModelNumber(std::string_view model_id);
postgres::Upkeep UpkeepOf(const stored::Head& head);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_CLUSTER_REMOTE_H_
