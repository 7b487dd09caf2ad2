#include <algorithm>
#include <cmath>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/load_report.h"
#include "client/cli/stop_signal.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/opus_encoder.h"

namespace earwitness::cli {
namespace {

constexpr int kMostStreams = 2000;

absl::StatusOr<std::map<std::string, double>> ParseMix(std::string_view text) {
  const std::vector<std::string> names = load::CallNames();
  std::map<std::string, double> mix;
  for (const std::string_view part : absl::StrSplit(text, ',')) {
    const std::pair<std::string, std::string> call = absl::StrSplit(part, absl::MaxSplits('=', 1));
    double weight = 1;
    if (std::ranges::find(names, call.first) == names.end() ||
        (!call.second.empty() && !absl::SimpleAtod(call.second, &weight)) ||
        !std::isfinite(weight) || weight < 0) {
      return absl::InvalidArgumentError(absl::StrCat("--mix has \"", part,
                                                     "\"; write NAME=WEIGHT, ", "with a name from ",
                                                     absl::StrJoin(names, ", ")));
    }
    if (weight > 0) mix[call.first] = weight;
  }
  if (mix.empty()) return absl::InvalidArgumentError("--mix needs a weight above 0");
  return mix;
}

absl::Status Check(const load::Options& options) {
  const bool backend = options.scenario == load::Scenario::kBackend;
  if (options.chunk < kOpusPacketDuration || options.chunk > absl::Seconds(1)) {
    return absl::InvalidArgumentError("--chunk must be from 20ms to 1s");
  }
  if (options.ramp && (options.flat_out || options.streams == 0)) {
    return absl::InvalidArgumentError("--ramp needs at least one stream, in real time");
  }
  if (options.ramp && options.max_streams < options.streams) {
    return absl::InvalidArgumentError("--max-streams must be at least --streams");
  }
  if (backend && options.talk == 0) {
    return absl::InvalidArgumentError("the backend scenario needs --talk above 0");
  }
  return absl::OkStatus();
}

absl::StatusOr<load::Options> ReadOptions(const Context& context) {
  const Arguments& arguments = context.arguments();
  const bool hub = arguments.Get("--scenario", "hub") == "hub";
  load::Options options{.connection = context.client_options(),
                        .scenario = hub ? load::Scenario::kHub : load::Scenario::kBackend,
                        .flat_out = arguments.Has("--flat-out"),
                        .audio_folder = arguments.Get("--audio"),
                        .query_spaces = arguments.All("--query-space"),
                        .ramp = arguments.Has("--ramp"),
                        .prefix = arguments.Get("--prefix"),
                        .keep_spaces = arguments.Has("--keep")};
  ASSIGN_OR_RETURN(options.streams, context.Integer("--streams", hub ? 4 : 16, 0, kMostStreams));
  ASSIGN_OR_RETURN(options.spaces, context.Integer("--spaces", hub ? 1 : 200, 1, 100'000));
  ASSIGN_OR_RETURN(options.seed, context.Integer("--seed", hub ? 0 : 100, 0, 100'000'000));
  ASSIGN_OR_RETURN(options.max_streams, context.Integer("--max-streams", 512, 1, kMostStreams));
  ASSIGN_OR_RETURN(options.talk, context.Number("--talk", options.flat_out ? 1 : 1.0 / 3, 0, 1));
  ASSIGN_OR_RETURN(options.calls_per_second, context.Number("--rate", 1, 0, 10'000));
  ASSIGN_OR_RETURN(options.duration, context.Span("--duration", absl::Seconds(30)));
  ASSIGN_OR_RETURN(options.chunk, context.Span("--chunk", absl::Milliseconds(100)));
  ASSIGN_OR_RETURN(options.goal, context.Span("--goal", absl::Seconds(1)));
  ASSIGN_OR_RETURN(options.mix,
                   ParseMix(arguments.Get(
                       "--mix", hub ? "ask=2,search=1,plan=1" : "search=4,ask=1,plan=1,add=2")));
  options.on_progress = ShowProgress;
  options.stop_requested = StopRequested;
  RETURN_IF_ERROR(Check(options));
  return options;
}

// Slowness is a finding, and no failure of the command. Loss and errors are.
absl::Status Verdict(const load::Report& report, const load::Options& options) {
  RETURN_IF_ERROR(Within("could not check the records and remove the spaces", report.aftermath));
  if (report.missing > 0) {
    return absl::DataLossError(
        absl::StrCat("the daemon lost ", Count(report.missing, "acknowledged record")));
  }
  if (report.interrupted) return absl::CancelledError("interrupted");
  for (const load::Step& step : report.steps) {
    for (const auto& [status, errors] : step.errors) {
      if (status == "RESOURCE_EXHAUSTED" || options.ramp) continue;
      return absl::InternalError(absl::StrCat(Count(errors.count, "call"), " failed with ", status,
                                              ": ", errors.first_message));
    }
  }
  return absl::OkStatus();
}

absl::Status RunLoad(Context& context) {
  ASSIGN_OR_RETURN(const load::Options options, ReadOptions(context));
  RETURN_IF_ERROR(CatchStopSignal().status());
  ASSIGN_OR_RETURN(const load::Report report, load::Run(options));
  ClearProgress();
  if (context.json()) {
    std::cout << LoadReportJson(report, options) << '\n';
  } else {
    PrintLoadReport(report, options);
  }
  return Verdict(report, options);
}

}  // namespace

Command LoadCommand() {
  return {
      "load",
      "Measure the daemon under streams and questions",
      {{"--scenario", "hub|backend", "Long streams (the default), or short ones with transcripts"},
       {"--streams", "N", "Streams at once (default 4; backend 16)"},
       {"--spaces", "N", "Spaces to make (default 1; backend 200)"},
       {"--seed", "N", "Records to put in each first (default 0; backend 100)"},
       {"--duration", "SPAN", "Of the run, or of each step of a ramp (default 30s)"},
       {"--talk", "SHARE", "How much of a stream is speech (default 0.33; flat out 1)"},
       {"--flat-out", "", "Send audio as fast as the daemon takes it"},
       {"--chunk", "SPAN", "The audio in one message (default 100ms)"},
       {"--audio", "DIR", "Play the files in this folder (default: bundled speech)"},
       {"--rate", "N", "Calls a second, on a fixed schedule (default 1)"},
       {"--mix", "NAME=WEIGHT,..", "Of search, rerank, ask, plan, list and add"},
       {"--query-space", "NAME...", "Aim the calls that only read at this existing space"},
       {"--ramp", "", "Find the most streams that hold the goal, starting from --streams"},
       {"--goal", "SPAN", "For p95 from the end of speech to the stored record (default 1s)"},
       {"--max-streams", "N", "Where a ramp stops (default 512)"},
       {"--prefix", "TEXT", "Start the new spaces' names with this, such as tenant/"},
       {"--keep", "", "Leave the new spaces in place"}},
      RunLoad,
      "It writes only to spaces that it makes, checks that every acknowledged record exists,\n"
      "and removes those spaces.\n\n"
      "  earwitness load --ramp --streams 8\n"
      "  earwitness load --seed 100000 --streams 0 --rate 20 --mix search"};
}

}  // namespace earwitness::cli
