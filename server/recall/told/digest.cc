#include "server/recall/told/digest.h"

#include <algorithm>
#include <functional>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/recall/answer/phrases.h"
#include "server/recall/plan_rules.h"
#include "server/recall/request.h"
#include "server/recall/select/changes.h"
#include "server/recall/select/cues.h"
#include "server/recall/told/period.h"

namespace earwitness {
namespace {

constexpr int kDefaultDigestLimit = 8;
constexpr int kMaxDigestLimit = 50;
// How many turns are weighed beyond those wanted, and how many bytes of them in one reading.
constexpr size_t kSpareTurns = 24;
constexpr size_t kDigestWindowBytes = 1200;
// A turn is left out if it matters less than this share of the most, or than the floor.
constexpr float kDigestShare = 0.4F;
constexpr float kDigestFloor = 0.1F;

Passage PassageOfRows(const Scope& scope, const std::string& question, std::vector<Row> rows) {
  Passage passage = PassageFor(scope, question);
  std::ranges::sort(rows, {}, [&](Row row) { return std::pair(scope.capture_time(row), row); });
  for (size_t i = 0; i < rows.size(); ++i) {
    if (i > 0 && (rows[i - 1] == rows[i] || scope.SameEvent(rows[i - 1], rows[i]))) continue;
    passage.turns.push_back(ExcerptOf(scope, rows[i], question));
  }
  return passage;
}

}  // namespace

Digester::Digester(const Models& models, const v1::DigestRequest& request)
    : models_(models),
      request_(request),
      now_(request.has_now() ? FromProto(request.now()) : absl::Now()) {}

absl::Status Digester::Gather(const SpaceView& view, const Visibility& visibility) {
  if (request_.limit() < 0 || request_.limit() > kMaxDigestLimit) {
    return absl::InvalidArgumentError(
        absl::StrCat("limit is ", request_.limit(), "; it must be from 0 to ", kMaxDigestLimit));
  }
  RETURN_IF_ERROR(CheckText("asker", request_.asker()));
  visibility_ = visibility.For(*view, request_.asker());
  const RecordReader reader(view, visibility_);
  asker_ = visibility_.asker;
  limit_ = request_.limit() > 0 ? request_.limit() : kDefaultDigestLimit;
  const Scope scope(reader, now_, asker_);
  const absl::CivilDay today = scope.Day(scope.now());
  Interval period = Interval::Of(request_.period());
  if (period.end < period.start) return absl::InvalidArgumentError("period ends before it starts");
  if (period.end == absl::InfiniteFuture()) {
    period.end = absl::FromCivil(std::max(today, scope.Day(period.start)) + 1, scope.zone());
  }
  if (period.start == absl::InfinitePast()) {
    period.start = absl::FromCivil(scope.Day(period.end - absl::Seconds(1)), scope.zone());
  }
  const Days days{scope.Day(period.start), scope.Day(period.end - absl::Seconds(1))};
  const std::string when =
      days.first != days.last
          ? absl::StrCat("from ", SayDay(days.first, today), " to ", SayDay(days.last, today))
          : (days.first == today ? "today" : "on " + SayDay(days.first, today));

  const size_t most = limit_ + kSpareTurns;
  said_.passage = PassageOfRows(scope, absl::StrCat("What happened ", when, "?"),
                                SaidBetween(scope, period.start, period.end, most));
  // What is past is no longer a plan.
  if (days.last < today) return absl::OkStatus();
  std::vector<Row> plans;
  for (const Row plan : NamingDays(scope, {std::max(days.first, today), days.last}, most)) {
    if (plans.size() >= most) break;
    absl::c_copy(WithChanges(scope, TextVectors(view, models_), plan), std::back_inserter(plans));
  }
  planned_.passage =
      PassageOfRows(scope, absl::StrCat("What have we got on ", when, "?"), std::move(plans));
  return absl::OkStatus();
}

absl::Status Digester::Weigh() {
  for (List* list : {&said_, &planned_}) {
    const std::vector<Excerpt>& turns = list->passage.turns;
    Passage window = list->passage;
    for (size_t at = 0; at < turns.size();) {
      window.turns.clear();
      for (size_t bytes = 0; at < turns.size() && bytes < kDigestWindowBytes; ++at) {
        bytes += window.turns.emplace_back(turns[at]).Bytes();
      }
      ASSIGN_OR_RETURN(const ShortForm form, ReadPassage(models_.reader(), window));
      list->worth.insert(list->worth.end(), form.needed.begin(), form.needed.end());
    }
  }
  return absl::OkStatus();
}

std::vector<size_t> Digester::Chosen(const Scope& scope, const List& list) const {
  std::vector<size_t> chosen;
  for (size_t turn = 0; turn < list.worth.size(); ++turn) {
    if (list.worth[turn] >= std::max(kDigestFloor, kDigestShare * std::ranges::max(list.worth)) &&
        RowOf(scope, list.passage.turns[turn]) != kNoRow) {
      chosen.push_back(turn);
    }
  }
  std::ranges::stable_sort(chosen, std::greater(), [&](size_t turn) { return list.worth[turn]; });
  chosen.resize(std::min(chosen.size(), limit_));
  std::ranges::sort(chosen);
  return chosen;
}

v1::DigestResponse Digester::Render(const SpaceView& view) const {
  const RecordReader reader(view, visibility_);
  const Scope scope(reader, now_, asker_);
  v1::DigestResponse response;
  std::vector<Row> spoken;
  std::vector<std::string> sentences;
  for (const List* list : {&said_, &planned_}) {
    const size_t first = sentences.size();
    for (const size_t turn : Chosen(scope, *list)) {
      const Excerpt& excerpt = list->passage.turns[turn];
      const Row row = RowOf(scope, excerpt);
      *(list == &said_ ? response.add_said() : response.add_planned()) = reader.Render(row);
      if (absl::c_linear_search(spoken, row)) continue;
      if (list == &planned_ && sentences.size() == first) sentences.emplace_back("As for plans:");
      spoken.push_back(row);
      sentences.push_back(SayQuote(scope, row, KeptText(excerpt)));
    }
  }
  response.set_text(sentences.empty() ? "I heard nothing of note for that time."
                                      : absl::StrJoin(sentences, " "));
  return response;
}

}  // namespace earwitness
