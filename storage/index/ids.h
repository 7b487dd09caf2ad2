#ifndef EARWITNESS_STORAGE_INDEX_IDS_H_
#define EARWITNESS_STORAGE_INDEX_IDS_H_

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace earwitness {

// Made by `Store::NewId`; they grow with time. 0 means none.
using RecordId = uint64_t;
using VoiceId = uint64_t;

// A record's position in a loaded index. It holds only while a `SpaceView` does.
using Row = uint32_t;
inline constexpr Row kNoRow = std::numeric_limits<Row>::max();

// One flag for each row of an index.
using RowMask = std::vector<bool>;

struct ScoredRow {
  Row row;
  float score;
};

// An id as the API spells it: 16 hexadecimal digits.
std::string FormatId(uint64_t id);
// Returns 0 for text that is no id.
uint64_t ParseId(std::string_view text);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_IDS_H_
