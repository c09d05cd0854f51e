find_package(LLVM 19.1 CONFIG QUIET HINTS /usr/lib/llvm-19)
find_path(LANEFUSE_CLANG_HEADERS clang/AST/Expr.h HINTS ${LLVM_INCLUDE_DIRS})
find_file(LANEFUSE_OPENCL_BASE_HEADER opencl-c-base.h HINTS ${LLVM_LIBRARY_DIR}/clang/19/include)
if(NOT LLVM_FOUND OR NOT LANEFUSE_CLANG_HEADERS OR NOT LANEFUSE_OPENCL_BASE_HEADER)
  lanefuse_missing("Reading OpenCL C needs Clang 19's libraries" "libclang-19-dev llvm-19-dev"
    LANEFUSE_CLANG=OFF)
  return()
endif()

file(READ ${LANEFUSE_OPENCL_BASE_HEADER} base_header)
file(CONFIGURE OUTPUT generated/opencl_base_header.inc CONTENT "R\"header(@base_header@)header\"" @ONLY)

# Only these files see Clang's headers, which take longer to read than they do to compile, so they
# are built as one. Under AddressSanitizer the headers would lay out their allocators differently
# from the installed libraries.
file(GLOB clang_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/clang/*.cpp)
add_library(lanefuse_clang OBJECT ${clang_sources})
set_target_properties(lanefuse_clang PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(lanefuse_clang PRIVATE ${PROJECT_SOURCE_DIR}/include .)
target_include_directories(lanefuse_clang SYSTEM PRIVATE
  ${LLVM_INCLUDE_DIRS} ${LANEFUSE_CLANG_HEADERS} ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_compile_options(lanefuse_clang PRIVATE -U__SANITIZE_ADDRESS__ -O1 -Wno-nonnull)
target_link_libraries(lanefuse_clang PRIVATE fmt::fmt)

file(GLOB portable_sources CONFIGURE_DEPENDS
  ${CMAKE_CURRENT_LIST_DIR}/*.cpp ${CMAKE_CURRENT_LIST_DIR}/builtins/*.cpp)
list(FILTER portable_sources EXCLUDE REGEX without_clang)
target_sources(lanefuse_objects PRIVATE ${portable_sources} INTERFACE $<TARGET_OBJECTS:lanefuse_clang>)

# Static and hidden: the symbols of libclang-cpp have no versions, so they would clash with the
# Clang that an OpenCL driver brings into the process.
foreach(part Frontend Driver Serialization Parse Sema APINotes Analysis Edit ASTMatchers AST Lex Basic Support)
  target_link_libraries(lanefuse_objects PUBLIC ${LLVM_LIBRARY_DIR}/libclang${part}.a)
endforeach()
target_link_libraries(lanefuse_objects PUBLIC LLVM)
target_link_options(lanefuse_objects INTERFACE LINKER:--exclude-libs,ALL LINKER:--gc-sections)
