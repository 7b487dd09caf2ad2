#include "storage/index/embedding.h"

#include <algorithm>
#include <cmath>

namespace earwitness {

stored::Embedding Quantize(std::string_view model_id, absl::Span<const float> values) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  const float scale = largest > 0 ? largest / 127 : 1;
  stored::Embedding embedding;
  embedding.set_model_id(model_id);
  embedding.set_encoding(stored::Embedding::ENCODING_INT8);
  embedding.set_scale(scale);
  embedding.mutable_data()->reserve(values.size());
  for (const float value : values) {
    embedding.mutable_data()->push_back(static_cast<char>(std::lround(value / scale)));
  }
  return embedding;
}

std::vector<float> Dequantize(const stored::Embedding& embedding) {
  std::vector<float> values(embedding.data().size());
  std::ranges::transform(embedding.data(), values.begin(),
                         [&](char byte) { return static_cast<int8_t>(byte) * embedding.scale(); });
  return values;
}

bool Comparable(const stored::Embedding& a, const stored::Embedding& b) {
  return !a.data().empty() && a.data().size() == b.data().size() && a.model_id() == b.model_id();
}

float Cosine(const stored::Embedding& a, const stored::Embedding& b) {
  if (!Comparable(a, b)) return 0;
  const char* x = a.data().data();
  const char* y = b.data().data();
  const size_t size = a.data().size();
  const double norms = std::sqrt(static_cast<double>(Dot(x, x, size)) * Dot(y, y, size));
  return norms > 0 ? static_cast<float>(Dot(x, y, size) / norms) : 0;
}

int32_t Dot(const char* a, const char* b, size_t size) {
  int32_t sum = 0;
  for (size_t i = 0; i < size; ++i) sum += static_cast<int8_t>(a[i]) * static_cast<int8_t>(b[i]);
  return sum;
}

const stored::Embedding& EmbeddingOf(const stored::Record& record, stored::Kind kind) {
  switch (kind) {
    case stored::KIND_SPEAKER:
      return record.voice_embedding();
    case stored::KIND_DELIVERY:
      return record.prosody_embedding();
    case stored::KIND_SOUND:
      return record.sound_embedding();
    default:
      return record.text_embedding();
  }
}

}  // namespace earwitness
