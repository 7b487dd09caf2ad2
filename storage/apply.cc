#include "storage/apply.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "storage/blocks.h"
#include "storage/db/keys.h"
#include "storage/head.h"
#include "storage/index/embedding.h"
#include "storage/policy.h"

namespace earwitness {
namespace {

// Past this many removals, loading the index afresh takes less memory than mending it.
constexpr size_t kMostRemovalsInPlace = 4096;

enum class Fate { kAdded, kRepeated, kForgotten, kRefused };

class Applier {
 public:
  Applier(const SpaceView& view, const stored::Change& change) : view_(view), change_(change) {
    effects_.head = view->head();
    effects_.head.set_sequence(change.sequence());
  }

  absl::StatusOr<Effects> Run() && {
    if (change_.delete_space()) {
      effects_.batch.DeleteSpace(effects_.head.id());
      effects_.batch.Put(MakeKey(kSystemSpace, Table::kTombstone, {effects_.head.id()}), "");
      // The space's key lay in the system space.
      effects_.batch.Put(MakeKey(kSystemSpace, Table::kPurge, {kSystemSpace, effects_.head.id()}),
                         "");
      effects_.removes = effects_.reload = true;
    } else {
      if (change_.sequence() == 1 && effects_.head.id() != kSystemSpace) {
        effects_.batch.AddSpace(effects_.head.id());
        PutIdentity(effects_.head, effects_.batch);
      }
      ApplySettings();
      RETURN_IF_ERROR(CollectVoices());
      RETURN_IF_ERROR(RemoveRecords());
      RETURN_IF_ERROR(UpdateRecords());
      RETURN_IF_ERROR(AddRecords());
      PutVoices();
      ApplySmallTables();
      PutTotals(effects_.head, effects_.batch);
    }
    if (effects_.removes) {
      effects_.batch.Put(
          MakeKey(kSystemSpace, Table::kPurge, {effects_.head.id(), change_.sequence()}), "");
    }
    return std::move(effects_);
  }

 private:
  std::string Key(Table table, std::initializer_list<uint64_t> numbers = {}) const {
    return MakeKey(effects_.head.id(), table, numbers);
  }
  const stored::Policy& policy() const { return effects_.head.settings().policy(); }

  void ApplySettings() {
    stored::Head& head = effects_.head;
    if (change_.has_settings()) {
      effects_.removes |= !head.settings().vocabulary().empty();
      *head.mutable_settings() = change_.settings();
      head.clear_next_expiry_stamp();
      PutSettings(head, effects_.batch);
    }
    if (change_.has_next_expiry_stamp()) head.set_next_expiry_stamp(change_.next_expiry_stamp());
    if (change_.has_audio_models()) *head.mutable_audio_models() = change_.audio_models();
    if (change_.has_text_model_id()) head.set_text_model_id(change_.text_model_id());
  }

  absl::Status CollectVoices() {
    for (const stored::Voice& voice : change_.put_voices()) {
      ASSIGN_OR_RETURN(const bool forgotten, view_.IsForgotten(voice.id()));
      if (!forgotten || change_.include_forgotten()) voices_[voice.id()] = &voice;
    }
    for (const VoiceId id : change_.delete_voices()) voices_[id] = nullptr;
    return absl::OkStatus();
  }

  // The voice as it will be after this change.
  const stored::Voice* FindVoice(VoiceId id) const {
    const auto found = voices_.find(id);
    return found == voices_.end() ? view_->FindVoice(id) : found->second;
  }

  void PutVoices() {
    absl::flat_hash_set<VoiceId> unheard;
    for (const stored::NewRecord& item : change_.add_records()) {
      unheard.insert(item.record().voice_id());
    }
    for (const stored::Record& record : effects_.added) unheard.erase(record.voice_id());
    for (const auto& [id, voice] : voices_) {
      const stored::Voice* old = view_->FindVoice(id);
      if (voice == nullptr) {
        effects_.batch.Delete(Key(Table::kVoice, {id}));
        effects_.batch.Put(Key(Table::kTombstone, {id}), "");
        effects_.removes = true;
      } else if (old != nullptr || !unheard.contains(id)) {
        effects_.batch.Put(Key(Table::kVoice, {id}), *voice);
        if (change_.include_forgotten()) effects_.batch.Delete(Key(Table::kTombstone, {id}));
        effects_.voices.push_back(*voice);
        effects_.removes |=
            old != nullptr && (old->name() != voice->name() ||
                               !std::ranges::equal(old->aliases(), voice->aliases()) ||
                               old->usual_voice_size() > voice->usual_voice_size());
      }
    }
  }

