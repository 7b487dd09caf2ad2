earwitness_library(speech_models PUBLIC earwitness_model_runtime
                   PRIVATE ZLIB::ZLIB PkgConfig::libutf8proc)
