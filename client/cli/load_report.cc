#include "client/cli/load_report.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"

namespace earwitness::cli {
namespace {

using OrderedJson = nlohmann::ordered_json;

double Rounded(double value) { return std::round(value * 1000) / 1000; }
double Seconds(absl::Duration span) { return Rounded(absl::ToDoubleSeconds(span)); }
double Milliseconds(absl::Duration span) { return Rounded(absl::ToDoubleMilliseconds(span)); }

double Ratio(absl::Duration part, absl::Duration whole) {
  return whole > absl::ZeroDuration() ? Rounded(absl::FDivDuration(part, whole)) : 0;
}

std::string_view ScenarioName(const load::Options& options) {
  return options.scenario == load::Scenario::kHub ? "hub" : "backend";
}

OrderedJson AsJson(const load::Percentiles& percentiles) {
  return {{"count", percentiles.count},
          {"p50_ms", Milliseconds(percentiles.p50)},
          {"p95_ms", Milliseconds(percentiles.p95)},
          {"p99_ms", Milliseconds(percentiles.p99)},
          {"max_ms", Milliseconds(percentiles.max)}};
}

OrderedJson AsJson(const load::Step& step) {
  OrderedJson latency = OrderedJson::object();
  for (const auto& [name, percentiles] : step.latency) latency[name] = AsJson(percentiles);
  OrderedJson errors = OrderedJson::object();
  for (const auto& [status, some] : step.errors) {
    errors[status] = {{"count", some.count}, {"first_message", some.first_message}};
  }
  return {{"streams", step.streams},
          {"held", step.failures.empty()},
          {"failures", step.failures},
          {"elapsed_seconds", Seconds(step.elapsed)},
          {"audio_seconds", Seconds(step.audio)},
          {"speech_seconds", Seconds(step.speech)},
          {"audio_seconds_per_second", Ratio(step.audio, step.elapsed)},
          {"audio_seconds_per_cpu_second", Ratio(step.audio, step.daemon_cpu)},
          {"speech_seconds_per_cpu_second", Ratio(step.speech, step.daemon_cpu)},
          {"records", step.records},
          {"latency", latency},
          {"errors", errors},
          {"generator_lag", AsJson(step.generator_lag)},
          {"back_pressure", AsJson(step.back_pressure)},
          {"generator_cpu_seconds", Seconds(step.generator_cpu)},
          {"daemon_cpu_seconds", Seconds(step.daemon_cpu)},
          {"model_cpu_share", Ratio(step.model_cpu, step.daemon_cpu)},
          {"utterances", step.utterances},
          {"second_opinions", step.second_opinions},
          {"shed_calls", step.shed_calls},
          {"shed_second_opinions", step.shed_second_opinions},
          {"space_loads", step.space_loads},
          {"disk_bytes", step.disk_bytes},
          {"peak_resident_bytes", std::ranges::max(step.resident_bytes)},
          {"resident_bytes", step.resident_bytes}};
}

std::string Ms(absl::Duration span) {
  return absl::StrFormat("%7.1f", absl::ToDoubleMilliseconds(span));
}

void PrintLatencies(const load::Step& step) {
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](const std::string& name, const load::Percentiles& p) {
    if (p.count == 0) return;
    rows.push_back({absl::StrReplaceAll(name, {{"_", " "}}), absl::StrFormat("%6d", p.count),
                    Ms(p.p50), Ms(p.p95), Ms(p.p99), Ms(p.max)});
  };
  for (const auto& [name, percentiles] : step.latency) add(name, percentiles);
  add("(generator lag)", step.generator_lag);
  add("(back-pressure)", step.back_pressure);
  PrintTable({"MILLISECONDS", " COUNT", "    P50", "    P95", "    P99", "    MAX"}, rows, "  ");
}

void PrintStep(const load::Step& step) {
  PrintLine("");
  PrintLine(absl::StrCat(Count(step.streams, "stream"), " for ", FormatSpan(step.elapsed), ": ",
                         step.failures.empty() ? "held" : absl::StrJoin(step.failures, "; ")));
  std::vector<std::vector<std::string>> rows;
  if (step.streams > 0) {
    rows.push_back({"Audio", absl::StrFormat("%.1f s a second, %.0f%% of it speech; %s",
                                             Ratio(step.audio, step.elapsed),
                                             100 * Ratio(step.speech, step.audio),
                                             Count(step.records, "record"))});
    rows.push_back({"Per core", absl::StrFormat("%.1fx real time (speech alone %.1fx)",
                                                Ratio(step.audio, step.daemon_cpu),
                                                Ratio(step.speech, step.daemon_cpu))});
  }
  rows.push_back(
      {"CPU", absl::StrFormat("daemon %.2f cores, %.0f%% of it in models; generator %.2f",
                              Ratio(step.daemon_cpu, step.elapsed),
                              100 * Ratio(step.model_cpu, step.daemon_cpu),
                              Ratio(step.generator_cpu, step.elapsed))});
  rows.push_back(
      {"Memory", absl::StrCat(FormatSize(step.resident_bytes.front()), " at first, ",
                              FormatSize(std::ranges::max(step.resident_bytes)), " at most, ",
                              FormatSize(step.resident_bytes.back()), " at last; ",
                              Count(step.space_loads, "space"), " loaded")});
  if (step.second_opinions > 0) {
    rows.push_back({"Second opinions",
                    absl::StrFormat("%.0f%% of %s", 100.0 * step.second_opinions / step.utterances,
                                    Count(step.utterances, "utterance"))});
  }
  rows.push_back({"Shed", absl::StrCat(Count(step.shed_calls, "call"), ", ",
                                       Count(step.shed_second_opinions, "second opinion"))});
  for (const auto& [status, some] : step.errors) {
    rows.push_back({"Errors", absl::StrCat(some.count, " ", status, ": ", some.first_message)});
  }
  if (step.errors.empty()) rows.push_back({"Errors", "none"});
  PrintTable({}, rows, "  ");
  PrintLatencies(step);
}

}  // namespace