  template <typename Items, typename Ids>
  void ApplyTable(Table table, const Items& puts, const Ids& deletes) {
    for (const auto& item : puts) effects_.batch.Put(Key(table, {item.id()}), item);
    for (const uint64_t id : deletes) {
      effects_.batch.Delete(Key(table, {id}));
      effects_.batch.Put(Key(Table::kTombstone, {id}), "");
    }
    effects_.removes |= !deletes.empty();
  }

  void ApplySmallTables() {
    ApplyTable(Table::kSound, change_.put_sounds(), change_.delete_sounds());
    ApplyTable(Table::kListening, change_.put_listening(), change_.delete_listening());
    ApplyTable(Table::kToken, change_.put_tokens(), change_.delete_tokens());
    ApplyTable(Table::kKeptOut, change_.put_kept_out(), change_.delete_kept_out());
    // It is part of a deletion, so it must work on a full disk.
    effects_.removes |= !change_.put_kept_out().empty();
    if (change_.has_fence()) {
      effects_.batch.Put(Key(Table::kFence, {change_.fence().id()}), change_.fence());
    }
    if (change_.has_stream()) {
      effects_.batch.Put(Key(Table::kStream, {change_.stream().stream_key()}), change_.stream());
    }
  }

  void Grow(int64_t records, int64_t bytes) {
    effects_.head.set_record_count(effects_.head.record_count() + records);
    effects_.head.set_storage_bytes(effects_.head.storage_bytes() + bytes);
  }

  void DeleteBlockOf(RecordId id) {
    const BlockRange* block = view_->BlockOf(id);
    if (block != nullptr && effects_.deleted_blocks.insert(block->last).second) {
      DeleteBlock(effects_.head.id(), *block, effects_.batch);
    }
  }

  // Takes a record out of the space, and returns it; empty if it is gone already.
  absl::StatusOr<std::optional<stored::Record>> Take(RecordId id, bool keep_audio = false) {
    if (view_->Find(id) == kNoRow || !taken_.insert(id).second) return std::nullopt;
    ASSIGN_OR_RETURN(stored::Record record, view_.Load(id));
    effects_.batch.Delete(Key(Table::kRecord, {id}));
    DeleteBlockOf(id);
    Grow(-1, -static_cast<int64_t>(record.ByteSizeLong()));
    if (record.has_audio() && !keep_audio) {
      ASSIGN_OR_RETURN(const std::string audio, view_.LoadAudio(id));
      effects_.batch.Delete(Key(Table::kAudio, {id}));
      Grow(0, -std::ssize(audio));
    }
    effects_.removes = true;
    effects_.reload |= taken_.size() > kMostRemovalsInPlace;
    if (!effects_.reload) effects_.removed.push_back(record);
    return record;
  }

  absl::Status RemoveRecords() {
    for (const RecordId id : change_.forget_records()) {
      ASSIGN_OR_RETURN(const auto record, Take(id));
      if (record) RETURN_IF_ERROR(LeaveTombstones(*record));
    }
    for (const RecordId id : change_.expire_records()) RETURN_IF_ERROR(Take(id).status());
    return absl::OkStatus();
  }

  absl::Status LeaveTombstones(const stored::Record& record) {
    const stored::Source& source = record.source();
    effects_.batch.Put(Key(Table::kTombstone, {record.id()}), "");
    if (source.stream_key() != 0) {
      const auto start = static_cast<uint64_t>(source.start_us());
      effects_.batch.Put(Key(Table::kForgottenRange, {source.stream_key(), start}), source);
    }
    if (source.turn_key() != 0) {
      ASSIGN_OR_RETURN(auto found, view_.FindReceipt(source.turn_key()));
      stored::Receipt receipt = std::move(found).value_or(stored::Receipt());
      receipt.set_turn_key(source.turn_key());
      receipt.set_forgotten(true);
      receipt.clear_content_key();
      effects_.batch.Put(Key(Table::kReceipt, {source.turn_key()}), receipt);
    }
    return absl::OkStatus();
  }

  absl::Status UpdateRecords() {
    for (stored::Record record : change_.update_records()) {
      StripByPolicy(record);
      ASSIGN_OR_RETURN(const auto old, Take(record.id(), record.has_audio()));
      if (old && !IsHollow(record)) Put(std::move(record));
    }
    return absl::OkStatus();
  }

