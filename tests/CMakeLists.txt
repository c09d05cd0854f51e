find_package(GTest QUIET)
if(NOT TARGET GTest::gmock)
  lanefuse_missing("The tests need GoogleTest" "libgtest-dev libgmock-dev" LANEFUSE_TESTS=OFF)
  return()
endif()

# Tests spend their time in generated code, so optimising them would only slow the build.
add_compile_options(-O0)

file(GLOB harness_sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(test_harness OBJECT ${harness_sources})
target_include_directories(test_harness PUBLIC .)
target_link_libraries(test_harness PUBLIC lanefuse_objects GTest::gtest GTest::gmock)
target_compile_definitions(test_harness PUBLIC LANEFUSE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  ${png_definition} ${zlib_definition})
target_precompile_headers(test_harness PRIVATE ${LANEFUSE_COMMON_HEADERS}
  <gtest/gtest.h> <gmock/gmock.h>)

if(LANEFUSE_OPENCL)
  add_subdirectory(icd)
endif()

# One program for each folder that holds a *_test.cpp: tests/devices/cpu becomes test_devices_cpu.
file(GLOB_RECURSE test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *_test.cpp)
list(TRANSFORM test_files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
get_property(left_out GLOBAL PROPERTY LANEFUSE_FOLDERS_LEFT_OUT)
foreach(folder IN LISTS left_out)
  list(FILTER folders EXCLUDE REGEX "^${folder}(/|$)")
endforeach()
if(NOT LANEFUSE_CLANG)
  list(REMOVE_ITEM folders clc)
endif()
if(NOT LANEFUSE_PROGRAMS)
  list(REMOVE_ITEM folders examples tools)
endif()

foreach(folder IN LISTS folders)
  string(REPLACE "/" "_" name test_${folder})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE test_harness lanefuse_objects
    $<TARGET_NAME_IF_EXISTS:test_icd>)
  target_precompile_headers(${name} REUSE_FROM test_harness)
  target_compile_options(${name} PRIVATE -fPIC)
  set_target_properties(${name} PROPERTIES
    POSITION_INDEPENDENT_CODE OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${folder} COMMAND ${name} --gtest_brief=1 --gtest_filter=-*/opencl)
endforeach()

# A process has one set of OpenCL drivers, so each gets the device-generic tests in a run of its own.
if(LANEFUSE_OPENCL)
  foreach(driver system old oclgrind)
    add_test(NAME opencl/${driver} COMMAND ${PROJECT_SOURCE_DIR}/scripts/run-opencl-tests
      ${PROJECT_BINARY_DIR} ${driver} --sample)
    set_tests_properties(opencl/${driver} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endif()

# Unlike the others, it sees only what a user does.
file(GLOB release_sources CONFIGURE_DEPENDS release/*.cpp)
add_executable(release_user ${release_sources})
target_link_libraries(release_user PRIVATE lanefuse::lanefuse GTest::gmock_main)
target_compile_definitions(release_user PRIVATE ${zlib_definition})
target_precompile_headers(release_user PRIVATE <gmock/gmock.h> <lanefuse/lanefuse.hpp>)
add_test(NAME release COMMAND release_user --gtest_brief=1)
set_tests_properties(release PROPERTIES
  ENVIRONMENT LANEFUSE_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/release-cache)
add_test(NAME release/exports COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM}
  -DLIBRARY=$<TARGET_FILE:lanefuse> -P ${CMAKE_CURRENT_SOURCE_DIR}/release/exports.cmake)

# Only the fuzz preset can link it.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/libfuzzer/main.cpp fuzz/targets.cpp harness/scratch.cpp)
target_include_directories(fuzzer PRIVATE .)
target_link_libraries(fuzzer PRIVATE lanefuse_objects -fsanitize=fuzzer)
set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

if(LANEFUSE_PROGRAMS)
  add_dependencies(test_examples logistic_regression l2_svm kmeans als equalise)
  if(ZLIB_FOUND)
    add_dependencies(test_examples lenet)
  endif()
  add_dependencies(test_tools lanefuse_command piglit_runner)
  foreach(test test_examples test_tools)
    target_compile_definitions(${test} PRIVATE LANEFUSE_PROGRAMS_DIR="$<TARGET_FILE_DIR:kmeans>")
  endforeach()
endif()

if(LANEFUSE_PROGRAMS AND LANEFUSE_CLANG)
  set(run_piglit ${PROJECT_SOURCE_DIR}/scripts/run-piglit $<TARGET_FILE:piglit_runner>)
  add_test(NAME piglit/check COMMAND ${run_piglit} --device check)
  set_tests_properties(piglit/check PROPERTIES SKIP_RETURN_CODE 77)
  if(LANEFUSE_CPU)
    add_test(NAME piglit/cpu COMMAND ${run_piglit} --device cpu --every 9)
    set_tests_properties(piglit/cpu PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endif()

# The C++ examples of the README and the docs, which python/test_manual.py runs.
if(TARGET lanefuse_python AND LANEFUSE_PROGRAMS AND LANEFUSE_CPU AND LANEFUSE_CLANG AND PNG_FOUND
    AND ZLIB_FOUND)
  file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/*.md)
  add_custom_command(OUTPUT manual_examples.cpp
    COMMAND ${Python_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/python/join_cpp_examples.py
      manual_examples.cpp
    DEPENDS ${pages} ${PROJECT_SOURCE_DIR}/README.md python/join_cpp_examples.py python/manual.py)
  add_executable(manual_examples ${CMAKE_CURRENT_BINARY_DIR}/manual_examples.cpp)
  target_link_libraries(manual_examples PRIVATE lanefuse::lanefuse)
  # An example may name a result just to show it.
  target_compile_options(manual_examples PRIVATE -Wno-unused-variable -Wno-unused-but-set-variable)
  set_target_properties(manual_examples PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()

if(TARGET lanefuse_python)
  add_test(NAME python COMMAND ${PROJECT_SOURCE_DIR}/scripts/run-python-tests ${Python_EXECUTABLE}
    ${PROJECT_BINARY_DIR})
  set_tests_properties(python PROPERTIES SKIP_RETURN_CODE 77 COST 1000)
endif()

get_property(device_options GLOBAL PROPERTY LANEFUSE_DEVICE_OPTIONS)
foreach(part ${device_options} LANEFUSE_CLANG)
  list(APPEND parts ${part}=$<BOOL:${${part}}>)
endforeach()

# ccache shares objects only between folders within the source, and without debugging information.
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${PROJECT_BINARY_DIR} is_within_source)
if(TARGET lanefuse_python AND LANEFUSE_PROGRAMS AND is_within_source
    AND CMAKE_BUILD_TYPE STREQUAL "Release")
  set(settings ${parts})
  foreach(name CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_CXX_FLAGS_RELEASE LANEFUSE_WERROR)
    list(APPEND settings "${name}=${${name}}")
  endforeach()
  foreach(package PNG ZLIB)
    list(APPEND settings CMAKE_DISABLE_FIND_PACKAGE_${package}=$<NOT:$<BOOL:${${package}_FOUND}>>)
  endforeach()
  add_test(NAME install/wheel COMMAND ${Python_EXECUTABLE}
    ${CMAKE_CURRENT_SOURCE_DIR}/install/check_wheel.py ${PROJECT_BINARY_DIR} ${settings})
  # Where no locale is set Python would set one, and ccache would then miss every object.
  set_tests_properties(install/wheel PROPERTIES
    SKIP_RETURN_CODE 77 ENVIRONMENT PYTHONCOERCECLOCALE=0)
endif()

if(NOT LANEFUSE_SANITIZE)
  add_test(NAME install/cmake COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
    -DDEVICE=$<IF:$<BOOL:${LANEFUSE_CPU}>,cpu,check> "-DPARTS=${parts}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/install/check.cmake)
  if(LANEFUSE_PROGRAMS)
    add_test(NAME install/missing COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
      "-DPARTS=${parts}" -P ${CMAKE_CURRENT_SOURCE_DIR}/install/check_missing.cmake)
  endif()
  # Never built here; it gives the linter a compile command.
  add_executable(install_user EXCLUDE_FROM_ALL install/user.cpp)
  target_link_libraries(install_user PRIVATE lanefuse::lanefuse)
endif()
