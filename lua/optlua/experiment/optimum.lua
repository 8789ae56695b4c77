-- The least value that suboptimality is measured from, and where it comes from.
local convergence = require "optlua.plot.convergence"
local core = require "optlua.core"
local map = require("optlua.parallel.map").map
local reach = require "optlua.parallel.reach"

local M = {}

local REFERENCE_ITERATIONS = 2000

---Configurations with the same penalty and set share their objective.
local function objective_of(configuration)
  local options = configuration.options
  return reach.survey({ prox = options.prox, set = options.set }, {}).digest
end

---@return table? best The run that ended lowest.
---@return number least The least value that any run met.
local function best_of(setting, objective)
  local best, least = nil, math.huge
  for _, configuration in ipairs(setting.all) do
    for _, run in ipairs(objective_of(configuration) == objective and configuration.runs or {}) do
      if not convergence.diverged(run) and run.value == run.value then
        best = best and best.value <= run.value and best or run
        for _, value in ipairs(run.history.value:totable()) do
          least = value < least and value or least
        end
      end
    end
  end
  return best, math.min(least, best and best.value or least)
end

---Goes on from the best run with the default method, in a worker like any other run.
local function solve(setting, objective)
  local best, least = best_of(setting, objective)
  if not best then
    return core.internal.fail "every run diverged: give the option 'optimum', or y = \"value\""
  end
  local problem, start = setting.problem, best.x
  local options = { prox = best.options.prox, set = best.options.set, certify = false }
  options.max_iter, options.progress = REFERENCE_ITERATIONS, false
  local reference = map({ true }, function()
    local ok, result = pcall(core.minimize, problem, start, options)
    return ok and { value = result.value, status = result.status }
  end)[1]
  if not reference or convergence.diverged(reference) then
    return { least, "the least value found" }
  end
  local source = reference.status == "budget" and "an unfinished reference solve"
    or "a reference solve"
  return { math.min(least, reference.value), source }
end

---@param setting optlua.experiment.Setting
---@param configuration optlua.Configuration
---@return number optimum
---@return string source
function M.of(setting, configuration)
  local problem, options = setting.problem, configuration.options
  if setting.options.optimum then
    return setting.options.optimum, "the optimum option"
  elseif type(problem) == "table" and problem.optimum and not options.prox then
    if options.set == nil or options.set == problem.set then
      return problem.optimum, "problem.optimum"
    end
  end
  local objective = objective_of(configuration)
  setting.optima[objective] = setting.optima[objective] or solve(setting, objective)
  return setting.optima[objective][1], setting.optima[objective][2]
end

return M
