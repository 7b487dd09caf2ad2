#include "storage/cluster/news.h"

#include <algorithm>

#include "absl/container/btree_map.h"

namespace earwitness {
namespace {

using NewsEntry = postgres::News::Entry;

// Tallies the voices of `records` in `tally`, which is an index of nothing else.
void TallyVoices(const std::vector<stored::Record>& records, SpaceIndex& tally) {
  for (stored::Record record : records) {
    record.clear_text();
    record.clear_text_embedding();
    tally.Add(record);
  }
}

class NewsReader {
 public:
  NewsReader(const Database& database, SpaceIndex& index) : database_(database), index_(index) {}

  // Takes out what the entry replaces.
  void Remove(const NewsEntry& entry) {
    if (TableOf(entry.key) == Table::kBlock) index_.DropBlock(NumberOf(entry.key, 1));
    if (TableOf(entry.key) != Table::kRecord) return;
    stored::Record old;
    old.set_id(NumberOf(entry.key, 0));
    const Row row = index_.Find(old.id());
    if (row == kNoRow) return;
    // Without its text the row still leaves every match, though its terms stay until the next load.
    if (const Strings* fields = index_.fields().Resident(row)) old.set_text((*fields)[kTextField]);
    index_.Remove(old);
  }

  // False for a block of another version.
  absl::StatusOr<bool> Add(const NewsEntry& entry) {
    if (entry.value) {
      ASSIGN_OR_RETURN(value_, database_.Unseal(entry.key, *entry.value));
    }
    if (TableOf(entry.key) != Table::kBlock) {
      RETURN_IF_ERROR(AddMessage(entry));
    } else if (entry.value) {
      if (ValueAt<uint32_t>(value_, 0) != SpaceIndex::kBlockVersion) return false;
      index_.NoteBlock({NumberOf(entry.key, 0), NumberOf(entry.key, 1)});
    }
    return true;
  }

 private:
  absl::Status AddMessage(const NewsEntry& entry) {
    const Table table = TableOf(entry.key);
    if (table == Table::kVoice) return Replace(entry, index_.voices());
    if (table == Table::kSound) return Replace(entry, index_.taught_sounds());
    if (table == Table::kListening) return Replace(entry, index_.listening());
    if (table == Table::kToken) return Replace(entry, index_.tokens());
    if (table == Table::kVoiceSums) return ReplaceSums(entry);
    if (!entry.value) return absl::OkStatus();
    if (table == Table::kFence) return database_.Parse(value_, index_.fences().emplace_back());
    if (table != Table::kRecord) return ReplaceHead(table);
    stored::Record record;
    RETURN_IF_ERROR(database_.Parse(value_, record));
    index_.Add(record);
    return absl::OkStatus();
  }

  template <typename Map>
  absl::Status Replace(const NewsEntry& entry, Map& table) {
    if (entry.value) return database_.Parse(value_, table[NumberOf(entry.key, 0)]);
    table.erase(NumberOf(entry.key, 0));
    return absl::OkStatus();
  }

  absl::Status ReplaceSums(const NewsEntry& entry) {
    const VoiceId voice = NumberOf(entry.key, 0);
    absl::erase_if(index_.heard(), [&](const auto& sum) { return sum.first.first == voice; });
    stored::VoiceSums sums;
    if (entry.value) RETURN_IF_ERROR(database_.Parse(value_, sums));
    for (const stored::VoiceSums::Sum& sum : sums.sums()) {
      HeardVoice& heard = index_.heard()[std::pair(voice, sum.model_id())];
      heard.sum.assign(sum.values().begin(), sum.values().end());
      heard.count = sum.count();
    }
    return absl::OkStatus();
  }

  absl::Status ReplaceHead(Table table) {
    stored::Head part;
    RETURN_IF_ERROR(database_.Parse(value_, part));
    stored::Head& head = index_.head();
    head.mutable_settings()->Swap(part.mutable_settings());
    if (table == Table::kSettings) return absl::OkStatus();
    part.set_name(head.name());
    part.set_id(head.id());
    part.set_hash_key(head.hash_key());
    head = std::move(part);
    return absl::OkStatus();
  }

