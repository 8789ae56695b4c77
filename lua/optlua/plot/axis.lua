-- An axis of a figure: its range, its ticks, and where a value lies on it.
local gnuplot = require "optlua.plot.gnuplot"
local internal = require("optlua.core").internal
local values = require "optlua.values"

local M = {}

-- Beyond these gnuplot's own arithmetic overflows.
local LARGEST, SMALLEST = 1e300, 1e-300
local MARGIN = 0.03

---@class optlua.plot.Axis
---@field name "x"|"y"
---@field log boolean
---@field low number
---@field high number
local Axis = {}
Axis.__index = Axis

---@param value number
---@return boolean
function Axis:shows(value)
  return math.abs(value) <= LARGEST and (not self.log or value >= SMALLEST)
end

---@param value number
---@return number
function Axis:scaled(value)
  return self.log and math.log(value, 10) or value
end

---@param value number
---@return number share 0 at the low end, and 1 at the high end.
function Axis:share(value)
  local low = self:scaled(self.low)
  return (self:scaled(value) - low) / (self:scaled(self.high) - low)
end

---@param least number
---@param most number
---@param margin number
function Axis:cover(least, most, margin)
  local low, high = self:scaled(least), self:scaled(most)
  local room = math.max(margin, 1e-9) * (high - low) -- so that rounding drops no tick at an end
  if high - low <= 1e-13 * math.abs(high) + SMALLEST then
    room = (self.log or math.abs(high) < 1e-280) and 1 or 0.1 * math.abs(high)
  end
  self.low = self.log and math.max(least / 10 ^ room, SMALLEST / 10) or least - room
  self.high = self.log and math.min(most * 10 ^ room, LARGEST * 10) or most + room
end

---@param range any
---@param what string
---@return number[]
function M.check_range(range, what)
  range = values.numbers(range, what)
  if #range ~= 2 or not (-LARGEST <= range[1] and range[1] < range[2] and range[2] <= LARGEST) then
    internal.fail(("%s must be {low, high}: two finite numbers, the smaller first"):format(what))
  end
  return range
end

---@param name "x"|"y"
---@param figure optlua.plot.Figure
---@return optlua.plot.Axis
function M.new(name, figure)
  local self = setmetatable({ name = name, log = figure["log" .. name] or false }, Axis)
  if figure[name .. "range"] then
    local range = M.check_range(figure[name .. "range"], ("option '%srange'"):format(name))
    if not self:shows(range[1]) then
      internal.fail(("option '%srange' must be positive on a logarithmic axis"):format(name))
    end
    self:cover(range[1], range[2], 0)
    return self
  end
  local least, most, margin = math.huge, -math.huge, name == "y" and MARGIN or 0
  for _, series in ipairs(figure) do
    margin = series.style == "lines" and margin or MARGIN
    local columns = name == "x" and { series.x } or { series.y, series.low, series.high }
    for _, column in ipairs(columns) do
      for _, value in ipairs(column) do
        if self:shows(value) then
          least, most = math.min(least, value), math.max(most, value)
        end
      end
    end
  end
  if least > most then
    local lacking = self.log and "finite and positive, as a logarithmic axis needs" or "finite"
    internal.fail(("there is nothing to draw: no %s is %s"):format(name, lacking))
  end
  local ceiling = name == "y" and figure.ceiling or math.huge
  self:cover(least + 0.0, math.max(least, math.min(most, ceiling)) + 0.0, margin)
  return self
end

---@param plain boolean Whether the terminal has no superscripts.
---@return string
function Axis:log_ticks(plain)
  local low, high = self:scaled(self.low), self:scaled(self.high)
  local decades, ticks = high - low, {}
  local stride = math.ceil(decades / (plain and 5 or 8))
  stride = stride > 5 and 10 * math.ceil(stride / 10) or stride
  for power = math.floor(low), math.ceil(high) do
    for digit = 1, decades < 7 and 9 or 1 do
      local value = digit * 10.0 ^ power
      local named = digit == 1 and power % stride == 0 or decades < 2 and (digit == 2 or digit == 5)
      local text = (plain or decades < 2) and values.spell(value, 6) or ("10^{%d}"):format(power)
      if named then
        ticks[#ticks + 1] = ('"%s" %s'):format(text, values.spell(value, 17))
      elseif not plain and decades < 40 then
        ticks[#ticks + 1] = ('"" %s 1'):format(values.spell(value, 17))
      end
    end
  end
  return "(" .. table.concat(ticks, ", ") .. ")"
end

---Round steps, with as many digits as tell neighbours apart.
---@param whole? boolean Whether the values are counts.
---@return string
function Axis:linear_ticks(whole)
  local rough = (self.high - self.low) / (self.name == "x" and 7 or 6)
  local unit = 10.0 ^ math.floor(math.log(rough, 10))
  local step = unit
    * (rough > 5 * unit and 10 or rough > 2.5 * unit and 5 or rough > 1.2 * unit and 2 or 1)
  step = whole and math.max(step, 1) or step
  local size = math.max(math.abs(self.low), math.abs(self.high))
  local digits, ticks = math.max(6, math.ceil(math.log(size / step, 10)) + 1), {}
  for k = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) do
    local text = values.brief(k * step, digits)
    ticks[#ticks + 1] = ('"%s" %s'):format(text, values.spell(k * step, 17))
  end
  return #ticks > 0 and "(" .. table.concat(ticks, ", ") .. ")" or "autofreq"
end

---@param figure optlua.plot.Figure
---@param plain boolean
---@return string commands
function Axis:commands(figure, plain)
  local name = self.name
  local ticks = self.log and self.high > 4 * self.low and self:log_ticks(plain)
    or self:linear_ticks(name == "x" and figure.counts)
  return table.concat({
    ("%sset logscale %s"):format(self.log and "" or "un", name),
    ("set %srange [%s:%s]"):format(name, values.spell(self.low, 17), values.spell(self.high, 17)),
    ("set %stics out nomirror scale %s %s"):format(name, plain and "0" or "0.6,0.3", ticks),
    ("set %slabel %s noenhanced"):format(name, gnuplot.quote(figure[name .. "label"] or "")),
  }, "\n")
end

return M
