earwitness_library(audio PUBLIC earwitness_base earwitness_proto
                   PRIVATE PkgConfig::opus PkgConfig::ogg PkgConfig::soxr PkgConfig::sndfile)
