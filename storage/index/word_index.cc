#include "storage/index/word_index.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "storage/index/phonetic_key.h"
#include "storage/index/terms.h"

namespace earwitness {
namespace {

// BM25's constants. Turns are short, so length counts for less than is usual. A fixed typical
// length keeps one row's score free of the others.
constexpr float kSaturation = 1.2F;
constexpr float kLengthWeight = 0.3F;
constexpr float kTypicalLength = 10;

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : a) {
    size_t diagonal = costs[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t cost =
          std::min({costs[j] + 1, costs[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)});
      diagonal = std::exchange(costs[j], cost);
    }
  }
  return costs.back();
}

void AppendVarint(uint64_t number, std::string& bytes) {
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
  bytes.push_back(static_cast<char>(number));
}

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t number = 0;
  for (int shift = 0; !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

}  // namespace

WordIndex::Postings& WordIndex::PostingsOf(std::string_view term) {
  const auto [entry, added] = terms_.try_emplace(term);
  if (added) {
    const std::string outline = PhoneticKey(entry->first, Likeness::kLoose);
    if (!outline.empty()) outlines_[outline].push_back(entry->first);
  }
  return entry->second;
}

void WordIndex::Add(Row row, std::string_view text) {
  std::vector<std::string> terms = Terms(text);
  if (terms.empty()) return;
  lengths_.resize(row + 1);
  lengths_[row] = std::min<size_t>(terms.size(), std::numeric_limits<uint16_t>::max());
  std::ranges::sort(terms);
  for (auto term = terms.begin(); term != terms.end();) {
    const auto count = std::upper_bound(term, terms.end(), *term) - term;
    Postings& postings = PostingsOf(*term);
    posting_bytes_ -= postings.bytes.size();
    AppendVarint(uint64_t{row - postings.last} << 1 | (count > 1 ? 1 : 0), postings.bytes);
    if (count > 1) AppendVarint(count, postings.bytes);
    posting_bytes_ += postings.bytes.size();
    postings.last = row;
    ++postings.live;
    term += count;
  }
}

void WordIndex::Encode(ByteWriter& out) const {
  out.Array(lengths_);
  out.Count(terms_.size());
  for (const auto& [term, postings] : terms_) {
    out.String(term);
    out.String(postings.bytes);
    out.Value(static_cast<uint16_t>(postings.last));
    out.Value(static_cast<uint16_t>(postings.live));
  }
}

void WordIndex::Append(ByteReader& in, Row first_row) {
  lengths_.resize(first_row);
  in.AppendArray(lengths_);
  for (uint32_t left = in.Count(); left > 0; --left) {
    Postings& postings = PostingsOf(in.String());
    std::string_view bytes = in.String();
    posting_bytes_ += bytes.size() + 1;
    AppendVarint(TakeVarint(bytes) + (uint64_t{first_row - postings.last} << 1), postings.bytes);
    postings.bytes += bytes;
    postings.last = first_row + in.Value<uint16_t>();
    postings.live += in.Value<uint16_t>();
  }
}

void WordIndex::Remove(Row row, std::string_view text) {
  if (row >= lengths_.size() || lengths_[row] == 0) return;
  lengths_[row] = 0;
  std::vector<std::string> terms = Terms(text);
  std::ranges::sort(terms);
  terms.erase(std::ranges::unique(terms).begin(), terms.end());
  for (const std::string& term : terms) {
    const auto found = terms_.find(term);
    if (found == terms_.end() || --found->second.live > 0) continue;
    terms_.erase(found);
    if (const auto alike = outlines_.find(PhoneticKey(term, Likeness::kLoose));
        alike != outlines_.end()) {
      std::erase(alike->second, term);
      if (alike->second.empty()) outlines_.erase(alike);
    }
  }
}

std::vector<ScoredRow> WordIndex::Match(std::string_view term) const {
  const auto found = terms_.find(term);
  if (found == terms_.end()) return {};
  const Postings& postings = found->second;
  std::vector<ScoredRow> matches;
  matches.reserve(postings.live);
  Row row = 0;
  for (std::string_view rest = postings.bytes; !rest.empty();) {
    const uint64_t step = TakeVarint(rest);
    row += step >> 1;
    const auto count = static_cast<float>((step & 1) != 0 ? TakeVarint(rest) : 1);
    if (lengths_[row] == 0) continue;
    const float length = 1 - kLengthWeight + kLengthWeight * lengths_[row] / kTypicalLength;
    matches.push_back({row, count * (kSaturation + 1) / (count + kSaturation * length)});
  }
  return matches;
}

std::vector<std::string> WordIndex::SoundAlikes(std::string_view term) const {
  std::vector<std::string> alikes;
  const auto found = outlines_.find(PhoneticKey(term, Likeness::kLoose));
  if (found == outlines_.end()) return alikes;
  for (const std::string& other : found->second) {
    // Two letters in five may differ.
    if (other != term && 5 * EditDistance(term, other) <= 2 * std::max(term.size(), other.size())) {
      alikes.push_back(other);
    }
  }
  return alikes;
}

size_t WordIndex::MemoryBytes() const {
  return terms_.capacity() * (2 * sizeof(std::string) + sizeof(Postings)) +
         outlines_.capacity() * 2 * sizeof(std::string) + posting_bytes_ * 3 / 2 +
         lengths_.capacity() * sizeof(uint16_t);
}

}  // namespace earwitness
