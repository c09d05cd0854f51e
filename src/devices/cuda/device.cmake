# The driver and NVRTC are opened at run time, so there is nothing to find or link.
file(GLOB cuda_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(lanefuse_objects PRIVATE ${cuda_sources})
