#include "server/spaces/retention.h"

#include <algorithm>

#include "proto/support/status_macros.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

constexpr int kRecordsPerChange = 2000;

// Finds what is due, and when the next thing will be.
class ExpiryScan {
 public:
  ExpiryScan(const SpaceView& view, int64_t now) : view_(view), now_(now) {}

  absl::StatusOr<stored::Change> Run() && {
    for (const Row row : view_->rows()) {
      RETURN_IF_ERROR(Visit(row));
      if (change_.update_records_size() + change_.expire_records_size() == kRecordsPerChange) {
        next_ = now_;
        break;
      }
    }
    change_.set_next_expiry_stamp(next_);
    return std::move(change_);
  }

 private:
  bool Due(const stored::Retention& retention, Row row) {
    const int64_t expiry = ExpiryStamp(retention, view_->receive_stamp(row));
    if (expiry <= now_) return true;
    const int64_t slack =
        std::min(retention.period_us() / 20, absl::ToInt64Microseconds(absl::Hours(1)));
    next_ = std::min(next_, expiry + slack);
    return false;
  }

  absl::Status Visit(Row row) {
    const stored::Policy& policy = view_->settings().policy();
    const stored::Voice* voice = view_->FindVoice(view_->voice(row));
    const stored::Retention* whole = RecordRetention(
        policy, voice != nullptr && voice->media() ? stored::ROLE_MEDIA : view_->role(row),
        view_->has_speech(row));
    if (whole != nullptr && Due(*whole, row)) {
      change_.add_expire_records(view_->id(row));
      return absl::OkStatus();
    }
    std::vector<stored::Kind> kinds;
    for (const stored::Kind kind : kAllKinds) {
      if (view_->kept(row, kind) && Due(RetentionOf(policy, kind), row)) kinds.push_back(kind);
    }
    const bool audio = view_->has_audio(row) && Due(policy.audio(), row);
    if (kinds.empty() && !audio) return absl::OkStatus();
    ASSIGN_OR_RETURN(stored::Record record, view_.Load(view_->id(row)));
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
        space.Write([&](const SpaceView& view) { return ExpiryScan(view, now).Run(); }).status());
  }
  return absl::OkStatus();
}

}  // namespace earwitness
