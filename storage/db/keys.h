#ifndef EARWITNESS_STORAGE_DB_KEYS_H_
#define EARWITNESS_STORAGE_DB_KEYS_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace earwitness {

// A key is a space's id, a table, and none, one or two more numbers, all big-endian. Keys hold only
// opaque ids, keyed hashes and times, because RocksDB copies them into its manifest.
enum class Table : char {
  kHead = 'H',            // -> Head
  kAudio = 'a',           // record id -> an Ogg Opus file
  kFence = 'f',           // fence id -> Fence
  kForgottenRange = 'g',  // stream key, start -> Source
  kToken = 'k',           // token id -> Token; the system space only
  kListening = 'l',       // span id -> Listening
  kMeta = 'm',            // -> Meta; the system space only
  kReceipt = 'n',         // turn key -> Receipt
  kPurge = 'p',           // space id, sequence -> nothing; the system space only
  kRecord = 'r',          // record id -> Record
  kStream = 's',          // stream key -> Stream
  kSound = 't',           // sound id -> TaughtSound
  kVoice = 'v',           // voice id -> Voice
  kTombstone = 'x',       // the id of anything forgotten or deleted -> nothing
};

inline constexpr uint64_t kSystemSpace = 0;

// What all the keys of one space start with.
std::string SpacePrefix(uint64_t space);
std::string MakeKey(uint64_t space, Table table, std::initializer_list<uint64_t> numbers = {});
// The number in the first eight of `bytes`.
uint64_t ReadNumber(std::string_view bytes);

// A 64-bit hash of `text` under a space's secret `key`; never 0.
uint64_t KeyedHash(std::string_view key, std::string_view domain, std::string_view text);
std::string NewHashKey();

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_KEYS_H_
