-- What the workloads share: their inputs, the timing protocol and two objectives.
local ol = require "optlua"

local M = {}

function M.path(file)
  return arg[1] .. "/" .. file
end

function M.inputs(name)
  return ol.load(M.path(name .. ".npz"))
end

-- Prints a line for each call, of which arg[2] asks for so many: its seconds and its figure. Then
-- prints the peak memory in KiB.
function M.time(call)
  for _ = 1, tonumber(arg[2]) or 1 do
    local start = ol.clock()
    local figure = call()
    print(("%.9f %.17g"):format(ol.clock() - start, figure))
  end
  local status <close> = assert(io.open "/proc/self/status")
  print(status:read("a"):match "VmHWM:%s*(%d+)")
end

function M.rosenbrock(x)
  local head, tail = x:slice(1, -2), x:slice(2, -1)
  return (100 * (tail - head ^ 2) ^ 2 + (1 - head) ^ 2):sum()
end

function M.network(d)
  local function loss(p, X, Y)
    local z = (X:dot(p.W1) + p.b1):tanh():dot(p.W2) + p.b2
    return z:logsumexp(2) - (z * Y):sum(2)
  end
  return ol.finite_sum { data = { d.X, d.Y }, loss = loss },
    { W1 = d.W1, b1 = d.b1, W2 = d.W2, b2 = d.b2 }
end

return M
