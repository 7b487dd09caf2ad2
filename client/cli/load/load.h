// The load tester. It uses the public API alone, and writes only to spaces that it has made.
#ifndef EARWITNESS_CLIENT_CLI_LOAD_LOAD_H_
#define EARWITNESS_CLIENT_CLI_LOAD_LOAD_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cpp/client.h"

namespace earwitness::load {

enum class Scenario : uint8_t {
  // Each stream lasts the whole run, and the daemon transcribes it.
  kHub,
  // Each stream is a short conversation in a random space. The client supplies each turn's
  // transcript, waits until it is searchable, and searches.
  kBackend,
};

struct Options {
  Client::Options connection;
  Scenario scenario = Scenario::kHub;
  int streams = 0;
  int spaces = 1;
  // Of each step.
  absl::Duration duration;
  // Send audio as fast as the daemon takes it, in place of in real time.
  bool flat_out = false;
  // The share of a stream that is speech, from 0 to 1. Pauses still separate the utterances.
  double talk = 0;
  // The audio in one message.
  absl::Duration chunk;
  // Empty: the bundled speech.
  std::string audio_folder;
  // Calls made on a fixed schedule, whether or not earlier ones have returned.
  double calls_per_second = 0;
  // The weight of each name in `CallNames`.
  std::map<std::string, double> mix;
  // Existing spaces for those calls to read, in place of the spaces that are made.
  std::vector<std::string> query_spaces;
  // Records to put in each space first.
  int64_t seed = 0;
  // Search from `streams` to `max_streams` for the most that hold `goal` at p95.
  bool ramp = false;
  int max_streams = 0;
  absl::Duration goal;
  // The names of the spaces that are made start with it.
  std::string prefix;
  bool keep_spaces = false;

  // Both are called on the caller's thread. Neither may be null.
  std::function<void(const std::string&)> on_progress;
  std::function<bool()> stop_requested;
};

std::vector<std::string> CallNames();

// The names of the latencies that streams measure. A scheduled call's has the call's name. In the
// backend scenario, a name that ends in `_cold` is for a space that was not in memory.
inline constexpr const char* kSpeechEndToRecord = "speech_end_to_record";
inline constexpr const char* kDetectedEndToRecord = "detected_end_to_record";
inline constexpr const char* kTurnEndToSearchable = "turn_end_to_searchable";
inline constexpr const char* kTurnSearch = "turn_search";
inline constexpr const char* kOpenStream = "open_stream";

struct Percentiles {
  // By nearest rank.
  static Percentiles Of(std::vector<absl::Duration> samples);

  int64_t count = 0;
  absl::Duration p50;
  absl::Duration p95;
  absl::Duration p99;
  absl::Duration max;
};

struct Errors {
  int64_t count = 0;
  std::string first_message;
};

// One run at one number of streams.
struct Step {
  int streams = 0;
  // Until the last stream and call had ended.
  absl::Duration elapsed;
  // The audio that the daemon decoded, and the part of what was sent that was speech.
  absl::Duration audio;
  absl::Duration speech;
  int64_t records = 0;
  std::map<std::string, Percentiles> latency;
  // By the name of the status.
  std::map<std::string, Errors> errors;
  // How late the generator itself was, and how long the daemon held up real-time audio.
  Percentiles generator_lag;
  Percentiles back_pressure;
  absl::Duration generator_cpu;
  // The daemon's counters, as changes over the step.
  absl::Duration daemon_cpu;
  absl::Duration model_cpu;
  int64_t utterances = 0;
  int64_t second_opinions = 0;
  int64_t shed_calls = 0;
  int64_t shed_second_opinions = 0;
  int64_t space_loads = 0;
  // The daemon's memory: at the start, then each second, then at the end.
  std::vector<int64_t> resident_bytes;
  int64_t disk_bytes = 0;
  // Why the step does not hold the goal; empty if it does.
  std::vector<std::string> failures;
};

// What `Step::failures` holds.
std::vector<std::string> Judge(const Step& step, const Options& options);

// The streams for a ramp's next step, or 0 when it is done. It doubles, then bisects to within a
// tenth. `held` is the most that held and `failed` the fewest that failed; 0 means none yet.
int NextRampStep(int held, int failed, int max_streams);

struct Report {
  v1::GetStatusResponse daemon;
  int64_t seeded_records = 0;
  absl::Duration seed_time;
  std::vector<Step> steps;
  // The most streams of any step that held.
  int most_streams = 0;
  // Records that the daemon acknowledged, and those of them that it then did not list.
  int64_t acknowledged = 0;
  int64_t missing = 0;
  // Kept on request, or because they could not be removed.
  std::vector<std::string> spaces_left;
  bool interrupted = false;
  // A failure to check the records or to remove the spaces.
  absl::Status aftermath;
};

// An error means that nothing was measured. Errors under load are part of the report.
absl::StatusOr<Report> Run(const Options& options);

}  // namespace earwitness::load

#endif  // EARWITNESS_CLIENT_CLI_LOAD_LOAD_H_
