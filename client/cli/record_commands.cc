#include <unistd.h>

#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/output_file.h"
#include "client/cli/records.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

std::string Source(bool supplied, float score) {
  return supplied ? " (supplied)" : absl::StrFormat(" (%.2f)", score);
}

std::string ScoredLabels(const google::protobuf::RepeatedPtrField<v1::Label>& labels) {
  return absl::StrJoin(labels, "; ", [](std::string* out, const v1::Label& label) {
    absl::StrAppend(out, label.label(), Source(label.supplied(), label.score()));
  });
}

void PrintRecord(const v1::Record& record, absl::TimeZone zone) {
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](bool present, std::string name, std::string value) {
    if (present && !value.empty()) rows.push_back({std::move(name), std::move(value)});
  };
  const v1::Attribution& speaker = record.speaker();
  const v1::Prosody& prosody = record.prosody();
  add(true, "Record", record.id());
  add(true, "External id", record.external_id());
  add(true, "Session", record.session());
  add(true, "Device", record.device());
  add(true, "Captured",
      FormatTime(record.capture_time(), zone) +
          (record.captured_in_future() ? " (ahead of the daemon's clock)" : ""));
  add(true, "Received", FormatTime(record.receive_time(), zone));
  add(FromProto(record.duration()) > absl::ZeroDuration(), "Duration",
      FormatSpan(FromProto(record.duration())));
  add(true, "Speaker",
      Who(record) + (record.has_speaker() ? Source(speaker.supplied(), speaker.confidence()) : ""));
  add(!record.text().empty(), "Words",
      record.text() + Source(record.text_supplied(), record.text_confidence()));
  add(record.not_understood(), "Words", "not understood; they may not have been English");
  add(true, "Delivery", ScoredLabels(record.delivery()));
  add(true, "Sounds", ScoredLabels(record.sounds()));
  add(record.has_prosody(), "Prosody",
      absl::StrFormat("%.0f Hz, %.0f dB, %.1f syllables a second, %.0f%% pauses",
                      prosody.pitch_hz(), prosody.energy_db(), prosody.syllables_per_second(),
                      100 * prosody.pause_share()));
  add(record.query(), "Query", "yes, so it is no evidence");
  add(record.has_privacy(), "Private to", Audience(record));
  for (const auto& [key, value] :
       std::map<std::string, std::string>(record.metadata().begin(), record.metadata().end())) {
    add(true, "Metadata", absl::StrCat(key, "=", value));
  }
  add(record.has_audio(), "Audio", "kept");
  add(true, "Not kept", absl::StrJoin(record.not_kept(), ", ", [](std::string* out, int kind) {
        *out += EnumWords(v1::EvidenceKind_Name(kind), "EVIDENCE_KIND_");
      }));
  PrintTable({}, rows);
}

template <typename Request>
Request RequestFor(const Context& context) {
  auto request = RequestAs<Request>(context);
  request.set_id(context.arguments().Get("ID"));
  return request;
}

// All the pages, or one of `--limit`.
template <typename Request, typename Response>
absl::StatusOr<Response> ListInOrder(const Context& context,
                                     absl::StatusOr<Response> (Client::*list)(const Request&) const,
                                     Request request) {
  request.set_newest_first(context.arguments().Has("--newest-first"));
  ASSIGN_OR_RETURN(const int limit, context.Integer("--limit", 0, 1, 1000));
  if (limit == 0) return AllPages(context.client(), list, std::move(request));
  request.set_page_size(limit);
  return (context.client().*list)(request);
}

absl::Status RunRecords(Context& context) {
  auto request = RequestAs<v1::ListRecordsRequest>(context);
  ASSIGN_OR_RETURN(*request.mutable_filter(), ReadFilter(context));
  ASSIGN_OR_RETURN(const auto all, ListInOrder(context, &Client::ListRecords, request));
  return context.Print(all, [&] {
    PrintRecords(all.records(), context.zone());
    if (all.records().empty()) PrintLine("No records.");
  });
}

absl::Status RunShow(Context& context) {
  ASSIGN_OR_RETURN(const auto reply,
                   context.client().GetRecord(RequestFor<v1::GetRecordRequest>(context)));
  return context.Print(reply, [&] { PrintRecord(reply.record(), context.zone()); });
}

