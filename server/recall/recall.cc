#include "server/recall/recall.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/time/clock.h"
#include "models/models.h"
#include "proto/support/status_macros.h"
#include "server/recall/plan_rules.h"
#include "server/recall/request.h"
#include "server/recall/search/prompt_block.h"
#include "server/recall/search/search.h"
#include "server/recall/select/cues.h"
#include "server/recall/select/echoes.h"
#include "server/recall/select/topic.h"

namespace earwitness {

absl::StatusOr<v1::SearchResponse> Recall::Search(const v1::SearchRequest& request,
                                                  const SpaceView& view,
                                                  const Visibility& visibility,
                                                  const HeardQuery* heard,
                                                  Reranking* reranking) const {
  RETURN_IF_ERROR(CheckBudget(request.prompt_token_budget()));
  const RecordReader reader(
      view, ForAsker(view, visibility, request.asker(), request.question_record_id()));
  ASSIGN_OR_RETURN(const Row question, FindQuestion(reader, request.question_record_id()));
  const Scope scope(reader, absl::Now(),
                    question != kNoRow && request.asker().empty() ? reader.Person(question)
                                                                  : reader.visibility().asker,
                    question);
  std::vector<ScoredRow> related;
  ASSIGN_OR_RETURN(const std::vector<ScoredRow> hits,
                   FindHits(scope, models_, request, heard, reranking, related));
  v1::SearchResponse response;
  for (const auto [row, score] : hits) {
    v1::Hit& hit = *response.add_hits();
    *hit.mutable_record() = reader.Render(row);
    hit.set_score(score);
  }
  if (request.prompt_token_budget() > 0) {
    Exchanges exchanges(scope, TextVectors(view, models_));
    response.set_prompt_block(
        PromptBlock(scope, exchanges, related, request.prompt_token_budget()));
  }
  return response;
}

absl::StatusOr<std::vector<Row>> Recall::About(const RecordReader& reader,
                                               std::string_view topic) const {
  RETURN_IF_ERROR(CheckText("topic", topic));
  Scope scope(reader);
  scope.IncludeQueries();
  Exchanges exchanges(scope, TextVectors(reader.view(), models_));
  ASSIGN_OR_RETURN(const std::vector<Row> about,
                   TopicMatcher(scope, models_, exchanges).All(topic));
  absl::flat_hash_set<Row> wanted(about.begin(), about.end());
  for (const Row row : about) {
    for (const Row echo : Echoes(scope, exchanges, row)) wanted.insert(echo);
  }
  std::vector<Row> rows;
  std::ranges::copy_if(scope.rows(), std::back_inserter(rows),
                       [&](Row row) { return wanted.contains(row); });
  return rows;
}

absl::StatusOr<std::vector<Row>> Filter(const RecordReader& reader,
                                        const v1::RecordFilter& filter) {
  RETURN_IF_ERROR(CheckFilter(filter, reader.visibility()));
  const Scope scope(reader);
  const Cues cues(scope, filter);
  std::vector<Row> rows;
  std::ranges::copy_if(cues.RowsInTime(), std::back_inserter(rows),
                       [&](Row row) { return cues.Passes(row) && reader.Visible(row); });
  return rows;
}

}  // namespace earwitness
