find_package(CLI11 REQUIRED)
find_package(ZLIB REQUIRED)

add_library(examples_common STATIC dataset.cpp linear_model.cpp classifier_program.cpp)
target_link_libraries(examples_common PUBLIC lanefuse::lanefuse fmt::fmt CLI11::CLI11)

foreach(program logistic_regression l2_svm kmeans als equalise)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE examples_common)
endforeach()

add_executable(demo demo.cpp fashion_mnist.cpp)
target_link_libraries(demo PRIVATE examples_common ZLIB::ZLIB)

# Their time goes to generated code, and optimising CLI11 would double the time to build them.
foreach(target examples_common kmeans als equalise)
  target_compile_options(${target} PRIVATE -O0)
endforeach()
