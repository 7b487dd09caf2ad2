earwitness_protos(stored ${CMAKE_CURRENT_SOURCE_DIR}/proto cpp earwitness/stored/stored.proto)
target_link_libraries(earwitness_stored PUBLIC protobuf::libprotobuf)

earwitness_library(storage PUBLIC earwitness_base earwitness_stored
                   PRIVATE RocksDB::rocksdb-shared faiss gomp PkgConfig::libsodium PkgConfig::libutf8proc)
# GCC vectorises the int8 loops only at -O3.
set_source_files_properties(embedding.cc vector_index.cc PROPERTIES COMPILE_OPTIONS -O3)
