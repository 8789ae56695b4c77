-- How far a pair of points is from an equilibrium.
local fail = require("optlua.core").internal.fail
local replies = require "optlua.games.replies"
local players = require "optlua.games.players"
local read_options = require "optlua.options"

---@class optlua
local M = {}

---@class optlua.DualityGapOptions
---@field x_set? optlua.Set Default: the game's, or none.
---@field y_set? optlua.Set Default: the game's, or none.

---Gives max f(x, .) - min f(., y), which is 0 just at an equilibrium. The best replies are found
---by `ol.minimize`, so they are the true ones if `f` is convex in x and concave in y. If a player
---can gain without limit, the gap is infinite.
---@param f optlua.Game|fun(x: any, y: any): number
---@param x any
---@param y any
---@param options? optlua.DualityGapOptions
---@return number gap
---@return number lower The least f(., y).
---@return number upper The greatest f(x, .).
function M.duality_gap(f, x, y, options)
  local sets = read_options("ol.duality_gap", options, { x_set = { "any" }, y_set = { "any" } })
  sets.value = players.exact_payoff(f, "ol.duality_gap")
  if x == nil or y == nil then
    fail "ol.duality_gap needs a point for both players"
  end
  for _, name in ipairs { "x_set", "y_set" } do
    if sets[name] == nil and players.is_game(f) then
      sets[name] = f[name]
    end
  end
  players.check(sets)
  return replies.gap(sets.value, x, y, { set = sets.x_set }, { set = sets.y_set }, {})
end

return M
