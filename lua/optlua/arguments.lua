-- Checks that the methods of problems share.
local internal = require("optlua.core").internal

local arguments = {}

---Catches `problem.predict(x)`, written for `problem:predict(x)`.
---@param self any
---@param method string
function arguments.check_self(self, method)
  if type(self) ~= "table" or type(self[method]) ~= "function" then
    internal.fail(("%s is a method: write problem:%s(...)"):format(method, method))
  end
end

---The arguments of `problem:random_start(rng)`.
---@param self any
---@param rng any
function arguments.check_random_start(self, rng)
  arguments.check_self(self, "random_start")
  if type(rng) ~= "userdata" or getmetatable(rng).__name ~= "rng" then
    internal.fail("random_start needs a generator such as ol.rng(1), got " .. type(rng))
  end
end

return arguments
