"""arecord -q -d 10 -t raw -f S16_LE -r 16000 | python microphone.py QUESTION"""

import sys

import earwitness

with earwitness.Client() as memory:
    with memory.listen(sample_rate=16000, device="desk") as stream:
        while samples := sys.stdin.buffer.read(3200):
            stream.write(samples)
    print(memory.ask(sys.argv[1]).text)
