#include "storage/index/space_index.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "storage/index/embedding.h"

namespace earwitness {
namespace {

template <typename Key>
absl::Span<const Row> RowsAt(const absl::flat_hash_map<Key, std::vector<Row>>& lists, Key key) {
  const auto found = lists.find(key);
  return found == lists.end() ? absl::Span<const Row>() : found->second;
}

void Count(absl::flat_hash_map<Symbol, int>& counts, Symbol label, int sign) {
  counts[label] += sign;
  if (counts[label] == 0) counts.erase(label);
}

}  // namespace

SpaceIndex::SpaceIndex() : tag_ends_(2) {
  Intern("");
  InternVoice(0);
}

Row SpaceIndex::Find(RecordId id) const {
  const auto found =
      std::ranges::lower_bound(by_id_, id, {}, [&](Row row) { return this->id(row); });
  return found == by_id_.end() || this->id(*found) != id ? kNoRow : *found;
}

size_t SpaceIndex::CountRecords(BlockRange range) const {
  const auto id_of = [&](Row row) { return id(row); };
  return std::ranges::upper_bound(by_id_, range.last, {}, id_of) -
         std::ranges::lower_bound(by_id_, range.first, {}, id_of);
}

absl::Span<const Row> SpaceIndex::SessionRows(Symbol session) const {
  return RowsAt(sessions_, session);
}

absl::Span<const Row> SpaceIndex::VoiceRows(VoiceId voice) const {
  return RowsAt(voice_rows_, voice);
}

std::optional<Symbol> SpaceIndex::FindSymbol(std::string_view name) const {
  const auto found = symbols_.find(name);
  return found == symbols_.end() ? std::nullopt : std::optional(found->second);
}

const stored::Voice* SpaceIndex::FindVoice(VoiceId voice) const {
  const auto found = voices_.find(voice);
  return found == voices_.end() ? nullptr : &found->second;
}

const HeardVoice* SpaceIndex::Heard(VoiceId voice, std::string_view model_id) const {
  const auto found = heard_.find(std::pair(voice, std::string(model_id)));
  return found == heard_.end() ? nullptr : &found->second;
}

const VectorIndex* SpaceIndex::Vectors(stored::Kind kind, std::string_view model_id) const {
  const auto found = kind == stored::KIND_WORDS ? vectors_.find(model_id) : vectors_.end();
  return found == vectors_.end() ? nullptr : found->second.get();
}

size_t SpaceIndex::MemoryBytes() const {
  constexpr size_t kEmptyBytes = 8192;
  constexpr size_t kVoiceBytes = 4096;
  constexpr size_t kSmallItemBytes = 128;
  // An entry, and its places in four lists.
  constexpr size_t kRowBytes = sizeof(Entry) + 4 * sizeof(Row);
  size_t bytes = kEmptyBytes + entries_.size() * kRowBytes + fields_.MemoryBytes() +
                 sound_tags_.size() * sizeof(SoundTag) + words_.MemoryBytes() +
                 (voices_.size() + sounds_.size()) * kVoiceBytes +
                 (names_.size() + listening_.size() + fences_.size()) * kSmallItemBytes;
  for (const auto& [key, vectors] : vectors_) bytes += vectors->MemoryBytes();
  return bytes;
}

bool SpaceIndex::Sparse() const { return entries_.size() > by_time_.size() * 5 / 4 + 1024; }

Symbol SpaceIndex::Intern(std::string_view name) {
  if (const std::optional<Symbol> known = FindSymbol(name)) return *known;
  const Symbol symbol = names_.size();
  symbols_.emplace(names_.emplace_back(name), symbol);
  return symbol;
}

uint32_t SpaceIndex::InternVoice(VoiceId voice) {
  const auto [place, added] = voice_places_.try_emplace(voice, voice_ids_.size());
  if (added) voice_ids_.push_back(voice);
  return place->second;
}

VectorIndex& SpaceIndex::VectorsOf(std::string_view model_id, size_t dimensions) {
  auto found = vectors_.find(model_id);
  if (found == vectors_.end()) {
    found = vectors_.emplace(model_id, std::make_unique<VectorIndex>(*this, dimensions)).first;
    found->second->Reserve(entries_.capacity());
  }
  return *found->second;
}

SpaceIndex::Entry SpaceIndex::MakeEntry(const stored::Record& record) {
  Entry entry{
      .id = record.id(),
      .capture_us = record.capture_time_us(),
      .duration_us = record.duration_us(),
      .receive_stamp = record.receive_stamp(),
      .voice = InternVoice(record.voice_id()),
      .session = Intern(record.session()),
      .device = Intern(record.device()),
      .annotation = Intern(record.annotation().SerializeAsString()),
      .text_size = static_cast<uint16_t>(
          std::min<size_t>(record.text().size(), std::numeric_limits<uint16_t>::max())),
      .not_understood = record.not_understood(),
      .role = static_cast<uint8_t>(record.role()),
      .is_private = record.annotation().is_private(),
      .has_speech = record.has_speech(),
      .query = record.query(),
      .captured_in_future = record.captured_in_future(),
      .has_audio = record.has_audio(),
      .text_supplied = record.text_supplied(),
      .speaker_supplied = record.speaker_supplied(),
      .delivery_supplied = record.delivery_supplied(),
      .shapes_voice = record.shapes_voice(),
  };
  for (const int kind : record.not_kept()) entry.not_kept |= (1U << kind) >> 1U;
  for (const std::string& label : record.supplied_delivery()) {
    delivery_tags_.push_back(Intern(label));
  }
  for (const stored::Sound& sound : record.sounds()) {
    sound_tags_.push_back({Intern(sound.label()), sound.score(), sound.supplied()});
  }
  for (const stored::Sound& sound : record.faint_sounds()) {
    sound_tags_.push_back({Intern(sound.label()), sound.score(), false, /*faint=*/true});
  }
  CloseTags(entry);
  return entry;
}

void SpaceIndex::CloseTags(Entry& entry) {
  const TagsEnd end{static_cast<uint32_t>(sound_tags_.size()),
                    static_cast<uint32_t>(delivery_tags_.size())};
  if (end.sounds == tag_ends_.back().sounds && end.delivery == tag_ends_.back().delivery) return;
  entry.tags = tag_ends_.size() - 1;
  tag_ends_.push_back(end);
}

void SpaceIndex::List(Row row) {
  by_id_.push_back(row);
  by_time_.push_back(row);
  sessions_[session(row)].push_back(row);
  if (voice(row) != 0) voice_rows_[voice(row)].push_back(row);
  Tally(row, +1);
}

void SpaceIndex::Tally(Row row, int sign) {
  touched_sessions_.insert(session(row));
  if (voice(row) != 0) touched_voices_.insert(voice(row));
  for (const SoundTag& sound : possible_sounds(row)) {
    Count(sound.faint ? faint_labels_ : sound_labels_, sound.label, sign);
  }
  for (const Symbol label : supplied_delivery(row)) Count(delivery_labels_, label, sign);
  if (!entries_[row].is_private) return;
  if (sign < 0) private_records_.erase(id(row));
  if (sign > 0) private_records_.insert(id(row));
}

void SpaceIndex::TallyVoice(const stored::Record& record, int sign) {
  const std::string& data = record.voice_embedding().data();
  if (!record.shapes_voice() || record.voice_id() == 0 || data.empty()) return;
  const std::pair key(record.voice_id(), record.voice_embedding().model_id());
  HeardVoice& heard = heard_[key];
  if (heard.sum.empty()) heard.sum.resize(data.size());
  const float weight = sign / std::sqrt(std::max(1, Dot(data.data(), data.data(), data.size())));
  for (size_t i = 0; i < std::min(data.size(), heard.sum.size()); ++i) {
    heard.sum[i] += weight * static_cast<int8_t>(data[i]);
  }
  heard.count += sign;
  if (heard.count == 0) heard_.erase(key);
}

void SpaceIndex::Reserve(size_t records) {
  // With room to grow, which costs no memory until it is used.
  entries_.reserve(records + records / 2);
  by_id_.reserve(entries_.capacity());
  by_time_.reserve(entries_.capacity());
}

void SpaceIndex::Add(const stored::Record& record) {
  const Row row = entries_.size();
  entries_.push_back(MakeEntry(record));
  fields_.Add(FieldsOf(record));
  List(row);
  TallyVoice(record, +1);
  words_.Add(row, record.text());
  const stored::Embedding& embedding = record.text_embedding();
  if (embedding.data().empty()) return;
  VectorsOf(embedding.model_id(), embedding.data().size()).Add(row, embedding);
}

void SpaceIndex::Remove(const stored::Record& record) {
  const Row row = Find(record.id());
  Tally(row, -1);
  TallyVoice(record, -1);
  words_.Remove(row, record.text());
  for (auto& [model_id, vectors] : vectors_) vectors->Remove(row);
  fields_.Remove(row);
  // Its id stays until `Settle`, since `Find` needs them in order.
  removed_.push_back(row);
}

template <typename Key>
size_t SpaceIndex::Reorder(std::vector<Row>& rows, Key key) const {
  if (!removed_.empty()) std::erase_if(rows, [&](Row row) { return id(row) == 0; });
  const auto fresh = std::ranges::partition_point(rows, [&](Row row) { return row < first_new_; });
  if (fresh == rows.end()) return 0;
  if (!std::ranges::is_sorted(fresh, rows.end(), {}, key)) {
    // With its key beside each row, the sort does not wait for memory.
    std::vector<std::pair<decltype(key(0)), Row>> keyed;
    keyed.reserve(rows.end() - fresh);
    for (auto row = fresh; row != rows.end(); ++row) keyed.emplace_back(key(*row), *row);
    std::ranges::sort(keyed);
    std::ranges::transform(keyed, fresh, [](const auto& one) { return one.second; });
  }
  const auto first_moved = std::ranges::lower_bound(rows.begin(), fresh, key(*fresh), {}, key);
  std::ranges::inplace_merge(first_moved, fresh, rows.end(), {}, key);
  return removed_.empty() ? first_moved - rows.begin() : 0;
}

void SpaceIndex::Settle() {
  for (const Row row : removed_) entries_[row] = Entry();
  const auto time_of = [&](Row row) { return std::pair(entries_[row].capture_us, id(row)); };
  Reorder(by_id_, [&](Row row) { return id(row); });
  Reorder(by_time_, time_of);
  for (const VoiceId voice : std::exchange(touched_voices_, {})) {
    Reorder(voice_rows_[voice], time_of);
    if (voice_rows_[voice].empty()) voice_rows_.erase(voice);
  }
  for (const Symbol session : std::exchange(touched_sessions_, {})) {
    std::vector<Row>& rows = sessions_[session];
    for (size_t i = std::max<size_t>(Reorder(rows, time_of), 1) - 1; i < rows.size(); ++i) {
      entries_[rows[i]].previous = i > 0 ? rows[i - 1] : kNoRow;
      entries_[rows[i]].next = i + 1 < rows.size() ? rows[i + 1] : kNoRow;
    }
    if (rows.empty()) sessions_.erase(session);
  }
  first_new_ = entries_.size();
  removed_.clear();
}

}  // namespace earwitness
