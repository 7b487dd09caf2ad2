#include "models/text/reader.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "models/runtime/network.h"
#include "models/text/text_token.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

using ReaderSymbol = Reader::Symbol;
// The tokens of each piece of a prompt.
using PieceTokens = std::vector<std::vector<TextToken>>;

constexpr int64_t kDecoderStart = 0;
constexpr int64_t kEndOfText = 1;
constexpr int64_t kFirstSymbol = 32128;
// A list of about twenty items.
constexpr int kMaxSteps = 96;
// Past this chance of no answer, the best answer is not worth writing.
constexpr float kSurelyNone = 0.95F;
// How many tokens before a value it might as well have started.
constexpr size_t kLooseStart = 3;

constexpr int64_t IdOf(ReaderSymbol symbol) { return kFirstSymbol + static_cast<int64_t>(symbol); }

PieceTokens TokenizePieces(const sentencepiece::SentencePieceProcessor& tokenizer,
                           absl::Span<const Reader::Piece> prompt) {
  PieceTokens pieces;
  size_t total = 0;
  for (const Reader::Piece& piece : prompt) {
    const auto encoded = tokenizer.EncodeAsImmutableProto(piece.text);
    std::vector<TextToken>& tokens = pieces.emplace_back();
    for (const auto& token : encoded.pieces()) {
      tokens.push_back(
          {token.id(), static_cast<int>(token.begin()), static_cast<int>(token.end())});
    }
    total += tokens.size();
  }
  for (; total >= Reader::kMaxTokens; --total) {
    std::ranges::max_element(pieces, {}, &std::vector<TextToken>::size)->pop_back();
  }
  return pieces;
}

// `logits` has two for each token.
std::vector<Reader::Marks> MarkTurns(absl::Span<const Reader::Piece> prompt,
                                     const PieceTokens& pieces, absl::Span<const float> logits) {
  std::vector<Reader::Marks> marks;
  std::vector<float> counts;
  for (size_t piece = 0; piece < prompt.size(); ++piece) {
    const int turn = prompt[piece].turn;
    if (turn >= std::ssize(marks)) {
      marks.resize(turn + 1);
      counts.resize(turn + 1);
    }
    for (size_t token = 0; token < pieces[piece].size(); ++token, logits.remove_prefix(2)) {
      if (turn < 0) continue;
      marks[turn].cited += logits[0];
      marks[turn].needed += logits[1];
      ++counts[turn];
    }
  }
  for (size_t turn = 0; turn < marks.size(); ++turn) {
    for (float* mark : {&marks[turn].cited, &marks[turn].needed}) {
      *mark = 1 / (1 + std::exp(-*mark / std::max(counts[turn], 1.0F)));
    }
  }
  return marks;
}

// Writes the short form one token at a time, taking the likeliest that is allowed.
class FormWriter {
 public:
  FormWriter(absl::Span<const Reader::Piece> prompt, const PieceTokens& pieces,
             Reader::Reading& reading)
      : prompt_(prompt), pieces_(pieces), reading_(reading) {
    Open();
  }

  // The tokens that may come next.
  std::vector<int64_t> Choices() const {
    std::vector<int64_t> ids;
    for (int64_t id = IdOf(opening_ ? ReaderSymbol::kNone : ReaderSymbol::kEnd);
         id <= IdOf(opening_ ? ReaderSymbol::kLatest : ReaderSymbol::kJoin); ++id) {
      ids.push_back(id);
    }
    for (const auto& [piece, start] : starts_) {
      if (start + length_ < pieces_[piece].size())
        ids.push_back(pieces_[piece][start + length_].id);
    }
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    return ids;
  }

  // Returns the token that it took, which is the symbol of the end when it is done.
  int64_t Take(absl::Span<const int64_t> choices, absl::Span<const float> logits) {
    Chances chances;
    const float top = *std::ranges::max_element(logits);
    for (size_t i = 0; i < choices.size(); ++i) chances[choices[i]] = std::exp(logits[i] - top);
    Rescale(chances);
    if (opening_ && reading_.items.empty()) {
      reading_.none = chances[IdOf(ReaderSymbol::kNone)];
      if (reading_.none > kSurelyNone) return IdOf(ReaderSymbol::kEnd);
      chances.erase(IdOf(ReaderSymbol::kNone));
      Rescale(chances);
    }
    const int64_t id = std::ranges::max_element(chances, {}, &Chances::value_type::second)->first;
    Weigh(id, chances);
    if (id < kFirstSymbol) {
      std::erase_if(starts_, [&](const Start& one) {
        const std::vector<TextToken>& tokens = pieces_[one.first];
        return one.second + length_ >= tokens.size() || tokens[one.second + length_].id != id;
      });
      ++length_;
      opening_ = false;
      return id;
    }
    CloseValue();
    const auto symbol = static_cast<ReaderSymbol>(id - kFirstSymbol);
    reading_.items.push_back({.symbol = symbol});
    if (symbol <= ReaderSymbol::kJoin) replaced_ = symbol == ReaderSymbol::kReplaced;
    opening_ = false;
    if (symbol <= ReaderSymbol::kJoin || symbol >= ReaderSymbol::kSum) Open();
    return id;
  }

