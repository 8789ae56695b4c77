-- The public module: the C core, and the parts written in Lua, which load on first use.
local core = require "optlua.core"

core.internal.set_library(debug.getinfo(1, "S").source:match "^(.*/)")

---@class optlua
local ol = {}
for name, value in pairs(core) do
  if name ~= "internal" then
    ol[name] = value
  end
end

return ol
