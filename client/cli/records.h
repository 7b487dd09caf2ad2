// How commands select records and show them.
#ifndef EARWITNESS_CLIENT_CLI_RECORDS_H_
#define EARWITNESS_CLIENT_CLI_RECORDS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/context.h"

namespace earwitness::cli {

inline constexpr Option kAsker = {"--as", "NAME",
                                  "Who is looking, and so whose private records show"};

// A request for the space, asked by whoever `--as` names.
template <typename Request>
Request RequestAs(const Context& context) {
  Request request;
  request.set_space(context.space());
  request.set_asker(context.arguments().Get("--as"));
  return request;
}

// From each `--metadata KEY=VALUE`.
absl::StatusOr<google::protobuf::Map<std::string, std::string>> ReadMetadata(
    const Arguments& arguments);

// Adds `--as`, and the options that `ReadFilter` reads.
std::vector<Option> WithFilterOptions(std::vector<Option> options);
absl::StatusOr<v1::RecordFilter> ReadFilter(const Context& context);
// From `--since` and `--until`.
absl::StatusOr<v1::TimeRange> ReadTimeRange(const Context& context);

// `person`, `assistant` or `media`; ROLE_UNSPECIFIED for any other name.
v1::Role RoleNamed(std::string_view name);

// An enum value's name as words: REASON_NO_EVIDENCE less "REASON_" is "no evidence".
std::string EnumWords(std::string_view name, std::string_view prefix);

std::string FormatTime(const google::protobuf::Timestamp& time, absl::TimeZone zone);
// Of a `Speaker` or an `Attribution`. An older daemon gives no display name.
template <typename Person>
std::string Shown(const Person& person) {
  if (!person.display_name().empty()) return person.display_name();
  return person.has_name() ? person.name() : person.id();
}
// A name, such as `Unknown voice 2` for a voice that has none, or a role.
std::string Who(const v1::Record& record);
// The words, then the delivery and the sounds in brackets.
std::string WhatWasHeard(const v1::Record& record);
// When, who and what.
std::string RecordLine(const v1::Record& record, absl::TimeZone zone);
// Who can see a private record: `Anna and Ben`.
std::string Audience(const v1::Record& record);

void PrintRecords(const google::protobuf::RepeatedPtrField<v1::Record>& records,
                  absl::TimeZone zone);
// With the pause, if there is one.
void PrintDevices(const v1::ListDevicesResponse& reply, absl::TimeZone zone);

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_RECORDS_H_
