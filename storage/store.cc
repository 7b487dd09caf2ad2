#include "storage/store.h"

#include <sodium.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "storage/cluster/cluster.h"
#include "storage/db/database.h"
#include "storage/db/keys.h"
#include "storage/head.h"
#include "storage/loaded_space.h"
#include "storage/new_space.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestName = 128;
// Each `Tend` does at most this much, which is well under a second's work for a hub.
constexpr uint64_t kScrubBytes = 16 << 20;
constexpr int kBlocksPerRound = 16;
constexpr absl::Duration kScrubInterval = absl::Hours(24);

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
  if (!options.postgres_url.empty()) return Cluster::Open(std::move(options));
  ASSIGN_OR_RETURN(auto database, Database::Open({options.directory, options.key_file,
                                                  options.create, options.env}));
  ASSIGN_OR_RETURN(const auto meta,
                   database->Get<stored::Meta>(MakeKey(kSystemSpace, Table::kMeta)));
  std::unique_ptr<Store> store(
      new Store(std::move(options), std::move(database), meta.value_or(stored::Meta())));
  Batch migration;
  RETURN_IF_ERROR(store->ReadSpaces(migration));
  // A store whose tokens cannot be read does not start.
  RETURN_IF_ERROR(store->system_->Read().status());
  RETURN_IF_ERROR(store->database_->Start());
  store->started_ = true;
  if (!migration.steps().empty()) {
    RETURN_IF_ERROR(store->database_->Write(migration, /*forgets=*/true));
  }
  store->Scrub();
  return store;
}

absl::Status Store::ReadSpaces(Batch& migration) {
  const absl::MutexLock lifecycle(lifecycle_);
  const absl::MutexLock lock(mutex_);
  ASSIGN_OR_RETURN(const std::vector<uint64_t> ids, database_->SpaceIds());
  for (const uint64_t id : ids) {
    ASSIGN_OR_RETURN(const StoredHead stored, ReadHead(*database_, id));
    const stored::Head& head = stored.head;
    if (id != kSystemSpace && head.name().empty()) {
      return database_->ReportDamage("a space has lost its name");
    }
    (id == kSystemSpace ? system_ : spaces_[head.name()]) = std::make_shared<Space>(*this, head);
    if (!stored.unsplit) continue;
    PutIdentity(head, migration);
    PutSettings(head, migration);
    PutTotals(head, migration);
  }
  auto& kept_out = kept_out_;
  return database_->Scan<stored::KeptOut>(
      MakeKey(kSystemSpace, Table::kKeptOut),
      [&](const stored::KeptOut& kept) { kept_out[kept.name()] = kept.id(); });
}

Store::Store(Options options, std::unique_ptr<Database> database, const stored::Meta& meta)
    : options_(std::move(options)),
      database_(std::move(database)),
      clock_(*options_.clocks, meta) {}

Store::~Store() {
  if (!started_) return;
  // Should this fail, the time since the last change counts as downtime.
  if (cluster_) {
    cluster_->SaveClock().IgnoreError();
    return;
  }
  Batch batch;
  batch.Put(MakeKey(kSystemSpace, Table::kMeta), clock_.Save());
  database_->Write(batch).IgnoreError();
}

absl::StatusOr<std::shared_ptr<Space>> Store::Find(std::string_view name) const {
  RETURN_IF_ERROR(CheckSpaceName(name));
  {
    const absl::ReaderMutexLock lock(mutex_);
    const auto found = spaces_.find(name);
    if (found != spaces_.end()) return found->second;
  }
  if (!cluster_) return NoSuchSpace(name);
  ASSIGN_OR_RETURN(std::shared_ptr<Space> space, cluster_->Meet(name));
  if (!space) return NoSuchSpace(name);
  return space;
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
  space = Add(name, std::move(settings), /*on_purpose=*/false);
  return absl::IsAlreadyExists(space.status()) ? Find(name) : space;
}

absl::StatusOr<std::shared_ptr<Space>> Store::Create(std::string_view name,
                                                     stored::Settings settings) {
  return Add(name, std::move(settings), /*on_purpose=*/true);
}

absl::StatusOr<std::shared_ptr<Space>> Store::Add(std::string_view name, stored::Settings settings,
                                                  bool on_purpose) {
  RETURN_IF_ERROR(CheckSpaceName(name));
  RETURN_IF_ERROR(CheckTimeZone(settings.time_zone()));
  if (cluster_) {
    RETURN_IF_ERROR(cluster_->Add(name, std::move(settings), on_purpose));
    // It may still hold an older space of that name.
    if (cluster_->IfMet(name)) RETURN_IF_ERROR(cluster_->Refresh(name).status());
    return Find(name);
  }
  const absl::MutexLock lifecycle(lifecycle_);
  const auto kept = kept_out_.find(name);
  {
    const absl::ReaderMutexLock lock(mutex_);
    RETURN_IF_ERROR(CheckMayCreate(options_, name, spaces_.contains(name), spaces_.size(),
                                   kept != kept_out_.end() && !on_purpose));
  }
  if (kept != kept_out_.end()) {
    stored::Change let_in;
    let_in.add_delete_kept_out(kept->second);
    RETURN_IF_ERROR(system_->Write(std::move(let_in)).status());
    kept_out_.erase(kept);
  }
  auto space = std::make_shared<Space>(*this, NewHead(name, NewId()));
  if (absl::Status status = space->Write(FirstChange(std::move(settings))).status(); !status.ok()) {
    space->TryEvict();
    return status;
  }
  const absl::MutexLock lock(mutex_);
  return spaces_[name] = space;
}

