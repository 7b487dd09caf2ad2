#include "storage/db/database.h"

#include <fcntl.h>
#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/checkpoint.h>
#include <rocksdb/write_batch.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "storage/db/disk_reserve.h"
#include "storage/db/keys.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;

constexpr size_t kWriteBufferBytes = 4 << 20;

absl::Status DiskFull() {
  return absl::ResourceExhaustedError("the disk is full; free some space, then try again");
}

absl::Status Convert(const rocksdb::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsNoSpace()) return DiskFull();
  if (status.IsCorruption()) {
    return absl::DataLossError(
        absl::StrCat("the store is damaged; restore a backup. ", status.ToString()));
  }
  return absl::UnavailableError(absl::StrCat("the store failed: ", status.ToString()));
}

// RocksDB's own log would be written to with no client connected.
class SilentLogger : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::Options HubSizedOptions(rocksdb::Env& env) {
  rocksdb::Options options;
  options.env = &env;
  options.create_if_missing = true;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.ttl = 0;
  options.periodic_compaction_seconds = 0;
  options.allow_fallocate = false;
  options.max_open_files = 256;
  options.max_file_opening_threads = 1;
  options.write_buffer_size = kWriteBufferBytes;
  options.target_file_size_base = 16 << 20;
  options.max_bytes_for_level_base = 32 << 20;
  options.compaction_readahead_size = 256 << 10;
  options.compression = rocksdb::kLZ4Compression;
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(2 << 20, /*num_shard_bits=*/1);
  table.block_size = 16 << 10;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

absl::Status MakePrivateFolder(const fs::path& directory) {
  std::error_code error;
  fs::create_directories(directory, error);
  if (!error) fs::permissions(directory, fs::perms::owner_all, error);
  return absl::ErrnoToStatus(error.value(), absl::StrCat("cannot create ", directory.string()));
}

absl::Status WriteFormat(const fs::path& directory) {
  return Convert(rocksdb::WriteStringToFile(rocksdb::Env::Default(),
                                            absl::StrCat(Database::kFormat, "\n"),
                                            directory / "FORMAT", /*should_sync=*/true));
}

// The version is a file of its own, so that a newer store is refused before RocksDB touches it.
absl::Status CheckFormat(const fs::path& directory) {
  int format = 0;
  if (!(std::ifstream(directory / "FORMAT") >> format)) {
    std::error_code ignored;
    if (!fs::exists(directory / "db", ignored)) return WriteFormat(directory);
    return absl::DataLossError(absl::StrCat((directory / "FORMAT").string(),
                                            " is missing or unreadable; restore a backup"));
  }
  if (format == Database::kFormat) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(directory.string(), " holds a store of format ",
                                                    format, ", and this version reads format ",
                                                    Database::kFormat, "; upgrade Earwitness"));
}

}  // namespace

// A batch with no size limit cannot fail to take an entry.
Batch::Batch() : batch_(std::make_unique<rocksdb::WriteBatch>()) {}
Batch::Batch(Batch&&) noexcept = default;
Batch::~Batch() = default;
void Batch::Put(std::string_view key, std::string_view value) { batch_->Put(key, value); }
void Batch::Put(std::string_view key, const google::protobuf::MessageLite& value) {
  Put(key, value.SerializeAsString());
}
void Batch::Delete(std::string_view key) { batch_->Delete(key); }
void Batch::DeleteSpace(uint64_t space) {
  batch_->DeleteRange(SpacePrefix(space), SpacePrefix(space + 1));
}

absl::Status Parse(std::string_view bytes, google::protobuf::MessageLite& message) {
  if (message.ParseFromString(bytes)) return absl::OkStatus();
  return absl::DataLossError(
      absl::StrCat("a stored ", message.GetTypeName(), " is damaged; restore a backup"));
}

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const fs::path& directory,
                                                         rocksdb::Env* env) {
  std::error_code ignored;
  if (!fs::exists(directory / "FORMAT", ignored)) RETURN_IF_ERROR(MakePrivateFolder(directory));
  const int lock = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return absl::ErrnoToStatus(errno, absl::StrCat("cannot open ", directory.string()));
  absl::Cleanup unlock = [lock] { close(lock); };
  if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        "another daemon is using ", directory.string(), "; stop it, or choose another --data-dir"));
  }
  RETURN_IF_ERROR(CheckFormat(directory));
  RETURN_IF_ERROR(MakePrivateFolder(directory / "db"));
  fsync(lock);
  if (env == nullptr) env = rocksdb::Env::Default();
  auto reserve = std::make_unique<DiskReserve>(*env, directory);
  rocksdb::Options options = HubSizedOptions(*env);
  options.avoid_flush_during_recovery = !reserve->HasRoom(kWriteBufferBytes);
  if (options.avoid_flush_during_recovery) reserve->Spend();
  std::unique_ptr<rocksdb::DB> db;
  RETURN_IF_ERROR(Convert(rocksdb::DB::Open(options, directory / "db", &db)));
  std::move(unlock).Cancel();
  return std::unique_ptr<Database>(new Database(lock, std::move(reserve), std::move(db)));
}

