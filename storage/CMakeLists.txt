add_subdirectory(proto)
add_subdirectory(db)
add_subdirectory(index)
add_subdirectory(postgres)
earwitness_library(storage PUBLIC earwitness_db earwitness_index
                   PRIVATE earwitness_postgres PkgConfig::libsodium)
earwitness_sources(earwitness_storage cluster)
