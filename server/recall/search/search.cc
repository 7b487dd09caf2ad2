#include "server/recall/search/search.h"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/recall/plan_rules.h"
#include "server/recall/search/text_search.h"
#include "server/recall/select/cues.h"

namespace earwitness {
namespace {

constexpr int kDefaultHits = 10;
constexpr int kMaxHits = 200;

// The rows that pass the filter, or nothing when that is every row.
std::optional<RowMask> Allowed(const Scope& scope, const v1::RecordFilter& filter, bool needed) {
  if (!needed && filter.ByteSizeLong() == 0 && !scope.reader().hides_rows()) {
    return std::nullopt;
  }
  const Cues cues(scope, filter);
  RowMask allowed(scope.index().row_limit());
  const absl::Span<const Row> rows = cues.RowsInTime();
  for (ptrdiff_t at = 0; at < std::ssize(rows); ++at) {
    cues.LookAhead(rows, at, /*step=*/1);
    allowed[rows[at]] = cues.Passes(rows[at]) && scope.Usable(rows[at]);
  }
  return allowed;
}

absl::StatusOr<std::vector<ScoredRow>> SearchByExample(const Scope& scope, v1::EvidenceKind kind,
                                                       const HeardQuery& heard,
                                                       const RowMask& allowed, size_t count) {
  const stored::Embedding& example = kind == v1::EVIDENCE_KIND_SPEAKER    ? heard.voice
                                     : kind == v1::EVIDENCE_KIND_DELIVERY ? heard.prosody
                                                                          : heard.sound;
  if (example.data().empty()) {
    return absl::InvalidArgumentError(
        kind == v1::EVIDENCE_KIND_SOUND
            ? "the example holds no sound; give a clip of at least a second"
            : "the example holds too little speech; give a clip of a few words or more");
  }
  return scope.reader().view().Nearest(static_cast<stored::Kind>(kind), example, count, &allowed);
}

}  // namespace

absl::StatusOr<std::vector<ScoredRow>> FindHits(const Scope& scope, const Models& models,
                                                const v1::SearchRequest& request,
                                                const HeardQuery* heard, Reranking* reranking,
                                                std::vector<ScoredRow>& related) {
  const Visibility& visibility = scope.reader().visibility();
  const v1::EvidenceKind kind = request.example().kind();
  RETURN_IF_ERROR(CheckFilter(request.filter(), visibility));
  if (kind == v1::EVIDENCE_KIND_DELIVERY) RETURN_IF_ERROR(CheckDeliveryVisible(visibility));
  if (request.limit() < 0 || request.limit() > kMaxHits) {
    return absl::InvalidArgumentError(
        absl::StrCat("limit is ", request.limit(), "; it must be from 0 to ", kMaxHits));
  }
  if (!v1::EvidenceKind_IsValid(kind)) {
    return absl::InvalidArgumentError("example.kind is no EvidenceKind");
  }
  const size_t count = request.limit() == 0 ? kDefaultHits : request.limit();
  const bool by_example = request.has_example() && heard != nullptr;
  if (by_example && kind > v1::EVIDENCE_KIND_WORDS) {
    ASSIGN_OR_RETURN(related, SearchByExample(scope, kind, *heard,
                                              *Allowed(scope, request.filter(), true), count));
    return related;
  }
  const std::string_view text = by_example ? heard->text : request.text();
  RETURN_IF_ERROR(CheckText("the query", text));
  if (absl::StripAsciiWhitespace(text).empty()) {
    return absl::InvalidArgumentError(
        by_example ? "no words were heard in the example; set its kind to search by sound or voice"
                   : "the query is empty; give text or an example");
  }
  const std::optional<RowMask> allowed = Allowed(scope, request.filter(), false);
  return SearchText(
      scope, models, text, allowed ? &*allowed : nullptr,
      {.count = count, .rerank = request.rerank(), .related = &related, .reranking = reranking});
}

}  // namespace earwitness
