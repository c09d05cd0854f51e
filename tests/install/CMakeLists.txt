# A user's project. It finds an installed copy, or fetches the repository that FETCH_FROM names.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

if(FETCH_FROM)
  include(FetchContent)
  FetchContent_Declare(lanefuse GIT_REPOSITORY ${FETCH_FROM} GIT_TAG HEAD)
  FetchContent_MakeAvailable(lanefuse)

  get_property(folders DIRECTORY ${lanefuse_SOURCE_DIR} PROPERTY SUBDIRECTORIES)
  if(NOT folders STREQUAL ${lanefuse_SOURCE_DIR}/src)
    message(FATAL_ERROR "More than the library is built: ${folders}")
  endif()
else()
  find_package(lanefuse REQUIRED)
endif()

add_executable(user user.cpp)
target_link_libraries(user PRIVATE lanefuse::lanefuse)
file(GENERATE OUTPUT options.txt CONTENT
  "$<TARGET_PROPERTY:user,COMPILE_OPTIONS>$<TARGET_PROPERTY:user,COMPILE_DEFINITIONS>$<TARGET_PROPERTY:user,LINK_OPTIONS>")
