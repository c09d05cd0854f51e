# Builds the sources under src/devices/FOLDER, with its device.cmake if it has one, and lists what it
# offers in src/runtime/kinds.cpp.in. NEEDS says what building it takes, and adds the option
# LANEFUSE_<FOLDER>, which leaves it out; C++ sees that as LANEFUSE_HAS_<FOLDER>.
function(lanefuse_device folder)
  cmake_parse_arguments(PARSE_ARGV 1 device "" NEEDS "")
  if(DEFINED device_NEEDS)
    string(TOUPPER ${folder} part)
    option(LANEFUSE_${part} "Build the ${folder} device (needs ${device_NEEDS})" ON)
    set_property(GLOBAL APPEND PROPERTY LANEFUSE_DEVICE_OPTIONS LANEFUSE_${part})
    target_compile_definitions(lanefuse_objects PUBLIC LANEFUSE_HAS_${part}=$<BOOL:${LANEFUSE_${part}}>)
    if(NOT LANEFUSE_${part})
      set_property(GLOBAL APPEND PROPERTY LANEFUSE_FOLDERS_LEFT_OUT devices/${folder})
      set(device_kinds "${device_kinds}backend::Kinds{{.name = \"${folder}\"}}, " PARENT_SCOPE)
      return()
    endif()
  endif()

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS devices/${folder}/*.cpp)
  target_sources(lanefuse_objects PRIVATE ${sources})
  include(${CMAKE_CURRENT_SOURCE_DIR}/devices/${folder}/device.cmake OPTIONAL)
  set(device_includes "${device_includes}#include \"devices/${folder}/open.hpp\"\n" PARENT_SCOPE)
  set(device_kinds "${device_kinds}${folder}::kinds(), " PARENT_SCOPE)
endfunction()
