#include "server/recall/answer/reducer.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "proto/support/proto_time.h"
#include "proto/support/status_macros.h"
#include "server/english/stance.h"
#include "server/recall/read/arithmetic.h"
#include "server/recall/read/values.h"
#include "server/recall/select/relevance.h"

namespace earwitness {
namespace {

using v1::Abstention;
using v1::Projection;

// A list gives the newest this many, and a count cites the newest this many.
constexpr size_t kMaxValues = 100;
constexpr size_t kMaxCited = 20;
// How many different values a tally keeps, and how many earlier occasions are read to tell what a
// value replaced.
constexpr size_t kMaxDistinct = 1000;
constexpr size_t kReadBack = 2;
// Two people who state different values within this time, neither as a change, disagree.
constexpr absl::Duration kDisagreement = absl::Hours(12);

// Another reading is a rival if it is at least this share as likely.
constexpr float kRivalShare = 0.7F;

constexpr float kMissedLabel = 0.7F;

struct Tally {
  Finding finding;
  int count = 0;
};

class Reducer {
 public:
  Reducer(const Scope& scope, const v1::Plan& plan, std::vector<const Occasion*> occasions,
          Projector& projector)
      : scope_(scope), plan_(plan), occasions_(std::move(occasions)), projector_(projector) {}

  absl::StatusOr<Outcome> Run() && {
    RETURN_IF_ERROR(Dispatch());
    if (outcome_.values.empty() && !outcome_.refusal) RefuseForWantOfValue();
    if (outcome_.refusal) {
      outcome_.values.clear();
      outcome_.replaced.clear();
      if (outcome_.evidence.empty()) outcome_.evidence = Cite(Strongest(occasions_), 3);
    }
    for (const Finding& value : outcome_.values) {
      outcome_.confidence = std::min(outcome_.confidence, value.confidence);
      outcome_.evidence.insert(outcome_.evidence.end(), value.evidence.begin(),
                               value.evidence.end());
    }
    return std::move(outcome_);
  }

 private:
  // Whether values are facts that words state, which many matching turns will not.
  bool States() const {
    return plan_.project().field() == Projection::FIELD_VALUE ||
           plan_.project().field() == Projection::FIELD_DATE;
  }

  absl::Status Dispatch() {
    switch (plan_.reduce()) {
      case v1::REDUCTION_ANY:
        outcome_.values = {{.text = "yes", .evidence = Cite(occasions_, 3)}};
        return absl::OkStatus();
      case v1::REDUCTION_COUNT:
        return Count();
      case v1::REDUCTION_ALL:
      case v1::REDUCTION_COUNT_DISTINCT:
      case v1::REDUCTION_MOST_FREQUENT:
      case v1::REDUCTION_SAME:
      case v1::REDUCTION_DIFFERENT:
        return Distinct();
      case v1::REDUCTION_SEQUENCE:
        return Sequence(plan_.changes_only());
      default:
        return plan_.reduce() >= v1::REDUCTION_SUM ? Arithmetic() : Single();
    }
  }

  // A total that may lack a part is no total.
  absl::Status Arithmetic() {
    RETURN_IF_ERROR(Sequence(plan_.changes_only()));
    std::optional<Finding> result = Calculate(
        scope_, plan_.reduce(), std::exchange(outcome_.values, {}), plan_.project().question());
    if (result && !outcome_.incomplete && !projector_.exhausted()) {
      outcome_.values = {*std::move(result)};
    }
    return absl::OkStatus();
  }

