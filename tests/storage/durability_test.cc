#include <rocksdb/env.h>
#include <rocksdb/file_system.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <map>
#include <mutex>
#include <random>
#include <set>

#include "absl/time/clock.h"
#include "storage/index/embedding.h"
#include "tests/storage/store_fixture.h"

namespace earwitness::testing {
namespace {

namespace fs = std::filesystem;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using ::testing::ElementsAre;

// A disk that can fill up, and can lose power, which drops every byte that was not synced.
class FaultyDisk : public rocksdb::FileSystemWrapper {
 public:
  FaultyDisk() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}
  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    const IOStatus status = Attempt([&] {
      synced_[name] = 0;
      return target()->NewWritableFile(name, options, file, debug);
    });
    if (status.ok()) *file = std::make_unique<File>(*this, name, std::move(*file));
    return status;
  }
  IOStatus DeleteFile(const std::string& name, const IOOptions& options,
                      IODebugContext* debug) override {
    std::error_code missing;
    if (const uintmax_t size = fs::file_size(name, missing); !missing) free_bytes_ += size;
    return Attempt([&] { return target()->DeleteFile(name, options, debug); });
  }
  IOStatus GetFreeSpace(const std::string& /*path*/, const IOOptions& /*options*/, uint64_t* bytes,
                        IODebugContext* /*debug*/) override {
    *bytes = fills_unseen_ ? kPlenty : free_bytes_.load();
    return IOStatus::OK();
  }
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    return Attempt([&] { return target()->RenameFile(from, to, options, debug); });
  }

  void CutPowerAfter(int operations) { operations_left_ = operations; }
  // Call with the store closed.
  void RestorePower() {
    for (const auto& [name, size] : std::exchange(synced_, {})) {
      if (fs::exists(name)) fs::resize_file(name, size);
    }
    operations_left_ = INT_MAX;
  }
  // `unseen`: it fills between the look at its free space and the write.
  void Fill(bool unseen) {
    free_bytes_ = 0;
    fills_unseen_ = unseen;
  }
  void Free() { free_bytes_ = kPlenty; }

 private:
  static constexpr uint64_t kPlenty = uint64_t{1} << 40;

  class File : public rocksdb::FSWritableFileOwnerWrapper {
   public:
    File(FaultyDisk& disk, std::string name, std::unique_ptr<FSWritableFile> file)
        : FSWritableFileOwnerWrapper(std::move(file)), disk_(disk), name_(std::move(name)) {}

    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    IODebugContext* debug) override {
      if (disk_.free_bytes_ < data.size()) return IOStatus::NoSpace();
      disk_.free_bytes_ -= data.size();
      return disk_.Attempt([&] { return target()->Append(data, options, debug); });
    }
    IOStatus Append(const rocksdb::Slice& data, const IOOptions& options,
                    const rocksdb::DataVerificationInfo& /*info*/, IODebugContext* debug) override {
      return Append(data, options, debug);
    }
    IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
      return disk_.Attempt([&] {
        disk_.synced_[name_] = target()->GetFileSize(options, debug);
        return IOStatus::OK();
      });
    }
    IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
      return Sync(options, debug);
    }

   private:
    FaultyDisk& disk_;
    const std::string name_;
  };

  IOStatus Attempt(absl::FunctionRef<IOStatus()> operation) {
    const std::scoped_lock lock(mutex_);
    return --operations_left_ < 0 ? IOStatus::IOError("no power") : operation();
  }

  std::mutex mutex_;
  std::map<std::string, uint64_t> synced_;
  std::atomic<int> operations_left_ = INT_MAX;
  std::atomic<uint64_t> free_bytes_ = kPlenty;
  std::atomic<bool> fills_unseen_ = false;
};

