-- Best replies, and the duality gap that follows from them.
local ol = require "optlua"
local fail = require("optlua.core").internal.fail

local M = {}

---@class optlua.games.Seat
---@field set optlua.Set?
---@field prox optlua.Penalty?

---@class optlua.games.GapTerms
---@field rounding? number Slopes up to this are known to be rounding.
---@field quick? boolean Raises rather than search for long.

local KINK_STEPS, ROUNDS = 5000, 9

---A search stops short at a kink. Steps of a given, slowly shrinking length do not.
---@param loss function|table Or a finite sum.
---@param from optlua.Result
---@param seat optlua.games.Seat
---@return optlua.Result
local function pass_kinks(loss, from, seat)
  local size = math.max(ol.flatten(from.x):abs():max(), 1)
  local r = ol.minimize(loss, from.x, {
    method = "adam",
    batch = type(loss) == "table" and loss.n or nil,
    lr = ol.schedule.step(0.03 * size, 1, 1e-12 ^ (1 / KINK_STEPS)),
    beta2 = 0.99,
    eps = 0,
    max_iter = KINK_STEPS,
    tol = 0,
    output = "best",
    set = seat.set,
    progress = false,
  })
  return r.value < from.value and r or from
end

---@param loss function|table Or a finite sum.
---@param start any
---@param seat optlua.games.Seat
---@param what string Names the point in the error, if it cannot be found.
---@param quick? boolean
---@return number least -inf if the loss has no lower bound.
---@return any point
function M.best(loss, start, seat, what, quick)
  local options = { set = seat.set, prox = seat.prox, certify = false, progress = false }
  local first, last
  for round = 1, quick and 1 or ROUNDS do
    options.max_iter = 250 << round
    local r = ol.minimize(loss, start, options)
    local status = r.status
    first = first or r.history.value[1]
    if status == "unbounded" or r.value == -math.huge then
      return -math.huge, r.x
    elseif status == "nonfinite" then
      fail(("%s was not found: %s"):format(what, r.message))
    elseif status ~= "converged" and not (seat.prox or quick) then
      r = pass_kinks(loss, r, seat)
    end
    local is_settled = last and last - r.value <= 1e-9 * (math.abs(r.value) + first - r.value)
    if status == "converged" or is_settled then
      return r.value, r.x
    end
    start, last = r.x, r.value
  end
  return fail(
    ("%s was not found: the loss still falls after %d steps"):format(what, options.max_iter)
  )
end

---A player whose loss is linear would gain without end from a slope that is only rounding.
---@param loss function
---@param point any
---@param seat optlua.games.Seat
---@param what string
---@param terms optlua.games.GapTerms
---@return number
local function least_loss(loss, point, seat, what, terms)
  local least = M.best(loss, point, seat, what, terms.quick)
  if least > -math.huge or not terms.rounding then
    return least
  end
  local from, slope = ol.flatten(point), ol.flatten(ol.grad(loss)(point))
  slope = slope * slope:abs():le(terms.rounding)
  return (
    M.best(function(reply)
      return loss(reply) - slope:dot(ol.flatten(reply) - from)
    end, point, seat, what, terms.quick)
  )
end

---@param set optlua.Set?
---@param point any
---@return boolean
local function lies_in(set, point)
  local flat = ol.flatten(point)
  return not set or (ol.flatten(set:project(point)) - flat):norm() <= 1e-9 * flat:norm()
end

---@param f function
---@param x any
---@param y any
---@param x_seat optlua.games.Seat
---@param y_seat optlua.games.Seat
---@param terms optlua.games.GapTerms
---@return number gap
---@return number lower
---@return number upper
function M.gap(f, x, y, x_seat, y_seat, terms)
  x, y = ol.stop_gradient(x), ol.stop_gradient(y) -- lists become tensors
  local x_loss = least_loss(function(reply)
    return f(reply, y)
  end, x, x_seat, "x's best reply", terms)
  local y_loss = least_loss(function(reply)
    return -f(x, reply)
  end, y, y_seat, "y's best reply", terms)
  local lower = x_loss - (y_seat.prox and y_seat.prox:value(y) or 0)
  local upper = (x_seat.prox and x_seat.prox:value(x) or 0) - y_loss
  -- Within the sets, only rounding can make it negative.
  local feasible = lies_in(x_seat.set, x) and lies_in(y_seat.set, y)
  return math.max(upper - lower, feasible and 0.0 or -math.huge), lower, upper
end

return M
