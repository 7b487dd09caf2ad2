#include "storage/space.h"

#include "absl/strings/str_cat.h"
#include "storage/apply.h"
#include "storage/blocks.h"
#include "storage/cluster/cluster.h"
#include "storage/db/database.h"
#include "storage/db/keys.h"
#include "storage/loaded_space.h"
#include "storage/postgres/session.h"
#include "storage/store.h"

namespace earwitness {
namespace {

template <typename Message>
absl::Status LoadTable(const Database& database, const std::string& prefix,
                       absl::btree_map<uint64_t, Message>& table) {
  return database.Scan<Message>(prefix, [&](const Message& item) { table[item.id()] = item; });
}

// Changes to old records come in runs, and a block would be built again for each.
constexpr int64_t kBlockDelayUs = 60'000'000;

FieldStore::Disk DiskOf(const Database& database, uint64_t space,
                        const std::shared_ptr<std::atomic<int64_t>>& failures) {
  return {.read_record =
              [&database, space, failures](RecordId id, stored::Record& record) {
                const auto bytes = database.Get(MakeKey(space, Table::kRecord, {id}));
                if (bytes.ok() && *bytes && database.Parse(**bytes, record).ok()) return true;
                ++*failures;
                return false;
              },
          // A column is derived, so its rows can be read from their records instead.
          .read_column =
              [&database, space](RecordId block, Field field) {
                return database.Get(MakeKey(space, Table::kColumn, {block, field}))
                    .value_or(std::nullopt);
              }};
}

BlockLimits LimitsOf(const Store::Options& options) {
  return {options.resident_records, options.block_records};
}

size_t ResidentRows(const Store::Options& options, size_t records) {
  constexpr size_t kResidentBlocks = 8;
  if (records <= options.resident_records) return options.resident_records;
  return std::min(options.resident_records, kResidentBlocks * options.block_records);
}

absl::Status LoadIndex(Database& database, BlockLimits limits, SpaceIndex& index, Batch* owed) {
  const auto prefix = [&](Table table) { return MakeKey(index.head().id(), table); };
  RETURN_IF_ERROR(LoadTable(database, prefix(Table::kVoice), index.voices()));
  RETURN_IF_ERROR(LoadTable(database, prefix(Table::kSound), index.taught_sounds()));
  RETURN_IF_ERROR(LoadTable(database, prefix(Table::kListening), index.listening()));
  RETURN_IF_ERROR(LoadTable(database, prefix(Table::kToken), index.tokens()));
  RETURN_IF_ERROR(database.Scan<stored::Fence>(
      prefix(Table::kFence), [&](const stored::Fence& fence) { index.fences().push_back(fence); }));
  RETURN_IF_ERROR(LoadRecords(database, limits, index, owed));
  index.Settle();
  return absl::OkStatus();
}

// What was worked out after a turn was lost may rest on reads of more than one moment.
absl::Status LostTurn() {
  return absl::UnavailableError("the daemon lost its turn to write; try again");
}

}  // namespace

Space::Space(Store& store, stored::Head head)
    : store_(store), name_(head.name()), hash_key_(head.hash_key()), head_(std::move(head)) {}

stored::Head Space::head() const {
  const absl::MutexLock lock(mutex_);
  return head_;
}

uint64_t Space::Key(std::string_view domain, std::string_view text) const {
  return KeyedHash(hash_key_, domain, text);
}

std::shared_ptr<LoadedSpace> Space::IfLoaded() const {
  const absl::MutexLock lock(mutex_);
  return loaded_;
}

std::shared_ptr<LoadedSpace> Space::NewIndex() const {
  auto loaded = std::make_shared<LoadedSpace>();
  const stored::Head& copy = loaded->index.head() = head();
  loaded->index.fields().Attach(DiskOf(*store_.database_, copy.id(), failed_reads_),
                                ResidentRows(store_.options_, copy.record_count()));
  return loaded;
}

absl::StatusOr<std::shared_ptr<LoadedSpace>> Space::Loaded() {
  if (deleted_) return absl::NotFoundError(absl::StrCat("space '", name_, "' has been deleted"));
  last_use_ = ++store_.uses_;
  if (std::shared_ptr<LoadedSpace> loaded = IfLoaded()) return loaded;
  Cluster::Transaction snapshot;
  if (store_.cluster_) {
    ASSIGN_OR_RETURN(snapshot, store_.cluster_->BeginLoad(*this));
  }
  std::shared_ptr<LoadedSpace> loaded = NewIndex();
  RETURN_IF_ERROR(LoadIndex(*store_.database_, LimitsOf(store_.options_), loaded->index,
                            snapshot ? &loaded->owed : nullptr));
  ++store_.space_loads_;
  Keep(loaded);
  return loaded;
}

void Space::Keep(std::shared_ptr<LoadedSpace> loaded) {
  const size_t bytes = loaded ? loaded->index.MemoryBytes() : 0;
  store_.index_bytes_ += bytes - memory_bytes_.exchange(bytes);
  const absl::MutexLock lock(mutex_);
  loaded_.swap(loaded);
}

absl::StatusOr<SpaceView> Space::Read() {
  while (true) {
    std::shared_ptr<LoadedSpace> loaded = IfLoaded();
    if (loaded) {
      last_use_ = ++store_.uses_;
    } else {
      {
        const absl::MutexLock lock(writer_);
        ASSIGN_OR_RETURN(loaded, Loaded());
      }
      store_.Trim(*this);
    }
    SpaceView view(*store_.database_, loaded);
    if (!loaded->stale) return view;
  }
}

absl::Status Space::CheckReadsSince(int64_t before) const {
  if (failed_reads() == before) return absl::OkStatus();
  // Another daemon may have removed them. Damage has been noted where it was met.
  if (store_.cluster_) return absl::UnavailableError("some records could not be read; try again");
  return store_.database_->ReportDamage("some records cannot be read");
}

absl::StatusOr<Applied> Space::Write(stored::Change change) {
  return Write([&](const SpaceView&) { return std::move(change); });
}

absl::StatusOr<Applied> Space::Write(
    absl::FunctionRef<absl::StatusOr<stored::Change>(const SpaceView&)> make) {
  const auto write = [&]() -> absl::StatusOr<Applied> {
    ASSIGN_OR_RETURN(const std::shared_ptr<LoadedSpace> loaded, Loaded());
    const int64_t failed_before = failed_reads();
    ASSIGN_OR_RETURN(stored::Change change, make(SpaceView(*store_.database_, loaded)));
    RETURN_IF_ERROR(CheckReadsSince(failed_before));
    if (change.ByteSizeLong() > 0) return Commit(loaded, std::move(change));
    if (store_.cluster_) RETURN_IF_ERROR(store_.cluster_->WriteNothing(*this));
    return Applied();
  };
  absl::StatusOr<Applied> applied;
  {
    const absl::MutexLock lock(writer_);
    Cluster::Transaction turn;
    if (store_.cluster_) {
      ASSIGN_OR_RETURN(turn, store_.cluster_->BeginWrite(*this));
    }
    applied = write();
    if (!applied.ok() && turn && turn->lost()) applied = LostTurn();
  }
  store_.Trim(*this);
  return applied;
}

absl::StatusOr<Applied> Space::Commit(const std::shared_ptr<LoadedSpace>& loaded,
                                      stored::Change change) {
  const stored::Head& head = loaded->index.head();
  const stored::Meta meta = store_.clock_.Save();
  change.set_sequence(head.sequence() + 1);
  change.set_stamp(meta.stamp());
  change.set_time_us(meta.time_us());
  Cluster* const cluster = store_.cluster();
  if (cluster != nullptr) RETURN_IF_ERROR(cluster->Prefetch(head.id(), change));
  ASSIGN_OR_RETURN(Effects effects, Apply(SpaceView(*store_.database_, loaded), change));
  if (!effects.applied.added.empty() || !change.put_sounds().empty() ||
      (head.sequence() == 0 && head.id() != kSystemSpace)) {
    RETURN_IF_ERROR(store_.CheckRoom(head));
  }
  Cluster::Version version;
  const auto write = [&]() -> absl::Status {
    if (cluster != nullptr) {
      ASSIGN_OR_RETURN(version, cluster->Write(*this, *loaded, effects));
      return absl::OkStatus();
    }
    effects.batch.Put(MakeKey(kSystemSpace, Table::kMeta), meta);
    return store_.database_->Write(effects.batch, /*forgets=*/effects.removes);
  };

  // Readers go on through the sync, unless it takes away what their index still lists.
  if (!effects.removes) RETURN_IF_ERROR(write());
  const absl::MutexLock readers(loaded->mutex);
  if (effects.removes) RETURN_IF_ERROR(write());
  if (!effects.reload) UpdateIndex(change, effects, loaded->index);
  loaded->stale = effects.reload || loaded->index.Sparse();
  deleted_ = change.delete_space();
  if (!effects.deleted_blocks.empty()) block_deleted_stamp_ = meta.stamp();
  Keep(loaded->stale ? nullptr : loaded);
  const absl::MutexLock lock(mutex_);
  head_ = std::move(effects.head);
  version_ = version;
  return std::move(effects.applied);
}

absl::Status Space::Delete() {
  const absl::MutexLock lock(writer_);
  std::shared_ptr<LoadedSpace> loaded = IfLoaded();
  if (!loaded) loaded = NewIndex();
  stored::Change change;
  change.set_delete_space(true);
  return Commit(loaded, std::move(change)).status();
}

absl::StatusOr<bool> Space::StoreBlock() {
  const absl::MutexLock lock(writer_);
  const BlockLimits limits = LimitsOf(store_.options_);
  const auto find_gap = [&]() -> std::optional<BlockRange> {
    const std::shared_ptr<LoadedSpace> loaded = IfLoaded();
    if (!loaded) return std::nullopt;
    return FindGap(loaded->index, limits, store_.Stamp() >= block_deleted_stamp_ + kBlockDelayUs);
  };
  std::optional<BlockRange> gap = find_gap();
  Cluster::Transaction turn;
  if (gap && store_.cluster_) {
    ASSIGN_OR_RETURN(turn, store_.cluster_->BeginWrite(*this));
    gap = find_gap();
  }
  if (!gap) return false;
  const std::shared_ptr<LoadedSpace> loaded = IfLoaded();
  Batch batch = loaded->owed;
  ASSIGN_OR_RETURN(const BlockRange block,
                   FillGap(*store_.database_, loaded->index.head().id(), *gap, limits, batch));
  RETURN_IF_ERROR(turn ? store_.cluster_->Write(*this, batch) : store_.database_->Write(batch));
  const absl::MutexLock readers(loaded->mutex);
  loaded->owed = {};
  loaded->index.NoteBlock(block);
  return true;
}

bool Space::TryEvict() {
  if (!writer_.try_lock()) return false;
  std::shared_ptr<LoadedSpace> idle;
  {
    const absl::MutexLock lock(mutex_);
    if (loaded_.use_count() == 1) idle.swap(loaded_);
  }
  if (idle) Keep(nullptr);
  writer_.unlock();
  return idle != nullptr;
}

}  // namespace earwitness
