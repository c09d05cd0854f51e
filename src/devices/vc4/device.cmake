# Only this level unrolls the emulator's loops over lanes, once they are vectorised. GCC 12 for
# Arm crashes on a header that was precompiled at another.
file(GLOB emulator_sources ${CMAKE_CURRENT_LIST_DIR}/sim/*.cpp)
set_source_files_properties(${emulator_sources} PROPERTIES
  COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_PRECOMPILE_HEADERS ON)
