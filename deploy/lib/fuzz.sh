# shellcheck shell=bash
# Fuzzes the project's own audio parsers with libFuzzer, under the address and undefined-behaviour
# sanitizers.
: "${root:?}"

# Builds build/fuzz/bin/audio_fuzzer with the linters' Clang, which GCC's libraries suit.
build_fuzzer() {
  local prefix target clang libraries
  prefix=$(environment)
  target=$("$prefix/bin/g++" -dumpmachine)
  # Abseil's and protobuf's headers would change layout if they saw the sanitizer.
  clang=("$(environment lint)/bin/clang-22" --no-default-config --driver-mode=g++ "--target=$target"
    "--gcc-toolchain=$prefix" "--sysroot=$prefix/$target/sysroot" "-fsanitize=fuzzer,address,undefined"
    -fno-sanitize=vptr -fno-sanitize-recover=all -U__SANITIZE_ADDRESS__ '-D__has_feature(x)=0' -w -O1 -g1
    -std=gnu++20 -DNDEBUG -DPROTOBUF_USE_DLLS -I. -Ibuild/generated -isystem "$prefix/include")
  mkdir -p build/fuzz/bin
  printf '#include "%s"\n' server/audio/*.cc >build/fuzz/daemon.cc
  printf '#include "%s"\n' client/cpp/{audio_*,*_reader,container_splitter,digest,file_bytes,opus_encoder}.cc \
    >build/fuzz/client.cc
  read -ra libraries < <(with_toolchain pkg-config --cflags --libs protobuf opus ogg sndfile libmpg123 soxr libsodium)
  "${clang[@]}" build/fuzz/{daemon,client}.cc tests/fuzz/audio_fuzzer.cc build/proto/libearwitness_proto.a \
    "${libraries[@]}" "--ld-path=$prefix/bin/mold" "-Wl,-rpath,$prefix/lib" -o build/fuzz/bin/audio_fuzzer
}

# Writes a very short recording of each kind into the folder $1.
make_fuzz_seeds() {
  local kind arguments=() options
  for kind in 'mono.opus' 'stereo.opus -ac 2 -page_duration 20000' 'surround.opus -ac 6 -b:a 48k' \
    'sized.webm' 'live.webm -ac 2 -live 1 -cluster_time_limit 20' 'vorbis.ogg' 'plain.mp3' 'plain.wav' \
    'long.wav -rf64 always -ac 2 -c:a pcm_u8' 'plain.aiff' 'plain.flac' 'plain.m4a' 'plain.aac'; do
    read -ra options <<<"$kind"
    arguments+=(-t 0.07 -ar 8000 -metadata creation_time=2026-03-21T18:30:00Z "${options[@]:1}" "$1/${options[0]}")
  done
  build/libexec/ffmpeg -v error -y -ss 1 -i tests/fixtures/ada-1.opus "${arguments[@]}"
  for kind in mono.opus sized.webm plain.mp3 plain.wav; do cat "$1/$kind" "$1/$kind" >"$1/joined-$kind"; done
}

# Runs for $EARWITNESS_FUZZ_SECONDS. The inputs that it keeps are the start of the next run, and one
# that fails is written to build/fuzz.
run_fuzzer() {
  mkdir -p build/fuzz/inputs
  make_fuzz_seeds build/fuzz/inputs
  # With no PATH it starts no FFmpeg. Containers also pass through libraries that are not instrumented.
  PATH=/nonexistent ASAN_OPTIONS=detect_container_overflow=0 \
    LSAN_OPTIONS=suppressions=$root/tests/support/known_leaks.txt:print_suppressions=0 \
    build/fuzz/bin/audio_fuzzer build/fuzz/inputs \
    -max_total_time="${EARWITNESS_FUZZ_SECONDS:-300}" -max_len=4096 -timeout=20 -use_value_profile=1 \
    -artifact_prefix=build/fuzz/ -verbosity=0 -print_funcs=0 -print_final_stats=1
}

test_fuzz() {
  run_compile earwitness_proto
  build_fuzzer
  run_fuzzer
}
