#include "storage/index/vector_index.h"

#include <faiss/IndexBinaryFlat.h>
#include <faiss/utils/hamming.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "storage/index/embedding.h"
#include "storage/index/fields.h"
#include "storage/index/space_index.h"

namespace earwitness {
namespace {

// The product of `values` with the signs that a code stands for, looked up a byte at a time.
class SignTable {
 public:
  SignTable(std::string_view values, size_t code_bytes) : sums_(256 * code_bytes) {
    for (size_t byte = 0; byte < code_bytes; ++byte) {
      int16_t* sums = &sums_[256 * byte];
      const auto value = [&](size_t bit) {
        const size_t i = bit * code_bytes + byte;
        return i < values.size() ? static_cast<int8_t>(values[i]) : 0;
      };
      for (size_t bit = 0; bit < 8; ++bit) sums[0] = static_cast<int16_t>(sums[0] - value(bit));
      for (unsigned bits = 1; bits < 256; ++bits) {
        sums[bits] =
            static_cast<int16_t>(sums[bits & (bits - 1)] + 2 * value(std::countr_zero(bits)));
      }
    }
  }

  int Product(const uint8_t* code) const {
    int sum = 0;
    for (size_t at = 0; at < sums_.size(); at += 256 * 8, code += 8) {
      for (size_t i = 0; i < 8; ++i) sum += sums_[at + 256 * i + code[i]];
    }
    return sum;
  }

