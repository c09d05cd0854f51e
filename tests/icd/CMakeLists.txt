# An OpenCL driver for tests. OCL_ICD_VENDORS finds it through this folder's .icd file.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(test_icd SHARED ${sources})
target_include_directories(test_icd PRIVATE ..)
# The loader that comes with CUDA needs the final slash.
target_compile_definitions(test_icd PRIVATE LANEFUSE_ICD_VENDORS="${CMAKE_CURRENT_BINARY_DIR}/")
target_link_libraries(test_icd PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
set_target_properties(test_icd PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GENERATE OUTPUT lanefuse_test.icd CONTENT "$<TARGET_FILE:test_icd>\n")
