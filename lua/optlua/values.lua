-- Numbers and text as plots and tables take them.
local internal = require("optlua.core").internal

local M = {}

---@param value any
---@return boolean
function M.is_tensor(value)
  return type(value) == "userdata" and (getmetatable(value) or {}).__name == "tensor"
end

---@param value any
---@return boolean
function M.is_finite(value)
  return type(value) == "number" and value - value == 0
end

---Compares tensors and plain tables by their contents. NaN is the same as itself.
---@param a any
---@param b any
---@param depth? integer Tables that lie deeper than this count as the same. Default 8.
---@return boolean
function M.same(a, b, depth)
  if M.is_tensor(a) and M.is_tensor(b) then
    return M.same(a:shape(), b:shape()) and a:eq(b):astype("float64"):sum() == a:size()
  elseif type(a) ~= "table" or type(b) ~= "table" then
    return a == b or (a ~= a and b ~= b)
  end
  for key, field in pairs(depth == 0 and {} or a) do
    if not M.same(field, b[key], (depth or 8) - 1) then
      return false
    end
  end
  return #a == #b
end

---@param value any A vector, or a list of numbers.
---@param what string Names it in an error.
---@return number[]
function M.numbers(value, what)
  local list = M.is_tensor(value) and value:totable() or value
  if type(list) ~= "table" or #list == 0 and next(list) then
    internal.fail(("%s must be a vector or a list of numbers, got a %s"):format(what, type(list)))
  end
  for i = 1, #list do
    if type(list[i]) ~= "number" then
      internal.fail(("%s must hold numbers, but entry %d is a %s"):format(what, i, type(list[i])))
    end
  end
  return list
end

---Interpolates as NumPy's `quantile` does, and takes infinite entries too.
---@param sorted number[]
---@param share number From 0 to 1.
---@return number
function M.quantile(sorted, share)
  local position = 1 + share * (#sorted - 1)
  local below, above = sorted[math.floor(position)], sorted[math.ceil(position)]
  local weight = position % 1
  return below == above and below or (1 - weight) * below + weight * above
end

---With a decimal point, whatever the locale.
---@param number number
---@param digits integer
---@return string
function M.spell(number, digits)
  return number ~= number and "nan" or (("%." .. digits .. "g"):format(number):gsub(",", "."))
end

---Rounded to `digits`, as an axis shows it: 1200 and 1e-5.
---@param number number
---@param digits integer
---@return string
function M.brief(number, digits)
  local rounded = tonumber(M.spell(number, digits)) or number
  return (M.spell(rounded, math.max(digits, 6)):gsub("e%+?(%-?)0*", "e%1"))
end

---Valid UTF-8 on one line: what XML and terminals can show as it is.
---@param label any
---@return string
function M.printable(label)
  local text, pieces, from = tostring(label), {}, 1
  repeat
    local _, invalid = utf8.len(text, from)
    pieces[#pieces + 1] = text:sub(from, (invalid or 0) - 1)
    from = (invalid or 0) + 1
  until not invalid
  text = table.concat(pieces, "\u{FFFD}"):gsub("\xEF\xBF[\xBE\xBF]", "\u{FFFD}")
  return (text:gsub("[\0-\31\127]", " "):gsub("\xC2[\x80-\x9F]", " "))
end

local ENTRIES_SHOWN_WHOLE, ENTRIES_SHOWN_OF_MORE = 10, 6

---One line for a point, with long vectors cut short.
---@param x any
---@return string
function M.spell_point(x)
  if type(x) == "number" then
    return ("%.8g"):format(x)
  elseif type(x) ~= "table" and #x:shape() ~= 1 then
    return ("tensor of shape {%s}"):format(table.concat(x:shape(), ", "))
  end
  local parts, named = {}, {}
  for i = 1, #x <= ENTRIES_SHOWN_WHOLE and #x or ENTRIES_SHOWN_OF_MORE do
    parts[i] = M.spell_point(x[i])
  end
  if #parts < #x then
    parts[#parts + 1] = ("... %d in all"):format(#x)
  end
  for key, value in pairs(type(x) == "table" and x or {}) do
    if type(key) ~= "number" or key < 1 or key > #x then
      named[#named + 1] = ("%s = %s"):format(key, M.spell_point(value))
    end
  end
  table.sort(named)
  return "{" .. table.concat(table.move(named, 1, #named, #parts + 1, parts), ", ") .. "}"
end

return M
