#ifndef EARWITNESS_STORAGE_INDEX_SPACE_INDEX_H_
#define EARWITNESS_STORAGE_INDEX_SPACE_INDEX_H_

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "earwitness/stored/stored.pb.h"
#include "storage/index/field_store.h"
#include "storage/index/ids.h"
#include "storage/index/vector_index.h"
#include "storage/index/word_index.h"

namespace earwitness {

// A session, device or label, interned in one index. 0 is the empty string.
using Symbol = uint32_t;

struct SoundTag {
  Symbol label;
  float score;
  bool supplied;
  bool faint = false;
};

enum class Direction { kEarlier, kLater };

// The sum of the unit voice embeddings of one speaker's `shapes_voice` records, for one model.
struct HeardVoice {
  std::vector<float> sum;
  int count = 0;
};

// The record ids that a stored block covers. It holds every record in that range.
struct BlockRange {
  RecordId first;
  RecordId last;
};

// What is derived from one space's stored data and held in memory. Others reach it, const, through
// a `SpaceView`. Lists of rows hold live rows only, by capture time and then id.
class SpaceIndex {
 public:
  SpaceIndex();
  SpaceIndex(const SpaceIndex&) = delete;
  SpaceIndex& operator=(const SpaceIndex&) = delete;

  const stored::Head& head() const { return head_; }
  const stored::Settings& settings() const { return head_.settings(); }

  // One more than the highest row, and so the size of a `RowMask`.
  size_t row_limit() const { return entries_.size(); }

  // The small facts of a row, cheap enough to read for every row in a scan. `stored::Record` says
  // what each means, and `SpaceView` has the rest. The id is 0 once the record is removed or
  // replaced.
  RecordId id(Row row) const { return entries_[row].id; }
  VoiceId voice(Row row) const { return voice_ids_[entries_[row].voice]; }
  stored::Role role(Row row) const { return static_cast<stored::Role>(entries_[row].role); }
  absl::Time capture_time(Row row) const { return absl::FromUnixMicros(entries_[row].capture_us); }
  absl::Duration duration(Row row) const { return absl::Microseconds(entries_[row].duration_us); }
  absl::Time end_time(Row row) const { return capture_time(row) + duration(row); }
  Symbol session(Row row) const { return entries_[row].session; }
  Symbol device(Row row) const { return entries_[row].device; }
  // Its name is the bytes of the record's `stored::Annotation`, so 0 for none.
  Symbol annotation(Row row) const { return entries_[row].annotation; }
  int64_t receive_stamp(Row row) const { return entries_[row].receive_stamp; }
  // The bytes in its text, up to 65,535.
  size_t text_size(Row row) const { return entries_[row].text_size; }
  // One bit for each kind of evidence that is not kept.
  uint8_t not_kept(Row row) const { return entries_[row].not_kept << 1U; }
  bool kept(Row row, stored::Kind kind) const { return (not_kept(row) & (1U << kind)) == 0; }
  bool has_speech(Row row) const { return entries_[row].has_speech; }
  bool not_understood(Row row) const { return entries_[row].not_understood; }
  bool has_audio(Row row) const { return entries_[row].has_audio; }
  bool query(Row row) const { return entries_[row].query; }
  bool captured_in_future(Row row) const { return entries_[row].captured_in_future; }
  bool text_supplied(Row row) const { return entries_[row].text_supplied; }
  bool speaker_supplied(Row row) const { return entries_[row].speaker_supplied; }
  bool delivery_supplied(Row row) const { return entries_[row].delivery_supplied; }
  bool shapes_voice(Row row) const { return entries_[row].shapes_voice; }
  // Its neighbours in its session, by capture time, or kNoRow.
  Row previous(Row row) const { return entries_[row].previous; }
  Row next(Row row) const { return entries_[row].next; }
  Row neighbour(Row row, Direction way) const {
    return way == Direction::kEarlier ? previous(row) : next(row);
  }
  absl::Span<const SoundTag> sounds(Row row) const {
    absl::Span<const SoundTag> tags = possible_sounds(row);
    while (!tags.empty() && tags.back().faint) tags.remove_suffix(1);
    return tags;
  }
  // Its sounds, and then its faint sounds.
  absl::Span<const SoundTag> possible_sounds(Row row) const {
    const TagsEnd* end = &tag_ends_[entries_[row].tags];
    return {sound_tags_.data() + end[0].sounds, end[1].sounds - end[0].sounds};
  }
  absl::Span<const Symbol> supplied_delivery(Row row) const {
    const TagsEnd* end = &tag_ends_[entries_[row].tags];
    return {delivery_tags_.data() + end[0].delivery, end[1].delivery - end[0].delivery};
  }

