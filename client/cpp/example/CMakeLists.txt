# A project of its own, which builds against the installed library.
cmake_minimum_required(VERSION 3.25)
project(remember LANGUAGES CXX)

find_package(earwitness 0.1 CONFIG REQUIRED)
add_executable(remember remember.cc)
target_link_libraries(remember PRIVATE earwitness::client)
