#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/records.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

constexpr absl::Duration kStatusTimeout = absl::Seconds(10);
constexpr absl::Duration kStatusPause = absl::Milliseconds(100);

absl::Status RunStatus(Context& context) {
  ASSIGN_OR_RETURN(const absl::Duration wait, context.Span("--wait", absl::ZeroDuration()));
  ASSIGN_OR_RETURN(const absl::Duration timeout, context.Span("--timeout", kStatusTimeout));
  const absl::Time deadline = absl::Now() + wait;
  const Client client = context.client().WithTimeout(timeout);
  absl::StatusOr<v1::GetStatusResponse> reply = client.GetStatus({});
  while (absl::IsUnavailable(reply.status()) && absl::Now() < deadline) {
    absl::SleepFor(kStatusPause);
    reply = client.GetStatus({});
  }
  RETURN_IF_ERROR(reply.status());
  return context.Print(*reply, [&] {
    std::vector<std::vector<std::string>> rows = {
        {reply->damage().empty() ? "Serving" : "DAMAGED", context.client_options().address},
        {"Version", reply->version()},
        {"Profile", absl::StrCat(reply->profile(), ", ", Count(reply->workers(), "worker"))},
        {"Model pack", reply->pack()},
        {"Up for", FormatSpan(FromProto(reply->uptime()))},
        {"Memory", absl::StrCat(FormatSize(reply->resident_bytes()), ", with ",
                                Count(reply->loaded_spaces(), "space"), " loaded")},
        {"Disk", FormatSize(reply->disk_bytes()) + (reply->encrypted() ? ", encrypted" : "")},
        {"Work", absl::StrCat(Count(reply->open_streams(), "stream"), " open, ",
                              Count(reply->queued_tasks(), "task"), " queued, ",
                              Count(reply->shed_calls(), "call"), " shed")}};
    if (const int waiting = reply->waiting_second_opinions(); waiting > 0) {
      rows.push_back({"For idle time", Count(waiting, "utterance") + " to hear again"});
    }
    if (reply->has_last_backup_time()) {
      const absl::Duration age = absl::Now() - FromProto(reply->last_backup_time());
      rows.push_back({"Last backup", FormatSpan(std::max(age, absl::ZeroDuration())) + " ago"});
    }
    if (!reply->backup_failure().empty())
      rows.push_back({"Backup failed", reply->backup_failure()});
    for (const std::string& damage : reply->damage()) rows.push_back({"Damage", damage});
    if (!reply->llm_url().empty()) {
      rows.push_back({"LLM", absl::StrCat(reply->llm_model(), " at ", reply->llm_url(),
                                          " is sent questions, and the turns that bear on them")});
    }
    for (const std::string& notice : reply->notices()) rows.push_back({"Notice", notice});
    PrintTable({}, rows);
    // The daemon is serving even if this token may not read the space.
    const auto devices = client.ListDevices(RequestAs<v1::ListDevicesRequest>(context));
    if (!devices.ok() || (devices->devices().empty() && !devices->has_paused_until_time())) return;
    PrintLine("");
    PrintDevices(*devices, context.zone());
  });
}

absl::Status RunListTokens(Context& context) {
  ASSIGN_OR_RETURN(const auto all,
                   AllPages(context.client(), &Client::ListTokens, v1::ListTokensRequest()));
  return context.Print(all, [&] {
    const auto scope_name = [](std::string* out, int scope) {
      *out += absl::StrReplaceAll(EnumWords(v1::Scope_Name(scope), "SCOPE_"), {{" ", "-"}});
    };
    std::vector<std::vector<std::string>> rows;
    for (const v1::Token& token : all.tokens()) {
      rows.push_back(
          {token.id(), absl::StrJoin(token.spaces(), ", "),
           absl::StrJoin(token.scopes(), ", ", scope_name), token.speaker(),
           FormatTime(token.create_time(), context.zone()),
           token.has_expire_time() ? FormatTime(token.expire_time(), context.zone()) : "",
           token.description()});
    }
    PrintTable({"TOKEN", "SPACES", "SCOPES", "SPEAKER", "CREATED", "EXPIRES", "DESCRIPTION"}, rows);
    if (rows.empty()) PrintLine("No tokens.");
  });
}

