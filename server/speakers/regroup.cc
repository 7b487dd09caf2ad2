#include "server/speakers/regroup.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "proto/support/status_macros.h"
#include "server/speakers/annotations.h"
#include "server/speakers/likeness.h"
#include "server/speakers/voice_changes.h"
#include "storage/index/embedding.h"

namespace earwitness {
namespace {

// A sitting is a session's latest speech on one device. These bound the work of a commit.
constexpr absl::Duration kLongestSitting = absl::Minutes(30);
constexpr int kMostRowsOfSitting = 48;
constexpr size_t kMostNewInSitting = 128;

// The `Likeness` at which groups join, and at which they take a person's name. Set with CAM++ on
// simulated meetings; pairs of like-sounding readers begin to be joined at 0.6.
constexpr float kJoiningLikeness = 0.62F;
constexpr float kNamingLikeness = 0.7F;
// A record this like an unnamed voice is surely its own.
constexpr float kShapingLikeness = 0.85F;
constexpr float kRegroupedConfidence = 0.6F;
// Brief speech that is this like each of two voices, which are less like each other, is both.
constexpr float kBlendLikeness = 0.35F;
constexpr absl::Duration kLongestBlend = absl::Seconds(3);
// Scraps alone make no voice.
constexpr absl::Duration kLeastFoundingSpeech = absl::Seconds(1);
// Stands for the speech of a record that does not say how much its voiceprint read.
constexpr absl::Duration kAssumedSpeech = absl::Seconds(2);

absl::Duration SpeechRead(const stored::Record& record) {
  return record.has_voice_evidence()
             ? absl::Milliseconds(record.voice_evidence().speech_ms())
             : std::min(kAssumedSpeech, absl::Microseconds(record.duration_us()));
}

bool IsRevisable(const stored::Record& record) {
  return record.has_voice_evidence() && !record.annotation().is_private();
}

// The records of one sitting, in groups that are each one voice.
class Sitting {
 public:
  Sitting(const SpaceView& view, Attributor& attributor, stored::Change& change)
      : view_(view), attributor_(attributor), change_(change) {}

  // `fresh` are the change's new records of one session and device.
  absl::Status Regroup(absl::Span<stored::Record* const> fresh) {
    const std::vector<Row> rows = StoredRows(*fresh.front());
    const auto is_nameless = [&](VoiceId id) {
      const stored::Voice* voice = attributor_.Find(id);
      return voice == nullptr || IsAnonymous(*voice);
    };
    // Among people who are all known, nothing is read from disk.
    if (std::ranges::none_of(fresh, is_nameless, &stored::Record::voice_id) &&
        std::ranges::none_of(rows, is_nameless, [&](Row row) { return view_->voice(row); })) {
      return absl::OkStatus();
    }
    for (const Row row : rows) {
      ASSIGN_OR_RETURN(loaded_.emplace_back(), view_.Load(view_->id(row)));
      Place(loaded_.back());
    }
    for (stored::Record* record : fresh) Place(*record);
    // A model that is too weak for phrases also takes two people in one room for one.
    const bool joins_voices = TellsPhrasesApart(attributor_.thresholds());
    for (Group& group : groups_) {
      group.loose = group.voice == 0 || (joins_voices && IsBornHere(group));
    }

    while (JoinNearest()) {
    }
    for (Group& group : groups_) DissolveIfBlend(group);
    for (Group& group : groups_) {
      if (group.voice == 0) RETURN_IF_ERROR(FindVoiceFor(group));
    }
    for (stored::Record& record : loaded_) {
      if (moved_.contains(&record)) *change_.add_update_records() = std::move(record);
    }
    return absl::OkStatus();
  }

 private:
  struct Group {
    // 0 while its records are unknown or doubtful.
    VoiceId voice = 0;
    bool named = false;
    // It may become part of another.
    bool loose = false;
    // A user or a client said whose some of it is, and so perhaps whose it is not.
    bool vouched = false;
    std::vector<stored::Record*> records;
    VoiceSample sample;
  };

