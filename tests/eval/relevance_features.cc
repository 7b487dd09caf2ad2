// Prints the features by which turns are judged against topics, for fit_relevance.py.
//
// Each line of the input is `TIME <tab> SESSION <tab> SPEAKER <tab> WORDS`, which adds a turn, or a
// topic. For a topic it prints `TOPIC <tab> TURN <tab> FEATURES...` for each turn that is judged,
// counting topics and turns from 0.
#include <iostream>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "server/recall/select/topic.h"
#include "tests/server/recall/support/history.h"

int main() {
  using earwitness::Row;
  const earwitness::Models& models = earwitness::testing::RecallModels();
  earwitness::testing::History history;
  int topics = 0;
  for (std::string line; std::getline(std::cin, line);) {
    if (const std::vector<std::string> parts = absl::StrSplit(line, '\t'); parts.size() == 4) {
      history.Add({{.at = parts[0], .speaker = parts[2], .text = parts[3], .session = parts[1]}});
      continue;
    }
    const earwitness::SpaceView view = history.View();
    const earwitness::RecordReader reader(view, {});
    const earwitness::Scope scope(reader);
    earwitness::Exchanges exchanges(
        scope, view->Vectors(earwitness::stored::KIND_WORDS, models.text_encoder().model_id()));
    const auto judged =
        earwitness::TopicMatcher(scope, models, exchanges).Match(line, [](Row) { return true; });
    for (const earwitness::TopicMatch& match : judged.value().matches) {
      std::cout << topics << '\t' << match.row << '\t' << absl::StrJoin(match.features, "\t")
                << '\n';
    }
    ++topics;
  }
  return 0;
}
