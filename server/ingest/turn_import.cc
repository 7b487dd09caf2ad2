#include "server/ingest/turn_import.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/ingest/commit/queries.h"
#include "server/ingest/commit/record_writer.h"
#include "server/ingest/common/context.h"
#include "server/ingest/common/limits.h"
#include "server/ingest/turn_hearing.h"
#include "server/speakers/annotations.h"
#include "server/speakers/names.h"
#include "server/speakers/voice_changes.h"
#include "server/speakers/voice_labels.h"

namespace earwitness {
namespace {

// What one step does, at most: each is some tens of milliseconds.
constexpr int kChecksInStep = 256;
constexpr int64_t kDecodingInStep = Millis(20000);
constexpr int kTextsInStep = 8;

// Text turns share a commit, since a sync costs more than embedding one on slow disks.
constexpr size_t kTurnsInCommit = 256;
// Audio that was decoded to check it is kept for hearing, up to this much for a call.
constexpr int64_t kKeptSamples = Millis(60000);

absl::Status Conflict() {
  return absl::AlreadyExistsError(
      "this id was used before for other content; give the turn a new id");
}

// The bytes that say whether two turns of one id are the same.
std::string Content(v1::Turn turn) {
  if (!turn.source_digest().empty()) turn.clear_audio();
  if (turn.role() == v1::ROLE_PERSON) turn.clear_role();
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    // Or its metadata would come in a different order each time.
    coded.SetSerializationDeterministic(true);
    std::ignore = turn.SerializeToCodedStream(&coded);
  }
  return bytes;
}

absl::Status Annotate(const SpaceIndex& index, const v1::Turn& turn, stored::Record& record) {
  SetMetadata(turn.metadata(), record);
  return turn.has_privacy() ? SetPrivacy(index, turn.privacy(), record) : absl::OkStatus();
}

// Refuses a private turn that no one could ever see.
absl::Status CheckPrivateTurn(const SpaceIndex& index, const v1::Turn& turn) {
  stored::Record trial;
  RETURN_IF_ERROR(At("privacy", SetPrivacy(index, turn.privacy(), trial)));
  const bool may_have_speaker =
      turn.role() <= v1::ROLE_PERSON && !index.settings().policy().speaker().off() &&
      (turn.has_audio() || !turn.speaker().empty() || FindOwner(index) != 0);
  if (may_have_speaker || !turn.privacy().people().empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "it is private, but no speaker would be kept for it; name its speaker, or who may see it");
}

class Import final : public TurnImport {
 public:
  Import(IngestContext& context, v1::AddTurnsRequest request, Visibility visibility)
      : context_(context),
        request_(std::move(request)),
        visibility_(visibility),
        opened_stamp_(context.store.Stamp()),
        opened_time_(context.store.Now()) {}

  absl::StatusOr<bool> Step() override {
    if (!begun_) RETURN_IF_ERROR(Begin());
    if (checked_ < items_.size()) {
      RETURN_IF_ERROR(CheckSome());
      return true;
    }
    if (request_.validate_only() || items_.empty()) return false;
    if (space_ == nullptr) {
      ASSIGN_OR_RETURN(space_, context_.store.FindOrCreate(request_.space(), request_.time_zone()));
    }
    ASSIGN_OR_RETURN(const bool heard_audio, HearSome());
    if (heard_audio || heard_ == items_.size() || heard_ - committed_ >= kTurnsInCommit) {
      RETURN_IF_ERROR(Commit());
    }
    return committed_ < items_.size();
  }

  v1::AddTurnsResponse TakeResponse() override {
    *response_.mutable_audio_duration() = ToProto(SamplesToDuration(audio_samples_));
    return std::move(response_);
  }

 private:
  enum class Fate { kNew, kRepeated, kForgotten, kRefused, kPaused };

  struct Item {
    Fate fate = Fate::kNew;
    stored::Receipt receipt;
    std::optional<std::deque<AudioBlock>> blocks;
    std::vector<Draft> drafts;
    std::vector<RecordId> ids;
  };

  const v1::Turn& turn(size_t i) const { return request_.turns(static_cast<int>(i)); }

