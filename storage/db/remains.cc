#include "storage/db/remains.h"

#include <rocksdb/sst_file_reader.h>
#include <rocksdb/write_batch.h>

#include <fstream>
#include <string>
#include <vector>

#include "google/protobuf/io/coded_stream.h"
#include "storage/db/files.h"
#include "storage/db/keys.h"

namespace earwitness {
namespace {

// An internal key ends with its sequence number and its type, in eight bytes.
constexpr size_t kKeyTrailerBytes = 8;

uint64_t LittleEndian(std::string_view bytes) {
  uint64_t number = 0;
  for (size_t i = bytes.size(); i-- > 0;) number = number << 8 | static_cast<uint8_t>(bytes[i]);
  return number;
}

// Whether `stored` is RocksDB's masked CRC-32C of `bytes`.
bool Verifies(std::string_view bytes, std::string_view stored) {
  const uint32_t crc = Checksum(bytes);
  return static_cast<uint32_t>((crc >> 15 | crc << 17) + 0xa282ead8U) == LittleEndian(stored);
}

// A sector that the disk cannot read becomes zeros, and so fails its checksum.
std::string ReadPastBadSectors(const std::filesystem::path& file) {
  constexpr size_t kSectorBytes = 4096;
  std::error_code error;
  const size_t size = std::filesystem::file_size(file, error);
  std::string bytes(error ? 0 : size, '\0');
  std::ifstream in(file, std::ios::binary);
  for (size_t at = 0; at < bytes.size(); at += kSectorBytes) {
    if (in.read(&bytes[at], static_cast<std::streamsize>(std::min(kSectorBytes, size - at))))
      continue;
    in.clear();
    in.seekg(static_cast<std::streamoff>(at + kSectorBytes));
  }
  return bytes;
}

void VisitEntry(std::string_view internal_key, std::string_view value, RemnantVisitor visit) {
  const size_t size = internal_key.size() - kKeyTrailerBytes;
  const uint64_t trailer = LittleEndian(internal_key.substr(size));
  const uint8_t type = trailer & 0xff;
  if (type > 1) return;  // Neither a deletion nor a value.
  visit({internal_key.substr(0, size), trailer >> 8,
         type == 1 ? std::optional(value) : std::nullopt});
}

// If a whole data block starts `bytes`, visits it and returns its size; otherwise returns 0. A
// block is its entries, an offset for every sixteenth, their count, a type and a checksum.
size_t ReadDataBlock(std::string_view bytes, RemnantVisitor visit) {
  if (bytes.size() < 2 || bytes[0] != 0 || !IsKeySize(bytes[1] - kKeyTrailerBytes)) return 0;
  google::protobuf::io::CodedInputStream in(reinterpret_cast<const uint8_t*>(bytes.data()),
                                            static_cast<int>(bytes.size()));
  std::vector<std::pair<std::string, std::string_view>> entries;
  std::string key;
  size_t end = 0;
  // The first offset is 0, which no entry can start with.
  while (bytes.substr(end, 4) != std::string_view("\0\0\0\0", 4)) {
    uint32_t shared = 0;
    uint32_t fresh = 0;
    uint32_t value = 0;
    if (!in.ReadVarint32(&shared) || !in.ReadVarint32(&fresh) || !in.ReadVarint32(&value)) return 0;
    const size_t at = in.CurrentPosition();
    end = at + fresh + value;
    if (shared > key.size() || end > bytes.size()) return 0;
    if (!IsKeySize(size_t{shared} + fresh - kKeyTrailerBytes)) return 0;
    key.resize(shared);
    key += bytes.substr(at, fresh);
    entries.emplace_back(key, bytes.substr(at + fresh, value));
    if (!in.Skip(static_cast<int>(fresh + value))) return 0;
  }
  end += 4 * ((entries.size() + 15) / 16) + 4 + 1;
  if (end + 4 > bytes.size() || !Verifies(bytes.substr(0, end), bytes.substr(end, 4))) return 0;
  for (const auto& [internal_key, value] : entries) VisitEntry(internal_key, value, visit);
  return end + 4;
}

class BatchReader : public rocksdb::WriteBatch::Handler {
 public:
  BatchReader(uint64_t sequence, RemnantVisitor visit) : sequence_(sequence), visit_(visit) {}

