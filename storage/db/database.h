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
#include "google/protobuf/message_lite.h"
#include "proto/support/status_macros.h"
#include "storage/db/batch.h"
#include "storage/db/damage_log.h"
#include "storage/db/salvage.h"
#include "storage/db/source.h"

namespace rocksdb {
class Env;
}

namespace earwitness {

class DiskReserve;
class Folder;
class Keyring;

// The store's keys and values. It seals each value on its way in and opens it on its way out, so
// the engine beneath it sees only ciphertext. Thread-safe once started.
class Database {
 public:
  struct Options {
    std::filesystem::path directory;
    // The operator's key. Empty for a store that is not sealed.
    std::filesystem::path key_file;
    // Whether a folder with no store gets a new one.
    bool create = true;
    rocksdb::Env* env = nullptr;
  };

  // Opens it for reading. A damaged store, a newer format, and a wrong or missing key are refused
  // with no file changed.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const Options& options);
  // Lets it be written. This migrates format 1, and seals a plain store that was given a key.
  absl::Status Start();
  ~Database();

  // Builds a new database from all that can be read of a damaged one, lets `mend` make it
  // consistent, and puts it in the old one's place. Returns where the old files are kept, if any.
  static absl::StatusOr<std::filesystem::path> Repair(
      const Options& options, absl::FunctionRef<absl::Status(Database&, const Salvaged&)> mend);

  // Makes a store in a folder that holds none, from what `fill` writes, sealed under the options'
  // key. Until it is whole, the folder still holds none.
  static absl::Status Fill(const Options& options, absl::FunctionRef<absl::Status(Database&)> fill);

  // Reads from `source` in place of a folder. Its owner gives `keyring` each space's key, and
  // stores what that seals; so of the methods below, only those that read by key or range apply.
  static absl::StatusOr<std::unique_ptr<Database>> Over(std::unique_ptr<Source> source,
                                                        const std::filesystem::path& key_file);
  Keyring& keyring() { return *keyring_; }
  // The value that was sealed under `key`.
  absl::StatusOr<std::string> Unseal(std::string_view key, std::string_view sealed) const;

  bool sealed() const { return keyring_ != nullptr; }

  absl::StatusOr<std::optional<std::string>> Get(std::string_view key) const;
  template <typename Message>
  absl::StatusOr<std::optional<Message>> Get(std::string_view key) const {
    ASSIGN_OR_RETURN(const std::optional<std::string> bytes, Get(key));
    std::optional<Message> message;
    if (bytes) RETURN_IF_ERROR(Parse(*bytes, message.emplace()));
    return message;
  }
  // The values of these keys of one space, in their order. From PostgreSQL it is one round trip.
  absl::StatusOr<std::vector<std::optional<std::string>>> GetMany(
      const std::vector<std::string>& keys) const;
  // DATA_LOSS for bytes that are not such a message.
  absl::Status Parse(std::string_view bytes, google::protobuf::MessageLite& message) const;

  // The first key at or after `from`.
  absl::StatusOr<std::optional<std::string>> NextKey(std::string_view from) const;
  // The id of each space that has a key, in order.
  absl::StatusOr<std::vector<uint64_t>> SpaceIds() const;
  // Visits the keys from `begin` up to `end`, in order, for as long as `visit` returns true.
  absl::Status ScanRange(
      std::string_view begin, std::string_view end,
      absl::FunctionRef<bool(std::string_view key, std::string_view value)> visit) const;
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
  // Rewrites the files that hold these spaces, so that none keeps deleted or replaced bytes. One
  // space's failure does not stop the others.
  absl::Status Compact(const std::vector<uint64_t>& spaces);
  // Wraps the spaces' keys by the one in `key_file`, in one commit with `batch`. The old key opens
  // them in old files until the system space is compacted.
  absl::Status ChangeKey(const std::filesystem::path& key_file, const Batch& batch);

  // Makes `directory` a data folder with the present values and nothing else. It has that name
  // only once it has been read back whole. It gives up when `cancelled` returns true.
  absl::Status CopyTo(std::filesystem::path directory, absl::FunctionRef<bool()> cancelled);

  // Verifies about `bytes` more of the files. Returns false when it has been through them all; the
  // next call starts again. One thread at a time may call it.
  bool Scrub(uint64_t bytes);
  // Notes damage that a caller has found, and returns it as DATA_LOSS.
  absl::Status ReportDamage(std::string_view what) const;
  // The damage found since it was opened.
  std::vector<std::string> Damage() const;
  // The folders of damaged files that repairs have left.
  std::vector<std::filesystem::path> SetAside() const;

 private:
  Database();
  static absl::StatusOr<std::unique_ptr<Database>> Lock(const Options& options);
  absl::Status LoadKeys();
  absl::Status Seal();
  absl::Status DropUnreadable();
  absl::Status CannotOpen(std::string_view key) const;

  rocksdb::Env* env_ = nullptr;
  std::unique_ptr<Folder> folder_;
  std::unique_ptr<DiskReserve> reserve_;
  // The keys, while they wait for a plain store to be sealed; then they move to `keyring_`.
  std::unique_ptr<Keyring> unused_keys_;
  std::unique_ptr<Keyring> keyring_;
  // It has one of these two.
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Source> source_;
  mutable DamageLog source_damage_;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_DATABASE_H_
