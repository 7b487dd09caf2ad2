#!/usr/bin/env bash
# Installs the client library, moves it, builds client/cpp/example against it outside the tree, and runs
# that against the daemon. It needs the programs and the test pack to be built.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/earwitness
export root cache
cd "$root"
source deploy/lib/environment.sh
source deploy/lib/build.sh

scratch=$(mktemp -d)
address=unix:$scratch/socket
build/bin/earwitnessd --data-dir "$scratch/data" --listen "$address" \
  --models-dir build/test-models 2>"$scratch/log" &
daemon=$!
trap 'kill "$daemon" && wait "$daemon"; rm -rf "$scratch"' EXIT

with_toolchain cmake --install build --component client --prefix "$scratch/installed" >/dev/null
mv "$scratch/installed" "$scratch/moved"
if grep -rF "$root" "$scratch/moved/lib/cmake"; then die "the package points into the checkout"; fi
cp -r client/cpp/example "$scratch/example"
with_toolchain cmake --log-level=WARNING -G Ninja -S "$scratch/example" -B "$scratch/build" \
  -DCMAKE_PREFIX_PATH="$scratch/moved" -DCMAKE_CXX_COMPILER="$(environment)/bin/g++"
with_toolchain cmake --build "$scratch/build"

build/bin/earwitness --server "$address" status --wait 2m >/dev/null
"$scratch/build/remember" "$address" tests/fixtures/ada-1.opus "Where is the canoe stored?" |
  tee "$scratch/output"
grep -q '^Answer: .*garage' "$scratch/output" || die "the example gave the wrong answer"
