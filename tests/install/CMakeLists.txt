# A user's project, which check.cmake builds against an installed copy.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(lanefuse REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user PRIVATE lanefuse::lanefuse)
