-- From a game, a start and options to what the driver runs: a payoff in the one point
-- {x = , y = }, and a description of each player.
local ol = require "optlua"
local internal = require("optlua.core").internal
local players = require "optlua.games.players"

local fail = internal.fail

local METHODS = { "extragradient", "gda", "mirror_prox", "optimistic" }
local GAME_FIELDS = { "x_set", "y_set", "sample", "expected", "x_loss" }
local MOST_UNKNOWNS_RECORDED = 3

local refusals = {
  set = "a game has a set for each player: use `x_set` and `y_set`",
  prox = "in a game, a `prox` goes in `x_optimizer` or `y_optimizer`",
  target = "a game has no `target`, since its value is not minimized; use `tol`",
}

---@param t table
---@return table
local function copy_of(t)
  local copy = {}
  for key, value in pairs(t) do
    copy[key] = value
  end
  return copy
end

---Options that describe how players take turns and update stand for descent-ascent.
---@param options table
---@return string
local function choose_method(options)
  local method = options.method
  if method == nil then
    local takes_turns = options.alternate or (options.y_steps or 1) ~= 1
    return (takes_turns or options.x_optimizer or options.y_optimizer) and "gda" or "extragradient"
  end
  for _, name in ipairs(METHODS) do
    if name == method then
      return name
    end
  end
  local nearest = internal.nearest(tostring(method), METHODS)
  return fail(
    ("unknown method '%s' for a game; did you mean '%s'? (one of: %s)"):format(
      method,
      nearest,
      table.concat(METHODS, ", ")
    )
  )
end

---With `x_loss`, the value is still the payoff, but its gradient in x is that of the loss.
---@param rules table
---@return function
local function payoff_in_one_point(rules)
  local value, x_loss, stop = rules.value, rules.x_loss, ol.stop_gradient
  if not x_loss then
    return players.joined(value)
  end
  return function(z, ...)
    local loss = x_loss(z.x, stop(z.y), ...)
    return value(stop(z.x), z.y, ...) + (loss - stop(loss))
  end
end

---@param rules table
---@return any problem
local function payoff_problem(rules)
  local payoff = payoff_in_one_point(rules)
  if not rules.sample then
    if rules.expected then
      fail "`expected` is the mean payoff of a stochastic game, but there is no `sample`"
    end
    return payoff
  end
  local expected = rules.expected and players.joined(rules.expected)
  return ol.stochastic { sample = rules.sample, loss = payoff, expected = expected }
end

---@param rules table
---@param options table
---@param name "x"|"y"
---@param lr any The player's step length, unless its optimizer has one.
---@return table seat
local function seat_of(rules, options, name, lr)
  local seat = { set = rules[name .. "_set"], lr = lr }
  local given = options[name .. "_optimizer"]
  if given == nil then
    return seat
  elseif type(given) ~= "table" then
    fail(("option '%s_optimizer' must be a table of ol.optimizer's options"):format(name))
  elseif given.set and seat.set then
    fail(("%s has two sets: `%s_set`, and one in `%s_optimizer`"):format(name, name, name))
  end
  seat.settings = copy_of(given)
  seat.settings.lr = given.lr or lr
  seat.optimizer = ol.optimizer(seat.settings)
  seat.set, seat.prox = seat.set or given.set, given.prox
  return seat
end

---@param metrics any
---@return any
local function metrics_in_one_point(metrics)
  if type(metrics) ~= "table" then
    return metrics
  end
  local joined = {}
  for name, metric in pairs(metrics) do
    if name == "y" or name == "x_average" or name == "y_average" then
      fail(("a metric cannot be named '%s': the history has that column already"):format(name))
    end
    joined[name] = type(metric) == "function" and players.joined(metric) or metric
  end
  return joined
end

---What a checkpoint must agree on, besides what the driver knows.
---@param seat table
---@return table
local function facts_of(seat)
  local facts = copy_of(seat.settings or { lr = seat.lr })
  facts.lr = type(facts.lr) == "userdata" and tostring(facts.lr) or facts.lr
  facts.size = seat.size
  return facts
end

---@param game optlua.Game
---@param start any
---@param given any
---@return table plan
return function(game, start, given)
  if given ~= nil and type(given) ~= "table" then
    fail("the options must be a table, got " .. type(given))
  elseif type(start) ~= "table" or start.x == nil or start.y == nil then
    fail "a game needs a start for both players, as in {x = x0, y = y0}"
  end
  local options, rules = copy_of(given or {}), { value = game.value }
  for name, refusal in pairs(refusals) do
    if options[name] ~= nil then
      fail(refusal)
    end
  end
  for _, name in ipairs(GAME_FIELDS) do
    rules[name] = options[name] == nil and game[name] or options[name] or nil
  end
  players.check(rules)

  local x = seat_of(rules, options, "x", options.lr)
  local y = seat_of(rules, options, "y", options.lr_y or options.lr)
  local x_steps, y_steps = (x.lr or x.optimizer) ~= nil, (y.lr or y.optimizer) ~= nil
  if x_steps ~= y_steps then
    local missing = x_steps and "y needs `lr_y`" or "x needs `lr`"
    fail(("one player has a step length and the other none: %s or an optimizer"):format(missing))
  end
  x.start, y.start = start.x, start.y
  x.size, y.size = players.size(start.x), players.size(start.y)

  local method = choose_method(options)
  options.method = nil
  options.metrics = metrics_in_one_point(options.metrics)
  if options.record_x == nil then
    options.record_x = math.max(x.size, y.size) <= MOST_UNKNOWNS_RECORDED
  end
  return {
    method = method,
    payoff = payoff_problem(rules),
    start = { x = start.x, y = start.y },
    options = options,
    rules = rules,
    x = x,
    y = y,
    facts = { facts_of(x), facts_of(y), rules.x_loss ~= nil, rules.sample ~= nil },
  }
end
