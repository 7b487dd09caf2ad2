#include "storage/store.h"

#include <sodium.h>

#include <algorithm>

#include "absl/container/btree_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "storage/db/database.h"
#include "storage/db/keys.h"
#include "storage/loaded_space.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestName = 128;

int64_t FolderBytes(const fs::path& directory) {
  int64_t total = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator file(directory, error), end; !error && file != end;
       file.increment(error)) {
    std::error_code vanished;
    const auto size = file->file_size(vanished);
    if (!vanished) total += static_cast<int64_t>(size);
  }
  return total;
}

bool IsPlain(std::string_view text, std::string_view punctuation) {
  return text.size() <= kLongestName && std::ranges::all_of(text, [&](char c) {
           return absl::ascii_isalnum(c) || punctuation.find(c) != std::string_view::npos;
         });
}

std::string Shown(std::string_view text) { return absl::CHexEscape(text.substr(0, kLongestName)); }

}  // namespace

absl::Status CheckSpaceName(std::string_view name) {
  constexpr std::string_view kMarks = "._-/@|+:=~'!#$%&";
  if (!name.empty() && IsPlain(name, kMarks)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("space is '", Shown(name), "'; a name has 1 to ",
                                                 kLongestName, " letters, digits and ", kMarks));
}

absl::Status CheckTimeZone(std::string_view time_zone) {
  // Abseil would open any path that it is given.
  absl::TimeZone zone;
  if (IsPlain(time_zone, "_-+/") && !time_zone.starts_with('/') && time_zone != "localtime" &&
      absl::LoadTimeZone(time_zone, &zone)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "time_zone is '", Shown(time_zone),
      "'; it must be an IANA name, such as Europe/Paris, that the system's tzdata holds"));
}

absl::StatusOr<std::unique_ptr<Store>> Store::Open(Options options) {
  if (sodium_init() < 0) return absl::InternalError("libsodium could not start");
  ASSIGN_OR_RETURN(auto opened, Database::Open(options.directory, options.env));
  const Database& database = *opened;
  ASSIGN_OR_RETURN(const auto meta,
                   database.Get<stored::Meta>(MakeKey(kSystemSpace, Table::kMeta)));
  std::unique_ptr<Store> store(
      new Store(std::move(options), std::move(opened), meta.value_or(stored::Meta())));

  const absl::MutexLock lock(store->mutex_);
  store->system_ = std::make_shared<Space>(*store, stored::Head());
  for (uint64_t id = kSystemSpace;; ++id) {
    ASSIGN_OR_RETURN(const auto key, database.NextKey(SpacePrefix(id)));
    if (!key) return store;
    id = ReadNumber(*key);
    ASSIGN_OR_RETURN(const auto head, database.Get<stored::Head>(MakeKey(id, Table::kHead)));
    if (!head) continue;
    (id == kSystemSpace ? store->system_ : store->spaces_[head->name()]) =
        std::make_shared<Space>(*store, *head);
  }
}

Store::Store(Options options, std::unique_ptr<Database> database, const stored::Meta& meta)
    : options_(std::move(options)),
      database_(std::move(database)),
      clock_(*options_.clocks, meta) {}

Store::~Store() {
  // Should this fail, the time since the last change counts as downtime.
  Batch batch;
  batch.Put(MakeKey(kSystemSpace, Table::kMeta), clock_.Save());
  database_->Write(batch).IgnoreError();
}

absl::StatusOr<std::shared_ptr<Space>> Store::Find(std::string_view name) const {
  RETURN_IF_ERROR(CheckSpaceName(name));
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = spaces_.find(name);
  if (found != spaces_.end()) return found->second;
  return absl::NotFoundError(absl::StrCat("there is no space '", name, "'"));
}

absl::StatusOr<std::shared_ptr<Space>> Store::FindOrCreate(std::string_view name,
                                                           std::string_view time_zone) {
  auto space = Find(name);
  if (!absl::IsNotFound(space.status())) return space;
  if (!options_.create_on_write) {
    return absl::NotFoundError(absl::StrCat(
        space.status().message(), ", and this daemon creates none on a first write; create it"));
  }
  stored::Settings settings = DefaultSettings();
  if (!time_zone.empty()) settings.set_time_zone(time_zone);
  space = Create(name, std::move(settings));
  return absl::IsAlreadyExists(space.status()) ? Find(name) : space;
}

absl::StatusOr<std::shared_ptr<Space>> Store::Create(std::string_view name,
                                                     stored::Settings settings) {
  RETURN_IF_ERROR(CheckSpaceName(name));
  RETURN_IF_ERROR(CheckTimeZone(settings.time_zone()));
  const absl::MutexLock lifecycle(lifecycle_);
  {
    const absl::ReaderMutexLock lock(mutex_);
    if (spaces_.contains(name)) {
      return absl::AlreadyExistsError(absl::StrCat("space '", name, "' exists already"));
    }
    if (spaces_.size() >= options_.max_spaces) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the daemon holds its limit of ", options_.max_spaces, " spaces; raise --max-spaces"));
    }
  }
  stored::Head head;
  head.set_name(name);
  head.set_id(NewId());
  head.set_hash_key(NewHashKey());
  auto space = std::make_shared<Space>(*this, std::move(head));
  stored::Change change;
  *change.mutable_settings() = std::move(settings);
  change.set_next_expiry_stamp(kNever);
  if (absl::Status status = space->Write(std::move(change)).status(); !status.ok()) {
    space->TryEvict();
    return status;
  }
  const absl::MutexLock lock(mutex_);
  return spaces_[name] = space;
}

