#include "tests/server/recall/support/history.h"

#include <google/protobuf/text_format.h>

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_join.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/recall/inquiry.h"
#include "storage/db/key_file.h"
#include "storage/index/embedding.h"
#include "tests/support/testing.h"

namespace earwitness::testing {
namespace {

template <typename Message>
Message Parse(std::string_view text) {
  Message message;
  CHECK(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

const stored::Embedding& EmbeddingOfText(const std::string& text) {
  static auto* const kKnown = new absl::flat_hash_map<std::string, stored::Embedding>;
  const auto [found, added] = kKnown->try_emplace(text);
  const TextEncoder& encoder = RecallModels().text_encoder();
  if (added) found->second = Quantize(encoder.model_id(), encoder.Embed(text).value());
  return found->second;
}

}  // namespace

struct History::Folder : TempDir {};

const Models& RecallModels() {
  static const Models* const kModels = Models::Load(TestModelsPath(), {}).value().release();
  return *kModels;
}

History::History(std::string_view zone) : folder_(std::make_unique<Folder>()) {
  CHECK(absl::LoadTimeZone(zone, &zone_));
  store_ = Store::Open({.directory = folder_->path() / "data"}).value();
  space_ = store_->FindOrCreate("home", zone).value();
}

History::~History() = default;

void History::Close() {
  space_.reset();
  store_.reset();
}

void History::Open(bool seal) {
  Store::Options options{.directory = folder_->path() / "data"};
  const std::filesystem::path key = folder_->path() / "key";
  if (seal && !exists(key)) CHECK_OK(CreateKeyFile(key));
  if (exists(key)) options.key_file = key;
  store_ = Store::Open(options).value();
  space_ = store_->Find("home").value();
}

absl::Time History::Time(std::string_view local) const {
  absl::CivilSecond civil;
  CHECK(absl::ParseLenientCivilTime(local, &civil)) << local;
  return absl::FromCivil(civil, zone_);
}

VoiceId History::Voice(const std::string& name) {
  if (const auto found = voices_.find(name); found != voices_.end()) return found->second;
  stored::Change change;
  stored::Voice& voice = *change.add_put_voices();
  voice.set_id(store_->NewId());
  voice.set_name(name);
  Write(change);
  return voices_[name] = voice.id();
}

stored::Record History::Make(const Turn& turn) {
  stored::Record record;
  record.set_id(store_->NewId());
  record.set_session(turn.session.empty() ? turn.at.substr(0, turn.at.find('T')) : turn.session);
  record.set_device(turn.device);
  record.set_capture_time_us(absl::ToUnixMicros(Time(turn.at)));
  record.set_query(turn.query);
  for (const std::string& label : turn.sounds) {
    stored::Sound& sound = *record.add_sounds();
    sound.set_label(label);
    sound.set_score(1);
    sound.set_supplied(true);
  }
  if (turn.text.empty()) return record;
  record.set_has_speech(true);
  record.set_text(turn.text);
  record.set_text_supplied(true);
  *record.mutable_text_embedding() = EmbeddingOfText(turn.text);
  record.set_role(turn.speaker == "assistant" ? stored::ROLE_ASSISTANT
                  : turn.speaker == "media"   ? stored::ROLE_MEDIA
                                              : stored::ROLE_PERSON);
  if (record.role() == stored::ROLE_PERSON && !turn.speaker.empty()) {
    record.set_voice_id(Voice(turn.speaker));
    record.set_speaker_confidence(1);
    record.set_speaker_supplied(true);
  }
  record.set_delivery_supplied(!turn.delivery.empty());
  record.mutable_supplied_delivery()->Assign(turn.delivery.begin(), turn.delivery.end());
  return record;
}

void History::Put(std::vector<stored::Record> records) {
  stored::Change change;
  for (stored::Record& record : records)
    *change.add_add_records()->mutable_record() = std::move(record);
  Write(std::move(change));
}

std::vector<std::string> History::Add(absl::Span<const Turn> turns) {
  std::vector<stored::Record> records;
  std::vector<std::string> ids;
  for (const Turn& turn : turns) ids.push_back(FormatId(records.emplace_back(Make(turn)).id()));
  Put(std::move(records));
  return ids;
}

void History::Write(stored::Change change) { CHECK_OK(space_->Write(std::move(change))); }

SpaceView History::View() { return space_->Read().value(); }

absl::StatusOr<v1::AskResponse> History::Ask(std::string_view request,
                                             const Visibility& visibility) {
  auto parsed = Parse<v1::AskRequest>(request);
  if (!parsed.has_now()) *parsed.mutable_now() = ToProto(Time("2026-12-31T12:00:00"));
  return Ask(parsed, visibility);
}

absl::StatusOr<v1::AskResponse> History::Ask(const v1::AskRequest& request,
                                             const Visibility& visibility) {
  Inquiry inquiry(RecallModels(), request, visibility);
  RETURN_IF_ERROR(inquiry.Advance(View()));
  while (!inquiry.done()) {
    RETURN_IF_ERROR(inquiry.Read());
    RETURN_IF_ERROR(inquiry.Advance(View()));
  }
  return inquiry.TakeResponse();
}

absl::StatusOr<v1::SearchResponse> History::Search(std::string_view request,
                                                   const Visibility& visibility,
                                                   const HeardQuery* heard) {
  return Recall(RecallModels())
      .Search(Parse<v1::SearchRequest>(request), View(), visibility, heard);
}

std::string History::Answer(std::string_view request, const Visibility& visibility) {
  return Summarize(Ask(request, visibility));
}

std::string Summarize(const absl::StatusOr<v1::AskResponse>& response) {
  if (!response.ok()) return response.status().ToString();
  if (response->has_abstention())
    return v1::Abstention::Reason_Name(response->abstention().reason());
  return absl::StrJoin(response->values(), "|",
                       [](std::string* out, const v1::Value& value) { *out += value.text(); });
}

}  // namespace earwitness::testing
