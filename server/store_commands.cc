#include "server/store_commands.h"

#include <iostream>

#include "proto/support/status_macros.h"
#include "storage/cluster/copy.h"
#include "storage/db/database.h"
#include "storage/db/key_file.h"
#include "storage/repair.h"
#include "storage/store.h"

namespace earwitness {
namespace {

absl::Status CreateKey(const std::filesystem::path& file) {
  RETURN_IF_ERROR(CreateKeyFile(file));
  std::cout << "Wrote a new key to " << file.string()
            << ". Keep a copy somewhere safe: without it, nothing that it encrypts can be read.\n";
  return absl::OkStatus();
}

// Opening a plain store with a key would encrypt it, so this looks without changing anything.
absl::Status CheckEncrypted(const Store::Options& options) {
  ASSIGN_OR_RETURN(const auto database,
                   Database::Open({options.directory, options.key_file, /*create=*/false}));
  if (database->sealed()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the store is not encrypted, so it has no key to change; a start with --key-file "
      "encrypts it");
}

absl::Status ChangeKey(Store::Options options, const std::filesystem::path& file) {
  if (options.key_file.empty()) {
    return absl::InvalidArgumentError("--change-key needs the present key too, in --key-file");
  }
  const bool in_folder = options.postgres_url.empty();
  const std::filesystem::path folder = in_folder ? options.directory : "";
  ASSIGN_OR_RETURN(const std::string fresh, ReadKeyFile(file, folder));
  ASSIGN_OR_RETURN(const std::string present, ReadKeyFile(options.key_file, folder));
  if (fresh == present) {
    return absl::InvalidArgumentError(
        "--change-key names the same key as --key-file; --create-key writes a new one");
  }
  if (in_folder) RETURN_IF_ERROR(CheckEncrypted(options));
  options.create = false;
  ASSIGN_OR_RETURN(const auto store, Store::Open(std::move(options)));
  RETURN_IF_ERROR(store->ChangeKey(file));
  std::cout << "The store now opens with " << file.string()
            << ". Backups made before still need the old key.\n";
  if (store->cluster() != nullptr) std::cout << "Restart each daemon with the new key.\n";
  return absl::OkStatus();
}

absl::Status Check(const Store::Options& options) {
  ASSIGN_OR_RETURN(const CheckReport report, CheckStore(options.directory, options.key_file));
  for (const std::string& damage : report.damage) std::cout << damage << ".\n";
  if (!report.damage.empty()) return absl::DataLossError("the store is damaged");
  std::cout << "The store is whole. Spaces: " << report.spaces << ". Records: " << report.records
            << ".\n";
  return absl::OkStatus();
}

absl::Status Repair(const Store::Options& options) {
  ASSIGN_OR_RETURN(const auto lines, RepairStore(options.directory, options.key_file));
  for (const std::string& line : lines) std::cout << line << '\n';
  return absl::OkStatus();
}

absl::Status TellOfCopy(const absl::StatusOr<CopyReport>& report, std::string_view where) {
  RETURN_IF_ERROR(report.status());
  std::cout
      << "Copied the store to " << where << ". Spaces: " << report->spaces
      << ". Records: " << report->records << ". Tokens: " << report->tokens
      << ".\nThe original is unchanged. From now on, a forget in one does not reach the other.\n";
  return absl::OkStatus();
}

}  // namespace

std::optional<absl::Status> RunStoreCommand(const Invocation& invocation) {
  const Store::Options& store = invocation.settings.store;
  if (invocation.create_key) return CreateKey(*invocation.create_key);
  if (invocation.change_key) return ChangeKey(store, *invocation.change_key);
  if (invocation.check) return Check(store);
  if (invocation.repair) return Repair(store);
  if (invocation.copy_to_postgres) return TellOfCopy(CopyToPostgres(store), "PostgreSQL");
  if (invocation.copy_from_postgres) {
    return TellOfCopy(CopyFromPostgres(store), store.directory.string());
  }
  return std::nullopt;
}

}  // namespace earwitness
