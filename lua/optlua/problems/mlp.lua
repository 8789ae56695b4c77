-- A fully connected network as a finite sum.
local arguments = require "optlua.arguments"
local losses = require "optlua.sums.losses"
local ol = require "optlua"
local read_options = require "optlua.options"
local rows = require "optlua.sums.rows"
local targets_of = require "optlua.sums.targets"
local internal = require("optlua.core").internal

---@class optlua.problems
local problems = {}

local FEW_ROWS = 20

-- `gain` is the variance of a start's weights, times the number of inputs.
local activations = {
  tanh = { apply = ol.tanh, gain = 1 },
  relu = { apply = ol.relu, gain = 2 },
  sigmoid = { apply = ol.sigmoid, gain = 1 },
  softplus = { apply = ol.softplus, gain = 2 },
}

local softmax = { loss = losses.cross_entropy, targets = targets_of.numbered, each_class = true }
local squared = {
  loss = function(z, target)
    local each = losses.squared(z, target)
    return #each:shape() > 1 and each:sum(2) or each
  end,
  targets = targets_of.vectors,
}
local heads = {
  softmax = softmax,
  cross_entropy = softmax,
  logistic = { loss = losses.logistic, targets = targets_of.signs },
  squared_hinge = { loss = losses.squared_hinge, targets = targets_of.signs },
  squared = squared,
  linear = squared,
  mse = squared,
}

