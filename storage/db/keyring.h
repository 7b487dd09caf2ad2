#ifndef EARWITNESS_STORAGE_DB_KEYRING_H_
#define EARWITNESS_STORAGE_DB_KEYRING_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "storage/db/batch.h"

namespace earwitness {

// The keys of a sealed store. A value is sealed with XChaCha20-Poly1305 under its space's key, with
// its database key as associated data, so that it cannot be moved. An empty value stays empty. A
// space's key is sealed in the same way under the operator's. Thread-safe.
class Keyring {
 public:
  static constexpr size_t kKeyBytes = 32;
  static std::string NewKey();

  explicit Keyring(std::string_view operator_key);
  ~Keyring();

  // Takes in a stored space key. False if the operator's key does not open it.
  bool Unwrap(std::string_view key, std::string_view wrapped);
  bool Holds(uint64_t space) const;
  // A hash under a secret that is derived from the system space's key, which must be held.
  std::string Hash(std::string_view text) const;
  void Drop(uint64_t space);
  // The batch that stores every space's key under another operator's key, which it then uses.
  Batch Rewrap(std::string_view operator_key);

  // `batch` as it is to be stored: its values sealed, and its spaces' keys made or deleted.
  absl::StatusOr<Batch> Seal(const Batch& batch);
  // False if `sealed` is not what was stored under `key`.
  bool Open(std::string_view key, std::string_view sealed, std::string& value) const;

 private:
  using Key = std::array<unsigned char, kKeyBytes>;

  std::optional<Key> Find(uint64_t space) const;
  void Wrap(uint64_t space, Batch& batch) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  mutable absl::Mutex mutex_;
  Key operator_key_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, Key> keys_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_KEYRING_H_
