#include "storage/db/keys.h"

#include <sodium.h>

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace earwitness {

std::string SpacePrefix(uint64_t space) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes.push_back(static_cast<char>(space >> shift));
  return bytes;
}

std::string MakeKey(uint64_t space, Table table, std::initializer_list<uint64_t> numbers) {
  std::string key = SpacePrefix(space) + static_cast<char>(table);
  for (const uint64_t number : numbers) key += SpacePrefix(number);
  return key;
}

uint64_t ReadNumber(std::string_view bytes) {
  uint64_t number = 0;
  for (const char byte : bytes.substr(0, 8)) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

std::string PrefixEnd(std::string_view prefix) {
  // Longer than any key's tail, so above them all.
  return std::string(prefix) + std::string(32, '\xff');
}

Table TableOf(std::string_view key) { return static_cast<Table>(key[8]); }

uint64_t NumberOf(std::string_view key, int position) {
  return ReadNumber(key.substr(std::min<size_t>(9 + 8 * position, key.size())));
}

bool IsKeySize(size_t bytes) { return bytes == 9 || bytes == 17 || bytes == 25; }

bool IsVital(Table table) {
  constexpr Table kVital[] = {
      Table::kIdentity, Table::kSpaceKey, Table::kSettings, Table::kFence, Table::kForgottenRange,
      Table::kToken,    Table::kKeptOut,  Table::kSound,    Table::kVoice, Table::kTombstone};
  return std::ranges::count(kVital, table) > 0;
}

uint64_t KeyedHash(std::string_view key, std::string_view domain, std::string_view text) {
  const std::string input = absl::StrCat(domain, ":", text);
  std::string hash(crypto_generichash_BYTES_MIN, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(hash.data()), hash.size(),
                     reinterpret_cast<const unsigned char*>(input.data()), input.size(),
                     reinterpret_cast<const unsigned char*>(key.data()), key.size());
  return std::max<uint64_t>(ReadNumber(hash), 1);
}

std::string NewHashKey() {
  std::string key(crypto_generichash_KEYBYTES, '\0');
  randombytes_buf(key.data(), key.size());
  return key;
}

}  // namespace earwitness
