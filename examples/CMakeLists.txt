add_library(examples_common STATIC dataset.cpp linear_model.cpp classifier_program.cpp)
target_link_libraries(examples_common PUBLIC lanefuse::lanefuse fmt::fmt CLI11::CLI11)

foreach(program logistic_regression l2_svm kmeans als equalise)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE examples_common)
endforeach()

# Their time goes to generated code, and optimising CLI11 would double the time to build them.
foreach(target examples_common kmeans als equalise)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# The benchmark times the same training step.
add_library(lenet_model STATIC lenet_model.cpp)
target_include_directories(lenet_model INTERFACE .)
target_link_libraries(lenet_model PUBLIC lanefuse::lanefuse)

if(NOT ZLIB_FOUND)
  message(NOTICE "Leaving out demo and lenet, which need zlib to read Fashion-MNIST")
  return()
endif()

add_library(fashion_mnist STATIC fashion_mnist.cpp)
target_link_libraries(fashion_mnist PUBLIC lanefuse::lanefuse fmt::fmt PRIVATE ZLIB::ZLIB)

add_executable(demo demo.cpp)
target_link_libraries(demo PRIVATE examples_common fashion_mnist)

add_executable(lenet lenet.cpp)
target_link_libraries(lenet PRIVATE examples_common fashion_mnist lenet_model)
target_compile_options(lenet PRIVATE -O0)
