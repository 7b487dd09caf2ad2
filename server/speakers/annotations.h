// What people and clients attach to a record: who may see it, and the client's own labels.
#ifndef EARWITNESS_SERVER_SPEAKERS_ANNOTATIONS_H_
#define EARWITNESS_SERVER_SPEAKERS_ANNOTATIONS_H_

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "earwitness/stored/stored.pb.h"
#include "earwitness/v1/record.pb.h"
#include "storage/index/space_index.h"

namespace earwitness {

using Metadata = google::protobuf::Map<std::string, std::string>;

// INVALID_ARGUMENT past the limits of `Turn.metadata`.
absl::Status CheckMetadata(const Metadata& metadata);
void SetMetadata(const Metadata& metadata, stored::Record& record);
// Makes the record private. NOT_FOUND for a person whom the space does not know.
absl::Status SetPrivacy(const SpaceIndex& index, const v1::Privacy& privacy,
                        stored::Record& record);
void ClearPrivacy(stored::Record& record);
// Puts `heir`, or no one if that is 0, in `voice`'s place among those who may see the record.
void ReplaceInAudience(VoiceId voice, VoiceId heir, stored::Record& record);

stored::Annotation AnnotationOf(const SpaceIndex& index, Row row);
// Fills in the record's `privacy` and `metadata`.
void RenderAnnotation(const SpaceIndex& index, Row row, v1::Record& record);

// The rows that are kept from `asker`, who is 0 when unknown: records that are private to others,
// the same words as another device heard them, and the assistant's replies. Empty if none are.
RowMask RowsHiddenFrom(const SpaceIndex& index, VoiceId asker);
// The assistant's turns that answer this one.
std::vector<Row> RepliesTo(const SpaceIndex& index, Row row);

// Tests whether rows have every entry of `wanted`. Its arguments must outlive it.
class MetadataTest {
 public:
  MetadataTest(const SpaceIndex& index, const Metadata& wanted)
      : index_(&index), wanted_(&wanted) {}

  bool Passes(Row row) const;

 private:
  const SpaceIndex* index_;
  const Metadata* wanted_;
  mutable absl::flat_hash_map<Symbol, bool> judged_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_ANNOTATIONS_H_
