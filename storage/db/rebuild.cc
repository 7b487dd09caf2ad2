// The parts of `Database` that build a whole new database: a backup, a copy, sealing and repair.
#include <limits>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "storage/db/database.h"
#include "storage/db/disk_reserve.h"
#include "storage/db/engine.h"
#include "storage/db/files.h"
#include "storage/db/folder.h"
#include "storage/db/key_file.h"
#include "storage/db/keyring.h"
#include "storage/db/keys.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;

absl::Status CheckRoomForCopy(rocksdb::Env& env, const fs::path& database, const fs::path& place) {
  uint64_t needed = Engine::kWriteBufferBytes;
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(database, ignored)) {
    std::error_code vanished;
    // Sealing adds up to a tenth.
    if (const uint64_t size = file.file_size(vanished); !vanished) needed += size + size / 10;
  }
  uint64_t free = 0;
  if (!env.GetFreeSpace(place, &free).ok() || free >= needed) return absl::OkStatus();
  return absl::ResourceExhaustedError(absl::StrCat("a copy of the store needs ", needed >> 20,
                                                   " MB, and ", place.string(), " has ", free >> 20,
                                                   " MB free"));
}

// Copies one moment's values to a new database, sealing them if given `keys`, and reads it back.
absl::Status CopyDatabase(const Engine& source, const fs::path& directory, rocksdb::Env& env,
                          Keyring* keys, absl::FunctionRef<bool()> cancelled) {
  ASSIGN_OR_RETURN(std::unique_ptr<Engine> copy, Engine::Stage(directory, env));
  int64_t unseen = 0;
  Batch batch;
  const auto write = [&]() -> absl::Status {
    if (cancelled()) return absl::CancelledError("the copy was given up");
    Batch ready = std::exchange(batch, {});
    if (keys != nullptr) {
      ASSIGN_OR_RETURN(ready, keys->Seal(ready));
    }
    unseen += std::ssize(ready.steps());
    return copy->Write(ready);
  };
  uint64_t space = kSystemSpace;
  if (keys != nullptr) batch.AddSpace(space);
  absl::Status written;
  RETURN_IF_ERROR(source.Scan("", PrefixEnd(""), [&](std::string_view key, std::string_view value) {
    if (keys != nullptr && ReadNumber(key) != space) {
      space = ReadNumber(key);
      batch.AddSpace(space);
    }
    if (!IsEngineKey(key)) batch.Put(key, std::string(value));
    if (batch.bytes() >= 1 << 20) written = write();
    return written.ok();
  }));
  RETURN_IF_ERROR(written);
  RETURN_IF_ERROR(write());
  RETURN_IF_ERROR(copy->Finish());
  copy.reset();

  const auto verify = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(copy, Engine::Open(directory, Folder::kFormat, env));
    copy->Scrub(std::numeric_limits<uint64_t>::max());
    return copy->Scan("", PrefixEnd(""), [&](std::string_view key, std::string_view) {
      unseen -= IsEngineKey(key) ? 0 : 1;
      return true;
    });
  };
  if (verify().ok() && unseen == 0 && copy->damage().found().empty()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(
      "the copy in ", directory.string(), " did not read back as it was written; check its disk"));
}

}  // namespace

absl::Status Database::CopyTo(fs::path directory, absl::FunctionRef<bool()> cancelled) {
  directory = directory.lexically_normal();
  if (!directory.has_filename()) directory = directory.parent_path();
  if (!directory.is_absolute() || Exists(directory)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a backup needs an absolute path that does not exist yet, not '", directory.string(), "'"));
  }
  if (IsWithin(directory, folder_->path())) {
    return absl::InvalidArgumentError("a backup must lie outside the data folder");
  }
  const fs::path partial =
      directory.parent_path() / absl::StrCat(".", directory.filename().string(), ".partial");
  RETURN_IF_ERROR(RemoveAll(partial));
  const absl::Cleanup remove_partial = [&] { RemoveAll(partial).IgnoreError(); };
  RETURN_IF_ERROR(MakePrivateFolder(partial));
  RETURN_IF_ERROR(CheckRoomForCopy(*env_, folder_->database(), partial.parent_path()));
  RETURN_IF_ERROR(CopyDatabase(*engine_, partial / "db", *env_, nullptr, cancelled));
  // Until it has this file, no daemon starts on it.
  RETURN_IF_ERROR(Folder::WriteFormat(partial));
  return Rename(partial, directory);
}

