# Fails if LIBRARY exports a name outside Lanefuse's public namespaces.

execute_process(COMMAND ${NM} --dynamic --demangle --defined-only ${LIBRARY}
  OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
if(NOT symbols MATCHES "lanefuse::default_device")
  message(FATAL_ERROR "The library does not export default_device:\n${symbols}")
endif()

set(table "typeinfo for |typeinfo name for |vtable for ")
set(public "lanefuse::((detail|nn|random|[A-Z][A-Za-z]*)::[^\n]*|[^:(\n]*(\\[abi:cxx11\\])?(\\([^\n]*)?)")
string(REGEX REPLACE "[0-9a-f]+ [A-Za-z] (${table})?${public}\n" "" strays "${symbols}")
if(strays)
  message(FATAL_ERROR "The library exports these by accident:\n${strays}")
endif()
