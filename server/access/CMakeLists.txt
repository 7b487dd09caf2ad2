earwitness_library(access PUBLIC earwitness_speakers PRIVATE PkgConfig::libsodium)
