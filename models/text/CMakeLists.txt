earwitness_library(text_models PUBLIC earwitness_model_runtime
                   PRIVATE PkgConfig::libutf8proc PkgConfig::sentencepiece)
