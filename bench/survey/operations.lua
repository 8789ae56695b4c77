-- Prints the seconds of one expression for each case: its dtype, layout, rows and columns.
local ol = require "optlua"

local operation = assert(load("local ol, a, b, v, rows = ... return " .. arg[1]))

---As operands() in operations.py.
local function operands(dtype, layout, rows, columns)
  local rng = ol.rng(0)
  local function matrix()
    if layout == "strided" then
      return (0.1 + 0.8 * rng:uniform { rows, columns, 2 }):astype(dtype):transpose(2, 3):column(1)
    end
    return (0.1 + 0.8 * rng:uniform { rows, columns }):astype(dtype)
  end
  local v = rng:uniform(columns):astype(dtype)
  return matrix(), layout == "broadcast" and v or matrix(), v, rng:permutation(rows)
end

for i = 2, #arg do
  local dtype, layout, rows, columns, calls = arg[i]:match "(%w+) (%w+) (%d+) (%d+) (%d+)"
  local a, b, v, order = operands(dtype, layout, tonumber(rows), tonumber(columns))
  local best = math.huge
  for _ = 1, 4 do
    local start = ol.clock()
    for _ = 1, tonumber(calls) do
      operation(ol, a, b, v, order)
    end
    best = math.min(best, (ol.clock() - start) / tonumber(calls))
  end
  print(best)
end
