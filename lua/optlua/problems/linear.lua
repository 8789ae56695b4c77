-- The built-in linear models. Each is ol.linear_model with a loss of its own.
local losses = require "optlua.sums.losses"
local ol = require "optlua"
local read_options = require "optlua.options"
local targets_of = require "optlua.sums.targets"

---@class optlua.problems
local problems = {}

---@class optlua.ModelOptions
---@field l2? number Adds l2/2 times the squared norm of the weights. Default 0.
---@field intercept? boolean Adds a last unknown to every score; `l2` and `prox` skip it. Default false.

-- `curvature` bounds the loss's second derivative in the scores.
local kinds = {
  logistic = {
    title = "logistic regression",
    loss = losses.logistic,
    targets = targets_of.signs,
    curvature = { least = 0, most = 1 / 4 },
    border_loss = math.log(2),
  },
  linear = {
    title = "linear regression",
    loss = losses.squared,
    targets = targets_of.numbers,
    curvature = { least = 1, most = 1 },
  },
  squared_hinge = {
    title = "squared-hinge classifier",
    loss = losses.squared_hinge,
    targets = targets_of.signs,
    curvature = { least = 0, most = 2 },
  },
  softmax = {
    title = "softmax regression",
    loss = losses.cross_entropy,
    targets = targets_of.numbered,
    curvature = { least = 0, most = 1 / 2 },
    border_loss = math.log(2),
    scores_each_class = true,
  },
}

local function build(name, A, b, given)
  local options = read_options("ol.problems." .. name, given, {
    l2 = { "weight" },
    intercept = { "boolean" },
  })
  local kind = kinds[name]
  local targets = kind.targets(b)
  local model = ol.linear_model {
    A = A,
    b = targets.encode(b),
    loss = kind.loss,
    l2 = options.l2,
    intercept = options.intercept,
    outputs = kind.scores_each_class and #targets.classes or nil,
    convex = true,
  }
  model.classes = targets.classes
  model._border_loss = targets.classes and #targets.classes > 1 and kind.border_loss or nil
  model._name, model._targets, model._curvature = kind.title, targets, kind.curvature
  return model
end

---Makes a logistic regression: the mean of log(1 + exp(-b z)).
---Any two labels serve: the smaller is -1, and the larger +1.
---@param A optlua.Tensor|optlua.Sparse|table
---@param b optlua.Tensor|table
---@param options? optlua.ModelOptions
---@return optlua.LinearModel
function problems.logistic(A, b, options)
  return build("logistic", A, b, options)
end

---Makes a linear regression: the mean of (z - b)^2 / 2. With `prox = ol.prox.l1(w)`, the lasso.
---@param A optlua.Tensor|optlua.Sparse|table
---@param b optlua.Tensor|table
---@param options? optlua.ModelOptions
---@return optlua.LinearModel
function problems.linear(A, b, options)
  return build("linear", A, b, options)
end

---Makes a support vector machine with the squared hinge loss: the mean of max(0, 1 - b z)^2.
---Any two labels serve: the smaller is -1, and the larger +1.
---@param A optlua.Tensor|optlua.Sparse|table
---@param b optlua.Tensor|table
---@param options? optlua.ModelOptions
---@return optlua.LinearModel
function problems.squared_hinge(A, b, options)
  return build("squared_hinge", A, b, options)
end

---Makes a softmax (multinomial logistic) regression, for any labels.
---x has a column for each class, in the order of `classes`; its last row is the intercepts, if any.
---@param A optlua.Tensor|optlua.Sparse|table
---@param b optlua.Tensor|table
---@param options? optlua.ModelOptions
---@return optlua.LinearModel
function problems.softmax(A, b, options)
  return build("softmax", A, b, options)
end

return problems