absl::Status Store::Delete(std::string_view name) {
  const absl::MutexLock lifecycle(lifecycle_);
  ASSIGN_OR_RETURN(const auto space, Find(name));
  stored::Change change;
  change.set_delete_space(true);
  RETURN_IF_ERROR(space->Write(std::move(change)).status());
  const absl::MutexLock lock(mutex_);
  spaces_.erase(name);
  return absl::OkStatus();
}

absl::StatusOr<SpaceView> Store::Read(std::string_view name) {
  const auto space = Find(name);
  if (space.ok()) return (*space)->Read();
  if (!absl::IsNotFound(space.status())) return space.status();
  auto empty = std::make_shared<LoadedSpace>();
  empty->index.head().set_name(name);
  empty->index.head().set_id(NewId());
  *empty->index.head().mutable_settings() = DefaultSettings();
  return SpaceView(*database_, std::move(empty));
}

std::vector<std::shared_ptr<Space>> Store::Spaces() const {
  const absl::ReaderMutexLock lock(mutex_);
  std::vector<std::shared_ptr<Space>> spaces;
  spaces.reserve(spaces_.size());
  for (const auto& [name, space] : spaces_) spaces.push_back(space);
  return spaces;
}

stored::Settings Store::DefaultSettings() const {
  stored::Settings settings;
  settings.set_time_zone("UTC");
  *settings.mutable_policy() = options_.default_policy;
  settings.set_storage_limit_bytes(options_.default_storage_limit_bytes);
  return settings;
}

uint64_t Store::NewId() {
  // Milliseconds, then 20 random bits, so that ids of two stores or two runs do not meet.
  const uint64_t fresh =
      static_cast<uint64_t>(absl::ToUnixMillis(Now())) << 20 | randombytes_uniform(1 << 20);
  uint64_t last = last_id_;
  while (!last_id_.compare_exchange_weak(last, std::max(last + 1, fresh))) {
  }
  return std::max(last + 1, fresh);
}

absl::Status Store::Purge() {
  const absl::MutexLock lock(maintenance_);
  const std::string prefix = MakeKey(kSystemSpace, Table::kPurge);
  absl::btree_set<uint64_t> spaces;
  Batch done;
  RETURN_IF_ERROR(database_->Scan(prefix, [&](std::string_view key, std::string_view) {
    spaces.insert(ReadNumber(key.substr(prefix.size())));
    done.Delete(key);
  }));
  for (const uint64_t space : spaces) RETURN_IF_ERROR(database_->Compact(space));
  return spaces.empty() ? absl::OkStatus() : database_->Write(done);
}

bool Store::NeedsPurge() const {
  const std::string prefix = MakeKey(kSystemSpace, Table::kPurge);
  const auto key = database_->NextKey(prefix);
  return !key.ok() || key->value_or("").starts_with(prefix);
}

absl::StatusOr<int64_t> Store::Backup(const fs::path& directory) {
  // A backup made after a forget must not hold its bytes.
  RETURN_IF_ERROR(Purge());
  const absl::MutexLock lock(maintenance_);
  RETURN_IF_ERROR(database_->CopyTo(directory));
  return FolderBytes(directory);
}

int64_t Store::DiskBytes() const { return FolderBytes(options_.directory); }

int Store::LoadedSpaces() const {
  return std::ranges::count_if(Spaces(),
                               [](const auto& space) { return space->memory_bytes_ > 0; });
}

absl::Status Store::CheckRoom(const stored::Head& head) const {
  const int64_t limit = head.settings().storage_limit_bytes();
  if (limit > 0 && head.storage_bytes() >= limit) {
    return absl::ResourceExhaustedError(
        absl::StrCat("space '", head.name(), "' has reached its cap of ", limit,
                     " bytes; forget something, or have the cap raised"));
  }
  std::error_code error;
  const fs::space_info disk = fs::space(options_.directory, error);
  if (!error && static_cast<int64_t>(disk.available) < options_.free_space_floor_bytes) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the disk is nearly full (", disk.available >> 20, " MB free, and ingest needs ",
        options_.free_space_floor_bytes >> 20, " MB); reading and forgetting still work"));
  }
  return absl::OkStatus();
}

void Store::Trim(const Space& keep) {
  const size_t budget = options_.index_budget_bytes;
  if (index_bytes_ <= std::max<size_t>(budget, keep.memory_bytes_)) return;
  std::vector<std::pair<uint64_t, std::shared_ptr<Space>>> loaded;
  for (auto& space : Spaces()) {
    if (space->memory_bytes_ == 0 || space.get() == &keep) continue;
    const uint64_t last_use = space->last_use_;
    loaded.emplace_back(last_use, std::move(space));
  }
  std::ranges::sort(loaded);
  for (const auto& [last_use, space] : loaded) {
    if (index_bytes_ <= budget) break;
    space->TryEvict();
  }
}

}  // namespace earwitness