  // Has the processor fetch a row that a scan will soon come to. A scan of a
  // large space otherwise spends most of its time waiting for memory.
  void Prefetch(Row row) const {
    __builtin_prefetch(&entries_[row].id);
    __builtin_prefetch(&entries_[row].text_size);
  }
  // kNoRow for an id that the space does not hold.
  Row Find(RecordId id) const;
  absl::Span<const Row> rows() const { return by_time_; }
  absl::Span<const Row> SessionRows(Symbol session) const;
  absl::Span<const Row> VoiceRows(VoiceId voice) const;
  const absl::flat_hash_map<Symbol, std::vector<Row>>& sessions() const { return sessions_; }

  const std::string& Name(Symbol symbol) const { return names_[symbol]; }
  std::optional<Symbol> FindSymbol(std::string_view name) const;
  // Each sound, supplied delivery and faint sound label in use, with how many records carry it.
  const absl::flat_hash_map<Symbol, int>& sound_labels() const { return sound_labels_; }
  const absl::flat_hash_map<Symbol, int>& delivery_labels() const { return delivery_labels_; }
  const absl::flat_hash_map<Symbol, int>& faint_labels() const { return faint_labels_; }
  // The records whose annotation makes them private.
  const absl::flat_hash_set<RecordId>& private_records() const { return private_records_; }

  const absl::btree_map<VoiceId, stored::Voice>& voices() const { return voices_; }
  // Null for a voice that the space does not hold.
  const stored::Voice* FindVoice(VoiceId voice) const;
  // Null when no record of that model shapes the voice.
  const HeardVoice* Heard(VoiceId voice, std::string_view model_id) const;

  const absl::btree_map<uint64_t, stored::TaughtSound>& taught_sounds() const { return sounds_; }
  const absl::btree_map<uint64_t, stored::Listening>& listening() const { return listening_; }
  const absl::btree_map<uint64_t, stored::Token>& tokens() const { return tokens_; }
  const std::vector<stored::Fence>& fences() const { return fences_; }

  const WordIndex& words() const { return words_; }
  // Null when no record has such a vector, and for any kind but words. `SpaceView::Nearest`
  // searches every kind.
  const VectorIndex* Vectors(stored::Kind kind, std::string_view model_id) const;

  const FieldStore& fields() const { return fields_; }
  // The stored blocks, in order, and the one that covers `id`, or null.
  const std::vector<BlockRange>& blocks() const { return blocks_; }
  const BlockRange* BlockOf(RecordId id) const;
  size_t CountRecords(BlockRange range) const;

  size_t MemoryBytes() const;
  // Whether removed rows take up enough room that the index should be loaded afresh.
  bool Sparse() const;

  // The writers, for storage alone. `Settle` ends a run of `Remove` and then `Add`.
  void Reserve(size_t records);
  void Add(const stored::Record& record);
  void Remove(const stored::Record& record);
  void Settle();
  // Blocks are derived, so one of another version is just built again. Raise this with any change
  // to what they hold, such as to `Entry`, `Terms` or `FieldsOf`.
  static constexpr uint32_t kBlockVersion = 1;
  // Of an index of at most 65,535 resident rows, added in order of id, with no removals.
  std::string EncodeBlock() const;
  Strings EncodeColumn(Field field) const;
  // Adds a block's rows, before any `Add`. False, with the index unusable, if it is malformed.
  bool AddBlock(std::string_view block);
  void NoteBlock(BlockRange range);
  void DropBlock(RecordId last);
  FieldStore& fields() { return fields_; }
  stored::Head& head() { return head_; }
  absl::btree_map<VoiceId, stored::Voice>& voices() { return voices_; }
  absl::btree_map<uint64_t, stored::TaughtSound>& taught_sounds() { return sounds_; }
  absl::btree_map<uint64_t, stored::Listening>& listening() { return listening_; }
  absl::btree_map<uint64_t, stored::Token>& tokens() { return tokens_; }
  std::vector<stored::Fence>& fences() { return fences_; }
  // By voice and model id.
  absl::flat_hash_map<std::pair<VoiceId, std::string>, HeardVoice>& heard() { return heard_; }