  absl::Status AtTurn(size_t i, const absl::Status& status) const {
    if (status.ok()) return status;
    std::string where = absl::StrCat("turns[", i, "]");
    if (const std::string& id = turn(i).id(); !id.empty() && id.size() <= kMaxIdBytes) {
      absl::StrAppend(&where, " (id \"", absl::Utf8SafeCEscape(id), "\")");
    }
    return At(where, status);
  }

  absl::Status Begin() {
    begun_ = true;
    if (request_.turns_size() > kMaxTurnsInCall) {
      return absl::InvalidArgumentError(absl::StrCat("the call has ", request_.turns_size(),
                                                     " turns; send at most ", kMaxTurnsInCall));
    }
    RETURN_IF_ERROR(CheckSpaceName(request_.space()));
    space_ = context_.store.Find(request_.space()).value_or(nullptr);
    if (space_ == nullptr && !request_.time_zone().empty()) {
      RETURN_IF_ERROR(CheckTimeZone(request_.time_zone()));
    }
    items_.resize(request_.turns_size());
    return absl::OkStatus();
  }

  absl::Status CheckSome() {
    for (int n = 0; n < kChecksInStep && checked_ < items_.size(); ++n) {
      if (decoder_ == nullptr) RETURN_IF_ERROR(AtTurn(checked_, CheckFields(checked_)));
      if (decoder_ != nullptr) return AtTurn(checked_, CheckAudio());
      ++checked_;
    }
    return absl::OkStatus();
  }

  absl::Status CheckFields(size_t i) {
    RETURN_IF_ERROR(CheckTurn(turn(i)));
    if (const std::string& id = turn(i).id(); !id.empty()) {
      const auto [first, is_first] = first_with_id_.try_emplace(id, i);
      if (!is_first && Content(turn(first->second)) != Content(turn(i))) return Conflict();
      if (!is_first) items_[i].fate = Fate::kRepeated;
    }
    ASSIGN_OR_RETURN(const SpaceView view, context_.store.Read(request_.space()));
    RETURN_IF_ERROR(CheckMaySpeakAs(*view, visibility_.only_voice, turn(i).speaker()));
    if (space_ != nullptr) RETURN_IF_ERROR(Recognize(view, i));
    if (turn(i).has_privacy() && items_[i].fate == Fate::kNew) {
      RETURN_IF_ERROR(CheckPrivateTurn(*view, turn(i)));
    }
    if (const std::string& speaker = turn(i).speaker();
        !speaker.empty() && speakers_.insert(FoldName(speaker)).second &&
        FindSpeaker(*view, speaker) == 0) {
      RETURN_IF_ERROR(CheckRoomForName(*view, new_speakers_++));
    }
    if (turn(i).has_audio()) {
      ASSIGN_OR_RETURN(decoder_, OpenClip(turn(i).audio()));
      decoded_ = 0;
      if (items_[i].fate == Fate::kNew && !request_.validate_only()) items_[i].blocks.emplace();
    }
    return absl::OkStatus();
  }

  // Decodes more of the turn being checked, and moves on at its end.
  absl::Status CheckAudio() {
    const StageTimer timer(context_.meters, Stage::kDecode);
    const bool has_text = !absl::StripAsciiWhitespace(turn(checked_).text()).empty();
    const absl::Duration limit = has_text ? kMaxTranscribedAudio : kMaxTurnAudio;
    std::optional<std::deque<AudioBlock>>& blocks = items_[checked_].blocks;
    for (int64_t work = 0; work < kDecodingInStep;) {
      ASSIGN_OR_RETURN(std::optional<AudioBlock> block, decoder_->Next());
      if (!block) {
        audio_samples_ += decoded_;
        decoder_.reset();
        ++checked_;
        break;
      }
      decoded_ = block->start + std::ssize(block->samples);
      if (SamplesToDuration(decoded_) > limit) {
        return absl::InvalidArgumentError(absl::StrCat(
            "its audio is longer than ", absl::FormatDuration(limit), ", the limit for a turn",
            has_text ? " with text" : "", "; divide it, or stream it with Listen"));
      }
      work += std::ssize(block->samples);
      if (audio_samples_ + decoded_ > kKeptSamples) blocks.reset();
      if (blocks) blocks->push_back(*std::move(block));
    }
    return absl::OkStatus();
  }