absl::Status RunCreateToken(Context& context) {
  const Arguments& arguments = context.arguments();
  if (!arguments.Has("--scope")) {
    return absl::InvalidArgumentError("give --scope: write, read, read-delivery, forget or admin");
  }
  if (arguments.Has("--speaker") && arguments.Get("--speaker").empty()) {
    return absl::InvalidArgumentError("--speaker is empty");
  }
  v1::CreateTokenRequest request;
  v1::Token& token = *request.mutable_token();
  token.set_description(arguments.Get("DESCRIPTION"));
  token.set_speaker(arguments.Get("--speaker"));
  if (arguments.Has("--expires")) {
    ASSIGN_OR_RETURN(const absl::Duration life, context.Span("--expires", absl::ZeroDuration()));
    *token.mutable_expire_time() = ToProto(absl::Now() + life);
  }
  for (const std::string& space : arguments.All("--for")) token.add_spaces(space);
  if (token.spaces().empty()) token.add_spaces(context.space());
  for (const std::string& name : arguments.All("--scope")) {
    v1::Scope scope = v1::SCOPE_UNSPECIFIED;
    if (v1::Scope_Parse("SCOPE_" + absl::StrReplaceAll(absl::AsciiStrToUpper(name), {{"-", "_"}}),
                        &scope)) {
      token.add_scopes(scope);
    }
  }
  ASSIGN_OR_RETURN(const auto reply, context.client().CreateToken(request));
  return context.Print(reply, [&] {
    PrintNotice(absl::StrCat("made token ", reply.token().id(), "; its secret is shown only now"));
    PrintLine(reply.secret());
  });
}

absl::Status RunRevokeToken(Context& context) {
  v1::RevokeTokenRequest request;
  request.set_id(context.arguments().Get("ID"));
  ASSIGN_OR_RETURN(const auto reply, context.client().RevokeToken(request));
  return context.Print(reply, absl::StrCat("Revoked ", request.id(), "."));
}

absl::Status RunPurge(Context& context) {
  ShowProgress("Rewriting the store");
  ASSIGN_OR_RETURN(const auto reply, context.client().Purge({}));
  return context.Print(reply, "What was forgotten or had expired is gone from the store's files.");
}

absl::Status RunBackup(Context& context) {
  std::error_code error;
  v1::BackupRequest request;
  request.set_directory(std::filesystem::absolute(context.arguments().Get("DIR"), error).string());
  ShowProgress("Copying the store");
  ASSIGN_OR_RETURN(const auto reply, context.client().Backup(request));
  return context.Print(reply, absl::StrCat("Backed up ", FormatSize(reply.size_bytes()), " to ",
                                           request.directory(), "."));
}

}  // namespace

Command StatusCommand() {
  return {"status",
          "Report on the daemon; exits 0 once it is serving",
          {{"--wait", "SPAN", "Keep trying for this long, such as 30s"}},
          RunStatus};
}

Command TokensCommand() {
  return {.name = "tokens",
          .help = "List the bearer tokens; create or revoke one",
          .run = RunListTokens,
          .subcommands = {
              {"list", "List the tokens", {}, RunListTokens},
              {"create",
               "Make a token, and print its secret",
               {{"--scope", "write|read|read-delivery|forget|admin...", "What it may do"},
                {"--for", "SPACE...", "A space, TENANT/* or * (default: that of --space)"},
                {"--speaker", "NAME", "Limit it to this person's records"},
                {"--expires", "SPAN", "Refuse it after this long, such as 12h or 90d"},
                {"[DESCRIPTION]", "", "What it is for"}},
               RunCreateToken,
               "  earwitness tokens create --scope write \"kitchen microphone\" > kitchen.token\n"
               "  earwitness tokens create --scope admin --for 'acme/*' \"Acme's backend\""},
              {"revoke",
               "Revoke a token, and end its streams",
               {{"ID", "", "The token's id"}},
               RunRevokeToken}}};
}

Command PurgeCommand() {
  return {"purge", "Remove the bytes of all that was forgotten from disk, now", {}, RunPurge};
}

Command BackupCommand() {
  return {"backup",
          "Copy the whole store while the daemon serves",
          {{"DIR", "", "A new folder, on the daemon's machine"}},
          RunBackup,
          "To restore, start earwitnessd with the folder as its --data-dir."};
}

}  // namespace earwitness::cli
