#include "storage/db/engine.h"

#include <rocksdb/cache.h>
#include <rocksdb/file_checksum.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/sst_file_reader.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <fstream>

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "storage/db/files.h"
#include "storage/db/keys.h"

namespace earwitness {
namespace {

namespace fs = std::filesystem;

// RocksDB's own log would be written to with no client connected.
class SilentLogger : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

rocksdb::Options HubSizedOptions(rocksdb::Env& env) {
  rocksdb::Options options;
  options.env = &env;
  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.ttl = 0;
  options.periodic_compaction_seconds = 0;
  options.allow_fallocate = false;
  options.max_open_files = 256;
  options.max_file_opening_threads = 1;
  options.write_buffer_size = Engine::kWriteBufferBytes;
  options.target_file_size_base = 16 << 20;
  options.max_bytes_for_level_base = 32 << 20;
  options.compaction_readahead_size = 256 << 10;
  options.file_checksum_gen_factory = rocksdb::GetFileChecksumGenCrc32cFactory();
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(2 << 20, /*num_shard_bits=*/1);
  table.block_size = 8 << 10;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  // With these three a block can be found and verified on its own, so a repair can read a table
  // that has lost its index. Vectors and sealed values would not compress anyway.
  options.compression = rocksdb::kNoCompression;
  table.checksum = rocksdb::kCRC32c;
  table.format_version = 5;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

bool HasLog(const fs::path& directory) {
  std::error_code ignored;
  return std::ranges::any_of(fs::directory_iterator(directory, ignored),
                             [](const auto& file) { return file.path().extension() == ".log"; });
}

absl::Status VerifyTable(const rocksdb::Options& options, const rocksdb::LiveFileMetaData& table) {
  const std::string file = fs::path(table.directory) / table.relative_filename;
  // Format 1 has checksums of blocks alone.
  if (table.file_checksum.empty()) {
    rocksdb::SstFileReader reader(options);
    RETURN_IF_ERROR(FromRocks(reader.Open(file)));
    return FromRocks(reader.VerifyChecksum());
  }
  const auto checksum = options.file_checksum_gen_factory->CreateFileChecksumGenerator({});
  std::ifstream in(file, std::ios::binary);
  std::string buffer(256 << 10, '\0');
  while (in.read(buffer.data(), std::ssize(buffer)).gcount() > 0) {
    checksum->Update(buffer.data(), in.gcount());
  }
  checksum->Finalize();
  if (checksum->GetChecksum() == table.file_checksum) return absl::OkStatus();
  return Damaged(absl::StrCat(file, " fails its checksum"));
}

std::vector<rocksdb::LiveFileMetaData> LiveTables(rocksdb::DB& db) {
  std::vector<rocksdb::LiveFileMetaData> tables;
  db.GetLiveFilesMetaData(&tables);
  std::ranges::sort(tables, {}, &rocksdb::LiveFileMetaData::file_number);
  return tables;
}

// A batch with no size limit cannot fail to take an entry.
void AddSteps(const Batch& batch, bool vital_only, rocksdb::WriteBatch& out) {
  for (const auto& [action, key, value] : batch.steps()) {
    if (action == Batch::Action::kDeleteSpace) {
      // The spare copy learns of this from the space's tombstone.
      if (!vital_only) out.DeleteRange(key, PrefixEnd(key));
    } else if (action != Batch::Action::kAddSpace && (!vital_only || IsVital(TableOf(key)))) {
      action == Batch::Action::kPut ? out.Put(key, value) : out.Delete(key);
    }
  }
}

}  // namespace

bool IsEngineKey(std::string_view key) {
  return TableOf(key) == Table::kAnchor || TableOf(key) == Table::kCommit;
}

// Left alone, RocksDB refuses every write once a compaction has met a damaged table.
class Engine::Listener : public rocksdb::EventListener {
 public:
  explicit Listener(Engine& engine) : engine_(engine) {}

  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override {
    if (reason != rocksdb::BackgroundErrorReason::kCompaction ||
        !absl::IsDataLoss(engine_.Checked(*error))) {
      return;
    }
    engine_.compaction_failed_ = true;
    *error = rocksdb::Status::OK();
  }

