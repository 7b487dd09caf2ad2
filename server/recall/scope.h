#ifndef EARWITNESS_SERVER_RECALL_SCOPE_H_
#define EARWITNESS_SERVER_RECALL_SCOPE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "server/english/dates.h"
#include "server/speakers/record_reader.h"
#include "storage/index/ids.h"
#include "storage/index/space_index.h"

namespace earwitness {

// How a plan names the asker, and any voice that has no name.
inline constexpr std::string_view kMe = "me";
inline constexpr std::string_view kUnknownSpeaker = "unknown";

// What one call may use as evidence, and who is asking when. `reader` must outlive it.
class Scope {
 public:
  // `question` is the stored record of the question, or kNoRow. A `stranger` is an asker who gave a
  // name that the space does not know.
  explicit Scope(const RecordReader& reader, absl::Time now = absl::InfiniteFuture(),
                 VoiceId asker = 0, Row question = kNoRow, bool stranger = false);

  const RecordReader& reader() const { return reader_; }
  const SpaceIndex& index() const { return index_; }
  absl::TimeZone zone() const { return zone_; }
  absl::Time now() const { return now_; }
  VoiceId asker() const { return asker_; }
  bool stranger() const { return stranger_; }

  // A row's fields, as `SpaceIndex` and `SpaceView` give them.
  RecordId id(Row row) const { return index_.id(row); }
  VoiceId voice(Row row) const { return index_.voice(row); }
  stored::Role role(Row row) const { return index_.role(row); }
  absl::Time capture_time(Row row) const { return index_.capture_time(row); }
  absl::Duration duration(Row row) const { return index_.duration(row); }
  Symbol session(Row row) const { return index_.session(row); }
  Symbol device(Row row) const { return index_.device(row); }
  uint8_t not_kept(Row row) const { return index_.not_kept(row); }
  bool has_speech(Row row) const { return index_.has_speech(row); }
  bool query(Row row) const { return index_.query(row); }
  bool text_supplied(Row row) const { return index_.text_supplied(row); }
  bool speaker_supplied(Row row) const { return index_.speaker_supplied(row); }
  bool delivery_supplied(Row row) const { return index_.delivery_supplied(row); }
  absl::Span<const SoundTag> sounds(Row row) const { return index_.sounds(row); }
  absl::Span<const Symbol> supplied_delivery(Row row) const {
    return index_.supplied_delivery(row);
  }
  std::string_view text(Row row) const { return view_.text(row); }
  std::string_view external_id(Row row) const { return view_.external_id(row); }
  absl::Span<const float> prosody(Row row) const { return view_.prosody(row); }
  float text_confidence(Row row) const { return view_.text_confidence(row); }
  float speaker_confidence(Row row) const { return view_.speaker_confidence(row); }
  absl::Time end_time(Row row) const { return index_.end_time(row); }
  bool kept(Row row, stored::Kind kind) const { return index_.kept(row, kind); }

  // The nearest visible row of its session that way, or kNoRow.
  Row neighbour(Row row, Direction way) const;
  Row previous(Row row) const { return neighbour(row, Direction::kEarlier); }

  // The visible rows, oldest first.
  absl::Span<const Row> rows() const;
  // Whether the row is visible, and neither a query to the memory nor the reply to one.
  bool Usable(Row row) const;
  // Makes queries and their replies usable, as they must be for a forget.
  void IncludeQueries() { with_queries_ = true; }

  // The voice with this name, alias or id, or the asker for `me`; 0 if there is none.
  VoiceId Resolve(std::string_view speaker) const;
  // Empty for an unnamed or unknown voice.
  std::string_view NameOf(VoiceId voice) const;
  // The named people whom `text` names, in order.
  std::vector<VoiceId> PeopleNamedIn(std::string_view text) const;

  absl::CivilDay Day(absl::Time time) const { return absl::ToCivilDay(time, zone_); }
  // The dates that the row's words name, counted from when they were said.
  std::vector<DateMention> DatesIn(Row row) const;

  // Whether the two rows are one utterance or sound, heard by two devices.
  bool SameEvent(Row a, Row b) const;

 private:
  bool IsQuery(Row row) const;

  const RecordReader& reader_;
  const SpaceView& view_;
  const SpaceIndex& index_;
  absl::TimeZone zone_;
  const absl::Time now_;
  const VoiceId asker_;
  const Row question_;
  const bool stranger_;
  bool with_queries_ = false;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SCOPE_H_
