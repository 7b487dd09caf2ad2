#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/civil_time.h"
#include "absl/time/clock.h"
#include "client/cli/audio_input.h"
#include "client/cli/commands.h"
#include "client/cli/context.h"
#include "client/cli/records.h"
#include "client/cli/terminal.h"
#include "client/cli/values.h"
#include "client/cpp/audio_source.h"
#include "client/cpp/file_bytes.h"
#include "proto/support/proto_time.h"

namespace earwitness::cli {
namespace {

constexpr int kMostPromptTokens = 1'000'000;

std::string Words(const Arguments& arguments, std::string_view key) {
  return absl::StrJoin(arguments.All(key), " ");
}

absl::Status RequireOneOf(const Arguments& arguments,
                          std::initializer_list<std::string_view> keys) {
  if (std::ranges::count_if(keys, [&](auto key) { return arguments.Has(key); }) == 1) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("give exactly one of ", absl::StrJoin(keys, ", ")));
}

void PrintPromptBlock(std::string_view block) {
  for (const std::string_view line :
       absl::StrSplit(absl::StripTrailingAsciiWhitespace(block), '\n')) {
    PrintLine(line);
  }
}

// `given` is JSON, or names a file of it.
absl::Status ReadMessage(const std::string& given, google::protobuf::Message& message) {
  if (absl::StripLeadingAsciiWhitespace(given).starts_with('{')) return FromJson(given, message);
  ASSIGN_OR_RETURN(const FileBytes file, FileBytes::Open(given));
  return FromJson(file.view(), message);
}

absl::StatusOr<v1::AskRequest> ReadQuestion(const Context& context) {
  const Arguments& arguments = context.arguments();
  RETURN_IF_ERROR(RequireOneOf(arguments, {"TEXT", "--audio", "--plan"}));
  v1::AskRequest request;
  request.set_space(context.space());
  request.set_asker(arguments.Get("--as"));
  request.set_question_record_id(arguments.Get("--question-record"));
  request.set_decline_llm(arguments.Has("--decline-llm"));
  if (arguments.Has("--audio")) {
    ASSIGN_OR_RETURN(Clip clip, ReadClipWithNotices(arguments.Get("--audio")));
    *request.mutable_audio() = std::move(clip.audio);
  } else if (arguments.Has("--plan")) {
    RETURN_IF_ERROR(
        Within("--plan", ReadMessage(arguments.Get("--plan"), *request.mutable_plan())));
  } else {
    request.set_text(Words(arguments, "TEXT"));
  }
  if (arguments.Has("--follows")) {
    RETURN_IF_ERROR(
        Within("--follows", ReadMessage(arguments.Get("--follows"), *request.mutable_follows())));
    request.mutable_follows()->clear_evidence();
  }
  if (arguments.Has("--now")) {
    ASSIGN_OR_RETURN(const absl::Time now, context.Time("--now"));
    *request.mutable_now() = ToProto(now);
  }
  if (arguments.Has("--min-confidence")) {
    ASSIGN_OR_RETURN(const double least, context.Number("--min-confidence", 0, 0, 1));
    request.set_min_confidence(static_cast<float>(least));
  }
  ASSIGN_OR_RETURN(const int tokens, context.Integer("--prompt", 0, 1, kMostPromptTokens));
  request.set_prompt_token_budget(tokens);
  return request;
}

void PrintAnswer(const Context& context, const v1::AskResponse& reply) {
  const Arguments& arguments = context.arguments();
  if (arguments.Has("--prompt")) return PrintPromptBlock(reply.prompt_block());
  if (arguments.Has("--audio")) PrintLine(absl::StrCat("\"", reply.question(), "\""));
  PrintLine(reply.text());
  if (reply.has_abstention()) {
    PrintLine(
        absl::StrCat("  No answer: ",
                     EnumWords(v1::Abstention::Reason_Name(reply.abstention().reason()), "REASON_"),
                     reply.evidence().empty() ? "." : ". Nearest:"));
  }
  std::vector<std::vector<std::string>> rows;
  for (const v1::Evidence& evidence : reply.evidence()) {
    const v1::Record& record = evidence.record();
    rows.push_back({arguments.Has("--explain") ? record.id() : "",
                    FormatTime(record.capture_time(), context.zone()), Who(record),
                    WhatWasHeard(record)});
  }
  PrintTable({}, rows, "  ");
  if (reply.incomplete()) PrintLine("  There was too much to read, so matches may be missing.");
  if (reply.reader() == v1::READER_LLM) PrintLine("  Read by the LLM.");
  if (arguments.Has("--explain")) {
    PrintLine(absl::StrFormat("  Confidence %.2f, by the plan %s", reply.confidence(),
                              ToJson(reply.plan(), /*whole=*/false).value_or("")));
  }
}

absl::Status RunAsk(Context& context) {
  ASSIGN_OR_RETURN(const v1::AskRequest request, ReadQuestion(context));
  ASSIGN_OR_RETURN(const v1::AskResponse reply, context.client().Ask(request));
  return context.Print(reply, [&] { PrintAnswer(context, reply); });
}

absl::Status RunSearch(Context& context) {
  const Arguments& arguments = context.arguments();
  RETURN_IF_ERROR(RequireOneOf(arguments, {"TEXT", "--like"}));
  auto request = RequestAs<v1::SearchRequest>(context);
  if (arguments.Has("--like")) {
    ASSIGN_OR_RETURN(Clip clip, ReadClipWithNotices(arguments.Get("--like")));
    *request.mutable_example()->mutable_audio() = std::move(clip.audio);
    v1::EvidenceKind kind = v1::EVIDENCE_KIND_WORDS;
    if (v1::EvidenceKind_Parse("EVIDENCE_KIND_" + absl::AsciiStrToUpper(arguments.Get("--by")),
                               &kind)) {
      request.mutable_example()->set_kind(kind);
    }
  } else if (arguments.Has("--by")) {
    return absl::InvalidArgumentError("--by needs a clip to compare with; add --like FILE");
  } else {
    request.set_text(Words(arguments, "TEXT"));
  }
  ASSIGN_OR_RETURN(*request.mutable_filter(), ReadFilter(context));
  ASSIGN_OR_RETURN(const int limit, context.Integer("--limit", 0, 1, 200));
  ASSIGN_OR_RETURN(const int tokens, context.Integer("--prompt", 0, 1, kMostPromptTokens));
  request.set_limit(limit);
  request.set_prompt_token_budget(tokens);
  request.set_rerank(arguments.Has("--rerank"));
  request.set_question_record_id(arguments.Get("--question-record"));
  ASSIGN_OR_RETURN(const v1::SearchResponse reply, context.client().Search(request));
  return context.Print(reply, [&] {
    if (tokens > 0) return PrintPromptBlock(reply.prompt_block());
    std::vector<std::vector<std::string>> rows;
    for (const v1::Hit& hit : reply.hits()) {
      const v1::Record& record = hit.record();
      rows.push_back({absl::StrFormat("%.2f", hit.score()), record.id(),
                      FormatTime(record.capture_time(), context.zone()), Who(record),
                      WhatWasHeard(record)});
    }
    PrintTable({"SCORE", "RECORD", "TIME", "SPEAKER", "HEARD"}, rows);
    if (rows.empty()) PrintLine("Nothing was found.");
  });
}

absl::StatusOr<bool> NamesSpeaker(const Context& context, std::string_view subject) {
  v1::ListSpeakersRequest request;
  request.set_space(context.space());
  ASSIGN_OR_RETURN(const auto all, AllPages(context.client(), &Client::ListSpeakers, request));
  const auto same = [&](std::string_view name) { return absl::EqualsIgnoreCase(name, subject); };
  return std::ranges::any_of(all.speakers(), [&](const v1::Speaker& speaker) {
    return same(speaker.id()) || same(Shown(speaker)) ||
           std::ranges::any_of(speaker.aliases(), same);
  });
}

// Every record about a topic, oldest first. A search would give only the best few.
absl::StatusOr<v1::ListRecordsResponse> RecordsAbout(const Context& context,
                                                     const std::string& topic,
                                                     const v1::RecordFilter& filter) {
  if (!filter.metadata().empty()) {
    return absl::InvalidArgumentError("--metadata cannot narrow a topic; use `earwitness search`");
  }
  auto request = RequestAs<v1::AskRequest>(context);
  request.set_min_confidence(0);
  v1::Plan& plan = *request.mutable_plan();
  plan.set_reduce(v1::REDUCTION_SEQUENCE);
  plan.mutable_project()->set_per(v1::Projection::UNIT_RECORD);
  v1::Selection& select = *plan.mutable_select();
  select.set_topic(topic);
  *select.mutable_speakers() = filter.speakers();
  *select.mutable_delivery() = filter.delivery();
  *select.mutable_sounds() = filter.sounds();
  *select.mutable_sessions() = filter.sessions();
  *select.mutable_devices() = filter.devices();
  *select.mutable_roles() = filter.roles();
  if (filter.has_captured()) *select.mutable_said() = filter.captured();
  ASSIGN_OR_RETURN(const v1::AskResponse answer, context.client().Ask(request));
  if (answer.incomplete()) PrintNotice("matches may be missing; narrow it with --since or --until");
  if (answer.has_abstention() &&
      answer.abstention().reason() != v1::Abstention::REASON_NO_EVIDENCE) {
    PrintNotice(answer.text());
  }
  std::map<std::string, v1::Record> known;
  for (const auto& item : answer.evidence()) known[item.record().id()] = item.record();
  v1::ListRecordsResponse all;
  for (const v1::Value& value : answer.values()) {
    for (const std::string& id : value.record_ids()) {
      if (!known.contains(id)) {
        auto get = RequestAs<v1::GetRecordRequest>(context);
        get.set_id(id);
        ASSIGN_OR_RETURN(const auto got, context.client().GetRecord(get));
        known[id] = got.record();
      }
      *all.add_records() = known[id];
    }
  }
  return all;
}

void PrintTimeline(const v1::ListRecordsResponse& all, absl::TimeZone zone) {
  const auto day_of = [&](const v1::Record& record) {
    return absl::FormatTime("%a %e %b %Y", FromProto(record.capture_time()), zone);
  };
  if (all.records().empty()) PrintLine("Nothing was found.");
  for (auto record = all.records().begin(); record != all.records().end();) {
    if (record != all.records().begin()) PrintLine("");
    const std::string day = day_of(*record);
    std::vector<std::vector<std::string>> rows;
    for (; record != all.records().end() && day_of(*record) == day; ++record) {
      rows.push_back({absl::FormatTime("%H:%M", FromProto(record->capture_time()), zone),
                      Who(*record), WhatWasHeard(*record)});
    }
    PrintLine(day);
    PrintTable({}, rows, "  ");
  }
}

// Takes a day off `subject`: all of it, or a last word that no topic would end in.
std::optional<absl::CivilDay> TakeDay(std::string& subject, absl::CivilDay today) {
  const size_t last = subject.rfind(' ') + 1;
  const std::string word = absl::AsciiStrToLower(subject.substr(last));
  std::optional<absl::CivilDay> day;
  if (word == "today" || word == "yesterday") day = word == "today" ? today : today - 1;
  if (absl::CivilDay date; absl::ParseCivilTime(word, &date)) day = date;
  for (absl::CivilDay one = today; last == 0 && one > today - 7; --one) {
    const absl::TimeZone utc = absl::UTCTimeZone();
    if (absl::EqualsIgnoreCase(word, absl::FormatTime("%A", absl::FromCivil(one, utc), utc)))
      day = one;
  }
  if (day) subject.resize(last == 0 ? 0 : last - 1);
  return day;
}

absl::Status RunTimeline(Context& context) {
  auto request = RequestAs<v1::ListRecordsRequest>(context);
  ASSIGN_OR_RETURN(*request.mutable_filter(), ReadFilter(context));
  std::string topic = context.arguments().Get("--topic");
  std::string subject = Words(context.arguments(), "SUBJECT");
  ASSIGN_OR_RETURN(bool is_person, subject.empty() ? false : NamesSpeaker(context, subject));
  if (!is_person && !request.filter().has_captured()) {
    if (const auto day = TakeDay(subject, absl::ToCivilDay(absl::Now(), context.zone()))) {
      v1::TimeRange& range = *request.mutable_filter()->mutable_captured();
      *range.mutable_start_time() = ToProto(absl::FromCivil(*day, context.zone()));
      *range.mutable_end_time() = ToProto(absl::FromCivil(*day + 1, context.zone()));
      ASSIGN_OR_RETURN(is_person, NamesSpeaker(context, subject));
    }
  }
  if (!subject.empty()) {
    if (is_person) {
      request.mutable_filter()->add_speakers(subject);
    } else if (topic.empty()) {
      topic = subject;
    } else {
      return absl::NotFoundError(
          absl::StrCat("no speaker is called \"", subject, "\"; see `earwitness speakers`"));
    }
  }
  ASSIGN_OR_RETURN(const v1::ListRecordsResponse all,
                   topic.empty() ? AllPages(context.client(), &Client::ListRecords, request)
                                 : RecordsAbout(context, topic, request.filter()));
  return context.Print(all, [&] { PrintTimeline(all, context.zone()); });
}

constexpr Option kPrompt = {"--prompt", "TOKENS",
                            "Print a block for an LLM's prompt, this long at most"};
constexpr Option kQuestionRecord = {"--question-record", "ID",
                                    "The stored record of this question, which says who asks"};

}  // namespace

