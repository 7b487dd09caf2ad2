#ifndef EARWITNESS_STORAGE_INDEX_BYTES_H_
#define EARWITNESS_STORAGE_INDEX_BYTES_H_

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/types/span.h"

// Blocks and columns hold numbers as they lie in memory, so that loading one is a copy.
namespace earwitness {

static_assert(std::endian::native == std::endian::little);

template <typename T>
std::string_view BytesOf(absl::Span<const T> values) {
  static_assert(std::is_trivially_copyable_v<T>);
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

// The `T` at `offset`, or its default where `bytes` is too short.
template <typename T>
T ValueAt(std::string_view bytes, size_t offset) {
  T value{};
  if (offset + sizeof(T) <= bytes.size()) std::memcpy(&value, bytes.data() + offset, sizeof(T));
  return value;
}

class ByteWriter {
 public:
  template <typename T>
  void Value(const T& value) {
    bytes_ += BytesOf<T>({&value, 1});
  }
  void Count(size_t count) { Value(static_cast<uint32_t>(count)); }
  void String(std::string_view text) {
    Count(text.size());
    bytes_ += text;
  }
  template <typename T>
  void Array(const std::vector<T>& values) {
    String(BytesOf<T>(values));
  }

  std::string Take() && { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Reads what a `ByteWriter` wrote. Past the end it gives zeros and empty strings.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  T Value() {
    return ValueAt<T>(Take(sizeof(T)), 0);
  }
  uint32_t Count() { return Value<uint32_t>(); }
  std::string_view String() { return Take(Count()); }
  template <typename T>
  void AppendArray(std::vector<T>& values) {
    const std::string_view bytes = String();
    const size_t count = bytes.size() / sizeof(T);
    if (count == 0) return;
    values.resize(values.size() + count);
    bytes.copy(reinterpret_cast<char*>(&values[values.size() - count]), count * sizeof(T));
  }

  // Whether it has read every byte and no more.
  bool Finished() const { return rest_.empty() && !overrun_; }

 private:
  std::string_view Take(size_t size) {
    overrun_ |= size > rest_.size();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string_view rest_;
  bool overrun_ = false;
};

// A list of byte strings in one buffer: their count, where each ends, and then the strings.
class Strings {
 public:
  explicit Strings(std::string bytes = "") : bytes_(std::move(bytes)) {}
  static Strings Of(absl::Span<const std::string_view> items) {
    std::vector<uint32_t> header = {static_cast<uint32_t>(items.size())};
    size_t end = 4 * (items.size() + 1);
    for (const std::string_view item : items) header.push_back(end += item.size());
    std::string bytes;
    bytes.reserve(end);
    bytes += BytesOf<uint32_t>(header);
    for (const std::string_view item : items) bytes += item;
    return Strings(std::move(bytes));
  }

  size_t size() const { return ValueAt<uint32_t>(bytes_, 0); }
  // Empty past the end.
  std::string_view operator[](size_t i) const {
    if (i >= size()) return {};
    const size_t begin = i == 0 ? 4 * (size() + 1) : ValueAt<uint32_t>(bytes_, 4 * i);
    return std::string_view(bytes_).substr(begin, ValueAt<uint32_t>(bytes_, 4 * i + 4) - begin);
  }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

}  // namespace earwitness

#endif  // EARWITNESS_STORAGE_INDEX_BYTES_H_
