#include "models/speech/transformer_recognizer.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <deque>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/mutex.h"
#include "models/runtime/network.h"
#include "models/speech/loops.h"
#include "models/speech/regret.h"
#include "models/speech/token_table.h"
#include "proto/support/status_macros.h"

namespace earwitness {
namespace {

constexpr size_t kMinSamples = 1600;
constexpr size_t kGlanceSamples = size_t{5} * 16000;
// Quick speech with its punctuation reaches 6.5 tokens a second, and digits take one each.
constexpr double kMaxTokensPerSecond = 8;
constexpr size_t kSpareTokens = 6;
// What is left of the confidence in a transcript that looped or outran its audio.
constexpr float kRunawayPenalty = 0.5;

// The vocabulary is tried in place of a word once the recogniser has written this many from there.
constexpr size_t kWordsAhead = 4;
// Bounds the cost of a large vocabulary.
constexpr size_t kPhrasesTriedPerWord = 2;

struct Networks {
  std::unique_ptr<Network> encoder;
  std::unique_ptr<Network> decoder;
};

// A transcript so far. Copies share their tensors, so trying a phrase on one is cheap.
struct Hypothesis {
  std::shared_ptr<const Networks> networks;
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

  absl::StatusOr<Transcript> TranscribeWhile(absl::Span<const float> samples,
                                             const Vocabulary& vocabulary,
                                             absl::FunctionRef<bool()> wanted) const override;
  absl::StatusOr<Impression> Glance(absl::Span<const float> samples) const override;
  absl::Status Rest(absl::Duration unused) const override;

  const std::string& model_id() const override { return id_; }

 private:
  TransformerRecognizer(Pack pack, ModelRole role, TokenTable table)
      : pack_(std::move(pack)), role_(role), table_(std::move(table)) {}

  absl::Status Reload() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Runs the encoder, and feeds the first token of the prompt.
  absl::StatusOr<Impression> Start(absl::Span<const float> samples, Hypothesis& hypothesis) const;
  absl::Status Feed(absl::Span<const int64_t> tokens, Hypothesis& hypothesis) const;
  absl::Status Append(int64_t token, std::string_view spelling, Hypothesis& hypothesis) const;
  // Tries the vocabulary at each of `word_starts` but the last `spared`, and drops those. If a
  // phrase fits, `hypothesis` goes back to end with it.
  absl::StatusOr<bool> Revise(const Vocabulary& vocabulary, size_t spared,
                              std::deque<Hypothesis>& word_starts, Hypothesis& hypothesis) const;
  // Each returns whether it appended a phrase. `heard` is what would follow otherwise.
  absl::StatusOr<bool> TryVocabulary(const Vocabulary& vocabulary, std::string_view heard,
                                     Hypothesis& hypothesis) const;
  absl::StatusOr<bool> TryPhrase(const Vocabulary::Phrase& phrase, float allowed_regret,
                                 Hypothesis& hypothesis) const;

  const Pack pack_;
  const ModelRole role_;
  std::string id_;
  TokenTable table_;
  std::vector<int64_t> prompt_;
  // For a model that can tell: the probability of no speech that even the surest transcript cannot
  // outweigh. A less sure one falls to a lower probability, in proportion.
  std::optional<double> no_speech_;

