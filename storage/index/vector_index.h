#ifndef EARWITNESS_STORAGE_INDEX_VECTOR_INDEX_H_
#define EARWITNESS_STORAGE_INDEX_VECTOR_INDEX_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/index/ids.h"

namespace faiss {
struct IndexBinaryFlat;
}

namespace earwitness {

// The vectors of one model in one space: a FAISS index of one bit for each dimension, which finds
// candidates, and optionally the int8 values, which score them exactly. Reads may run together; a
// write needs exclusion.
class VectorIndex {
 public:
  VectorIndex(size_t dimensions, bool keep_values);
  ~VectorIndex();

  size_t dimensions() const { return dimensions_; }
  bool keeps_values() const { return keep_values_; }

  // Rows must be added in rising order.
  void Add(Row row, const stored::Embedding& embedding);
  void Remove(Row row);

  // About `count` rows within `allowed` (null: all) that are likely nearest to `query`, or all of
  // those rows when they are few. Filtering comes first, so no allowed row is crowded out.
  absl::StatusOr<std::vector<Row>> Candidates(const stored::Embedding& query, size_t count,
                                              const RowMask* allowed) const;

  // The exact cosine of `query` with each of `rows`; 0 for a row with no vector. Needs the values.
  std::vector<float> Cosines(const stored::Embedding& query, absl::Span<const Row> rows) const;
  // The exact cosine between two rows; 0 if either has no vector. Needs the values.
  float Cosine(Row a, Row b) const;

  size_t MemoryBytes() const;

 private:
  const char* Values(uint32_t slot) const;
  uint32_t SlotOf(Row row) const { return row < slots_.size() ? slots_[row] : kNoRow; }

  const size_t dimensions_;
  const bool keep_values_;
  std::unique_ptr<faiss::IndexBinaryFlat> bits_;
  std::vector<Row> rows_;        // By slot; kNoRow once removed.
  std::vector<uint32_t> slots_;  // By row.
  std::vector<float> inverse_norms_;
  // In blocks, so that growing never copies them all.
  std::vector<std::string> values_;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_VECTOR_INDEX_H_
