local bench = require "common"
local ol = require "optlua"

local A = bench.inputs("extragradient").A
local start, simplex = ol.ones(#A) / #A, ol.sets.simplex()

local function payoff(x, y)
  return x:dot(A:dot(y))
end

bench.time(function()
  local options = {
    method = "extragradient",
    lr = 0.02,
    max_iter = 2000,
    tol = 0,
    x_set = simplex,
    y_set = simplex,
  }
  local r = ol.minimax(payoff, start, start, options)
  return r.x:dot(A):max() - A:dot(r.y):min()
end)
