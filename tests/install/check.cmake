# Installs the build in BUILD, then builds a project that finds it and runs that on DEVICE.
# The same project is configured, but not built, with the source in place of an installed copy.
set(scratch ${BUILD}/install-check)
file(REMOVE_RECURSE ${scratch})

function(run)
  execute_process(COMMAND ${ARGV} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(configure_user folder)
  run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${scratch}/${folder} ${ARGN})
  file(READ ${scratch}/${folder}/options.txt options)
  if(NOT options STREQUAL "")
    message(FATAL_ERROR "The user's program inherits options: ${options}")
  endif()
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/prefix)
configure_user(user -DCMAKE_PREFIX_PATH=${scratch}/prefix)
run(${CMAKE_COMMAND} --build ${scratch}/user)
run(${CMAKE_COMMAND} -E env LANEFUSE_CACHE_DIR=off LANEFUSE_DEVICE=${DEVICE} ${scratch}/user/user)
if(EXISTS ${BUILD}/bin/lanefuse)
  run(${scratch}/prefix/bin/lanefuse devices)
endif()

get_filename_component(source ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
list(TRANSFORM PARTS PREPEND -D)
configure_user(fetching_user -DFETCH_FROM=${source} -DFETCHCONTENT_SOURCE_DIR_LANEFUSE=${source} ${PARTS})
