#!/usr/bin/env bash
# Runs the compile command that it is given, with libraries.h precompiled if the file uses protobuf.
# ccache calls it after a miss, so the cache and compile_commands.json stay free of the header.
set -euo pipefail

[[ " $* " == *" -DPROTOBUF_USE_DLLS "* ]] || exec "$@"

# A precompiled header fits only the flags that it was made with.
command=("${@/#-fPIE/-fPIC}")
flags=()
level=
for word in "${command[@]}"; do
  case $word in
    -O0) level=-O0 ;;
    -O*) level=-O2 ;;
    -std=* | -fPIC | -f*sanitize=* | -g1 | -DNDEBUG | -DPROTOBUF_* | -DGTEST_* | -U*) flags+=("$word") ;;
  esac
done
source=$(dirname "$0")/libraries.h
key=$({ echo "$1 $level ${flags[*]}" && cat "$source"; } | sha256sum | cut -c1-10)
header=${PRECOMPILED_DIR:?}/$key/libraries.h
if [[ ! -e $header.gch ]]; then
  mkdir -p "$(dirname "$header")"
  (
    flock 9
    [[ ! -e $header.gch ]] || exit 0
    cp "$source" "$header"
    "$1" ${level:+"$level"} "${flags[@]}" -w -x c++-header "$header" -o "$header.part"
    mv "$header.part" "$header.gch"
  ) 9>"$header.lock"
fi
exec "${command[@]}" -include "$header"
