-- ol.grid.
local internal = require("optlua.core").internal
local spelling = require "optlua.experiment.spelling"
local values = require "optlua.values"

---@class optlua
local M = {}

local Grid = { __name = "grid" }

function Grid:__tostring()
  return "grid" .. spelling.value(table.move(self, 1, #self, 1, {}))
end

---Marks the values to try for an option of `ol.compare`. Several grids multiply.
---@param choices any A list, or a vector.
---@return table grid
function M.grid(choices)
  choices = values.is_tensor(choices) and values.numbers(choices, "a grid") or choices
  if type(choices) ~= "table" or #choices == 0 then
    internal.fail "grid: expected a list with at least one value, as in ol.grid{1, 0.1}"
  end
  return setmetatable(table.move(choices, 1, #choices, 1, {}), Grid)
end

return M
