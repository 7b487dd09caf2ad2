# shellcheck shell=bash
# Runs the linters, with warnings as errors.

# Runs a command on the files of `lint_files` that match the pattern $1, if there are any.
lint_matching() {
  local pattern=$1
  shift
  printf '%s\n' "${lint_files[@]}" | { grep -E "$pattern" || true; } | xargs -r -d '\n' "$@"
}

# Prints the unit that compiles each .cc file of `lint_files`: most are compiled with their folder.
tidy_units() {
  local file units
  mapfile -t units < <(sed -n 's|^ *"file": "\(.*/Unity/.*\)",$|\1|p' build/compile_commands.json)
  while read -r file; do
    grep -lF "\"$(realpath --relative-to=. "$file")\"" "${units[@]}" || echo "$file"
  done < <(lint_matching '\.cc$' printf '%s\n')
}

# clang-tidy reads GCC's compile commands, so it must be shown GCC's headers. It gets the libraries'
# precompiled, which makes it five times as fast.
tidy() {
  local tools=$1 compiler folder flags=(-nostdlibinc -Wno-error) header=build/libraries.pch
  compiler=$(environment)/bin/g++
  while read -r folder; do
    flags+=("-idirafter$folder")
  done < <("$compiler" -xc++ -E -v /dev/null 2>&1 | grep -E '^ /[^ ]*$' | grep -vE '/[0-9.]+/include(-fixed)?$')
  flags+=(-std=gnu++20 -O2 -fPIC -DNDEBUG -DPROTOBUF_USE_DLLS -DGTEST_LINKED_AS_SHARED_LIBRARY=1)
  run_compile generated_sources
  "$tools/clang-22" --no-default-config --driver-mode=g++ --target="$("$compiler" -dumpmachine)" \
    "${flags[@]}" -w -fpch-instantiate-templates -x c++-header deploy/lib/precompiled/libraries.h -o $header
  # One unit asks for a processor feature that the header was made without, and does not depend on.
  flags+=(-include-pch "$PWD/$header" -Xclang -fno-validate-pch "-I$PWD/build/installed")
  tidy_units | sort -u | xargs -r -d '\n' -n1 -P "$(nproc)" \
    "$tools/clang-tidy" -p build --quiet "${flags[@]/#/--extra-arg=}"
}

run_lint() {
  local tools lint_files=("$@")
  tools=$(environment lint)/bin
  ((${#lint_files[@]})) || mapfile -t lint_files < <(git ls-files)

  say "Checking formats, protos, scripts and Python"
  lint_matching '\.(cc|h)$' "$tools/clang-format" --dry-run --Werror
  lint_matching '\.sh$|^deploy/run$|^\.ci/run$' "$tools/shellcheck" --external-sources
  lint_matching '^\.github/workflows/' env PATH="$tools:$PATH" actionlint
  "$tools/buf" lint
  "$tools/buf" format --diff --exit-code
  local python typed
  python=$(environment test)/bin
  lint_matching '\.py$' "$python/ruff" check --quiet --force-exclude
  lint_matching '\.py$' "$python/ruff" format --check --quiet --force-exclude
  # The SDK has an environment of its own, and is checked with its tests.
  mapfile -t typed < <(lint_matching '\.py$' printf '%s\n' | grep -vE '^client/python/|/(test_[^/]*|conftest)\.py$' || true)
  ((${#typed[@]} == 0)) || run_python -m mypy "${typed[@]}"

  [[ ! "${lint_files[*]} " =~ \.(tsx?|css|json|proto)\  ]] || lint_web

  if [[ "${lint_files[*]} " == *".cc "* ]]; then
    say "Running clang-tidy"
    tidy "$tools"
  fi
}