absl::Status RunCorrect(Context& context) {
  const Arguments& arguments = context.arguments();
  auto request = RequestAs<v1::UpdateRecordRequest>(context);
  v1::Record& record = *request.mutable_record();
  record.set_id(arguments.Get("ID"));
  record.set_text(arguments.Get("--text"));
  record.set_role(RoleNamed(arguments.Get("--role")));
  record.set_query(arguments.Get("--query") == "yes");
  for (const std::string& label : arguments.All("--delivery")) {
    if (label != "none") record.add_delivery()->set_label(label);
  }
  for (const std::string& label : arguments.All("--sound")) {
    if (label != "none") record.add_sounds()->set_label(label);
  }
  for (const std::string field : {"text", "role", "query", "delivery"}) {
    if (arguments.Has("--" + field)) request.mutable_update_mask()->add_paths(field);
  }
  if (arguments.Has("--sound")) request.mutable_update_mask()->add_paths("sounds");
  if (arguments.Has("--speaker")) {
    return absl::InvalidArgumentError("`earwitness speakers reassign` changes a record's speaker");
  }
  if (!request.has_update_mask()) {
    return absl::InvalidArgumentError("give --text, --role, --delivery, --sound or --query");
  }
  ASSIGN_OR_RETURN(const auto reply, context.client().UpdateRecord(request));
  return context.Print(reply, [&] { PrintRecord(reply.record(), context.zone()); });
}

absl::Status RunAudio(Context& context) {
  const std::string path = context.arguments().Get("--output", "-");
  if (path == "-" && !context.json() && isatty(STDOUT_FILENO) != 0) {
    return absl::InvalidArgumentError("pipe the audio to a player, or add --output FILE");
  }
  ASSIGN_OR_RETURN(const auto reply,
                   context.client().GetRecordAudio(RequestFor<v1::GetRecordAudioRequest>(context)));
  if (path == "-" && context.json()) return context.Print(reply, "");
  return WriteOutput(path, [&](std::ostream& out) {
    out << reply.audio().content().data();
    return absl::OkStatus();
  });
}

void PrintSessions(const std::vector<v1::Session>& sessions, absl::TimeZone zone) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(sessions.size());
  for (const v1::Session& session : sessions) {
    rows.push_back({session.id(), FormatTime(session.start_time(), zone),
                    FormatSpan(FromProto(session.end_time()) - FromProto(session.start_time())),
                    absl::StrCat(session.record_count())});
  }
  PrintTable({"SESSION", "START", "LENGTH", "RECORDS"}, rows);
  if (rows.empty()) PrintLine("No sessions.");
}

absl::Status RunSessions(Context& context) {
  if (context.arguments().Has("ID")) {
    ASSIGN_OR_RETURN(const auto reply,
                     context.client().GetSession(RequestFor<v1::GetSessionRequest>(context)));
    return context.Print(reply, [&] { PrintSessions({reply.session()}, context.zone()); });
  }
  const auto request = RequestAs<v1::ListSessionsRequest>(context);
  ASSIGN_OR_RETURN(const auto all, ListInOrder(context, &Client::ListSessions, request));
  return context.Print(
      all, [&] { PrintSessions({all.sessions().begin(), all.sessions().end()}, context.zone()); });
}

absl::StatusOr<v1::ForgetTarget> ReadTarget(const Context& context) {
  const Arguments& arguments = context.arguments();
  // A script's unset variable must not widen what is forgotten.
  for (const std::string_view key : {"--record", "--session", "--speaker", "--topic"}) {
    for (const std::string& value : arguments.All(key)) {
      if (value.empty()) return absl::InvalidArgumentError(absl::StrCat(key, " is empty"));
    }
  }
  v1::ForgetTarget target;
  for (const std::string& id : arguments.All("--record")) target.add_record_ids(id);
  target.set_session(arguments.Get("--session"));
  target.set_speaker(arguments.Get("--speaker"));
  target.set_topic(arguments.Get("--topic"));
  if (arguments.Has("--since") || arguments.Has("--until")) {
    ASSIGN_OR_RETURN(*target.mutable_captured(), ReadTimeRange(context));
  }
  target.set_everything(target.ByteSizeLong() == 0);
  return target;
}

void PrintPreview(const v1::ForgetResponse& preview, absl::TimeZone zone) {
  PrintRecords(preview.records(), zone);
  if (preview.record_count() > preview.records_size()) {
    PrintLine(absl::StrCat("... and ", preview.record_count() - preview.records_size(), " more."));
  }
}

