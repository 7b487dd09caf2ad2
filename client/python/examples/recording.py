"""python recording.py FILE QUESTION"""

import sys

import earwitness

with earwitness.Client() as memory:
    for record in memory.ingest(sys.argv[1]):
        print(record.speaker.name or "someone", "said:", record.text)
    print(memory.ask(sys.argv[2]).text)
