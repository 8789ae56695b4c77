-- The built-in losses: one value for each row's scores and target.
local M = {}

function M.logistic(z, sign)
  return (-sign * z):softplus()
end

function M.squared(z, target)
  return (z - target) ^ 2 / 2
end

function M.squared_hinge(z, sign)
  return (1 - sign * z):relu() ^ 2
end

function M.cross_entropy(z, class)
  return z:logsumexp(2) - (z * class:one_hot(z:shape()[2]):astype(z:dtype())):sum(2)
end

return M
