earwitness_library(speakers PUBLIC earwitness_models earwitness_proto earwitness_storage
                   PRIVATE PkgConfig::libutf8proc)