 private:
  using Chances = std::map<int64_t, float>;
  // A piece, and a token of it.
  using Start = std::pair<size_t, size_t>;

  static float Total(const Chances& chances, int64_t first, int64_t last) {
    return std::accumulate(chances.lower_bound(first), chances.upper_bound(last), 0.0F,
                           [](float sum, const auto& one) { return sum + one.second; });
  }

  static void Rescale(Chances& chances) {
    const float total = Total(chances, 0, IdOf(ReaderSymbol::kLatest));
    for (auto& [id, chance] : chances) chance /= total;
  }

  void Open() {
    opening_ = true;
    for (size_t piece = 0; piece < pieces_.size(); ++piece) {
      for (size_t at = 0; prompt_[piece].copyable && at < pieces_[piece].size(); ++at) {
        starts_.emplace_back(piece, at);
      }
    }
  }

  void Weigh(int64_t id, Chances& chances) {
    if (replaced_) return;
    float chance = chances[id];
    if (id == IdOf(ReaderSymbol::kEnd)) chance += chances[IdOf(ReaderSymbol::kReplaced)];
    if (id == IdOf(ReaderSymbol::kReplaced)) chance += chances[IdOf(ReaderSymbol::kEnd)];
    if (opening_ && id < kFirstSymbol) {
      first_chances_ = chances;
    } else if (opening_) {
      reading_.roughly *= chance;
    } else {
      // To stop a word sooner or later is no other answer.
      reading_.roughly *=
          chance + (id < kFirstSymbol ? Total(chances, kFirstSymbol, IdOf(ReaderSymbol::kJoin))
                                      : Total(chances, 0, kFirstSymbol - 1));
    }
  }

  void CloseValue() {
    if (length_ > 0) {
      Reader::Item& item = reading_.items.emplace_back();
      float nearby = 0;
      for (const auto& [piece, start] : starts_) {
        const std::vector<TextToken>& tokens = pieces_[piece];
        item.places.push_back({piece, tokens[start].begin, tokens[start + length_ - 1].end});
        for (size_t at = start - std::min(start, kLooseStart); at < start + length_; ++at) {
          nearby += std::exchange(first_chances_[tokens[at].id], 0);
        }
      }
      if (!replaced_) reading_.roughly *= nearby;
    }
    starts_.clear();
    length_ = 0;
  }

  const absl::Span<const Reader::Piece> prompt_;
  const PieceTokens& pieces_;
  Reader::Reading& reading_;
  // Whether a value is about to start, and whether it is a replaced one.
  bool opening_ = false;
  bool replaced_ = false;
  // Where the `length_` tokens of the value so far stand, and the chances for the first of them.
  std::vector<Start> starts_;
  size_t length_ = 0;
  Chances first_chances_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Reader>> Reader::Load(const Pack& pack) {
  std::unique_ptr<Reader> reader(new Reader);
  reader->tokenizer_ = std::make_unique<sentencepiece::SentencePieceProcessor>();
  RETURN_IF_ERROR(pack.Require(ModelRole::kReader, "pieces.model"));
  const std::filesystem::path pieces = pack.Path(ModelRole::kReader, "pieces.model");
  if (!reader->tokenizer_->Load(pieces.string()).ok()) return pack.Damaged(pieces, "does not load");
  ASSIGN_OR_RETURN(reader->encoder_, Network::Load(pack, ModelRole::kReader, "encoder.onnx"));
  ASSIGN_OR_RETURN(reader->decoder_, Network::Load(pack, ModelRole::kReader, "decoder.onnx"));
  return reader;
}

Reader::~Reader() = default;

absl::StatusOr<Reader::Reading> Reader::Read(absl::Span<const Piece> prompt) const {
  const PieceTokens pieces = TokenizePieces(*tokenizer_, prompt);
  std::vector<int64_t> ids;
  for (const std::vector<TextToken>& tokens : pieces) {
    for (const TextToken& token : tokens) ids.push_back(token.id);
  }
  ids.push_back(kEndOfText);
  ASSIGN_OR_RETURN(std::vector<Tensor> state, encoder_->Run({Tensor::Tokens(ids)}));
  Reading reading{.marks = MarkTurns(prompt, pieces, state[0].floats())};

  // The decoder's first two inputs go before the caches. Its first output is the logits.
  state.insert(state.begin(), Tensor(state[0]));
  FormWriter writer(prompt, pieces, reading);
  int64_t token = kDecoderStart;
  for (int step = 0; step < kMaxSteps; ++step) {
    const std::vector<int64_t> choices = writer.Choices();
    state[0] = Tensor::Tokens({&token, 1});
    state[1] = Tensor::Tokens(choices);
    ASSIGN_OR_RETURN(const std::vector<Tensor> outputs, decoder_->Run(state));
    std::copy(outputs.begin() + 1, outputs.end(), state.begin() + 2);
    token = writer.Take(choices, outputs[0].floats());
    if (token == IdOf(Symbol::kEnd)) return reading;
  }
  reading.items.clear();
  return reading;
}

}  // namespace earwitness
