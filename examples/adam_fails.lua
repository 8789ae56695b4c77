-- Adam soon forgets a rare, large gradient, and so ends at the wrong end of an interval. AMSGrad
-- remembers it (Reddi, Kale and Kumar, 2018).
--
--   optlua examples/adam_fails.lua [picture.svg]
local ol = require "optlua"

local curves = {} -- of the latest case

-- On [-1, 1], the loss is `rare` x once in each period, and -`common` x otherwise. The best x is -1.
local function compare(title, case)
  local stream = ol.stochastic {
    sample = function(_, t)
      return t % case.period == 1 and case.rare or -case.common
    end,
    loss = function(x, slope)
      return slope * x
    end,
    expected = function(x)
      return (case.rare - (case.period - 1) * case.common) / case.period * x
    end,
  }
  print(title)
  for i, method in ipairs { "adam", "amsgrad" } do
    local r = ol.minimize(stream, case.start, {
      method = method,
      lr = ol.schedule.inverse_sqrt(0.5),
      beta1 = case.beta1,
      beta2 = case.beta2,
      eps = 0,
      bias_correction = false,
      set = ol.sets.box(-1, 1),
      max_iter = case.steps,
    })
    curves[i] = { x = r.history.iteration, y = r.history.x:column(1), label = method }
    local regret = ol.regret(r, { comparator = -1 })
    print(("  %-8s x = %7.4f, regret a step %.3f"):format(method, r.x, regret / case.steps))
  end
end

compare(
  "One slope of 4, then two of -1, without momentum:",
  { period = 3, rare = 4, common = 1, beta1 = 0, beta2 = 1 / 17, start = 1, steps = 3000 }
)
compare(
  "One slope of 1010, then a hundred of -10, with the usual betas:",
  { period = 101, rare = 1010, common = 10, beta1 = 0.9, beta2 = 0.99, start = 0, steps = 202000 }
)

if arg[1] then
  ol.plot.lines(curves, { xlabel = "steps", ylabel = "x", file = arg[1] })
end
