#include "storage/space.h"

#include "absl/strings/str_cat.h"
#include "storage/apply.h"
#include "storage/blocks.h"
#include "storage/db/database.h"
#include "storage/db/keys.h"
#include "storage/loaded_space.h"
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

absl::Status LoadIndex(Database& database, BlockLimits limits, SpaceIndex& index) {
  const auto prefix = [&](Table table) { return MakeKey(index.head().id(), table); };
  RETURN_IF_ERROR(LoadTable(database, prefix(Table::kVoice), index.voices()));
  RETURN_IF_ERROR(LoadTable(database, prefix(Table::kSound), index.taught_sounds()));
  RETURN_IF_ERROR(LoadTable(database, prefix(Table::kListening), index.listening()));
  RETURN_IF_ERROR(LoadTable(database, prefix(Table::kToken), index.tokens()));
  RETURN_IF_ERROR(database.Scan<stored::Fence>(
      prefix(Table::kFence), [&](const stored::Fence& fence) { index.fences().push_back(fence); }));
  RETURN_IF_ERROR(LoadRecords(database, limits, index));
  index.Settle();
  return absl::OkStatus();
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

absl::StatusOr<std::shared_ptr<LoadedSpace>> Space::Loaded() {
  if (deleted_) return absl::NotFoundError(absl::StrCat("space '", name_, "' has been deleted"));
  last_use_ = ++store_.uses_;
  if (std::shared_ptr<LoadedSpace> loaded = IfLoaded()) return loaded;
  auto loaded = std::make_shared<LoadedSpace>();
  loaded->index.head() = head();
  loaded->index.fields().Attach(DiskOf(*store_.database_, loaded->index.head().id(), failed_reads_),
                                ResidentRows(store_.options_, head().record_count()));
  RETURN_IF_ERROR(LoadIndex(*store_.database_, LimitsOf(store_.options_), loaded->index));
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
  return store_.database_->ReportDamage("some records cannot be read");
}

absl::StatusOr<Applied> Space::Write(stored::Change change) {
  return Write([&](const SpaceView&) { return std::move(change); });
}

absl::StatusOr<Applied> Space::Write(
    absl::FunctionRef<absl::StatusOr<stored::Change>(const SpaceView&)> make) {
  absl::StatusOr<Applied> applied;
  {
    const absl::MutexLock lock(writer_);
    ASSIGN_OR_RETURN(const std::shared_ptr<LoadedSpace> loaded, Loaded());
    const int64_t failed_before = failed_reads();
    ASSIGN_OR_RETURN(stored::Change change, make(SpaceView(*store_.database_, loaded)));
    RETURN_IF_ERROR(CheckReadsSince(failed_before));
    applied = change.ByteSizeLong() == 0 ? Applied() : Commit(loaded, std::move(change));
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
  ASSIGN_OR_RETURN(Effects effects, Apply(SpaceView(*store_.database_, loaded), change));
  if (!effects.applied.added.empty() || !change.put_sounds().empty() ||
      (head.sequence() == 0 && head.id() != kSystemSpace)) {
    RETURN_IF_ERROR(store_.CheckRoom(head));
  }
  effects.batch.Put(MakeKey(kSystemSpace, Table::kMeta), meta);

  // Readers go on through the sync, unless it takes away what their index still lists.
  if (!effects.removes) RETURN_IF_ERROR(store_.database_->Write(effects.batch));
  const absl::MutexLock readers(loaded->mutex);
  if (effects.removes) RETURN_IF_ERROR(store_.database_->Write(effects.batch, /*forgets=*/true));
  if (!effects.reload) UpdateIndex(change, effects, loaded->index);
  loaded->stale = effects.reload || loaded->index.Sparse();
  deleted_ = change.delete_space();
  if (!effects.deleted_blocks.empty()) block_deleted_stamp_ = meta.stamp();
  Keep(loaded->stale ? nullptr : loaded);
  const absl::MutexLock lock(mutex_);
  head_ = std::move(effects.head);
  return std::move(effects.applied);
}

absl::Status Space::Delete() {
  const absl::MutexLock lock(writer_);
  std::shared_ptr<LoadedSpace> loaded = IfLoaded();
  if (!loaded) {
    loaded = std::make_shared<LoadedSpace>();
    loaded->index.head() = head();
  }
  stored::Change change;
  change.set_delete_space(true);
  return Commit(loaded, std::move(change)).status();
}

absl::StatusOr<bool> Space::StoreBlock() {
  const absl::MutexLock lock(writer_);
  const std::shared_ptr<LoadedSpace> loaded = IfLoaded();
  if (!loaded) return false;
  const BlockLimits limits = LimitsOf(store_.options_);
  const std::optional<BlockRange> gap =
      FindGap(loaded->index, limits, store_.Stamp() >= block_deleted_stamp_ + kBlockDelayUs);
  if (!gap) return false;
  ASSIGN_OR_RETURN(const BlockRange block,
                   FillGap(*store_.database_, loaded->index.head().id(), *gap, limits));
  const absl::MutexLock readers(loaded->mutex);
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
