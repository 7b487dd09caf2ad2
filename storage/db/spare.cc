#include "storage/db/spare.h"

#include <fstream>
#include <memory>
#include <string>

#include "proto/support/status_macros.h"
#include "storage/db/files.h"
#include "storage/db/keys.h"

namespace earwitness {
namespace {

constexpr size_t kFrameBytes = 256 << 10;

// A frame is its body's size and checksum, then the body: a commit's number and a batch.
std::string Frame(uint64_t commit, const rocksdb::WriteBatch& batch) {
  const std::string body = SpacePrefix(commit) + batch.Data();
  return SpacePrefix(uint64_t{body.size()} << 32 | Checksum(body)) + body;
}

}  // namespace

Spare::Extent Spare::Read(absl::FunctionRef<void(std::string_view)> visit) const {
  Extent extent;
  std::error_code error;
  uint64_t left = std::filesystem::file_size(file_, error);
  if (error) return extent;
  std::ifstream in(file_, std::ios::binary);
  std::string header(8, '\0');
  std::string body;
  while (in.read(header.data(), std::ssize(header))) {
    const uint64_t size = ReadNumber(header) >> 32;
    if (size < 8 || header.size() + size > left) return extent;
    body.resize(size);
    if (!in.read(body.data(), std::ssize(body))) return extent;
    if (Checksum(body) != static_cast<uint32_t>(ReadNumber(header))) return extent;
    left -= header.size() + size;
    extent.commit = ReadNumber(body);
    visit(std::string_view(body).substr(8));
  }
  extent.clean = left == 0;
  return extent;
}

absl::Status Spare::Append(uint64_t commit, const rocksdb::WriteBatch& batch) {
  uint64_t size = 0;
  RETURN_IF_ERROR(FromRocks(env_.GetFileSize(file_, &size)));
  if (snapshot_bytes_ == 0) snapshot_bytes_ = size;
  std::unique_ptr<rocksdb::WritableFile> out;
  RETURN_IF_ERROR(FromRocks(env_.ReopenWritableFile(file_, &out, {})));
  RETURN_IF_ERROR(FromRocks(out->Append(Frame(commit, batch))));
  appended_bytes_ += batch.GetDataSize();
  return FromRocks(out->Sync());
}

absl::Status Spare::Rewrite(rocksdb::DB& db, uint64_t commit) {
  const std::string partial = file_.string() + ".part";
  std::unique_ptr<rocksdb::WritableFile> out;
  RETURN_IF_ERROR(FromRocks(env_.NewWritableFile(partial, &out, {})));
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> cursor(db.NewIterator(options));
  rocksdb::WriteBatch batch;
  for (cursor->SeekToFirst(); cursor->Valid();) {
    const std::string_view key = cursor->key().ToStringView();
    if (!IsVital(TableOf(key))) {
      cursor->Seek(PrefixEnd(MakeKey(ReadNumber(key), TableOf(key))));
      continue;
    }
    batch.Put(key, cursor->value());
    if (batch.GetDataSize() >= kFrameBytes) {
      // Only the last frame names the commit, so that a snapshot that is cut short names none.
      RETURN_IF_ERROR(FromRocks(out->Append(Frame(0, batch))));
      batch.Clear();
    }
    cursor->Next();
  }
  RETURN_IF_ERROR(FromRocks(cursor->status()));
  RETURN_IF_ERROR(FromRocks(out->Append(Frame(commit, batch))));
  RETURN_IF_ERROR(FromRocks(out->Sync()));
  RETURN_IF_ERROR(FromRocks(out->Close()));
  appended_bytes_ = snapshot_bytes_ = 0;
  return Rename(partial, file_);
}

bool Spare::Overgrown() const { return appended_bytes_ > snapshot_bytes_ + (4 << 20); }

}  // namespace earwitness
