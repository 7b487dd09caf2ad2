#ifndef EARWITNESS_STORAGE_INDEX_FIELDS_H_
#define EARWITNESS_STORAGE_INDEX_FIELDS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "earwitness/stored/stored.pb.h"
#include "storage/index/bytes.h"
#include "storage/index/ids.h"

// The bulky parts of a record that reading needs, which a large space leaves on disk.
namespace earwitness {

enum Field : uint8_t {
  // The version in four bytes, then the measures. It is first, so that they are aligned.
  kProsodyField,
  kTextField,
  // A `Provenance`, then the external id.
  kSourceField,
  // See `Sketch`.
  kVoiceSketchField,
  kDeliverySketchField,
  kSoundSketchField,
  // The fields above have a column in each block. This one is the inverse norm, then the values.
  kTextVectorField,
};
inline constexpr int kColumnCount = kTextVectorField;

struct Provenance {
  uint64_t stream_key;
  int64_t receive_time_us;
  float text_confidence;
  float speaker_confidence;
};

// The record's fields, by `Field`.
Strings FieldsOf(const stored::Record& record);

// A column is the ids of a block's records, in order, and then one field of each. Returns that of
// `id`, if it is there.
std::optional<std::string_view> FindInColumn(const Strings& column, RecordId id);

// One bit for each dimension, in a whole number of 64-bit words. Dimension `i` is bit `i / size()`
// of byte `i % size()`.
std::vector<uint8_t> Binarize(std::string_view values);
float InverseNorm(std::string_view values);

// A short form of an embedding, by which candidates are ranked: a hash of its model's id, then its
// binary code, or its values if they are few.
std::string Sketch(const stored::Embedding& embedding);
// Higher for nearer vectors. Absent if they are not of one model.
std::optional<float> CompareSketches(std::string_view a, std::string_view b, size_t dimensions);

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_FIELDS_H_
