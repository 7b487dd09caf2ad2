#include "server/access/access.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace earwitness {
namespace {

constexpr std::pair<std::string_view, Need> kRules[] = {
    {"Listen", Need::kWrite},
    {"AddTurns", Need::kWrite},
    {"ClassifyTurn", Need::kRead},
    {"Ask", Need::kRead},
    {"Digest", Need::kRead},
    {"Search", Need::kRead},
    {"ListSessions", Need::kRead},
    {"GetSession", Need::kRead},
    {"ListRecords", Need::kRead},
    {"GetRecord", Need::kRead},
    {"UpdateRecord", Need::kWrite},  // And more, by its mask.
    {"GetRecordAudio", Need::kReadDelivery},
    {"Forget", Need::kForget},
    {"Watch", Need::kRead},
    {"CountRecords", Need::kRead},
    {"GetContext", Need::kRead},
    {"ListDevices", Need::kRead},
    {"PauseListening", Need::kWrite},

    {"EnrollSpeaker", Need::kAdmin},
    {"ListSpeakers", Need::kRead},
    {"UpdateSpeaker", Need::kAdmin},
    {"MergeSpeakers", Need::kAdmin},
    {"ReassignRecords", Need::kAdmin},
    {"DeleteSpeaker", Need::kDelete},

    {"GetStatus", Need::kToken},
    {"CreateSpace", Need::kAdmin},
    {"GetSpace", Need::kAdmin},
    {"ListSpaces", Need::kSomeAdmin},
    {"UpdateSpace", Need::kAdmin},
    {"DeleteSpace", Need::kDelete},
    {"TeachSound", Need::kAdmin},
    {"DeleteSound", Need::kDelete},
    {"CreateToken", Need::kSomeAdmin},
    {"ListTokens", Need::kSomeAdmin},
    {"RevokeToken", Need::kSomeAdmin},
    {"Export", Need::kAdmin},
    {"Restore", Need::kAdmin},
    {"Purge", Need::kOperator},
    {"Backup", Need::kOperator},
};

}  // namespace

std::optional<Need> NeedOf(std::string_view method) {
  for (const auto& [name, need] : kRules) {
    if (name == method) return need;
  }
  return std::nullopt;
}

Caller::Caller() {
  token_.add_spaces("*");
  token_.add_scopes(v1::SCOPE_ADMIN);
}

bool Caller::ExpiredBy(absl::Time now) const {
  return token_.expire_time_us() != 0 && absl::FromUnixMicros(token_.expire_time_us()) <= now;
}

bool Caller::Has(v1::Scope scope) const {
  return std::ranges::any_of(token_.scopes(),
                             [&](int held) { return held == scope || held == v1::SCOPE_ADMIN; });
}

bool Caller::Covers(std::string_view space) const {
  return std::ranges::any_of(token_.spaces(), [&](std::string_view held) {
    return held == space ||
           (held.ends_with('*') && space.starts_with(held.substr(0, held.size() - 1)));
  });
}

Visibility Caller::visibility() const {
  Visibility visibility{.delivery = Has(v1::SCOPE_READ_DELIVERY), .asker = token_.voice_id()};
  if (token_.voice_id() != 0) visibility.only_voice = token_.voice_id();
  return visibility;
}

absl::Status Caller::Authorize(std::string_view method, std::string_view space) const {
  const auto require = [&](bool held, std::string_view what) {
    if (held) return absl::OkStatus();
    return absl::PermissionDeniedError(absl::StrCat(method, " needs a token with ", what));
  };
  const std::optional<Need> need = NeedOf(method);
  if (!need) return absl::PermissionDeniedError(absl::StrCat(method, " has no access rule"));
  const bool here = Covers(space);
  switch (*need) {
    case Need::kToken:
      return absl::OkStatus();
    case Need::kWrite:
      return require(here && Has(v1::SCOPE_WRITE), "the write scope on this space");
    case Need::kRead:
      return require(here && Has(v1::SCOPE_READ), "the read scope on this space");
    case Need::kReadDelivery:
      return require(here && Has(v1::SCOPE_READ) && Has(v1::SCOPE_READ_DELIVERY),
                     "the read and read-delivery scopes on this space");
    case Need::kForget:
      return require(here && Has(v1::SCOPE_FORGET), "the forget or admin scope on this space");
    case Need::kDelete:
      return require(here && Has(v1::SCOPE_FORGET) && token_.voice_id() == 0,
                     "the forget or admin scope on all of this space");
    case Need::kAdmin:
      return require(here && Has(v1::SCOPE_ADMIN), "the admin scope on this space");
    case Need::kSomeAdmin:
      return require(Has(v1::SCOPE_ADMIN), "the admin scope");
    case Need::kOperator:
      break;
  }
  return require(IsOperator(), "the admin scope on every space");
}

absl::Status Caller::AuthorizeRevival(bool include_forgotten) const {
  if (!include_forgotten || Has(v1::SCOPE_FORGET)) return absl::OkStatus();
  return absl::PermissionDeniedError(
      "include_forgotten needs a token with the forget or admin scope");
}

void Caller::Redact(v1::Record& record) const {
  const VoiceId only = token_.voice_id();
  if (Has(v1::SCOPE_READ) && (only == 0 || ParseId(record.speaker().id()) == only)) return;
  v1::Record receipt;
  receipt.set_id(record.id());
  receipt.set_external_id(record.external_id());
  record = std::move(receipt);
}

}  // namespace earwitness
