#include "models/speech/transformer_recognizer.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "models/runtime/network.h"
#include "models/speech/loops.h"
#include "models/speech/token_table.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr size_t kMinSamples = 1600;
// Quick speech with its punctuation reaches 6.5 tokens a second, and digits take one each.
constexpr double kMaxTokensPerSecond = 8;
constexpr size_t kSpareTokens = 6;
// What is left of the confidence in a transcript that looped or outran its audio.
constexpr float kRunawayPenalty = 0.5;

// A phrase's regret is the log probability that its tokens lose against the best at each step.
constexpr float kMaxRegret = 6;
// Bounds the cost of a large vocabulary.
constexpr size_t kPhrasesTriedPerWord = 2;

// A transcript so far. Copies share their tensors, so trying a phrase on one is cheap.
struct Hypothesis {
  // The encoder's outputs, with the caches brought up to date.
  std::vector<Tensor> state;
  std::optional<Tensor> next;
  std::vector<int64_t> tokens;
  // For each token.
  std::vector<std::string_view> spellings;
  std::vector<float> scores;

  absl::Span<const float> next_scores() const { return next->floats(); }
};

class TransformerRecognizer final : public Recognizer {
 public:
  static absl::StatusOr<std::unique_ptr<Recognizer>> Load(const Pack& pack, ModelRole role);

  absl::StatusOr<Transcript> Transcribe(absl::Span<const float> samples,
                                        const Vocabulary& vocabulary) const override;

  const std::string& model_id() const override { return id_; }

 private:
  explicit TransformerRecognizer(TokenTable table) : table_(std::move(table)) {}

  // Feeds the prompt, and returns the confidence that a transcript needs to count as speech.
  absl::StatusOr<float> Start(Hypothesis& hypothesis) const;
  absl::Status Feed(absl::Span<const int64_t> tokens, Hypothesis& hypothesis) const;
  absl::Status Append(int64_t token, std::string_view spelling, Hypothesis& hypothesis) const;
  // Each returns whether it appended a phrase.
  absl::StatusOr<bool> TryVocabulary(const Vocabulary& vocabulary, Hypothesis& hypothesis) const;
  absl::StatusOr<bool> TryPhrase(const Vocabulary::Phrase& phrase, Hypothesis& hypothesis) const;

  std::string id_;
  std::unique_ptr<Network> encoder_;
  std::unique_ptr<Network> decoder_;
  TokenTable table_;
  std::vector<int64_t> prompt_;
  // For a model that can tell: the probability of no speech that even the surest transcript cannot
  // outweigh. A less sure one falls to a lower probability, in proportion.
  std::optional<double> no_speech_;
};

absl::StatusOr<std::unique_ptr<Recognizer>> TransformerRecognizer::Load(const Pack& pack,
                                                                        ModelRole role) {
  ASSIGN_OR_RETURN(std::vector<std::string> spellings, pack.Lines(role, "tokens.txt"));
  std::unique_ptr<TransformerRecognizer> recognizer(
      new TransformerRecognizer(TokenTable(std::move(spellings))));
  ASSIGN_OR_RETURN(const Pack::Model* model, pack.Find(role));
  recognizer->id_ = model->id;
  ASSIGN_OR_RETURN(const int prompt_tokens, pack.Setting(role, "prompt_tokens"));
  for (int token = 1; token <= prompt_tokens; ++token) recognizer->prompt_.push_back(token);
  if (const auto limit = pack.Setting(role, "no_speech"); limit.ok())
    recognizer->no_speech_ = *limit;
  ASSIGN_OR_RETURN(recognizer->encoder_, Network::Load(pack, role, "encoder.onnx"));
  ASSIGN_OR_RETURN(recognizer->decoder_, Network::Load(pack, role, "decoder.onnx"));
  return recognizer;
}

absl::StatusOr<float> TransformerRecognizer::Start(Hypothesis& hypothesis) const {
  absl::Span<const int64_t> prompt = prompt_;
  float needed = 0;
  if (no_speech_.has_value()) {
    RETURN_IF_ERROR(Feed(prompt.first(1), hypothesis));
    needed = std::exp(hypothesis.next_scores()[prompt.back() + 1]) / *no_speech_;
    prompt.remove_prefix(1);
  }
  RETURN_IF_ERROR(Feed(prompt, hypothesis));
  return needed;
}

absl::Status TransformerRecognizer::Feed(absl::Span<const int64_t> tokens,
                                         Hypothesis& hypothesis) const {
  std::vector<Tensor> inputs = {Tensor::Tokens(tokens)};
  inputs.insert(inputs.end(), hypothesis.state.begin(), hypothesis.state.end());
  ASSIGN_OR_RETURN(std::vector<Tensor> outputs, decoder_->Run(inputs));
  if (outputs[0].floats().size() != table_.size() || outputs.size() > inputs.size()) {
    return absl::InternalError(absl::StrCat("the files of ", id_, " do not belong together"));
  }
  hypothesis.next = outputs[0];
  std::move(outputs.begin() + 1, outputs.end(), hypothesis.state.begin());
  return absl::OkStatus();
}