  mutable absl::Mutex mutex_;
  mutable std::shared_ptr<const Networks> networks_ ABSL_GUARDED_BY(mutex_);
  // Absent if they have not been used since they were loaded.
  mutable std::optional<std::chrono::steady_clock::time_point> used_ ABSL_GUARDED_BY(mutex_);
};

absl::StatusOr<std::unique_ptr<Recognizer>> TransformerRecognizer::Load(const Pack& pack,
                                                                        ModelRole role) {
  ASSIGN_OR_RETURN(std::vector<std::string> spellings, pack.Lines(role, "tokens.txt"));
  std::unique_ptr<TransformerRecognizer> recognizer(
      new TransformerRecognizer(pack, role, TokenTable(std::move(spellings))));
  ASSIGN_OR_RETURN(const Pack::Model* model, pack.Find(role));
  recognizer->id_ = model->id;
  ASSIGN_OR_RETURN(const int prompt_tokens, pack.Setting(role, "prompt_tokens"));
  for (int token = 1; token <= prompt_tokens; ++token) recognizer->prompt_.push_back(token);
  if (const auto limit = pack.Setting(role, "no_speech"); limit.ok())
    recognizer->no_speech_ = *limit;
  {
    const absl::MutexLock lock(recognizer->mutex_);
    RETURN_IF_ERROR(recognizer->Reload());
  }
  return recognizer;
}

absl::Status TransformerRecognizer::Reload() const {
  auto networks = std::make_shared<Networks>();
  ASSIGN_OR_RETURN(networks->encoder, Network::Load(pack_, role_, "encoder.onnx"));
  ASSIGN_OR_RETURN(networks->decoder, Network::Load(pack_, role_, "decoder.onnx"));
  networks_ = std::move(networks);
  used_.reset();
  return absl::OkStatus();
}

absl::Status TransformerRecognizer::Rest(absl::Duration unused) const {
  const absl::MutexLock lock(mutex_);
  const bool due = used_ && absl::FromChrono(std::chrono::steady_clock::now() - *used_) >= unused;
  return due ? Reload() : absl::OkStatus();
}

absl::StatusOr<Impression> TransformerRecognizer::Start(absl::Span<const float> samples,
                                                        Hypothesis& hypothesis) const {
  {
    const absl::MutexLock lock(mutex_);
    hypothesis.networks = networks_;
    used_ = std::chrono::steady_clock::now();
  }
  ASSIGN_OR_RETURN(const Tensor audio, Tensor::Samples(samples));
  ASSIGN_OR_RETURN(hypothesis.state, hypothesis.networks->encoder->Run({audio}));
  RETURN_IF_ERROR(Feed({prompt_[0]}, hypothesis));
  if (!no_speech_.has_value()) return Impression();
  // English is next in the prompt. After the prompt come no speech, and then the other languages.
  const absl::Span<const float> scores = hypothesis.next_scores();
  const auto no_speech = static_cast<size_t>(prompt_.back() + 1);
  double others = 0;
  for (size_t token = no_speech + 1; table_.spelling(token).empty(); ++token) {
    others += std::exp(scores[token] - static_cast<double>(scores[prompt_[1]]));
  }
  return Impression{.english = static_cast<float>(1 / (1 + others)),
                    .no_speech = std::exp(scores[no_speech])};
}

absl::StatusOr<Impression> TransformerRecognizer::Glance(absl::Span<const float> samples) const {
  if (samples.size() < kMinSamples) return Impression();
  Hypothesis hypothesis;
  return Start(samples.subspan(0, kGlanceSamples), hypothesis);
}

absl::Status TransformerRecognizer::Feed(absl::Span<const int64_t> tokens,
                                         Hypothesis& hypothesis) const {
  std::vector<Tensor> inputs = {Tensor::Tokens(tokens)};
  inputs.insert(inputs.end(), hypothesis.state.begin(), hypothesis.state.end());
  ASSIGN_OR_RETURN(std::vector<Tensor> outputs, hypothesis.networks->decoder->Run(inputs));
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

absl::StatusOr<bool> TransformerRecognizer::Revise(const Vocabulary& vocabulary, size_t spared,
                                                   std::deque<Hypothesis>& word_starts,
                                                   Hypothesis& hypothesis) const {
  for (; word_starts.size() > spared; word_starts.pop_front()) {
    Hypothesis& start = word_starts.front();
    const std::string heard =
        absl::StrJoin(absl::MakeConstSpan(hypothesis.spellings).subspan(start.tokens.size()), "");
    ASSIGN_OR_RETURN(const bool appended, TryVocabulary(vocabulary, heard, start));
    if (!appended) continue;
    hypothesis = std::move(start);
    word_starts.clear();
    return true;
  }
  return false;
}

absl::StatusOr<bool> TransformerRecognizer::TryVocabulary(const Vocabulary& vocabulary,
                                                          std::string_view heard,
                                                          Hypothesis& hypothesis) const {
  struct Candidate {
    const Vocabulary::Phrase* phrase;
    float allowed_regret;
    // What its first token leaves of that.
    float spare;
  };
  const absl::Span<const float> scores = hypothesis.next_scores();
  const float best = scores[table_.Best(scores)];
  std::vector<Candidate> likely;
  for (const Vocabulary::Phrase& phrase : vocabulary.phrases()) {
    const int64_t token = table_.BestPrefixOf(phrase.lower_case, scores);
    if (token == TokenTable::kNone || best - scores[token] > kMostRegret) continue;
    const float allowed = AllowedRegret(phrase, heard);
    const float spare = allowed - (best - scores[token]);
    if (spare >= 0) likely.push_back({&phrase, allowed, spare});
  }
  std::ranges::stable_sort(likely, std::ranges::greater(), &Candidate::spare);
  for (const Candidate& next : absl::MakeConstSpan(likely).subspan(0, kPhrasesTriedPerWord)) {
    ASSIGN_OR_RETURN(const bool appended, TryPhrase(*next.phrase, next.allowed_regret, hypothesis));
    if (appended) return true;
  }
  return false;
}

absl::StatusOr<bool> TransformerRecognizer::TryPhrase(const Vocabulary::Phrase& phrase,
                                                      float allowed_regret,
                                                      Hypothesis& hypothesis) const {
  Hypothesis trial = hypothesis;
  float regret = 0;
  const auto affordable = [&](int64_t token) {
    const absl::Span<const float> scores = trial.next_scores();
    regret += scores[table_.Best(scores)] - scores[token];
    return regret <= allowed_regret;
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

absl::StatusOr<Transcript> TransformerRecognizer::TranscribeWhile(
    absl::Span<const float> samples, const Vocabulary& vocabulary,
    absl::FunctionRef<bool()> wanted) const {
  if (samples.size() > kMaxSamples) {
    return absl::InvalidArgumentError(absl::StrCat("an utterance has ", samples.size(),
                                                   " samples; cut it to at most ", kMaxSamples));
  }
  if (samples.size() < kMinSamples) return Transcript();
  Hypothesis hypothesis;
  Transcript wordless;
  ASSIGN_OR_RETURN(wordless.impression, Start(samples, hypothesis));
  const double needed = wordless.impression.no_speech / no_speech_.value_or(1);
  if (needed > 1) return wordless;
  if (prompt_.size() > 1)
    RETURN_IF_ERROR(Feed(absl::MakeConstSpan(prompt_).subspan(1), hypothesis));

  const size_t max_tokens = kSpareTokens + kMaxTokensPerSecond * samples.size() / 16000;
  size_t looped = 0;
  bool ended = false;
  // The transcript as it was before each of its latest words.
  std::deque<Hypothesis> word_starts;
  while (true) {
    if (!wanted()) return absl::CancelledError("the transcript is no longer wanted");
    const bool overlong = hypothesis.tokens.size() >= max_tokens;
    const int64_t best = table_.Best(hypothesis.next_scores());
    looped = LoopLength(hypothesis.tokens, overlong);
    ended = best == TokenTable::kEnd && looped == 0;
    const bool over = ended || looped > 0 || overlong;
    if (!vocabulary.empty() && (over || table_.spelling(best).starts_with(' '))) {
      ASSIGN_OR_RETURN(const bool revised,
                       Revise(vocabulary, over ? 0 : kWordsAhead - 1, word_starts, hypothesis));
      if (revised) continue;
      word_starts.push_back(hypothesis);
    }
    if (over) break;
    RETURN_IF_ERROR(Append(best, table_.spelling(best), hypothesis));
  }

  Transcript transcript = wordless;
  const size_t kept = hypothesis.tokens.size() - looped;
  float total = 0;
  for (size_t i = 0; i < kept; ++i) {
    transcript.text += hypothesis.spellings[i];
    total += hypothesis.scores[i];
  }
  absl::StripAsciiWhitespace(&transcript.text);
  if (std::ranges::none_of(transcript.text, absl::ascii_isalnum)) return wordless;
  transcript.confidence = std::exp(total / kept) * (ended ? 1 : kRunawayPenalty);
  return transcript.confidence < needed ? wordless : transcript;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Recognizer>> LoadTransformerRecognizer(const Pack& pack,
                                                                      ModelRole role) {
  return TransformerRecognizer::Load(pack, role);
}

}  // namespace earwitness
