#include "server/ingest/common/doubts.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace earwitness {
namespace {

std::string PolicyAndPauses(const stored::Settings& settings) {
  stored::Settings terms;
  *terms.mutable_policy() = settings.policy();
  *terms.mutable_pauses() = settings.pauses();
  return terms.SerializeAsString();
}

}  // namespace

Doubt::Doubt(Transcript first, absl::Span<const float> samples) : first_(std::move(first)) {
  float peak = 1e-6F;
  for (const float sample : samples) peak = std::max(peak, std::abs(sample));
  step_ = peak / std::numeric_limits<int16_t>::max();
  steps_.reserve(samples.size());
  for (const float sample : samples) steps_.push_back(static_cast<int16_t>(sample / step_));
}

std::vector<float> Doubt::Samples() const {
  std::vector<float> samples(steps_.begin(), steps_.end());
  for (float& sample : samples) sample *= step_;
  return samples;
}

HeldDoubt::HeldDoubt(const SpaceIndex& index, RecordId id, std::optional<VoiceId> only_voice,
                     int64_t stamp, std::shared_ptr<const Doubt> doubt)
    : space(index.head().name()),
      space_id(index.head().id()),
      sequence(index.head().sequence()),
      terms(PolicyAndPauses(index.settings())),
      id(id),
      only_voice(only_voice),
      stamp(stamp),
      doubt(std::move(doubt)) {}

bool HeldDoubt::Stands(const SpaceView& view) const {
  if (view->head().id() != space_id || PolicyAndPauses(view->settings()) != terms) return false;
  if (!Settled(*view)) return true;
  const Row row = view->Find(id);
  return row != kNoRow && !view->text_supplied(row) && view.text(row) == doubt->first().text;
}

int Doubts::Hold(HeldDoubt held) {
  const absl::MutexLock lock(mutex_);
  held_.push_back(std::move(held));
  size_t bytes = 0;
  for (const HeldDoubt& each : held_) bytes += each.doubt->bytes();
  int dropped = 0;
  for (; bytes > kMostBytes; ++dropped) {
    const auto surest = std::ranges::max_element(
        held_, {}, [](const HeldDoubt& each) { return each.doubt->first().confidence; });
    bytes -= surest->doubt->bytes();
    held_.erase(surest);
  }
  return dropped;
}

void Doubts::Drop(RecordId id) {
  const absl::MutexLock lock(mutex_);
  std::erase_if(held_, [id](const HeldDoubt& held) { return held.id == id; });
}

bool Doubts::Holds(RecordId id) const {
  const absl::MutexLock lock(mutex_);
  return std::ranges::count(held_, id, &HeldDoubt::id) > 0;
}

std::vector<HeldDoubt> Doubts::All() const {
  const absl::MutexLock lock(mutex_);
  return held_;
}

int Doubts::size() const {
  const absl::MutexLock lock(mutex_);
  return static_cast<int>(held_.size());
}

}  // namespace earwitness
