"""Each recogniser alone: its word errors, and the words that it invents on sounds.

deploy/run compile transcribe_bench
deploy/run python -m tests.eval.recognizers [--every N]
"""

from tests.eval import harness
from tests.eval.transcripts import transcribe, utterances, word_error_rate

SPEECH = ("read-clean", "read-other", "accented")


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    sets = {
        corpus: utterances(options.data, corpus)[:: options.every] for corpus in (*SPEECH, "sounds")
    }
    for which in "first", "second":
        for corpus, clips in sets.items():
            texts = [heard.text for heard in transcribe(options.models, which, clips)]
            if corpus in SPEECH:
                figure = f"word errors {word_error_rate(clips, texts):.1f}%"
            else:
                figure = f"words in {harness.percent(map(bool, texts))}"
            print(f"{which} recogniser, {corpus} ({len(clips)} clips): {figure}", flush=True)


if __name__ == "__main__":
    main()
