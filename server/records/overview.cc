#include "server/records/overview.h"

#include <algorithm>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "absl/time/civil_time.h"
#include "proto/support/check_time.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/recall/plan_rules.h"
#include "server/recall/recall.h"
#include "server/recall/scope.h"
#include "server/spaces/pause.h"

namespace earwitness {
namespace {

constexpr size_t kMostGroups = 20000;
constexpr size_t kMostDevices = 1000;
constexpr size_t kMostSpansListed = 1000;

using Counting = v1::CountRecordsRequest;
using LabelNames = absl::InlinedVector<std::string_view, 4>;
using TimeSpan = std::pair<absl::Time, absl::Time>;

struct Tally {
  void Add(absl::Time time) {
    ++count;
    last = time;
  }

  int count = 0;
  absl::Time last = absl::InfinitePast();
};

// Each gives one empty name for a row that has none, or when that facet is not `wanted`.
LabelNames DeliveryNames(const RecordReader& reader, Row row, bool wanted) {
  LabelNames names;
  for (const DeliveryLabel& one : wanted ? reader.Delivery(row) : DeliveryLabelList()) {
    names.push_back(one.label);
  }
  if (names.empty()) names.emplace_back();
  return names;
}

LabelNames SoundNames(const SpaceIndex& index, Row row, bool wanted) {
  LabelNames names;
  for (const SoundTag& tag : index.sounds(row)) {
    if (wanted) names.emplace_back(index.Name(tag.label));
  }
  if (names.empty()) names.emplace_back();
  return names;
}

struct DeviceFacts {
  absl::Time LastHeard() const {
    return connected ? absl::InfiniteFuture() : std::max(records.last, last_listening);
  }