// Step n of an endless workload adds turn n under a fresh id, and every third step forgets the turn
// before. Repeating a step must change nothing.
absl::Status Step(Store& store, Space& space, int n) {
  std::mt19937 random(n);
  std::vector<float> values(64);
  for (float& value : values) value = std::normal_distribution<float>()(random);
  const auto make = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    stored::Change change;
    change.add_receipts()->set_turn_key(n);
    stored::Record& record = *change.add_add_records()->mutable_record();
    record.set_id(store.NewId());
    record.set_has_speech(true);
    record.set_text(absl::StrCat(n));
    record.mutable_source()->set_turn_key(n);
    *record.mutable_text_embedding() = Quantize("text", values);
    if (n % 3 == 0) {
      ASSIGN_OR_RETURN(const auto receipt, view.FindReceipt(n - 1));
      change.add_forget_records(receipt.value().record_ids(0));
    }
    return change;
  };
  RETURN_IF_ERROR(space.Write(make).status());
  return n % 40 == 0 ? store.Purge() : absl::OkStatus();
}

class DurabilityTest : public StoreFixture {
 protected:
  ~DurabilityTest() override { Close(); }

  // Steps up to `acknowledged` have returned; the next may or may not have committed.
  void ExpectWhole(int acknowledged) {
    std::multiset<int> found;
    ASSERT_OK_AND_ASSIGN(const SpaceView view, space_->Read());
    for (const Row row : view->rows()) found.insert(std::stoi(std::string(view.text(row))));
    const int last = acknowledged + static_cast<int>(found.contains(acknowledged + 1));
    std::multiset<int> expected;
    for (int n = 1; n <= last; ++n) {
      if (n % 3 != 2 || n == last) expected.insert(n);
    }
    ASSERT_EQ(found, expected);
    for (const Row row : view->rows().last(std::min<size_t>(view->rows().size(), 20))) {
      ASSERT_OK_AND_ASSIGN(const stored::Record record, view.Load(view->id(row)));
      EXPECT_EQ(view.Nearest(stored::KIND_WORDS, record.text_embedding(), 1, nullptr)->at(0).row,
                row);
    }
  }