 private:
  std::vector<int16_t> sums_;
};

// `field` is a `kTextVectorField`, or empty if its record could not be read.
float CosineWith(std::string_view values, float inverse_norm, std::string_view field) {
  if (field.size() != sizeof(float) + values.size()) return 0;
  return static_cast<float>(Dot(values.data(), field.data() + sizeof(float), values.size())) *
         inverse_norm * ValueAt<float>(field, 0);
}

}  // namespace

VectorIndex::VectorIndex(const SpaceIndex& owner, size_t dimensions)
    : owner_(owner),
      dimensions_(dimensions),
      bits_(std::make_unique<faiss::IndexBinaryFlat>((dimensions + 63) / 64 * 64)) {}

VectorIndex::~VectorIndex() = default;

void VectorIndex::Reserve(size_t rows) {
  bits_->xb.reserve(rows * bits_->code_size);
  rows_.reserve(rows);
  slots_.reserve(rows);
  scales_.reserve(rows);
}

void VectorIndex::Add(Row row, const stored::Embedding& embedding) {
  const std::string& values = embedding.data();
  if (values.size() != dimensions_) return;
  slots_.resize(row + 1, kNoRow);
  slots_[row] = rows_.size();
  rows_.push_back(row);
  const std::vector<uint8_t> code = Binarize(values);
  bits_->add(1, code.data());
  // Dividing by the vector's own product with its signs leaves the estimate unbiased.
  int own = 0;
  for (size_t bit = 0, i = 0; bit < 8; ++bit) {
    for (size_t byte = 0; byte < code.size() && i < dimensions_; ++byte, ++i) {
      own += static_cast<int8_t>(values[i]) * (2 * (code[byte] >> bit & 1) - 1);
    }
  }
  scales_.push_back(own > 0 ? 1 / (static_cast<float>(own) * InverseNorm(values)) : 0);
}

void VectorIndex::Remove(Row row) {
  if (Holds(row)) rows_[std::exchange(slots_[row], kNoRow)] = kNoRow;
}

void VectorIndex::Encode(ByteWriter& out) const {
  out.Array(rows_);
  out.Array(scales_);
  out.Array(bits_->xb);
}

void VectorIndex::Append(ByteReader& in, Row first_row) {
  const size_t first_slot = rows_.size();
  in.AppendArray(rows_);
  in.AppendArray(scales_);
  const std::string_view codes = in.String();
  bits_->add(std::ssize(codes) / bits_->code_size, reinterpret_cast<const uint8_t*>(codes.data()));
  if (rows_.size() > first_slot) slots_.resize(first_row + rows_.back() + 1, kNoRow);
  for (size_t slot = first_slot; slot < rows_.size(); ++slot) {
    rows_[slot] += first_row;
    slots_[rows_[slot]] = slot;
  }
}

absl::StatusOr<std::vector<Row>> VectorIndex::Candidates(const stored::Embedding& query,
                                                         size_t count,
                                                         const RowMask* allowed) const {
  std::vector<Row> rows;
  if (query.data().size() != dimensions_) return rows;
  // FAISS's own search cannot filter, and is built without the instruction that counts bits, which
  // makes it three times as slow as its kernel is when compiled here.
  const std::vector<uint8_t> code = Binarize(query.data());
  const faiss::HammingComputerDefault from_query(code.data(), bits_->code_size);
  constexpr uint16_t kLeftOut = std::numeric_limits<uint16_t>::max();
  std::vector<uint16_t> distances(rows_.size(), kLeftOut);
  std::vector<size_t> tally(bits_->d + 1);
  size_t usable = 0;
  for (size_t slot = 0; slot < rows_.size(); ++slot) {
    if (rows_[slot] == kNoRow || (allowed != nullptr && !(*allowed)[rows_[slot]])) continue;
    const int distance = from_query.hamming(&bits_->xb[slot * code.size()]);
    distances[slot] = distance;
    ++tally[distance];
    ++usable;
  }
  // Scoring a resident vector costs about as much as ranking eight codes.
  if (usable <= std::max(2 * count, owner_.fields().AllResident() ? rows_.size() / 8 : 0)) {
    count = usable;
  }
  size_t farthest = 0;
  for (; tally[farthest] < count; ++farthest) count -= tally[farthest];
  // `count` is now how many rows at the farthest distance there is room for. The newest win.
  for (size_t slot = rows_.size(); slot-- > 0;) {
    if (distances[slot] > farthest || (distances[slot] == farthest && count == 0)) continue;
    count -= distances[slot] == farthest ? 1 : 0;
    rows.push_back(rows_[slot]);
  }
  std::ranges::reverse(rows);
  return rows;
}

std::string_view VectorIndex::Vector(Row row, std::shared_ptr<const Strings>& keep) const {
  if (const Strings* resident = owner_.fields().Resident(row)) return (*resident)[kTextVectorField];
  keep = owner_.fields().Read(row, owner_.id(row));
  return (*keep)[kTextVectorField];
}

std::vector<float> VectorIndex::Estimates(const stored::Embedding& query,
                                          absl::Span<const Row> rows) const {
  std::vector<float> cosines(rows.size());
  if (query.data().size() != dimensions_) return cosines;
  const float inverse_norm = InverseNorm(query.data());
  const size_t code_bytes = bits_->code_size;
  const SignTable signs(query.data(), owner_.fields().AllResident() ? 0 : code_bytes);
  for (size_t i = 0; i < rows.size(); ++i) {
    const uint32_t slot = SlotOf(rows[i]);
    if (slot == kNoRow) continue;
    if (const Strings* resident = owner_.fields().Resident(rows[i])) {
      cosines[i] = CosineWith(query.data(), inverse_norm, (*resident)[kTextVectorField]);
    } else {
      const auto product = static_cast<float>(signs.Product(&bits_->xb[slot * code_bytes]));
      cosines[i] = product * inverse_norm * scales_[slot];
    }
  }
  return cosines;
}

std::vector<float> VectorIndex::Cosines(const stored::Embedding& query,
                                        absl::Span<const Row> rows) const {
  if (query.data().size() != dimensions_) return std::vector<float>(rows.size());
  const bool all = rows.size() <= kMostRead;
  std::vector<float> cosines = all ? std::vector<float>(rows.size()) : Estimates(query, rows);
  std::vector<uint32_t> unsure;
  for (size_t i = 0; i < rows.size(); ++i) {
    if (Holds(rows[i]) && (all || owner_.fields().Resident(rows[i]) == nullptr))
      unsure.push_back(i);
  }
  if (unsure.size() > kMostRead) {
    std::ranges::nth_element(unsure, unsure.begin() + kMostRead, std::greater(),
                             [&](uint32_t i) { return cosines[i]; });
    unsure.resize(kMostRead);
    std::ranges::sort(unsure);
  }
  const float inverse_norm = InverseNorm(query.data());
  std::shared_ptr<const Strings> keep;
  for (const uint32_t i : unsure) {
    cosines[i] = CosineWith(query.data(), inverse_norm, Vector(rows[i], keep));
  }
  return cosines;
}

float VectorIndex::Cosine(Row a, Row b) const {
  if (!Holds(a) || !Holds(b)) return 0;
  std::shared_ptr<const Strings> keep_a;
  std::shared_ptr<const Strings> keep_b;
  const std::string_view field = Vector(a, keep_a);
  if (field.empty()) return 0;
  return CosineWith(field.substr(sizeof(float)), ValueAt<float>(field, 0), Vector(b, keep_b));
}

size_t VectorIndex::MemoryBytes() const {
  return bits_->xb.size() + (rows_.size() + slots_.size() + scales_.size()) * 4;
}

}  // namespace earwitness
