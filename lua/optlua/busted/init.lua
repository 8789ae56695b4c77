-- Adds optlua's assertions to busted's `assert`. docs/testing.md describes them.
local assert = require "luassert"
local checks = require "optlua.busted.checks"
local say = require "say"

say:set("assertion.optlua", "%s")

for name, check in pairs(checks) do
  assert:register("assertion", name, function(state, arguments)
    if name == "matches_baseline" then
      arguments[4], arguments.n = not state.mod, 4
    end
    local holds, finding = check(table.unpack(arguments, 1, arguments.n))
    arguments[1], arguments.n, arguments.nofmt = finding, 1, { true }
    return holds
  end, "assertion.optlua", "assertion.optlua")
end

return assert
