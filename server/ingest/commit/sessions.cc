#include "server/ingest/commit/sessions.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "absl/strings/str_cat.h"

namespace earwitness {
namespace {

constexpr std::string_view kAutomatic = "auto-";
// Bounds the look at a record's neighbours, in each direction.
constexpr int64_t kMostNeighbours = 256;
constexpr size_t kMostPreceding = 8;

// The position in `rows` of the first record that began after `time`.
int64_t FirstAfter(const SpaceIndex& index, absl::Span<const Row> rows, absl::Time time) {
  const auto time_of = [&](Row row) { return index.capture_time(row); };
  return std::ranges::upper_bound(rows, time, {}, time_of) - rows.begin();
}

// The nearest stored record whose automatic session `record` would belong to, or kNoRow.
Row FindNeighbour(const SpaceIndex& index, const stored::Record& record) {
  const absl::Time start = absl::FromUnixMicros(record.capture_time_us());
  const absl::Time end = start + absl::Microseconds(record.duration_us());
  const absl::Span<const Row> rows = index.rows();
  const int64_t middle = FirstAfter(index, rows, start);
  Row nearest = kNoRow;
  absl::Duration least = kSessionGap;
  for (int64_t i = std::max<int64_t>(middle - kMostNeighbours, 0);
       i < std::min<int64_t>(middle + kMostNeighbours, std::ssize(rows)); ++i) {
    const Row row = rows[i];
    const absl::Duration gap = std::max(start - index.end_time(row), index.capture_time(row) - end);
    const bool anchors = index.has_speech(row) || index.previous(row) == kNoRow;
    if (gap <= least && anchors && index.Name(index.device(row)) == record.device() &&
        index.Name(index.session(row)).starts_with(kAutomatic)) {
      nearest = row;
      least = gap;
    }
  }
  return nearest;
}

}  // namespace

std::string SessionNamer::Name(const SpaceIndex& index, const stored::Record& record,
                               const std::function<uint64_t()>& new_id) {
  const absl::Time start = absl::FromUnixMicros(record.capture_time_us());
  const absl::Time end = start + absl::Microseconds(record.duration_us());
  Open& open = open_[record.device()];
  if (open.name.empty() || absl::AbsDuration(start - open.anchor) > kSessionGap) {
    const Row neighbour = FindNeighbour(index, record);
    open = neighbour != kNoRow
               ? Open{index.Name(index.session(neighbour)), index.end_time(neighbour)}
               : Open{absl::StrCat(kAutomatic, FormatId(new_id())), end};
  }
  if (record.has_speech()) open.anchor = end;
  return open.name;
}

Preceding FindPreceding(const SpaceIndex& index, const stored::Change& change,
                        const stored::Record& record) {
  struct Speech {
    absl::Time start;
    VoiceId voice;
    bool query;
  };
  const absl::Time start = absl::FromUnixMicros(record.capture_time_us());
  std::vector<Speech> found;
  const auto note = [&](bool has_speech, Speech speech) {
    if (has_speech && speech.start <= start && start - speech.start <= kSessionGap) {
      found.push_back(speech);
    }
  };
  for (auto it = change.add_records().rbegin();
       it != change.add_records().rend() && found.size() < kMostPreceding; ++it) {
    const stored::Record& other = it->record();
    if (other.session() != record.session()) continue;
    note(other.has_speech(),
         {absl::FromUnixMicros(other.capture_time_us()), other.voice_id(), other.query()});
  }
  if (const std::optional<Symbol> session = index.FindSymbol(record.session())) {
    const absl::Span<const Row> rows = index.SessionRows(*session);
    const int64_t after = FirstAfter(index, rows, start);
    for (int64_t i = after - 1; i >= 0 && after - i <= kMostPreceding; --i) {
      const Row row = rows[i];
      note(index.has_speech(row), {index.capture_time(row), index.voice(row), index.query(row)});
    }
  }
  std::ranges::stable_sort(found, std::greater(), &Speech::start);
  Preceding preceding = {.query = !found.empty() && found.front().query};
  for (const Speech& speech : found) {
    if (speech.voice != 0) preceding.company.push_back(speech.voice);
  }
  return preceding;
}

}  // namespace earwitness