 private:
  Engine& engine_;
};

Engine::Engine(const fs::path& directory, rocksdb::Env& env)
    : directory_(directory), options_(HubSizedOptions(env)), spare_(env, directory) {
  options_.listeners.push_back(std::make_shared<Listener>(*this));
}

Engine::~Engine() {
  db_.reset();
  const absl::MutexLock lock(commit_);
  if (started_) witness_.Update(directory_, /*sync=*/true);
}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Open(const fs::path& directory, int format,
                                                     rocksdb::Env& env) {
  for (const fs::path& needed : {directory, directory / "CURRENT"}) {
    if (!Exists(needed)) return Damaged(absl::StrCat(needed.string(), " is missing"));
  }
  std::unique_ptr<Engine> engine(new Engine(directory, env));
  const absl::MutexLock lock(engine->commit_);
  const absl::StatusOr<Witness> witness = Witness::Read(directory);
  if (format > 1) RETURN_IF_ERROR(witness.status());
  engine->witness_ = witness.value_or(Witness());
  engine->anchored_ = engine->witness_.commit > 0;
  if (format == 1 && engine->anchored_) return Damaged("FORMAT says 1, of a store of format 2");
  if (!engine->anchored_) {
    // Format 1 has no witness, so RocksDB must be strict. Its backups have neither of these files.
    engine->options_.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
    if (Exists(directory / "IDENTITY") && !HasLog(directory)) {
      return Damaged(absl::StrCat(directory.string(), " has lost its .log file"));
    }
  }
  const rocksdb::Status opened =
      rocksdb::DB::OpenForReadOnly(engine->options_, directory, &engine->db_);
  // Whatever is not a failure to read means that the files do not say what they should.
  if (!opened.ok() && !opened.IsIOError()) return Damaged(opened.ToString());
  RETURN_IF_ERROR(FromRocks(opened));
  RETURN_IF_ERROR(engine->CheckWhole());
  return engine;
}

absl::Status Engine::CheckWhole() {
  for (const rocksdb::LiveFileMetaData& table : LiveTables(*db_)) {
    const fs::path file = directory_ / table.relative_filename;
    std::error_code error;
    if (fs::file_size(file, error) != table.size) {
      return Damaged(absl::StrCat(file.string(), error ? " is missing" : " has the wrong size"));
    }
  }
  const Witness promised = witness_;
  witness_ = {};
  int commits = 0;
  const std::string prefix = MakeKey(kSystemSpace, Table::kCommit);
  RETURN_IF_ERROR(
      Scan(prefix, PrefixEnd(prefix), [&](std::string_view key, std::string_view value) {
        witness_ = {NumberOf(key, 0), ReadNumber(value)};
        return ++commits > 0;
      }));
  if (!anchored_) return absl::OkStatus();
  const std::string culprits = absl::StrCat("a .log file or the MANIFEST in ", directory_.string(),
                                            " is cut short, altered or missing");
  if (witness_.commit < promised.commit) {
    return Damaged(absl::StrCat("its last ", promised.commit - witness_.commit,
                                " changes cannot be read; ", culprits));
  }
  ASSIGN_OR_RETURN(const auto anchor, Get(MakeKey(kSystemSpace, Table::kAnchor)));
  if (!anchor || commits != 1) {
    return Damaged(absl::StrCat("some of its changes cannot be read; ", culprits));
  }
  const Spare::Extent spare = spare_.Read([](std::string_view) {});
  witness_.spare_whole = spare.clean && spare.commit == witness_.vital_commit;
  if (spare.commit == 0 || (promised.spare_whole && spare.commit < promised.vital_commit)) {
    damage_
        .Note(absl::DataLossError(absl::StrCat(
            spare_.file().string(),
            " is damaged or missing. It is only a second copy, which a start makes again")))
        .IgnoreError();
  }
  return absl::OkStatus();
}

absl::Status Engine::Start(bool disk_full, absl::FunctionRef<absl::Status()> before_first_commit) {
  const absl::MutexLock lock(commit_);
  if (!anchored_) {
    RETURN_IF_ERROR(Witness().Replace(directory_));
    RETURN_IF_ERROR(before_first_commit());
  }
  db_.reset();
  options_.avoid_flush_during_recovery = disk_full;
  RETURN_IF_ERROR(FromRocks(rocksdb::DB::Open(options_, directory_, &db_)));
  started_ = true;
  if (!anchored_) return CommitAnchor();
  // Should this fail, the next vital commit tries again.
  if (!witness_.spare_whole) RenewSpare().IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Stage(const fs::path& directory,
                                                      rocksdb::Env& env) {
  RETURN_IF_ERROR(RemoveAll(directory));
  RETURN_IF_ERROR(MakePrivateFolder(directory));
  std::unique_ptr<Engine> engine(new Engine(directory, env));
  engine->staged_ = true;
  engine->options_.create_if_missing = true;
  engine->options_.avoid_flush_during_shutdown = true;
  // Keys come in order, so each buffer becomes a table that is never compacted again.
  engine->options_.write_buffer_size = engine->options_.target_file_size_base;
  RETURN_IF_ERROR(FromRocks(rocksdb::DB::Open(engine->options_, directory, &engine->db_)));
  return engine;
}

absl::Status Engine::Finish() {
  const absl::MutexLock lock(commit_);
  RETURN_IF_ERROR(FromRocks(db_->Flush({})));
  return CommitAnchor();
}

absl::Status Engine::CommitAnchor() {
  rocksdb::WriteBatch batch;
  batch.Put(MakeKey(kSystemSpace, Table::kAnchor), "");
  batch.Delete(MakeKey(kSystemSpace, Table::kCommit, {witness_.commit}));
  witness_.vital_commit = ++witness_.commit;
  batch.Put(MakeKey(kSystemSpace, Table::kCommit, {witness_.commit}), SpacePrefix(witness_.commit));
  rocksdb::WriteOptions options;
  options.sync = true;
  RETURN_IF_ERROR(FromRocks(db_->Write(options, &batch)));
  // In a table, the anchor is lost with any earlier part of the manifest.
  if (!options_.avoid_flush_during_recovery) RETURN_IF_ERROR(FromRocks(db_->Flush({})));
  RETURN_IF_ERROR(RenewSpare());
  anchored_ = true;
  return witness_.Replace(directory_);
}

absl::Status Engine::Checked(const rocksdb::Status& status) const {
  return damage_.Note(FromRocks(status));
}

absl::StatusOr<std::optional<std::string>> Engine::Get(std::string_view key) const {
  std::string value;
  const rocksdb::Status status = db_->Get({}, key, &value);
  if (status.IsNotFound()) return std::nullopt;
  RETURN_IF_ERROR(Checked(status));
  return value;
}

absl::Status Engine::Scan(std::string_view begin, std::string_view end,
                          absl::FunctionRef<bool(std::string_view, std::string_view)> visit) const {
  const absl::ReaderMutexLock lock(scans_);
  const rocksdb::Slice bound(end);
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> cursor(db_->NewIterator(options));
  cursor->Seek(begin);
  while (cursor->Valid() && visit(cursor->key().ToStringView(), cursor->value().ToStringView())) {
    cursor->Next();
  }
  return Checked(cursor->status());
}

absl::Status Engine::Write(const Batch& batch) {
  if (staged_) {
    rocksdb::WriteBatch all;
    AddSteps(batch, /*vital_only=*/false, all);
    rocksdb::WriteOptions options;
    options.disableWAL = true;
    return FromRocks(db_->Write(options, &all));
  }
  StopCompactingDamage();
  Waiter self{&batch};
  {
    const absl::MutexLock lock(queue_);
    waiters_.push_back(&self);
  }
  const absl::MutexLock lock(commit_);
  if (!self.result) {
    std::vector<Waiter*> group;
    {
      const absl::MutexLock queue(queue_);
      group.swap(waiters_);
    }
    const absl::Status status = Commit(group);
    for (Waiter* waiter : group) waiter->result = status;
  }
  return self.result.value_or(absl::OkStatus());
}

absl::Status Engine::Commit(const std::vector<Waiter*>& waiters) {
  rocksdb::WriteBatch all;
  rocksdb::WriteBatch vital;
  for (const Waiter* waiter : waiters) {
    AddSteps(*waiter->batch, /*vital_only=*/false, all);
    AddSteps(*waiter->batch, /*vital_only=*/true, vital);
  }
  Witness next = witness_;
  ++next.commit;
  if (vital.Count() > 0) next.vital_commit = next.commit;
  all.Delete(MakeKey(kSystemSpace, Table::kCommit, {witness_.commit}));
  all.Put(MakeKey(kSystemSpace, Table::kCommit, {next.commit}), SpacePrefix(next.vital_commit));
  rocksdb::WriteOptions options;
  options.sync = true;
  rocksdb::Status status = db_->Write(options, &all);
  // After a full disk, RocksDB refuses every write until it is told to go on.
  if (!status.ok() && db_->Resume().ok()) status = db_->Write(options, &all);
  RETURN_IF_ERROR(Checked(status));
  witness_ = next;
  if (vital.Count() > 0) {
    // The commit stands either way. The witness records a spare copy that has fallen behind.
    witness_.spare_whole = witness_.spare_whole && spare_.Append(next.commit, vital).ok();
    if (!witness_.spare_whole || spare_.Overgrown()) RenewSpare().IgnoreError();
  }
  witness_.Update(directory_, /*sync=*/false);
  return absl::OkStatus();
}

absl::Status Engine::RenewSpare() {
  RETURN_IF_ERROR(damage_.Note(spare_.Rewrite(*db_, witness_.vital_commit)));
  witness_.spare_whole = true;
  return absl::OkStatus();
}

absl::Status Engine::RewriteSpare() {
  const absl::MutexLock lock(commit_);
  return RenewSpare();
}

absl::Status Engine::Compact(std::string_view prefix) {
  // Flushing also removes the write-ahead log.
  RETURN_IF_ERROR(Checked(db_->Flush({})));
  const std::string last = PrefixEnd(prefix);
  const rocksdb::Slice begin(prefix);
  const rocksdb::Slice end(last);
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  RETURN_IF_ERROR(Checked(db_->CompactRange(options, &begin, &end)));
  const absl::MutexLock wait_for_scans(scans_);
  // Enabling deletions again removes the obsolete files before it returns.
  RETURN_IF_ERROR(FromRocks(db_->DisableFileDeletions()));
  return FromRocks(db_->EnableFileDeletions());
}

void Engine::StopCompactingDamage() {
  // RocksDB would try the same compaction again every second.
  if (compaction_failed_.exchange(false)) {
    db_->SetOptions({{"disable_auto_compactions", "true"}}).PermitUncheckedError();
  }
}

bool Engine::Scrub(uint64_t bytes) {
  StopCompactingDamage();
  uint64_t done = 0;
  for (const rocksdb::LiveFileMetaData& table : LiveTables(*db_)) {
    if (table.file_number <= scrubbed_file_) continue;
    if (done >= bytes) return true;
    const absl::Status status = VerifyTable(options_, table);
    // A compaction may have removed it meanwhile.
    if (!status.ok() && std::ranges::count(LiveTables(*db_), table.file_number,
                                           &rocksdb::LiveFileMetaData::file_number) > 0) {
      damage_.Note(status).IgnoreError();
    }
    scrubbed_file_ = table.file_number;
    done += table.size;
  }
  scrubbed_file_ = 0;
  return false;
}

}  // namespace earwitness