absl::Status TransformerRecognizer::Append(int64_t token, std::string_view spelling,
                                           Hypothesis& hypothesis) const {
  hypothesis.tokens.push_back(token);
  hypothesis.spellings.push_back(spelling);
  hypothesis.scores.push_back(hypothesis.next_scores()[token]);
  return Feed({token}, hypothesis);
}

absl::StatusOr<bool> TransformerRecognizer::TryVocabulary(const Vocabulary& vocabulary,
                                                          Hypothesis& hypothesis) const {
  if (vocabulary.empty()) return false;
  const absl::Span<const float> scores = hypothesis.next_scores();
  const int64_t best = table_.Best(scores);
  // A phrase stands in for a word. It never cuts one short, or follows the last.
  if (!table_.spelling(best).starts_with(' ')) return false;
  std::vector<std::pair<float, const Vocabulary::Phrase*>> likely;
  for (const Vocabulary::Phrase& phrase : vocabulary.phrases()) {
    const int64_t token = table_.BestPrefixOf(phrase.lower_case, scores);
    if (token != TokenTable::kNone && scores[best] - scores[token] <= kMaxRegret) {
      likely.emplace_back(scores[best] - scores[token], &phrase);
    }
  }
  std::ranges::sort(likely);
  likely.resize(std::min(likely.size(), kPhrasesTriedPerWord));
  for (const auto& [regret, phrase] : likely) {
    ASSIGN_OR_RETURN(const bool appended, TryPhrase(*phrase, hypothesis));
    if (appended) return true;
  }
  return false;
}

absl::StatusOr<bool> TransformerRecognizer::TryPhrase(const Vocabulary::Phrase& phrase,
                                                      Hypothesis& hypothesis) const {
  Hypothesis trial = hypothesis;
  float regret = 0;
  const auto affordable = [&](int64_t token) {
    const absl::Span<const float> scores = trial.next_scores();
    regret += scores[table_.Best(scores)] - scores[token];
    return regret <= kMaxRegret;
  };
  const std::string_view lower_case = phrase.lower_case;
  for (size_t at = 0; at < lower_case.size();) {
    const int64_t token = table_.BestPrefixOf(lower_case.substr(at), trial.next_scores());
    if (token == TokenTable::kNone || !affordable(token)) return false;
    const size_t length = table_.spelling(token).size();
    // A word that the recogniser chose unaided keeps its case: "Will" must not change "will".
    const bool unaided = regret == 0 && length == lower_case.size();
    RETURN_IF_ERROR(Append(
        token,
        unaided ? table_.spelling(token) : std::string_view(phrase.spelling).substr(at, length),
        trial));
    at += length;
  }
  const int64_t following = table_.BestAfterWord(trial.next_scores());
  if (!affordable(following)) return false;
  // Otherwise the next step could lengthen the phrase's last word.
  if (following != table_.Best(trial.next_scores())) return false;
  hypothesis = std::move(trial);
  return true;
}

absl::StatusOr<Transcript> TransformerRecognizer::Transcribe(absl::Span<const float> samples,
                                                             const Vocabulary& vocabulary) const {
  if (samples.size() > kMaxSamples) {
    return absl::InvalidArgumentError(absl::StrCat("an utterance has ", samples.size(),
                                                   " samples; cut it to at most ", kMaxSamples));
  }
  if (samples.size() < kMinSamples) return Transcript();
  ASSIGN_OR_RETURN(const Tensor audio, Tensor::Samples(samples));
  Hypothesis hypothesis;
  ASSIGN_OR_RETURN(hypothesis.state, encoder_->Run({audio}));
  ASSIGN_OR_RETURN(const float needed, Start(hypothesis));
  if (needed > 1) return Transcript();

  const size_t max_tokens = kSpareTokens + kMaxTokensPerSecond * samples.size() / 16000;
  size_t looped = 0;
  bool ended = false;
  while (looped == 0 && hypothesis.tokens.size() < max_tokens) {
    const int64_t best = table_.Best(hypothesis.next_scores());
    ended = best == TokenTable::kEnd;
    if (ended) break;
    ASSIGN_OR_RETURN(const bool appended, TryVocabulary(vocabulary, hypothesis));
    if (!appended) RETURN_IF_ERROR(Append(best, table_.spelling(best), hypothesis));
    looped = LoopLength(hypothesis.tokens, /*overlong=*/hypothesis.tokens.size() >= max_tokens);
  }

  Transcript transcript;
  const size_t kept = hypothesis.tokens.size() - looped;
  float total = 0;
  for (size_t i = 0; i < kept; ++i) {
    transcript.text += hypothesis.spellings[i];
    total += hypothesis.scores[i];
  }
  absl::StripAsciiWhitespace(&transcript.text);
  if (std::ranges::none_of(transcript.text, absl::ascii_isalnum)) return Transcript();
  transcript.confidence = std::exp(total / kept) * (ended ? 1 : kRunawayPenalty);
  return transcript.confidence < needed ? Transcript() : transcript;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Recognizer>> LoadTransformerRecognizer(const Pack& pack,
                                                                      ModelRole role) {
  return TransformerRecognizer::Load(pack, role);
}

}  // namespace earwitness
