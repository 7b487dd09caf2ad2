earwitness_library(speakers PUBLIC earwitness_delivery earwitness_voice_models earwitness_proto
                           earwitness_storage
                   PRIVATE PkgConfig::libutf8proc)