  void Put(const rocksdb::Slice& key, const rocksdb::Slice& value) override {
    visit_({key.ToStringView(), sequence_++, value.ToStringView()});
  }
  void Delete(const rocksdb::Slice& key) override { visit_({key.ToStringView(), sequence_++}); }
  // The same commit says in other ways that the space is deleted.
  rocksdb::Status DeleteRangeCF(uint32_t /*family*/, const rocksdb::Slice& /*begin*/,
                                const rocksdb::Slice& /*end*/) override {
    ++sequence_;
    return rocksdb::Status::OK();
  }

 private:
  uint64_t sequence_;
  RemnantVisitor visit_;
};

}  // namespace

bool ReadTableRemains(const std::filesystem::path& file, RemnantVisitor visit) {
  rocksdb::SstFileReader table{rocksdb::Options()};
  if (table.Open(file).ok()) {
    const auto read = [&](bool forwards) {
      const std::unique_ptr<rocksdb::Iterator> entry = table.NewTableIterator();
      forwards ? entry->SeekToFirst() : entry->SeekToLast();
      for (; entry->Valid(); forwards ? entry->Next() : entry->Prev()) {
        VisitEntry(entry->key().ToStringView(), entry->value().ToStringView(), visit);
      }
      return entry->status().ok();
    };
    if (read(/*forwards=*/true)) return true;
    // The compressed tables of format 1 can be read only through their index.
    read(/*forwards=*/false);
  }
  const std::string bytes = ReadPastBadSectors(file);
  for (size_t at = 0; at < bytes.size();) {
    at += std::max<size_t>(ReadDataBlock(std::string_view(bytes).substr(at), visit), 1);
  }
  return false;
}

bool ReadLogRemains(const std::filesystem::path& file, RemnantVisitor visit) {
  // A log is pages of fragments. Each has a checksum, a length, a type and its part of a batch.
  constexpr size_t kPageBytes = 32768;
  constexpr size_t kHeaderBytes = 7;
  enum : char { kWhole = 1, kFirst, kMiddle, kLast };
  const std::string owner = ReadPastBadSectors(file);
  const std::string_view bytes = owner;
  bool whole = true;
  std::optional<std::string> batch;
  for (size_t at = 0; at < bytes.size();) {
    const std::string_view rest = bytes.substr(at, kPageBytes - at % kPageBytes);
    if (rest.size() < kHeaderBytes) {
      at += rest.size();
      whole &= at % kPageBytes == 0;
      continue;
    }
    const size_t size = LittleEndian(rest.substr(4, 2));
    const char type = rest[6];
    if (type < kWhole || type > kLast || kHeaderBytes + size > rest.size() ||
        !Verifies(rest.substr(6, size + 1), rest.substr(0, 4))) {
      whole = false;
      batch.reset();
      ++at;
      continue;
    }
    at += kHeaderBytes + size;
    if (type == kWhole || type == kFirst) batch.emplace();
    if (!batch) continue;
    *batch += rest.substr(kHeaderBytes, size);
    if (type == kFirst || type == kMiddle) continue;
    ReadBatchRemains(*batch, visit);
    batch.reset();
  }
  return whole && !batch;
}

void ReadBatchRemains(std::string_view batch, RemnantVisitor visit) {
  BatchReader reader(LittleEndian(batch.substr(0, 8)), visit);
  rocksdb::WriteBatch(std::string(batch)).Iterate(&reader).PermitUncheckedError();
}

}  // namespace earwitness
