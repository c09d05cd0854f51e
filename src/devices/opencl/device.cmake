# The loader is opened at run time, so there is nothing to link.
find_path(LANEFUSE_OPENCL_HEADERS CL/cl.h)
if(NOT LANEFUSE_OPENCL_HEADERS)
  message(FATAL_ERROR "The opencl device needs the Khronos headers (on Debian, opencl-c-headers). "
    "Install them, or configure with -DLANEFUSE_OPENCL=OFF.")
endif()

file(GLOB opencl_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(lanefuse_objects PRIVATE ${opencl_sources})
target_include_directories(lanefuse_objects SYSTEM PUBLIC ${LANEFUSE_OPENCL_HEADERS})
