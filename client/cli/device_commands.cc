// What is listening now: the microphones, their new records, and pausing them.

#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/records.h"
#include "client/cli/terminal.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

constexpr absl::Duration kWatchRetry = absl::Milliseconds(500);

std::string PauseSentence(const google::protobuf::Timestamp& until, absl::TimeZone zone) {
  return absl::StrCat("Listening is paused until ", FormatTime(until, zone), ".");
}

absl::Status RunDevices(Context& context) {
  ASSIGN_OR_RETURN(const auto reply,
                   context.client().ListDevices(RequestAs<v1::ListDevicesRequest>(context)));
  return context.Print(reply, [&] {
    PrintDevices(reply, context.zone());
    if (reply.devices().empty()) PrintLine("No devices.");
  });
}

absl::Status RunWatch(Context& context) {
  auto request = RequestAs<v1::WatchRequest>(context);
  ASSIGN_OR_RETURN(*request.mutable_filter(), ReadFilter(context));
  bool connected = false;
  const auto print = [&](const v1::WatchResponse& news) {
    if (!std::exchange(connected, true)) PrintNotice("watching; Ctrl-C ends it");
    request.set_cursor(news.cursor());
    for (const v1::Record& record : news.records()) {
      RETURN_IF_ERROR(context.Print(record, RecordLine(record, context.zone())));
    }
    return std::cout.flush() ? absl::OkStatus()
                             : absl::DataLossError("cannot write to standard output");
  };
  while (true) {
    absl::Status status = context.client().Watch(request, print);
    if (!absl::IsUnavailable(status) || request.cursor().empty()) return status;
    if (std::exchange(connected, false)) PrintNotice("the daemon is away; waiting for it");
    absl::SleepFor(kWatchRetry);
  }
}

absl::Status SetPause(const Context& context, absl::Duration length) {
  v1::PauseListeningRequest request;
  request.set_space(context.space());
  request.set_time_zone(context.zone_name());
  *request.mutable_duration() = ToProto(length);
  ASSIGN_OR_RETURN(const auto reply, context.client().PauseListening(request));
  return context.Print(reply, reply.has_paused_until_time()
                                  ? PauseSentence(reply.paused_until_time(), context.zone())
                                  : "Listening is on.");
}

absl::Status RunPause(Context& context) {
  // Whoever types `pause 30` does not mean seconds.
  if (const std::string given = context.arguments().Get("SPAN");
      !given.empty() && absl::ascii_isdigit(given.back())) {
    return absl::InvalidArgumentError(
        absl::StrCat("\"", given, "\" needs a unit; write it like 30m, 2h or 1d"));
  }
  ASSIGN_OR_RETURN(const absl::Duration length, context.Span("SPAN", absl::Hours(1)));
  return SetPause(context, length);
}

absl::Status RunResume(Context& context) { return SetPause(context, absl::ZeroDuration()); }

}  // namespace

void PrintDevices(const v1::ListDevicesResponse& reply, absl::TimeZone zone) {
  std::vector<std::vector<std::string>> rows;
  for (const v1::Device& device : reply.devices()) {
    std::string listening;
    if (device.has_last_listening_time()) {
      listening = "until " + FormatTime(device.last_listening_time(), zone);
    }
    if (device.connected()) listening = reply.has_paused_until_time() ? "paused" : "now";
    rows.push_back(
        {device.name().empty() ? "(unnamed)" : device.name(), listening,
         absl::StrCat(device.record_count()),
         device.has_last_record_time() ? FormatTime(device.last_record_time(), zone) : ""});
  }
  PrintTable({"DEVICE", "LISTENING", "RECORDS", "LAST RECORD"}, rows);
  if (reply.has_paused_until_time()) PrintLine(PauseSentence(reply.paused_until_time(), zone));
}

Command DevicesCommand() {
  return {"devices", "List the microphones, and when each last listened", {kAsker}, RunDevices};
}

Command WatchCommand() {
  return {"watch", "Print each new record as it is stored", WithFilterOptions({}), RunWatch,
          "If the daemon restarts, it waits, and misses nothing."};
}

Command PauseCommand() {
  return {"pause",
          "Keep nothing that the microphones hear for a while",
          {{"[SPAN]", "", "How long, such as 30m or 2d (default 1h)"}},
          RunPause,
          "Assistants still get transcripts, and `earwitness remember` still stores a note."};
}

Command ResumeCommand() { return {"resume", "End a pause", {}, RunResume}; }

}  // namespace earwitness::cli