  // Looks for the turn's receipt, which settles its fate.
  absl::Status Recognize(const SpaceView& view, size_t i) {
    if (turn(i).id().empty() && request_.request_id().empty()) return absl::OkStatus();
    Item& item = items_[i];
    if (item.receipt.turn_key() == 0) {
      item.receipt.set_turn_key(
          turn(i).id().empty() ? view.Key("request", absl::StrCat(i, " ", request_.request_id()))
                               : view.Key("turn", turn(i).id()));
      item.receipt.set_content_key(view.Key("content", Content(turn(i))));
    }
    ASSIGN_OR_RETURN(const auto old, view.FindReceipt(item.receipt.turn_key()));
    if (!old || (old->forgotten() && request_.include_forgotten())) return absl::OkStatus();
    if (old->content_key() != 0 && old->content_key() != item.receipt.content_key()) {
      return Conflict();
    }
    item.fate = old->forgotten() ? Fate::kForgotten : Fate::kRepeated;
    return absl::OkStatus();
  }

  // Returns whether it finished a turn with audio, which is too costly to leave uncommitted.
  absl::StatusOr<bool> HearSome() {
    for (int texts = 0;
         texts < kTextsInStep && heard_ < items_.size() && heard_ - committed_ < kTurnsInCommit;) {
      Item& item = items_[heard_];
      if (item.fate != Fate::kNew) {
        ++heard_;
        continue;
      }
      const v1::Turn& next = turn(heard_);
      if (!hearing_) {
        hearing_.emplace(context_, *space_, next, visibility_.only_voice,
                         std::exchange(item.blocks, {}));
      }
      const absl::StatusOr<bool> more = hearing_->Step();
      RETURN_IF_ERROR(AtTurn(heard_, more.status()));
      if (*more) return false;
      // Turns with no time keep their order.
      item.drafts =
          hearing_->TakeDrafts(next.has_capture_time() ? FromProto(next.capture_time())
                                                       : std::max(opened_time_, untimed_after_));
      if (!next.has_capture_time() && !item.drafts.empty()) {
        untimed_after_ = absl::FromUnixMicros(item.drafts.back().record.capture_time_us() + 1);
      }
      if (request_.detect_queries()) {
        RETURN_IF_ERROR(DetectQueries(context_, absl::MakeSpan(item.drafts)));
      }
      hearing_.reset();
      ++heard_;
      ++texts;
      if (next.has_audio()) return true;
    }
    return false;
  }

  absl::StatusOr<stored::Change> MakeChange(const SpaceView& view) {
    stored::Change change;
    RecordWriter writer(context_, view, sessions_, visibility_.only_voice, change);
    for (size_t i = committed_; i < heard_; ++i) {
      Item& item = items_[i];
      // Another call may have stored the turn since it was checked.
      RETURN_IF_ERROR(AtTurn(i, Recognize(view, i)));
      if (item.fate != Fate::kNew) continue;
      const auto paused = [&](const Draft& draft) {
        return !request_.despite_pause() && InPause(context_.store, view->settings(), draft.record);
      };
      if (std::erase_if(item.drafts, paused) > 0 && item.drafts.empty()) {
        item.fate = Fate::kPaused;
        continue;
      }
      if (item.receipt.turn_key() != 0) *change.add_receipts() = item.receipt;
      for (Draft& draft : std::exchange(item.drafts, {})) {
        draft.record.mutable_source()->set_turn_key(item.receipt.turn_key());
        draft.record.mutable_source()->set_opened_stamp(opened_stamp_);
        RETURN_IF_ERROR(AtTurn(i, Annotate(*view, turn(i), draft.record)));
        RETURN_IF_ERROR(AtTurn(i, writer.Add(draft)));
        item.ids.push_back(change.add_records().rbegin()->record().id());
        if (request_.detect_queries()) kinds_[item.ids.back()] = draft.kind;
      }
    }
    RETURN_IF_ERROR(writer.Finish());
    if (change.ByteSizeLong() > 0) change.set_include_forgotten(request_.include_forgotten());
    return change;
  }

