"""The command behind `deploy/run build` and `deploy/run test-models`."""

import argparse
import os
import sys
from pathlib import Path

from models.pack import packs
from models.pack.sources import CACHE, BuildError, offer, say
from models.pack.store import Store, point, read_manifest

CHOSEN = CACHE / "models"
# Where the user typed the command: deploy/run moves to the top of the checkout.
CALLED_FROM = Path(os.environ.get("EARWITNESS_CALLED_FROM", "."))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="deploy/run build")
    commands = parser.add_subparsers(dest="command", required=True)
    user = commands.add_parser("user", prog="deploy/run build")
    user.add_argument(
        "--pack",
        choices=["standard", "basic"],
        help="default: the last choice; at first standard, or basic if the hub refuses that",
    )
    test = commands.add_parser("test", prog="deploy/run test-models")
    test.add_argument(
        "--link", type=Path, default=Path("build/test-models"), help="where to put it"
    )
    for command, default in (user, None), (test, "int8"):
        command.add_argument(
            "--sources",
            type=Path,
            metavar="FOLDER",
            help="your own copies of any files that would be downloaded, known by their checksums",
        )
        command.add_argument(
            "--second-opinion",
            choices=list(packs.SECOND_OPINIONS),
            nargs="?",
            const="int8",
            default=default,
            help="Whisper base, for accents, children and other languages: at first int8. "
            "low-bit is under half the size, and takes minutes to make",
        )
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    if arguments.sources:
        offer(CALLED_FROM / arguments.sources.expanduser())
    store = Store(CACHE)
    if arguments.command == "test":
        point(arguments.link, packs.pack_for_tests(store, arguments.second_opinion))
    else:
        before = read_manifest(CHOSEN / "pack.json") or {}
        name = arguments.pack or before.get("name")
        second_opinion = arguments.second_opinion or before.get("second_opinion", "int8")
        folder = packs.user_pack(store, name, second_opinion)
        point(CHOSEN, folder)
        manifest = read_manifest(folder / "pack.json") or {}
        say(f"The {manifest['name']} model pack is in {CHOSEN}")
        if manifest["notice"]:
            say(manifest["notice"])
    store.prune(keep=CHOSEN)


if __name__ == "__main__":
    try:
        main()
    except (BuildError, OSError) as error:
        sys.exit(f"error: {error}")
