file(GLOB_RECURSE vc4_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
target_sources(lanefuse_objects PRIVATE ${vc4_sources})
