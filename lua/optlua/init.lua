-- The public module: the C core, and the parts written in Lua, which load on first use.
local core = require "optlua.core"

core.internal.set_library(debug.getinfo(1, "S").source:match "^(.*/)")

-- Each name that is written in Lua, and the module whose table holds it under the name's last
-- part. "problems.octopus" is `ol.problems.octopus`. In alphabetical order.
local written_in_lua = {
  ["adversarial"] = "optlua.games.adversarial",
  ["classify_game"] = "optlua.games.classify",
  ["compare"] = "optlua.experiment",
  ["duality_gap"] = "optlua.games.gap",
  ["finite_sum"] = "optlua.sums.finite_sum",
  ["game"] = "optlua.games",
  ["grid"] = "optlua.experiment.grid",
  ["help"] = "optlua.help",
  ["linear_model"] = "optlua.sums.linear_model",
  ["load_csv"] = "optlua.csv",
  ["load_runs"] = "optlua.experiment.stored_runs",
  ["map"] = "optlua.parallel.map",
  ["minimax"] = "optlua.games",
  ["plot.landscape"] = "optlua.plot",
  ["plot.lines"] = "optlua.plot",
  ["plot.scatter"] = "optlua.plot",
  ["plot.spectrum"] = "optlua.plot",
  ["problems.linear"] = "optlua.problems.linear",
  ["problems.logistic"] = "optlua.problems.linear",
  ["problems.low_rank"] = "optlua.problems.landscapes",
  ["problems.mlp"] = "optlua.problems.mlp",
  ["problems.monkey_saddle"] = "optlua.problems.landscapes",
  ["problems.octopus"] = "optlua.problems.landscapes",
  ["problems.quadratic"] = "optlua.problems.landscapes",
  ["problems.rosenbrock"] = "optlua.problems.landscapes",
  ["problems.softmax"] = "optlua.problems.linear",
  ["problems.spin_glass"] = "optlua.problems.landscapes",
  ["problems.squared_hinge"] = "optlua.problems.linear",
  ["problems.tensor_decomposition"] = "optlua.problems.landscapes",
  ["problems.wine_bottle"] = "optlua.problems.landscapes",
  ["rate"] = "optlua.experiment.rate",
  ["regret"] = "optlua.games.regret",
  ["stochastic"] = "optlua.sums.stream",
}

---Makes `target` load each member that `modules` names when it is read. It keeps none of them:
---busted unloads modules after each spec file, and old and new copies must not meet.
---@param target table
---@param modules table<string, string>
local function load_on_demand(target, modules)
  setmetatable(target, {
    __index = function(_, name)
      return modules[name] and require(modules[name])[name]
    end,
    __pairs = function()
      local all = {}
      for name, value in next, target do
        all[name] = value
      end
      for name in pairs(modules) do
        all[name] = target[name]
      end
      return next, all, nil
    end,
  })
end

if (tonumber(os.getenv "OMPI_COMM_WORLD_SIZE" or "") or 1) > 1 then
  require("optlua.parallel.world").join()
end

---@class optlua
---@field linalg optlua.linalg
---@field plot optlua.plot
---@field problems optlua.problems
---@field prox optlua.prox
---@field schedule optlua.schedule
---@field sets optlua.sets
local ol = {}
for name, value in pairs(core) do
  if name ~= "internal" then
    ol[name] = value
  end
end

local modules_of = { [ol] = {} }
for path, module in pairs(written_in_lua) do
  local section, name = path:match "^([^.]+)%.(.+)$"
  local target = ol
  if section then
    ol[section] = ol[section] or {}
    target = ol[section]
  end
  modules_of[target] = modules_of[target] or {}
  modules_of[target][name or path] = module
end
for target, modules in pairs(modules_of) do
  load_on_demand(target, modules)
end

return ol
