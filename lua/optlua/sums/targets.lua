-- How a model's `b` becomes what its loss takes, and how its scores become predictions.
local ol = require "optlua"
local rows = require "optlua.sums.rows"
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
  internal.dataset(data, { "b" }, 1)
  local shape = data[1]:shape()
  return #shape == 2 and shape[2] == 1 and data[1]:reshape(shape[1]) or data[1]
end

---@return optlua.Tensor
local function vector(b)
  b = checked(b)
  if #b:shape() ~= 1 then
    internal.fail("b must have one number a row, got the shape " .. rows.spell_shape(b:shape()))
  end
  return b
end

---@param b optlua.Tensor
---@return number[] classes In ascending order.
local function classes_of(b)
  local classes = {}
  for label in pairs(internal.label_set(b)) do
    classes[#classes + 1] = label
  end
  table.sort(classes)
  return classes
end

---A score of NaN would turn into some label.
---@param z optlua.Tensor
---@return optlua.Tensor
local function known(z)
  local is_number = z:eq(z)
  if z:size() > 0 and is_number:min() < 1 then
    local row = (is_number:argmin() - 1) // (z:size() // #z) + 1
    internal.fail(("row %d has no label, since its score is NaN: A or x has a NaN"):format(row))
  end
  return z
end

---@param classes number[]
---@param code_of table<number, integer>
---@param dtype string
---@return fun(b: any): optlua.Tensor
local function encoder(classes, code_of, dtype)
  return function(b)
    b = vector(b)
    local codes, row = internal.recode(b, code_of, dtype)
    if not codes then
      local listed = table.concat(classes, ", ", 1, math.min(#classes, 20))
      local text = "b has the label %.14g at row %d, but the model's labels are %s"
      internal.fail(text:format(b[row], row, listed))
    end
    return codes
  end
end

---Two labels as -1 (the smaller) and +1. A single label serves if its side is plain: -1, 0 or 1.
---@param b any
---@return optlua.sums.Targets
function M.signs(b)
  b = vector(b)
  local classes = classes_of(b)
  if #classes == 1 and (math.abs(classes[1]) == 1 or classes[1] == 0) then
    classes = { classes[1] == 1 and -1 or classes[1], 1 }
  elseif #classes ~= 2 then
    local advice = #classes > 2 and "; ol.problems.softmax takes any number" or ""
    internal.fail(("b must have two different labels, but has %d%s"):format(#classes, advice))
  end
  local names = ol.tensor(classes, b:dtype())
  return {
    classes = classes,
    encode = encoder(classes, { [classes[1]] = -1, [classes[2]] = 1 }, "float64"),
    decode = function(z)
      return names:take(known(z):gt(0):astype "int64" + 1)
    end,
  }
end

---The column of each row's 1.
local function hot_columns(b, width)
  b = checked(b)
  if #b:shape() == 1 then
    return b
  elseif b:shape()[2] ~= width or #b:shape() > 2 or not b.argmax then
    internal.fail(("b must have a label for each row, or one-hot rows of %d"):format(width))
  end
  local is_hot = b:eq(1):sum(2):eq(1) * b:eq(0):sum(2):eq(width - 1)
  if is_hot:min() == 0 then
    internal.fail(("b has several columns, but row %d is not one-hot"):format(is_hot:argmin()))
  end
  return b:argmax(2)
end

---@param width integer
---@return optlua.sums.Targets
local function one_hot(width)
  local targets = M.numbered(ol.range(1, width))
  local encode = targets.encode
  function targets.encode(b)
    return encode(hot_columns(b, width))
  end
  return targets
end

---Any labels as 1, 2, ..., in ascending order. One-hot rows stand for the labels 1, 2, ...
---@param b any
---@return optlua.sums.Targets
function M.numbered(b)
  b = checked(b)
  if #b:shape() > 1 then
    return one_hot(b:shape()[2])
  end
  local classes, number_of = classes_of(b), {}
  for i, label in ipairs(classes) do
    number_of[label] = i
  end
  local names = ol.tensor(classes, b:dtype())
  return {
    classes = classes,
    encode = encoder(classes, number_of, "int64"),
    decode = function(z)
      return names:take(known(z):argmax(2))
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
