-- Online learning: how a run did beside the best fixed point in hindsight.
local ol = require "optlua"
local internal = require("optlua.core").internal
local journals = require "optlua.sums.journal"
local read_options = require "optlua.options"
local replies = require "optlua.games.replies"

---@class optlua
local M = {}

---@param loss function
---@param x any
---@param draws table[]
---@param first integer
---@param last integer
---@return number
local function total_loss(loss, x, draws, first, last)
  local total = 0
  for i = first, last do
    total = total + loss(x, table.unpack(draws[i], 1, draws[i].n))
  end
  return total
end

---What the run saw. If that was too much to keep it is drawn again, which a `sample` with a state of
---its own cannot do.
---@param result table
---@return table[]
local function draws_of(result)
  local online, totals = result.online, {}
  local draws = journals.read(online._journal, #online.losses * online.batch)
  if draws then
    return draws
  end
  for i = 1, 2 do
    draws = online.problem:replay(online.seed, #online.losses, online.batch)
    totals[i] = total_loss(online.problem.loss, result.x, draws, 1, #draws)
  end
  if totals[1] ~= totals[2] and totals[1] == totals[1] then
    internal.fail(
      "the run's draws were too large to keep, or were made in another process, and drawn again "
        .. "they came out different: "
        .. "`sample` has to depend only on its arguments, rng and t"
    )
  end
  return draws
end

---@class optlua.RegretOptions
---@field comparator? any The fixed point to compare with. Default: the best one in the run's `set`.

---Gives an online run's total loss, each taken before its update, minus that of the best fixed
---point. That point is found by `ol.minimize`, so it is the true one for convex losses. The regret
---is infinite if their total has no lower bound.
---@param result optlua.Result Of a stochastic method on an `ol.stochastic` problem.
---@param options? optlua.RegretOptions
---@return number regret
---@return optlua.Tensor curve The regret after each step, against the same point.
---@return any comparator That point.
function M.regret(result, options)
  local comparator = read_options("ol.regret", options, { comparator = { "any" } }).comparator
  local online = type(result) == "table" and result.online
  if not (online and online.problem) then
    internal.fail "ol.regret needs the result of a stochastic method on an ol.stochastic problem"
  end
  local loss, draws, batch = online.problem.loss, draws_of(result), online.batch
  local least
  if comparator == nil then
    least, comparator = replies.best(function(x)
      return total_loss(loss, x, draws, 1, #draws) / #draws
    end, result.x, { set = online.set or nil }, "the best fixed point")
  end
  local steps = #online.losses
  if least == -math.huge then
    return math.huge, ol.full(steps, math.huge), nil
  end
  comparator = internal.as_point(comparator)
  local fixed = ol.zeros(steps)
  for t = 1, steps do
    fixed[t] = total_loss(loss, comparator, draws, (t - 1) * batch + 1, t * batch) / batch
  end
  local curve = (online.losses - fixed):cumsum()
  return curve[steps], curve, comparator
end

return M
