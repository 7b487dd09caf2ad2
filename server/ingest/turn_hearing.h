#ifndef EARWITNESS_SERVER_INGEST_TURN_HEARING_H_
#define EARWITNESS_SERVER_INGEST_TURN_HEARING_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/v1/listen.pb.h"
#include "server/audio/decoder.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/draft.h"
#include "server/ingest/hearing/pipeline.h"

namespace earwitness {

// A whole turn is one utterance, whatever its pauses, unless it is long or its speaker changes.
inline constexpr Segmenter::Options kTurnPauses = {.end_pause = Millis(4000),
                                                   .halting_end_pause = Millis(4000)};

// A decoder that holds all of `audio`.
absl::StatusOr<std::unique_ptr<AudioDecoder>> OpenClip(const v1::Audio& audio);

// Makes the drafts of one checked turn, a bounded piece at a time. Not thread-safe.
class TurnHearing {
 public:
  // `blocks` is the turn's audio, if it has been decoded already. The references must outlive this.
  TurnHearing(IngestContext& context, Space& space, const v1::Turn& turn,
              std::optional<VoiceId> only_voice, std::optional<std::deque<AudioBlock>> blocks);

  // Returns whether more remains.
  absl::StatusOr<bool> Step();

  // In order, with everything that the turn supplied. `origin` is its capture time.
  std::vector<Draft> TakeDrafts(absl::Time origin);

 private:
  absl::StatusOr<std::optional<AudioBlock>> NextBlock();
  absl::Status DraftText();
  void Supply(Draft& draft) const;

  IngestContext& context_;
  Space& space_;
  const v1::Turn& turn_;
  const std::string_view text_;
  std::optional<std::deque<AudioBlock>> blocks_;
  std::unique_ptr<AudioDecoder> decoder_;
  std::optional<HearingPipeline> pipeline_;
  bool decoded_ = false;
  std::vector<Draft> drafts_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_TURN_HEARING_H_
