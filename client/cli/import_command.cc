#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "client/cli/audio_input.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/import_file.h"
#include "client/cli/json_lines.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/file_bytes.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

// A batch ends at either bound, so that progress moves every few seconds. One turn may be larger.
constexpr int kBatchTurns = 250;
constexpr size_t kImportBatchBytes = 256 << 10;

class Importer {
 public:
  Importer(const Context& context, const ImportFile& file, std::filesystem::path folder)
      : context_(context), lines_(file.lines), folder_(std::move(folder)) {}

  // Sends every line once. Audio is read again on each pass, so that memory stays bounded.
  absl::StatusOr<v1::AddTurnsResponse> Pass(bool validate_only) const {
    v1::AddTurnsRequest batch;
    batch.set_space(context_.space());
    batch.set_time_zone(context_.zone_name());
    batch.set_include_forgotten(context_.arguments().Has("--include-forgotten"));
    batch.set_validate_only(validate_only);
    v1::AddTurnsResponse all;
    *all.mutable_audio_duration() = ToProto(absl::ZeroDuration());
    size_t first = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < lines_.size(); ++i) {
      ASSIGN_OR_RETURN(v1::Turn turn, Load(lines_[i], /*with_notices=*/!validate_only));
      if (i > first &&
          (i - first == kBatchTurns || bytes + turn.ByteSizeLong() > kImportBatchBytes)) {
        RETURN_IF_ERROR(Send(batch, std::exchange(first, i), all));
        batch.clear_turns();
        bytes = 0;
      }
      bytes += turn.ByteSizeLong();
      *batch.add_turns() = std::move(turn);
    }
    if (!batch.turns().empty()) RETURN_IF_ERROR(Send(batch, first, all));
    return all;
  }

 private:
  absl::StatusOr<v1::Turn> Load(const ImportLine& line, bool with_notices) const {
    v1::Turn turn = line.turn;
    if (line.audio_path.empty()) return turn;
    const std::string path = folder_ / line.audio_path;
    absl::StatusOr<Clip> clip = with_notices ? ReadClipWithNotices(path) : ReadClip(path);
    RETURN_IF_ERROR(Within(LineName(line.number), clip.status()));
    *turn.mutable_audio() = std::move(clip->audio);
    turn.set_source_digest(std::move(clip->digest));
    return turn;
  }

  absl::Status Send(const v1::AddTurnsRequest& batch, size_t first,
                    v1::AddTurnsResponse& all) const {
    ShowProgress(absl::StrCat(batch.validate_only() ? "Checked " : "Stored ", first, " of ",
                              Count(std::ssize(lines_), "turn")));
    const absl::StatusOr<v1::AddTurnsResponse> reply = context_.client().AddTurns(batch);
    if (!reply.ok() && !batch.validate_only()) return Partway(first, reply.status());
    if (!reply.ok()) return Blame(batch, first, reply.status());
    if (context_.json()) all.mutable_records()->MergeFrom(reply->records());
    all.set_added_count(all.added_count() + reply->added_count());
    all.set_repeated_count(all.repeated_count() + reply->repeated_count());
    all.set_forgotten_count(all.forgotten_count() + reply->forgotten_count());
    all.set_refused_count(all.refused_count() + reply->refused_count());
    all.set_paused_count(all.paused_count() + reply->paused_count());
    *all.mutable_audio_duration() =
        ToProto(FromProto(all.audio_duration()) + FromProto(reply->audio_duration()));
    return absl::OkStatus();
  }

  // Names the line that made the daemon refuse a batch, if one did.
  absl::Status Blame(const v1::AddTurnsRequest& batch, size_t first,
                     const absl::Status& refusal) const {
    if (absl::IsUnavailable(refusal)) return refusal;
    v1::AddTurnsRequest one = batch;
    one.clear_turns();
    one.add_turns()->set_text("A valid turn, to see whether the request itself is at fault.");
    if (!context_.client().AddTurns(one).ok()) return refusal;
    for (int i = 0; i < batch.turns_size(); ++i) {
      *one.mutable_turns(0) = batch.turns(i);
      const absl::Status status = context_.client().AddTurns(one).status();
      if (status.ok()) continue;
      const std::string line = LineName(lines_[first + i].number);
      std::string_view cause = status.message();
      if (!absl::ConsumePrefix(&cause, "turns[0]")) return Within(line, status);
      return {status.code(), absl::StrCat(line, cause)};
    }
    return refusal;
  }

  const Context& context_;
  const std::vector<ImportLine>& lines_;
  const std::filesystem::path folder_;
};

std::string Summary(const v1::AddTurnsResponse& reply) {
  std::string summary = absl::StrCat("Imported ", Count(reply.added_count(), "turn"));
  if (reply.repeated_count() > 0) {
    absl::StrAppend(&summary, "; ", reply.repeated_count(), " stored before");
  }
  if (reply.forgotten_count() > 0) {
    absl::StrAppend(&summary, "; ", reply.forgotten_count(), " skipped as forgotten");
  }
  if (reply.refused_count() > 0) {
    absl::StrAppend(&summary, "; ", reply.refused_count(),
                    " not kept, by an opt-out or the policy");
  }
  if (reply.paused_count() > 0) {
    absl::StrAppend(&summary, "; ", reply.paused_count(), " skipped, from a pause");
  }
  return summary + ".";
}

absl::Status RunImport(Context& context) {
  const std::string path = context.arguments().Get("FILE");
  const std::string name = DisplayName(path);
  ASSIGN_OR_RETURN(const FileBytes bytes, OpenLines(path, kImportLineMegabytes));
  const absl::StatusOr<ImportFile> file = ParseImportFile(
      bytes.view(),
      context.arguments().Has("--timezone") ? std::optional(context.zone()) : std::nullopt);
  RETURN_IF_ERROR(Within(name, file.status()));
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  const Importer importer(context, *file, folder.empty() ? "." : folder);

  const absl::StatusOr<v1::AddTurnsResponse> checked = importer.Pass(/*validate_only=*/true);
  if (absl::IsUnavailable(checked.status())) return checked.status();
  RETURN_IF_ERROR(Within(name, checked.status()));
  if (!file->ignored_fields.empty()) {
    PrintNotice(
        absl::StrCat("ignoring unknown fields: ", absl::StrJoin(file->ignored_fields, ", ")));
  }
  if (context.arguments().Has("--check")) {
    return context.Print(*checked, absl::StrCat("Checked ", Count(std::ssize(file->lines), "turn"),
                                                ", and stored nothing."));
  }
  ASSIGN_OR_RETURN(const v1::AddTurnsResponse stored, importer.Pass(/*validate_only=*/false));
  return context.Print(stored, Summary(stored));
}

}  // namespace

Command ImportCommand() {
  return {"import",
          "Store a file of turns: text, audio or both",
          {{"--check", "", "Check the file, and store nothing"},
           {"--include-forgotten", "", "Store again what was forgotten"},
           {"FILE", "", "JSON Lines; - is standard input"}},
          RunImport,
          "One turn a line:\n"
          R"(  {"id": "t1", "session": "s1", "at": "2026-03-21T18:30:00Z", "text": "Hello"})"
          "\n\nA turn has text, audio (a path from the file's folder) or sounds (a list), and may\n"
          "have speaker, role, device, query and delivery (a list). The whole file is checked\n"
          "before any of it is stored, and a repeat stores nothing twice."};
}

}  // namespace earwitness::cli