Database::Database(int lock, std::unique_ptr<DiskReserve> reserve, std::unique_ptr<rocksdb::DB> db)
    : lock_(lock), reserve_(std::move(reserve)), db_(std::move(db)) {}

Database::~Database() {
  db_.reset();
  close(lock_);
}

absl::StatusOr<std::optional<std::string>> Database::Get(std::string_view key) const {
  std::string value;
  const rocksdb::Status status = db_->Get({}, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  RETURN_IF_ERROR(Convert(status));
  return value;
}

absl::StatusOr<std::optional<std::string>> Database::NextKey(std::string_view from) const {
  const absl::ReaderMutexLock lock(scans_);
  const std::unique_ptr<rocksdb::Iterator> cursor(db_->NewIterator({}));
  cursor->Seek(from);
  RETURN_IF_ERROR(Convert(cursor->status()));
  return cursor->Valid() ? std::optional(cursor->key().ToString()) : std::nullopt;
}

absl::Status Database::Scan(
    std::string_view prefix,
    absl::FunctionRef<void(std::string_view, std::string_view)> visit) const {
  const absl::ReaderMutexLock lock(scans_);
  // Longer than any key's tail, so above them all.
  const std::string end = std::string(prefix) + std::string(32, '\xff');
  const rocksdb::Slice bound(end);
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> cursor(db_->NewIterator(options));
  for (cursor->Seek(prefix); cursor->Valid(); cursor->Next()) {
    visit(cursor->key().ToStringView(), cursor->value().ToStringView());
  }
  return Convert(cursor->status());
}

absl::Status Database::Write(const Batch& batch, bool forgets) {
  // A write that met a full disk would leave RocksDB needing more room than the reserve to go on.
  if (!reserve_->HasRoom(batch.batch_->GetDataSize())) {
    if (!forgets) return DiskFull();
    reserve_->Spend();
  }
  rocksdb::WriteOptions options;
  options.sync = true;
  rocksdb::Status status = db_->Write(options, batch.batch_.get());
  // After a full disk, RocksDB refuses every write until it is told to go on.
  if (!status.ok() && db_->Resume().ok()) status = db_->Write(options, batch.batch_.get());
  return Convert(status);
}

absl::Status Database::Compact(uint64_t space) {
  if (!reserve_->HasRoom(kWriteBufferBytes)) return DiskFull();
  // Flushing also removes the write-ahead log.
  RETURN_IF_ERROR(Convert(db_->Flush({})));
  const std::string first = SpacePrefix(space);
  const std::string last = SpacePrefix(space + 1);
  const rocksdb::Slice begin(first);
  const rocksdb::Slice end(last);
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  RETURN_IF_ERROR(Convert(db_->CompactRange(options, &begin, &end)));
  const absl::MutexLock wait_for_scans(scans_);
  // Enabling deletions again removes the obsolete files before it returns.
  RETURN_IF_ERROR(Convert(db_->DisableFileDeletions()));
  return Convert(db_->EnableFileDeletions());
}

absl::Status Database::CopyTo(const fs::path& directory) {
  std::error_code ignored;
  if (!directory.is_absolute() || fs::exists(directory, ignored)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a backup needs an absolute path that does not exist yet, not '", directory.string(), "'"));
  }
  RETURN_IF_ERROR(MakePrivateFolder(directory));
  absl::Cleanup remove_partial = [&] { fs::remove_all(directory, ignored); };
  rocksdb::Checkpoint* checkpoint = nullptr;
  RETURN_IF_ERROR(Convert(rocksdb::Checkpoint::Create(db_.get(), &checkpoint)));
  const std::unique_ptr<rocksdb::Checkpoint> owner(checkpoint);
  RETURN_IF_ERROR(Convert(checkpoint->CreateCheckpoint(directory / "db")));
  RETURN_IF_ERROR(WriteFormat(directory));
  std::move(remove_partial).Cancel();
  return absl::OkStatus();
}

}  // namespace earwitness
