"""Which models make each pack, and when one pack stands in for another."""

from pathlib import Path

from models.pack import (
    campplus,
    copies,
    moonshine,
    planner,
    pyannote,
    reader,
    resemblyzer,
    separator,
    silero,
    spectral,
    text,
    whisper,
    whisper_low_bit,
    yamnet,
)
from models.pack.sources import BuildError, RefusedError, UnusableError, say
from models.pack.store import Recipe, Store

SHARED: dict[str, Recipe] = {
    "voice_detector": silero.build,
    "recognizer": moonshine.build,
    "speaker_change": pyannote.build,
    "sound_separator": separator.build,
    "text_encoder": text.build_encoder,
    "planner": planner.build,
    "reranker": text.build_reranker,
    "reader": reader.build,
}
STANDARD: dict[str, Recipe] = {"voice_encoder": campplus.build, "sound_tagger": yamnet.build}
BASIC: dict[str, Recipe] = {"voice_encoder": resemblyzer.build, "sound_tagger": spectral.build}
COPIES: dict[str, Recipe] = {
    "voice_encoder": copies.build_campplus,
    "sound_tagger": copies.build_yamnet,
}
SECOND_OPINIONS: dict[str, dict[str, Recipe]] = {
    "none": {},
    "int8": {"second_recognizer": whisper.build_int8},
    "low-bit": {"second_recognizer": whisper_low_bit.build},
}
BASIC_NOTICE = (
    "The basic model pack tells voices apart less well than the standard one, and knows only the "
    "sounds that you teach it. To get the standard pack, run `deploy/run build --pack standard` "
    "on a network that can download its speaker and sound models from Hugging Face, or add "
    "`--sources FOLDER` with copies of them."
)


def _build_standard_parts(store: Store) -> None:
    for role, recipe in STANDARD.items():
        try:
            store.part(role, recipe)
        except (BuildError, OSError):
            raise
        except Exception as error:
            raise UnusableError(
                f"the standard pack's {role} could not be converted ({error!r}); "
                "`deploy/run build --pack basic` does without it"
            ) from error


def user_pack(store: Store, name: str | None, second_opinion: str) -> Path:
    """Builds the pack named. With no name: `standard`, or `basic` if that cannot be had."""
    if name != "basic":
        try:
            _build_standard_parts(store)
            name = "standard"
        except (RefusedError, UnusableError) as failure:
            if name:
                raise
            say(f"Building the basic pack, since {failure}")
            name = "basic"
    own, notice = (STANDARD, "") if name == "standard" else (BASIC, BASIC_NOTICE)
    header = {"name": name, "notice": notice, "second_opinion": second_opinion}
    return store.pack(own | SHARED | SECOND_OPINIONS[second_opinion], header)


def pack_for_tests(store: Store, second_opinion: str) -> Path:
    """The standard pack's networks, from other packages' copies if the hub refuses them."""
    rest = SHARED | SECOND_OPINIONS[second_opinion]
    header = {"name": "test", "notice": "", "second_opinion": second_opinion}
    if not all(map(store.has, COPIES.values())):
        try:
            return store.pack(STANDARD | rest, header)
        except RefusedError as refusal:
            say(f"Using copies of the speaker and sound models, since {refusal}")
    return store.pack(COPIES | rest, header)
