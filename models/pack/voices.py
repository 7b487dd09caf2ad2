"""The check that every voice encoder must pass."""

from pathlib import Path

from models.pack import clips
from models.pack.graph import Session, cosine
from models.pack.part import expect


def check(network: Path) -> None:
    session = Session(network)
    reader, again, other = (
        session(samples)[0]
        for samples in (clips.speech(), clips.clip("two_cities", 20, 3.3), clips.other_speech())
    )
    expect(cosine(reader, again) > cosine(reader, other) + 0.1, "a voice is nearest to itself")
