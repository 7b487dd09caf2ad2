#ifndef EARWITNESS_SERVER_ACCESS_TOKENS_H_
#define EARWITNESS_SERVER_ACCESS_TOKENS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "earwitness/v1/admin.pb.h"
#include "server/access/access.h"
#include "storage/store.h"

namespace earwitness {

// Whether calls need a token. They do from the first token on, and the last cannot be revoked.
bool TokensRequired(Store& store);

// `authorization` is the metadata of that name, or empty. Fails with UNAUTHENTICATED.
absl::StatusOr<Caller> Authenticate(Store& store, std::string_view authorization);

// Whether a caller that was admitted still would be, by what the store last read.
bool StillAdmitted(Store& store, const Caller& caller);

// Without its secret. The caller on a daemon with no tokens has no id.
v1::Token RenderToken(const stored::Token& token);

// Each serves the call of its name.
absl::StatusOr<v1::CreateTokenResponse> CreateToken(Store& store, const Caller& caller,
                                                    const v1::Token& wanted);
absl::StatusOr<v1::ListTokensResponse> ListTokens(Store& store, const Caller& caller,
                                                  const v1::ListTokensRequest& request);
absl::Status RevokeToken(Store& store, const Caller& caller, std::string_view id);

// Revokes the tokens that name this space and no other, and returns their ids.
absl::StatusOr<std::vector<uint64_t>> RevokeTokensOfSpace(Store& store, std::string_view space);

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ACCESS_TOKENS_H_
