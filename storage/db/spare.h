#ifndef EARWITNESS_STORAGE_DB_SPARE_H_
#define EARWITNESS_STORAGE_DB_SPARE_H_

#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/write_batch.h>

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace earwitness {

// The file `SPARE`: a second copy of the vital tables, which only a repair reads. It is a snapshot
// of them, followed by every later write to them, with values as the database holds them. Not
// thread-safe.
class Spare {
 public:
  struct Extent {
    // The last commit that could be read.
    uint64_t commit = 0;
    // Whether the file ends there.
    bool clean = false;
  };

  // `env` must outlive it.
  Spare(rocksdb::Env& env, const std::filesystem::path& database)
      : env_(env), file_(database / "SPARE") {}

  const std::filesystem::path& file() const { return file_; }

  // Visits the serialized batches in order, up to the first that is damaged.
  Extent Read(absl::FunctionRef<void(std::string_view batch)> visit) const;
  absl::Status Append(uint64_t commit, const rocksdb::WriteBatch& batch);
  // Replaces the file by a snapshot of `db`, whose last vital commit is `commit`.
  absl::Status Rewrite(rocksdb::DB& db, uint64_t commit);
  // Whether it has grown by enough to be worth rewriting.
  bool Overgrown() const;

 private:
  rocksdb::Env& env_;
  const std::filesystem::path file_;
  uint64_t appended_bytes_ = 0;
  uint64_t snapshot_bytes_ = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_SPARE_H_
