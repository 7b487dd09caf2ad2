#include "storage/new_space.h"

#include "absl/strings/str_cat.h"
#include "storage/db/keys.h"

namespace earwitness {

absl::Status NoSuchSpace(std::string_view name) {
  return absl::NotFoundError(absl::StrCat("there is no space '", name, "'"));
}

absl::Status CheckMayCreate(const Store::Options& options, std::string_view name, bool exists,
                            size_t spaces, bool kept_out) {
  if (exists) return absl::AlreadyExistsError(absl::StrCat("space '", name, "' exists already"));
  if (spaces >= options.max_spaces) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "the daemon holds its limit of ", options.max_spaces, " spaces; raise --max-spaces"));
  }
  if (!kept_out) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "space '", name, "' was deleted and is kept out; `earwitness spaces create` lets it back"));
}

stored::Head NewHead(std::string_view name, uint64_t id) {
  stored::Head head;
  head.set_name(name);
  head.set_id(id);
  head.set_hash_key(NewHashKey());
  return head;
}

stored::Change FirstChange(stored::Settings settings) {
  stored::Change change;
  *change.mutable_settings() = std::move(settings);
  change.set_next_expiry_stamp(kNever);
  return change;
}

stored::Change KeepOut(std::string_view name, uint64_t id) {
  stored::Change change;
  stored::KeptOut& kept = *change.add_put_kept_out();
  kept.set_id(id);
  kept.set_name(name);
  return change;
}

}  // namespace earwitness