// A topic is a judgement, so its preview holds every page. Any other holds the first.
absl::StatusOr<v1::ForgetResponse> FetchPreview(Context& context, v1::ForgetRequest request) {
  ASSIGN_OR_RETURN(v1::ForgetResponse preview, context.client().Forget(request));
  if (request.target().topic().empty() || context.arguments().Has("--yes")) return preview;
  request.set_page_size(1000);
  while (!preview.next_page_token().empty()) {
    request.set_page_token(preview.next_page_token());
    ASSIGN_OR_RETURN(const v1::ForgetResponse page, context.client().Forget(request));
    preview.mutable_records()->MergeFrom(page.records());
    preview.set_next_page_token(page.next_page_token());
  }
  return preview;
}

absl::Status RunForget(Context& context) {
  const Arguments& arguments = context.arguments();
  auto request = RequestAs<v1::ForgetRequest>(context);
  ASSIGN_OR_RETURN(*request.mutable_target(), ReadTarget(context));
  request.set_confirmation(arguments.Get("--confirm"));
  if (request.confirmation().empty()) {
    ASSIGN_OR_RETURN(const v1::ForgetResponse preview, FetchPreview(context, request));
    std::string what = Count(preview.record_count(), "record");
    if (request.target().everything()) {
      what = absl::StrCat("ALL of the space \"", context.space(), "\": ", what,
                          ", its voices and its sounds");
    }
    if (!arguments.Has("--yes")) {
      RETURN_IF_ERROR(context.Print(preview, [&] { PrintPreview(preview, context.zone()); }));
      if (context.json() || !CanConfirm()) {
        PrintNotice(absl::StrCat("nothing was forgotten; add --yes to forget ", what));
        return absl::OkStatus();
      }
      RETURN_IF_ERROR(context.RequireConsent(absl::StrCat("Forget ", what, "?")));
    }
    request.set_confirmation(preview.confirmation());
  }
  ASSIGN_OR_RETURN(const v1::ForgetResponse reply, context.client().Forget(request));
  return context.Print(reply, absl::StrCat("Forgot ", Count(reply.record_count(), "record"), "."));
}

constexpr Option kNewestFirst = {"--newest-first", "", "Start with the latest"};
constexpr Option kListLimit = {"--limit", "N", "List only this many, up to 1000"};

}  // namespace

Command RecordsCommand() {
  constexpr Option kId = {"ID", "", "The record"};
  return {.name = "records",
          .help = "List records, oldest first; show or correct one",
          .options = WithFilterOptions(
              {{"--external-id", "ID...", "Only this imported turn"}, kNewestFirst, kListLimit}),
          .run = RunRecords,
          .subcommands = {
              {"show", "Show all that is known of a record", {kId, kAsker}, RunShow},
              {"correct",
               "Correct a record",
               {kId,
                {"--text", "TEXT", "The words"},
                {"--role", "person|assistant|media", "Whose words they are"},
                {"--delivery", "LABEL...", "How it sounded, or none"},
                {"--sound", "LABEL...", "What was audible, or none"},
                {"--query", "yes|no", "Whether it is a query to the memory, and so no evidence"},
                kAsker},
               RunCorrect,
               "`earwitness speakers reassign` changes the speaker."},
              {"audio",
               "Fetch a record's audio as Ogg Opus, where policy keeps it",
               {kId, {"--output", "FILE", "Where to write it (default: standard output)"}, kAsker},
               RunAudio}}};
}

Command SessionsCommand() {
  return {"sessions",
          "List conversations, oldest first",
          {{"[ID]", "", "Only this one"}, kNewestFirst, kListLimit, kAsker},
          RunSessions};
}

Command ForgetCommand() {
  return {
      "forget",
      "Forget records, or with no selector the whole space",
      {{"--record", "ID...", "This record"},
       {"--session", "ID", "This conversation"},
       {"--speaker", "NAME", "This speaker's records; on its own, their voice too"},
       {"--topic", "TEXT", "The records about this"},
       {"--since", "TIME", "From this time on"},
       {"--until", "TIME", "Before this time"},
       kAsker,
       {"--yes", "", "Do it without asking"},
       {"--confirm", "CODE", "Forget just what the --json preview with this confirmation showed"}},
      RunForget,
      "Selectors narrow one another. It shows a preview and asks; where it cannot ask, it only\n"
      "previews. `earwitness purge` then removes the bytes from disk at once."};
}

}  // namespace earwitness::cli
