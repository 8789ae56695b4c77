-- Small seeded data sets, and references that are written with plain tensors.
local ol = require "optlua"

local M = {}

---A matrix with about `density` of its entries set, and noisy signs of a linear rule.
---@return optlua.Tensor A
---@return optlua.Tensor b
function M.classification(rows, columns, density, seed)
  local rng = ol.rng(seed or 1)
  local A = rng:normal { rows, columns } * rng:uniform({ rows, columns }):lt(density or 1)
  return A, (A:dot(rng:normal(columns)) + rng:normal(rows)):sign()
end

function M.logistic_loss(x, A, b)
  return (-b * A:dot(x)):softplus()
end

---The gradient of row i's logistic loss and the l2 term, by its formula.
function M.row_gradient(A, b, l2, x, i)
  return -b[i] / (1 + math.exp(b[i] * A[i]:dot(x))) * A[i] + l2 * x
end

function M.whole_gradient(A, b, l2, x)
  local total = 0
  for i = 1, #b do
    total = total + M.row_gradient(A, b, l2, x, i)
  end
  return total / #b
end

---The same logistic regression in each form that it can take.
---@return table<string, any>
function M.forms(A, b, l2)
  return {
    ["a dense finite sum"] = ol.finite_sum { data = { A, b }, loss = M.logistic_loss, l2 = l2 },
    ["a sparse finite sum"] = ol.finite_sum {
      data = { ol.sparse(A), b },
      loss = M.logistic_loss,
      l2 = l2,
    },
    ["a finite sum that is no linear model"] = ol.finite_sum {
      data = { b, A },
      loss = function(x, signs, rows)
        return M.logistic_loss(x, rows, signs)
      end,
      l2 = l2,
    },
    ["a sparse finite sum that is no linear model"] = ol.finite_sum {
      data = { ol.sparse(A), b },
      loss = function(x, rows, signs)
        return M.logistic_loss(-x, rows, -signs)
      end,
      l2 = l2,
    },
    ["a dense linear model"] = ol.problems.logistic(A, b, { l2 = l2 }),
    ["a sparse linear model"] = ol.problems.logistic(ol.sparse(A), b, { l2 = l2 }),
  }
end

---A copy of `options` with the fields of `more`.
function M.with(options, more)
  local copy = {}
  for _, source in ipairs { options, more } do
    for key, value in pairs(source) do
      copy[key] = value
    end
  end
  return copy
end

return M
