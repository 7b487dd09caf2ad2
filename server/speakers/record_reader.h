#ifndef EARWITNESS_SERVER_SPEAKERS_RECORD_READER_H_
#define EARWITNESS_SERVER_SPEAKERS_RECORD_READER_H_

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "earwitness/v1/record.pb.h"
#include "storage/space_view.h"

namespace earwitness {

// What the caller's token, and who is asking, let it see.
struct Visibility {
  // As it is for the person with this name, alias or id, or with none for the space's owner. A
  // token for one person always asks as that person.
  Visibility For(const SpaceIndex& index, std::string_view named) const;

  // Delivery labels and prosody, in fields, filters and counts alike.
  bool delivery = true;
  // When set, only this voice's records exist for the caller.
  std::optional<VoiceId> only_voice;
  // Whose private records exist for the caller; with 0, no one's.
  VoiceId asker = 0;
  // Everyone's do, as for the writer of a record and for an export.
  bool all_private = false;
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

  // These three decide which rows exist for the caller, and nothing else may.
  bool Visible(Row row) const;
  // The visible rows, oldest first.
  absl::Span<const Row> rows() const;
  // Whether any row may be invisible.
  bool hides_rows() const { return visibility_.only_voice.has_value() || !hidden_.empty(); }

  // ROLE_MEDIA for a voice marked as media, whatever was stored.
  stored::Role Role(Row row) const;
  // The person credited: 0 when unknown, and for the assistant and media.
  VoiceId Person(Row row) const;
  // Strongest first; empty for ordinary speech, and for a caller who may not see delivery. Cheap
  // enough to call on every row of a large space, and cheaper still without heard `emotions`.
  // With `faint`, it also has what fell a little short of a label.
  DeliveryLabelList Delivery(Row row, bool emotions = true, bool faint = false) const;

  v1::Record Render(Row row) const;
  // The id and names of a voice that the space holds.
  v1::Attribution Identify(VoiceId voice) const;

 private:
  struct UsualVoices;

  const SpaceView& view_;
  const Visibility visibility_;
  const std::unique_ptr<UsualVoices> usual_voices_;
  // By privacy; empty when none is.
  const RowMask hidden_;
  mutable std::optional<std::vector<Row>> shown_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_SPEAKERS_RECORD_READER_H_
