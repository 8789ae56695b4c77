# optlua_add_module(NAME SOURCE...) makes the target optlua_module_NAME, which Lua loads with
# `require "optlua.NAME"`. It takes Lua's functions from the program that loads it.
function(optlua_add_module name)
  set(target optlua_module_${name})
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                                             LIBRARY_OUTPUT_DIRECTORY lib/optlua)
  target_include_directories(${target} SYSTEM PRIVATE ${LUA_INCLUDE_DIRS})
  # Threads may still be in its libraries' code when the interpreter closes.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  install(TARGETS ${target} DESTINATION ${OPTLUA_INSTALL_MODULES}/optlua)
endfunction()
