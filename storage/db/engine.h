#ifndef EARWITNESS_STORAGE_DB_ENGINE_H_
#define EARWITNESS_STORAGE_DB_ENGINE_H_

#include <rocksdb/db.h>

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "storage/db/batch.h"
#include "storage/db/damage_log.h"
#include "storage/db/spare.h"
#include "storage/db/witness.h"

namespace earwitness {

// One RocksDB database, with what shows that it is whole. It stores bytes, and knows nothing of
// sealing. Thread-safe once started.
//
// Each commit puts a key with its number and deletes that of the commit before, and the first also
// puts an anchor. So a whole database has the anchor and one such key, no lower than the witness's
// number. A lost log, a lost table or a cut manifest breaks one of those three rules.
class Engine {
 public:
  static constexpr size_t kWriteBufferBytes = 4 << 20;

  // Opens the database for reading, which changes no file. DATA_LOSS if it is not whole.
  static absl::StatusOr<std::unique_ptr<Engine>> Open(const std::filesystem::path& directory,
                                                      int format, rocksdb::Env& env);
  // Lets an opened database be written. `before_first_commit` runs if it is still of format 1.
  absl::Status Start(bool disk_full, absl::FunctionRef<absl::Status()> before_first_commit);

  // Makes a new database to be filled. Its writes are not durable until `Finish`.
  static absl::StatusOr<std::unique_ptr<Engine>> Stage(const std::filesystem::path& directory,
                                                       rocksdb::Env& env);
  absl::Status Finish();

  ~Engine();

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const;
  // Visits the keys from `begin` up to `end`, for as long as `visit` returns true.
  absl::Status Scan(std::string_view begin, std::string_view end,
                    absl::FunctionRef<bool(std::string_view key, std::string_view value)>) const;
  // Returns once the batch is on disk. Batches that wait meanwhile share the next sync.
  absl::Status Write(const Batch& batch);

  // Rewrites the tables that hold keys with this prefix, so that none keeps deleted or replaced
  // bytes.
  absl::Status Compact(std::string_view prefix);
  // Does the same for the spare copy.
  absl::Status RewriteSpare();

  // Verifies about `bytes` more of the table files, and notes any damage. Returns false when it has
  // been through them all; the next call starts again. One thread at a time may call it.
  bool Scrub(uint64_t bytes);
  DamageLog& damage() const { return damage_; }

 private:
  class Listener;
  struct Waiter {
    const Batch* batch;
    std::optional<absl::Status> result;
  };

  Engine(const std::filesystem::path& directory, rocksdb::Env& env);
  absl::Status CheckWhole() ABSL_EXCLUSIVE_LOCKS_REQUIRED(commit_);
  absl::Status Commit(const std::vector<Waiter*>& waiters) ABSL_EXCLUSIVE_LOCKS_REQUIRED(commit_);
  absl::Status CommitAnchor() ABSL_EXCLUSIVE_LOCKS_REQUIRED(commit_);
  absl::Status RenewSpare() ABSL_EXCLUSIVE_LOCKS_REQUIRED(commit_);
  absl::Status Checked(const rocksdb::Status& status) const;
  void StopCompactingDamage();

  const std::filesystem::path directory_;
  rocksdb::Options options_;
  std::unique_ptr<rocksdb::DB> db_;
  bool staged_ = false;
  bool started_ = false;
  uint64_t scrubbed_file_ = 0;
  mutable DamageLog damage_;
  std::atomic<bool> compaction_failed_ = false;
  // Shared by each scan, which keeps old files alive for as long as it runs.
  mutable absl::Mutex scans_;

  absl::Mutex commit_ ABSL_ACQUIRED_BEFORE(queue_);
  Witness witness_ ABSL_GUARDED_BY(commit_);
  bool anchored_ ABSL_GUARDED_BY(commit_) = false;
  Spare spare_ ABSL_GUARDED_BY(commit_);

  absl::Mutex queue_;
  std::vector<Waiter*> waiters_ ABSL_GUARDED_BY(queue_);
};

// Whether the key is the engine's own, and so has no place in a copy.
bool IsEngineKey(std::string_view key);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_ENGINE_H_
