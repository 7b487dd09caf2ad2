earwitness_library(postgres PUBLIC earwitness_db PRIVATE PkgConfig::libpq)
# It waits on the network, and does little itself.
target_compile_options(earwitness_postgres PRIVATE -O1)
