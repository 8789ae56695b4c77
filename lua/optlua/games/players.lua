-- What the functions on games share.
local ol = require "optlua"
local fail = require("optlua.core").internal.fail

local M = {}

---@param value any
---@return boolean
local function is_callable(value)
  local meta = getmetatable(value)
  return type(value) == "function" or type(meta) == "table" and meta.__call ~= nil
end

---@param value any
---@return boolean
local function is_set(value)
  return type(value) == "userdata" and getmetatable(value).__name == "set"
end

---Raises unless the fields that define a game have their types.
---@param rules table
function M.check(rules)
  if not is_callable(rules.value) then
    fail("a game's payoff must be a function of x and y, got " .. type(rules.value))
  end
  for _, name in ipairs { "sample", "expected", "x_loss" } do
    if rules[name] ~= nil and not is_callable(rules[name]) then
      fail(("`%s` must be a function, got %s"):format(name, type(rules[name])))
    end
  end
  for _, name in ipairs { "x_set", "y_set" } do
    if rules[name] and not is_set(rules[name]) then
      fail(("`%s` must come from ol.sets, got %s"):format(name, type(rules[name])))
    end
  end
end

---Makes a function of x and y one of the point {x = , y = }.
---@param f function
---@return function
function M.joined(f)
  return function(z, ...)
    return f(z.x, z.y, ...)
  end
end

---@param point any
---@return integer
function M.size(point)
  return #ol.flatten(point)
end

---@param value any
---@return boolean
function M.is_game(value)
  local meta = getmetatable(value)
  return type(meta) == "table" and meta.__game ~= nil
end

---The payoff of a game or a function, without noise.
---@param f any
---@param caller string
---@return function
function M.exact_payoff(f, caller)
  local rules = M.is_game(f) and f or { value = f }
  M.check(rules)
  if rules.sample and not rules.expected then
    fail(caller .. " needs the mean payoff of a stochastic game: give the game an `expected`")
  end
  return rules.expected or rules.value
end

return M