absl::Status Store::Delete(std::string_view name, bool keep_out) {
  RETURN_IF_ERROR(CheckSpaceName(name));
  if (cluster_) return cluster_->Delete(name, keep_out);
  const absl::MutexLock lifecycle(lifecycle_);
  // First, so that a kill between the two commits cannot leave the name open.
  if (keep_out && !kept_out_.contains(name)) {
    const uint64_t id = NewId();
    RETURN_IF_ERROR(system_->Write(KeepOut(name, id)).status());
    kept_out_[name] = id;
  }
  const auto space = Find(name);
  if (!space.ok()) return keep_out ? absl::OkStatus() : space.status();
  RETURN_IF_ERROR((*space)->Delete());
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
  if (cluster_) {
    return absl::FailedPreconditionError(
        "the store is in PostgreSQL, whose files no daemon can purge. What was forgotten is "
        "deleted there, and its encrypted bytes stay until PostgreSQL reuses the room and drops "
        "its old logs and backups");
  }
  const absl::MutexLock lock(maintenance_);
  const std::string prefix = MakeKey(kSystemSpace, Table::kPurge);
  std::vector<uint64_t> spaces;
  Batch done;
  RETURN_IF_ERROR(database_->Scan(prefix, [&](std::string_view key, std::string_view) {
    if (spaces.empty() || spaces.back() != NumberOf(key, 0)) spaces.push_back(NumberOf(key, 0));
    done.Delete(key);
  }));
  if (spaces.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(database_->Compact(spaces));
  return database_->Write(done);
}

bool Store::NeedsPurge() const {
  if (cluster_) return false;
  const std::string prefix = MakeKey(kSystemSpace, Table::kPurge);
  const auto key = database_->NextKey(prefix);
  return !key.ok() || key->value_or("").starts_with(prefix);
}

absl::StatusOr<int64_t> Store::Backup(const fs::path& directory,
                                      absl::FunctionRef<bool()> cancelled) {
  if (cluster_) {
    return absl::FailedPreconditionError(
        "the store is in PostgreSQL; back it up with PostgreSQL's own tools, or with "
        "`earwitnessd --copy-from-postgres`");
  }
  const absl::MutexLock lock(maintenance_);
  RETURN_IF_ERROR(database_->CopyTo(directory, cancelled));
  return FolderBytes(directory);
}

absl::Status Store::ChangeKey(const fs::path& key_file) {
  if (cluster_) return cluster_->ChangeKey(key_file);
  {
    const absl::MutexLock lifecycle(lifecycle_);
    Batch mark;
    mark.Put(MakeKey(kSystemSpace, Table::kPurge, {kSystemSpace, NewId()}), "");
    RETURN_IF_ERROR(database_->ChangeKey(key_file, mark));
  }
  return Purge();
}

void Store::Scrub() {
  if (Stamp() < next_scrub_stamp_ || database_->Scrub(kScrubBytes)) return;
  next_scrub_stamp_ = Stamp() + absl::ToInt64Microseconds(kScrubInterval);
}

absl::Status Store::Tend() {
  if (!cluster_) Scrub();
  absl::Status status = cluster_ ? cluster_->Tend() : absl::OkStatus();
  int blocks = 0;
  for (const std::shared_ptr<Space>& space : Spaces()) {
    // Blocks can wait for room on the disk, and a space that is not loaded makes them as it loads.
    if (space->memory_bytes_ == 0 ||
        static_cast<size_t>(space->head().record_count()) <= options_.resident_records ||
        !CheckRoom({}).ok()) {
      continue;
    }
    for (; blocks < kBlocksPerRound; ++blocks) {
      const absl::StatusOr<bool> stored = space->StoreBlock();
      status.Update(stored.status());
      if (!stored.value_or(false)) break;
    }
  }
  return status;
}

bool Store::sealed() const { return database_->sealed(); }
std::vector<std::string> Store::Damage() const { return database_->Damage(); }
std::vector<fs::path> Store::SetAside() const {
  return cluster_ ? std::vector<fs::path>() : database_->SetAside();
}

int64_t Store::DiskBytes() const {
  return cluster_ ? cluster_->DiskBytes() : FolderBytes(options_.directory);
}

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
  if (cluster_) return absl::OkStatus();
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
