#include "server/speakers/annotations.h"

#include <algorithm>

#include "absl/container/btree_map.h"
#include "absl/strings/str_cat.h"
#include "proto/support/record_limits.h"
#include "proto/support/status_macros.h"
#include "server/speakers/names.h"
#include "server/speakers/voice_labels.h"

namespace earwitness {
namespace {

constexpr size_t kMostMetadataEntries = 16;
constexpr size_t kMostMetadataKeyBytes = 64;
constexpr int kLargestAudience = 16;
// An assistant's turn later than this after a person's is no reply to it.
constexpr absl::Duration kLatestReply = absl::Minutes(5);
// How far two devices' clocks may disagree, and how long before an utterance its echo may begin.
constexpr absl::Duration kEchoSkew = absl::Seconds(2);
constexpr absl::Duration kLongestEcho = absl::Seconds(30);

void DropIfBare(stored::Record& record) {
  if (record.annotation().ByteSizeLong() == 0) record.clear_annotation();
}

// What other devices heard of the same utterance.
std::vector<Row> EchoesOf(const SpaceIndex& index, Row row) {
  const auto spoken = [&](Row one) {
    return index.role(one) == stored::ROLE_PERSON && index.duration(one) > absl::ZeroDuration();
  };
  std::vector<Row> echoes;
  if (!spoken(row)) return echoes;
  const absl::Span<const Row> rows = index.rows();
  const auto time_of = [&](Row one) { return index.capture_time(one); };
  for (auto at = std::ranges::lower_bound(rows, time_of(row) - kLongestEcho, {}, time_of);
       at != rows.end() && time_of(*at) < index.end_time(row) + kEchoSkew; ++at) {
    const bool same_voice =
        index.voice(*at) == index.voice(row) || index.voice(*at) == 0 || index.voice(row) == 0;
    if (index.device(*at) != index.device(row) && spoken(*at) && same_voice &&
        index.end_time(*at) > time_of(row) - kEchoSkew) {
      echoes.push_back(*at);
    }
  }
  return echoes;
}

}  // namespace

absl::Status CheckMetadata(const Metadata& metadata) {
  if (metadata.size() > kMostMetadataEntries) {
    return absl::InvalidArgumentError(absl::StrCat(
        "metadata has ", metadata.size(), " entries; the limit is ", kMostMetadataEntries));
  }
  for (const auto& [key, value] : metadata) {
    if (key.empty()) return absl::InvalidArgumentError("a metadata key is empty");
    RETURN_IF_ERROR(CheckLength("a metadata key", key, kMostMetadataKeyBytes));
    RETURN_IF_ERROR(CheckLength("a metadata value", value));
  }
  return absl::OkStatus();
}

void SetMetadata(const Metadata& metadata, stored::Record& record) {
  stored::Annotation& annotation = *record.mutable_annotation();
  annotation.clear_metadata();
  for (const auto& [key, value] :
       absl::btree_map<std::string, std::string>(metadata.begin(), metadata.end())) {
    stored::Annotation::Entry& entry = *annotation.add_metadata();
    entry.set_key(key);
    entry.set_value(value);
  }
  DropIfBare(record);
}

absl::Status SetPrivacy(const SpaceIndex& index, const v1::Privacy& privacy,
                        stored::Record& record) {
  if (privacy.people_size() > kLargestAudience) {
    return absl::InvalidArgumentError(absl::StrCat("privacy names ", privacy.people_size(),
                                                   " people; the limit is ", kLargestAudience));
  }
  stored::Annotation& annotation = *record.mutable_annotation();
  annotation.set_is_private(true);
  annotation.clear_audience();
  for (const std::string& person : privacy.people()) {
    ASSIGN_OR_RETURN(const VoiceId voice, RequireSpeaker(index, person));
    if (std::ranges::count(annotation.audience(), voice) == 0) annotation.add_audience(voice);
  }
  return absl::OkStatus();
}

void ClearPrivacy(stored::Record& record) {
  record.mutable_annotation()->clear_is_private();
  record.mutable_annotation()->clear_audience();
  DropIfBare(record);
}

void ReplaceInAudience(VoiceId voice, VoiceId heir, stored::Record& record) {
  if (std::ranges::count(record.annotation().audience(), voice) == 0) return;
  auto& audience = *record.mutable_annotation()->mutable_audience();
  audience.erase(std::find(audience.begin(), audience.end(), voice));
  if (heir != 0 && std::ranges::count(audience, heir) == 0) audience.Add(heir);
}

stored::Annotation AnnotationOf(const SpaceIndex& index, Row row) {
  stored::Annotation annotation;
  // The index wrote these bytes itself.
  std::ignore = annotation.ParseFromString(index.Name(index.annotation(row)));
  return annotation;
}

void RenderAnnotation(const SpaceIndex& index, Row row, v1::Record& record) {
  if (index.annotation(row) == 0) return;
  const stored::Annotation annotation = AnnotationOf(index, row);
  for (const auto& entry : annotation.metadata()) {
    (*record.mutable_metadata())[entry.key()] = entry.value();
  }
  if (!annotation.is_private()) return;
  v1::Privacy& privacy = *record.mutable_privacy();
  for (const VoiceId id : annotation.audience()) {
    if (const auto* voice = index.FindVoice(id)) privacy.add_people(DisplayName(index, *voice));
  }
}

RowMask RowsHiddenFrom(const SpaceIndex& index, VoiceId asker) {
  RowMask hidden;
  for (const RecordId id : index.private_records()) {
    const Row row = index.Find(id);
    if (asker != 0 && (index.voice(row) == asker ||
                       std::ranges::count(AnnotationOf(index, row).audience(), asker) > 0)) {
      continue;
    }
    hidden.resize(index.row_limit());
    std::vector<Row> said = EchoesOf(index, row);
    said.push_back(row);
    for (const Row one : said) {
      hidden[one] = true;
      for (const Row reply : RepliesTo(index, one)) hidden[reply] = true;
    }
  }
  return hidden;
}

std::vector<Row> RepliesTo(const SpaceIndex& index, Row row) {
  std::vector<Row> replies;
  if (!index.has_speech(row) || index.role(row) == stored::ROLE_ASSISTANT) return replies;
  for (Row next = index.next(row); next != kNoRow; next = index.next(next)) {
    if (index.role(next) == stored::ROLE_PERSON ||
        index.capture_time(next) > index.end_time(row) + kLatestReply) {
      break;
    }
    if (index.role(next) == stored::ROLE_ASSISTANT) replies.push_back(next);
  }
  return replies;
}

bool MetadataTest::Passes(Row row) const {
  const auto [known, is_new] = judged_.try_emplace(index_->annotation(row));
  if (is_new) {
    const auto is_wanted = [&](const stored::Annotation::Entry& entry) {
      const auto found = wanted_->find(entry.key());
      return found != wanted_->end() && found->second == entry.value();
    };
    known->second = std::ranges::count_if(AnnotationOf(*index_, row).metadata(), is_wanted) ==
                    std::ssize(*wanted_);
  }
  return known->second;
}

}  // namespace earwitness
