# Sets `result` to whether the command after `source` makes a shared library of that text, which is
# put in a file named `name`. If it does not, the `part` is left out with a warning. A compiler that
# has passed is not asked again.
function(samebits_can_build result part name source)
  set(${result} TRUE PARENT_SCOPE)
  if("${SAMEBITS_PASSED_${result}}" STREQUAL "${ARGN}")
    return()
  endif()
  set(file ${PROJECT_BINARY_DIR}/CMakeFiles/${name})
  file(WRITE ${file} "${source}")
  execute_process(COMMAND ${ARGN} -shared ${file} -o ${file}.so
                  RESULT_VARIABLE status OUTPUT_VARIABLE said ERROR_VARIABLE said)
  if(status STREQUAL "0")
    set(SAMEBITS_PASSED_${result} "${ARGN}" CACHE INTERNAL "")
    return()
  endif()
  list(GET ARGN 0 compiler)
  message(WARNING "The ${part} plug-in is not built, since ${compiler} cannot compile a small "
                  "program:\n${said}")
  set(${result} FALSE PARENT_SCOPE)
endfunction()