  absl::Status Single() {
    if (States() && !KeepOnePersonsFact()) return Refuse(Abstention::REASON_CONFLICTING_EVIDENCE);
    switch (plan_.reduce()) {
      case v1::REDUCTION_FIRST:
        return Nth(occasions_);
      case v1::REDUCTION_AS_OF:
        std::erase_if(occasions_, [&](const Occasion* occasion) {
          return Time(occasion->rows.front()) > FromProto(plan_.as_of_time());
        });
        return Latest();
      case v1::REDUCTION_LATEST:
        return Latest();
      case v1::REDUCTION_PREVIOUS:
        return Previous();
      default:
        if (plan_.select().has_before() != plan_.select().has_after()) {
          return plan_.select().has_before() ? Latest() : Nth(occasions_);
        }
        if (!States()) return Unanimous();
        return plan_.select().delivery().empty() && plan_.select().sounds().empty() ? Current()
                                                                                    : OfOneMoment();
    }
  }

  absl::Status Refuse(Abstention::Reason reason) {
    outcome_.refusal = Refusal{reason};
    return absl::OkStatus();
  }

  void RefuseForWantOfValue() {
    const bool lost = std::ranges::any_of(occasions_, [&](const Occasion* occasion) {
      return !scope_.kept(occasion->lead, projector_.kind());
    });
    outcome_.refusal = Refusal{lost ? Abstention::REASON_NOT_KEPT : Abstention::REASON_NO_EVIDENCE};
  }

  absl::Time Time(Row row) const { return scope_.capture_time(row); }

  static std::vector<ScoredRow> Cite(absl::Span<const Occasion* const> occasions, size_t most) {
    std::vector<ScoredRow> rows;
    for (const Occasion* occasion : occasions.last(std::min(most, occasions.size()))) {
      rows.push_back({occasion->lead, Chance(occasion->strength)});
    }
    return rows;
  }

  // Where several people each have their own, the fact meant is the asker's. False if it is none.
  bool KeepOnePersonsFact() {
    if (!plan_.select().owner().empty() || !plan_.select().speakers().empty()) return true;
    std::vector<VoiceId> owners;
    for (const Occasion* occasion : Strongest(occasions_)) {
      if (occasion->possessor != 0) owners.push_back(occasion->possessor);
    }
    if (owners.empty() || std::ranges::count(owners, owners[0]) == std::ssize(owners)) return true;
    if (std::ranges::find(owners, scope_.asker()) == owners.end()) return false;
    std::erase_if(occasions_, [&](const Occasion* occasion) {
      const VoiceId owner = occasion->possessor;
      return (owner != 0 ? owner : scope_.voice(occasion->lead)) != scope_.asker();
    });
    return true;
  }

  // The value that `skip` others come before, in the order given.
  template <typename Occasions>
  absl::Status Nth(const Occasions& occasions, bool backwards = false) {
    int skip = plan_.skip();
    for (const Occasion* occasion : occasions) {
      // An occasion with no sound or tone of voice is still the one that was asked about.
      if (!States() && !plan_.select().topic().empty() && skip-- > 0) continue;
      ASSIGN_OR_RETURN(std::vector<Finding> findings, projector_.Project(*occasion));
      if (backwards) std::ranges::reverse(findings);
      for (Finding& finding : findings) {
        if (plan_.reduce() == v1::REDUCTION_AS_OF &&
            Time(finding.row) > FromProto(plan_.as_of_time()) && States()) {
          continue;
        }
        if (skip-- > 0) continue;
        outcome_.values = {std::move(finding)};
        return absl::OkStatus();
      }
      const bool lost = !scope_.kept(occasion->lead, projector_.kind());
      const bool unheard =
          projector_.kind() == stored::KIND_WORDS && scope_.index().not_understood(occasion->lead);
      if (findings.empty() && (lost || unheard || (!States() && !plan_.select().topic().empty()))) {
        outcome_.evidence = Cite({occasion}, 1);
        return Refuse(lost ? Abstention::REASON_NOT_KEPT : Abstention::REASON_NO_EVIDENCE);
      }
    }
    return absl::OkStatus();
  }

  absl::Status Latest() {
    RETURN_IF_ERROR(Nth(occasions_ | std::views::reverse, /*backwards=*/true));
    return States() && !outcome_.values.empty() ? FindReplaced() : absl::OkStatus();
  }

