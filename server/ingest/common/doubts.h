#ifndef EARWITNESS_SERVER_INGEST_COMMON_DOUBTS_H_
#define EARWITNESS_SERVER_INGEST_COMMON_DOUBTS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "models/speech/recognizer.h"
#include "storage/space_view.h"

namespace earwitness {

// An utterance that the first recogniser was unsure of, with its audio in 16 bits.
class Doubt {
 public:
  Doubt(Transcript first, absl::Span<const float> samples);

  const Transcript& first() const { return first_; }
  std::vector<float> Samples() const;
  size_t bytes() const { return steps_.size() * sizeof(int16_t); }

 private:
  Transcript first_;
  std::vector<int16_t> steps_;
  float step_ = 0;
};

// A doubt about one record, and its space as it was just before the record was written.
struct HeldDoubt {
  HeldDoubt(const SpaceIndex& index, RecordId id, std::optional<VoiceId> only_voice, int64_t stamp,
            std::shared_ptr<const Doubt> doubt);

  // Whether the change that held the record is over, for better or worse.
  bool Settled(const SpaceIndex& index) const { return index.head().sequence() > sequence; }
  // Whether the record still has the first recogniser's words, under the same policy and pauses.
  bool Stands(const SpaceView& view) const;

  std::string space;
  uint64_t space_id;
  uint64_t sequence;
  std::string terms;
  RecordId id;
  // Of the token that sent it.
  std::optional<VoiceId> only_voice;
  int64_t stamp;
  std::shared_ptr<const Doubt> doubt;
};

// The doubts that wait for the second recogniser, in memory only. Thread-safe.
class Doubts {
 public:
  // About 17 minutes of speech.
  static constexpr size_t kMostBytes = size_t{32} << 20;

  // Returns how many it let go to make room, the least doubtful first.
  int Hold(HeldDoubt held);
  void Drop(RecordId id);

  bool Holds(RecordId id) const;
  // Oldest first.
  std::vector<HeldDoubt> All() const;
  int size() const;

 private:
  mutable absl::Mutex mutex_;
  std::vector<HeldDoubt> held_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_COMMON_DOUBTS_H_
