#ifndef EARWITNESS_STORAGE_INDEX_FIELD_STORE_H_
#define EARWITNESS_STORAGE_INDEX_FIELD_STORE_H_

#include <cstddef>
#include <deque>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/index/fields.h"
#include "storage/index/ids.h"

namespace earwitness {

// Where one space's `Field`s are. Those of the newest rows are resident. The rest are read from
// disk, a record or a column at a time, through two small caches. Reads may run together; a write
// needs exclusion.
class FieldStore {
 public:
  struct Disk {
    // False on a failure, which it reports in its own way.
    std::function<bool(RecordId, stored::Record&)> read_record;
    // Absent for a block that is gone, or on a failure.
    std::function<std::optional<std::string>(RecordId block, Field)> read_column;
  };
  using Shared = std::shared_ptr<const Strings>;

  // Until this is called, every row stays resident.
  void Attach(Disk disk, size_t resident_rows);

  // Null for a row that is not resident.
  const Strings* Resident(Row row) const {
    return row >= first_resident_ ? &resident_[row - first_resident_] : nullptr;
  }
  bool AllResident() const { return first_resident_ == 0; }
  // The fields of a row that is not resident: null unless they are cached, or read if need be. A
  // record that cannot be read has empty fields.
  Shared Cached(Row row) const;
  Shared Read(Row row, RecordId id) const;
  // The same for a column of the block whose last id is `block`. Null if it cannot be read.
  Shared CachedColumn(RecordId block, Field field) const;
  Shared ReadColumn(RecordId block, Field field) const;

  // Adds the next row.
  void Add(Strings fields);
  // Adds rows whose fields are on disk. No row may be resident yet.
  void Skip(size_t rows) { first_resident_ += rows; }
  void Remove(Row row);
  void DropColumns(RecordId block);

  size_t MemoryBytes() const;

 private:
  // When its newer half is full, that becomes the older, and the older is dropped.
  template <typename Key>
  struct Cache {
    Shared Find(const Key& key);
    void Put(const Key& key, Shared value);
    void Erase(const Key& key);

    const size_t half_bytes;
    absl::flat_hash_map<Key, Shared> newer;
    absl::flat_hash_map<Key, Shared> older;
    size_t newer_bytes = 0;
    size_t older_bytes = 0;
  };

  Disk disk_;
  size_t most_resident_ = std::numeric_limits<size_t>::max();
  Row first_resident_ = 0;
  std::deque<Strings> resident_;
  size_t resident_bytes_ = 0;

  mutable absl::Mutex mutex_;
  // Half of the first holds the rows of a search; of the second, the prosody of 60,000 records.
  mutable Cache<Row> records_ ABSL_GUARDED_BY(mutex_){.half_bytes = 3 << 20};
  mutable Cache<std::pair<RecordId, Field>> columns_ ABSL_GUARDED_BY(mutex_){.half_bytes = 10
                                                                                           << 20};
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_FIELD_STORE_H_
