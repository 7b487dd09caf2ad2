#ifndef EARWITNESS_SERVER_RECALL_SELECT_CUES_H_
#define EARWITNESS_SERVER_RECALL_SELECT_CUES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "earwitness/v1/plan.pb.h"
#include "earwitness/v1/record.pb.h"
#include "server/recall/scope.h"
#include "server/speakers/annotations.h"

namespace earwitness {

// In a list of delivery or sound labels: any label at all.
inline constexpr std::string_view kAnyLabel = "any";

// The start is inclusive and the end exclusive.
struct Interval {
  static Interval Of(const v1::TimeRange& range);
  bool Holds(absl::Time time) const { return start <= time && time < end; }

  absl::Time start = absl::InfinitePast();
  absl::Time end = absl::InfiniteFuture();
};

// The tests of a selection or filter that need no reading of words: who, how, what was audible,
// when and where. Each passes when its field is not set. `scope` must outlive it.
class Cues {
 public:
  Cues(const Scope& scope, const v1::Selection& selection);
  // `filter` must outlive it too.
  Cues(const Scope& scope, const v1::RecordFilter& filter);

  // Leaves out what was said outside `interval`.
  void Narrow(Interval interval);
  const Interval& said() const { return said_; }
  // The visible rows of that time, oldest first.
  absl::Span<const Row> RowsInTime() const;

  // In a scan of `rows` that has come to `at` and goes on by `step`, fetches from memory what the
  // tests will soon read.
  void LookAhead(absl::Span<const Row> rows, ptrdiff_t at, ptrdiff_t step) const;

  bool Passes(Row row) const {
    return BySpeaker(row) && HasSound(row) && InSetting(row) && HasDelivery(row);
  }
  // Time, device, session, role and the presence of speech.
  bool InSetting(Row row) const;
  bool InHours(absl::Time time) const;
  bool BySpeaker(Row row) const;
  bool HasDelivery(Row row) const;
  bool HasSound(Row row) const;
  bool WantsSound(Symbol label) const { return !sounds_ || sounds_->contains(label); }
  bool WantsDelivery(std::string_view label) const;
  // Makes faint sounds and deliveries pass too. False if no test reads them.
  bool IncludeFaint();
  // That the row has the sound and the delivery asked for: 1 where it has them as labels, under a
  // half where either is faint, and otherwise 0.
  float HeardChance(Row row) const;
  // Whether the row might have passed, had policy kept all that was heard of it.
  bool MightHavePassed(Row row) const;

  // The first speaker that could not be resolved, or empty.
  const std::string& unknown_speaker() const { return unknown_speaker_; }
  // The first delivery that cannot be heard and that no client has supplied, or empty.
  const std::string& unhearable() const { return unhearable_; }

 private:
  using Names = google::protobuf::RepeatedPtrField<std::string>;
  using Symbols = std::optional<absl::flat_hash_set<Symbol>>;

  Cues(const Scope& scope, const Names& speakers, const Names& delivery, const Names& sounds,
       const Names& devices, const Names& sessions);
  void AddDelivery(const std::string& word);
  Symbols Intern(const Names& names) const;
  absl::flat_hash_set<Symbol> SoundsCalled(std::string_view name) const;
  float SoundChance(Row row, const absl::flat_hash_set<Symbol>& wanted) const;
  float DeliveryChance(Row row) const;

  const Scope& scope_;
  Interval said_;
  std::optional<v1::Hours> hours_;
  uint32_t weekdays_ = 0;  // One bit for each, from Monday.
  uint32_t roles_ = 0;     // One bit for each.
  v1::Selection::Speech speech_ = v1::Selection::SPEECH_UNSPECIFIED;
  Symbols devices_;
  Symbols sessions_;
  Symbols sounds_;
  std::optional<absl::flat_hash_set<VoiceId>> speakers_;
  std::optional<absl::flat_hash_set<std::string>> external_ids_;
  std::optional<MetadataTest> metadata_;
  std::optional<std::vector<std::string>> delivery_;
  absl::flat_hash_set<Symbol> voice_events_;
  bool any_delivery_ = false;
  bool ordinary_delivery_ = false;
  bool only_styles_ = false;
  bool faint_ = false;
  std::string unknown_speaker_;
  std::string unhearable_;
};

// The chance that a faint label of this score is right, where the question takes for granted that
// there was such a sound or delivery in one of a few turns.
inline float GrantedChance(float score) {
  constexpr float kOdds = 8;
  return kOdds * score / (kOdds * score + 1 - score);
}

// Whether a record of this space could be labelled with the sound called `name`, or kAnyLabel: the
// sound tagger, whose classes are `tagger_labels`, knows it, it was taught, or a client supplied
// it.
bool CanHear(const Scope& scope, absl::Span<const std::string> tagger_labels,
             std::string_view name);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_SELECT_CUES_H_
