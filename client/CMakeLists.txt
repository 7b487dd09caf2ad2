earwitness_library(client PUBLIC earwitness_base earwitness_proto
                   PRIVATE earwitness_stubs absl::cleanup PkgConfig::opus PkgConfig::ogg
                           PkgConfig::sndfile PkgConfig::soxr PkgConfig::libsodium)
add_subdirectory(cli)
