#ifndef EARWITNESS_SERVER_INGEST_HEARING_PIPELINE_H_
#define EARWITNESS_SERVER_INGEST_HEARING_PIPELINE_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "earwitness/v1/listen.pb.h"
#include "server/audio/decoder.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/draft.h"
#include "server/ingest/hearing/space_snapshot.h"
#include "server/ingest/hearing/speech_finder.h"
#include "server/ingest/hearing/utterance.h"
#include "server/sounds/sound_listener.h"

namespace earwitness {

// A stretch of a timeline in which a loudspeaker played.
struct Playing {
  Range range;
  stored::Role role = stored::ROLE_UNSPECIFIED;
};

// Turns the audio of one stream or turn into drafts, and commits nothing. Not thread-safe.
class HearingPipeline {
 public:
  struct Options {
    Segmenter::Options pauses;
    // The client's transcripts say where the records lie. Speech that none has covered after
    // `transcript_wait` becomes a record with no words.
    bool client_transcribes = false;
    int64_t transcript_wait = Millis(30000);
    // The client has said who speaks, so no change of speaker is looked for.
    bool one_speaker = false;
    // Transcribe even where policy keeps no words.
    bool always_transcribe = false;
    bool hear_sounds = true;
    // The token is for this person, so no one else's records teach the recogniser.
    std::optional<VoiceId> only_voice;
    // What was playing during a stretch. Null: nothing.
    std::function<std::vector<Playing>(Range)> playback;
  };

  // `context` and `space` must outlive the pipeline. Its timeline begins at `start`.
  HearingPipeline(IngestContext& context, Space& space, Options options, int64_t start);

  // Takes more audio. Call it only when not `busy`, which keeps the memory bounded.
  absl::Status Push(const AudioBlock& block);
  // Takes the client's words for `range`, before or after its audio.
  void AddTranscript(Range range, v1::Transcript transcript);
  // Ends the utterance in progress, and makes everything so far ready to be heard. If it is the
  // `last` cut, that includes open sounds, and transcripts whose audio never came.
  absl::Status Cut(bool last);
  // Ends the utterance in progress if the audio stopped in a pause.
  absl::Status CutIfPaused();

  // Whether `HearNext` has work to do.
  bool busy() const;
  // Hears one segment, one transcript, or the sounds so far.
  absl::Status HearNext(std::vector<Draft>& drafts);

  // The end of the audio.
  int64_t end() const { return finder_.end(); }
  // Every draft that begins before this has been returned.
  int64_t settled() const;
  size_t waiting_transcripts() const { return transcripts_.size(); }

 private:
  struct ClientWords {
    Range range;
    v1::Transcript transcript;
  };

  bool TranscriptReady() const;
  bool SegmentReady() const;
  bool SoundsReady() const;
  // No utterance that is still to be heard begins before this.
  int64_t SpeechSettled() const;

  absl::Status RefreshSnapshot();
  absl::Status HearTranscript(std::vector<Draft>& drafts);
  absl::Status HearSegment(std::vector<Draft>& drafts);
  absl::Status HearSounds(std::vector<Draft>& drafts);
  // Adds everything but the words to a draft of speech.
  absl::Status Complete(Utterance& utterance, Draft& draft);
  absl::Status KeepAudio(Range range, Draft& draft);
  std::vector<Utterance> DivideByPlayback(const Segment& segment);
  void DropOldAudio();

  IngestContext& context_;
  Space& space_;
  const Options options_;
  std::optional<SpaceSnapshot> snapshot_;
  SpeechFinder finder_;
  // Empty while sounds are not listened for.
  std::optional<SoundListener> sounds_;
  std::deque<ClientWords> transcripts_;  // By their beginnings.

  // Nothing that begins before this waits any longer.
  int64_t cut_ = -1;
  bool flush_sounds_ = false;
  // The end of the audio when sounds were last heard.
  int64_t sounds_heard_at_;
  // The sound listener has gone past everything before this.
  int64_t sounds_passed_;
  // The end of the last client transcript heard.
  int64_t transcribed_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_HEARING_PIPELINE_H_
