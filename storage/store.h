#ifndef EARWITNESS_STORAGE_STORE_H_
#define EARWITNESS_STORAGE_STORE_H_

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/age_clock.h"
#include "storage/policy.h"
#include "storage/space.h"

namespace rocksdb {
class Env;
}

namespace earwitness {

class Batch;
class Cluster;

// Every space in one data folder, or in one PostgreSQL database. Thread-safe.
class Store {
 public:
  struct Options {
    std::filesystem::path directory;
    // The operator's key. With one, a plain store is sealed as it opens.
    std::filesystem::path key_file;
    // With a URL, the store is in PostgreSQL, where others may use it too, and `directory` is
    // unused. The URL may hold a password, so it must never be shown.
    std::string postgres_url;
    int postgres_connections = 16;
    // How long the server may be silent before it counts as away.
    absl::Duration postgres_timeout = absl::Seconds(3);
    // Whether a folder or database with no store gets a new one.
    bool create = true;
    // The indexes of the spaces used longest ago are dropped to stay within this.
    size_t index_budget_bytes = size_t{160} << 20;
    // Nothing is added below this much free disk, so that forgetting still has room to write.
    int64_t free_space_floor_bytes = int64_t{128} << 20;
    size_t max_spaces = 10000;
    bool create_on_write = true;
    // For new spaces.
    stored::Policy default_policy = DefaultPolicy();
    int64_t default_storage_limit_bytes = 0;
    // Tests replace these. A space of up to `resident_records` holds their bulky fields in
    // memory, which makes a search three times as fast. One that is larger when it loads holds
    // those of its newest few blocks.
    size_t resident_records = 131072;
    size_t block_records = 2048;
    rocksdb::Env* env = nullptr;
    const Clocks* clocks = &SystemClocks();
  };

  // Fails, leaving the folder untouched, if another daemon has it, its format is newer, it is
  // damaged, or the key is wrong or missing.
  static absl::StatusOr<std::unique_ptr<Store>> Open(Options options);
  ~Store();

  // NOT_FOUND for a space that does not exist.
  absl::StatusOr<std::shared_ptr<Space>> Find(std::string_view name) const;
  // Creates a missing space with the default settings, if the options allow and its name is
  // not kept out. An empty `time_zone`
  // means UTC.
  absl::StatusOr<std::shared_ptr<Space>> FindOrCreate(std::string_view name,
                                                      std::string_view time_zone);
  absl::StatusOr<std::shared_ptr<Space>> Create(std::string_view name, stored::Settings settings);
  // With `keep_out`, only `Create` can bring the name back, and the space need not exist.
  absl::Status Delete(std::string_view name, bool keep_out = false);
  // A space that was never written reads as an empty one.
  absl::StatusOr<SpaceView> Read(std::string_view name);
  // By name. In a cluster, only those that this store has met.
  std::vector<std::shared_ptr<Space>> Spaces() const;
  // Holds the tokens. It has no name, and is not among `Spaces`.
  Space& system() { return *system_; }

  // Null unless the store is in PostgreSQL. There a read shows the changes of other stores only
  // after a `Refresh`, which cluster.h declares. A write always sees them.
  Cluster* cluster() const { return cluster_.get(); }

  stored::Settings DefaultSettings() const;

  // An id for a record, voice, sound or span, greater than any before it.
  uint64_t NewId();
  // The age clock, in microseconds, and the system clock.
  int64_t Stamp() const { return clock_.Stamp(); }
  absl::Time Now() const { return options_.clocks->Wall(); }

  // Removes the bytes of all that was deleted or replaced from every file.
  absl::Status Purge();
  // Whether a purge has anything to remove. It survives a restart.
  bool NeedsPurge() const;
  // Copies what the store holds now to a new folder, verifies the copy, and returns its size. It
  // gives up when `cancelled` returns true.
  absl::StatusOr<int64_t> Backup(
      const std::filesystem::path& directory,
      absl::FunctionRef<bool()> cancelled = [] { return false; });
  // Seals the spaces' keys under the one in `key_file`, and purges them as they were.
  absl::Status ChangeKey(const std::filesystem::path& key_file);
  // Does a bounded share of the storing of index blocks, and of the verifying of files, which goes
  // through them all after a start and then daily. One thread should call it about once a second.
  absl::Status Tend();

  bool sealed() const;
  // The damage found since the store was opened. It names files, and no space.
  std::vector<std::string> Damage() const;
  // The folders of damaged files that repairs have left.
  std::vector<std::filesystem::path> SetAside() const;
  int64_t DiskBytes() const;
  int LoadedSpaces() const;
  int64_t space_loads() const { return space_loads_; }

 private:
  friend class Cluster;
  friend class Space;

  Store(Options options, std::unique_ptr<Database> database, const stored::Meta& meta);
  // Reads the spaces and the names kept out. Adds to `migration` what format 1 leaves to do.
  absl::Status ReadSpaces(Batch& migration);
  void Scrub();
  absl::StatusOr<std::shared_ptr<Space>> Add(std::string_view name, stored::Settings settings,
                                             bool on_purpose);
  absl::Status CheckRoom(const stored::Head& head) const;
  // Evicts indexes, other than that of `keep`, until they fit the budget.
  void Trim(const Space& keep);

  const Options options_;
  const std::unique_ptr<Database> database_;
  std::shared_ptr<Cluster> cluster_;
  AgeClock clock_;
  std::shared_ptr<Space> system_;
  std::atomic<uint64_t> last_id_ = 0;
  std::atomic<uint64_t> uses_ = 0;
  std::atomic<size_t> index_bytes_ = 0;
  std::atomic<int64_t> space_loads_ = 0;
  int64_t next_scrub_stamp_ = 0;
  bool started_ = false;

  // Held by a purge or a backup.
  absl::Mutex maintenance_;
  // Held while a space is created or deleted.
  absl::Mutex lifecycle_ ABSL_ACQUIRED_BEFORE(mutex_);
  // The id of each `KeptOut`, by name.
  absl::btree_map<std::string, uint64_t> kept_out_ ABSL_GUARDED_BY(lifecycle_);
  mutable absl::Mutex mutex_;
  absl::btree_map<std::string, std::shared_ptr<Space>> spaces_ ABSL_GUARDED_BY(mutex_);
};

// INVALID_ARGUMENT, with the rule, for a name or an IANA time zone that a space cannot have.
absl::Status CheckSpaceName(std::string_view name);
absl::Status CheckTimeZone(std::string_view time_zone);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_STORE_H_
