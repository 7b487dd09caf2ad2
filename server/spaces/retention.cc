#include "server/spaces/retention.h"

#include <algorithm>

#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr int kRecordsPerChange = 2000;

// Finds what is due, and when the next thing will be.
class Sweep {
 public:
  Sweep(const SpaceView& view, int64_t now) : view_(view), now_(now) {}

  absl::StatusOr<stored::Change> Run() && {
    for (const Row row : view_->rows()) {
      RETURN_IF_ERROR(Visit(view_->entry(row)));
      if (change_.update_records_size() + change_.expire_records_size() == kRecordsPerChange) {
        next_ = now_;
        break;
      }
    }
    change_.set_next_expiry_stamp(next_);
    return std::move(change_);
  }

 private:
  bool Due(const stored::Retention& retention, const Entry& entry) {
    const int64_t expiry = ExpiryStamp(retention, entry.receive_stamp);
    if (expiry <= now_) return true;
    const int64_t slack =
        std::min(retention.period_us() / 20, absl::ToInt64Microseconds(absl::Hours(1)));
    next_ = std::min(next_, expiry + slack);
    return false;
  }

  absl::Status Visit(const Entry& entry) {
    const stored::Policy& policy = view_->settings().policy();
    const stored::Voice* voice = view_->FindVoice(entry.voice);
    const stored::Retention* whole = RecordRetention(
        policy, voice != nullptr && voice->media() ? stored::ROLE_MEDIA : entry.role,
        entry.has_speech);
    if (whole != nullptr && Due(*whole, entry)) {
      change_.add_expire_records(entry.id);
      return absl::OkStatus();
    }
    std::vector<stored::Kind> kinds;
    for (const stored::Kind kind : kAllKinds) {
      if (entry.kept(kind) && Due(RetentionOf(policy, kind), entry)) kinds.push_back(kind);
    }
    const bool audio = entry.has_audio && Due(policy.audio(), entry);
    if (kinds.empty() && !audio) return absl::OkStatus();
    ASSIGN_OR_RETURN(stored::Record record, view_.Load(entry.id));
    for (const stored::Kind kind : kinds) Strip(kind, record);
    if (audio) record.set_has_audio(false);
    *change_.add_update_records() = std::move(record);
    return absl::OkStatus();
  }

  const SpaceView& view_;
  const int64_t now_;
  int64_t next_ = kNever;
  stored::Change change_;
};

}  // namespace

absl::Status Expire(Store& store, Space& space) {
  const int64_t now = store.Stamp();
  while (space.head().next_expiry_stamp() <= now) {
    RETURN_IF_ERROR(
        space.Write([&](const SpaceView& view) { return Sweep(view, now).Run(); }).status());
  }
  return absl::OkStatus();
}

}  // namespace earwitness
