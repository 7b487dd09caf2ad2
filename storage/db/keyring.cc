#include "storage/db/keyring.h"

#include <sodium.h>

#include <algorithm>

#include "storage/db/files.h"
#include "storage/db/keys.h"

namespace earwitness {
namespace {

constexpr size_t kNonceBytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr size_t kTagBytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;
static_assert(Keyring::kKeyBytes == crypto_aead_xchacha20poly1305_ietf_KEYBYTES);

const unsigned char* Raw(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

// A random nonce, the ciphertext and its tag.
std::string Encrypt(const unsigned char* secret, std::string_view key, std::string_view value) {
  std::string sealed(kNonceBytes + value.size() + kTagBytes, '\0');
  auto* nonce = reinterpret_cast<unsigned char*>(sealed.data());
  randombytes_buf(nonce, kNonceBytes);
  crypto_aead_xchacha20poly1305_ietf_encrypt(nonce + kNonceBytes, nullptr, Raw(value), value.size(),
                                             Raw(key), key.size(), nullptr, nonce, secret);
  return sealed;
}

bool Decrypt(const unsigned char* secret, std::string_view key, std::string_view sealed,
             std::string& value) {
  if (sealed.size() < kNonceBytes + kTagBytes) return false;
  value.resize(sealed.size() - kNonceBytes - kTagBytes);
  return crypto_aead_xchacha20poly1305_ietf_decrypt(reinterpret_cast<unsigned char*>(value.data()),
                                                    nullptr, nullptr, Raw(sealed) + kNonceBytes,
                                                    sealed.size() - kNonceBytes, Raw(key),
                                                    key.size(), Raw(sealed), secret) == 0;
}

}  // namespace

std::string Keyring::NewKey() {
  std::string key(kKeyBytes, '\0');
  randombytes_buf(key.data(), key.size());
  return key;
}

Keyring::Keyring(std::string_view operator_key) {
  std::copy_n(Raw(operator_key), kKeyBytes, operator_key_.begin());
}

Keyring::~Keyring() {
  sodium_memzero(operator_key_.data(), kKeyBytes);
  for (auto& [space, key] : keys_) sodium_memzero(key.data(), kKeyBytes);
}

bool Keyring::Unwrap(std::string_view key, std::string_view wrapped) {
  const absl::MutexLock lock(mutex_);
  std::string secret;
  if (!Decrypt(operator_key_.data(), key, wrapped, secret) || secret.size() != kKeyBytes) {
    return false;
  }
  std::copy_n(Raw(secret), kKeyBytes, keys_[NumberOf(key, 0)].begin());
  sodium_memzero(secret.data(), secret.size());
  return true;
}

void Keyring::Wrap(uint64_t space, Batch& batch) const {
  const std::string key = MakeKey(kSystemSpace, Table::kSpaceKey, {space});
  const std::string_view secret(reinterpret_cast<const char*>(keys_.at(space).data()), kKeyBytes);
  batch.Put(key, Encrypt(operator_key_.data(), key, secret));
}

std::optional<Keyring::Key> Keyring::Find(uint64_t space) const {
  const absl::ReaderMutexLock lock(mutex_);
  const auto found = keys_.find(space);
  return found == keys_.end() ? std::nullopt : std::optional(found->second);
}

bool Keyring::Holds(uint64_t space) const { return Find(space).has_value(); }

std::string Keyring::Hash(std::string_view text) const {
  Key secret;
  crypto_kdf_derive_from_key(secret.data(), kKeyBytes, 1, "ew names",
                             Find(kSystemSpace).value().data());
  std::string hash(crypto_generichash_BYTES_MIN, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(hash.data()), hash.size(), Raw(text),
                     text.size(), secret.data(), kKeyBytes);
  return hash;
}

void Keyring::Drop(uint64_t space) {
  const absl::MutexLock lock(mutex_);
  const auto found = keys_.find(space);
  if (found == keys_.end()) return;
  sodium_memzero(found->second.data(), kKeyBytes);
  keys_.erase(found);
}

Batch Keyring::Rewrap(std::string_view operator_key) {
  const absl::MutexLock lock(mutex_);
  std::copy_n(Raw(operator_key), kKeyBytes, operator_key_.begin());
  Batch batch;
  for (const auto& [space, key] : keys_) Wrap(space, batch);
  return batch;
}

absl::StatusOr<Batch> Keyring::Seal(const Batch& batch) {
  Batch sealed;
  for (const Batch::Step& step : batch.steps()) {
    const uint64_t space = ReadNumber(step.key);
    if (step.action == Batch::Action::kAddSpace) {
      const absl::MutexLock lock(mutex_);
      const auto [entry, added] = keys_.try_emplace(space);
      if (added) randombytes_buf(entry->second.data(), kKeyBytes);
      Wrap(space, sealed);
    } else if (step.value.empty()) {
      sealed.Add(step);
    } else if (const std::optional<Key> secret = Find(space)) {
      sealed.Put(step.key, Encrypt(secret->data(), step.key, step.value));
    } else {
      return Damaged("a space has lost its key");
    }
    if (step.action == Batch::Action::kDeleteSpace) {
      sealed.Delete(MakeKey(kSystemSpace, Table::kSpaceKey, {space}));
    }
  }
  return sealed;
}

bool Keyring::Open(std::string_view key, std::string_view sealed, std::string& value) const {
  if (sealed.empty()) {
    value.clear();
    return true;
  }
  const std::optional<Key> secret = Find(ReadNumber(key));
  return secret && Decrypt(secret->data(), key, sealed, value);
}

}  // namespace earwitness
