#include "storage/index/fields.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <ranges>

#include "absl/crc/crc32c.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// So few bits would rank too coarsely, and so few values are quick to score.
constexpr size_t kFewDimensions = 64;
constexpr size_t kModelHashBytes = 4;

template <typename Header>
std::string Joined(const Header& header, std::string_view rest) {
  std::string bytes;
  bytes.reserve(sizeof(Header) + rest.size());
  return std::move(bytes.append(BytesOf<Header>({&header, 1})).append(rest));
}

}  // namespace

Strings FieldsOf(const stored::Record& record) {
  const Provenance provenance{record.source().stream_key(), record.receive_time_us(),
                              record.text_confidence(), record.speaker_confidence()};
  const std::string& vector = record.text_embedding().data();
  return Strings::Of({
      record.has_prosody()
          ? Joined(record.prosody().version(), BytesOf<float>(record.prosody().measures()))
          : "",
      record.text(),
      Joined(provenance, record.external_id()),
      Sketch(record.voice_embedding()),
      Sketch(record.prosody_embedding()),
      Sketch(record.sound_embedding()),
      vector.empty() ? "" : Joined(InverseNorm(vector), vector),
  });
}

std::optional<std::string_view> FindInColumn(const Strings& column, RecordId id) {
  const std::string_view ids = column[0];
  const auto id_at = [&](uint32_t i) { return ValueAt<RecordId>(ids, i * sizeof(RecordId)); };
  const auto places = std::views::iota(0U, static_cast<uint32_t>(ids.size() / sizeof(RecordId)));
  const auto found = std::ranges::lower_bound(places, id, {}, id_at);
  if (found == places.end() || id_at(*found) != id) return std::nullopt;
  return column[*found + 1];
}

// A bit says whether its dimension lies above the vector's own mean. Unlike the sign, that also
// tells apart vectors that are never negative.
std::vector<uint8_t> Binarize(std::string_view values) {
  const auto* data = reinterpret_cast<const int8_t*>(values.data());
  const int size = static_cast<int>(values.size());
  const int sum = std::accumulate(data, data + size, 0);
  std::vector<uint8_t> code((values.size() + 63) / 64 * 8);
  // Neighbouring dimensions go to neighbouring bytes, which lets the loop be vectorised.
  uint8_t* __restrict out = code.data();
  const int bytes = static_cast<int>(code.size());
  for (int bit = 0; bit < 8; ++bit) {
    const int first = bit * bytes;
    for (int i = 0; i < std::min(bytes, size - first); ++i) {
      out[i] |= static_cast<int>(data[first + i] * size > sum) << bit;
    }
  }
  return code;
}

float InverseNorm(std::string_view values) {
  const int32_t square = Dot(values.data(), values.data(), values.size());
  return square > 0 ? 1 / std::sqrt(static_cast<float>(square)) : 0;
}

std::string Sketch(const stored::Embedding& embedding) {
  const std::string& values = embedding.data();
  if (values.empty()) return "";
  const auto model = static_cast<uint32_t>(absl::ComputeCrc32c(embedding.model_id()));
  return values.size() <= kFewDimensions ? Joined(model, values)
                                         : Joined(model, BytesOf<uint8_t>(Binarize(values)));
}

std::optional<float> CompareSketches(std::string_view a, std::string_view b, size_t dimensions) {
  if (a.empty() || a.size() != b.size() || ValueAt<uint32_t>(a, 0) != ValueAt<uint32_t>(b, 0)) {
    return std::nullopt;
  }
  a.remove_prefix(kModelHashBytes);
  b.remove_prefix(kModelHashBytes);
  if (dimensions <= kFewDimensions) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): they are of one size.
    return static_cast<float>(Dot(a.data(), b.data(), a.size())) * InverseNorm(a) * InverseNorm(b);
  }
  int distance = 0;
  for (size_t at = 0; at < a.size(); at += 8) {
    distance += std::popcount(ValueAt<uint64_t>(a, at) ^ ValueAt<uint64_t>(b, at));
  }
  return static_cast<float>(-distance);
}

}  // namespace earwitness
