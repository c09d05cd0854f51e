find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(bench_common STATIC expressions.cpp timing.cpp)
target_link_libraries(bench_common PUBLIC lanefuse::lanefuse CLI11::CLI11 fmt::fmt)

add_executable(bench_runner runner.cpp)
target_link_libraries(bench_runner PRIVATE bench_common nlohmann_json::nlohmann_json)

foreach(program widths planning)
  add_executable(bench_${program} ${program}.cpp)
  target_link_libraries(bench_${program} PRIVATE bench_common)
endforeach()