 private:
  // What a scan reads of a record. A block holds these as they are.
  struct Entry {
    RecordId id = 0;  // 0 for a row whose record was removed or replaced.
    int64_t capture_us = 0;
    int64_t duration_us = 0;
    int64_t receive_stamp = 0;
    uint32_t voice = 0;  // In `voice_ids_`.
    Symbol session = 0;
    Symbol device = 0;
    Symbol annotation = 0;
    Row previous = kNoRow;
    Row next = kNoRow;
    uint32_t tags = 0;  // In `tag_ends_`.
    uint16_t text_size = 0;
    bool not_understood : 1 = false;
    uint8_t not_kept : 4 = 0;  // From `KIND_WORDS` up.
    uint8_t role : 2 = 0;
    bool is_private : 1 = false;
    bool has_speech : 1 = false;
    bool query : 1 = false;
    bool captured_in_future : 1 = false;
    bool has_audio : 1 = false;
    bool text_supplied : 1 = false;
    bool speaker_supplied : 1 = false;
    bool delivery_supplied : 1 = false;
    bool shapes_voice : 1 = false;
  };
  static_assert(sizeof(Entry) == 64);
  // A row's tags lie between the ends at its `tags` and the next. The first two are equal.
  struct TagsEnd {
    uint32_t sounds = 0;
    uint32_t delivery = 0;
  };

  Symbol Intern(std::string_view name);
  uint32_t InternVoice(VoiceId voice);
  VectorIndex& VectorsOf(std::string_view model_id, size_t dimensions);
  Entry MakeEntry(const stored::Record& record);
  // Gives `entry` the tags that were appended since the last call.
  void CloseTags(Entry& entry);
  // Puts the newest row in the lists.
  void List(Row row);
  // Adds (+1) or takes away (-1) the row's share of the label counts, or the record's of its
  // voice's sum.
  void Tally(Row row, int sign);
  void TallyVoice(const stored::Record& record, int sign);
  // Drops dead rows if there are any, and orders those from `first_new_` on by `key`. Returns the
  // position of the first row that moved.
  template <typename Key>
  size_t Reorder(std::vector<Row>& rows, Key key) const;

  stored::Head head_;
  std::vector<Entry> entries_;
  std::vector<TagsEnd> tag_ends_;
  std::vector<SoundTag> sound_tags_;
  std::vector<Symbol> delivery_tags_;
  std::vector<VoiceId> voice_ids_;
  absl::flat_hash_map<VoiceId, uint32_t> voice_places_;
  std::vector<Row> by_id_;
  std::vector<Row> by_time_;
  absl::flat_hash_map<Symbol, std::vector<Row>> sessions_;
  absl::flat_hash_map<VoiceId, std::vector<Row>> voice_rows_;
  std::deque<std::string> names_;
  absl::flat_hash_map<std::string_view, Symbol> symbols_;
  absl::flat_hash_map<Symbol, int> sound_labels_;
  absl::flat_hash_map<Symbol, int> faint_labels_;
  absl::flat_hash_map<Symbol, int> delivery_labels_;
  absl::flat_hash_set<RecordId> private_records_;
  absl::btree_map<VoiceId, stored::Voice> voices_;
  absl::flat_hash_map<std::pair<VoiceId, std::string>, HeardVoice> heard_;
  absl::btree_map<uint64_t, stored::TaughtSound> sounds_;
  absl::btree_map<uint64_t, stored::Listening> listening_;
  absl::btree_map<uint64_t, stored::Token> tokens_;
  std::vector<stored::Fence> fences_;
  WordIndex words_;
  std::map<std::string, std::unique_ptr<VectorIndex>, std::less<>> vectors_;
  FieldStore fields_;
  std::vector<BlockRange> blocks_;

  // What the next `Settle` has to mend.
  Row first_new_ = 0;
  std::vector<Row> removed_;
  absl::flat_hash_set<Symbol> touched_sessions_;
  absl::flat_hash_set<VoiceId> touched_voices_;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_SPACE_INDEX_H_
