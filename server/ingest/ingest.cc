#include "server/ingest/ingest.h"

#include <utility>

#include "server/ingest/common/context.h"
#include "server/ingest/hearing/speech_buffer.h"
#include "server/ingest/turn_hearing.h"
#include "server/sounds/sound_listener.h"

namespace earwitness {

Ingest::Ingest(Store& store, const Models& models, Options options)
    : context_(new IngestContext{
          .store = store,
          .models = models,
          .second_recognizer = options.second_opinion ? models.second_recognizer() : nullptr,
          .holds_doubts = options.idle_second_opinion && !options.second_opinion &&
                          models.second_recognizer() != nullptr,
          .overloaded = std::move(options.overloaded),
          .sound_threshold = options.sound_threshold.value_or(SoundListener::kDefaultThreshold)}) {}

Ingest::~Ingest() = default;

absl::StatusOr<std::unique_ptr<ListenStream>> Ingest::Open(const v1::ListenStart& start,
                                                           Visibility visibility) {
  visibility.all_private = true;
  return OpenListenStream(*context_, start, visibility);
}

std::unique_ptr<TurnImport> Ingest::AddTurns(v1::AddTurnsRequest request, Visibility visibility) {
  visibility.all_private = true;
  return NewTurnImport(*context_, std::move(request), visibility);
}

Ingest::Counters Ingest::counters() const {
  const Meters& meters = context_->meters;
  Counters counters = {.utterances = meters.utterances,
                       .second_opinions = meters.second_opinions,
                       .shed_second_opinions = meters.shed_second_opinions,
                       .waiting_second_opinions = context_->doubts.size(),
                       .records = meters.records,
                       .audio = SamplesToDuration(meters.samples)};
  for (size_t i = 0; i < kStageNames.size(); ++i) {
    counters.stages.push_back({kStageNames[i], absl::Nanoseconds(meters.stage_cpu_ns[i].load())});
  }
  return counters;
}

}  // namespace earwitness
