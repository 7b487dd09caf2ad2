#include "client/cli/import_file.h"

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/json_lines.h"
#include "client/cli/values.h"
#include "client/cpp/digest.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"

namespace earwitness::cli {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 11> kFields = {"id",      "session", "at",   "role",
                                                      "speaker", "audio",   "text", "delivery",
                                                      "sounds",  "device",  "query"};

template <typename... Parts>
absl::Status Malformed(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::StatusOr<Json> ParseObject(std::string_view text) {
  std::set<std::string> keys;
  std::string repeated;
  const auto watch = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key &&
        !keys.insert(parsed.get<std::string>()).second) {
      repeated = parsed.get<std::string>();
    }
    return true;
  };
  if (!text.starts_with('{') || text == "{") {
    return Malformed("it is not a whole JSON object; write each turn as {...} on one line");
  }
  try {
    Json object = Json::parse(text, watch);
    if (!repeated.empty()) return Malformed("\"", repeated, "\" occurs twice");
    return object;
  } catch (const Json::exception& error) {
    // The library's own line number is always 1, and what it last read may be long.
    std::string_view cause = error.what();
    if (const size_t at = cause.find("column "); at != cause.npos) cause.remove_prefix(at);
    return Malformed("it is not valid JSON: ", cause.substr(0, cause.find("; last read")));
  }
}

// The known field that `name` differs from by case, spacing, a plural or one slip of the hand.
std::optional<std::string_view> Resembled(std::string name) {
  std::erase_if(name, [](char c) { return !absl::ascii_isalnum(c); });
  absl::AsciiStrToLower(&name);
  for (const std::string_view field : kFields) {
    std::string_view a = name;
    std::string_view b = field;
    for (; !a.empty() && !b.empty() && a[0] == b[0]; b.remove_prefix(1)) a.remove_prefix(1);
    for (; !a.empty() && !b.empty() && a.back() == b.back(); b.remove_suffix(1)) a.remove_suffix(1);
    const bool swapped = a.size() == 2 && b.size() == 2 && a[0] == b[1] && a[1] == b[0];
    const bool slip = swapped || std::max(a.size(), b.size()) <= 1;
    if (name == field || (field.size() > 2 && slip)) return field;
  }
  return std::nullopt;
}

// Another program's extra field is harmless. One that may stand for a missing field is not.
absl::Status CheckFields(const Json& object, std::set<std::string>& ignored) {
  for (const auto& [name, value] : object.items()) {
    if (std::ranges::find(kFields, name) != kFields.end()) continue;
    if (const auto field = Resembled(name); field && !object.contains(*field)) {
      return Malformed("unknown field \"", name, "\"; write \"", *field, "\"");
    }
    if (!object.contains("id") || !object.contains("at") || !object.contains("session")) {
      return Malformed("unknown field \"", name, "\"; the fields are ",
                       absl::StrJoin(kFields, ", "));
    }
    ignored.insert(name);
  }
  return absl::OkStatus();
}

// Absent, null and blank are all empty.
absl::StatusOr<std::string> ReadString(const Json& value, std::string_view field) {
  if (value.is_null()) return "";
  if (value.is_number_integer() && (field == "id" || field == "session")) return value.dump();
  if (!value.is_string()) {
    return Malformed("\"", field, "\" is ", value.is_structured() ? "an " : "a ", value.type_name(),
                     "; write it as a string");
  }
  return std::string(absl::StripAsciiWhitespace(value.get_ref<const std::string&>()));
}

