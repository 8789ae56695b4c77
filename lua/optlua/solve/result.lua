-- How a run's result prints, and its methods.
local spell_point = require("optlua.values").spell_point

local M = {}

local headlines = {
  budget = "out of budget",
  stalled = "stalled",
  nonfinite = "stopped by a value that is not finite",
  unbounded = "unbounded below",
  stopped = "stopped",
}

local destinations = {
  minimum = "converged to a minimum",
  maximum = "converged to a maximum, not a minimum",
  saddle = "converged to a saddle, not a minimum",
  degenerate = "converged to a degenerate point",
  nash = "converged to a local Nash equilibrium",
  minimax = "converged to a local minimax point",
  neither = "converged to a stationary point, not a local minimax point",
}

---@param count integer
---@param noun string
---@return string
local function counted(count, noun)
  return ("%d %s%s"):format(count, noun, count == 1 and "" or "s")
end

---@param seconds number
---@return string
local function spell_time(seconds)
  return seconds < 0.9995 and ("%.3g ms"):format(1000 * seconds) or ("%.1f s"):format(seconds)
end

---@param r optlua.Result
---@return string
local function spell_cost(r)
  local parts = { counted(r.iterations, "iteration") }
  for _, kind in ipairs {
    { "grad", "gradient" },
    { "hvp", "Hessian product" },
    { "hessian", "Hessian" },
  } do
    if r.evals[kind[1]] > 0 then
      parts[#parts + 1] = counted(r.evals[kind[1]], kind[2])
    end
  end
  if r.evals.samples > r.evals.grad then
    parts[#parts + 1] = counted(r.evals.samples, "sample gradient")
  end
  parts[#parts + 1] = spell_time(r.seconds)
  return ("%s (%s)"):format(
    table.concat(parts, ", "),
    r.method == "auto" and "default method" or r.method
  )
end

---@param r optlua.Result|optlua.GameResult
---@return string
local function describe(r)
  local headline = r.reason == "diverged" and r.reason
    or r.reason == "kink" and "converged to a kink"
    or headlines[r.status]
    or r.point and destinations[r.point.kind]
    or r.status
  local lines = { ("%s: %s"):format(headline, r.message) }
  local function add(label, text)
    lines[#lines + 1] = ("  %-9s %s"):format(label, text)
  end
  add("x", spell_point(r.x))
  if r.y then
    add("y", spell_point(r.y))
  end
  add("value", ("%.12g"):format(r.value))
  add("gradient", ("%.3g"):format(r.grad_norm))
  if r.point then
    add("point", tostring(r.point))
  end
  add("cost", spell_cost(r))
  if not r.replayed then
    add("in Lua", r.why_not_replayed)
  end
  return table.concat(lines, "\n")
end

---@class optlua.Result
local Result = {}

---Draws the run's history. For a stochastic method, give the run `record = "epoch"`.
---@param options? optlua.CurveOptions
function Result:plot(options)
  require("optlua.plot.convergence").of_result(self, options)
end

M.methods = Result --[[@as table]]

function M.methods.gap(r)
  return require("optlua.games.result").gap(r)
end

M.metatable = { __name = "result", __index = M.methods, __tostring = describe }

return M
