#ifndef EARWITNESS_STORAGE_SPACE_VIEW_H_
#define EARWITNESS_STORAGE_SPACE_VIEW_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/index/ids.h"
#include "storage/index/space_index.h"

namespace earwitness {

class Database;
struct LoadedSpace;

// A steady view of one space: `view->rows()` reaches its index. Commits to the space wait for it,
// so hold it for one call at most, and never take a second view or write while holding one. One
// thread at a time may use it.
class SpaceView {
 public:
  SpaceView(const Database& database, std::shared_ptr<LoadedSpace> loaded);
  SpaceView(SpaceView&&) noexcept;
  SpaceView& operator=(SpaceView&&) = delete;
  ~SpaceView();

  const SpaceIndex& operator*() const { return *index_; }
  const SpaceIndex* operator->() const { return index_; }

  // The bulkier parts of a row. What they point to lasts only as long as this view. A large space
  // reads them from disk, so narrow a scan first with the facts in the index. A row that cannot be
  // read gives empty values, and counts among its space's `failed_reads`.
  std::string_view text(Row row) const { return Read(row, kTextField); }
  std::string_view external_id(Row row) const;
  absl::Span<const float> prosody(Row row) const;
  uint16_t prosody_version(Row row) const { return ValueAt<uint32_t>(Read(row, kProsodyField), 0); }
  uint64_t stream_key(Row row) const { return provenance(row).stream_key; }
  absl::Time receive_time(Row row) const {
    return absl::FromUnixMicros(provenance(row).receive_time_us);
  }
  float text_confidence(Row row) const { return provenance(row).text_confidence; }
  float speaker_confidence(Row row) const { return provenance(row).speaker_confidence; }

  // A hash of `text` under the space's secret key, never 0. `domain` keeps uses apart.
  uint64_t Key(std::string_view domain, std::string_view text) const;

  // These read the disk. A missing record or audio is NOT_FOUND.
  absl::StatusOr<stored::Record> Load(RecordId id) const;
  absl::StatusOr<std::string> LoadAudio(RecordId id) const;
  absl::StatusOr<std::optional<stored::Receipt>> FindReceipt(uint64_t turn_key) const;
  absl::StatusOr<std::optional<stored::Stream>> FindStream(uint64_t stream_key) const;
  // The ranges of a stream whose records were forgotten, in order.
  absl::StatusOr<std::vector<stored::Source>> ForgottenRanges(uint64_t stream_key) const;
  // Whether a record, voice, sound or span of this id was forgotten or deleted.
  absl::StatusOr<bool> IsForgotten(uint64_t id) const;

  // The `count` rows within `allowed` (null: all) nearest to `query` by cosine, best first. Only
  // vectors of the query's model are compared.
  absl::StatusOr<std::vector<ScoredRow>> Nearest(stored::Kind kind, const stored::Embedding& query,
                                                 size_t count, const RowMask* allowed) const;

 private:
  struct Pins;

  std::string_view Read(Row row, Field field) const {
    const Strings* resident = index_->fields().Resident(row);
    return resident != nullptr ? (*resident)[field] : Fetch(row, field);
  }
  std::string_view Fetch(Row row, Field field) const;
  Provenance provenance(Row row) const { return ValueAt<Provenance>(Read(row, kSourceField), 0); }
  absl::StatusOr<std::vector<ScoredRow>> NearestBySketch(stored::Kind kind,
                                                         const stored::Embedding& query,
                                                         size_t count,
                                                         const RowMask* allowed) const;

  const Database* database_;
  std::shared_ptr<LoadedSpace> loaded_;  // Null once moved from.
  const SpaceIndex* index_;
  // What this view has read from disk.
  mutable std::unique_ptr<Pins> pins_;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_SPACE_VIEW_H_
