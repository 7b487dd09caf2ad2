# shellcheck shell=bash
# Runs the tests.
: "${root:?}"

# Runs every GoogleTest program of the build folder $1; further arguments go to ctest.
run_ctest() {
  local folder=$1
  shift
  start_postgres
  with_toolchain ctest --test-dir "$folder" --output-on-failure --no-tests=error "$@"
}

run_test() {
  run_test_models
  link_ffmpeg
  say "Compiling"
  run_compile
  say "Testing"
  run_ctest build --parallel "$(nproc)"
  run_python -m pytest --quiet tests --ignore tests/client/python --ignore tests/promises --ignore tests/cluster/long
  run_test_sdk
  run_web_tests
  test_promises
}

# Builds the daemon and the tests that follow in build/$1, under the sanitizers $2. Runs those tests,
# and then the end-to-end tests against that daemon.
test_sanitized() {
  local folder=build/$1 sanitizers=$2
  shift 2
  configure "$folder" -DEARWITNESS_SANITIZE="$sanitizers"
  compile_in "$folder" earwitnessd "${@/%/_test}"
  run_compile e2e_test
  run_ctest "$folder" --parallel "$(nproc)" --tests-regex "^($(IFS='|' && echo "$*"))\$"
  E2E_DAEMON=$root/$folder/bin/earwitnessd run_ctest build --tests-regex '^e2e$'
}

test_address() {
  # Containers also pass through the libraries, which are not instrumented.
  export ASAN_OPTIONS=detect_container_overflow=0 UBSAN_OPTIONS=print_stacktrace=1
  export LSAN_OPTIONS=suppressions=$root/tests/support/known_leaks.txt:print_suppressions=0
  test_sanitized asan address,undefined storage audio sounds delivery speakers ingest english \
    planner recall spaces rpc client cli
  EARWITNESS_FUZZ_FACTOR=20 GTEST_FILTER='*.Fuzzed*' \
    run_ctest build/asan --parallel "$(nproc)" --tests-regex '^(audio|planner|english|recall|client|cli)$'
}

test_threads() {
  export TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1"
  TSAN_OPTIONS+=" suppressions=$root/tests/support/known_races.txt"
  test_sanitized tsan thread storage rpc
}

test_long_runs() {
  run_compile
  GTEST_ALSO_RUN_DISABLED_TESTS=1 GTEST_FILTER='*DISABLED_Long*' run_ctest build --timeout 7200
}

# The path to an operator's LLM, with a small model in Ollama.
test_llm() {
  local ollama
  ollama=$(environment ollama)
  run_compile earwitnessd earwitness
  PATH=$ollama/bin:$PATH run_python -m pytest --quiet --capture=no tests/server/llm/real_model.py
  PATH=$ollama/bin:$PATH run_python -m tests.eval.llm_delivery
}

# Takes the parts to run: runs, address, fuzz, threads, llm, cluster, packages and hosts. By default, all of them.
run_test_long() {
  local part parts=("$@")
  (($#)) || parts=(runs address fuzz threads llm cluster packages hosts)
  run_test_models
  link_ffmpeg
  for part in "${parts[@]}"; do
    case $part in
      runs) test_long_runs ;;
      address) test_address ;;
      fuzz) test_fuzz ;;
      threads) test_threads ;;
      llm) test_llm ;;
      cluster) test_cluster ;;
      packages)
        tests/client/cpp/installed_library.sh
        run_package_tests
        ;;
      hosts) test_hosts ;;
      *) die "test-long has the parts runs, address, fuzz, threads, llm, cluster, packages and hosts, not '$part'" ;;
    esac
  done
}
