#include "storage/db/key_file.h"

#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#include <fstream>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "storage/db/keyring.h"

namespace earwitness {

namespace fs = std::filesystem;

absl::Status CreateKeyFile(const fs::path& file) {
  if (sodium_init() < 0) return absl::InternalError("libsodium could not start");
  const std::string failure = absl::StrCat("cannot write the key ", file.string());
  const int out = open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (out < 0 && errno == EEXIST) {
    return absl::AlreadyExistsError(absl::StrCat(
        file.string(), " exists already, and a key is never overwritten; name a new file"));
  }
  if (out < 0) return absl::ErrnoToStatus(errno, failure);
  const std::string text = absl::BytesToHexString(Keyring::NewKey()) + "\n";
  const int folder = open((file.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  errno = ENOSPC;  // What a short write means.
  const bool written = write(out, text.data(), text.size()) == std::ssize(text) && fsync(out) == 0;
  const int error = written ? 0 : errno;
  if (!written) unlink(file.c_str());
  fsync(folder);
  close(folder);
  close(out);
  return absl::ErrnoToStatus(error, failure);
}

absl::StatusOr<std::string> ReadKeyFile(const fs::path& file, const fs::path& data_folder) {
  if (!data_folder.empty() && IsWithin(file, data_folder)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the key ", file.string(),
                     " is in the data folder, where it protects nothing; keep it elsewhere"));
  }
  std::ifstream in(file, std::ios::binary);
  if (!in) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read the key ", file.string()));
  std::string text(1024, '\0');
  text.resize(in.read(text.data(), std::ssize(text)).gcount());
  std::string key;
  if (absl::HexStringToBytes(absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xef\xbb\xbf")),
                             &key) &&
      key.size() == Keyring::kKeyBytes) {
    return key;
  }
  return absl::InvalidArgumentError(absl::StrCat(
      file.string(), " is not a key, which is 64 hexadecimal digits; --create-key writes one"));
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  const auto real = [](const fs::path& given) {
    std::error_code ignored;
    return (fs::weakly_canonical(fs::absolute(given, ignored), ignored) / "").string();
  };
  const std::string outer = real(folder);
  return !outer.empty() && real(path).starts_with(outer);
}

}  // namespace earwitness
