#ifndef EARWITNESS_STORAGE_WORD_INDEX_H_
#define EARWITNESS_STORAGE_WORD_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "storage/ids.h"

namespace earwitness {

// An inverted index over the terms of a space's records. Reads may run together; a write needs
// exclusion.
class WordIndex {
 public:
  // Rows must be added in rising order.
  void Add(Row row, std::string_view text);
  // `text` is what the row was added with.
  void Remove(Row row, std::string_view text);

  // The rows that hold `term`, each with its BM25 score for it.
  std::vector<ScoredRow> Match(std::string_view term) const;

  size_t MemoryBytes() const;

 private:
  struct Posting {
    Row row;
    uint32_t count;
  };
  struct Postings {
    // May hold removed rows, whose length is 0.
    std::vector<Posting> rows;
    uint32_t live = 0;
  };

  absl::flat_hash_map<std::string, Postings> terms_;
  std::vector<uint32_t> lengths_;
  size_t documents_ = 0;
  size_t total_length_ = 0;
  size_t posting_count_ = 0;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_WORD_INDEX_H_