Command AskCommand() {
  return {
      "ask",
      "Answer a question, with evidence",
      {{"--as", "NAME", "Who \"I\" is"},
       {"--now", "TIME", "What \"yesterday\" counts from (default: now)"},
       {"--audio", "FILE", "A spoken question, whose voice says who \"I\" is"},
       {"--plan", "FILE", "A typed plan: a JSON file, - or the JSON itself"},
       {"--follows", "FILE", "For a follow-up: what the question before printed with --json"},
       {"--min-confidence", "P", "Abstain below this confidence, from 0 to 1"},
       {"--decline-llm", "", "Send nothing to the daemon's LLM, if it has one"},
       {"--explain", "", "Also print the record ids, the confidence and the plan"},
       kPrompt,
       kQuestionRecord,
       {"[TEXT...]", "", "The question, in English"}},
      RunAsk,
      "When the evidence supports no single answer, it says why, and exits 0.\n\n"
      "  earwitness ask --as Anna \"When is my haircut?\"\n"
      R"(  earwitness ask --plan '{"select": {"sounds": ["dog"]}, "reduce": "REDUCTION_COUNT"}')"};
}

Command SearchCommand() {
  return {"search", "Find records by words or by example",
          WithFilterOptions({{"--limit", "N", "The most hits to show (default 10)"},
                             {"--like", "FILE", "Find records like this clip"},
                             {"--by", "words|speaker|delivery|sound", "What should be alike"},
                             {"--rerank", "", "Order the best hits with a slower, better model"},
                             kPrompt,
                             kQuestionRecord,
                             {"[TEXT...]", "", "What to look for"}}),
          RunSearch,
          "  earwitness search --speaker Anna --since \"7d ago\" holiday plans\n"
          "  earwitness search --like beep.wav --by sound"};
}

Command TimelineCommand() {
  return {"timeline", "Show a day, or a person or a topic over time",
          WithFilterOptions({{"--topic", "TEXT", "Only talk about this"},
                             {"[SUBJECT...]", "", "A speaker's name, a day, or else a topic"}}),
          RunTimeline,
          "  earwitness timeline yesterday    # or today, Monday, 2026-03-21\n"
          "  earwitness timeline Anna --since yesterday\n"
          "  earwitness timeline the garden shed"};
}

}  // namespace earwitness::cli
