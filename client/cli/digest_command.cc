#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/records.h"
#include "client/cli/terminal.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

void PrintDigestList(const Context& context, std::string_view heading,
                     const google::protobuf::RepeatedPtrField<v1::Record>& records) {
  if (records.empty()) return;
  std::vector<std::vector<std::string>> rows;
  for (const v1::Record& record : records) {
    rows.push_back(
        {FormatTime(record.capture_time(), context.zone()), Who(record), WhatWasHeard(record)});
  }
  PrintLine(heading);
  PrintTable({}, rows, "  ");
}

absl::Status RunDigest(Context& context) {
  const Arguments& arguments = context.arguments();
  v1::DigestRequest request;
  request.set_space(context.space());
  request.set_asker(arguments.Get("--as"));
  ASSIGN_OR_RETURN(*request.mutable_period(), ReadTimeRange(context));
  if (arguments.Has("--now")) {
    ASSIGN_OR_RETURN(const absl::Time now, context.Time("--now"));
    *request.mutable_now() = ToProto(now);
  }
  ASSIGN_OR_RETURN(const int limit, context.Integer("--limit", 0, 1, 50));
  request.set_limit(limit);
  ASSIGN_OR_RETURN(const v1::DigestResponse reply, context.client().Digest(request));
  return context.Print(reply, [&] {
    PrintDigestList(context, "Said", reply.said());
    PrintDigestList(context, "Planned", reply.planned());
    if (reply.said().empty() && reply.planned().empty()) PrintLine(reply.text());
  });
}

}  // namespace

Command DigestCommand() {
  return {"digest",
          "Show the turns that matter in a period, and what is planned for it",
          {{"--since", "TIME", "The start of the period (default: the start of today)"},
           {"--until", "TIME", "Its end (default: the end of today)"},
           {"--as", "NAME", "Whom it is for"},
           {"--now", "TIME", "What \"today\" counts from (default: now)"},
           {"--limit", "N", "The most turns in each list (default 8)"}},
          RunDigest,
          "  earwitness digest\n"
          "  earwitness digest --since \"3d ago\" --as Anna"};
}

}  // namespace earwitness::cli
