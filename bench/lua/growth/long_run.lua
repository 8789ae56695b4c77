-- A run that never converges, since it keeps crossing a kink: long_run.lua KIND CALLS ITERATIONS
local bench = require "common"
local ol = require "optlua"

local kind, iterations = arg[1], tonumber(arg[3])

local function kink(x)
  return x:abs():sum()
end

bench.time(function()
  local options = { method = "adam", max_iter = iterations }
  options.callback = kind == "callback" and function() end or nil
  local solver = ol.solver(kink, ol.tensor { 1, -2 }, options)
  while solver:step(kind == "stepped" and 1 or iterations) do
  end
  local r = solver:result()
  assert(r.iterations == iterations, r.message)
  return r.value
end)
