# Compiler settings shared by every target of this project.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()

  find_program(LANEFUSE_CCACHE ccache)
  if(LANEFUSE_CCACHE)
    # ccache refuses precompiled headers without this sloppiness.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros
      CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${LANEFUSE_CCACHE})
  endif()

  find_program(LANEFUSE_MOLD mold)
  if(LANEFUSE_MOLD AND NOT CMAKE_CROSSCOMPILING)
    add_link_options(-fuse-ld=mold)
  endif()
endif()

# Contraction is off so that folding and the check device round as the IR says.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off)
if(LANEFUSE_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 and 13 raise these falsely inside std::string, std::vector and fmt.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds
    -Wno-stringop-overflow -Wno-stringop-overread -Wno-psabi
    $<$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,13>:-Wno-dangling-reference>)
endif()

if(LANEFUSE_SANITIZE)
  add_compile_options(-fsanitize=${LANEFUSE_SANITIZE} -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LANEFUSE_SANITIZE})
endif()

set(LANEFUSE_COMMON_HEADERS <algorithm> <array> <functional> <map> <memory> <mutex> <optional>
  <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)
