# LLVM's package accepts a request for 19.1 but not for 19.
find_package(LLVM 19.1 CONFIG QUIET HINTS /usr/lib/llvm-19)
find_library(LANEFUSE_SLEEF NAMES libsleef.so.3)
if(NOT LLVM_FOUND OR NOT LANEFUSE_SLEEF)
  lanefuse_missing("The cpu device needs LLVM 19 and SLEEF 3" "llvm-19-dev libsleef-dev"
    LANEFUSE_CPU=OFF)
  return()
endif()

target_link_libraries(lanefuse_objects PUBLIC LLVM)

# Only these files see LLVM's headers. Under AddressSanitizer those would lay out their allocators
# differently from the installed library.
file(GLOB llvm_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/llvm_*.cpp)
set(llvm_options -U__SANITIZE_ADDRESS__ -O1)
foreach(directory IN LISTS LLVM_INCLUDE_DIRS)
  list(APPEND llvm_options -isystem${directory})
endforeach()
set(llvm_definitions LANEFUSE_SLEEF="${LANEFUSE_SLEEF}")
foreach(family X86 AArch64)
  if(family IN_LIST LLVM_TARGETS_TO_BUILD)
    string(TOUPPER LANEFUSE_LLVM_${family} definition)
    list(APPEND llvm_definitions ${definition})
  endif()
endforeach()
set_source_files_properties(${llvm_sources} PROPERTIES
  COMPILE_OPTIONS "${llvm_options}"
  COMPILE_DEFINITIONS "${llvm_definitions}"
  SKIP_PRECOMPILE_HEADERS ON)
