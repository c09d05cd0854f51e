# The loader is opened at run time, so there is nothing to link.
find_path(LANEFUSE_OPENCL_HEADERS CL/cl.h)
if(NOT LANEFUSE_OPENCL_HEADERS)
  lanefuse_missing("The opencl device needs the Khronos headers" opencl-c-headers LANEFUSE_OPENCL=OFF)
  return()
endif()

target_include_directories(lanefuse_objects SYSTEM PUBLIC ${LANEFUSE_OPENCL_HEADERS})