  bool connected = false;
  Tally records;
  absl::Time last_listening = absl::InfinitePast();
  std::vector<TimeSpan> spans;
};

absl::StatusOr<TimeSpan> CheckWindow(const v1::TimeRange& range) {
  TimeSpan window(absl::InfinitePast(), absl::InfiniteFuture());
  if (range.has_start_time()) {
    ASSIGN_OR_RETURN(window.first, CheckTime("start_time", range.start_time()));
  }
  if (range.has_end_time()) {
    ASSIGN_OR_RETURN(window.second, CheckTime("end_time", range.end_time()));
  }
  if (window.first <= window.second) return window;
  return absl::InvalidArgumentError("listening ends before it starts");
}

void RenderDevice(DeviceFacts facts, v1::Device& device) {
  device.set_connected(facts.connected);
  device.set_record_count(facts.records.count);
  if (facts.records.count > 0) *device.mutable_last_record_time() = ToProto(facts.records.last);
  if (facts.last_listening != absl::InfinitePast()) {
    *device.mutable_last_listening_time() = ToProto(facts.last_listening);
  }
  std::ranges::sort(facts.spans);
  std::vector<TimeSpan> joined;
  for (const TimeSpan& span : facts.spans) {
    if (joined.empty() || span.first > joined.back().second) joined.push_back(span);
    joined.back().second = std::max(joined.back().second, span.second);
  }
  for (const auto& [start, end] :
       absl::MakeSpan(joined).last(std::min(joined.size(), kMostSpansListed))) {
    v1::TimeRange& range = *device.add_listening();
    *range.mutable_start_time() = ToProto(start);
    *range.mutable_end_time() = ToProto(end);
  }
}

}  // namespace

absl::StatusOr<v1::CountRecordsResponse> CountRecords(const RecordReader& reader,
                                                      const v1::CountRecordsRequest& request) {
  const auto valid = [](int facet) { return facet != 0 && Counting::Facet_IsValid(facet); };
  if (!std::ranges::all_of(request.facets(), valid)) {
    return absl::InvalidArgumentError("a facet must be the day, speaker, delivery or sound");
  }
  const auto by = [&](int facet) { return std::ranges::count(request.facets(), facet) > 0; };
  const bool by_day = by(Counting::FACET_DAY);
  const bool by_speaker = by(Counting::FACET_SPEAKER);
  const bool by_delivery = by(Counting::FACET_DELIVERY);
  const bool by_sound = by(Counting::FACET_SOUND);
  if (by_delivery) RETURN_IF_ERROR(CheckDeliveryVisible(reader.visibility()));
  ASSIGN_OR_RETURN(const std::vector<Row> rows, Filter(reader, request.filter()));

  const Scope scope(reader);
  absl::btree_map<std::tuple<absl::CivilDay, VoiceId, std::string_view, std::string_view>, Tally>
      groups;
  for (const Row row : rows) {
    const absl::Time time = scope.capture_time(row);
    const absl::CivilDay day = by_day ? scope.Day(time) : absl::CivilDay();
    const VoiceId person = by_speaker ? reader.Person(row) : 0;
    for (const std::string_view delivery : DeliveryNames(reader, row, by_delivery)) {
      for (const std::string_view sound : SoundNames(scope.index(), row, by_sound)) {
        groups[{day, person, delivery, sound}].Add(time);
      }
    }
    if (groups.size() > kMostGroups) {
      return absl::InvalidArgumentError(absl::StrCat(
          "there are over ", kMostGroups, " groups; use fewer facets, or a narrower filter"));
    }
  }
  v1::CountRecordsResponse response;
  for (const auto& [key, tally] : groups) {
    const auto& [day, person, delivery, sound] = key;
    v1::RecordCount& count = *response.add_counts();
    if (by_day) count.set_day(absl::FormatCivilTime(day));
    if (person != 0) *count.mutable_speaker() = reader.Identify(person);
    count.set_delivery(delivery);
    count.set_sound(sound);
    count.set_count(tally.count);
    *count.mutable_last_time() = ToProto(tally.last);
  }
  return response;
}

absl::StatusOr<v1::ListDevicesResponse> ListDevices(const RecordReader& reader,
                                                    const v1::ListDevicesRequest& request,
                                                    absl::Span<const std::string> connected,
                                                    absl::Time now) {
  ASSIGN_OR_RETURN(const TimeSpan window, CheckWindow(request.listening()));
  const SpaceIndex& index = *reader.view();
  absl::flat_hash_map<Symbol, Tally> records;
  for (const Row row : reader.rows()) records[index.device(row)].Add(index.capture_time(row));
  absl::flat_hash_map<std::string_view, DeviceFacts> devices;
  for (const auto& [device, tally] : records) devices[index.Name(device)].records = tally;
  for (const std::string& name : connected) devices[name].connected = true;
  for (const auto& [id, span] : index.listening()) {
    DeviceFacts& facts = devices[span.device()];
    const absl::Time end = absl::FromUnixMicros(span.end_time_us());
    facts.last_listening = std::max(facts.last_listening, end);
    const TimeSpan within(std::max(absl::FromUnixMicros(span.start_time_us()), window.first),
                          std::min(end, window.second));
    if (request.has_listening() && within.first < within.second) facts.spans.push_back(within);
  }

  std::vector<std::string_view> names;
  names.reserve(devices.size());
  for (const auto& [name, facts] : devices) names.push_back(name);
  std::ranges::sort(names, std::greater(), [&](auto name) { return devices[name].LastHeard(); });
  names.resize(std::min(names.size(), kMostDevices));
  std::ranges::sort(names);
  v1::ListDevicesResponse response;
  for (const std::string_view name : names) {
    v1::Device& device = *response.add_devices();
    device.set_name(name);
    RenderDevice(std::move(devices[name]), device);
  }
  if (const auto until = PausedUntil(index.settings(), now)) {
    *response.mutable_paused_until_time() = ToProto(*until);
  }
  if (!index.head().hash_key().empty()) response.set_time_zone(index.settings().time_zone());
  return response;
}

}  // namespace earwitness
