rockspec_format = "3.0"
package = "optlua"
version = "dev-1"

-- `luarocks make` builds the checkout that it runs in, and does not read this address.
source = { url = "git+file://." }

description = {
  summary = "A Lua-scriptable optimization toolkit",
  detailed = "Minimizes plain Lua functions, and says whether a run ended at a minimum.",
  license = "MIT",
}

supported_platforms = { "linux" }
dependencies = { "lua >= 5.4, < 5.5" }

build = {
  type = "cmake",
  variables = {
    CMAKE_INSTALL_PREFIX = "$(PREFIX)",
    OPTLUA_INSTALL_LUA = "$(LUADIR)",
    OPTLUA_INSTALL_MODULES = "$(LIBDIR)",
    OPTLUA_TESTS = "OFF",
  },
}
