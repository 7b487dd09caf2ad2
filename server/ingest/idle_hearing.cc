// Has the second recogniser hear doubtful utterances again, and corrects their records.

#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "models/speech/credence.h"
#include "models/speech/second_opinion.h"
#include "proto/support/status_macros.h"
#include "server/ingest/common/context.h"
#include "server/ingest/hearing/spelling.h"
#include "server/ingest/hearing/utterance.h"
#include "server/ingest/ingest.h"
#include "storage/cluster/cluster.h"

namespace earwitness {
namespace {

constexpr int64_t kLongestHoldUs = int64_t{10} * 60 * 1000 * 1000;
// Stored words are taken for another language only on this much audio.
constexpr size_t kLeastToUnsay = Millis(1500);

// Returns false if the record is still to be committed.
absl::StatusOr<bool> HearAgain(IngestContext& context, const HeldDoubt& held,
                               absl::FunctionRef<bool()> wanted) {
  const Models& models = context.models;
  ASSIGN_OR_RETURN(const std::shared_ptr<Space> space, context.store.Find(held.space));
  std::optional<SpaceSnapshot> snapshot;
  {
    ASSIGN_OR_RETURN(const SpaceView view, space->Read());
    if (!held.Stands(view)) return true;
    if (!held.Settled(*view)) return false;
    snapshot.emplace(*view, models.voice_encoder().model_id());
    snapshot->Learn(view, models.text_encoder(), held.only_voice, {});
  }
  const std::vector<float> samples = held.doubt->Samples();
  ASSIGN_OR_RETURN(Transcript second,
                   models.second_recognizer()->TranscribeWhile(samples, snapshot->vocabulary, [&] {
                     return wanted() && context.doubts.Holds(held.id);
                   }));
  ++context.meters.second_opinions;
  second.text = Respell(second.text, *snapshot, models.text_encoder());

  const Transcript& first = held.doubt->first();
  stored::Record words;
  if (samples.size() >= kLeastToUnsay && IsForeign(first.confidence, second.impression)) {
    words.set_not_understood(true);
  } else if (ShouldReplace(first, second)) {
    words.set_text(second.text);
    words.set_text_confidence(second.confidence);
    RETURN_IF_ERROR(EmbedText(context, words));
  } else {
    return true;
  }
  const auto correct = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    stored::Change change;
    if (!held.Stands(view)) return change;
    stored::Record& record = *change.add_update_records();
    ASSIGN_OR_RETURN(record, view.Load(held.id));
    record.clear_text();
    record.clear_text_confidence();
    record.clear_text_embedding();
    record.MergeFrom(words);
    return change;
  };
  RETURN_IF_ERROR(space->Write(correct).status());
  return true;
}

}  // namespace

void Ingest::DropStaleDoubts() {
  absl::flat_hash_set<std::string> refreshed;
  for (const HeldDoubt& held : context_->doubts.All()) {
    // Another daemon may have forgotten it. If the store cannot be reached, its time runs out.
    if (refreshed.insert(held.space).second) Refresh(context_->store, held.space).IgnoreError();
    const bool old = context_->store.Stamp() - held.stamp > kLongestHoldUs;
    if (old) ++context_->meters.shed_second_opinions;
    const absl::StatusOr<SpaceView> view = context_->store.Read(held.space);
    if (old || !view.ok() || !held.Stands(*view)) context_->doubts.Drop(held.id);
  }
}

absl::StatusOr<bool> Ingest::HearDoubt(absl::FunctionRef<bool()> wanted) {
  std::vector<HeldDoubt> all = context_->doubts.All();
  if (all.empty()) return false;
  // So that the others' audio can go while this one is heard.
  all.erase(all.begin() + 1, all.end());
  const HeldDoubt& held = all.front();
  const StageTimer timer(context_->meters, Stage::kWords);
  absl::StatusOr<bool> done = HearAgain(*context_, held, wanted);
  if (absl::IsCancelled(done.status()) || (done.ok() && !*done)) return false;
  context_->doubts.Drop(held.id);
  // Its space was deleted.
  if (absl::IsNotFound(done.status())) return true;
  return done;
}

}  // namespace earwitness