  void KillRepeatedly(int kills) {
    std::mt19937 random(3);
    const fs::path progress = folder_.path() / "progress";
    WriteFile(progress, "");
    for (int kill = 0; kill < kills; ++kill) {
      Close();
      const uintmax_t before = fs::file_size(progress);
      const pid_t child = fork();
      if (child == 0) {
        // A new program, since RocksDB's threads do not survive a fork.
        setenv("EARWITNESS_WORKLOAD", folder_.path().c_str(), 1);
        execl("/proc/self/exe", "workload", "--gtest_filter=*.DISABLED_RunsUntilKilled",
              "--gtest_also_run_disabled_tests", "--gtest_brief=1", nullptr);
        _exit(1);
      }
      // Every tenth kill lands in the opening of the store, or before.
      while (kill % 10 != 9 && fs::file_size(progress) == before &&
             waitpid(child, nullptr, WNOHANG) == 0) {
        absl::SleepFor(absl::Milliseconds(1));
      }
      absl::SleepFor(absl::Microseconds(random() % 60'000));
      ASSERT_EQ(::kill(child, SIGKILL), 0) << "the workload failed";
      waitpid(child, nullptr, 0);
      Reopen();
      ASSERT_NO_FATAL_FAILURE(ExpectWhole(fs::file_size(progress))) << "kill " << kill;
    }
  }

  void UseFaultyDisk() {
    Close();
    options_.env = env_.get();
    Reopen();
  }

  const std::shared_ptr<FaultyDisk> disk_ = std::make_shared<FaultyDisk>();
  const std::unique_ptr<rocksdb::Env> env_ = rocksdb::NewCompositeEnv(disk_);
};

// The child of `KillRepeatedly`. It appends a byte to a file for each step that has returned, and
// starts by repeating a few, as a client that retries would.
TEST(Workload, DISABLED_RunsUntilKilled) {
  const char* folder = std::getenv("EARWITNESS_WORKLOAD");
  ASSERT_NE(folder, nullptr);
  const fs::path progress = fs::path(folder) / "progress";
  const int done = fs::file_size(progress);
  std::ofstream acknowledgements(progress, std::ios::app);
  ASSERT_OK_AND_ASSIGN(const auto store, Store::Open({.directory = fs::path(folder) / "data"}));
  ASSERT_OK_AND_ASSIGN(const auto space, store->Find("home"));
  for (int n = std::max(done - 3, 1); n < done + 100'000; ++n) {
    ASSERT_OK(Step(*store, *space, n));
    if (n > done) acknowledgements << '.' << std::flush;
  }
}

TEST_F(DurabilityTest, KillsLoseNothingAndDoubleNothing) { KillRepeatedly(20); }

TEST_F(DurabilityTest, DISABLED_LongKillsLoseNothingAndDoubleNothing) { KillRepeatedly(200); }

TEST_F(DurabilityTest, PowerCutsLoseNothingThatWasAcknowledged) {
  UseFaultyDisk();
  std::mt19937 random(4);
  int done = 0;
  for (int cut = 0; cut < 40; ++cut) {
    disk_->CutPowerAfter(random() % 60);
    while (Step(*store_, *space_, done + 1).ok()) ++done;
    Close();
    disk_->RestorePower();
    Reopen();
    ASSERT_NO_FATAL_FAILURE(ExpectWhole(done)) << "cut " << cut;
  }
  EXPECT_GT(done, 100);
}

TEST_F(DurabilityTest, AFullDiskGivesAClearErrorAndTheStoreGoesOnAfterIt) {
  UseFaultyDisk();
  ASSERT_OK(Step(*store_, *space_, 1));
  disk_->Fill(/*unseen=*/true);
  EXPECT_THAT(Step(*store_, *space_, 2),
              FailsWith(absl::StatusCode::kResourceExhausted, "disk is full"));
  ExpectWhole(1);
  disk_->Free();
  // RocksDB may be in the middle of a recovery of its own.
  for (int i = 0; i < 600 && !Step(*store_, *space_, 2).ok(); ++i)
    absl::SleepFor(absl::Milliseconds(100));
  Reopen();
  ExpectWhole(2);
}

TEST_F(DurabilityTest, AFullDiskStillReadsForgetsAndRestarts) {
  UseFaultyDisk();
  Write(Turn(1, "text: 'one'") + Turn(2, "text: 'two'") + Turn(3, "text: 'three'") +
        Turn(4, "text: 'four'"));
  const auto full = FailsWith(absl::StatusCode::kResourceExhausted, "disk is full");
  disk_->Fill(/*unseen=*/false);
  EXPECT_THAT(Step(*store_, *space_, 5), full);
  Write("forget_records: 1");
  EXPECT_THAT(store_->Purge(), full);
  Reopen();
  Write("forget_records: 2");
  EXPECT_THAT(Texts(), ElementsAre("three", "four"));

  disk_->Free();
  EXPECT_OK(store_->Purge());
  disk_->Fill(/*unseen=*/false);
  Write("forget_records: 3");
  EXPECT_THAT(Texts(), ElementsAre("four"));
}

TEST_F(DurabilityTest, ATornLogTailLosesNothingBeforeIt) {
  Write(Turn(1, "text: 'one'") + Turn(2, "text: 'two'"));
  Close();
  int logs = 0;
  for (const auto& file : fs::directory_iterator(options_.directory / "db")) {
    if (file.path().extension() != ".log") continue;
    std::ofstream(file.path(), std::ios::app)
        << std::string_view("\x12\x34\x56\x78\x20\0\1half a record", 20);
    ++logs;
  }
  ASSERT_GT(logs, 0);
  Reopen();
  Write("forget_records: 1");
  Reopen();
  EXPECT_THAT(Texts(), ElementsAre("two"));
}

}  // namespace
}  // namespace earwitness::testing
