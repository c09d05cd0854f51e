# The tests link these objects directly, to reach what the shared library hides.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp templates/*/*.cpp)
list(FILTER sources EXCLUDE REGEX /src/clc/[^/]*$)
if(NOT ZLIB_FOUND)
  list(FILTER sources EXCLUDE REGEX /src/io/zip_[^/]*$)
endif()
add_library(lanefuse_objects OBJECT ${sources})
target_include_directories(lanefuse_objects PUBLIC ${PROJECT_SOURCE_DIR}/include .)
target_link_libraries(lanefuse_objects PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_precompile_headers(lanefuse_objects PRIVATE ${LANEFUSE_COMMON_HEADERS})
target_compile_definitions(lanefuse_objects PUBLIC
  LANEFUSE_VERSION="${PROJECT_VERSION}"
  LANEFUSE_HAS_CLANG=$<BOOL:${LANEFUSE_CLANG}>)

set_source_files_properties(io/png.cpp PROPERTIES
  COMPILE_DEFINITIONS ${png_definition} SKIP_PRECOMPILE_HEADERS ON)
if(PNG_FOUND)
  target_link_libraries(lanefuse_objects PUBLIC PNG::PNG)
endif()

set_source_files_properties(io/gzip.cpp io/npz.cpp PROPERTIES
  COMPILE_DEFINITIONS ${zlib_definition} SKIP_PRECOMPILE_HEADERS ON)
if(ZLIB_FOUND)
  target_link_libraries(lanefuse_objects PUBLIC ZLIB::ZLIB)
endif()

if(LANEFUSE_CLANG)
  include(clc/clang.cmake)
else()
  target_sources(lanefuse_objects PRIVATE clc/without_clang.cpp)
endif()

# Fastest first.
set(device_includes "")
set(device_kinds "")
lanefuse_device(cuda NEEDS "nothing at build time")
lanefuse_device(opencl NEEDS "the Khronos headers")
lanefuse_device(cpu NEEDS "LLVM 19 and SLEEF")
lanefuse_device(vc4)
lanefuse_device(check)
configure_file(runtime/kinds.cpp.in generated/kinds.cpp @ONLY)
target_sources(lanefuse_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated/kinds.cpp)

add_library(lanefuse SHARED)
add_library(lanefuse::lanefuse ALIAS lanefuse)
target_link_libraries(lanefuse PRIVATE lanefuse_objects)
# It is never unloaded, since its threads and devices live as long as the process.
target_link_options(lanefuse PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
set_property(TARGET lanefuse PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_features(lanefuse PUBLIC cxx_std_20)
target_include_directories(lanefuse PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(lanefuse PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT PROJECT_IS_TOP_LEVEL)
  # As after an installation, the parent's warnings do not apply to the headers.
  set_target_properties(lanefuse PROPERTIES SYSTEM ON)
endif()
