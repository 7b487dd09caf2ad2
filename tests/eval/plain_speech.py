"""Measures how often ordinary read speech gets a delivery or sound label, with nobody enrolled."""

from collections import Counter

from tests.eval.harness import Daemon, parser, percent, read_manifest


def main() -> None:
    options = parser(__doc__).parse_args()
    clips = read_manifest(options.data, "read-clean")[:: options.every]
    with Daemon(options) as daemon:
        heard = daemon.hear("readers", (clip.path for clip in clips))
    records = [record for turn in heard for record in turn]
    for field in "delivery", "sounds":
        print(f"records with {field}:", percent(bool(record[field]) for record in records))
        print(" ", dict(Counter(record[field][0]["label"] for record in records if record[field])))


if __name__ == "__main__":
    main()
