-- Records and plans a gradient and a Hessian product: recording.lua KIND CALLS OPERATIONS
local bench = require "common"
local ol = require "optlua"

local kind, n = arg[1], tonumber(arg[3]) // 4 -- each loop has about four operations

local objectives = {}

function objectives.sum(x)
  local total = 0
  for i = 2, n do
    total = total + (x[i] - x[i - 1] ^ 2) ^ 2
  end
  return total
end

objectives.table = objectives.sum

function objectives.recurrence(x)
  local state = 0
  for i = 1, n do
    state = math.sin(0.5 * state + x[i] ^ 2)
  end
  return state
end

function objectives.fill(x)
  local r = ol.zeros(n)
  for i = 2, n do
    r[i] = 0.5 * r[i - 1] + x[i] ^ 2
  end
  return r:sum()
end

function objectives.branches(x)
  local total = 0
  for i = 1, n do
    total = total + (x[i] > 0 and x[i] ^ 2 or -x[i])
  end
  return total
end

function objectives.slices(x)
  local total = 0
  for i = 1, n - 2 do
    total = total + (x:slice(i, i + 2) ^ 2):sum()
  end
  return total
end

local x = ol.linspace(-1, 1, n)
x = kind == "table" and x:totable() or x
bench.time(function()
  ol.grad(objectives[kind])(x)
  return ol.hvp(objectives[kind], x, x)[n]
end)
