"""Vocabularies, in the forms that the daemon reads."""

import re

from models.pack.sources import HubFile

# GPT-2's tokens, which were learned from English text.
ENGLISH_BYTE_PAIRS = HubFile(
    "deepset/tinyroberta-squad2",
    "12b287c9df677e28b07f0a023850dba68c997dbf",
    "vocab.json",
    "ed19656ea1707df69134c4af35c8ceda2cc9860bf2c3495026153a133670ab5e",
)


def _byte_symbols() -> list[str]:
    # Byte-level vocabularies spell each unprintable byte as a letter from U+0100 up.
    printable = {*range(33, 127), *range(161, 173), *range(174, 256)}
    spare = iter(range(256, 512))
    return [chr(byte if byte in printable else next(spare)) for byte in range(256)]


BYTE_SYMBOLS = _byte_symbols()
_SYMBOL_BYTES = {symbol: byte for byte, symbol in enumerate(BYTE_SYMBOLS)}


def spelling(symbols: str) -> str:
    """The text of a byte-level token. Part of a character becomes U+FFFD."""
    return bytes(_SYMBOL_BYTES[symbol] for symbol in symbols).decode(errors="replace")


def is_spoken_english(text: str) -> bool:
    """Whether a transcript could use this token. Brackets and music notes are left out."""
    return re.fullmatch(r"[ A-Za-z0-9.,?!'\u2019:;%$£€&/+°éèêëáàçíïñóöúü-]+", text) is not None
