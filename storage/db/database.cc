#include "storage/db/database.h"

#include <sodium.h>

#include "absl/strings/str_cat.h"
#include "storage/db/disk_reserve.h"
#include "storage/db/engine.h"
#include "storage/db/files.h"
#include "storage/db/folder.h"
#include "storage/db/key_file.h"
#include "storage/db/keyring.h"
#include "storage/db/keys.h"

namespace earwitness {

Database::Database() = default;
Database::~Database() = default;

absl::StatusOr<std::unique_ptr<Database>> Database::Lock(const Options& options) {
  if (sodium_init() < 0) return absl::InternalError("libsodium could not start");
  std::unique_ptr<Database> database(new Database());
  if (!options.key_file.empty()) {
    ASSIGN_OR_RETURN(const std::string key, ReadKeyFile(options.key_file, options.directory));
    database->unused_keys_ = std::make_unique<Keyring>(key);
  }
  database->env_ = options.env != nullptr ? options.env : rocksdb::Env::Default();
  ASSIGN_OR_RETURN(database->folder_, Folder::Lock(options.directory, options.create));
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const Options& options) {
  ASSIGN_OR_RETURN(std::unique_ptr<Database> database, Lock(options));
  Folder& folder = *database->folder_;
  if (folder.empty()) {
    ASSIGN_OR_RETURN(auto staged, Engine::Stage(folder.staging(), *database->env_));
    RETURN_IF_ERROR(staged->Finish());
    staged.reset();
    RETURN_IF_ERROR(folder.Adopt(/*keep_old=*/false));
  }
  const int format = folder.format();
  if (format == 0) {
    return Damaged(absl::StrCat((folder.path() / "FORMAT").string(), " is missing or unreadable"));
  }
  ASSIGN_OR_RETURN(database->engine_, Engine::Open(folder.database(), format, *database->env_));
  RETURN_IF_ERROR(database->LoadKeys());
  return database;
}

absl::StatusOr<std::unique_ptr<Database>> Database::Over(std::unique_ptr<Source> source,
                                                         const std::filesystem::path& key_file) {
  if (sodium_init() < 0) return absl::InternalError("libsodium could not start");
  ASSIGN_OR_RETURN(const std::string key, ReadKeyFile(key_file, {}));
  std::unique_ptr<Database> database(new Database());
  database->keyring_ = std::make_unique<Keyring>(key);
  database->source_ = std::move(source);
  return database;
}

absl::Status Database::LoadKeys() {
  const std::string prefix = MakeKey(kSystemSpace, Table::kSpaceKey);
  bool sealed = false;
  bool opened = unused_keys_ != nullptr;
  RETURN_IF_ERROR(engine_->Scan(prefix, PrefixEnd(prefix), [&](auto key, auto wrapped) {
    sealed = true;
    opened = opened && unused_keys_->Unwrap(key, wrapped);
    return opened;
  }));
  if (!sealed) return absl::OkStatus();
  if (!opened) {
    return absl::FailedPreconditionError(
        absl::StrCat("the store in ", folder_->path().string(), " is encrypted",
                     unused_keys_ ? " with another key than the one in --key-file"
                                  : "; give its key with --key-file"));
  }
  keyring_ = std::move(unused_keys_);
  return absl::OkStatus();
}

absl::Status Database::Start() {
  // What a kill left of a conversion or a repair.
  RETURN_IF_ERROR(RemoveAll(folder_->staging()));
  if (unused_keys_) RETURN_IF_ERROR(Seal());
  reserve_ = std::make_unique<DiskReserve>(*env_, folder_->path());
  const bool disk_full = !reserve_->HasRoom(Engine::kWriteBufferBytes);
  if (disk_full) reserve_->Spend();
  return engine_->Start(disk_full, [&] { return Folder::WriteFormat(folder_->path()); });
}

absl::Status Database::Parse(std::string_view bytes, google::protobuf::MessageLite& message) const {
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return ReportDamage(absl::StrCat("a stored ", message.GetTypeName(), " cannot be read"));
}

absl::StatusOr<std::optional<std::string>> Database::Get(std::string_view key) const {
  ASSIGN_OR_RETURN(std::optional<std::string> stored,
                   source_ ? source_->Get(key) : engine_->Get(key));
  if (!stored || !keyring_) return stored;
  ASSIGN_OR_RETURN(stored, Unseal(key, *stored));
  return stored;
}

absl::StatusOr<std::vector<std::optional<std::string>>> Database::GetMany(
    const std::vector<std::string>& keys) const {
  std::vector<std::optional<std::string>> values(keys.size());
  if (source_) {
    ASSIGN_OR_RETURN(values, source_->GetMany(keys));
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!source_) {
      ASSIGN_OR_RETURN(values[i], Get(keys[i]));
    } else if (values[i]) {
      ASSIGN_OR_RETURN(values[i], Unseal(keys[i], *values[i]));
    }
  }
  return values;
}

