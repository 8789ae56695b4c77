-- Online learning: how a run did beside the best fixed point in hindsight.
local ol = require "optlua"
local internal = require("optlua.core").internal
local journals = require "optlua.sums.journal"
local read_options = require "optlua.options"
local replies = require "optlua.games.replies"

---@class optlua
local M = {}

local LONG_RUN = 20000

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
      "the run's draws were too large to keep, and drawn again they came out different: "
        .. "`sample` has to depend only on its arguments, rng and t"
    )
  end
  return draws
end

---The draws as the rows of a finite sum. Raises unless they are numbers and tensors of equal shapes.
---@param loss function
---@param draws table[]
---@return optlua.FiniteSum
local function as_finite_sum(loss, draws)
  local data, count = {}, draws[1].n
  for k = 1, count do
    local column = {}
    for i, draw in ipairs(draws) do
      column[i] = assert(draw.n == count and draw[k])
    end
    data[k] = type(column[1]) == "number" and ol.tensor(column) or ol.stack(column)
  end
  return ol.finite_sum {
    data = data,
    loss = function(x, ...)
      local columns, row, losses = { ... }, {}, {}
      for i = 1, #columns[1] do
        for k = 1, count do
          row[k] = columns[k][i]
        end
        losses[i] = loss(x, table.unpack(row, 1, count))
      end
      return ol.tensor(losses)
    end,
  }
end

---A finite sum is recorded for one block of rows, and a plain function for all of a long run's. The
---loss may not suit one, as when a draw is an index, so it is tried at x.
---@param loss function
---@param draws table[]
---@param x any
---@return any problem
local function mean_loss(loss, draws, x)
  local function plain(point)
    return total_loss(loss, point, draws, 1, #draws) / #draws
  end
  if #draws < LONG_RUN then
    return plain
  end
  local sum
  local ok, r = pcall(function()
    sum = as_finite_sum(loss, draws)
    return ol.minimize(sum, x, { method = "gd", max_iter = 0, progress = false })
  end)
  return ok and r.replayed and math.abs(r.value - plain(x)) <= 1e-9 * math.abs(r.value) and sum
    or plain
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
  if not online then
    internal.fail "ol.regret needs the result of a stochastic method on an ol.stochastic problem"
  elseif not online.problem then
    internal.fail "this run's stream stayed in the worker: call ol.regret in ol.map's function"
  end
  local loss, draws, batch = online.problem.loss, draws_of(result), online.batch
  local least
  if comparator == nil then
    local problem, seat = mean_loss(loss, draws, result.x), { set = online.set or nil }
    least, comparator = replies.best(problem, result.x, seat, "the best fixed point")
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
