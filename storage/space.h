#ifndef EARWITNESS_STORAGE_SPACE_H_
#define EARWITNESS_STORAGE_SPACE_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/index/ids.h"
#include "storage/space_view.h"

namespace earwitness {

class Store;

// What became of a change's `add_records`.
struct Applied {
  std::vector<RecordId> added;
  int repeated = 0;
  int forgotten = 0;
  int refused_by_policy = 0;
};

// One space of a `Store`, which must outlive it. Thread-safe. Its index is loaded on first use, and
// again after eviction. Once the space is deleted, every call is NOT_FOUND.
class Space {
 public:
  Space(Store& store, stored::Head head);

  const std::string& name() const { return name_; }
  // The space's settings and totals, without loading its index.
  stored::Head head() const;
  // As `SpaceView::Key`. Turns use the domain "turn", streams "stream" and sessions "session".
  uint64_t Key(std::string_view domain, std::string_view text) const;

  absl::StatusOr<SpaceView> Read();
  // DATA_LOSS if a view has failed to read a row since `failed_reads` was `before`. Such a row
  // reads as empty, so whatever was worked out meanwhile must not be used.
  int64_t failed_reads() const { return *failed_reads_; }
  absl::Status CheckReadsSince(int64_t before) const;

  // Commits the change that `make` returns, in one synced batch, and updates the index before
  // returning. No other write comes between `make` and the commit, so keep inference out of it. An
  // empty change writes nothing. A change that adds data is RESOURCE_EXHAUSTED when the disk is
  // nearly full or the space is at its cap.
  absl::StatusOr<Applied> Write(
      absl::FunctionRef<absl::StatusOr<stored::Change>(const SpaceView&)> make);
  absl::StatusOr<Applied> Write(stored::Change change);

 private:
  friend class Cluster;
  friend class Store;

  // An index that holds only the head.
  std::shared_ptr<LoadedSpace> NewIndex() const;
  // Null if the index is not in memory.
  std::shared_ptr<LoadedSpace> IfLoaded() const;
  absl::StatusOr<std::shared_ptr<LoadedSpace>> Loaded() ABSL_EXCLUSIVE_LOCKS_REQUIRED(writer_);
  absl::StatusOr<Applied> Commit(const std::shared_ptr<LoadedSpace>& loaded, stored::Change change)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(writer_);
  // Makes `loaded`, which may be null, the index, and accounts for its memory.
  void Keep(std::shared_ptr<LoadedSpace> loaded) ABSL_EXCLUSIVE_LOCKS_REQUIRED(writer_);
  // Needs no index, so that even a damaged space can be deleted.
  absl::Status Delete();
  // Drops the index unless it is in use. Returns whether it did.
  bool TryEvict();
  // Stores one more block of the index, if it is loaded and one is due. Returns whether it did.
  absl::StatusOr<bool> StoreBlock();

  Store& store_;
  const std::string name_;
  const std::string hash_key_;
  std::atomic<size_t> memory_bytes_ = 0;
  std::atomic<uint64_t> last_use_ = 0;
  // Shared with the index, which a view may keep for longer.
  const std::shared_ptr<std::atomic<int64_t>> failed_reads_ =
      std::make_shared<std::atomic<int64_t>>();

  absl::Mutex writer_ ABSL_ACQUIRED_BEFORE(mutex_);
  bool deleted_ ABSL_GUARDED_BY(writer_) = false;
  // When a change last deleted a block.
  int64_t block_deleted_stamp_ ABSL_GUARDED_BY(writer_) = 0;

  mutable absl::Mutex mutex_;
  stored::Head head_ ABSL_GUARDED_BY(mutex_);
  // In a cluster, the commit that the head and the index reflect: its number and its random id.
  std::pair<int64_t, int64_t> version_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<LoadedSpace> loaded_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_SPACE_H_
