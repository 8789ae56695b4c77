-- Two-player games: min over x, max over y.
local ol = require "optlua"
local players = require "optlua.games.players"
local read_options = require "optlua.options"

---@class optlua
local M = {}

---@class optlua.GameDefinition
---@field value fun(x: any, y: any, ...: any): number The payoff, which x minimizes and y maximizes.
---@field x_set? optlua.Set Where x lies.
---@field y_set? optlua.Set Where y lies.
---@field sample? fun(rng: optlua.Rng, t: integer): ... Draws for step t. Its values are passed on to the payoff.
---@field expected? fun(x: any, y: any): number The mean payoff of a stochastic game. Default: the mean on a fixed sample.
---@field x_loss? fun(x: any, y: any, ...: any): number What x descends in place of the payoff.

---A payoff with its sets and its noise. Calling it gives the payoff.
---@class optlua.Game: optlua.GameDefinition
---@overload fun(x: any, y: any, ...: any): number

local Game = { __name = "game", __game = require "optlua.games.plan" }

function Game:__call(...)
  return self.value(...)
end

function Game:__tostring()
  return ("%s: x %s, y %s"):format(
    self.sample and "stochastic game" or "game",
    self.x_set and "in " .. tostring(self.x_set) or "free",
    self.y_set and "in " .. tostring(self.y_set) or "free"
  )
end

---Bundles a game for `ol.minimax`, `ol.duality_gap` and `ol.classify_game`. With the start
---`{x = x0, y = y0}` it also serves `ol.compare` and `ol.solver`.
---@param definition optlua.GameDefinition
---@return optlua.Game
function M.game(definition)
  local self = read_options("ol.game", definition, {
    value = { "any", required = true },
    x_set = { "any" },
    y_set = { "any" },
    sample = { "any" },
    expected = { "any" },
    x_loss = { "any" },
  })
  players.check(self)
  return setmetatable(self, Game)
end

---Solves min over x, max over y of `f(x, y)`. With no options it converges on smooth convex-concave
---games. A start outside its set is projected. A run that ends badly is a result, not an error.
---@param f optlua.Game|fun(x: any, y: any, ...: any): number
---@param x0 any A number, a tensor or a table of them.
---@param y0 any The same.
---@param options? optlua.MinimaxOptions
---@return optlua.GameResult
function M.minimax(f, x0, y0, options)
  local game = players.is_game(f) and f or setmetatable({ value = f }, Game)
  local minimax = ol.minimize -- errors from the driver carry this name
  ---@cast options table?
  return (minimax(game, { x = x0, y = y0 }, options)) --[[@as optlua.GameResult]]
end

return M
