"""Scores the profile that `GetContext` gives, on held-out histories with model-made labels."""

from models.training.profile.train import read_labels
from tests.eval import harness
from tests.eval.told_labels import turns_of


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    found, rightly = [], []
    with harness.Daemon(options) as daemon:
        for number, labelled in enumerate(read_labels(held_out=True)):
            history, space = labelled.history, f"h{number}"
            records = daemon.add_turns(space, turns_of(history))
            numbers = {
                r["id"]: t.number for t, rs in zip(history.turns, records, strict=True) for r in rs
            }
            now = f"{history.questions[-1].now.isoformat()}Z"
            for person in sorted({turn.speaker for turn in history.turns} - {"A"}):
                reply = daemon.call(
                    space, "context", "--as", person, "--now", now, "--prompt", "32000"
                )
                given = {numbers[record["id"]] for record in reply["profile"]}
                wanted = {turn for about, turn in labelled.lasting if about == person}
                found += [turn in given for turn in wanted]
                rightly += [turn in wanted for turn in given - labelled.doubtful]
    print("Lasting facts that are in their person's profile:", harness.percent(found))
    print("Turns in a profile that are lasting facts of that person:", harness.percent(rightly))


if __name__ == "__main__":
    main()
