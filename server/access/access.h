#ifndef EARWITNESS_SERVER_ACCESS_ACCESS_H_
#define EARWITNESS_SERVER_ACCESS_ACCESS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "earwitness/v1/admin.pb.h"
#include "server/speakers/record_reader.h"

namespace earwitness {

// What an RPC asks of its caller.
enum class Need {
  kToken,         // Any valid token.
  kWrite,         // The write scope on the request's space.
  kRead,          // The read scope on it.
  kReadDelivery,  // Both read scopes on it.
  kForget,        // The forget scope on it.
  kDelete,        // The same, on a token that is not for one person.
  kAdmin,         // The admin scope on it.
  kSomeAdmin,     // The admin scope on any space. The handler narrows the reply.
  kOperator,      // The admin scope on every space.
};

// Empty for a method that has no rule, and is therefore refused.
std::optional<Need> NeedOf(std::string_view method);

// Who is calling. A plain value.
class Caller {
 public:
  // Anyone, on a daemon that has never had a token: an operator.
  Caller();
  explicit Caller(stored::Token token) : token_(std::move(token)) {}

  // 0 without a token.
  uint64_t token_id() const { return token_.id(); }
  const stored::Token& token() const { return token_; }
  bool ExpiredBy(absl::Time now) const;
  // The admin scope holds every other.
  bool Has(v1::Scope scope) const;
  // Whether the token covers this space, or all of this `tenant/*` or `*`.
  bool Covers(std::string_view space) const;
  bool IsOperator() const { return Has(v1::SCOPE_ADMIN) && Covers("*"); }
  Visibility visibility() const;

  // PERMISSION_DENIED unless the caller may call `method` on `space`.
  absl::Status Authorize(std::string_view method, std::string_view space) const;
  // PERMISSION_DENIED if a write asks to bring back what was forgotten, and the caller may not
  // forget.
  absl::Status AuthorizeRevival(bool include_forgotten) const;
  // A write returns records, which a repeat may not have sent. This cuts one that the caller could
  // not read down to a receipt.
  void Redact(v1::Record& record) const;

 private:
  stored::Token token_;
};

}  // namespace earwitness

#endif  // EARWITNESS_SERVER_ACCESS_ACCESS_H_
