#ifndef EARWITNESS_STORAGE_INDEX_WORD_INDEX_H_
#define EARWITNESS_STORAGE_INDEX_WORD_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "storage/index/bytes.h"
#include "storage/index/ids.h"

namespace earwitness {

// An inverted index over the terms of a space's records. Reads may run together; a write needs
// exclusion.
class WordIndex {
 public:
  // Rows must be added in rising order.
  void Add(Row row, std::string_view text);
  // `text` is what the row was added with.
  void Remove(Row row, std::string_view text);
  // Writes an index that has had no removals, and adds such an index with its rows moved up.
  void Encode(ByteWriter& out) const;
  void Append(ByteReader& in, Row first_row);

  // The rows that hold `term`, in rising order, each with its BM25 score for it less the factor for
  // rarity, which depends on the rows that a caller may see.
  std::vector<ScoredRow> Match(std::string_view term) const;
  // The other terms that a recogniser might have written for `term`, such as `kathrin` for
  // `catherin`.
  std::vector<std::string> SoundAlikes(std::string_view term) const;

  size_t MemoryBytes() const;

 private:
  struct Postings {
    // For each row, a varint of twice its distance from the row before, plus 1 if it holds the term
    // more than once; and then a varint of how often. It may hold removed rows, whose length is 0.
    std::string bytes;
    Row last = 0;
    uint32_t live = 0;
  };

  Postings& PostingsOf(std::string_view term);

  absl::flat_hash_map<std::string, Postings> terms_;
  // The terms of each outline of consonants.
  absl::flat_hash_map<std::string, std::vector<std::string>> outlines_;
  std::vector<uint16_t> lengths_;
  size_t posting_bytes_ = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_WORD_INDEX_H_
