# shellcheck shell=bash
# Compiles the C++ tree with the pinned toolchain.
: "${root:?}" "${cache:?}"

# Runs a command with the build environment's tools first on the path.
with_toolchain() {
  local prefix
  prefix=$(environment)
  PATH=$prefix/bin:$PATH CMAKE_PREFIX_PATH=$prefix CCACHE_DIR=$cache/ccache CCACHE_BASEDIR=$root \
    CCACHE_NOHASHDIR=1 CCACHE_DEPEND=1 CCACHE_PREFIX=$root/deploy/lib/precompiled/compile.sh \
    PRECOMPILED_DIR=$cache/precompiled "$@"
}

# Configures the build folder $1, with any further CMake arguments, unless that is done.
configure() {
  local folder=$1 prefix
  shift
  prefix=$(environment)
  if [[ ! -e $folder/build.ninja ]] || ! grep -qF "$prefix/" "$folder/CMakeCache.txt"; then
    with_toolchain cmake --fresh --log-level=WARNING -S . -B "$folder" -G Ninja \
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_LINKER_TYPE=MOLD \
      -DCMAKE_CXX_COMPILER="$prefix/bin/g++" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "$@"
  fi
}

# Compiles the targets that follow the build folder $1, or all of them.
compile_in() {
  local folder=$1
  shift
  with_toolchain cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    --target "${@:-all}"
}

run_compile() {
  run_page
  configure build
  compile_in build "$@"
}

# Links the pinned FFmpeg into build/libexec, where the command looks before it tries the PATH.
link_ffmpeg() {
  local prefix
  prefix=$(environment ffmpeg)
  mkdir -p build/libexec
  ln -sf "$prefix"/bin/{ffmpeg,ffprobe} build/libexec
}

run_build() {
  build_user_pack "$@"
  link_ffmpeg
  say "Compiling"
  run_compile earwitnessd earwitness
}
