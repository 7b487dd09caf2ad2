// The parts of `SpaceIndex` that write and read blocks. A block is a small index laid out flat, so
// that adding it to a large one parses no record.
#include <algorithm>

#include "storage/index/bytes.h"
#include "storage/index/space_index.h"

namespace earwitness {
namespace {

// A sound tag's last byte is one of these, or 0.
constexpr int kSuppliedTag = 1;
constexpr int kFaintTag = 2;

}  // namespace

const BlockRange* SpaceIndex::BlockOf(RecordId id) const {
  const auto found = std::ranges::lower_bound(blocks_, id, {}, &BlockRange::last);
  return found == blocks_.end() || found->first > id ? nullptr : &*found;
}

void SpaceIndex::NoteBlock(BlockRange range) {
  blocks_.insert(std::ranges::lower_bound(blocks_, range.last, {}, &BlockRange::last), range);
}

void SpaceIndex::DropBlock(RecordId last) {
  std::erase_if(blocks_, [&](const BlockRange& range) { return range.last == last; });
  fields_.DropColumns(last);
}

Strings SpaceIndex::EncodeColumn(Field field) const {
  std::vector<RecordId> ids;
  std::vector<std::string_view> items(1);
  for (Row row = 0; row < row_limit(); ++row) {
    ids.push_back(id(row));
    items.push_back((*fields_.Resident(row))[field]);
  }
  items[0] = BytesOf<RecordId>(ids);
  // A field that no record has, as when a kind is not kept, takes no room.
  if (std::all_of(items.begin() + 1, items.end(), [](auto item) { return item.empty(); })) {
    items.resize(1);
  }
  return Strings::Of(items);
}

std::string SpaceIndex::EncodeBlock() const {
  ByteWriter out;
  out.Value(kBlockVersion);
  out.Count(names_.size());
  for (const std::string& name : names_) out.String(name);
  out.Array(voice_ids_);
  out.Array(entries_);
  for (Row row = 0; row < row_limit(); ++row) {
    if (entries_[row].tags == 0) continue;
    out.Count(possible_sounds(row).size());
    for (const SoundTag& sound : possible_sounds(row)) {
      out.Value(sound.label);
      out.Value(sound.score);
      out.Value(static_cast<uint8_t>(sound.faint ? kFaintTag : sound.supplied ? kSuppliedTag : 0));
    }
    out.Count(supplied_delivery(row).size());
    for (const Symbol label : supplied_delivery(row)) out.Value(label);
  }
  out.Count(heard_.size());
  for (const auto& [key, heard] : heard_) {
    out.Value(key.first);
    out.String(key.second);
    out.Value(heard.count);
    out.Array(heard.sum);
  }
  words_.Encode(out);
  out.Count(vectors_.size());
  for (const auto& [model_id, vectors] : vectors_) {
    out.String(model_id);
    out.Count(vectors->dimensions());
    ByteWriter codes;
    vectors->Encode(codes);
    out.String(std::move(codes).Take());
  }
  return std::move(out).Take();
}

bool SpaceIndex::AddBlock(std::string_view block) {
  ByteReader in(block);
  if (in.Value<uint32_t>() != kBlockVersion) return false;
  std::vector<Symbol> symbols(in.Count());
  for (Symbol& symbol : symbols) symbol = Intern(in.String());
  std::vector<VoiceId> voices;
  in.AppendArray(voices);
  for (VoiceId& voice : voices) voice = InternVoice(voice);

  const Row first_row = entries_.size();
  in.AppendArray(entries_);
  fields_.Skip(entries_.size() - first_row);
  for (Row row = first_row; row < row_limit(); ++row) {
    Entry& entry = entries_[row];
    if (std::max({entry.session, entry.device, entry.annotation}) >= symbols.size() ||
        entry.voice >= voices.size()) {
      return false;
    }
    entry.voice = voices[entry.voice];
    entry.session = symbols[entry.session];
    entry.device = symbols[entry.device];
    entry.annotation = symbols[entry.annotation];
    if (std::exchange(entry.tags, 0) != 0) {
      const auto label = [&] { return symbols[in.Value<Symbol>() % symbols.size()]; };
      for (uint32_t left = in.Count(); left > 0; --left) {
        const Symbol name = label();
        const auto score = in.Value<float>();
        const auto kind = in.Value<uint8_t>();
        sound_tags_.push_back({name, score, kind == kSuppliedTag, kind == kFaintTag});
      }
      for (uint32_t left = in.Count(); left > 0; --left) delivery_tags_.push_back(label());
      CloseTags(entry);
    }
    List(row);
  }

  for (uint32_t left = in.Count(); left > 0; --left) {
    const auto voice = in.Value<VoiceId>();
    HeardVoice& heard = heard_[std::pair(voice, std::string(in.String()))];
    heard.count += in.Value<int>();
    std::vector<float> sum;
    in.AppendArray(sum);
    if (heard.sum.empty()) heard.sum.resize(sum.size());
    for (size_t i = 0; i < std::min(sum.size(), heard.sum.size()); ++i) heard.sum[i] += sum[i];
  }
  words_.Append(in, first_row);
  for (uint32_t left = in.Count(); left > 0; --left) {
    const std::string_view model_id = in.String();
    const size_t dimensions = in.Count();
    ByteReader codes(in.String());
    VectorIndex& vectors = VectorsOf(model_id, dimensions);
    if (vectors.dimensions() == dimensions) vectors.Append(codes, first_row);
  }
  return in.Finished();
}

}  // namespace earwitness
