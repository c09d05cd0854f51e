find_package(nlohmann_json QUIET)
if(NOT nlohmann_json_FOUND)
  lanefuse_missing("The benchmarks need nlohmann's JSON" nlohmann-json3-dev LANEFUSE_PROGRAMS=OFF)
endif()

add_library(bench_common STATIC expressions.cpp timing.cpp)
target_include_directories(bench_common PUBLIC .)
target_link_libraries(bench_common PUBLIC lanefuse::lanefuse CLI11::CLI11 fmt::fmt)

foreach(program widths planning scans lenet vc4 files)
  add_executable(bench_${program} ${program}.cpp)
  target_link_libraries(bench_${program} PRIVATE bench_common)
endforeach()
target_link_libraries(bench_lenet PRIVATE lenet_model)

add_executable(bench_histograms histograms/main.cpp histograms/measure.cpp histograms/reference.cpp)
target_link_libraries(bench_histograms PRIVATE
  bench_common nlohmann_json::nlohmann_json Threads::Threads)

if(TARGET opencl_host)
  add_executable(bench_opencl opencl/main.cpp opencl/contender.cpp opencl/workloads.cpp)
  target_link_libraries(bench_opencl PRIVATE lanefuse::lanefuse fmt::fmt opencl_host)
  target_compile_definitions(bench_opencl PRIVATE
    LANEFUSE_BENCH_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/opencl/kernels")
endif()

# CUB is slow to compile, so only these two targets ask for it.
add_custom_target(bench_histogram_programs DEPENDS bench_histograms)
add_custom_target(bench_scan_programs DEPENDS bench_scans)

function(add_cub_program name wanted_by source)
  # Where there is no GPU to ask, the program is for an H100.
  set(architecture $<IF:$<BOOL:${LANEFUSE_NVIDIA_SMI}>,native,sm_90>)
  set(program ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name})
  add_custom_command(OUTPUT ${program}
    COMMAND ${LANEFUSE_NVCC} -std=c++17 -O3 -arch=${architecture} -o ${program}
      ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source} ${ARGN})
  add_custom_target(${name} DEPENDS ${program})
  add_dependencies(${wanted_by} ${name})
endfunction()

find_program(LANEFUSE_NVCC nvcc HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
if(LANEFUSE_NVCC AND LANEFUSE_CUDA)
  find_program(LANEFUSE_NVIDIA_SMI nvidia-smi)
  add_cub_program(bench_histograms_cub bench_histogram_programs histograms/cub.cu histograms/case.hpp)
  add_cub_program(bench_scans_cub bench_scan_programs scans_cub.cu)
endif()
