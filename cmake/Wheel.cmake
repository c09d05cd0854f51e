# What a wheel holds beside the Python files: the module, its stubs, the library and the command.

# A wheel cannot hold links, so the library's file is named as it is loaded.
set_property(TARGET lanefuse PROPERTY VERSION)
install(TARGETS lanefuse LIBRARY DESTINATION lanefuse COMPONENT wheel NAMELINK_SKIP)

foreach(target lanefuse_python_core lanefuse_command)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${target} DESTINATION lanefuse COMPONENT wheel)
  endif()
endforeach()
install(DIRECTORY ${PROJECT_BINARY_DIR}/python/lanefuse/_core DESTINATION lanefuse COMPONENT wheel)
