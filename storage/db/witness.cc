#include "storage/db/witness.h"

#include <fcntl.h>
#include <unistd.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "proto/support/status_macros.h"
#include "storage/db/files.h"
#include "storage/db/keys.h"

namespace earwitness {
namespace {

constexpr std::string_view kWitnessFile = "COMMITTED";

std::string EncodeWitness(const Witness& witness) {
  const std::string body = SpacePrefix(witness.commit) + SpacePrefix(witness.vital_commit) +
                           SpacePrefix(witness.spare_whole ? 1 : 0);
  return body + SpacePrefix(Checksum(body));
}

}  // namespace

absl::StatusOr<Witness> Witness::Read(const std::filesystem::path& database) {
  const std::filesystem::path file = database / kWitnessFile;
  ASSIGN_OR_RETURN(const std::string bytes, ReadWholeFile(file));
  if (bytes.size() == 32) {
    const Witness witness{ReadNumber(bytes), ReadNumber(bytes.substr(8)),
                          ReadNumber(bytes.substr(16)) != 0};
    if (EncodeWitness(witness) == bytes) return witness;
  }
  return Damaged(absl::StrCat(file.string(), " fails its checksum"));
}

absl::Status Witness::Replace(const std::filesystem::path& database) const {
  return ReplaceFile(database / kWitnessFile, EncodeWitness(*this));
}

void Witness::Update(const std::filesystem::path& database, bool sync) const {
  const int file = open((database / kWitnessFile).c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) return;
  const std::string bytes = EncodeWitness(*this);
  if (pwrite(file, bytes.data(), bytes.size(), 0) > 0 && sync) fdatasync(file);
  close(file);
}

}  // namespace earwitness
