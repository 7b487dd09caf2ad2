#include "storage/index/vector_index.h"

#include <faiss/IndexBinaryFlat.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "storage/index/embedding.h"

// From the OpenMP runtime that FAISS links.
extern "C" void omp_set_num_threads(int count);

namespace earwitness {
namespace {

constexpr size_t kBlockVectors = 256;

// FAISS compares 64 bits at a time.
size_t CodeBytes(size_t dimensions) { return (dimensions + 63) / 64 * 8; }

// One bit for each dimension: whether it lies above the vector's own mean. Unlike the sign, that
// also tells apart vectors that are never negative.
std::vector<uint8_t> Binarize(const std::string& data) {
  const auto* values = reinterpret_cast<const int8_t*>(data.data());
  const int size = static_cast<int>(data.size());
  const int sum = std::accumulate(values, values + size, 0);
  std::vector<uint8_t> code(CodeBytes(size));
  // Neighbouring dimensions go to neighbouring bytes, which lets the loop be vectorised.
  uint8_t* __restrict out = code.data();
  const int bytes = static_cast<int>(code.size());
  for (int bit = 0; bit < 8; ++bit) {
    const int first = bit * bytes;
    for (int i = 0; i < std::min(bytes, size - first); ++i) {
      out[i] |= static_cast<int>(values[first + i] * size > sum) << bit;
    }
  }
  return code;
}

float InverseNorm(const std::string& data) {
  const int32_t square = Dot(data.data(), data.data(), data.size());
  return square > 0 ? 1 / std::sqrt(static_cast<float>(square)) : 0;
}

}  // namespace

VectorIndex::VectorIndex(size_t dimensions, bool keep_values)
    : dimensions_(dimensions),
      keep_values_(keep_values),
      bits_(std::make_unique<faiss::IndexBinaryFlat>(CodeBytes(dimensions) * 8)) {}

VectorIndex::~VectorIndex() = default;

void VectorIndex::Add(Row row, const stored::Embedding& embedding) {
  if (embedding.data().size() != dimensions_) return;
  slots_.resize(row + 1, kNoRow);
  slots_[row] = rows_.size();
  if (keep_values_) {
    if (rows_.size() % kBlockVectors == 0) {
      values_.emplace_back().reserve(rows_.empty() ? 0 : kBlockVectors * dimensions_);
    }
    values_.back() += embedding.data();
    inverse_norms_.push_back(InverseNorm(embedding.data()));
  }
  rows_.push_back(row);
  bits_->add(1, Binarize(embedding.data()).data());
}

void VectorIndex::Remove(Row row) {
  if (SlotOf(row) == kNoRow) return;
  rows_[std::exchange(slots_[row], kNoRow)] = kNoRow;
}

absl::StatusOr<std::vector<Row>> VectorIndex::Candidates(const stored::Embedding& query,
                                                         size_t count,
                                                         const RowMask* allowed) const {
  std::vector<Row> rows;
  if (query.data().size() != dimensions_) return rows;
  const auto usable = [&](Row row) { return row != kNoRow && (!allowed || (*allowed)[row]); };
  const size_t usable_count = std::ranges::count_if(rows_, usable);
  // Scoring a vector in memory costs about as much as ranking eight codes.
  if (usable_count <= std::max(2 * count, keep_values_ ? rows_.size() / 8 : 0)) {
    std::ranges::copy_if(rows_, std::back_inserter(rows), usable);
    return rows;
  }
  // This FAISS cannot filter a binary search, so ask for more until enough rows pass.
  const std::vector<uint8_t> code = Binarize(query.data());
  omp_set_num_threads(1);
  for (size_t wanted = count * rows_.size() / usable_count;; wanted *= 4) {
    wanted = std::min(wanted, rows_.size());
    std::vector<int32_t> distances(wanted);
    std::vector<faiss::idx_t> slots(wanted);
    try {
      bits_->search(1, code.data(), wanted, distances.data(), slots.data());
    } catch (const std::exception& error) {
      return absl::InternalError(absl::StrCat("vector search failed: ", error.what()));
    }
    rows.clear();
    for (const faiss::idx_t slot : slots) {
      if (slot >= 0 && rows.size() < count && usable(rows_[slot])) rows.push_back(rows_[slot]);
    }
    if (2 * rows.size() >= count || wanted == rows_.size()) return rows;
  }
}

const char* VectorIndex::Values(uint32_t slot) const {
  return values_[slot / kBlockVectors].data() + slot % kBlockVectors * dimensions_;
}

std::vector<float> VectorIndex::Cosines(const stored::Embedding& query,
                                        absl::Span<const Row> rows) const {
  std::vector<float> cosines(rows.size());
  if (query.data().size() != dimensions_) return cosines;
  const float inverse_norm = InverseNorm(query.data());
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint32_t slot = SlotOf(rows[i]);
    if (slot == kNoRow) continue;
    cosines[i] =
        Dot(query.data().data(), Values(slot), dimensions_) * inverse_norm * inverse_norms_[slot];
  }
  return cosines;
}

float VectorIndex::Cosine(Row a, Row b) const {
  const uint32_t x = SlotOf(a);
  const uint32_t y = SlotOf(b);
  if (x == kNoRow || y == kNoRow) return 0;
  return Dot(Values(x), Values(y), dimensions_) * inverse_norms_[x] * inverse_norms_[y];
}

size_t VectorIndex::MemoryBytes() const {
  return bits_->xb.size() + (rows_.size() + slots_.size() + inverse_norms_.size()) * 4 +
         (keep_values_ ? rows_.size() * dimensions_ : 0);
}

}  // namespace earwitness
