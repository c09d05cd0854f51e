cmake_minimum_required(VERSION 3.25)
project(lanefuse VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Array expressions and kernels, fused and compiled at run time")

option(LANEFUSE_CPU "Build the cpu device (needs LLVM 19 and SLEEF)" ON)
option(LANEFUSE_CUDA "Build the cuda device (needs nothing at build time)" ON)
option(LANEFUSE_OPENCL "Build the opencl device (needs the Khronos headers)" ON)
option(LANEFUSE_CLANG "Read OpenCL C (needs Clang 19)" ON)
option(LANEFUSE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LANEFUSE_PROGRAMS "Build the lanefuse command, the examples and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(LANEFUSE_WERROR "Treat warnings as errors" OFF)
set(LANEFUSE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/BuildSettings.cmake)

find_package(fmt 9 REQUIRED)
find_package(Threads REQUIRED)
find_package(PNG 1.6)
set(png_definition LANEFUSE_HAS_PNG=$<BOOL:${PNG_FOUND}>)

add_subdirectory(src)
include(cmake/Install.cmake)

if(LANEFUSE_PROGRAMS)
  add_subdirectory(tools)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
if(LANEFUSE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