  void StripByPolicy(stored::Record& record) const {
    if (record.voice_id() != 0 && FindVoice(record.voice_id()) == nullptr) {
      record.clear_voice_id();
      record.clear_shapes_voice();
    }
    for (const stored::Kind kind : kAllKinds) {
      if (RetentionOf(policy(), kind).off()) Strip(kind, record);
    }
    if (policy().audio().off()) record.set_has_audio(false);
  }

  void Put(stored::Record record) {
    stored::Head& head = effects_.head;
    const std::string& text_model = record.text_embedding().model_id();
    if (!record.text().empty() && text_model != head.text_model_id()) {
      head.set_text_model_id(head.record_count() == 0 ? text_model : "");
    }
    const auto expires = [&](const stored::Retention* retention) {
      if (retention == nullptr || retention->off()) return;
      head.set_next_expiry_stamp(
          std::min(head.next_expiry_stamp(), ExpiryStamp(*retention, record.receive_stamp())));
    };
    for (const stored::Kind kind : kAllKinds) {
      if (std::ranges::count(record.not_kept(), kind) == 0) expires(&RetentionOf(policy(), kind));
    }
    expires(RecordRetention(policy(), RoleOf(record), record.has_speech()));
    if (record.has_audio()) expires(&policy().audio());

    effects_.batch.Put(Key(Table::kRecord, {record.id()}), record);
    DeleteBlockOf(record.id());
    Grow(1, record.ByteSizeLong());
    if (!effects_.reload) effects_.added.push_back(std::move(record));
  }

  stored::Role RoleOf(const stored::Record& record) const {
    const stored::Voice* voice = FindVoice(record.voice_id());
    return voice != nullptr && voice->media() ? stored::ROLE_MEDIA : record.role();
  }

  // Decides each turn's fate, and starts the receipts of the new ones.
  absl::Status OpenReceipts() {
    for (const stored::Receipt& receipt : change_.receipts()) {
      const uint64_t key = receipt.turn_key();
      ASSIGN_OR_RETURN(const auto old, view_.FindReceipt(key));
      if (old && !(old->forgotten() && change_.include_forgotten())) {
        closed_turns_[key] = old->forgotten() ? Fate::kForgotten : Fate::kRepeated;
        continue;
      }
      // What is left of a partly forgotten turn makes way for the whole.
      for (int i = 0; old && i < old->record_ids_size(); ++i) {
        RETURN_IF_ERROR(Take(old->record_ids(i)).status());
      }
      receipts_.try_emplace(key, receipt).first->second.clear_record_ids();
    }
    return absl::OkStatus();
  }

  bool Stops(const stored::Fence& fence, const stored::Record& record) const {
    const int64_t start = record.capture_time_us();
    const int64_t last = start + std::max<int64_t>(record.duration_us() - 1, 0);
    const bool ranged = fence.has_start_time_us() || fence.has_end_time_us();
    if (!ranged && record.source().opened_stamp() > fence.stamp()) return false;
    if (std::min(start, record.receive_time_us()) > fence.time_us()) return false;
    if (fence.has_start_time_us() && last < fence.start_time_us()) return false;
    if (fence.has_end_time_us() && start >= fence.end_time_us()) return false;
    if (fence.session_key() != 0 && fence.session_key() != view_.Key("session", record.session())) {
      return false;
    }
    return fence.voice_id() == 0 || fence.voice_id() == record.voice_id() ||
           (record.role() == stored::ROLE_PERSON && view_->FindVoice(record.voice_id()) == nullptr);
  }

  absl::StatusOr<bool> WasForgotten(const stored::Record& record) const {
    const stored::Source& source = record.source();
    if (std::ranges::any_of(view_->fences(), [&](const auto& f) { return Stops(f, record); })) {
      return true;
    }
    if (source.stream_key() != 0) {
      ASSIGN_OR_RETURN(const auto ranges, view_.ForgottenRanges(source.stream_key()));
      const int64_t middle = std::midpoint(source.start_us(), source.end_us());
      for (const stored::Source& range : ranges) {
        if (range.start_us() <= middle && middle < range.end_us()) return true;
      }
    }
    return view_.IsForgotten(record.id());
  }

  bool Refused(const stored::Record& record) const {
    const stored::Retention* whole = RecordRetention(policy(), RoleOf(record), record.has_speech());
    if (whole != nullptr && whole->off()) return true;
    if (!record.has_speech() || record.role() == stored::ROLE_ASSISTANT) return false;
    const stored::Voice* voice = FindVoice(record.voice_id());
    if (voice != nullptr && voice->opted_out()) return true;
    return policy().enrolled_only() && (voice == nullptr || voice->name().empty());
  }