  // Looks a little way back from the answer for the value that it replaced, or disputes.
  absl::Status FindReplaced() {
    const Finding& value = outcome_.values[0];
    size_t read = 0;
    for (const Occasion* occasion : occasions_ | std::views::reverse) {
      if (Time(occasion->rows.front()) > Time(value.row)) continue;
      if (read++ > kReadBack) break;
      ASSIGN_OR_RETURN(const std::vector<Finding> findings, projector_.Project(*occasion));
      for (const Finding& earlier : findings | std::views::reverse) {
        if (Time(earlier.row) > Time(value.row) || SameValue(earlier, value)) continue;
        outcome_.replaced = {earlier};
        return absl::OkStatus();
      }
    }
    return absl::OkStatus();
  }

  absl::Status Current() {
    const std::vector<const Occasion*> all = occasions_;
    const std::vector<const Occasion*> strongest = Strongest(all);
    std::erase_if(occasions_, [&](const Occasion* occasion) {
      return !std::ranges::binary_search(strongest, occasion) &&
             !(occasion > strongest.front() && std::ranges::any_of(occasion->rows, [&](Row row) {
                 return MarksChange(scope_.text(row));
               }));
    });
    RETURN_IF_ERROR(Latest());
    if (outcome_.values.empty() && !outcome_.refusal) {
      occasions_ = all;
      RETURN_IF_ERROR(Latest());
    }
    if (outcome_.replaced.empty()) return absl::OkStatus();
    const Row now = outcome_.values[0].row;
    const Row before = outcome_.replaced[0].row;
    if (scope_.voice(now) == scope_.voice(before) ||
        scope_.capture_time(now) - scope_.capture_time(before) > kDisagreement ||
        MarksChange(scope_.text(now)) || TellsOfPast(scope_.text(now))) {
      return absl::OkStatus();
    }
    outcome_.evidence = {outcome_.replaced[0].evidence[0], outcome_.values[0].evidence[0]};
    return Refuse(Abstention::REASON_CONFLICTING_EVIDENCE);
  }

  // A sound or a delivery points at one moment, so a later value does not replace an earlier one.
  absl::Status OfOneMoment() {
    std::vector<std::pair<float, Finding>> readings;
    for (const Occasion* occasion : occasions_ | std::views::reverse) {
      ASSIGN_OR_RETURN(std::vector<Finding> findings, projector_.Project(*occasion));
      if (findings.empty()) continue;
      readings.emplace_back(findings.back().confidence * Chance(occasion->strength),
                            std::move(findings.back()));
    }
    if (readings.empty()) return absl::OkStatus();
    const auto& [chance, best] =
        *std::ranges::max_element(readings, {}, [](const auto& one) { return one.first; });
    for (const auto& [other_chance, other] : readings) {
      if (other_chance < kRivalShare * chance || SameValue(other, best)) continue;
      outcome_.evidence = {best.evidence[0], other.evidence[0]};
      return Refuse(Abstention::REASON_CONFLICTING_EVIDENCE);
    }
    outcome_.values = {best};
    return absl::OkStatus();
  }

  absl::Status Unanimous() {
    occasions_ = Strongest(occasions_);
    const bool labels =
        projector_.kind() != stored::KIND_WORDS && projector_.kind() != stored::KIND_UNSPECIFIED;
    if (!labels) return Latest();
    ASSIGN_OR_RETURN(const std::vector<Tally> tallies, Tallies(/*each_row=*/false));
    if (tallies.size() == 1) outcome_.values = {tallies[0].finding};
    if (tallies.size() <= 1) return absl::OkStatus();
    for (const Tally& tally : absl::MakeSpan(tallies).subspan(0, kMaxCited)) {
      outcome_.evidence.push_back(tally.finding.evidence[0]);
    }
    return Refuse(Abstention::REASON_CONFLICTING_EVIDENCE);
  }

