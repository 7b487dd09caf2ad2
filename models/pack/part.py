"""What a recipe returns: the description of one model whose files it has written."""

from dataclasses import dataclass, field
from pathlib import Path

from models.pack.sources import UnusableError

LICENCES = Path(__file__).parent / "licences"


@dataclass
class Part:
    # Names the network, its front end and its pooling. A new export or quantisation keeps the id
    # while its cosine with the original on the check clips stays above MIN_COSINE.
    id: str
    credit: str
    licence: str
    settings: dict[str, float] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)


MIN_COSINE = 0.99


def copy_licence(name: str, folder: Path) -> None:
    (folder / "LICENSE").write_bytes((LICENCES / name).read_bytes())


def expect(condition: object, behaviour: str) -> None:
    """Stops the build unless a model that was just made behaves as it should."""
    if not condition:
        raise UnusableError(f"a model failed its check ({behaviour}); the pack was left as it was")
