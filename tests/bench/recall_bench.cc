// Times the loading of one large space, Search and Ask, in CPU time, and measures the space's
// memory and what Search's first pass misses. Then it encrypts the store, and measures it again.
//
//   recall_bench [RECORDS [LOCOMO_JSON]]
//
// The text model runs on a few thousand real turns only. Most records join two of them, with the
// sum of their embeddings; one in fifty is a turn of tests/eval/histories, whose questions are
// asked.
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "models/prosody/prosody.h"
#include "server/recall/search/text_search.h"
#include "storage/index/embedding.h"
#include "tests/server/recall/support/history.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

constexpr size_t kBaseTurns = 1500;
constexpr size_t kSearches = 150;

struct Corpus {
  std::vector<std::string> talk;
  std::vector<std::string> queries;
  std::vector<Turn> household;
  std::vector<std::string> questions;  // As requests.
};

Corpus ReadCorpus(const std::filesystem::path& locomo) {
  Corpus corpus;
  for (const auto& sample : nlohmann::json::parse(ReadFile(locomo))) {
    for (const auto& session : sample["conversation"]) {
      if (!session.is_array()) continue;
      for (const auto& turn : session) {
        const std::string text = turn["text"];
        if (corpus.talk.size() < kBaseTurns)
          corpus.talk.push_back(text.substr(0, text.find(' ', 50)));
      }
    }
    for (const auto& qa : sample["qa"]) corpus.queries.push_back(qa["question"]);
  }
  const std::string lines = ReadFile(SourcePath("tests/eval/histories/galway.txt"));
  for (const std::string_view line : absl::StrSplit(lines, '\n')) {
    const std::vector<std::string> parts = absl::StrSplit(line, " | ");
    if (line.starts_with("Q ")) {
      corpus.questions.push_back(absl::StrCat("asker: '", parts[1], "' text: \"", parts[2], "\""));
    } else if (parts.size() > 2 && parts[0].size() > 1) {
      corpus.household.push_back({.speaker = parts[0], .text = parts[1]});
    }
  }
  return corpus;
}

void Fill(History& history, const Corpus& corpus, int count) {
  const TextEncoder& encoder = RecallModels().text_encoder();
  std::vector<std::vector<float>> vectors;
  vectors.reserve(corpus.talk.size());
  for (const std::string& text : corpus.talk) vectors.push_back(encoder.Embed(text).value());
  const std::vector<std::string> sounds = {"Dog", "Rain", "Siren", "Typing", "Cat"};
  std::mt19937 random(1);  // NOLINT: the same space each time.
  std::normal_distribution<float> spread(1, 0.1F);
  std::vector<stored::Record> batch;
  for (int i = 0; i < count; ++i) {
    Turn turn = corpus.household[random() % corpus.household.size()];
    turn.at =
        absl::FormatCivilTime(absl::CivilSecond(2026, 1, 1) + 3000 * (i / 10) + 15 * (i % 10));
    turn.session = absl::StrCat(i / 10);
    if (random() % 10 == 0) turn.sounds = {sounds[random() % sounds.size()]};
    stored::Record& record = batch.emplace_back(history.Make(turn));
    record.set_duration_us(4'000'000);
    record.mutable_prosody()->set_version(prosody::kVersion);
    for (int j = 0; j < prosody::kCount; ++j)
      record.mutable_prosody()->add_measures(spread(random));
    if (random() % 50 != 0) {
      const size_t a = random() % vectors.size();
      const size_t b = random() % vectors.size();
      std::vector<float> sum(vectors[a].size());
      std::ranges::transform(vectors[a], vectors[b], sum.begin(), std::plus());
      record.set_text(absl::StrCat(corpus.talk[a], ". ", corpus.talk[b], "."));
      *record.mutable_text_embedding() = Quantize(encoder.model_id(), sum);
    }
    if (batch.size() < 5000 && i + 1 < count) continue;
    history.Put(std::exchange(batch, {}));
    CHECK_OK(history.store().Tend());
  }
}

