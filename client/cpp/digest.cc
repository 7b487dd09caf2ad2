#include "client/cpp/digest.h"

#include <sodium.h>

#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace earwitness {
namespace {

constexpr size_t kIdBytes = 16;

void StartSodium() {
  // It fails only where the system has no source of randomness.
  if (sodium_init() < 0) std::abort();
}

}  // namespace

std::string Digest(std::string_view bytes) {
  StartSodium();
  std::string digest(crypto_generichash_BYTES, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(digest.data()), digest.size(),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr,
                     0);
  return digest;
}

std::string DerivedId(std::initializer_list<std::string_view> parts) {
  std::string joined;
  for (const std::string_view part : parts) absl::StrAppend(&joined, part.size(), ":", part);
  return absl::BytesToHexString(Digest(joined).substr(0, kIdBytes));
}

std::string RandomId() {
  StartSodium();
  std::string bytes(kIdBytes, '\0');
  randombytes_buf(bytes.data(), bytes.size());
  return absl::BytesToHexString(bytes);
}

}  // namespace earwitness
