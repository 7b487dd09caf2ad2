#ifndef EARWITNESS_SERVER_SPEAKERS_RECORD_READER_H_
#define EARWITNESS_SERVER_SPEAKERS_RECORD_READER_H_

#include <memory>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "earwitness/v1/record.pb.h"
#include "storage/space_view.h"

namespace earwitness {

// What the caller's token lets it see.
struct Visibility {
  // Delivery labels and prosody, in fields, filters and counts alike.
  bool delivery = true;
  // When set, only this voice's records exist for the caller.
  std::optional<VoiceId> only_voice;
};

struct DeliveryLabel {
  // Lasts as long as the view.
  std::string_view label;
  float score = 0;
  bool supplied = false;
};
using DeliveryLabelList = absl::InlinedVector<DeliveryLabel, 4>;

// Reads records as a caller may see them, deriving speaker names and delivery labels from what the
// space knows now. Make one for each call. Not thread-safe; `view` must outlive it.
class RecordReader {
 public:
  RecordReader(const SpaceView& view, Visibility visibility);
  ~RecordReader();

  const SpaceView& view() const { return view_; }
  const Visibility& visibility() const { return visibility_; }

  bool Visible(Row row) const;
  // ROLE_MEDIA for a voice marked as media, whatever was stored.
  stored::Role Role(Row row) const;
  // The person credited: 0 when unknown, and for the assistant and media.
  VoiceId Person(Row row) const;
  // Strongest first; empty for ordinary speech, and for a caller who may not see delivery. Cheap
  // enough to call on every row of a large space, and cheaper still without heard `emotions`.
  DeliveryLabelList Delivery(Row row, bool emotions = true) const;

  v1::Record Render(Row row) const;

 private:
  struct UsualVoices;

  const SpaceView& view_;
  const Visibility visibility_;
  const std::unique_ptr<UsualVoices> usual_voices_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_RECORD_READER_H_