  absl::StatusOr<Fate> Judge(const stored::Record& record) {
    const auto closed = closed_turns_.find(record.source().turn_key());
    if (closed != closed_turns_.end()) return closed->second;
    const bool stored = view_->Find(record.id()) != kNoRow && !taken_.contains(record.id());
    if (stored || !new_ids_.insert(record.id()).second) return Fate::kRepeated;
    if (!change_.include_forgotten()) {
      ASSIGN_OR_RETURN(const bool forgotten, WasForgotten(record));
      if (forgotten) return Fate::kForgotten;
    }
    return Refused(record) ? Fate::kRefused : Fate::kAdded;
  }

  void Add(stored::Record record, const std::string& audio) {
    const stored::Source& source = record.source();
    if (change_.include_forgotten()) {
      effects_.batch.Delete(Key(Table::kTombstone, {record.id()}));
      const auto start = static_cast<uint64_t>(source.start_us());
      effects_.batch.Delete(Key(Table::kForgottenRange, {source.stream_key(), start}));
    }
    if (record.has_audio()) {
      effects_.batch.Put(Key(Table::kAudio, {record.id()}), audio);
      Grow(0, std::ssize(audio));
    }
    effects_.applied.added.push_back(record.id());
    Put(std::move(record));
  }

  absl::Status AddRecords() {
    RETURN_IF_ERROR(OpenReceipts());
    for (const stored::NewRecord& item : change_.add_records()) {
      stored::Record record = item.record();
      if (record.id() == 0) return absl::InternalError("a new record has no id");
      if (record.receive_time_us() == 0) record.set_receive_time_us(change_.time_us());
      if (record.receive_stamp() == 0) record.set_receive_stamp(change_.stamp());
      if (record.source().opened_stamp() == 0) {
        record.mutable_source()->set_opened_stamp(change_.stamp());
      }
      record.set_has_audio(!item.audio().empty());
      ASSIGN_OR_RETURN(Fate fate, Judge(record));
      StripByPolicy(record);
      if (fate == Fate::kAdded && IsHollow(record)) fate = Fate::kRefused;

      if (const auto open = receipts_.find(record.source().turn_key()); open != receipts_.end()) {
        if (fate == Fate::kAdded) open->second.add_record_ids(record.id());
        if (fate == Fate::kForgotten) open->second.set_forgotten(true);
        // Even a hash of what was not kept would let someone test a guess at it.
        if (fate != Fate::kAdded) open->second.clear_content_key();
      }
      effects_.applied.repeated += fate == Fate::kRepeated;
      effects_.applied.forgotten += fate == Fate::kForgotten;
      effects_.applied.refused_by_policy += fate == Fate::kRefused;
      if (fate == Fate::kAdded) Add(std::move(record), item.audio());
    }
    for (const auto& [key, receipt] : receipts_) {
      effects_.batch.Put(Key(Table::kReceipt, {key}), receipt);
    }
    return absl::OkStatus();
  }

  const SpaceView& view_;
  const stored::Change& change_;
  Effects effects_;
  absl::btree_map<VoiceId, const stored::Voice*> voices_;  // Null: deleted.
  absl::btree_map<uint64_t, stored::Receipt> receipts_;
  absl::flat_hash_map<uint64_t, Fate> closed_turns_;
  absl::flat_hash_set<RecordId> taken_;
  absl::flat_hash_set<RecordId> new_ids_;
};

template <typename Map, typename Items, typename Ids>
void UpdateTable(Map& table, const Items& puts, const Ids& deletes) {
  for (const auto& item : puts) table[item.id()] = item;
  for (const uint64_t id : deletes) table.erase(id);
}

}  // namespace

absl::StatusOr<Effects> Apply(const SpaceView& view, const stored::Change& change) {
  return Applier(view, change).Run();
}

void UpdateIndex(const stored::Change& change, const Effects& effects, SpaceIndex& index) {
  index.head() = effects.head;
  UpdateTable(index.voices(), effects.voices, change.delete_voices());
  UpdateTable(index.taught_sounds(), change.put_sounds(), change.delete_sounds());
  UpdateTable(index.listening(), change.put_listening(), change.delete_listening());
  UpdateTable(index.tokens(), change.put_tokens(), change.delete_tokens());
  if (change.has_fence()) index.fences().push_back(change.fence());
  for (const RecordId block : effects.deleted_blocks) index.DropBlock(block);
  for (const stored::Record& record : effects.removed) index.Remove(record);
  for (const stored::Record& record : effects.added) index.Add(record);
  index.Settle();
}

}  // namespace earwitness
