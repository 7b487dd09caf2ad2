#include <poll.h>

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <set>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "client/cli/audio_input.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/folder.h"
#include "client/cli/ingester.h"
#include "client/cli/records.h"
#include "client/cli/stop_signal.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

// Recordings with no stated time start now, or earlier so that they end at most this far ahead.
// Short ones then keep the order of their commands, and long ones do not lie in the future.
constexpr absl::Duration kMostAhead = absl::Seconds(60);
// A watched file is heard once it has not changed for this long...
constexpr absl::Duration kSettling = absl::Seconds(2);
// ...or for this long if it is cut short, since its copy may only have stalled.
constexpr absl::Duration kSettlingIfCutShort = absl::Seconds(30);

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_directory(path, ignored);
}

// Whether a folder's file that could not be opened is passed over in silence.
bool IsOtherFile(const FoundFile& found, const absl::Status& status) {
  return IsNotAudio(status) && !IsNamedAsAudio(found.path);
}

// `lead` starts the summary, and `others` counts the files that held no audio.
absl::Status PrintIngested(const Context& context, v1::AddTurnsResponse all, std::string_view lead,
                           int others) {
  std::string summary = absl::StrCat(lead, Count(all.records_size(), "record"), " from ",
                                     FormatSpan(FromProto(all.audio_duration())), " of audio");
  if (all.repeated_count() > 0) {
    absl::StrAppend(&summary, "; ", Count(all.repeated_count(), "file"), " ingested before");
  }
  if (all.forgotten_count() > 0) {
    absl::StrAppend(&summary, "; ", Count(all.forgotten_count(), "forgotten record"), " skipped");
  }
  if (all.paused_count() > 0) {
    absl::StrAppend(&summary, "; ", Count(all.paused_count(), "record"), " dropped, from a pause");
  }
  if (others > 0) absl::StrAppend(&summary, "; ", Count(others, "file"), " with no audio skipped");
  if (context.arguments().Has("--quiet")) all.clear_records();
  return context.Print(all, [&] {
    PrintRecords(all.records(), context.zone());
    PrintLine(summary + ".");
  });
}

// Hears each file of some folders once it is complete, and again if it changes.
class FolderWatcher {
 public:
  FolderWatcher(const Context& context, v1::ListenStart start)
      : context_(context), ingester_(context, std::move(start), absl::Now(), &ledger_) {}

  absl::Status Run(const std::vector<std::string>& folders) {
    ASSIGN_OR_RETURN(const int stop, CatchStopSignal());
    while (!StopRequested()) {
      // Looking, unlike inotify, also finds what another machine writes to a shared folder.
      const absl::Time began = absl::Now();
      FolderListing listing;
      for (const std::string& folder : folders) ListFolder(folder, listing);
      const absl::Duration pause = std::max(absl::Milliseconds(500), 50 * (absl::Now() - began));
      Update(listing);
      for (auto& [path, file] : files_) {
        if (file.done || began < file.due || StopRequested() || IsBeingWritten(path)) continue;
        const absl::Status status = Take(file);
        if (status.ok()) continue;
        if (!absl::IsUnavailable(status) && !absl::IsResourceExhausted(status) &&
            !absl::IsDeadlineExceeded(status) && !absl::IsDataLoss(status)) {
          return status;
        }
        if (!std::exchange(waiting_, true)) {
          PrintNotice(absl::StrCat("waiting for the daemon: ", status.message()));
        }
        file.due = absl::Now() + kSettling;
        break;
      }
      pollfd wait{.fd = stop, .events = POLLIN};
      poll(&wait, 1, static_cast<int>(absl::ToInt64Milliseconds(pause)));
    }
    return absl::OkStatus();
  }

 private:
  struct Watched {
    FoundFile found;
    // When it was first seen as it is now, and when to try it.
    absl::Time since;
    absl::Time due;
    bool done = false;
  };

  void Update(const FolderListing& listing) {
    std::map<std::string, Watched> files;
    const absl::Time now = absl::Now();
    for (const FoundFile& found : listing.files) {
      const auto known = files_.find(found.path);
      const bool same = known != files_.end() && known->second.found == found;
      files[found.path] = same ? known->second : Watched{found, now, now + kSettling};
    }
    files_ = std::move(files);
    std::set<std::string> errors;
    for (const absl::Status& error : listing.errors) {
      const std::string& message = *errors.emplace(error.message()).first;
      if (!errors_.contains(message)) PrintNotice(message);
    }
    errors_ = std::move(errors);
  }