local function choose(choices, option, name)
  if choices[name] then
    return choices[name]
  end
  local names = {}
  for key in pairs(choices) do
    names[#names + 1] = key
  end
  table.sort(names)
  local text = "ol.problems.mlp: unknown %s '%s'; did you mean '%s'? It may be a function or: %s"
  local nearest = internal.nearest(tostring(name), names)
  internal.fail(text:format(option, name, nearest, table.concat(names, ", ")))
end

local function layer_sizes(inputs, hidden, outputs)
  local sizes = { inputs }
  for _, units in ipairs(type(hidden) == "table" and hidden or { hidden }) do
    sizes[#sizes + 1] = type(units) == "number" and units >= 1 and math.tointeger(units)
      or internal.fail "ol.problems.mlp: 'hidden' must be a positive integer or a list of them"
  end
  sizes[#sizes + 1] = outputs
  return sizes
end

---A small network. Its point is `{W1 =, b1 =, W2 =, b2 =, ...}`; calling it gives its whole value.
---@class optlua.Network: optlua.FiniteSum
---@field x0 table<string, optlua.Tensor> The start that `seed` gives.
---@field classes? number[] A classifier's labels, in ascending order.
---@field _design table
---@overload fun(x: table): number
local Network = {}

local function part_of(x, name)
  return type(x) == "table" and x[name]
    or internal.fail("x must be a table like problem.x0, with " .. name)
end

local function forward_pass(layers, activate, is_scalar)
  return function(x, A)
    local z = A
    for layer = 1, layers do
      z = (layer > 1 and activate(z) or z):dot(part_of(x, "W" .. layer)) + part_of(x, "b" .. layer)
    end
    return is_scalar and z:reshape(#z) or z
  end
end

-- `design` is all that does not depend on the rows.
local function network(design, A, b)
  local loss, forward = design.loss, design.forward
  local data = { rows.matrix(A, design.sizes[1]), design.targets.encode(b) }
  internal.dataset(data, { "A", "b" })
  local self = ol.finite_sum {
    data = data,
    l2 = design.l2,
    loss = function(x, inputs, targets)
      return loss(forward(x, inputs), targets)
    end,
  }
  ---@cast self optlua.Network
  local methods = Network --[[@as table]]
  for name, method in pairs(methods) do
    self[name] = method
  end
  self._design, self._name, self.classes = design, design.name, design.targets.classes
  self.x0 = self:random_start(ol.rng(design.seed))
  return self
end

---Draws weights whose variance is 1 (2 for relu and softplus) over the layer's inputs; biases are 0.
---@param rng optlua.Rng
---@return table<string, optlua.Tensor>
function Network:random_start(rng)
  arguments.check_random_start(self, rng)
  local design, x = self._design, {}
  for layer = 1, #design.sizes - 1 do
    local inputs, units = design.sizes[layer], design.sizes[layer + 1]
    local spread = math.sqrt(design.activation.gain / inputs)
    x["W" .. layer] = rng:normal({ inputs, units }, design.dtype) * spread
    x["b" .. layer] = ol.zeros(units, design.dtype)
  end
  return x
end

---Gives the last layer's outputs for each row.
---@param x table
---@param A? optlua.Tensor|optlua.Sparse Default: the network's own rows.
---@return optlua.Tensor
function Network:scores(x, A)
  arguments.check_self(self, "scores")
  local design = self._design
  return design.forward(internal.as_point(x), rows.matrix(A or self.data[1], design.sizes[1]))
end

---Predicts each row's label, in the terms of the original `b`; for a regression, its outputs.
---@param x table
---@param A? optlua.Tensor|optlua.Sparse Default: the network's own rows.
---@return optlua.Tensor
function Network:predict(x, A)
  arguments.check_self(self, "predict")
  return self._design.targets.decode(self:scores(x, A))
end

---Makes the same network on other rows, such as a test set. Labels keep their meaning.
---@param A optlua.Tensor|optlua.Sparse
---@param b optlua.Tensor
---@return optlua.Network
function Network:with_data(A, b)
  arguments.check_self(self, "with_data")
  return network(self._design, A, b)
end

-- Whole numbers are labels, unless they hardly repeat, as with prices.
local function default_loss(b)
  b = targets_of.vectors().encode(b)
  if #b:shape() > 1 or b:eq(b:floor()):min() == 0 then
    return "squared"
  end
  return #b > FEW_ROWS and #targets_of.numbered(b).classes > #b / 2 and "squared" or "softmax"
end

---@class optlua.NetworkOptions
---@field hidden? integer|integer[] The units of each hidden layer. Default 32.
---@field activation? string|function "tanh" (default), "relu", "sigmoid", "softplus", or a function of a tensor.
---@field loss? string|function "softmax" (the default if b is whole numbers that repeat), "squared" (half the squared error; the default otherwise), "logistic", "squared_hinge", or a function(z, b).
---@field l2? number Adds l2/2 times the squared norm of all weights and biases. Default 0.
---@field seed? integer Of the start `x0`. Default 0.

---Makes a small fully connected network, for classification or regression.
---Its weights are float32 if A is. The loss "softmax" is also called "cross_entropy", and "squared"
---"linear" or "mse".
---@param A optlua.Tensor|optlua.Sparse|table
---@param b optlua.Tensor|table
---@param options? optlua.NetworkOptions
---@return optlua.Network
function problems.mlp(A, b, options)
  local design = read_options("ol.problems.mlp", options, {
    hidden = { "any", default = 32 },
    activation = { "any", default = "tanh" },
    loss = { "any" },
    l2 = { "weight", default = 0 },
    seed = { "integer", default = 0 },
  })
  local head = type(design.loss) == "function" and { loss = design.loss, targets = squared.targets }
    or choose(heads, "loss", design.loss or default_loss(b))
  ---@cast head table<string, any>
  design.activation = type(design.activation) == "function"
      and { apply = design.activation, gain = 1 }
    or choose(activations, "activation", design.activation)
  design.loss, design.targets = head.loss, head.targets(b)
  local outputs = head.each_class and #design.targets.classes or design.targets.encode(b):shape()[2]
  A = rows.matrix(A)
  design.sizes = layer_sizes(A:shape()[2], design.hidden, outputs or 1)
  design.forward = forward_pass(#design.sizes - 1, design.activation.apply, not outputs)
  design.dtype = A.dtype and A:dtype() == "float32" and "float32" or "float64"
  design.name = table.concat(design.sizes, "-") .. " network"
  return network(design, A, b)
end

return problems
