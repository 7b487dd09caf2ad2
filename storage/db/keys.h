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
  kAnchor = 'A',          // -> nothing; the system space only. Written by the first commit
  kCommit = 'C',          // commit number -> that of the last vital commit; the system space only
  kHead = 'H',            // -> Head, with the sequence and the totals
  kIdentity = 'I',        // -> Head, with the name, the id and the hash key
  kSpaceKey = 'K',        // space id -> its key, wrapped by the operator's; the system space only
  kSettings = 'S',        // -> Head, with the settings
  kAudio = 'a',           // record id -> an Ogg Opus file
  kBlock = 'b',           // first and last record id -> the index of those records
  kColumn = 'c',          // a block's last id, a `Field` -> that field of its records
  kFence = 'f',           // fence id -> Fence
  kForgottenRange = 'g',  // stream key, start -> Source
  kVoiceSums = 'h',       // voice id -> VoiceSums; in PostgreSQL only
  kToken = 'k',           // token id -> Token; the system space only
  kListening = 'l',       // span id -> Listening
  kMeta = 'm',            // -> Meta; the system space only
  kReceipt = 'n',         // turn key -> Receipt
  kKeptOut = 'o',         // id -> KeptOut; the system space only
  kPurge = 'p',           // space id, sequence -> nothing; the system space only
  kRecord = 'r',          // record id -> Record
  kStream = 's',          // stream key -> Stream
  kSound = 't',           // sound id -> TaughtSound
  kVoice = 'v',           // voice id -> Voice
  kPresence = 'w',        // connection -> Presence; in PostgreSQL only, in a table of its own
  kTombstone = 'x',       // the id of anything forgotten or deleted -> nothing
};

inline constexpr uint64_t kSystemSpace = 0;

// What all the keys of one space start with.
std::string SpacePrefix(uint64_t space);
std::string MakeKey(uint64_t space, Table table, std::initializer_list<uint64_t> numbers = {});
// The number in the first eight of `bytes`.
uint64_t ReadNumber(std::string_view bytes);

// The first key after all that start with `prefix`.
std::string PrefixEnd(std::string_view prefix);

// A key's parts. Its space is `ReadNumber(key)`. A number that it lacks reads as 0.
Table TableOf(std::string_view key);
uint64_t NumberOf(std::string_view key, int position);
// Whether a key can have this many bytes.
bool IsKeySize(size_t bytes);

// The small tables without which a store would be unreadable or open to anyone, or would show what
// was forgotten. They are kept twice.
bool IsVital(Table table);

// A 64-bit hash of `text` under a space's secret `key`; never 0.
uint64_t KeyedHash(std::string_view key, std::string_view domain, std::string_view text);
std::string NewHashKey();

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_KEYS_H_
