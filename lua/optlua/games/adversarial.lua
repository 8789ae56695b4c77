-- Training against an adversary who may move each row of the data a little.
local attacks = require "optlua.games.attacks"
local internal = require("optlua.core").internal
local ol = require "optlua"
local read_options = require "optlua.options"

---@class optlua
local M = {}

---A finite sum on the worst rows within reach. It has the `x0`, `predict`, `scores`,
---`random_start` and `with_data` of the problem that it was made from.
---@class optlua.Adversarial: optlua.FiniteSum
---@field _plain optlua.FiniteSum|optlua.LinearModel|optlua.Network
---@field _attack table
---@overload fun(x: any): number
local Adversarial = {}

---@param rows any
---@return optlua.Tensor
local function movable(rows)
  rows = type(rows) == "userdata" and rows.todense and rows:todense() or internal.as_point(rows)
  if not internal.shape_of(rows) then
    internal.fail("the rows to perturb must be a tensor, got " .. type(rows))
  end
  return rows:dtype() == "int64" and rows:astype "float64" or rows
end

---Gives the rows as the adversary would move them against x. It may be called with a dot too.
---@param x any
---@param A? optlua.Tensor|optlua.Sparse Default: the problem's own data.
---@param ... any The rest of the data, such as the labels.
---@return optlua.Tensor
function Adversarial:perturb(x, A, ...)
  local plain, data = self._plain, A == nil and self.data or { A, ... }
  if #data ~= #self.data then
    internal.fail(("perturb needs x and %d tensors of data, got %d"):format(#self.data, #data))
  elseif plain.with_data and data[2] ~= self.data[2] then
    data = plain:with_data(table.unpack(data)).data -- labels as the loss takes them
  end
  local rest = {}
  for i = 2, #data do
    rest[i - 1] = type(data[i]) == "table" and ol.tensor(data[i]) or data[i]
  end
  return self._attack.perturb(internal.as_point(x), movable(data[1]), table.unpack(rest))
end

---@param problem table
---@param threat optlua.games.Threat
---@return table definition For ol.finite_sum.
---@return table attack
local function definition_of(problem, threat)
  local data, loss = { table.unpack(problem.data) }, problem.loss
  local definition = { data = data, l2 = problem.l2, penalty = problem.penalty }
  local is_linear = getmetatable(problem).__name == "linear model"
  if is_linear and problem.intercept and problem.l2 > 0 then
    definition.l2 = 0
    function definition.penalty(x)
      return problem.l2 / 2 * (x:slice(1, -2) ^ 2):sum()
    end
  end
  if is_linear and problem.convex and #problem.x0:shape() == 1 then
    return definition, attacks.exact(problem, threat)
  elseif is_linear then
    function loss(x, A, b)
      return problem.loss(problem:scores(x, A), b)
    end
  end
  data[1] = movable(data[1])
  return definition, attacks.by_ascent(loss, threat)
end

---@class optlua.AdversarialOptions
---@field radius number How far each row may move.
---@field norm? number 2 or `math.huge`. Default 2.
---@field steps? integer Steps of gradient ascent for each row. Default 10.

---Makes the finite sum whose first data tensor is moved, row by row, to the worst case within a
---radius. For a linear model with one score and a convex loss that case is exact; otherwise it is
---the worst that gradient ascent finds. Minimizing it is adversarial training.
---@param problem optlua.FiniteSum|optlua.LinearModel|optlua.Network|table
---@param options optlua.AdversarialOptions
---@return optlua.Adversarial
function M.adversarial(problem, options)
  local threat = read_options("ol.adversarial", options, {
    radius = { "weight", required = true },
    norm = { "number", default = 2 },
    steps = { "count", default = 10 },
  })
  if threat.norm ~= 2 and threat.norm ~= math.huge then
    internal.fail("ol.adversarial: option 'norm' must be 2 or math.huge, got " .. threat.norm)
  elseif
    type(problem) ~= "table" or not (getmetatable(problem) and problem.data and problem.loss)
  then
    internal.fail "ol.adversarial needs a finite sum, a linear model or a network"
  end
  local definition, attack = definition_of(problem, threat)
  definition.loss = attack.loss
  local self = ol.finite_sum(definition) --[[@as table]]
  self._plain, self._attack = problem, attack
  self._name = "adversarial " .. (problem._name or "finite sum")
  self.x0, self.set, self.classes = problem.x0, problem.set, problem.classes
  function self.perturb(first, ...)
    if first == self then
      return Adversarial.perturb(self, ...)
    end
    return Adversarial.perturb(self, first, ...)
  end
  for _, name in ipairs { "predict", "scores", "random_start" } do
    self[name] = problem[name] and function(_, ...)
      return problem[name](problem, ...)
    end
  end
  self.with_data = problem.with_data
    and function(_, ...)
      return M.adversarial(problem:with_data(...), threat)
    end
  return self
end

return M
