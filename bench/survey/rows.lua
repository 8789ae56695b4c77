-- Times actions, and prints their microseconds as a table.
local ol = require "optlua"

local M = { BUDGET = 0.05 } -- seconds for one figure

-- `action` does some iterations and returns their number, or does one and returns something else.
local function microseconds(action)
  local best, spent = math.huge, 0
  repeat
    local start = ol.clock()
    local count = action()
    local elapsed = ol.clock() - start
    best = math.min(best, elapsed / math.max(math.type(count) == "integer" and count or 1, 1))
    spent = spent + elapsed
  until spent > M.BUDGET
  return best * 1e6
end

function M.heading(title, ...)
  print(("\n%-24s" .. ("%13s"):rep(select("#", ...))):format(title, ...))
end

-- `make(column)` gives an action, or nothing for a case that does not exist.
function M.row(title, columns, make)
  io.write(("%-24s"):format(title))
  for _, column in ipairs(columns) do
    local action = make(column)
    io.write(action and ("%13.2f"):format(microseconds(action)) or ("%13s"):format "-")
  end
  print()
end

return M
