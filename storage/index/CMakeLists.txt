earwitness_library(index PUBLIC earwitness_base earwitness_stored
                   PRIVATE faiss gomp PkgConfig::libutf8proc)
# GCC vectorises the int8 loops only at -O3.
set_source_files_properties(embedding.cc vector_index.cc PROPERTIES COMPILE_OPTIONS -O3)
