-- How a model's `b` becomes what its loss takes, and how its scores become predictions.
local ol = require "optlua"
local internal = require("optlua.core").internal

---@class optlua.sums.Targets
---@field encode fun(b: any): optlua.Tensor
---@field decode fun(z: optlua.Tensor): optlua.Tensor
---@field classes? number[]

local M = {}

---Checks `b` as data. A column is taken as a vector.
---@param b any
---@return optlua.Tensor
local function checked(b)
  local data = { b }
  internal.dataset(data, { "b" })
  local shape = data[1]:shape()
  return #shape == 2 and shape[2] == 1 and data[1]:reshape(shape[1]) or data[1]
end

---@return optlua.Tensor
local function vector(b)
  b = checked(b)
  if #b:shape() ~= 1 then
    local shape = table.concat(b:shape(), ", ")
    internal.fail(("b must have one number a row, got the shape {%s}"):format(shape))
  end
  return b
end

---@param b optlua.Tensor
---@return number[] classes In ascending order.
local function classes_of(b)
  local classes, seen = {}, {}
  local function take(list)
    for _, label in ipairs(list:totable()) do
      if not seen[label] then
        seen[label], classes[#classes + 1] = true, label
      end
    end
  end
  local low, high = b:min(), b:max()
  if b:eq(low):sum() + b:eq(high):sum() == #b and low ~= high then
    return { low, high }
  end
  for first = 1, #b, 4096 do
    take(b:slice(first, math.min(first + 4095, #b)))
  end
  table.sort(classes)
  return classes
end

local function refuse_strangers(b, known, classes)
  if known:min() == 0 then
    local row, listed = known:argmin(), table.concat(classes, ", ", 1, math.min(#classes, 20))
    internal.fail(
      ("b has the label %s at row %d, but the model's labels are %s"):format(b[row], row, listed)
    )
  end
end

---Two labels as -1 (the smaller) and +1.
---@param given any
---@return optlua.sums.Targets
function M.signs(given)
  local labels = vector(given)
  local classes = classes_of(labels)
  if #classes == 1 and (math.abs(classes[1]) == 1 or classes[1] == 0) then
    classes = { classes[1] == 1 and -1 or classes[1], 1 }
  elseif #classes ~= 2 then
    local advice = #classes > 2 and "; ol.problems.softmax takes any number" or ""
    internal.fail(("b must have two different labels, but has %d%s"):format(#classes, advice))
  end
  local names = ol.tensor(classes, labels:dtype())
  return {
    classes = classes,
    encode = function(b)
      b = vector(b)
      local low, high = b:eq(classes[1]), b:eq(classes[2])
      refuse_strangers(b, low + high, classes)
      return (high - low):astype "float64"
    end,
    decode = function(z)
      return names:take(z:gt(0):astype "int64" + 1)
    end,
  }
end

---Any labels as 1, 2, ..., in ascending order.
---@param given any
---@return optlua.sums.Targets
function M.numbered(given)
  local labels = vector(given)
  local classes, number_of = classes_of(labels), {}
  for i, label in ipairs(classes) do
    number_of[label] = i
  end
  local names = ol.tensor(classes, labels:dtype())
  return {
    classes = classes,
    encode = function(b)
      b = vector(b)
      local numbers = ol.zeros(#b, "int64")
      for i = 1, #b do
        numbers[i] = number_of[b[i]] or 0
      end
      refuse_strangers(b, numbers, classes)
      return numbers
    end,
    decode = function(z)
      return names:take(z:argmax(2))
    end,
  }
end

local function unchanged(z)
  return z
end

---One number a row, as it is.
---@return optlua.sums.Targets
function M.numbers()
  return { encode = vector, decode = unchanged }
end

---One or more numbers a row, as they are.
---@return optlua.sums.Targets
function M.vectors()
  return { encode = checked, decode = unchanged }
end

return M
