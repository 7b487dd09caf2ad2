// How commands select records and show them.
#ifndef EARWITNESS_CLIENT_CLI_RECORDS_H_
#define EARWITNESS_CLIENT_CLI_RECORDS_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/context.h"

namespace earwitness::cli {

// Adds the options that `ReadFilter` reads.
std::vector<Option> WithFilterOptions(std::vector<Option> options);
absl::StatusOr<v1::RecordFilter> ReadFilter(const Context& context);
// From `--since` and `--until`.
absl::StatusOr<v1::TimeRange> ReadTimeRange(const Context& context);

// `person`, `assistant` or `media`; ROLE_UNSPECIFIED for any other name.
v1::Role RoleNamed(std::string_view name);

// An enum value's name as words: REASON_NO_EVIDENCE less "REASON_" is "no evidence".
std::string EnumWords(std::string_view name, std::string_view prefix);

std::string FormatTime(const google::protobuf::Timestamp& time, absl::TimeZone zone);
// A name, an unnamed voice's id, or a role.
std::string Who(const v1::Record& record);
// The words, then the delivery and the sounds in brackets.
std::string WhatWasHeard(const v1::Record& record);

void PrintRecords(const google::protobuf::RepeatedPtrField<v1::Record>& records,
                  absl::TimeZone zone);

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_RECORDS_H_
