#include "server/ingest/hearing/learned_words.h"

#include <algorithm>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "server/english/rare_words.h"
#include "server/speakers/record_reader.h"

namespace earwitness {
namespace {

// These bound the work of a refresh, and the phrases that decoding looks at for each word.
constexpr size_t kMostRowsScanned = 200'000;
constexpr size_t kMostTypedRows = 1000;
constexpr size_t kMostSpokenRows = 200;
constexpr size_t kMostBytesTaught = 2000;
constexpr size_t kMostLearned = 300;

// The latest rows whose words a person or a client supplied: those with audio, then those without.
std::vector<Row> TeachingRows(const RecordReader& reader) {
  const SpaceIndex& index = *reader.view();
  std::vector<Row> spoken;
  std::vector<Row> typed;
  const size_t limit = index.row_limit();
  for (size_t back = 1; back <= std::min(limit, kMostRowsScanned); ++back) {
    const auto row = static_cast<Row>(limit - back);
    if (!index.text_supplied(row)) continue;
    const bool has_audio = index.duration(row) > absl::ZeroDuration();
    if (has_audio ? spoken.size() == kMostSpokenRows : typed.size() == kMostTypedRows) continue;
    if (reader.Visible(row) && reader.Role(row) == stored::ROLE_PERSON) {
      (has_audio ? spoken : typed).push_back(row);
    }
  }
  spoken.insert(spoken.end(), typed.begin(), typed.end());
  return spoken;
}

}  // namespace

void LearnedWords::Refresh(const SpaceView& view, const TextEncoder& dictionary,
                           std::optional<VoiceId> only_voice) {
  // With no asker, every private record is hidden.
  const RecordReader reader(view, {.only_voice = only_voice});
  const std::vector<Row> rows = TeachingRows(reader);
  size_t now = 0;
  // A record that changes takes a new row.
  for (const Row row : rows) now = absl::HashOf(now, row, view->id(row), view->text_size(row));
  if (now == fingerprint) return;
  *this = {.fingerprint = now};

  absl::flat_hash_set<std::string> seen;
  const auto add = [&](std::string_view phrase) {
    if (phrases.size() < kMostLearned && seen.emplace(phrase).second) phrases.emplace_back(phrase);
  };
  for (const Row row : rows) {
    if (view->duration(row) == absl::ZeroDuration()) break;
    if (view.text_confidence(row) < 1) continue;
    const absl::StatusOr<stored::Record> record = view.Load(view->id(row));
    if (!record.ok()) continue;
    for (const stored::Mishearing& mishearing : record->mishearings()) {
      add(mishearing.meant());
      if (!mishearing.heard_outline().empty()) {
        meant.try_emplace(mishearing.heard_outline(), mishearing.meant());
      }
    }
  }
  const auto knows = [&](std::string_view word) { return dictionary.Knows(word); };
  for (const Row row : rows) {
    if (phrases.size() == kMostLearned) break;
    for (const std::string_view word :
         RareWords(view.text(row).substr(0, kMostBytesTaught), knows)) {
      add(word);
    }
  }
}

}  // namespace earwitness
