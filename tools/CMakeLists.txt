if(NOT CLI11_FOUND)
  lanefuse_require_in_wheel(CLI11 "The lanefuse command needs CLI11" libcli11-dev)
  if(LANEFUSE_PROGRAMS)
    lanefuse_missing("The programs need CLI11" libcli11-dev LANEFUSE_PROGRAMS=OFF)
  endif()
  return()
endif()

# Optimising CLI11 would double the time to build it, and gain nothing.
set_source_files_properties(command/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

file(GLOB command_sources CONFIGURE_DEPENDS command/*.cpp)
add_executable(lanefuse_command ${command_sources})
target_link_libraries(lanefuse_command PRIVATE lanefuse::lanefuse fmt::fmt CLI11::CLI11)
target_compile_definitions(lanefuse_command PRIVATE LANEFUSE_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(lanefuse_command PROPERTIES
  OUTPUT_NAME lanefuse INSTALL_RPATH $ORIGIN/${to_library} INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS lanefuse_command)
if(NOT LANEFUSE_PROGRAMS)
  return()
endif()

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_library(opencl_host STATIC opencl_host/opencl_host.cpp)
  target_include_directories(opencl_host PUBLIC opencl_host)
  target_link_libraries(opencl_host PRIVATE OpenCL::OpenCL)
endif()

file(GLOB piglit_sources CONFIGURE_DEPENDS piglit/*.cpp)
add_executable(piglit_runner ${piglit_sources})
target_compile_options(piglit_runner PRIVATE -O0)
target_compile_definitions(piglit_runner PRIVATE LANEFUSE_HAS_OPENCL_HOST=$<BOOL:${OpenCL_FOUND}>)
target_link_libraries(piglit_runner PRIVATE
  lanefuse::lanefuse fmt::fmt CLI11::CLI11 $<TARGET_NAME_IF_EXISTS:opencl_host>)
