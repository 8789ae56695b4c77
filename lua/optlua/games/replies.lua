-- The duality gap, from each player's best reply.
local ol = require "optlua"
local fail = require("optlua.core").internal.fail

---@param loss function
---@param start any
---@param seat {set: optlua.Set?, prox: optlua.Penalty?}
---@param name string
---@return number
local function least_loss(loss, start, seat, name)
  local options = { set = seat.set, prox = seat.prox, certify = false, progress = false }
  local r = ol.minimize(loss, start, options)
  if r.status == "unbounded" or r.value == -math.huge then
    return -math.huge
  elseif r.status == "nonfinite" or r.status == "budget" then
    fail(("the gap is unknown, since %s's best reply was not found: %s"):format(name, r.message))
  end
  return r.value
end

---@param set optlua.Set?
---@param point any
---@return boolean
local function lies_in(set, point)
  local flat = ol.flatten(point)
  return not set or (set:project(flat) - flat):norm() <= 1e-9 * flat:norm()
end

---@param f function
---@param x any
---@param y any
---@param x_seat {set: optlua.Set?, prox: optlua.Penalty?}
---@param y_seat {set: optlua.Set?, prox: optlua.Penalty?}
---@return number gap
---@return number lower
---@return number upper
return function(f, x, y, x_seat, y_seat)
  local x_plain, y_plain = ol.stop_gradient(x), ol.stop_gradient(y) -- lists become tensors
  local lower = least_loss(function(reply)
    return f(reply, y_plain)
  end, x, x_seat, "x") - (y_seat.prox and y_seat.prox:value(y) or 0)
  local upper = (x_seat.prox and x_seat.prox:value(x) or 0)
    - least_loss(function(reply)
      return -f(x_plain, reply)
    end, y, y_seat, "y")
  local feasible = lies_in(x_seat.set, x) and lies_in(y_seat.set, y)
  return math.max(upper - lower, feasible and 0 or -math.huge), lower, upper -- 0 hides only rounding
end
