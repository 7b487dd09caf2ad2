#include <unistd.h>

#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/json_lines.h"
#include "client/cli/output_file.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/file_bytes.h"

namespace earwitness::cli {
namespace {

constexpr int kBatchItems = 500;
constexpr size_t kRestoreBatchBytes = 2 << 20;
constexpr int kItemsPerProgress = 500;

absl::Status RunExport(Context& context) {
  const Arguments& arguments = context.arguments();
  v1::ExportRequest request;
  request.set_space(context.space());
  request.set_speaker(arguments.Get("--speaker"));
  if (arguments.Has("--speaker") && request.speaker().empty()) {
    return absl::InvalidArgumentError("--speaker is empty");
  }
  // The daemon exports a space that does not exist as an empty one.
  v1::GetSpaceRequest exists;
  exists.set_space(request.space());
  RETURN_IF_ERROR(context.client().GetSpace(exists).status());
  const std::string path = arguments.Get("--output", "-");
  const bool on_screen = path == "-" && isatty(STDOUT_FILENO) != 0;
  return WriteOutput(path, [&](std::ostream& out) {
    int64_t items = 0;
    return context.client().Export(request, [&](const v1::ExportItem& item) -> absl::Status {
      ASSIGN_OR_RETURN(const std::string line, ToJson(item, /*whole=*/false));
      if (!(out << line << '\n')) return absl::DataLossError("cannot write the export");
      if (++items % kItemsPerProgress == 0 && !on_screen) {
        ShowProgress(absl::StrCat("Exported ", Count(items, "item")));
      }
      return absl::OkStatus();
    });
  });
}

absl::StatusOr<v1::ExportItem> ReadItem(const std::vector<Line>& lines, size_t index) {
  v1::ExportItem item;
  RETURN_IF_ERROR(Within("it is not an item of an export", FromJson(lines[index].text, item)));
  if (item.item_case() == v1::ExportItem::ITEM_NOT_SET) {
    return absl::InvalidArgumentError("the item is empty");
  }
  if (item.has_space() != (index == 0)) {
    return absl::InvalidArgumentError("an export has its space on its first line, and only there");
  }
  if (item.has_end() != (index + 1 == lines.size())) {
    return absl::InvalidArgumentError(item.has_end()
                                          ? "more lines follow the export's end"
                                          : "the export was cut off here: it has no end");
  }
  if (item.has_end() && std::cmp_not_equal(item.end().item_count(), index)) {
    return absl::InvalidArgumentError(absl::StrCat("the export had ", item.end().item_count(),
                                                   " items, but the file holds ", index));
  }
  return item;
}

// Sends every line once. The lines are parsed again on each pass, so that memory stays bounded.
absl::StatusOr<v1::RestoreResponse> RestorePass(const Context& context,
                                                const std::vector<Line>& lines,
                                                bool validate_only) {
  v1::RestoreRequest batch;
  batch.set_space(context.space());
  batch.set_include_forgotten(context.arguments().Has("--include-forgotten"));
  batch.set_validate_only(validate_only);
  v1::RestoreResponse all;
  size_t bytes = 0;
  const auto send = [&](size_t end) -> absl::Status {
    const size_t first = end - batch.items_size();
    ShowProgress(absl::StrCat(validate_only ? "Checked " : "Restored ", first, " of ",
                              Count(std::ssize(lines), "item")));
    const absl::StatusOr<v1::RestoreResponse> reply = context.client().Restore(batch);
    if (absl::IsInvalidArgument(reply.status())) {
      return Within(absl::StrCat("lines ", lines[first].number, " to ", lines[end - 1].number),
                    reply.status());
    }
    if (!reply.ok()) return validate_only ? reply.status() : Partway(first, reply.status());
    all.set_added_count(all.added_count() + reply->added_count());
    all.set_repeated_count(all.repeated_count() + reply->repeated_count());
    all.set_forgotten_count(all.forgotten_count() + reply->forgotten_count());
    batch.clear_items();
    bytes = 0;
    return absl::OkStatus();
  };
  for (size_t i = 0; i < lines.size(); ++i) {
    absl::StatusOr<v1::ExportItem> item = ReadItem(lines, i);
    RETURN_IF_ERROR(Within(LineName(lines[i].number), item.status()));
    const size_t size = item->ByteSizeLong();
    if (bytes > 0 && (batch.items_size() == kBatchItems || bytes + size > kRestoreBatchBytes)) {
      RETURN_IF_ERROR(send(i));
    }
    bytes += size;
    *batch.add_items() = *std::move(item);
  }
  RETURN_IF_ERROR(send(lines.size()));
  return all;
}

absl::Status RunRestore(Context& context) {
  constexpr size_t kRestoreLineMegabytes = 64;
  const std::string path = context.arguments().Get("FILE");
  const std::string name = DisplayName(path);
  ASSIGN_OR_RETURN(const FileBytes file, OpenLines(path, kRestoreLineMegabytes));
  const absl::StatusOr<std::vector<Line>> lines = SplitLines(file.view(), kRestoreLineMegabytes);
  RETURN_IF_ERROR(Within(name, lines.status()));
  if (lines->empty()) return absl::InvalidArgumentError(absl::StrCat(name, " is empty"));
  const auto checked = RestorePass(context, *lines, /*validate_only=*/true);
  if (absl::IsUnavailable(checked.status())) return checked.status();
  RETURN_IF_ERROR(Within(name, checked.status()));
  if (context.arguments().Has("--check")) {
    return context.Print(*checked, "The export is whole. Nothing was stored.");
  }
  ASSIGN_OR_RETURN(const auto all, RestorePass(context, *lines, /*validate_only=*/false));
  return context.Print(
      all, absl::StrCat("Restored ", Count(all.added_count(), "record"), " into ", context.space(),
                        "; ", all.repeated_count(), " stored before, ", all.forgotten_count(),
                        " skipped as forgotten."));
}

}  // namespace

Command ExportCommand() {
  return {"export",
          "Write out everything about the space or a person, as JSON Lines",
          {{"--speaker", "NAME", "Only this person and their records"},
           {"--output", "FILE", "Where to write it (default: standard output)"}},
          RunExport,
          "An export holds transcripts and voiceprints, and forgetting does not reach it."};
}

Command RestoreCommand() {
  return {
      "restore",
      "Bring an export back, into the space of --space",
      {{"--check", "", "Check the file, and store nothing"},
       {"--include-forgotten", "", "Store again what was forgotten"},
       {"FILE", "", "What `earwitness export` wrote; - is standard input"}},
      RunRestore,
      "The whole file is checked before any of it is stored, and a repeat stores nothing twice."};
}

}  // namespace earwitness::cli
