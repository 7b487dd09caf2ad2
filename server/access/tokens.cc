#include "server/access/tokens.h"

#include <sodium.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "proto/support/check_time.h"
#include "proto/support/paging.h"
#include "proto/support/proto_time.h"
#include "proto/support/record_limits.h"
#include "proto/support/status_macros.h"
#include "server/speakers/names.h"

namespace earwitness {
namespace {

// A secret is this, the token's id, an underscore, and 192 random bits.
constexpr std::string_view kSecretPrefix = "ew_";
constexpr size_t kMostTokens = 100000;
constexpr int kMostSpaces = 100;
constexpr size_t kMostDescriptionBytes = 256;

// The secret is random, so a fast hash is safe.
std::string Hash(std::string_view secret) {
  std::string hash(crypto_generichash_BYTES, '\0');
  crypto_generichash(reinterpret_cast<unsigned char*>(hash.data()), hash.size(),
                     reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), nullptr,
                     0);
  return hash;
}

bool Administers(const Caller& caller, const stored::Token& token) {
  return std::ranges::all_of(token.spaces(),
                             [&](const auto& space) { return caller.Covers(space); });
}

// Someone must always be able to make tokens.
bool IsLastingOperator(const stored::Token& token) {
  return Caller(token).IsOperator() && token.expire_time_us() == 0;
}

absl::Status SetExpiry(const v1::Token& wanted, const Caller& maker, stored::Token& token) {
  if (wanted.has_expire_time()) {
    ASSIGN_OR_RETURN(const absl::Time expiry, CheckTime("expire_time", wanted.expire_time()));
    token.set_expire_time_us(absl::ToUnixMicros(expiry));
    if (token.expire_time_us() <= token.create_time_us()) {
      return absl::InvalidArgumentError("expire_time has passed; give a time to come");
    }
  }
  const int64_t limit = maker.token().expire_time_us();
  if (limit == 0 || (wanted.has_expire_time() && token.expire_time_us() <= limit)) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError("a token must expire no later than its maker's does");
}

absl::Status CheckGrant(const v1::Token& wanted) {
  RETURN_IF_ERROR(CheckLength("description", wanted.description(), kMostDescriptionBytes));
  if (wanted.spaces().empty() || wanted.spaces_size() > kMostSpaces) {
    return absl::InvalidArgumentError(
        absl::StrCat("a token needs 1 to ", kMostSpaces, " of: a space, `tenant/*` or `*`"));
  }
  for (std::string_view space : wanted.spaces()) {
    if (space.ends_with("/*")) space.remove_suffix(1);
    if (space != "*") RETURN_IF_ERROR(CheckSpaceName(space));
  }
  const auto valid = [](int scope) { return scope != 0 && v1::Scope_IsValid(scope); };
  if (wanted.scopes().empty() || wanted.scopes_size() > v1::Scope_MAX ||
      !std::ranges::all_of(wanted.scopes(), valid)) {
    return absl::InvalidArgumentError(
        "a token needs scopes from: write, read, read-delivery, forget, admin");
  }
  if (!wanted.speaker().empty() && (wanted.spaces_size() > 1 || wanted.spaces(0).ends_with('*') ||
                                    std::ranges::count(wanted.scopes(), v1::SCOPE_ADMIN) > 0)) {
    return absl::InvalidArgumentError("a token for one person has one space, and no admin scope");
  }
  return absl::OkStatus();
}

}  // namespace

v1::Token RenderToken(const stored::Token& token) {
  v1::Token shown;
  shown.set_description(token.description());
  *shown.mutable_spaces() = token.spaces();
  *shown.mutable_scopes() = token.scopes();
  if (token.id() == 0) return shown;
  shown.set_id(FormatId(token.id()));
  if (token.voice_id() != 0) shown.set_speaker(FormatId(token.voice_id()));
  *shown.mutable_create_time() = ToProto(absl::FromUnixMicros(token.create_time_us()));
  if (token.expire_time_us() != 0) {
    *shown.mutable_expire_time() = ToProto(absl::FromUnixMicros(token.expire_time_us()));
  }
  return shown;
}

bool TokensRequired(Store& store) {
  const absl::StatusOr<SpaceView> view = store.system().Read();
  return !view.ok() || !(*view)->tokens().empty();
}

bool StillAdmitted(Store& store, const Caller& caller) {
  const absl::StatusOr<SpaceView> view = store.system().Read();
  // A store that cannot be read serves the caller nothing either.
  if (!view.ok()) return true;
  const auto& tokens = (*view)->tokens();
  return caller.token_id() == 0 ? tokens.empty() : tokens.contains(caller.token_id());
}

