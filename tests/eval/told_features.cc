// Prints what the two models in server/recall/told/fitted.cc judge by, for fit_told.py.
//
// Each line of the input is a JSON object with `turns` and `requests`, which are `AskRequest`s. For
// each request it prints a JSON object with its `leads`: each is a turn's number, from 1, its bytes
// and its features. With `--read` it also has the `reply` and its `signs`.
#include <google/protobuf/util/json_util.h>

#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/log/check.h"
#include "server/recall/inquiry.h"
#include "tests/server/recall/support/history.h"

namespace earwitness {
namespace {

using nlohmann::json;

json Examine(testing::History& history, const std::map<std::string, int>& numbers,
             const json& asked, bool read) {
  v1::AskRequest request;
  CHECK_OK(google::protobuf::util::JsonStringToMessage(asked.dump(), &request));
  // A record's id is given as its turn's number.
  for (v1::Value& value : *request.mutable_follows()->mutable_values()) {
    for (std::string& id : *value.mutable_record_ids()) {
      id = std::ranges::find(numbers, std::stoi(id), [](auto& one) { return one.second; })->first;
    }
  }
  Inquiry inquiry(testing::RecallModels(), request, {});
  CHECK_OK(inquiry.Advance(history.View()));
  json result = {{"leads", json::array()}};
  for (const Lead& lead : inquiry.told()->leads()) {
    result["leads"].push_back(
        {numbers.at(FormatId(lead.excerpt.id)), lead.excerpt.Bytes(), lead.features});
  }
  if (!read) return result;
  CHECK_OK(inquiry.Read());
  CHECK_OK(inquiry.Advance(history.View()));
  result["signs"] = inquiry.told()->signs();
  std::string reply;
  CHECK_OK(google::protobuf::util::MessageToJsonString(inquiry.TakeResponse(), &reply,
                                                       {.preserve_proto_field_names = true}));
  result["reply"] = json::parse(reply);
  return result;
}

void ExamineAll(bool read) {
  for (std::string line; std::getline(std::cin, line);) {
    const json given = json::parse(line);
    std::vector<testing::Turn> turns;
    for (const json& turn : given["turns"]) {
      turns.push_back({.at = turn["at"].get<std::string>().substr(0, 19),
                       .speaker = turn.value("speaker", "assistant"),
                       .text = turn["text"],
                       .delivery = turn.value("delivery", std::vector<std::string>()),
                       .sounds = turn.value("sounds", std::vector<std::string>()),
                       .session = turn["session"]});
    }
    testing::History history;
    std::map<std::string, int> numbers;
    for (const std::string& id : history.Add(turns)) numbers.emplace(id, numbers.size() + 1);
    for (const json& request : given["requests"]) {
      std::cout << Examine(history, numbers, request, read).dump() << '\n';
    }
  }
}

}  // namespace
}  // namespace earwitness

// NOLINTNEXTLINE(bugprone-exception-escape): input that is not such JSON should stop it.
int main(int argc, char** argv) {
  earwitness::ExamineAll(argc > 1 && std::string_view(argv[1]) == "--read");
  return 0;
}
