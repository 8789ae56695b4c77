-- Makes the driver's result that of a game.
local ol = require "optlua"
local fail = require("optlua.core").internal.fail
local replies = require "optlua.games.replies"

local M = {}

-- What each result was run from. It is kept apart, so that a result is plain data.
local plans = setmetatable({}, { __mode = "k" })

local MOST_UNKNOWNS_CLASSIFIED = 500
local FEWEST_ROWS_JUDGED = 16

---The driver records x, y and their means in one row.
---@param history table
---@param plan table
local function split_history(history, plan)
  local rows, first = history.x, 1
  for i, name in ipairs { "x", "y", "x_average", "y_average" } do
    local size = (i % 2 == 1 and plan.x or plan.y).size
    history[name] = rows:slice(first, first + size - 1, 2):copy()
    first = first + size
  end
end

---Says if a run that spent its budget was getting nowhere, by the second and last quarter of it.
---@param norms optlua.Tensor
---@return string
local function trend_of(norms)
  local rows = #norms
  if rows < FEWEST_ROWS_JUDGED then
    return ""
  end
  local earlier, later = norms:slice(rows // 4 + 1, rows // 2), norms:slice(-(rows // 4), -1)
  if later:min() > earlier:max() then
    return "; the gradient is growing, so the iterates seem to diverge"
  elseif later:mean() > 0.9 * earlier:mean() and later:min() > 1e-6 * norms:max() then
    return "; the gradient is not falling, so the iterates may be cycling or drifting"
  end
  return ""
end

---@param plan table
---@return boolean
local function can_be_classified(plan)
  local x, y = plan.x, plan.y
  return not (x.set or y.set or x.prox or y.prox or plan.rules.sample or plan.rules.x_loss)
    and x.size + y.size <= MOST_UNKNOWNS_CLASSIFIED
end

---@param r table
---@param plan table
function M.finish(r, plan)
  r.x, r.y = r.x.x, r.x.y
  plans[r] = plan
  if r.history.x then
    split_history(r.history, plan)
  end
  if r.status == "budget" and (plan.options.output or "last") == "last" then
    r.message = r.message .. trend_of(r.history.grad_norm)
  elseif r.converged and plan.options.certify ~= false and can_be_classified(plan) then
    r.point = ol.classify_game(plan.rules.value, r.x, r.y, { tol = math.huge })
  end
end

---Lets a result that came from another process know its game again.
---@param r table
---@param game optlua.Game
---@param options table?
function M.attach(r, game, options)
  plans[r] = getmetatable(game).__game(game, r, options)
end

---@param r table
---@param quick? boolean
local function measure_gap(r, quick)
  local plan = plans[r]
  local terms = { quick = quick, rounding = r.reason == "precision" and 2 * r.grad_norm or nil }
  return replies.gap(function(x, y)
    return plan.payoff { x = x, y = y }
  end, r.x, r.y, plan.x, plan.y, terms)
end

---For a result that leaves its process, and so its game: stores the gap if that takes little time.
---@param r table Any result.
function M.keep_gap(r)
  local rules = plans[r] and plans[r].rules
  if rules and (rules.expected or not rules.sample) then
    local found, gap, lower, upper = pcall(measure_gap, r, true)
    r._gap = found and { gap, lower, upper } or nil
  end
end

---@param r table
---@return number gap
---@return number lower
---@return number upper
function M.gap(r)
  if plans[r] then
    return measure_gap(r)
  elseif type(r) ~= "table" or r.y == nil then
    fail "only the result of a game has a gap; call it as r:gap()"
  elseif not r._gap then
    fail "this gap needs the game, which stayed in the worker: call r:gap() in ol.map's function"
  end
  return r._gap[1], r._gap[2], r._gap[3]
end

return M
