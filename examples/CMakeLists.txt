find_package(ZLIB REQUIRED)

add_executable(logistic_regression logistic_regression.cpp fashion_mnist.cpp)
target_link_libraries(logistic_regression PRIVATE lanefuse::lanefuse fmt::fmt ZLIB::ZLIB)
