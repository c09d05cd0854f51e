# The library, its headers, and the package that find_package(lanefuse) reads.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lanefuse)

install(TARGETS lanefuse EXPORT lanefuse)
install(DIRECTORY include/lanefuse TYPE INCLUDE)
install(FILES include/QPULib.h TYPE INCLUDE)
install(EXPORT lanefuse NAMESPACE lanefuse:: FILE lanefuse-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/lanefuse-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/lanefuse-config-version.cmake DESTINATION ${package_dir})
install(FILES LICENSE TYPE DOC)
