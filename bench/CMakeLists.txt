find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(bench_runner runner.cpp expressions.cpp)
target_link_libraries(bench_runner PRIVATE lanefuse::lanefuse CLI11::CLI11 nlohmann_json::nlohmann_json)