  // People's speech in the sitting, oldest first, less what the change alters already.
  std::vector<Row> StoredRows(const stored::Record& fresh) const {
    const std::optional<Symbol> session = view_->FindSymbol(fresh.session());
    if (!session) return {};
    const absl::Time start = absl::FromUnixMicros(fresh.capture_time_us());
    const absl::Span<const Row> all = view_->SessionRows(*session);
    const auto* end =
        std::ranges::upper_bound(all, start, {}, [&](Row row) { return view_->capture_time(row); });
    std::vector<Row> rows(end - std::min<int64_t>(end - all.begin(), kMostRowsOfSitting), end);
    std::erase_if(rows, [&](Row row) {
      return view_->role(row) != stored::ROLE_PERSON ||
             view_->duration(row) == absl::ZeroDuration() ||
             view_->Name(view_->device(row)) != fresh.device() ||
             start - view_->capture_time(row) > kLongestSitting ||
             std::ranges::count(change_.forget_records(), view_->id(row)) > 0 ||
             std::ranges::count(change_.update_records(), view_->id(row), &stored::Record::id) > 0;
    });
    return rows;
  }

  void Place(stored::Record& record) {
    const stored::Voice* voice = attributor_.Find(record.voice_id());
    if (record.role() != stored::ROLE_PERSON ||
        record.voice_embedding().model_id() != attributor_.profiles().model_id() ||
        (voice != nullptr && (voice->opted_out() || voice->media()))) {
      return;
    }
    const bool firm = voice != nullptr &&
                      (IsAnonymous(*voice) || record.shapes_voice() || record.speaker_supplied());
    // Whoever names a voice vouches for its records. An enrolment vouches for none.
    const bool doubtful = voice == nullptr || !voice->voiceprints().empty();
    if (!firm && (!doubtful || !IsRevisable(record) || record.voice_evidence().strained())) return;

    auto group = firm ? std::ranges::find(groups_, voice->id(), &Group::voice) : groups_.end();
    if (group == groups_.end()) {
      group = groups_.insert(
          group, {.voice = firm ? voice->id() : 0, .named = firm && !IsAnonymous(*voice)});
    }
    group->vouched |= record.speaker_supplied();
    group->records.push_back(&record);
    group->sample.Add(VoiceSample::Of(Dequantize(record.voice_embedding()), SpeechRead(record)));
  }

  // Whether the group is the whole of an unnamed voice, which nothing else refers to.
  bool IsBornHere(const Group& group) const {
    const auto is_of_voice = [&](const stored::NewRecord& item) {
      return item.record().voice_id() == group.voice;
    };
    const auto is_shown_to_voice = [&](RecordId id) {
      return std::ranges::count(AnnotationOf(*view_, view_->Find(id)).audience(), group.voice) > 0;
    };
    const auto will_be_shown_to_voice = [&](const stored::NewRecord& item) {
      return std::ranges::count(item.record().annotation().audience(), group.voice) > 0;
    };
    return !group.named &&
           std::ssize(group.records) ==
               std::ssize(view_->VoiceRows(group.voice)) +
                   std::ranges::count_if(change_.add_records(), is_of_voice) &&
           std::ranges::count(change_.update_records(), group.voice, &stored::Record::voice_id) ==
               0 &&
           std::ranges::all_of(group.records, [](auto* record) { return IsRevisable(*record); }) &&
           std::ranges::none_of(view_->private_records(), is_shown_to_voice) &&
           std::ranges::none_of(change_.add_records(), will_be_shown_to_voice);
  }

  static bool MayJoin(const Group& group, const Group& host) {
    return group.loose && (group.voice == 0 || (host.voice != 0 && !host.vouched));
  }

  // Returns whether any two groups were alike enough. Of two that may each join the other, the
  // later goes.
  bool JoinNearest() {
    float best = 0;
    size_t from = 0;
    size_t to = 0;
    for (size_t later = 1; later < groups_.size(); ++later) {
      for (size_t earlier = 0; earlier < later; ++earlier) {
        const auto [i, j] = MayJoin(groups_[later], groups_[earlier]) ? std::pair(later, earlier)
                                                                      : std::pair(earlier, later);
        if (!MayJoin(groups_[i], groups_[j])) continue;
        const float likeness =
            Likeness(groups_[i].sample, groups_[j].sample, attributor_.thresholds());
        if (likeness > best &&
            likeness >= (groups_[j].named ? kNamingLikeness : kJoiningLikeness)) {
          best = likeness;
          from = i;
          to = j;
        }
      }
    }
    if (from == to) return false;
    const Group& group = groups_[from];
    Group& host = groups_[to];
    for (stored::Record* record : group.records) {
      const bool sure = best >= kShapingLikeness && SpeechRead(*record) >= kShapingSpeech &&
                        !record->voice_evidence().strained();
      if (host.voice != 0) Move(*record, host.voice, !host.named && sure);
      host.records.push_back(record);
    }
    if (group.voice != 0) attributor_.Drop(group.voice);
    host.sample.Add(group.sample);
    groups_.erase(groups_.begin() + static_cast<int64_t>(from));
    return true;
  }

