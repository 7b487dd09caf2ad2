#ifndef EARWITNESS_STORAGE_INDEX_EMBEDDING_H_
#define EARWITNESS_STORAGE_INDEX_EMBEDDING_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"

namespace earwitness {

inline constexpr stored::Kind kAllKinds[] = {stored::KIND_WORDS, stored::KIND_SPEAKER,
                                             stored::KIND_DELIVERY, stored::KIND_SOUND};

// Stores `values` as one signed byte each, scaled to the largest.
stored::Embedding Quantize(std::string_view model_id, absl::Span<const float> values);
std::vector<float> Dequantize(const stored::Embedding& embedding);

// Whether both are present, and of one model and size.
bool Comparable(const stored::Embedding& a, const stored::Embedding& b);
// Returns 0 for embeddings that are not comparable.
float Cosine(const stored::Embedding& a, const stored::Embedding& b);

int32_t Dot(const char* a, const char* b, size_t size);

// The record's embedding for one kind of evidence; empty when it has none.
const stored::Embedding& EmbeddingOf(const stored::Record& record, stored::Kind kind);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_EMBEDDING_H_
