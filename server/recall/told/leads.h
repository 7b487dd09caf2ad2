#ifndef EARWITNESS_SERVER_RECALL_TOLD_LEADS_H_
#define EARWITNESS_SERVER_RECALL_TOLD_LEADS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/recall/read/passage.h"
#include "server/recall/scope.h"

namespace earwitness {

class Models;

// What tells whether an answer needs a turn. An anchor is one of the few turns that fit the
// question best; what is like an anchor, or near it, may update it or complete it.
enum LeadFeature : uint8_t {
  kLeadBias,
  // The turn against the question.
  kLeadSearchShare,
  kLeadSearchRank,
  kLeadCosine,
  kLeadCosineGap,
  kLeadWords,
  kLeadWordsGap,
  // Against the anchors.
  kLeadHopCosine,
  kLeadHopWords,
  kLeadLaterHopCosine,
  kLeadLaterHopWords,
  kLeadAfterAnchor,
  kLeadContinuesAnchor,
  kLeadBeforeAnchor,
  // By itself.
  kLeadAssistant,
  kLeadEcho,
  kLeadLength,
  kLeadAsks,
  kLeadAge,
  // Whether it has what the question wants.
  kLeadOwn,
  kLeadNamed,
  kLeadAddressed,
  kLeadNumber,
  kLeadDate,
  kLeadAhead,
  // Against the question's days, and the same where the question has little else to go by.
  kLeadSaidThen,
  kLeadNamesThen,
  kLeadVaguelySaidThen,
  kLeadVaguelyNamesThen,
  kLeadVaguelyRecent,
  // The answer before rested on it.
  kLeadCitedBefore,
  kLeadFeatureCount
};
using LeadFeatures = std::array<float, kLeadFeatureCount>;

// A turn that may bear on a question.
struct Lead {
  Excerpt excerpt;
  LeadFeatures features{};
  // That the answer needs it.
  float chance = 0;
};

struct LeadQuery {
  std::string question;
  // More words to search by: a plan's topic, or the question and answer before a follow-up.
  std::string context;
  // What the answer before a follow-up rested on.
  std::vector<Row> cited_before;
  // Null: every usable row that is not of a television or radio.
  const RowMask* allowed = nullptr;
};

// Best first. Beside what a search finds, it follows the best hits to the turns around them and to
// those like them, since an update seldom repeats the question's words.
absl::StatusOr<std::vector<Lead>> FindLeads(const Scope& scope, const Models& models,
                                            const LeadQuery& query);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_RECALL_TOLD_LEADS_H_
