#include "storage/index/field_store.h"

namespace earwitness {
namespace {

size_t Footprint(const Strings& strings) { return strings.bytes().size() + 64; }

}  // namespace

template <typename Key>
FieldStore::Shared FieldStore::Cache<Key>::Find(const Key& key) {
  if (const auto found = newer.find(key); found != newer.end()) return found->second;
  const auto found = older.find(key);
  return found == older.end() ? nullptr : found->second;
}

template <typename Key>
void FieldStore::Cache<Key>::Put(const Key& key, Shared value) {
  if (newer_bytes >= half_bytes) {
    older = std::exchange(newer, {});
    older_bytes = std::exchange(newer_bytes, 0);
  }
  newer_bytes += Footprint(*value);
  newer[key] = std::move(value);
}

template <typename Key>
void FieldStore::Cache<Key>::Erase(const Key& key) {
  newer.erase(key);
  older.erase(key);
}

void FieldStore::Attach(Disk disk, size_t resident_rows) {
  disk_ = std::move(disk);
  most_resident_ = resident_rows;
}

FieldStore::Shared FieldStore::Cached(Row row) const {
  const absl::MutexLock lock(mutex_);
  return records_.Find(row);
}

FieldStore::Shared FieldStore::Read(Row row, RecordId id) const {
  if (Shared cached = Cached(row)) return cached;
  // Parsing into a used message allocates nothing.
  thread_local stored::Record record;
  if (id == 0 || !disk_.read_record(id, record)) return std::make_shared<Strings>();
  Shared fields = std::make_shared<Strings>(FieldsOf(record));
  const absl::MutexLock lock(mutex_);
  records_.Put(row, fields);
  return fields;
}

FieldStore::Shared FieldStore::CachedColumn(RecordId block, Field field) const {
  const absl::MutexLock lock(mutex_);
  return columns_.Find({block, field});
}

FieldStore::Shared FieldStore::ReadColumn(RecordId block, Field field) const {
  std::optional<std::string> bytes = disk_.read_column(block, field);
  if (!bytes) return nullptr;
  Shared column = std::make_shared<Strings>(*std::move(bytes));
  const absl::MutexLock lock(mutex_);
  columns_.Put({block, field}, column);
  return column;
}

void FieldStore::Add(Strings fields) {
  resident_bytes_ += Footprint(fields);
  resident_.push_back(std::move(fields));
  if (resident_.size() <= most_resident_) return;
  resident_bytes_ -= Footprint(resident_.front());
  resident_.pop_front();
  ++first_resident_;
}

void FieldStore::Remove(Row row) {
  if (row >= first_resident_) {
    resident_bytes_ -= std::exchange(resident_[row - first_resident_], Strings()).bytes().size();
  }
  const absl::MutexLock lock(mutex_);
  records_.Erase(row);
}

void FieldStore::DropColumns(RecordId block) {
  const absl::MutexLock lock(mutex_);
  for (int field = 0; field < kColumnCount; ++field) {
    columns_.Erase({block, static_cast<Field>(field)});
  }
}

size_t FieldStore::MemoryBytes() const {
  const absl::MutexLock lock(mutex_);
  return resident_bytes_ + records_.newer_bytes + records_.older_bytes + columns_.newer_bytes +
         columns_.older_bytes;
}

}  // namespace earwitness
