#include <algorithm>
#include <array>

#include "client/cli/load/traffic.h"
#include "client/cpp/digest.h"
#include "proto/support/status_macros.h"

namespace earwitness::load {
namespace {

struct Target {
  Field& field;
  const Client& client;
  const std::string& space;
  Random& random;
};

template <bool kRerank>
absl::Status Search(const Target& target) {
  v1::SearchRequest request;
  request.set_space(target.space);
  request.set_text(SearchWords(target.random));
  request.set_rerank(kRerank);
  return target.client.Search(request).status();
}

template <bool kTyped>
absl::Status Ask(const Target& target) {
  v1::AskRequest request;
  request.set_space(target.space);
  if (kTyped) {
    *request.mutable_plan() = PlanWithNoText(target.random);
  } else {
    request.set_text(Question(target.random));
  }
  return target.client.Ask(request).status();
}

absl::Status List(const Target& target) {
  v1::ListRecordsRequest request;
  request.set_space(target.space);
  return target.client.ListRecords(request).status();
}

absl::Status Add(const Target& target) {
  v1::AddTurnsRequest request;
  request.set_space(target.space);
  v1::Turn& turn = *request.add_turns();
  turn.set_id(RandomId());
  turn.set_device(kDevice);
  turn.set_text(Statement(target.random));
  ASSIGN_OR_RETURN(const v1::AddTurnsResponse reply, target.client.AddTurns(request));
  for (const v1::Record& record : reply.records()) {
    target.field.ledger.Acknowledge(target.space, record.id());
    target.field.tally.AddRecord();
  }
  return absl::OkStatus();
}

struct Call {
  const char* name;
  absl::Status (*make)(const Target&);
  bool writes = false;
};

constexpr std::array<Call, 6> kCalls = {{{"search", Search<false>},
                                         {"rerank", Search<true>},
                                         {"ask", Ask<false>},
                                         {"plan", Ask<true>},
                                         {"list", List},
                                         {"add", Add, true}}};

}  // namespace

std::vector<std::string> CallNames() {
  std::vector<std::string> names;
  names.reserve(kCalls.size());
  for (const Call& call : kCalls) names.emplace_back(call.name);
  return names;
}

void RunCalls(Field& field, const Client& client, std::atomic<int64_t>& next) {
  const Options& options = field.options;
  std::vector<double> weights;
  weights.reserve(kCalls.size());
  for (const Call& call : kCalls) {
    weights.push_back(options.mix.contains(call.name) ? options.mix.at(call.name) : 0);
  }
  std::discrete_distribution<size_t> choose(weights.begin(), weights.end());
  while (true) {
    const int64_t number = next++;
    const absl::Time claimed = absl::Now();
    const absl::Time due = field.start + absl::Seconds(number) / options.calls_per_second;
    if (!field.SleepUntil(due)) return;
    // With every caller waiting on the daemon, lateness is the daemon's and not the generator's.
    field.tally.AddLag(absl::Now() - std::max(due, claimed), absl::ZeroDuration());
    Random random(number);
    const Call& call = kCalls.at(choose(random));
    const bool own = call.writes || options.query_spaces.empty();
    const std::string& space = Pick(own ? field.spaces : options.query_spaces, random);
    const std::string name = field.LatencyName(call.name, space);
    const Client limited = client.WithTimeout(due + kCallTimeout - absl::Now());
    if (field.tally.Check(call.make({field, limited, space, random}))) {
      field.tally.AddLatency(name, absl::Now() - due);
    }
  }
}

}  // namespace earwitness::load
