-- The worst change of each row of data within a radius. An attack has `loss(x, A, ...)`, with one
-- value for each attacked row, and `perturb(x, A, ...)`, which gives those rows.
local ol = require "optlua"

local M = {}

---@class optlua.games.Threat
---@field radius number
---@field norm number 2 or math.huge.
---@field steps integer

---@param rows optlua.Tensor
---@return optlua.Tensor
local function row_norms(rows)
  return rows:norm({ dim = 2 }):reshape { #rows, 1 }
end

---For each row of slopes, the move of unit norm that gains most. A row without slope gets some
---move too, for the loss may rise further out.
---@param slopes optlua.Tensor
---@param norm number
---@return optlua.Tensor
local function steepest(slopes, norm)
  local largest = slopes:abs():max { dim = 2, keepdims = true }
  local scaled = ol.where(largest:gt(0), slopes / largest, 1)
  return norm == 2 and scaled / row_norms(scaled) or scaled:sign()
end

---@param moves optlua.Tensor
---@param threat optlua.games.Threat
---@return optlua.Tensor
local function within_reach(moves, threat)
  if threat.norm == 2 then
    return moves * (threat.radius / row_norms(moves):maximum(threat.radius))
  end
  return moves:clamp(-threat.radius, threat.radius)
end

---Projected gradient ascent (Madry et al., 2018), which keeps the worst point that each row meets.
---@param loss function
---@param threat optlua.games.Threat
---@return table attack
function M.by_ascent(loss, threat)
  local function perturb(x, A, ...)
    if threat.radius == 0 then
      return A:copy()
    end
    local rest, fixed, shape, count = table.pack(...), ol.stop_gradient(x), A:shape(), #A
    local function losses_at(moves)
      local moved = A + moves:reshape(shape)
      return loss(fixed, moved, table.unpack(rest, 1, rest.n)):reshape { count, 1 }
    end
    local slopes_at = ol.grad(function(moves)
      return losses_at(moves):sum()
    end)
    local moves = ol.zeros({ count, A:size() // count }, A:dtype())
    local worst, most = moves, losses_at(moves)
    for _ = 1, threat.steps do
      local step = 2.5 * threat.radius / threat.steps * steepest(slopes_at(moves), threat.norm)
      moves = ol.stop_gradient(within_reach(moves + step, threat))
      local losses = losses_at(moves)
      local is_worse = losses:ge(most)
      worst, most = ol.where(is_worse, moves, worst), ol.where(is_worse, losses, most)
    end
    return A + worst:reshape(shape)
  end
  return {
    perturb = perturb,
    loss = function(x, A, ...)
      return loss(x, perturb(x, A, ...), ...)
    end,
  }
end

---A move changes a linear model's score by at most the radius times the dual norm of the weights,
---and a convex loss is largest at one end of that range.
---@param model optlua.LinearModel
---@param threat optlua.games.Threat
---@return table attack
function M.exact(model, threat)
  local function ends(x, A, b)
    local weights, z = model.intercept and x:slice(1, -2) or x, model:scores(x, A)
    local reach = threat.radius * (threat.norm == 2 and weights:norm() or weights:abs():sum())
    return model.loss(z + reach, b), model.loss(z - reach, b), weights
  end
  return {
    loss = function(x, A, b)
      local up, down = ends(x, A, b)
      return ol.maximum(up, down)
    end,
    perturb = function(x, A, b)
      local up, down, weights = ends(x, A, b)
      local move = threat.radius * steepest(weights:reshape { 1, #weights }, threat.norm)
      return A + (2 * up:ge(down) - 1):reshape { #A, 1 } * move
    end,
  }
end

return M