  absl::Status Previous() {
    std::optional<Finding> current;
    for (const Occasion* occasion : occasions_ | std::views::reverse) {
      ASSIGN_OR_RETURN(std::vector<Finding> findings, projector_.Project(*occasion));
      for (Finding& finding : findings | std::views::reverse) {
        if (current && !Alike(finding, *current)) {
          outcome_.evidence = {current->evidence[0]};
          outcome_.values = {std::move(finding)};
          return absl::OkStatus();
        }
        current = std::move(finding);
      }
    }
    if (current) outcome_.evidence = current->evidence;
    return absl::OkStatus();
  }

  // Voices that cannot be told apart are listed as one.
  static bool Alike(const Finding& a, const Finding& b) {
    return SameValue(a, b) || (a.keys.empty() && b.keys.empty());
  }

  // A question about each time that a topic came up expects a sound or a delivery from each. Where
  // audio gave none, it was more likely missed than absent.
  void DoubtGap(const Occasion& occasion) {
    const bool heard =
        projector_.kind() == stored::KIND_SOUND || projector_.kind() == stored::KIND_DELIVERY;
    if (!heard || plan_.select().topic().empty() ||
        scope_.duration(occasion.lead) == absl::ZeroDuration())
      return;
    outcome_.incomplete = true;
    outcome_.confidence =
        std::min(outcome_.confidence, 1 - kMissedLabel * Chance(occasion.strength));
  }

  absl::Status Sequence(bool changes_only, size_t most = kMaxValues) {
    std::vector<Finding>& values = outcome_.values;
    for (const Occasion* occasion : occasions_ | std::views::reverse) {
      ASSIGN_OR_RETURN(std::vector<Finding> findings, projector_.Project(*occasion));
      outcome_.incomplete |= !scope_.kept(occasion->lead, projector_.kind());
      if (findings.empty()) DoubtGap(*occasion);
      for (Finding& finding : findings | std::views::reverse) {
        if (changes_only && !values.empty() && Alike(finding, values.back())) values.pop_back();
        values.push_back(std::move(finding));
      }
      if (values.size() > most) {
        values.resize(most);
        outcome_.incomplete = true;
        break;
      }
    }
    std::ranges::reverse(values);
    return absl::OkStatus();
  }

  absl::Status Count() {
    size_t count = occasions_.size();
    if (plan_.changes_only()) {
      RETURN_IF_ERROR(Sequence(/*changes_only=*/true, kMaxDistinct));
      if (outcome_.values.empty()) return absl::OkStatus();
      count = outcome_.values.size() - 1;
    }
    outcome_.values = {Counted(count, Cite(occasions_, kMaxCited))};
    return absl::OkStatus();
  }

  static Finding Counted(size_t count, std::vector<ScoredRow> evidence) {
    const std::string digits = absl::StrCat(count);
    return {
        .text = digits, .normalized = digits, .keys = {digits}, .evidence = std::move(evidence)};
  }

  // Each different value with how often it occurs, in the order in which they first do.
  absl::StatusOr<std::vector<Tally>> Tallies(bool each_row) {
    constexpr size_t kNone = std::numeric_limits<size_t>::max();
    std::vector<Tally> tallies;
    absl::flat_hash_map<uint64_t, size_t> known;
    const auto add = [&](const Occasion& occasion) -> absl::Status {
      std::optional<uint64_t> signature = 0;
      for (const Row row : occasion.rows) {
        const std::optional<uint64_t> one = projector_.Signature(row);
        signature = one && (row == occasion.rows[0] || one == signature) ? one : std::nullopt;
        if (!signature) break;
      }
      outcome_.incomplete |= !scope_.kept(occasion.lead, projector_.kind());
      if (const auto found = signature ? known.find(*signature) : known.end();
          found != known.end()) {
        if (found->second != kNone) ++tallies[found->second].count;
        return absl::OkStatus();
      }
      ASSIGN_OR_RETURN(std::vector<Finding> findings, projector_.Project(occasion));
      if (findings.empty() && plan_.reduce() == v1::REDUCTION_COUNT_DISTINCT) DoubtGap(occasion);
      size_t place = kNone;
      for (Finding& finding : findings) {
        place = std::ranges::find_if(tallies,
                                     [&](const Tally& t) { return Alike(t.finding, finding); }) -
                tallies.begin();
        if (place == tallies.size()) tallies.push_back({std::move(finding)});
        ++tallies[place].count;
      }
      if (signature) known[*signature] = place;
      return absl::OkStatus();
    };
    for (const Occasion* occasion : occasions_) {
      if (tallies.size() >= kMaxDistinct) {
        outcome_.incomplete = true;
        break;
      }
      if (!each_row) {
        RETURN_IF_ERROR(add(*occasion));
        continue;
      }
      for (const Row row : occasion->rows) RETURN_IF_ERROR(add({{row}, row, occasion->strength}));
    }
    return tallies;
  }

