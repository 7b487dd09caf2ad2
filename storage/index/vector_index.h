#ifndef EARWITNESS_STORAGE_INDEX_VECTOR_INDEX_H_
#define EARWITNESS_STORAGE_INDEX_VECTOR_INDEX_H_

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/index/bytes.h"
#include "storage/index/ids.h"

namespace faiss {
struct IndexBinaryFlat;
}

namespace earwitness {

class SpaceIndex;

// The text vectors of one model in one space: a FAISS index of one bit for each dimension, which
// finds candidates. The int8 values, which score them exactly, are among the rows' fields, and so
// in a large space mostly on disk. Reads may run together; a write needs exclusion.
class VectorIndex {
 public:
  // The most vectors that one call of `Cosines` reads from disk, at about 15 µs each.
  static constexpr size_t kMostRead = 768;

  // `owner` must outlive it.
  VectorIndex(const SpaceIndex& owner, size_t dimensions);
  ~VectorIndex();

  size_t dimensions() const { return dimensions_; }
  bool Holds(Row row) const { return SlotOf(row) != kNoRow; }

  // Up to `count` rows within `allowed` (null: all) that are likely nearest to `query`, or all of
  // those rows when they are few. Filtering comes first, so no allowed row is crowded out.
  absl::StatusOr<std::vector<Row>> Candidates(const stored::Embedding& query, size_t count,
                                              const RowMask* allowed) const;

  // The cosine of `query` with each of `rows`; 0 for a row with no vector. It reads no disk: the
  // cosine is exact for a resident row, and otherwise estimated from its code, with a standard
  // error of 0.04 at 384 dimensions.
  std::vector<float> Estimates(const stored::Embedding& query, absl::Span<const Row> rows) const;
  // The same, but also exact for the `kMostRead` rows on disk whose estimates are highest.
  std::vector<float> Cosines(const stored::Embedding& query, absl::Span<const Row> rows) const;
  // The exact cosine between two rows; 0 if either has no vector.
  float Cosine(Row a, Row b) const;

  size_t MemoryBytes() const;

  // The writers. Rows must be added in rising order.
  void Reserve(size_t rows);
  void Add(Row row, const stored::Embedding& embedding);
  void Remove(Row row);
  // Writes an index that has had no removals, and adds such an index with its rows moved up.
  void Encode(ByteWriter& out) const;
  void Append(ByteReader& in, Row first_row);

 private:
  uint32_t SlotOf(Row row) const { return row < slots_.size() ? slots_[row] : kNoRow; }
  // `keep` holds what was read from disk.
  std::string_view Vector(Row row, std::shared_ptr<const Strings>& keep) const;

  const SpaceIndex& owner_;
  const size_t dimensions_;
  std::unique_ptr<faiss::IndexBinaryFlat> bits_;
  std::vector<Row> rows_;        // By slot; kNoRow once removed.
  std::vector<uint32_t> slots_;  // By row.
  // By slot: what turns a unit query's product with the code's signs into a cosine.
  std::vector<float> scales_;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_VECTOR_INDEX_H_