  // The nearer of two voices that the group is a blend of, or null.
  const Group* FindBlended(const Group& group) const {
    const auto likeness = [&](const Group& a, const Group& b) {
      return Likeness(a.sample, b.sample, attributor_.thresholds());
    };
    std::vector<const Group*> near;
    for (const Group& other : groups_) {
      if (other.voice != 0 && other.sample.speech >= kLongestBlend &&
          likeness(group, other) >= kBlendLikeness) {
        near.push_back(&other);
      }
    }
    if (near.size() != 2 || likeness(*near[0], *near[1]) >= kBlendLikeness) return nullptr;
    return near[likeness(group, *near[0]) >= likeness(group, *near[1]) ? 0 : 1];
  }

  // Two people who talk at once are no third person, and are too doubtful for a name.
  void DissolveIfBlend(Group& group) {
    if (!group.loose || group.sample.speech >= kLongestBlend) return;
    const Group* nearer = FindBlended(group);
    if (nearer == nullptr) return;
    for (stored::Record* record : group.records) {
      if (record->voice_id() == group.voice)
        Move(*record, nearer->named ? 0 : nearer->voice, false);
    }
    if (group.voice != 0) attributor_.Drop(group.voice);
    group = {};
  }

  // Together, a group's unknown records may be enough to match a voice, or to start one.
  absl::Status FindVoiceFor(Group& group) {
    const auto is_credited = [](const stored::Record* record) { return record->voice_id() != 0; };
    const auto may_found = [](const stored::Record* record) {
      return SpeechRead(*record) >= kLeastFoundingSpeech;
    };
    if (std::ranges::any_of(group.records, is_credited) ||
        std::ranges::none_of(group.records, may_found)) {
      return absl::OkStatus();
    }
    // It has been found to be none of the sitting's unnamed voices.
    Profiles others = attributor_.profiles();
    for (const Group& other : groups_) {
      if (!other.named) others.Remove(other.voice);
    }
    const Verdict verdict = Judge(others, Quantize(others.model_id(), group.sample.sum),
                                  {.speech = group.sample.speech}, attributor_.thresholds());
    const stored::Voice* known = verdict.typical ? attributor_.Find(verdict.match.voice) : nullptr;
    if (known != nullptr && !known->opted_out() && !known->media()) group.voice = known->id();
    if (verdict.newcomer) {
      for (const Group& other : groups_) attributor_.Keep(other.voice);
      ASSIGN_OR_RETURN(group.voice, attributor_.AddUnnamedVoice());
    }
    if (group.voice == 0) return absl::OkStatus();
    group.named = !IsAnonymous(*attributor_.Find(group.voice));
    for (stored::Record* record : group.records) {
      Move(*record, group.voice, verdict.newcomer && may_found(record));
    }
    return absl::OkStatus();
  }

  void Move(stored::Record& record, VoiceId voice, bool shapes) {
    if (record.voice_id() == voice) return;
    record.set_voice_id(voice);
    record.set_speaker_confidence(voice == 0 ? 0 : kRegroupedConfidence);
    record.set_shapes_voice(shapes);
    moved_.insert(&record);
    attributor_.Keep(voice);
  }

  const SpaceView& view_;
  Attributor& attributor_;
  stored::Change& change_;
  std::deque<stored::Record> loaded_;
  absl::flat_hash_set<const stored::Record*> moved_;
  std::vector<Group> groups_;
};

}  // namespace

absl::Status RegroupSessions(const SpaceView& view, Attributor& attributor,
                             stored::Change& change) {
  const stored::Policy& policy = view->settings().policy();
  if (policy.speaker().off() || policy.enrolled_only()) return absl::OkStatus();
  using Place = std::pair<std::string_view, std::string_view>;
  absl::btree_map<Place, std::vector<stored::Record*>> sittings;
  for (stored::NewRecord& item : *change.mutable_add_records()) {
    stored::Record* record = item.mutable_record();
    if (record->has_voice_embedding()) {
      sittings[Place(record->session(), record->device())].push_back(record);
    }
  }
  for (const auto& [place, fresh] : sittings) {
    for (size_t first = 0; first < fresh.size(); first += kMostNewInSitting) {
      RETURN_IF_ERROR(Sitting(view, attributor, change)
                          .Regroup(absl::MakeConstSpan(fresh).subspan(first, kMostNewInSitting)));
    }
  }
  return absl::OkStatus();
}

}  // namespace earwitness
