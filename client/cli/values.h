// Times, spans and sizes, as people type and read them. An error says what is accepted.
#ifndef EARWITNESS_CLIENT_CLI_VALUES_H_
#define EARWITNESS_CLIENT_CLI_VALUES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace earwitness::cli {

// This machine's IANA zone, or UTC if it has none.
std::string LocalZoneName();

// RFC 3339. Given a zone, also a date, or a date and time with no offset.
absl::StatusOr<absl::Time> ParseTime(std::string_view text, std::optional<absl::TimeZone> zone);

// As `ParseDurationText`, with an error that shows how to write one.
absl::StatusOr<absl::Duration> ParseSpan(std::string_view text);

// A number of bytes, with an optional `kB`, `MB`, `GB` or `TB`.
absl::StatusOr<int64_t> ParseSize(std::string_view text);

// "4.2 s", "3 min 10 s", "90 days".
std::string FormatSpan(absl::Duration span);
// "1.5 MB".
std::string FormatSize(int64_t bytes);
// "1 record", "2 records".
std::string Count(int64_t count, std::string_view noun);

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_VALUES_H_
