# What `cmake --install` copies, and the Debian package that `cpack` makes of it.
install(TARGETS optlua DESTINATION bin)
install(DIRECTORY lua/optlua DESTINATION ${OPTLUA_INSTALL_LUA})
install(FILES docs/optlua.1 DESTINATION share/man/man1)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/optlua)
install(FILES LICENSE DESTINATION share/doc/optlua RENAME copyright)
install(DIRECTORY docs examples DESTINATION share/doc/optlua PATTERN optlua.1 EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The optlua authors")
set(CPACK_PACKAGE_DESCRIPTION
    "Minimizes plain Lua functions, and says whether a run ended at a minimum.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gnuplot-nox | gnuplot, lua-busted")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "lua5.4, openmpi-bin")
include(CPack)
