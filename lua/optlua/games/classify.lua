-- The second-order conditions for local equilibria (Jin, Netrapalli and Jordan, 2020).
local ol = require "optlua"
local fail = require("optlua.core").internal.fail
local players = require "optlua.games.players"
local read_options = require "optlua.options"

---@class optlua
local M = {}

local EPSILON = { float64 = 2 ^ -52, float32 = 2 ^ -23 }

local summaries = {
  nash = "a strict local Nash equilibrium, and so a local minimax point",
  minimax = "a strict local minimax point, but no strict Nash equilibrium",
  neither = "stationary, but neither a local Nash equilibrium nor a local minimax point",
  degenerate = "stationary, and second derivatives do not decide what it is",
  nonstationary = "not stationary",
}

local Verdict = {
  __tostring = function(verdict)
    return summaries[verdict.kind]
  end,
}

---Whether a matrix is positive definite (1), has a negative direction (-1), or neither is sure (0).
---@param A optlua.Tensor
---@param terms optlua.Tensor The sizes of what was added up in each entry.
---@param drift optlua.Tensor How the entries change on the way to the true stationary point.
---@param epsilon number
---@return integer
local function definiteness(A, terms, drift, epsilon)
  local diagonal = ol.diag(terms)
  local units = ol.where(diagonal:gt(0), diagonal, math.max(terms:max(), 1e-300)) ^ -0.5
  local scale = ol.outer(units, units)
  local least = ol.linalg.eigvalsh((A + A:transpose()) / 2 * scale)[1]
  local doubt = ((16 * epsilon * terms + 4 * drift:abs()) * scale):sum(2):max()
  return least > doubt and 1 or least < -doubt and -1 or 0
end

---@param H optlua.Tensor
---@param m integer The unknowns of x.
---@return optlua.Tensor xx
---@return optlua.Tensor xy
---@return optlua.Tensor yy
local function blocks_of(H, m)
  local top = H:slice(1, m)
  return top:slice(1, m, 2), top:slice(m + 1, -1, 2), H:slice(m + 1, -1):slice(m + 1, -1, 2)
end

---@param H optlua.Tensor The Hessian.
---@param drift optlua.Tensor
---@param m integer
---@param epsilon number
---@return string kind
local function kind_of(H, drift, m, epsilon)
  local xx, xy, yy = blocks_of(H, m)
  local xx_drift, xy_drift, yy_drift = blocks_of(drift:abs(), m)
  local for_y = definiteness(-yy, yy:abs(), yy_drift, epsilon)
  if for_y < 1 then
    return for_y < 0 and "neither" or "degenerate"
  elseif definiteness(xx, xx:abs(), xx_drift, epsilon) == 1 then
    return "nash"
  end
  -- The curvature that x meets if y keeps to its best reply.
  local reply = ol.linalg.solve(-yy, xy:transpose())
  local function carried(direct, mixed, own)
    local across = mixed:dot(reply:abs())
    return direct + across + across:transpose() + reply:abs():transpose():dot(own:dot(reply:abs()))
  end
  local for_x = definiteness(
    xx + xy:dot(reply),
    carried(xx:abs(), xy:abs(), yy:abs()),
    carried(xx_drift, xy_drift, yy_drift),
    epsilon
  )
  return for_x > 0 and "minimax" or for_x < 0 and "neither" or "degenerate"
end

---@param t optlua.Tensor
---@return boolean
local function is_finite(t)
  return t:abs():sum() < math.huge
end

---What kind of point of a game this is. It prints as a sentence.
---@class optlua.GameClassification
---@field nash boolean The gradient is 0, H_xx is positive definite and H_yy negative definite.
---@field minimax boolean The gradient is 0, H_yy is negative definite and H_xx - H_xy H_yy^-1 H_yx positive definite.
---@field kind "nash"|"minimax"|"neither"|"degenerate"|"nonstationary" The strongest verdict. "degenerate" means that second derivatives do not decide, as for x y.
---@field grad_norm number

---@class optlua.ClassifyGameOptions
---@field tol? number The largest gradient norm that counts as 0. Default: each entry is within what moving the point by a millionth of its size (at least 1) would change.

---Tests an interior point of a game by the sufficient second-order conditions. Curvature that the
---remaining gradient or rounding could cancel counts as 0.
---@param f optlua.Game|fun(x: any, y: any): number
---@param x any
---@param y any
---@param options? optlua.ClassifyGameOptions
---@return optlua.GameClassification
function M.classify_game(f, x, y, options)
  local tol = read_options("ol.classify_game", options, { tol = { "number" } }).tol
  local payoff = players.joined(players.exact_payoff(f, "ol.classify_game"))
  if x == nil or y == nil then
    fail "ol.classify_game needs a point for both players"
  elseif tol and (tol < 0 or tol ~= tol) then
    fail("ol.classify_game: option 'tol' must be at least 0, got " .. tol)
  end
  local point, hessian = { x = x, y = y }, ol.hessian(payoff)
  local z, unflatten = ol.flatten(point)
  local g, H = ol.flatten(ol.grad(payoff)(point)):astype "float64", hessian(point):astype "float64"
  if not is_finite(g) then
    fail "ol.classify_game: the gradient is not finite at this point"
  end
  local epsilon, kind = EPSILON[z:dtype()], "degenerate"
  local sensitivity = H:abs():dot(z:astype("float64"):abs():maximum(1))
  if tol and g:norm() > tol or not tol and g:abs():gt(epsilon ^ 0.383 * sensitivity):max() > 0 then
    kind = "nonstationary"
  elseif is_finite(H) then
    local nearer = (z - ol.linalg.lstsq(H, g)):astype(z:dtype())
    local drift = hessian(unflatten(nearer)) - H
    kind = is_finite(drift) and kind_of(H, drift, players.size(x), epsilon) or kind
  end
  return setmetatable({
    kind = kind,
    nash = kind == "nash",
    minimax = kind == "nash" or kind == "minimax",
    grad_norm = g:norm(),
  }, Verdict)
end

return M
