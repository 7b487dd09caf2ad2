// Reads EBML, the encoding of WebM (RFC 8794).
#ifndef EARWITNESS_PROTO_SUPPORT_EBML_H_
#define EARWITNESS_PROTO_SUPPORT_EBML_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace earwitness::ebml {

enum Id : uint32_t {
  kEbml = 0x1A45DFA3,
  kSegment = 0x18538067,
  kInfo = 0x1549A966,
  kTimestampScale = 0x2AD7B1,
  kDateUtc = 0x4461,
  kTracks = 0x1654AE6B,
  kTrackEntry = 0xAE,
  kTrackNumber = 0xD7,
  kCodecId = 0x86,
  kCodecPrivate = 0x63A2,
  kCluster = 0x1F43B675,
  kTimestamp = 0xE7,
  kSimpleBlock = 0xA3,
  kBlockGroup = 0xA0,
  kBlock = 0xA1,
  kDiscardPadding = 0x75A2,
  kCrc = 0xBF,
};

// A big-endian integer.
inline uint64_t Unsigned(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

// A big-endian integer in two's complement.
inline int64_t Signed(std::string_view bytes) {
  if (bytes.empty()) return 0;
  const size_t spare_bits = bytes.size() < 8 ? 64 - 8 * bytes.size() : 0;
  return static_cast<int64_t>(Unsigned(bytes) << spare_bits) >> spare_bits;
}

// EBML's variable-length integer, whose leading zeros give its width.
struct Varint {
  uint64_t value() const { return raw & Mask(); }
  bool unknown() const { return value() == Mask(); }
  uint64_t Mask() const { return (uint64_t{1} << (7 * width)) - 1; }

  uint64_t raw;
  int width;
};

// Consumes one; empty if `bytes` is too short, or starts with a zero.
inline std::optional<Varint> TakeVarint(std::string_view& bytes) {
  if (bytes.empty() || bytes[0] == 0) return std::nullopt;
  const int width = std::countl_zero(static_cast<uint8_t>(bytes[0])) + 1;
  if (bytes.size() < width) return std::nullopt;
  const Varint varint{Unsigned(bytes.substr(0, width)), width};
  bytes.remove_prefix(width);
  return varint;
}

// What stands before an element's body.
struct Element {
  uint64_t id = 0;  // 0 if the bytes are no element.
  size_t header_bytes = 0;
  uint64_t body_bytes = 0;
  bool size_unknown = false;
};

// Empty until the element's id and size have arrived.
inline std::optional<Element> ReadElement(std::string_view bytes) {
  std::string_view rest = bytes;
  const auto id = TakeVarint(rest);
  const auto size = id ? TakeVarint(rest) : std::nullopt;
  if (size) return Element{id->raw, bytes.size() - rest.size(), size->value(), size->unknown()};
  if (rest.starts_with('\0')) return Element{};
  return std::nullopt;
}

// The body of the first child with this id, in an element that is wholly in memory.
inline std::string_view Child(std::string_view parent, Id wanted) {
  while (const std::optional<Element> child = ReadElement(parent)) {
    parent.remove_prefix(child->header_bytes);
    if (child->id == 0 || child->body_bytes > parent.size()) break;
    if (child->id == wanted) return parent.substr(0, child->body_bytes);
    parent.remove_prefix(child->body_bytes);
  }
  return {};
}

}  // namespace earwitness::ebml

#endif  // EARWITNESS_PROTO_SUPPORT_EBML_H_
