#ifndef EARWITNESS_SERVER_INGEST_INGEST_H_
#define EARWITNESS_SERVER_INGEST_INGEST_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/stored/stored.pb.h"
#include "earwitness/v1/admin.pb.h"
#include "earwitness/v1/listen.pb.h"
#include "earwitness/v1/space.pb.h"
#include "earwitness/v1/speakers.pb.h"
#include "server/ingest/stream/listen_stream.h"
#include "server/ingest/turn_import.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

class Models;
class Store;
struct IngestContext;

// What a clip holds. An embedding is empty where the clip has no such evidence.
struct HeardClip {
  std::string text;
  // How much of the clip is speech.
  absl::Duration speech;
  stored::Embedding voice;
  stored::Embedding prosody;
  stored::Embedding sound;
};

// Turns audio and text into records. Thread-safe; it starts no thread, and all work runs on the
// caller's. The store and the models must outlive it, and it must outlive its streams and imports.
class Ingest {
 public:
  struct Options {
    // Lets the second recogniser, if it is loaded, hear the utterances that the first is unsure of.
    bool second_opinion = false;
    // Otherwise, holds them for `HearDoubt`.
    bool idle_second_opinion = false;
    // Asked before optional work. Null: never.
    std::function<bool()> overloaded;
    // The score that a sound label needs, from 0 to 1. Absent: the sound listener's default.
    std::optional<float> sound_threshold;
  };

  // The kinds that `HearClip` should listen for.
  struct Kinds {
    bool words = true;
    bool voice = true;
    bool prosody = true;
    bool sound = true;
  };

  struct StageCpu {
    std::string_view stage;
    absl::Duration cpu;
  };

  // Since construction.
  struct Counters {
    int64_t utterances = 0;
    int64_t second_opinions = 0;
    int64_t shed_second_opinions = 0;
    // Now.
    int waiting_second_opinions = 0;
    int64_t records = 0;
    absl::Duration audio;
    // Each stage's time includes that of its models.
    std::vector<StageCpu> stages;
  };

  Ingest(Store& store, const Models& models, Options options);
  ~Ingest();

  // Opens or resumes a stream, creating its space if need be. It loads the space's index and may
  // write, so call it on a worker. `Step` then has the first reply ready.
  absl::StatusOr<std::unique_ptr<ListenStream>> Open(const v1::ListenStart& start,
                                                     Visibility visibility);

  // Does no work until the first `Step`.
  std::unique_ptr<TurnImport> AddTurns(v1::AddTurnsRequest request, Visibility visibility);

  absl::StatusOr<v1::EnrollSpeakerResponse> Enroll(const v1::EnrollSpeakerRequest& request);

  // Teaches a sound, or adds examples to one of that name.
  absl::StatusOr<v1::TeachSoundResponse> Teach(
      std::string_view space, std::string_view time_zone, std::string_view name,
      const google::protobuf::RepeatedPtrField<v1::Audio>& clips);

  // Hears a spoken question or an example to search by, and stores nothing. `space` lends its
  // vocabulary and need not exist. Call it while holding no view.
  absl::StatusOr<HeardClip> HearClip(const v1::Audio& audio, std::string_view space, Kinds kinds,
                                     std::optional<VoiceId> only_voice);

  // Has the second recogniser hear the oldest doubtful utterance, and corrects its record. `wanted`
  // may block, and once it is false the utterance waits for the next call. Returns whether one was
  // dealt with. One thread at a time may call it.
  absl::StatusOr<bool> HearDoubt(absl::FunctionRef<bool()> wanted);
  // Lets go of those that have waited too long, or whose record, space, policy or pauses changed.
  void DropStaleDoubts();

  Counters counters() const;

 private:
  const std::unique_ptr<IngestContext> context_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_INGEST_INGEST_H_