void PrintLoadReport(const load::Report& report, const load::Options& options) {
  const v1::GetStatusResponse& daemon = report.daemon;
  PrintLine(absl::StrCat("earwitnessd ", daemon.version(), ": profile ", daemon.profile(),
                         ", pack ", daemon.pack(), ", ", Count(daemon.workers(), "worker")));
  PrintLine(absl::StrCat("Scenario ", ScenarioName(options), ": ", Count(options.spaces, "space"),
                         options.flat_out ? ", flat out, " : ", in real time, ",
                         options.calls_per_second, " calls a second"));
  if (report.seeded_records > 0) {
    PrintLine(absl::StrCat("Seeded ", Count(report.seeded_records, "record"), " in ",
                           FormatSpan(report.seed_time)));
  }
  std::ranges::for_each(report.steps, PrintStep);
  PrintLine("");
  if (options.ramp) {
    PrintLine(absl::StrCat("Most streams that held p95 ", absl::FormatDuration(options.goal), ": ",
                           report.most_streams));
  }
  if (report.aftermath.ok() && !report.steps.empty()) {
    PrintLine(absl::StrCat("Found ", report.acknowledged - report.missing, " of ",
                           Count(report.acknowledged, "acknowledged record"), "."));
  }
  if (report.spaces_left.empty()) {
    PrintLine("Removed the spaces that it made.");
  } else {
    PrintLine(
        absl::StrCat("Left ", report.spaces_left.front(),
                     report.spaces_left.size() > 1 ? " to " + report.spaces_left.back() : ""));
  }
}

std::string LoadReportJson(const load::Report& report, const load::Options& options) {
  OrderedJson steps = OrderedJson::array();
  for (const load::Step& step : report.steps) steps.push_back(AsJson(step));
  const OrderedJson all = {
      {"version", report.daemon.version()},
      {"profile", report.daemon.profile()},
      {"pack", report.daemon.pack()},
      {"workers", report.daemon.workers()},
      {"scenario", ScenarioName(options)},
      {"spaces", options.spaces},
      {"flat_out", options.flat_out},
      {"calls_per_second", options.calls_per_second},
      {"goal_ms", Milliseconds(options.goal)},
      {"seeded_records", report.seeded_records},
      {"seed_seconds", Seconds(report.seed_time)},
      {"steps", steps},
      {"most_streams", report.most_streams},
      {"acknowledged_records", report.acknowledged},
      {"missing_records", report.aftermath.ok() ? OrderedJson(report.missing) : OrderedJson()},
      {"spaces_left", report.spaces_left},
      {"interrupted", report.interrupted}};
  return all.dump(-1, ' ', /*ensure_ascii=*/true, OrderedJson::error_handler_t::replace);
}

}  // namespace earwitness::cli
