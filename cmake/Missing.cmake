# Reports a missing library, with the Debian packages that hold it and the setting that does without
# it, if there is one. Configuring goes on, so that one run names all that is missing.
function(lanefuse_missing need packages)
  set(remedy "On Debian: apt install ${packages}")
  if(ARGN AND SKBUILD)
    string(APPEND remedy "\n Or leave it out: give pip --config-settings=cmake.define.${ARGN}")
  elseif(ARGN)
    string(APPEND remedy "\n Or leave it out: give cmake -D${ARGN}")
  endif()
  message(SEND_ERROR " ${need}.\n ${remedy}")
endfunction()

# pip hides a build's notices, so a wheel lacks an optional part only on request.
function(lanefuse_require_in_wheel package need packages)
  if(LANEFUSE_WHEEL AND NOT ${package}_FOUND AND NOT CMAKE_DISABLE_FIND_PACKAGE_${package})
    lanefuse_missing("${need}" "${packages}" CMAKE_DISABLE_FIND_PACKAGE_${package}=ON)
  endif()
endfunction()
