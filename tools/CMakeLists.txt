find_package(CLI11 REQUIRED)

# Their time goes to generated code, and optimising CLI11 would double the time to build them.
add_compile_options(-O0)

if(LANEFUSE_PROGRAMS)
  find_package(OpenCL QUIET)
  if(OpenCL_FOUND)
    add_library(opencl_host STATIC opencl_host/opencl_host.cpp)
    target_include_directories(opencl_host PUBLIC opencl_host)
    target_link_libraries(opencl_host PRIVATE OpenCL::OpenCL)
  endif()

  file(GLOB piglit_sources CONFIGURE_DEPENDS piglit/*.cpp)
  add_executable(piglit_runner ${piglit_sources})
  target_compile_definitions(piglit_runner PRIVATE LANEFUSE_HAS_OPENCL_HOST=$<BOOL:${OpenCL_FOUND}>)
  target_link_libraries(piglit_runner PRIVATE
    lanefuse::lanefuse fmt::fmt CLI11::CLI11 $<TARGET_NAME_IF_EXISTS:opencl_host>)
endif()
