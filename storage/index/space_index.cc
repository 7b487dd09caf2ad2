#include "storage/index/space_index.h"

#include <algorithm>
#include <cmath>
#include <tuple>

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

template <typename T>
void SortUnique(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

}  // namespace

SpaceIndex::SpaceIndex() { Intern(""); }

Row SpaceIndex::Find(RecordId id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? kNoRow : found->second;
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
  const auto found = vectors_.find({kind, std::string(model_id)});
  return found == vectors_.end() ? nullptr : found->second.get();
}

size_t SpaceIndex::MemoryBytes() const {
  constexpr size_t kEmptyBytes = 8192;
  constexpr size_t kVoiceBytes = 4096;
  constexpr size_t kSmallItemBytes = 128;
  size_t bytes = kEmptyBytes + entry_bytes_ + words_.MemoryBytes() +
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

SpaceIndex::Entry SpaceIndex::MakeEntry(const stored::Record& record) {
  Entry entry{
      .id = record.id(),
      .voice = record.voice_id(),
      .capture_time = absl::FromUnixMicros(record.capture_time_us()),
      .duration = absl::Microseconds(record.duration_us()),
      .session = Intern(record.session()),
      .device = Intern(record.device()),
      .annotation = Intern(record.annotation().SerializeAsString()),
      .role = record.role(),
      .prosody_version = static_cast<uint16_t>(record.prosody().version()),
      .has_speech = record.has_speech(),
      .query = record.query(),
      .captured_in_future = record.captured_in_future(),
      .has_audio = record.has_audio(),
      .text_supplied = record.text_supplied(),
      .speaker_supplied = record.speaker_supplied(),
      .delivery_supplied = record.delivery_supplied(),
      .shapes_voice = record.shapes_voice(),
      .prosody = {record.prosody().measures().begin(), record.prosody().measures().end()},
      .text = record.text(),
      .external_id = record.external_id(),
      .stream_key = record.source().stream_key(),
      .receive_stamp = record.receive_stamp(),
      .receive_time = absl::FromUnixMicros(record.receive_time_us()),
      .text_confidence = record.text_confidence(),
      .speaker_confidence = record.speaker_confidence(),
  };
  for (const int kind : record.not_kept()) entry.not_kept |= 1U << kind;
  for (const std::string& label : record.supplied_delivery()) {
    entry.supplied_delivery.push_back(Intern(label));
  }
  for (const stored::Sound& sound : record.sounds()) {
    entry.sounds.push_back({Intern(sound.label()), sound.score(), sound.supplied()});
  }
  return entry;
}

void SpaceIndex::Tally(const stored::Record& record, const Entry& entry, int sign) {
  touched_.emplace_back(entry.session, entry.voice);
  for (const SoundTag& sound : entry.sounds) Count(sound_labels_, sound.label, sign);
  for (const Symbol label : entry.supplied_delivery) Count(delivery_labels_, label, sign);
  if (sign < 0) private_records_.erase(entry.id);
  if (sign > 0 && record.annotation().is_private()) private_records_.insert(entry.id);

  const std::string& data = record.voice_embedding().data();
  if (!entry.shapes_voice || entry.voice == 0 || data.empty()) return;
  const std::pair key(entry.voice, record.voice_embedding().model_id());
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
  by_id_.reserve(records);
}

void SpaceIndex::Add(const stored::Record& record) {
  const Row row = entries_.size();
  const Entry& entry = entries_.emplace_back(MakeEntry(record));
  // The entry, its heap blocks, and its places in the lists and the id map.
  constexpr size_t kOverheadBytes = 80;
  entry_bytes_ += sizeof(Entry) + kOverheadBytes + entry.text.size() + entry.prosody.size() * 4;
  by_id_[entry.id] = row;
  by_time_.push_back(row);
  sessions_[entry.session].push_back(row);
  if (entry.voice != 0) voice_rows_[entry.voice].push_back(row);
  Tally(record, entry, +1);
  words_.Add(row, entry.text);
  for (const stored::Kind kind : kAllKinds) {
    const stored::Embedding& embedding = EmbeddingOf(record, kind);
    if (embedding.data().empty()) continue;
    std::unique_ptr<VectorIndex>& vectors = vectors_[{kind, embedding.model_id()}];
    if (!vectors) {
      vectors = std::make_unique<VectorIndex>(
          embedding.data().size(), kind == stored::KIND_WORDS || kind == stored::KIND_DELIVERY);
    }
    vectors->Add(row, embedding);
  }
}

void SpaceIndex::Remove(const stored::Record& record) {
  const Row row = by_id_.extract(record.id()).mapped();
  Entry& entry = entries_[row];
  Tally(record, entry, -1);
  words_.Remove(row, entry.text);
  for (auto& [key, vectors] : vectors_) vectors->Remove(row);
  entry = Entry();
  removed_ = true;
}

size_t SpaceIndex::Reorder(std::vector<Row>& rows) const {
  if (removed_) std::erase_if(rows, [&](Row row) { return entries_[row].id == 0; });
  const auto earlier = [&](Row a, Row b) {
    return std::tie(entries_[a].capture_time, entries_[a].id) <
           std::tie(entries_[b].capture_time, entries_[b].id);
  };
  const auto fresh = std::ranges::partition_point(rows, [&](Row row) { return row < first_new_; });
  if (fresh == rows.end()) return 0;
  std::stable_sort(fresh, rows.end(), earlier);
  const auto first_moved = std::lower_bound(rows.begin(), fresh, *fresh, earlier);
  std::inplace_merge(first_moved, fresh, rows.end(), earlier);
  return removed_ ? 0 : first_moved - rows.begin();
}

void SpaceIndex::Settle() {
  std::vector<Symbol> sessions;
  std::vector<VoiceId> voices;
  for (const auto& [session, voice] : std::exchange(touched_, {})) {
    sessions.push_back(session);
    if (voice != 0) voices.push_back(voice);
  }
  SortUnique(sessions);
  SortUnique(voices);

  Reorder(by_time_);
  for (const VoiceId voice : voices) {
    Reorder(voice_rows_[voice]);
    if (voice_rows_[voice].empty()) voice_rows_.erase(voice);
  }
  for (const Symbol session : sessions) {
    std::vector<Row>& rows = sessions_[session];
    for (size_t i = std::max<size_t>(Reorder(rows), 1) - 1; i < rows.size(); ++i) {
      entries_[rows[i]].previous = i > 0 ? rows[i - 1] : kNoRow;
      entries_[rows[i]].next = i + 1 < rows.size() ? rows[i + 1] : kNoRow;
    }
    if (rows.empty()) sessions_.erase(session);
  }
  first_new_ = entries_.size();
  removed_ = false;
}

}  // namespace earwitness
