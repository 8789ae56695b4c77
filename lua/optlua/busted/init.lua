-- Adds optlua's assertions to busted's `assert`.
local assert = require "luassert"
local difference = require "optlua.busted.difference"
local say = require "say"

say:set("assertion.optlua.positive", "%s")
say:set("assertion.optlua.negative", "%s")

---Registers `assert[name]`. `check` returns whether it holds, and what it found either way.
---@param name string
---@param check fun(...): boolean, string
local function register(name, check)
  assert:register("assertion", name, function(_, arguments)
    local holds, finding = check(table.unpack(arguments, 1, arguments.n))
    arguments[1], arguments.nofmt = finding, { true }
    return holds
  end, "assertion.optlua.positive", "assertion.optlua.negative")
end

register("all_near", function(expected, actual, tol, note)
  if type(tol) ~= "number" or tol < 0 or tol ~= tol then
    require("optlua.core").internal.fail "all_near: the tolerance must be a number, at least 0"
  end
  local found = difference.describe(expected, actual, { atol = tol, rtol = 0 })
  local prefix = note and note .. "\n" or ""
  if found then
    return false, ("%sExpected every entry within %g.\n%s"):format(prefix, tol, found)
  end
  return true, ("%sExpected a difference above %g, and found none."):format(prefix, tol)
end)

return assert
