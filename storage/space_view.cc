#include "storage/space_view.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "storage/db/database.h"
#include "storage/db/keys.h"
#include "storage/index/embedding.h"
#include "storage/loaded_space.h"

namespace earwitness {
namespace {

// How many candidates the binary pass offers, and how many of them are read to be scored exactly.
constexpr size_t kTextCandidates = 2000;
constexpr size_t kSketchCandidates = 400;
// A column costs about as much to read as this many records.
constexpr int kMissesBeforeColumn = 8;

absl::Status NoSuchRecord(RecordId id) {
  return absl::NotFoundError(absl::StrCat("there is no record ", FormatId(id)));
}

void KeepNearest(std::vector<ScoredRow>& rows, size_t count) {
  count = std::min(count, rows.size());
  std::ranges::partial_sort(rows, rows.begin() + count, std::greater(), &ScoredRow::score);
  rows.resize(count);
}

}  // namespace

struct SpaceView::Pins {
  struct Column {
    FieldStore::Shared values;
    int misses = 0;
  };

  absl::flat_hash_map<Row, FieldStore::Shared> records;
  absl::flat_hash_map<std::pair<RecordId, Field>, Column> columns;
  // A scan asks for one row's field several times running.
  std::pair<Row, Field> last_asked = {kNoRow, kTextField};
  std::string_view last_given;
};

SpaceView::SpaceView(const Database& database, std::shared_ptr<LoadedSpace> loaded)
    : database_(&database), loaded_(std::move(loaded)), index_(&loaded_->index) {
  loaded_->mutex.lock_shared();
}

SpaceView::SpaceView(SpaceView&&) noexcept = default;

SpaceView::~SpaceView() {
  if (loaded_) loaded_->mutex.unlock_shared();
}

std::string_view SpaceView::external_id(Row row) const {
  const std::string_view source = Read(row, kSourceField);
  return source.substr(std::min(source.size(), sizeof(Provenance)));
}

absl::Span<const float> SpaceView::prosody(Row row) const {
  const std::string_view field = Read(row, kProsodyField);
  if (field.empty()) return {};
  return {reinterpret_cast<const float*>(field.data()) + 1, field.size() / sizeof(float) - 1};
}

std::string_view SpaceView::Fetch(Row row, Field field) const {
  if (!pins_) pins_ = std::make_unique<Pins>();
  if (pins_->last_asked == std::pair(row, field)) return pins_->last_given;
  pins_->last_asked = {row, field};
  if (const auto pinned = pins_->records.find(row); pinned != pins_->records.end()) {
    return pins_->last_given = (*pinned->second)[field];
  }
  const FieldStore& fields = index_->fields();
  const RecordId id = index_->id(row);
  // Scattered rows are read one by one. A run of them in one block is a scan, which reads columns.
  if (const BlockRange* block = index_->BlockOf(id)) {
    Pins::Column& column = pins_->columns[{block->last, field}];
    if (!column.values) column.values = fields.CachedColumn(block->last, field);
    if (!column.values && !fields.Cached(row) && ++column.misses == kMissesBeforeColumn) {
      column.values = fields.ReadColumn(block->last, field);
    }
    if (const auto found = column.values ? FindInColumn(*column.values, id) : std::nullopt) {
      return pins_->last_given = *found;
    }
  }
  return pins_->last_given = (*(pins_->records[row] = fields.Read(row, id)))[field];
}

uint64_t SpaceView::Key(std::string_view domain, std::string_view text) const {
  return KeyedHash(index_->head().hash_key(), domain, text);
}

absl::StatusOr<stored::Record> SpaceView::Load(RecordId id) const {
  ASSIGN_OR_RETURN(auto record, database_->Get<stored::Record>(
                                    MakeKey(index_->head().id(), Table::kRecord, {id})));
  if (!record) return NoSuchRecord(id);
  return *std::move(record);
}

absl::StatusOr<std::string> SpaceView::LoadAudio(RecordId id) const {
  ASSIGN_OR_RETURN(auto audio, database_->Get(MakeKey(index_->head().id(), Table::kAudio, {id})));
  if (!audio) {
    return absl::NotFoundError(absl::StrCat("the audio of record ", FormatId(id),
                                            " is not kept; a space's policy can keep audio"));
  }
  return *std::move(audio);
}

absl::StatusOr<std::optional<stored::Receipt>> SpaceView::FindReceipt(uint64_t turn_key) const {
  return database_->Get<stored::Receipt>(MakeKey(index_->head().id(), Table::kReceipt, {turn_key}));
}

absl::StatusOr<std::optional<stored::Stream>> SpaceView::FindStream(uint64_t stream_key) const {
  return database_->Get<stored::Stream>(MakeKey(index_->head().id(), Table::kStream, {stream_key}));
}

absl::StatusOr<std::vector<stored::Source>> SpaceView::ForgottenRanges(uint64_t stream_key) const {
  std::vector<stored::Source> ranges;
  RETURN_IF_ERROR(database_->Scan<stored::Source>(
      MakeKey(index_->head().id(), Table::kForgottenRange, {stream_key}),
      [&](const stored::Source& range) { ranges.push_back(range); }));
  return ranges;
}

absl::StatusOr<bool> SpaceView::IsForgotten(uint64_t id) const {
  ASSIGN_OR_RETURN(const auto tombstone,
                   database_->Get(MakeKey(index_->head().id(), Table::kTombstone, {id})));
  return tombstone.has_value();
}

absl::StatusOr<std::vector<ScoredRow>> SpaceView::Nearest(stored::Kind kind,
                                                          const stored::Embedding& query,
                                                          size_t count,
                                                          const RowMask* allowed) const {
  if (kind != stored::KIND_WORDS) return NearestBySketch(kind, query, count, allowed);
  std::vector<ScoredRow> nearest;
  const VectorIndex* vectors = index_->Vectors(kind, query.model_id());
  if (vectors == nullptr) return nearest;
  ASSIGN_OR_RETURN(const std::vector<Row> rows,
                   vectors->Candidates(query, std::max(4 * count, kTextCandidates), allowed));
  const std::vector<float> cosines = vectors->Cosines(query, rows);
  for (size_t i = 0; i < rows.size(); ++i) nearest.push_back({rows[i], cosines[i]});
  KeepNearest(nearest, count);
  return nearest;
}

absl::StatusOr<std::vector<ScoredRow>> SpaceView::NearestBySketch(stored::Kind kind,
                                                                  const stored::Embedding& query,
                                                                  size_t count,
                                                                  const RowMask* allowed) const {
  const Field field = kind == stored::KIND_SPEAKER    ? kVoiceSketchField
                      : kind == stored::KIND_DELIVERY ? kDeliverySketchField
                                                      : kSoundSketchField;
  const std::string sketch = Sketch(query);
  std::vector<ScoredRow> candidates;
  for (Row row = 0; row < index_->row_limit(); ++row) {
    if (index_->id(row) == 0 || (allowed != nullptr && !(*allowed)[row])) continue;
    if (const auto likeness = CompareSketches(sketch, Read(row, field), query.data().size())) {
      candidates.push_back({row, *likeness});
    }
  }
  KeepNearest(candidates, std::max(4 * count, kSketchCandidates));
  std::vector<std::string> keys;
  keys.reserve(candidates.size());
  for (const ScoredRow& candidate : candidates) {
    keys.push_back(MakeKey(index_->head().id(), Table::kRecord, {index_->id(candidate.row)}));
  }
  ASSIGN_OR_RETURN(const auto values, database_->GetMany(keys));
  std::vector<ScoredRow> nearest;
  stored::Record record;
  for (size_t i = 0; i < candidates.size(); ++i) {
    const Row row = candidates[i].row;
    if (!values[i]) return NoSuchRecord(index_->id(row));
    RETURN_IF_ERROR(database_->Parse(*values[i], record));
    const stored::Embedding& embedding = EmbeddingOf(record, kind);
    if (Comparable(query, embedding)) nearest.push_back({row, Cosine(query, embedding)});
  }
  KeepNearest(nearest, count);
  return nearest;
}

}  // namespace earwitness
