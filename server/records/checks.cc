#include "server/records/checks.h"

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "server/speakers/annotations.h"
#include "server/speakers/names.h"

namespace earwitness {

absl::Status CheckRecord(const v1::Record& record) {
  for (const auto* labels : {&record.delivery(), &record.sounds()}) {
    if (labels->size() > kMaxLabels) {
      return absl::InvalidArgumentError(
          absl::StrCat("a record has at most ", kMaxLabels, " labels of each kind"));
    }
    for (const v1::Label& label : *labels) {
      if (label.label().empty()) return absl::InvalidArgumentError("a label is empty");
      RETURN_IF_ERROR(CheckLength("a label", label.label(), kMaxNameBytes));
    }
  }
  if (!v1::Role_IsValid(record.role())) return absl::InvalidArgumentError("role is not a Role");
  RETURN_IF_ERROR(CheckMetadata(record.metadata()));
  return CheckLength("text", record.text(), kMaxTextBytes);
}

absl::StatusOr<Row> RequireRecord(const RecordReader& reader, std::string_view id) {
  const Row row = reader.view()->Find(ParseId(id));
  if (row != kNoRow && reader.Visible(row)) return row;
  return absl::NotFoundError(absl::StrCat("there is no record '", id.substr(0, 32), "'"));
}

}  // namespace earwitness