  const Database& database_;
  SpaceIndex& index_;
  std::string value_;
};

}  // namespace

std::vector<std::string> KeysToList(uint64_t space, const Batch& batch) {
  constexpr Table kListed[] = {Table::kHead,  Table::kSettings,  Table::kRecord, Table::kVoice,
                               Table::kSound, Table::kListening, Table::kToken,  Table::kFence,
                               Table::kBlock, Table::kVoiceSums};
  const std::string prefix = SpacePrefix(space);
  std::vector<std::string> keys;
  for (const Batch::Step& step : batch.steps()) {
    if (step.key.starts_with(prefix) && std::ranges::count(kListed, TableOf(step.key)) > 0) {
      keys.push_back(step.key);
    }
  }
  std::ranges::sort(keys);
  keys.erase(std::ranges::unique(keys).begin(), keys.end());
  return keys;
}

void PutVoiceSums(SpaceIndex& index, Effects& effects) {
  const auto key_of = [&](VoiceId voice) {
    return MakeKey(index.head().id(), Table::kVoiceSums, {voice});
  };
  if (effects.reload) {
    for (const auto& [key, heard] : index.heard()) effects.batch.Delete(key_of(key.first));
    return;
  }
  if (effects.removed.empty()) return;
  SpaceIndex removed;
  SpaceIndex added;
  TallyVoices(effects.removed, removed);
  TallyVoices(effects.added, added);
  absl::btree_map<VoiceId, absl::btree_map<std::string, HeardVoice>> voices;
  for (const auto& [key, heard] : removed.heard()) voices.try_emplace(key.first);
  for (const auto& [tally, sign] : {std::pair(&index, 1), {&added, 1}, {&removed, -1}}) {
    for (const auto& [key, part] : tally->heard()) {
      if (!voices.contains(key.first)) continue;
      HeardVoice& total = voices[key.first][key.second];
      if (total.sum.empty()) total.sum.resize(part.sum.size());
      for (size_t i = 0; i < std::min(total.sum.size(), part.sum.size()); ++i) {
        total.sum[i] += static_cast<float>(sign) * part.sum[i];
      }
      total.count += sign * part.count;
    }
  }
  for (const auto& [voice, models] : voices) {
    stored::VoiceSums sums;
    for (const auto& [model_id, total] : models) {
      if (total.count == 0) continue;
      stored::VoiceSums::Sum& sum = *sums.add_sums();
      sum.set_model_id(model_id);
      sum.mutable_values()->Assign(total.sum.begin(), total.sum.end());
      sum.set_count(total.count);
    }
    sums.sums().empty() ? effects.batch.Delete(key_of(voice))
                        : effects.batch.Put(key_of(voice), sums);
  }
}

absl::StatusOr<bool> ApplyNews(const Database& database, const postgres::News& news,
                               LoadedSpace& loaded) {
  std::vector<const NewsEntry*> entries;
  for (const NewsEntry& entry : news.entries) {
    if (TableOf(entry.key) == Table::kBlock && !loaded.owed.steps().empty()) return false;
    entries.push_back(&entry);
  }
  // A voice's sums hold the records of their own commit, and those of later commits add to them.
  std::ranges::sort(entries, {}, [](const NewsEntry* entry) {
    return std::tuple(entry->version, TableOf(entry->key) == Table::kVoiceSums,
                      std::string_view(entry->key));
  });
  NewsReader reader(database, loaded.index);
  for (const NewsEntry* entry : entries) reader.Remove(*entry);
  for (const NewsEntry* entry : entries) {
    ASSIGN_OR_RETURN(const bool usable, reader.Add(*entry));
    if (!usable) return false;
  }
  loaded.index.Settle();
  return !loaded.index.Sparse();
}

}  // namespace earwitness