  absl::Status Commit() {
    const StageTimer timer(context_.meters, Stage::kCommit);
    ASSIGN_OR_RETURN(const Applied applied,
                     space_->Write([&](const SpaceView& view) { return MakeChange(view); }));
    context_.meters.records += std::ssize(applied.added);
    ASSIGN_OR_RETURN(const SpaceView view, space_->Read());
    const RecordReader reader(view, visibility_);
    int fenced = applied.forgotten;
    for (; committed_ < heard_; ++committed_) {
      RETURN_IF_ERROR(Report(reader, items_[committed_], fenced));
    }
    return absl::OkStatus();
  }

  // `fenced` counts the records that the commit found forgotten and no turn has accounted for.
  absl::Status Report(const RecordReader& reader, Item& item, int& fenced) {
    const SpaceView& view = reader.view();
    const auto is_gone = [&](RecordId id) { return view->Find(id) == kNoRow; };
    const int gone = static_cast<int>(std::ranges::count_if(item.ids, is_gone));
    bool refused = gone > 0 && gone == std::ssize(item.ids);
    if (item.receipt.turn_key() != 0 && (item.fate != Fate::kNew || gone > 0)) {
      ASSIGN_OR_RETURN(const auto receipt, view.FindReceipt(item.receipt.turn_key()));
      if (receipt) item.ids.assign(receipt->record_ids().begin(), receipt->record_ids().end());
      if (receipt && receipt->forgotten()) item.fate = Fate::kForgotten;
      // That is all that a refusal leaves, and a repeat of the turn is refused too.
      if (receipt) refused = receipt->record_ids().empty() && receipt->content_key() == 0;
    } else if (gone > 0 && fenced > 0) {
      item.fate = Fate::kForgotten;
    }
    if (item.fate == Fate::kForgotten) fenced -= gone;
    if (refused && (item.fate == Fate::kNew || item.fate == Fate::kRepeated))
      item.fate = Fate::kRefused;

    if (item.fate == Fate::kNew) response_.set_added_count(response_.added_count() + 1);
    if (item.fate == Fate::kRefused) response_.set_refused_count(response_.refused_count() + 1);
    if (item.fate == Fate::kPaused) response_.set_paused_count(response_.paused_count() + 1);
    if (item.fate == Fate::kRepeated) response_.set_repeated_count(response_.repeated_count() + 1);
    if (item.fate == Fate::kForgotten) {
      response_.set_forgotten_count(response_.forgotten_count() + 1);
    }
    for (const RecordId id : item.ids) {
      const Row row = view->Find(id);
      if (row == kNoRow || !reader.Visible(row)) continue;
      const v1::Record& record = *response_.add_records() = reader.Render(row);
      if (!request_.detect_queries()) continue;
      ASSIGN_OR_RETURN(const v1::TurnKind kind, KindToReport(context_, record, kinds_[id]));
      response_.add_kinds(kind);
    }
    return absl::OkStatus();
  }

  IngestContext& context_;
  const v1::AddTurnsRequest request_;
  const Visibility visibility_;
  const int64_t opened_stamp_;
  const absl::Time opened_time_;
  bool begun_ = false;
  // Null until the space exists.
  std::shared_ptr<Space> space_;
  std::vector<Item> items_;
  v1::AddTurnsResponse response_;

  // Checking: all turns first.
  size_t checked_ = 0;
  absl::flat_hash_map<std::string_view, size_t> first_with_id_;
  absl::flat_hash_set<std::string> speakers_;
  size_t new_speakers_ = 0;
  std::unique_ptr<AudioDecoder> decoder_;
  int64_t decoded_ = 0;
  int64_t audio_samples_ = 0;

  // Hearing and committing, in order.
  size_t heard_ = 0;
  size_t committed_ = 0;
  std::optional<TurnHearing> hearing_;
  absl::Time untimed_after_ = absl::InfinitePast();
  SessionNamer sessions_;
  absl::flat_hash_map<RecordId, v1::TurnKind> kinds_;
};

}  // namespace

std::unique_ptr<TurnImport> NewTurnImport(IngestContext& context, v1::AddTurnsRequest request,
                                          Visibility visibility) {
  return std::make_unique<Import>(context, std::move(request), visibility);
}

}  // namespace earwitness