absl::StatusOr<std::string> Database::Unseal(std::string_view key, std::string_view sealed) const {
  std::string value;
  if (!keyring_->Open(key, sealed, value)) return CannotOpen(key);
  return value;
}

absl::Status Database::CannotOpen(std::string_view key) const {
  if (source_ && !keyring_->Holds(ReadNumber(key))) {
    return absl::UnavailableError("the space was deleted while it was being read");
  }
  return ReportDamage("a sealed value has been altered");
}

absl::StatusOr<std::optional<std::string>> Database::NextKey(std::string_view from) const {
  std::optional<std::string> next;
  RETURN_IF_ERROR(engine_->Scan(from, PrefixEnd(""), [&](std::string_view key, std::string_view) {
    next = key;
    return false;
  }));
  return next;
}

absl::StatusOr<std::vector<uint64_t>> Database::SpaceIds() const {
  std::vector<uint64_t> spaces = {kSystemSpace};
  while (true) {
    ASSIGN_OR_RETURN(const auto key, NextKey(PrefixEnd(SpacePrefix(spaces.back()))));
    if (!key) return spaces;
    spaces.push_back(ReadNumber(*key));
  }
}

absl::Status Database::ScanRange(
    std::string_view begin, std::string_view end,
    absl::FunctionRef<bool(std::string_view, std::string_view)> visit) const {
  std::string value;
  bool opened = true;
  const auto open = [&](std::string_view key, std::string_view stored) {
    if (IsEngineKey(key) || TableOf(key) == Table::kSpaceKey) return true;
    if (!keyring_) return visit(key, stored);
    opened = keyring_->Open(key, stored, value);
    return opened && visit(key, value);
  };
  RETURN_IF_ERROR(source_ ? source_->Scan(begin, end, open) : engine_->Scan(begin, end, open));
  return opened ? absl::OkStatus() : CannotOpen(begin);
}

absl::Status Database::Scan(
    std::string_view prefix,
    absl::FunctionRef<void(std::string_view, std::string_view)> visit) const {
  return ScanRange(prefix, PrefixEnd(prefix), [&](std::string_view key, std::string_view value) {
    visit(key, value);
    return true;
  });
}

absl::Status Database::Write(const Batch& batch, bool forgets) {
  // A write that met a full disk would leave RocksDB needing more room than the reserve to go on.
  if (reserve_ && !reserve_->HasRoom(batch.bytes())) {
    if (!forgets) return DiskFull();
    reserve_->Spend();
  }
  if (!keyring_) return engine_->Write(batch);
  ASSIGN_OR_RETURN(const Batch sealed, keyring_->Seal(batch));
  RETURN_IF_ERROR(engine_->Write(sealed));
  for (const Batch::Step& step : batch.steps()) {
    if (step.action == Batch::Action::kDeleteSpace) keyring_->Drop(ReadNumber(step.key));
  }
  return absl::OkStatus();
}

absl::Status Database::Compact(const std::vector<uint64_t>& spaces) {
  absl::Status status;
  for (const uint64_t space : spaces) {
    if (reserve_ && !reserve_->HasRoom(Engine::kWriteBufferBytes)) return DiskFull();
    status.Update(engine_->Compact(SpacePrefix(space)));
  }
  status.Update(engine_->RewriteSpare());
  return status;
}

absl::Status Database::ChangeKey(const std::filesystem::path& key_file, const Batch& batch) {
  if (!keyring_) {
    return absl::FailedPreconditionError(
        "the store is not encrypted, so it has no key to change; --key-file encrypts it");
  }
  ASSIGN_OR_RETURN(const std::string key, ReadKeyFile(key_file, folder_->path()));
  ASSIGN_OR_RETURN(Batch all, keyring_->Seal(batch));
  const Batch keys = keyring_->Rewrap(key);
  for (const Batch::Step& step : keys.steps()) all.Add(step);
  return engine_->Write(all);
}

bool Database::Scrub(uint64_t bytes) { return engine_->Scrub(bytes); }

absl::Status Database::ReportDamage(std::string_view what) const {
  if (!source_) return engine_->damage().Note(Damaged(what));
  return source_damage_.Note(absl::DataLossError(
      absl::StrCat("the store is damaged: ", what,
                   ". Restore the database from a backup, or delete the space")));
}

std::vector<std::string> Database::Damage() const {
  return (source_ ? source_damage_ : engine_->damage()).found();
}

std::vector<std::filesystem::path> Database::SetAside() const { return folder_->SetAside(); }

}  // namespace earwitness
