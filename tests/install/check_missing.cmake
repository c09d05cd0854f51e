# Configures the source under BUILD, with the options in PARTS, as if some libraries were missing.
set(scratch ${BUILD}/missing-check)
list(TRANSFORM PARTS PREPEND -D)

function(configure_without)
  list(TRANSFORM ARGV REPLACE "(.+)" "-DCMAKE_DISABLE_FIND_PACKAGE_\\1=ON" OUTPUT_VARIABLE hidden)
  file(REMOVE_RECURSE ${scratch})
  execute_process(
    COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/../.. -B ${scratch} ${PARTS} ${hidden}
    RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE errors)
  set(status ${status} PARENT_SCOPE)
  set(errors "${errors}" PARENT_SCOPE)
endfunction()

configure_without(PNG ZLIB)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "PNG and zlib are optional, but:\n${errors}")
endif()

configure_without(CLI11 nlohmann_json GTest)
foreach(package libcli11-dev nlohmann-json3-dev libgtest-dev)
  if(status EQUAL 0 OR NOT errors MATCHES "apt install ${package}")
    message(FATAL_ERROR "Configuring should stop and name ${package}, but:\n${errors}")
  endif()
endforeach()
