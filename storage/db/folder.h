#ifndef EARWITNESS_STORAGE_DB_FOLDER_H_
#define EARWITNESS_STORAGE_DB_FOLDER_H_

#include <filesystem>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"

namespace earwitness {

// A data folder, locked for this process: its format's number, and the place of its database.
//
// A database is made, sealed or repaired by building a whole one in `staging()`, and then calling
// `Adopt`. A kill at any point leaves the old database or the new one.
class Folder {
 public:
  static constexpr int kFormat = 2;

  // Changes nothing, except to finish an `Adopt` that a kill cut short. A folder that holds no
  // store is NOT_FOUND unless `create`. A newer format is FAILED_PRECONDITION.
  static absl::StatusOr<std::unique_ptr<Folder>> Lock(const std::filesystem::path& directory,
                                                      bool create);
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path database() const { return path_ / "db"; }
  std::filesystem::path staging() const { return path_ / "db.part"; }
  // Whether it has never held a store.
  bool empty() const;
  // 0 if the file that gives it is missing or damaged.
  int format() const;

  // Makes the staged database the folder's own. With `keep_old`, the old one goes to a new folder
  // that `SetAside` lists last.
  absl::Status Adopt(bool keep_old);
  // The folders of damaged files that repairs have left.
  std::vector<std::filesystem::path> SetAside() const;

  static absl::Status WriteFormat(const std::filesystem::path& directory);

 private:
  Folder(std::filesystem::path path, int lock) : path_(std::move(path)), lock_(lock) {}
  absl::Status FinishAdopting();

  const std::filesystem::path path_;
  const int lock_;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_DB_FOLDER_H_
