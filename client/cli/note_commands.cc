// Typed notes, who may see them, and what an assistant is told of them.

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/records.h"
#include "client/cli/terminal.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

constexpr int kLargestContext = 32000;
constexpr Option kWith = {"--with", "NAME...", "Let this person see it too"};

v1::Privacy ReadPrivacy(const Arguments& arguments) {
  v1::Privacy privacy;
  for (const std::string& person : arguments.All("--with")) privacy.add_people(person);
  return privacy;
}

absl::Status RunRemember(Context& context) {
  const Arguments& arguments = context.arguments();
  v1::AddTurnsRequest request;
  request.set_space(context.space());
  request.set_time_zone(context.zone_name());
  request.set_despite_pause(true);
  v1::Turn& turn = *request.add_turns();
  turn.set_text(absl::StrJoin(arguments.All("TEXT"), " "));
  if (absl::StripAsciiWhitespace(turn.text()).empty()) {
    return absl::InvalidArgumentError("the note is empty; give the words to remember");
  }
  turn.set_speaker(arguments.Get("--as"));
  turn.set_session(arguments.Get("--session"));
  ASSIGN_OR_RETURN(*turn.mutable_metadata(), ReadMetadata(arguments));
  if (arguments.Has("--private") || arguments.Has("--with")) {
    *turn.mutable_privacy() = ReadPrivacy(arguments);
  }
  if (arguments.Has("--at")) {
    ASSIGN_OR_RETURN(const absl::Time at, context.Time("--at"));
    *turn.mutable_capture_time() = ToProto(at);
  }
  const absl::StatusOr<v1::AddTurnsResponse> reply = context.client().AddTurns(request);
  if (!reply.ok()) {
    return {reply.status().code(), absl::StripPrefix(reply.status().message(), "turns[0]: ")};
  }
  if (reply->forgotten_count() > 0) {
    return absl::FailedPreconditionError("nothing was kept, since that time has been forgotten");
  }
  if (reply->refused_count() > 0 || (reply->records().empty() && reply->added_count() == 0)) {
    return absl::FailedPreconditionError(
        "nothing was kept, by the space's policy or because the speaker has opted out");
  }
  if (reply->records().empty()) return context.Print(*reply, "Remembered.");
  const v1::Record& record = reply->records(0);
  return context.Print(
      *reply,
      absl::StrCat("Remembered, as record ", record.id(), ".",
                   record.has_privacy() ? " Only " + Audience(record) + " can see it." : ""));
}

absl::Status RunPrivate(Context& context) {
  const Arguments& arguments = context.arguments();
  const bool undo = arguments.Has("--undo");
  if (undo && arguments.Has("--with")) return absl::InvalidArgumentError("--undo takes no --with");
  auto request = RequestAs<v1::UpdateRecordRequest>(context);
  request.mutable_record()->set_id(arguments.Get("RECORD"));
  if (!undo) *request.mutable_record()->mutable_privacy() = ReadPrivacy(arguments);
  request.mutable_update_mask()->add_paths("privacy");
  const absl::StatusOr<v1::UpdateRecordResponse> reply = context.client().UpdateRecord(request);
  if (reply.status().message().starts_with("there is no record")) {
    return absl::NotFoundError(absl::StrCat(
        reply.status().message(), "; if it is private already, add --as and someone who sees it"));
  }
  RETURN_IF_ERROR(reply.status());
  return context.Print(
      *reply, undo ? "Everyone can see it." : "Only " + Audience(reply->record()) + " can see it.");
}

void PrintContext(const v1::GetContextResponse& reply, absl::TimeZone zone) {
  const std::pair<std::string, const google::protobuf::RepeatedPtrField<v1::Record>*> parts[] = {
      {"About " + reply.asker().display_name(), &reply.profile()},
      {"Lists", &reply.lists()},
      {"Coming up", &reply.upcoming()},
      {"The last conversation", &reply.last_conversation()}};
  bool printed = false;
  for (const auto& [title, records] : parts) {
    if (records->empty()) continue;
    if (std::exchange(printed, true)) PrintLine("");
    PrintLine(title);
    std::vector<std::vector<std::string>> rows;
    for (const v1::Record& record : *records) {
      rows.push_back({FormatTime(record.capture_time(), zone), Who(record), WhatWasHeard(record)});
    }
    PrintTable({}, rows, "  ");
  }
  if (!printed) PrintLine("There is nothing to tell.");
}

absl::Status RunContext(Context& context) {
  const Arguments& arguments = context.arguments();
  auto request = RequestAs<v1::GetContextRequest>(context);
  if (arguments.Has("--now")) {
    ASSIGN_OR_RETURN(const absl::Time now, context.Time("--now"));
    *request.mutable_now() = ToProto(now);
  }
  ASSIGN_OR_RETURN(const int tokens, context.Integer("--prompt", 0, 1, kLargestContext));
  request.set_prompt_token_budget(tokens);
  ASSIGN_OR_RETURN(const v1::GetContextResponse reply, context.client().GetContext(request));
  if (!request.asker().empty() && !reply.has_asker()) {
    PrintNotice(absl::StrCat("no speaker is called \"", request.asker(), "\""));
  }
  return context.Print(reply, [&] {
    if (tokens == 0) return PrintContext(reply, context.zone());
    for (const auto line : absl::StrSplit(reply.prompt_block(), '\n', absl::SkipEmpty())) {
      PrintLine(line);
    }
  });
}

}  // namespace

Command RememberCommand() {
  return {"remember",
          "Store a typed note",
          {{"--as", "NAME", "Whose words they are (default: the space's owner, if it has one)"},
           {"--private", "", "Keep it from everyone else who asks"},
           kWith,
           {"--at", "TIME", "When it was said (default: now)"},
           {"--session", "ID", "The conversation"},
           {"--metadata", "KEY=VALUE...", "A label of your own, to filter by"},
           {"TEXT...", "", "The note, in English"}},
          RunRemember,
          "  earwitness remember --as Anna \"My haircut is on Friday at four.\"\n"
          "  earwitness remember --as Anna --private --with Ben \"Mia's present is in the loft.\""};
}

Command PrivateCommand() {
  return {"private",
          "Keep a record from everyone but its speaker",
          {{"RECORD", "", "The record's id"},
           kWith,
           {"--undo", "", "Let everyone see it again"},
           kAsker},
          RunPrivate,
          "This is discretion and not security: whoever has this command can ask --as anyone."};
}

Command ContextCommand() {
  return {"context",
          "Show what an assistant should know as a conversation starts",
          {{"--as", "NAME", "Whom it is with (default: the space's owner, if it has one)"},
           {"--now", "TIME", "What is coming up counts from this (default: now)"},
           {"--prompt", "TOKENS", "Print a block for an LLM's prompt, this long at most"}},
          RunContext};
}

}  // namespace earwitness::cli
