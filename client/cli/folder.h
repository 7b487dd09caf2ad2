// Finds the files of a folder that other programs may still be writing to.
#ifndef EARWITNESS_CLIENT_CLI_FOLDER_H_
#define EARWITNESS_CLIENT_CLI_FOLDER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace earwitness::cli {

struct FoundFile {
  bool operator==(const FoundFile&) const = default;

  std::string path;
  int64_t size = 0;
  absl::Time modified;
  // Moves with every write, even if the writer then sets `modified` back.
  absl::Time changed;
};

struct FolderListing {
  // In the order of their names.
  std::vector<FoundFile> files;
  std::vector<absl::Status> errors;
};

// Adds the regular files in `folder` and below. It leaves out hidden files and folders, unfinished
// downloads, and links to folders.
void ListFolder(const std::string& folder, FolderListing& listing);

// Whether a program on this machine has the file open for writing. The system tells only the file's
// owner and root; for anyone else this is false.
bool IsBeingWritten(const std::string& path);

// Whether the name promises a recording, so that its holding none is worth a notice.
bool IsNamedAsAudio(const std::string& path);

// From now on, a mapped file that is truncated reads as zeros, and does not end the process.
void SurviveTruncatedFiles();

}  // namespace earwitness::cli

#endif  // EARWITNESS_CLIENT_CLI_FOLDER_H_
