#include "storage/space_view.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "storage/db/database.h"
#include "storage/db/keys.h"
#include "storage/index/embedding.h"
#include "storage/loaded_space.h"

namespace earwitness {
namespace {

// How many candidates of the binary pass are scored exactly. Those in memory cost 0.1 µs each, and
// those on disk 100 times that.
constexpr size_t kCandidatesInMemory = 2000;
constexpr size_t kCandidatesOnDisk = 300;

}  // namespace

SpaceView::SpaceView(const Database& database, std::shared_ptr<LoadedSpace> loaded)
    : database_(&database), loaded_(std::move(loaded)), index_(&loaded_->index) {
  loaded_->mutex.lock_shared();
}

SpaceView::SpaceView(SpaceView&&) noexcept = default;

SpaceView::~SpaceView() {
  if (loaded_) loaded_->mutex.unlock_shared();
}

uint64_t SpaceView::Key(std::string_view domain, std::string_view text) const {
  return KeyedHash(index_->head().hash_key(), domain, text);
}

absl::StatusOr<stored::Record> SpaceView::Load(RecordId id) const {
  ASSIGN_OR_RETURN(auto record, database_->Get<stored::Record>(
                                    MakeKey(index_->head().id(), Table::kRecord, {id})));
  if (!record) return absl::NotFoundError(absl::StrCat("there is no record ", FormatId(id)));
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
  std::vector<ScoredRow> nearest;
  const VectorIndex* vectors = index_->Vectors(kind, query.model_id());
  if (vectors == nullptr) return nearest;
  size_t candidates =
      std::max(4 * count, vectors->keeps_values() ? kCandidatesInMemory : kCandidatesOnDisk);
  // So few bits rank too coarsely, and so few values are quick to score.
  if (vectors->keeps_values() && vectors->dimensions() <= 64) candidates = index_->row_limit();
  ASSIGN_OR_RETURN(const std::vector<Row> rows, vectors->Candidates(query, candidates, allowed));

  std::vector<float> cosines;
  if (vectors->keeps_values()) {
    cosines = vectors->Cosines(query, rows);
  } else {
    for (const Row row : rows) {
      ASSIGN_OR_RETURN(const stored::Record record, Load(index_->id(row)));
      cosines.push_back(Cosine(query, EmbeddingOf(record, kind)));
    }
  }
  for (size_t i = 0; i < rows.size(); ++i) nearest.push_back({rows[i], cosines[i]});
  count = std::min(count, nearest.size());
  std::ranges::partial_sort(nearest, nearest.begin() + count, std::greater(), &ScoredRow::score);
  nearest.resize(count);
  return nearest;
}

}  // namespace earwitness
