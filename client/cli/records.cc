#include "client/cli/records.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "client/cli/terminal.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

std::string Labels(std::string_view kind,
                   const google::protobuf::RepeatedPtrField<v1::Label>& labels) {
  if (labels.empty()) return "";
  const auto name = [](std::string* out, const v1::Label& label) { *out += label.label(); };
  return absl::StrCat(" [", kind, absl::StrJoin(labels, "; ", name), "]");
}

}  // namespace

std::vector<Option> WithFilterOptions(std::vector<Option> options) {
  options.insert(options.end(),
                 {{"--speaker", "NAME...", "Only this speaker, by name, alias or id"},
                  {"--delivery", "LABEL...", "Only this delivery, such as whispering"},
                  {"--sound", "LABEL...", "Only with this sound, such as dog"},
                  {"--session", "ID...", "Only this conversation"},
                  {"--device", "NAME...", "Only this microphone"},
                  {"--role", "person|assistant|media...", "Only this role"},
                  {"--since", "TIME", "Only from this time on"},
                  {"--until", "TIME", "Only before this time"},
                  {"--metadata", "KEY=VALUE...", "Only with this label of a client's"},
                  kAsker});
  return options;
}

absl::StatusOr<google::protobuf::Map<std::string, std::string>> ReadMetadata(
    const Arguments& arguments) {
  google::protobuf::Map<std::string, std::string> metadata;
  for (const std::string& entry : arguments.All("--metadata")) {
    const size_t equals = entry.find('=');
    if (equals == 0 || equals == entry.npos) {
      return absl::InvalidArgumentError(
          absl::StrCat("--metadata is \"", entry, "\"; write it as KEY=VALUE"));
    }
    metadata[entry.substr(0, equals)] = entry.substr(equals + 1);
  }
  return metadata;
}

absl::StatusOr<v1::TimeRange> ReadTimeRange(const Context& context) {
  v1::TimeRange range;
  if (context.arguments().Has("--since")) {
    ASSIGN_OR_RETURN(const absl::Time time, context.Time("--since"));
    *range.mutable_start_time() = ToProto(time);
  }
  if (context.arguments().Has("--until")) {
    ASSIGN_OR_RETURN(const absl::Time time, context.Time("--until"));
    *range.mutable_end_time() = ToProto(time);
    if (range.has_start_time() && time <= FromProto(range.start_time())) {
      return absl::InvalidArgumentError("--until must be later than --since");
    }
  }
  return range;
}

absl::StatusOr<v1::RecordFilter> ReadFilter(const Context& context) {
  const Arguments& arguments = context.arguments();
  v1::RecordFilter filter;
  for (const auto& value : arguments.All("--speaker")) filter.add_speakers(value);
  for (const auto& value : arguments.All("--delivery")) filter.add_delivery(value);
  for (const auto& value : arguments.All("--sound")) filter.add_sounds(value);
  for (const auto& value : arguments.All("--session")) filter.add_sessions(value);
  for (const auto& value : arguments.All("--device")) filter.add_devices(value);
  for (const auto& value : arguments.All("--role")) filter.add_roles(RoleNamed(value));
  for (const auto& value : arguments.All("--external-id")) filter.add_external_ids(value);
  ASSIGN_OR_RETURN(*filter.mutable_metadata(), ReadMetadata(arguments));
  if (arguments.Has("--since") || arguments.Has("--until")) {
    ASSIGN_OR_RETURN(*filter.mutable_captured(), ReadTimeRange(context));
  }
  return filter;
}

v1::Role RoleNamed(std::string_view name) {
  v1::Role role = v1::ROLE_UNSPECIFIED;
  return v1::Role_Parse(absl::StrCat("ROLE_", absl::AsciiStrToUpper(name)), &role)
             ? role
             : v1::ROLE_UNSPECIFIED;
}

std::string EnumWords(std::string_view name, std::string_view prefix) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripPrefix(name, prefix)), {{"_", " "}});
}

std::string FormatTime(const google::protobuf::Timestamp& time, absl::TimeZone zone) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", FromProto(time), zone);
}

std::string Who(const v1::Record& record) {
  if (record.role() == v1::ROLE_UNSPECIFIED) return "-";
  if (record.role() != v1::ROLE_PERSON) return EnumWords(v1::Role_Name(record.role()), "ROLE_");
  return record.has_speaker() ? Shown(record.speaker()) : "unknown";
}

std::string WhatWasHeard(const v1::Record& record) {
  const std::string all =
      absl::StrCat(record.text(), record.not_understood() ? "[not understood]" : "",
                   Labels("", record.delivery()), Labels("sound: ", record.sounds()),
                   record.has_privacy() ? " [private]" : "");
  return std::string(absl::StripPrefix(all, " "));
}

std::string RecordLine(const v1::Record& record, absl::TimeZone zone) {
  return absl::StrCat(FormatTime(record.capture_time(), zone), "  ", Who(record), "  ",
                      WhatWasHeard(record));
}

std::string Audience(const v1::Record& record) {
  std::vector<std::string> people;
  if (record.has_speaker()) people.push_back(Shown(record.speaker()));
  for (const std::string& person : record.privacy().people()) {
    if (std::ranges::count(people, person) == 0) people.push_back(person);
  }
  if (people.size() < 2) return people.empty() ? "its speaker" : people[0];
  return absl::StrCat(absl::StrJoin(people.begin(), people.end() - 1, ", "), " and ",
                      people.back());
}

void PrintRecords(const google::protobuf::RepeatedPtrField<v1::Record>& records,
                  absl::TimeZone zone) {
  std::vector<std::vector<std::string>> rows;
  for (const v1::Record& record : records) {
    rows.push_back(
        {record.id(), FormatTime(record.capture_time(), zone), Who(record), WhatWasHeard(record)});
  }
  PrintTable({"RECORD", "TIME", "SPEAKER", "HEARD"}, rows);
}

}  // namespace earwitness::cli