absl::Status Database::Fill(const Options& options,
                            absl::FunctionRef<absl::Status(Database&)> fill) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, Lock(options));
  Folder& folder = *database->folder_;
  if (!folder.empty()) {
    return absl::AlreadyExistsError(
        absl::StrCat(folder.path().string(), " holds a store already; name a new --data-dir"));
  }
  const absl::Cleanup remove_partial = [&] {
    database->engine_.reset();
    RemoveAll(folder.staging()).IgnoreError();
  };
  database->keyring_ = std::move(database->unused_keys_);
  ASSIGN_OR_RETURN(database->engine_, Engine::Stage(folder.staging(), *database->env_));
  RETURN_IF_ERROR(fill(*database));
  RETURN_IF_ERROR(database->engine_->Finish());
  database->engine_.reset();
  return folder.Adopt(/*keep_old=*/false);
}

absl::Status Database::Seal() {
  RETURN_IF_ERROR(CheckRoomForCopy(*env_, folder_->database(), folder_->path()));
  const absl::Cleanup remove_partial = [&] { RemoveAll(folder_->staging()).IgnoreError(); };
  RETURN_IF_ERROR(
      CopyDatabase(*engine_, folder_->staging(), *env_, unused_keys_.get(), [] { return false; }));
  engine_.reset();
  RETURN_IF_ERROR(folder_->Adopt(/*keep_old=*/false));
  ASSIGN_OR_RETURN(engine_, Engine::Open(folder_->database(), Folder::kFormat, *env_));
  keyring_ = std::move(unused_keys_);
  return absl::OkStatus();
}

absl::StatusOr<fs::path> Database::Repair(
    const Options& options, absl::FunctionRef<absl::Status(Database&, const Salvaged&)> mend) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, Lock(options));
  Folder& folder = *database->folder_;
  RETURN_IF_ERROR(RemoveAll(folder.staging()));
  RETURN_IF_ERROR(CheckRoomForCopy(*database->env_, folder.database(), folder.path()));
  const absl::Cleanup remove_partial = [&] {
    database->engine_.reset();
    RemoveAll(folder.staging()).IgnoreError();
  };
  ASSIGN_OR_RETURN(database->engine_, Engine::Stage(folder.staging(), *database->env_));
  ASSIGN_OR_RETURN(const Salvaged salvaged, Salvage(folder.database(), *database->engine_));
  RETURN_IF_ERROR(database->LoadKeys());
  if (database->sealed()) RETURN_IF_ERROR(database->DropUnreadable());
  RETURN_IF_ERROR(mend(*database, salvaged));
  // What `mend` deleted may have been forgotten, and must leave the files.
  RETURN_IF_ERROR(database->engine_->Compact(""));
  RETURN_IF_ERROR(database->engine_->Finish());
  database->engine_.reset();
  const bool had_files = Exists(folder.database());
  RETURN_IF_ERROR(folder.Adopt(/*keep_old=*/true));
  return had_files ? folder.SetAside().back() : fs::path();
}

absl::Status Database::DropUnreadable() {
  Batch batch;
  std::string value;
  RETURN_IF_ERROR(engine_->Scan("", PrefixEnd(""), [&](auto key, std::string_view stored) {
    if (TableOf(key) != Table::kSpaceKey && !keyring_->Open(key, stored, value)) batch.Delete(key);
    return true;
  }));
  if (!keyring_->Holds(kSystemSpace)) batch.AddSpace(kSystemSpace);
  return Write(batch);
}

}  // namespace earwitness