absl::Status ReadLabels(const Json& value, std::string_view field,
                        google::protobuf::RepeatedPtrField<std::string>& labels) {
  if (!value.is_array()) {
    const absl::StatusOr<std::string> text = ReadString(value, field);
    if (text.ok() && text->empty()) return absl::OkStatus();
    return Malformed("\"", field, "\" must be a list of strings, such as [\"one\", \"two\"]");
  }
  for (const Json& item : value) {
    ASSIGN_OR_RETURN(std::string label, ReadString(item, field));
    if (label.ends_with('.')) label.pop_back();
    if (!label.empty()) labels.Add(std::move(label));
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Role> ReadRole(const std::string& name) {
  if (name.empty()) return v1::ROLE_UNSPECIFIED;
  // `user` is what chat transcripts call a person.
  if (absl::EqualsIgnoreCase(name, "person") || absl::EqualsIgnoreCase(name, "user")) {
    return v1::ROLE_PERSON;
  }
  if (absl::EqualsIgnoreCase(name, "assistant")) return v1::ROLE_ASSISTANT;
  if (absl::EqualsIgnoreCase(name, "media")) return v1::ROLE_MEDIA;
  return Malformed("\"role\" is \"", name, "\"; it must be person, assistant or media");
}

absl::StatusOr<ImportLine> ReadLine(std::string_view text, std::optional<absl::TimeZone> zone,
                                    std::set<std::string>& ignored) {
  ASSIGN_OR_RETURN(Json object, ParseObject(text));
  RETURN_IF_ERROR(CheckFields(object, ignored));
  const auto string = [&](const char* field) { return ReadString(object[field], field); };
  ImportLine line;
  v1::Turn& turn = line.turn;
  ASSIGN_OR_RETURN(*turn.mutable_id(), string("id"));
  ASSIGN_OR_RETURN(*turn.mutable_session(), string("session"));
  ASSIGN_OR_RETURN(*turn.mutable_device(), string("device"));
  ASSIGN_OR_RETURN(*turn.mutable_speaker(), string("speaker"));
  ASSIGN_OR_RETURN(*turn.mutable_text(), string("text"));
  ASSIGN_OR_RETURN(line.audio_path, string("audio"));
  RETURN_IF_ERROR(ReadLabels(object["delivery"], "delivery", *turn.mutable_delivery()));
  RETURN_IF_ERROR(ReadLabels(object["sounds"], "sounds", *turn.mutable_sounds()));
  ASSIGN_OR_RETURN(const std::string role_name, string("role"));
  ASSIGN_OR_RETURN(const v1::Role role, ReadRole(role_name));
  turn.set_role(role);
  const Json& query = object["query"];
  if (!query.is_null() && !query.is_boolean()) return Malformed("\"query\" must be true or false");
  turn.set_query(query.is_boolean() && query.get<bool>());
  if (object["at"].is_number()) {
    return Malformed("\"at\" is a number; write it as RFC 3339, such as \"2026-03-21T18:30:00Z\"");
  }
  ASSIGN_OR_RETURN(const std::string at, string("at"));
  if (!at.empty()) {
    const absl::StatusOr<absl::Time> time = ParseTime(at, zone);
    if (!time.ok()) return Malformed("\"at\": ", time.status().message());
    *turn.mutable_capture_time() = ToProto(*time);
  }
  if (turn.text().empty() && line.audio_path.empty() && turn.sounds().empty()) {
    return Malformed("the turn is empty; give it \"text\", \"audio\" or \"sounds\"");
  }
  return line;
}

}  // namespace

absl::StatusOr<ImportFile> ParseImportFile(std::string_view text,
                                           std::optional<absl::TimeZone> zone) {
  ASSIGN_OR_RETURN(const std::vector<Line> lines, SplitLines(text, kImportLineMegabytes));
  ImportFile file;
  std::map<std::string, size_t> by_id;
  std::map<std::string, int> times_seen;
  for (const auto& [number, json] : lines) {
    absl::StatusOr<ImportLine> line = ReadLine(json, zone, file.ignored_fields);
    if (!line.ok()) return Malformed(LineName(number), ": ", line.status().message());
    line->number = number;
    if (line->turn.id().empty()) {
      const std::string content = DerivedId({line->turn.SerializeAsString(), line->audio_path});
      line->turn.set_id(absl::StrCat(content, "-", ++times_seen[content]));
    }
    const auto [entry, is_new] = by_id.emplace(line->turn.id(), file.lines.size());
    if (is_new) {
      file.lines.push_back(*std::move(line));
    } else if (const ImportLine& first = file.lines[entry->second];
               first.audio_path != line->audio_path ||
               first.turn.SerializeAsString() != line->turn.SerializeAsString()) {
      return Malformed(LineName(number), ": the id \"", entry->first, "\" is also on ",
                       LineName(first.number), ", with other content; give each turn its own id");
    }
  }
  return file;
}

}  // namespace earwitness::cli
