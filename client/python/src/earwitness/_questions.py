"""Rules that tell a question from a statement, for the programs that call `is_question`."""

import re

_OPENING = r"(?:(?:hey|hi|hello|ok|okay|so|and|but|well|um|uh|please|sorry)\b\W*)*"
_WH = r"(?:who|whose|whom|what|when|where|which|why|how)"
_PRONOUN = r"(?:i|you|we|he|she|they|there|any\w+|some(?:one|body))"
# "Can you move it to Friday?" changes a fact.
_REQUEST = re.compile(
    rf"{_OPENING}(?:can|could|will|would) you (?:please )?+"
    rf"(?!tell me|(?:remind me|remember|say|check|find out) (?:{_WH}|if|whether)|recall|list|count)"
)
_ASKING = re.compile(
    rf"{_OPENING}(?:(?:can|could|will|would) you (?:please )?)?(?:tell me|list (?:all|every|the)"
    rf"|(?:remind me|remember|i wonder|i want to know) (?:{_WH}|if|whether))\b"
)
# For recognisers that write no question marks. "When I left, it was shut" is no question.
_INVERTED = re.compile(
    rf"{_OPENING}(?:{_WH}(?! (?:{_PRONOUN}|a|an|the|my|our|it)\b)"
    rf"|is|are|was|were|did|does|has|(?:do|have|had|am|can|could|will|would|should) {_PRONOUN})\b"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[dm]r\.)(?<!\bmrs\.)(?<!\b\w\.)\s+")


def _asks(sentence: str) -> bool:
    if _REQUEST.match(sentence):
        return False
    return sentence.endswith("?") or bool(_ASKING.match(sentence) or _INVERTED.match(sentence))


def is_question(text: str) -> bool:
    """Whether English `text` only asks, by its grammar.

    Deprecated: it takes a fact that is put as a question for a question. Use `classify_turn` or
    `detect_queries`, as the bridges do.
    """
    sentences = _SENTENCE_END.split(text.strip().lower())
    # A greeting or a name before the question states nothing.
    stating = [s for s in sentences if not _asks(s) and len(s.split()) > 2]
    return not stating and any(map(_asks, sentences))