void Time(std::string_view name, size_t calls, absl::FunctionRef<void(size_t)> call) {
  const auto now_ms = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return 1e3 * static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_nsec);
  };
  std::vector<double> times;
  for (size_t i = 0; i < calls; ++i) {
    const double start = now_ms();
    call(i);
    times.push_back(now_ms() - start);
  }
  std::ranges::sort(times);
  std::printf("p50 %6.1f ms  p95 %6.1f ms  %s\n", times[calls / 2], times[calls * 95 / 100],
              std::string(name).c_str());
  std::fflush(stdout);
}

double FoundOfExactTopTen(History& history, const Corpus& corpus, size_t searches) {
  const SpaceView view = history.View();
  const RecordReader reader(view, {});
  const Scope scope(reader, absl::Now());
  int found = 0;
  for (size_t i = 0; i < searches; ++i) {
    const std::string& query = corpus.queries[i * 3];
    const auto usual = SearchText(scope, RecallModels(), query, nullptr, {}).value();
    const auto exact = SearchText(scope, RecallModels(), query, nullptr, {.exact = true}).value();
    for (const ScoredRow& hit : exact) found += std::ranges::count(usual, hit.row, &ScoredRow::row);
  }
  return found / (10.0 * static_cast<double>(searches));
}

double ResidentBytes() {
  malloc_trim(0);
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

// Measures a closed store.
void Measure(History& history, const Corpus& corpus, int records, bool sealed) {
  const double closed_bytes = ResidentBytes();
  Time("Opening the store and loading the space", 1, [&](size_t) {
    history.Open(sealed);
    history.View();
  });
  const auto search = [&](size_t i, bool rerank, std::string_view speaker) {
    v1::SearchRequest request;
    request.set_text(corpus.queries[i * 3]);
    request.set_rerank(rerank);
    if (!speaker.empty()) request.mutable_filter()->add_speakers(speaker);
    CHECK_OK(Recall(RecallModels()).Search(request, history.View(), {}));
  };
  Time("Search", kSearches, [&](size_t i) { search(i, false, ""); });
  Time("Search, one speaker", kSearches / 3, [&](size_t i) { search(i, false, "Niamh"); });
  std::printf("%.0f bytes resident and %.0f on disk for each record\n",
              (ResidentBytes() - closed_bytes) / records,
              static_cast<double>(history.store().DiskBytes()) / records);
  if (!sealed) {
    Time("Search, reranked", kSearches / 10, [&](size_t i) { search(i, true, ""); });
    std::printf("%.3f of an exact search's top 10 found\n",
                FoundOfExactTopTen(history, corpus, kSearches / 5));
  }
  Time("Ask in English", corpus.questions.size(),
       [&](size_t i) { CHECK_OK(history.Ask(corpus.questions[i])); });
  for (const char* plan :
       {"select { sounds: 'dog' } reduce: REDUCTION_COUNT",
        "select { delivery: 'whispering' } reduce: REDUCTION_COUNT",
        "select { speakers: 'Niamh' } project { field: FIELD_SOUND } reduce: REDUCTION_LATEST",
        "select{hours{start_hour:22 end_hour:6}} project{per:UNIT_DAY} reduce: REDUCTION_COUNT",
        "project { field: FIELD_SPEAKER } reduce: REDUCTION_MOST_FREQUENT"}) {
    Time(plan, 10, [&](size_t) { CHECK_OK(history.Ask(absl::StrCat("plan { ", plan, " }"))); });
  }
}

void Run(int records, const std::filesystem::path& locomo) {
  const Corpus corpus = ReadCorpus(locomo);
  History history;
  Fill(history, corpus, records);
  for (const bool sealed : {false, true}) {
    std::puts(sealed ? "Encrypted" : "Plain");
    history.Close();
    history.Open(sealed);
    history.Close();
    Measure(history, corpus, records, sealed);
  }
}

}  // namespace
}  // namespace earwitness::testing

int main(int argc, char** argv) {
  int records = 100000;
  if (argc > 1 && !absl::SimpleAtoi(argv[1], &records)) {
    std::fputs("Usage: recall_bench [RECORDS [LOCOMO_JSON]]\n", stderr);
    return 2;
  }
  earwitness::testing::Run(records,
                           argc > 2 ? argv[2] : "build/eval-data/corpora/locomo/locomo.json");
  return 0;
}