absl::StatusOr<Caller> Authenticate(Store& store, std::string_view authorization) {
  ASSIGN_OR_RETURN(const SpaceView view, store.system().Read());
  if (authorization.empty()) {
    if (view->tokens().empty()) return Caller();
    return absl::UnauthenticatedError(
        "this daemon needs a token: pass --token, or the metadata `authorization: Bearer SECRET`");
  }
  constexpr std::string_view kScheme = "Bearer ";
  if (absl::StartsWithIgnoreCase(authorization, absl::StrCat(kScheme, kSecretPrefix))) {
    const std::string_view secret = authorization.substr(kScheme.size());
    const auto found = view->tokens().find(ParseId(secret.substr(kSecretPrefix.size(), 16)));
    const std::string hash = Hash(secret);
    if (found != view->tokens().end() && found->second.secret_hash().size() == hash.size() &&
        sodium_memcmp(hash.data(), found->second.secret_hash().data(), hash.size()) == 0) {
      Caller caller(found->second);
      if (!caller.ExpiredBy(store.Now())) return caller;
      return absl::UnauthenticatedError("the token has expired; ask for a new one");
    }
  }
  return absl::UnauthenticatedError("the token is not valid; it may have been revoked");
}

absl::StatusOr<v1::CreateTokenResponse> CreateToken(Store& store, const Caller& caller,
                                                    const v1::Token& wanted) {
  RETURN_IF_ERROR(CheckGrant(wanted));
  stored::Token token;
  token.set_id(store.NewId());
  token.set_description(wanted.description());
  *token.mutable_spaces() = wanted.spaces();
  *token.mutable_scopes() = wanted.scopes();
  token.set_create_time_us(absl::ToUnixMicros(store.Now()));
  if (!Administers(caller, token)) {
    return absl::PermissionDeniedError("a token may cover only spaces that its maker administers");
  }
  RETURN_IF_ERROR(SetExpiry(wanted, caller, token));
  if (!wanted.speaker().empty()) {
    ASSIGN_OR_RETURN(const SpaceView view, store.Read(wanted.spaces(0)));
    ASSIGN_OR_RETURN(const VoiceId voice, RequireSpeaker(*view, wanted.speaker()));
    token.set_voice_id(voice);
  }
  std::string random(24, '\0');
  randombytes_buf(random.data(), random.size());
  v1::CreateTokenResponse response;
  response.set_secret(
      absl::StrCat(kSecretPrefix, FormatId(token.id()), "_", absl::BytesToHexString(random)));
  token.set_secret_hash(Hash(response.secret()));
  *response.mutable_token() = RenderToken(token);

  const auto add = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    if (view->tokens().empty() && !IsLastingOperator(token)) {
      return absl::FailedPreconditionError(
          "every call needs a token once there is one, so the first must be an operator's: the "
          "admin scope on the spaces `*`, with no expiry");
    }
    if (view->tokens().size() >= kMostTokens) {
      return absl::ResourceExhaustedError(absl::StrCat("the limit is ", kMostTokens, " tokens"));
    }
    stored::Change change;
    *change.add_put_tokens() = token;
    return change;
  };
  RETURN_IF_ERROR(store.system().Write(add).status());
  return response;
}

absl::StatusOr<v1::ListTokensResponse> ListTokens(Store& store, const Caller& caller,
                                                  const v1::ListTokensRequest& request) {
  ASSIGN_OR_RETURN(const int page_size, PageSize(request.page_size()));
  const uint64_t from = ParseId(request.page_token());
  if (from == 0 && !request.page_token().empty()) return BadPageToken();
  ASSIGN_OR_RETURN(const SpaceView view, store.system().Read());
  v1::ListTokensResponse response;
  for (auto next = view->tokens().lower_bound(from); next != view->tokens().end(); ++next) {
    if (!Administers(caller, next->second)) continue;
    if (response.tokens_size() == page_size) {
      response.set_next_page_token(FormatId(next->first));
      break;
    }
    *response.add_tokens() = RenderToken(next->second);
  }
  return response;
}

absl::Status RevokeToken(Store& store, const Caller& caller, std::string_view id) {
  const auto remove = [&](const SpaceView& view) -> absl::StatusOr<stored::Change> {
    const auto found = view->tokens().find(ParseId(id));
    if (found == view->tokens().end() || !Administers(caller, found->second)) {
      return absl::NotFoundError(absl::StrCat("there is no token '", id.substr(0, 32), "'"));
    }
    const auto is_operator = [](const auto& entry) { return IsLastingOperator(entry.second); };
    if (is_operator(*found) && std::ranges::count_if(view->tokens(), is_operator) == 1) {
      return absl::FailedPreconditionError(
          "this is the last operator's token that never expires; make another first");
    }
    stored::Change change;
    change.add_delete_tokens(found->first);
    return change;
  };
  return store.system().Write(remove).status();
}

absl::StatusOr<std::vector<uint64_t>> RevokeTokensOfSpace(Store& store, std::string_view space) {
  std::vector<uint64_t> revoked;
  const auto remove = [&](const SpaceView& view) {
    for (const auto& [id, token] : view->tokens()) {
      if (std::ranges::count(token.spaces(), space) == token.spaces_size()) revoked.push_back(id);
    }
    stored::Change change;
    change.mutable_delete_tokens()->Assign(revoked.begin(), revoked.end());
    return change;
  };
  RETURN_IF_ERROR(store.system().Write(remove).status());
  return revoked;
}

}  // namespace earwitness
