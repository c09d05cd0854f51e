# The package is put together in build/python/lanefuse, for PYTHONPATH.

find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 3.1 CONFIG QUIET HINTS ${nanobind_hint})
endif()
if(LANEFUSE_WHEEL AND NOT Python_FOUND)
  lanefuse_missing("The module needs Python 3.11 or later, with its headers" python3-dev)
  return()
elseif(LANEFUSE_WHEEL AND NOT nanobind_FOUND)
  message(FATAL_ERROR " The module needs nanobind: pip install 'nanobind>=3.1,<4'")
elseif(NOT nanobind_FOUND)
  message(NOTICE "Leaving out the Python module, which needs Python 3.11 with its headers, and nanobind 3.1")
  return()
endif()

set(Python_EXECUTABLE ${Python_EXECUTABLE} PARENT_SCOPE)
set(package ${PROJECT_BINARY_DIR}/python/lanefuse)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(lanefuse_python_core NB_DOMAIN lanefuse NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(lanefuse_python_core PRIVATE lanefuse::lanefuse)
# Unlike a RUNPATH, an RPATH lets the interpreter's own apply. So under conda the module loads conda's
# libstdc++, and not the system's older one, with which PyTorch could not be imported afterwards.
target_link_options(lanefuse_python_core PRIVATE LINKER:--disable-new-dtags)
target_compile_definitions(lanefuse_python_core PRIVATE LANEFUSE_VERSION="${PROJECT_VERSION}")
target_precompile_headers(lanefuse_python_core PRIVATE <algorithm> <filesystem> <functional> <map>
  <memory> <optional> <ranges> <string> <variant> <vector> <nanobind/nanobind.h>)
set_target_properties(lanefuse_python_core PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

# Links, so that a change to a Python file needs no build.
file(GLOB python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lanefuse
  lanefuse/*.py lanefuse/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(name IN LISTS python_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lanefuse/${name} ${package}/${name}
    SYMBOLIC COPY_ON_ERROR)
endforeach()

set(stubs __init__.pyi _monoid.pyi _nn.pyi _random.pyi)
list(TRANSFORM stubs PREPEND ${package}/_core/)
nanobind_add_stub(lanefuse_python MODULE lanefuse._core RECURSIVE INCLUDE_PRIVATE OUTPUT ${stubs}
  OUTPUT_PATH ${package} PYTHON_PATH ${PROJECT_BINARY_DIR}/python DEPENDS lanefuse_python_core)
