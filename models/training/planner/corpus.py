"""Gathers the planner's examples, from its own frames and from the reader's histories."""

import collections
import random
import re
import zlib
from collections.abc import Iterator

from models.training.planner import markup
from models.training.planner.markup import Example, Frame, Word
from models.training.reader import histories
from models.training.reader.histories import History, Question

HELD_OUT_ONE_IN = 24
# In one round, each pair of a field and a reduction gets at least this many questions.
MIN_QUESTIONS = 16
# These have few frames, each of many wordings.
REPEATS = {"told": 3, "follow": 4, "both": 3, "fact": 3, "other": 4, "either": 6}
# The share of the histories' texts that one round takes. It takes all of the rarer purposes.
NATURAL_SHARE = {"told": 0.3, "fact": 0.2, "both": 0.4}
# The daemon puts these in place of the space's names.
STAND_INS = ["anna", "peter", "susan", "david"]
FIELDS = {"tone": "delivery", "sound": "sound"}
# The histories ask a few questions that the frames give to the record.
OF_THE_RECORD = re.compile(
    r"who (said|asked|mentioned|told you|brought up)\b|in order|first to last|list every", re.I
)
ELLIPSIS = re.compile(
    r"(and|(and )?(what|how) about) (?!wh|how|is |are |was |did |do |does |has |have |can )"
    r"\S+( \S+){0,2}",
    re.I,
)
THING = re.compile(
    r"(?:Where|When|What|How much)(?:'s| is| are| was) (?:the|my|our|\w+'s) (?!next|last|first)"
    r"([a-z]+(?: [a-z]+)?)(?<!ed)(?<!ing)(?<!worth)(?<! now)(?<! before)(?<! due)(?<! for)\?"
)
TASK = re.compile(r"Did (?:I|we) ([a-z]+ (?:[a-z]+ )?(?:the|my|a|our) [a-z]+(?: [a-z]+)?)\?")
DEED = re.compile(r"Who ((?:[a-z]+ed|got|took|made|paid|bought|left|brought) the [a-z ]{3,24})\?")
# Such a word would make a phrase more than a topic.
NO_TOPIC = re.compile(r"\b(today|yet|yesterday|last|first|before|this|again|say|tell|mention)\b")
SENTENCE = re.compile(r"(?:^|(?<=[.!] ))((?:I|We|The|My|Our)[A-Za-z0-9' ]+)[.!]")


def is_held_out(frame: Frame) -> bool:
    """A frame that makes no plan stands for a whole class of texts, so none can be spared."""
    return bool(frame.reduction) and zlib.crc32(frame.text.encode()) % HELD_OUT_ONE_IN == 0


def words_of(text: str, history: History, rng: random.Random) -> list[Word]:
    """A turn's kind is judged with no names known, so they are not always replaced."""
    names = {turn.speaker.lower() for turn in history.turns} - {"a"}
    masked = rng.random() < 0.6
    stand_ins: dict[str, str] = {}
    words = []
    for word in re.findall(markup.WORD, text.lower().replace("\u2019", "'").replace("!", ".")):
        if masked and word in names:
            stand_ins.setdefault(word, STAND_INS[len(stand_ins) % len(STAND_INS)])
        words.append(Word(stand_ins.get(word, word)))
    return words


def question_example(question: Question, history: History, rng: random.Random) -> Example:
    words = words_of(question.text, history, rng)
    if question.kind in FIELDS:
        return Example(Frame(question.text, FIELDS[question.kind], "one"), words, "record")
    purpose = "follow" if ELLIPSIS.fullmatch(question.text) else "told"
    return Example(Frame(question.text, purpose), words, purpose)


def history_examples(history: History, rng: random.Random) -> Iterator[Example]:
    """Its questions, the turns that answer some, and a few of each joined."""
    asked = [q for q in history.questions if not OF_THE_RECORD.search(q.text)]
    yield from (question_example(question, history, rng) for question in asked)
    cited = {v.turn for q in history.questions for part in q.parts for v in part.values}
    for turn in history.turns:
        if turn.number not in cited or turn.speaker == "A" or turn.text.count(" ") < 3:
            continue
        words = words_of(turn.text, history, rng)
        purpose = "both" if turn.text.endswith("?") else "fact"
        if asked and "?" not in turn.text and len(words) < 20 and rng.random() < 0.12:
            words += words_of(rng.choice(asked).text, history, rng)
            purpose = "both"
        yield Example(Frame(turn.text, purpose), words, purpose)


class Corpus:
    def __init__(self, strays: list[str]) -> None:
        """`strays` are words that any topic might hold."""
        self.strays = strays
        self.frames = markup.read_frames()
        paths = sorted(histories.FOLDER.glob("*.txt"))
        self.histories = [
            history
            for path in paths
            if not path.name.startswith("held-")
            for history in histories.read(path)
        ]
        questions = [q.text for history in self.histories for q in history.questions]
        turns = [t.text for history in self.histories for t in history.turns if t.speaker != "A"]
        sentences = {sentence for turn in turns for sentence in SENTENCE.findall(turn)}

        def asked(pattern: re.Pattern[str]) -> list[str]:
            found = {match[1] for q in questions if (match := pattern.fullmatch(q))}
            return sorted(text for text in found if not NO_TOPIC.search(text))

        self.fillers = markup.read_fillers() | {
            "speaker": sorted({t.speaker for h in self.histories for t in h.turns} - {"A"}),
            "phrase": asked(THING),
            "task": asked(TASK),
            "deed": asked(DEED),
            "quote": sorted(sentence for sentence in sentences if 2 < sentence.count(" ") < 8),
        }

    def draw(self, rng: random.Random, held_out: bool = False) -> list[Example]:
        """One round of the frames. A frame with more to vary gives more texts."""
        sizes = collections.Counter((frame.field, frame.reduction) for frame in self.frames)
        examples = []
        for frame in self.frames:
            if is_held_out(frame) != held_out:
                continue
            count = 1 + frame.text.count("$") + frame.text.count("|") // 4
            count = 18 if frame.of_record else min(count, 3 if frame.reduction else 4)
            count = max(count, MIN_QUESTIONS // sizes[frame.field, frame.reduction])
            for _ in range(count * REPEATS.get(frame.field, 1)):
                example = markup.draw(frame, self.fillers, self.strays, rng)
                # The tags of a told question are hardly used, so it needs fewer lessons.
                if not (example.tagged and example.purpose == "told" and rng.random() < 0.7):
                    examples.append(example)
        return examples

    def training_round(self, rng: random.Random) -> list[Example]:
        natural = [e for history in self.histories for e in history_examples(history, rng)]
        return self.draw(rng) + [
            Example(e.frame, markup.roughen(e.words, self.strays, rng), e.purpose)
            for e in natural
            if rng.random() < NATURAL_SHARE.get(e.purpose, 1)
        ]