  // Fails only if the fault is not the file's.
  absl::Status Take(Watched& file) {
    absl::StatusOr<Recording> recording = Recording::Found(file.found, ledger_);
    if (!recording.ok()) {
      if (!IsOtherFile(file.found, recording.status())) PrintNotice(recording.status().message());
      file.done = true;
      return absl::OkStatus();
    }
    if (!recording->file.source->Notices().empty() && file.due < file.since + kSettlingIfCutShort) {
      file.due = file.since + kSettlingIfCutShort;
      return absl::OkStatus();
    }
    absl::Status status = ingester_.Hear(*std::move(recording), file.found.path);
    if (!status.ok() && !absl::IsInvalidArgument(status)) return status;
    if (!status.ok()) PrintNotice(status.message());
    file.done = true;
    waiting_ = false;
    ClearProgress();
    const v1::AddTurnsResponse totals = ingester_.TakeTotals();
    if (totals.added_count() == 0) return absl::OkStatus();
    RETURN_IF_ERROR(PrintIngested(context_, totals, file.found.path + ": ", /*others=*/0));
    std::cout.flush();
    return absl::OkStatus();
  }

  const Context& context_;
  Ledger ledger_;
  Ingester ingester_;
  std::map<std::string, Watched> files_;
  // Those of the last look, which have been reported.
  std::set<std::string> errors_;
  bool waiting_ = false;
};

absl::Status IngestOnce(const Context& context, v1::ListenStart start) {
  std::vector<std::variant<Recording, FoundFile>> inputs;
  std::optional<Ledger> ledger;
  absl::Duration undated;
  int failed = 0;
  for (const std::string& path : context.arguments().All("FILE")) {
    if (!IsFolder(path)) {
      ASSIGN_OR_RETURN(Recording recording, Recording::Named(path));
      if (!recording.began) undated += recording.file.duration;
      inputs.emplace_back(std::move(recording));
      continue;
    }
    if (!ledger) ledger.emplace();
    FolderListing listing;
    ListFolder(path, listing);
    for (FoundFile& found : listing.files) inputs.emplace_back(std::move(found));
    for (const absl::Status& error : listing.errors) PrintNotice(error.message());
    failed += static_cast<int>(listing.errors.size());
  }
  const absl::Time first = start.has_start_time()
                               ? FromProto(start.start_time())
                               : absl::Now() - std::max(undated - kMostAhead, absl::Duration());
  Ingester ingester(context, std::move(start), first, ledger ? &*ledger : nullptr);
  int others = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto hear = [&](Recording recording) {
      const std::string title =
          absl::StrCat(DisplayName(recording.path), " (", i + 1, "/", inputs.size(), ")");
      return ingester.Hear(std::move(recording), title);
    };
    if (auto* const named = std::get_if<Recording>(&inputs[i])) {
      RETURN_IF_ERROR(hear(std::move(*named)));
      continue;
    }
    const FoundFile& found = std::get<FoundFile>(inputs[i]);
    absl::StatusOr<Recording> recording = Recording::Found(found, *ledger);
    absl::Status status = recording.status();
    if (IsOtherFile(found, status)) {
      ++others;
    } else if (IsBeingWritten(found.path)) {
      PrintFileNotices(found.path, {"it is still being written, and was left for a later run"});
    } else {
      const bool opened = status.ok();
      if (opened) status = hear(*std::move(recording));
      if (status.ok()) continue;
      if (opened && !absl::IsInvalidArgument(status)) return status;
      PrintNotice(status.message());
      ++failed;
    }
  }
  RETURN_IF_ERROR(PrintIngested(context, ingester.TakeTotals(), "", others));
  if (failed == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(Count(failed, "file"), " could not be read"));
}

absl::Status RunIngest(Context& context) {
  ASSIGN_OR_RETURN(v1::ListenStart start, StartOf(context));
  const std::vector<std::string>& paths = context.arguments().All("FILE");
  if (std::ranges::any_of(paths, IsFolder)) SurviveTruncatedFiles();
  if (!context.arguments().Has("--watch")) return IngestOnce(context, std::move(start));
  if (const auto other = std::ranges::find_if_not(paths, IsFolder); other != paths.end()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--watch takes folders, and ", DisplayName(*other), " is not one"));
  }
  if (start.has_start_time()) {
    return absl::InvalidArgumentError("--watch dates each file by itself; leave out --at");
  }
  return FolderWatcher(context, std::move(start)).Run(paths);
}

}  // namespace

Command IngestCommand() {
  return {"ingest",
          "Hear recordings and remember them",
          {{"--session", "ID", "The conversation (default: a new one after each long silence)"},
           {"--at", "TIME", "When the first file began; the others follow it"},
           {"--device", "NAME", "The microphone"},
           {"--include-forgotten", "", "Store again what was forgotten"},
           {"--watch", "", "Keep running, and hear each file that comes into the folders"},
           {"--quiet", "", "Print no records, so that a service's log holds no speech"},
           {"FILE...", "", "Recordings, voice memos, videos or folders; - is standard input"}},
          RunIngest,
          "Repeating a command stores nothing twice, and finishes one that was interrupted.\n"
          "With no --at, a voice memo or a video has the date that it holds. Failing that, it\n"
          "ends when its file was last written, as does any file in a folder. Others start now.\n"
          "M4A, AAC, AMR and most videos need FFmpeg."};
}

}  // namespace earwitness::cli
