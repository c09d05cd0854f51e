# Installs the build in BUILD, then builds and runs a project that finds it.
set(scratch ${BUILD}/install-check)
file(REMOVE_RECURSE ${scratch})

function(run)
  execute_process(COMMAND ${ARGV} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${scratch}/prefix)
run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${scratch}/user
  -DCMAKE_PREFIX_PATH=${scratch}/prefix)
run(${CMAKE_COMMAND} --build ${scratch}/user)
run(${CMAKE_COMMAND} -E env LANEFUSE_CACHE_DIR=off LANEFUSE_DEVICE=check ${scratch}/user/user)
if(EXISTS ${BUILD}/bin/lanefuse)
  run(${scratch}/prefix/bin/lanefuse devices)
endif()
