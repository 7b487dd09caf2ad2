#include "client/cli/ingester.h"

#include <sys/stat.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/audio_input.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/digest.h"
#include "client/cpp/listener.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

class NoAudio final : public AudioSource {
 public:
  absl::StatusOr<std::string> Read() override { return ""; }
};

std::optional<absl::Time> BeganAt(const AudioFile& file, std::optional<absl::Time> modified) {
  // A date beyond this comes from a wrong clock.
  const absl::Time latest = absl::Now() + absl::Minutes(1);
  if (file.recorded && *file.recorded <= latest) return file.recorded;
  if (!modified) return std::nullopt;
  return std::min(*modified, absl::Now()) - file.duration;
}

// With `--at`, a file's id holds the lengths of the files before it. The first release stopped
// where a file's header did, so ids count that much of it, and a rerun still matches.
absl::Duration LengthInIds(const AudioFile& file, absl::Duration heard) {
  constexpr int kHeardRateHz = 16000;
  if (!file.header_duration || heard < *file.header_duration + absl::Milliseconds(1)) return heard;
  return absl::Seconds(std::llround(absl::ToDoubleSeconds(*file.header_duration) * kHeardRateHz)) /
         kHeardRateHz;
}

}  // namespace

absl::StatusOr<Recording> Recording::Named(const std::string& path) {
  Recording recording{.path = path};
  ASSIGN_OR_RETURN(recording.file, OpenAudioFile(path));
  std::optional<absl::Time> modified;
  if (struct stat status{}; recording.file.needs_ffmpeg && path != "-" &&
                            stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
    modified = absl::TimeFromTimespec(status.st_mtim);
  }
  recording.began = BeganAt(recording.file, modified);
  return recording;
}

absl::StatusOr<Recording> Recording::Found(const FoundFile& found, const Ledger& ledger) {
  ASSIGN_OR_RETURN(const FileBytes bytes, FileBytes::Open(found.path));
  Recording recording{.path = found.path};
  ASSIGN_OR_RETURN(recording.file, OpenAudioFile(found.path));
  recording.began = BeganAt(recording.file, found.modified);
  recording.entry = ledger.Identify(found.path, bytes.view(), recording.file.digest);
  return recording;
}

absl::StatusOr<Ingester::Outcome> Ingester::Stream(v1::ListenStart start, AudioSource& source,
                                                   const std::string& progress) const {
  Outcome outcome;
  std::optional<absl::Duration> stored_before;
  Listener::Options options{.start = std::move(start), .buffer = absl::InfiniteDuration()};
  options.on_notice = PrintNotice;
  options.on_response = [&](const v1::ListenResponse& response) {
    if (response.has_stored()) *outcome.counts.add_records() = response.stored().record();
    if (!response.has_progress()) return;
    if (!stored_before) stored_before = FromProto(response.progress().durable_offset());
    ShowProgress(FormatSpan(FromProto(response.progress().decoded_offset())) + progress);
  };
  ASSIGN_OR_RETURN(outcome.progress, StreamAudio(context_.client(), std::move(options), source));
  if (stored_before >= FromProto(outcome.progress.durable_offset())) {
    outcome.counts.set_repeated_count(1);
  } else {
    outcome.counts.set_added_count(1);
  }
  return outcome;
}

absl::Status Ingester::Hear(Recording recording, const std::string& title) {
  const AudioFile& file = recording.file;
  std::optional<Ledger::Entry>& entry = recording.entry;
  const bool timed = start_.has_start_time();
  const bool in_turn = timed || !recording.began;
  v1::ListenStart start = start_;
  *start.mutable_start_time() = ToProto(in_turn ? next_ : *recording.began);
  // With no time of its own, a file was not captured in a pause that happens to be under way.
  start.set_despite_pause(!timed && !recording.began);
  start.set_source_digest(entry ? entry->first_digest : file.digest);
  // A folder's files come and go, so their ids hold no time.
  start.set_stream_id(
      DerivedId({start.source_digest(), start.session(), start.device(),
                 timed && !entry ? absl::FormatTime(next_id_, absl::UTCTimeZone()) : ""}));

  const std::string progress = absl::StrCat(" of ", FormatSpan(file.duration), " heard: ", title);
  absl::StatusOr<Outcome> outcome;
  bool known = false;
  if (entry) ledger_->Note(*entry);
  // Asking spares a rerun the decoding of a whole archive.
  if (entry && entry->heard > absl::ZeroDuration() && !start.include_forgotten()) {
    NoAudio nothing;
    outcome = Stream(start, nothing, progress);
    known = outcome.ok() && FromProto(outcome->progress.durable_offset()) >= entry->heard;
  }
  if (!known) outcome = Stream(start, *file.source, progress);
  if (absl::IsUnavailable(outcome.status())) return outcome.status();
  RETURN_IF_ERROR(Within(DisplayName(recording.path), outcome.status()));

  const v1::ListenProgress& last = outcome->progress;
  const absl::Duration heard = known ? entry->heard : FromProto(last.decoded_offset());
  std::vector<std::string> notices = file.source->Notices();
  if (notices.empty() && last.damaged_count() > 0) {
    notices.push_back(DamageNotice(last.damaged_count()));
  }
  if (!timed && file.recorded && file.recorded != recording.began) {
    notices.emplace_back("its own date lies in the future, and was not used");
  }
  PrintFileNotices(recording.path, notices);
  if (in_turn) next_ += heard;
  if (entry) {
    entry->heard = heard;
    ledger_->Note(*entry);
  } else {
    next_id_ += LengthInIds(file, heard);
  }
  decoded_ += heard;
  totals_.mutable_records()->MergeFrom(outcome->counts.records());
  totals_.set_added_count(totals_.added_count() + outcome->counts.added_count());
  totals_.set_repeated_count(totals_.repeated_count() + outcome->counts.repeated_count());
  totals_.set_forgotten_count(totals_.forgotten_count() + last.forgotten_count());
  totals_.set_paused_count(totals_.paused_count() + last.paused_count());
  return absl::OkStatus();
}

v1::AddTurnsResponse Ingester::TakeTotals() {
  v1::AddTurnsResponse all = std::exchange(totals_, {});
  std::stable_sort(all.mutable_records()->pointer_begin(), all.mutable_records()->pointer_end(),
                   [](const v1::Record* a, const v1::Record* b) {
                     return FromProto(a->capture_time()) < FromProto(b->capture_time());
                   });
  *all.mutable_audio_duration() = ToProto(std::exchange(decoded_, absl::ZeroDuration()));
  return all;
}

}  // namespace earwitness::cli
