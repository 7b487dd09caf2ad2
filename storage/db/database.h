#ifndef EARWITNESS_STORAGE_DB_DATABASE_H_
#define EARWITNESS_STORAGE_DB_DATABASE_H_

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
#include "google/protobuf/message_lite.h"
#include "proto/support/status_macros.h"

namespace rocksdb {
class DB;
class Env;
class WriteBatch;
}  // namespace rocksdb

namespace earwitness {

class DiskReserve;

// Writes that commit together.
class Batch {
 public:
  Batch();
  Batch(Batch&&) noexcept;
  ~Batch();

  void Put(std::string_view key, std::string_view value);
  void Put(std::string_view key, const google::protobuf::MessageLite& value);
  void Delete(std::string_view key);
  void DeleteSpace(uint64_t space);

 private:
  friend class Database;
  std::unique_ptr<rocksdb::WriteBatch> batch_;
};

// DATA_LOSS for bytes that are not such a message.
absl::Status Parse(std::string_view bytes, google::protobuf::MessageLite& message);

// A data folder: its format version, its lock, and the RocksDB database in it. Thread-safe.
class Database {
 public:
  static constexpr int kFormat = 1;

  // `env` may be null.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::filesystem::path& directory,
                                                        rocksdb::Env* env);
  ~Database();

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const;
  template <typename Message>
  absl::StatusOr<std::optional<Message>> Get(std::string_view key) const {
    ASSIGN_OR_RETURN(const std::optional<std::string> bytes, Get(key));
    std::optional<Message> message;
    if (bytes) RETURN_IF_ERROR(Parse(*bytes, message.emplace()));
    return message;
  }

  // The first key at or after `from`.
  absl::StatusOr<std::optional<std::string>> NextKey(std::string_view from) const;
  // Visits the keys that start with `prefix`, in order.
  absl::Status Scan(std::string_view prefix,
                    absl::FunctionRef<void(std::string_view key, std::string_view value)>) const;
  template <typename Message>
  absl::Status Scan(std::string_view prefix, absl::FunctionRef<void(const Message&)> visit) const {
    Message message;
    absl::Status parsed;
    RETURN_IF_ERROR(Scan(prefix, [&](std::string_view, std::string_view value) {
      parsed.Update(Parse(value, message));
      if (parsed.ok()) visit(message);
    }));
    return parsed;
  }

  // Returns once the batch is on disk. On a full disk it is RESOURCE_EXHAUSTED, unless it
  // `forgets`: a little room is kept in reserve for that.
  absl::Status Write(const Batch& batch, bool forgets = false);
  // Rewrites the files that hold this space, so that none keeps deleted or replaced bytes.
  absl::Status Compact(uint64_t space);
  // Makes `directory` a data folder with the present contents.
  absl::Status CopyTo(const std::filesystem::path& directory);

 private:
  Database(int lock, std::unique_ptr<DiskReserve> reserve, std::unique_ptr<rocksdb::DB> db);

  const int lock_;
  const std::unique_ptr<DiskReserve> reserve_;
  std::unique_ptr<rocksdb::DB> db_;
  // Shared by each scan, which keeps old files alive for as long as it runs.
  mutable absl::Mutex scans_;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_DATABASE_H_