  absl::Status Distinct() {
    const bool speakers = projector_.kind() == stored::KIND_SPEAKER;
    ASSIGN_OR_RETURN(std::vector<Tally> tallies,
                     Tallies(speakers && plan_.reduce() != v1::REDUCTION_MOST_FREQUENT));
    if (speakers && tallies.size() > 1) {
      // Speech too short or faint to be told is most likely of someone already counted.
      std::erase_if(tallies, [&](const Tally& tally) {
        return tally.finding.keys.empty() &&
               scope_.duration(tally.finding.row) > absl::ZeroDuration();
      });
    }
    if (tallies.empty()) return absl::OkStatus();
    if (plan_.reduce() == v1::REDUCTION_MOST_FREQUENT) {
      const Tally& top = *std::ranges::max_element(tallies, {}, &Tally::count);
      outcome_.values = {top.finding};
      const bool tied = std::ranges::count(tallies, top.count, &Tally::count) > 1;
      return tied ? Refuse(Abstention::REASON_CONFLICTING_EVIDENCE) : absl::OkStatus();
    }
    if (plan_.reduce() == v1::REDUCTION_ALL) {
      outcome_.incomplete |= tallies.size() > kMaxValues;
      for (Tally& tally : absl::MakeSpan(tallies).subspan(0, kMaxValues)) {
        outcome_.values.push_back(std::move(tally.finding));
      }
      return absl::OkStatus();
    }
    Finding answer = Counted(tallies.size(), {});
    for (const Tally& tally : absl::MakeSpan(tallies).subspan(0, kMaxCited)) {
      answer.evidence.push_back(tally.finding.evidence[0]);
      answer.confidence = std::min(answer.confidence, tally.finding.confidence);
    }
    if (plan_.reduce() != v1::REDUCTION_COUNT_DISTINCT) {
      // One value has nothing to be compared with.
      if (tallies.size() == 1 && tallies[0].count == 1 && plan_.reduce() == v1::REDUCTION_SAME &&
          !States()) {
        return absl::OkStatus();
      }
      if (tallies.size() == 1 && tallies[0].finding.keys.empty()) {
        return Refuse(Abstention::REASON_SPEAKER_UNKNOWN);
      }
      answer.text = (tallies.size() == 1) == (plan_.reduce() == v1::REDUCTION_SAME) ? "yes" : "no";
      answer.normalized.clear();
      answer.evidence = Cite(occasions_, kMaxCited);
    }
    outcome_.values = {std::move(answer)};
    return absl::OkStatus();
  }

  const Scope& scope_;
  const v1::Plan& plan_;
  std::vector<const Occasion*> occasions_;
  Projector& projector_;
  Outcome outcome_;
};

}  // namespace

absl::StatusOr<Outcome> Reduce(const Scope& scope, const v1::Plan& plan,
                               std::vector<const Occasion*> occasions, Projector& projector) {
  return Reducer(scope, plan, std::move(occasions), projector).Run();
}

}  // namespace earwitness
