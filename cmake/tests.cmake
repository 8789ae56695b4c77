# Each tests/test_*.c is a cmocka program that ctest runs.
enable_testing()
file(GLOB test_sources CONFIGURE_DEPENDS tests/test_*.c)
foreach(source IN LISTS test_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
  target_link_libraries(${name} PRIVATE optlua_core PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

foreach(runs_lua test_embedding test_failed_allocations)
  target_link_libraries(${runs_lua} PRIVATE optlua_bind ${LUA_LIBRARY} ${CMAKE_DL_LIBS})
endforeach()

# This one stands between the core and the allocator.
target_sources(test_failed_allocations PRIVATE src/core/memory.c)
target_link_options(test_failed_allocations PRIVATE LINKER:--wrap=calloc,--wrap=realloc)
target_compile_definitions(test_failed_allocations PRIVATE OL_NO_SPARES
                           OPTLUA_SOURCE="${PROJECT_SOURCE_DIR}")
