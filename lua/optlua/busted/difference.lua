-- Says how two numbers, tensors or nested tables of them differ.
local values = require "optlua.values"

local difference = {}

local MOST_SHOWN = 5

---@class optlua.busted.Tolerance
---@field atol number
---@field rtol number Relative to the expected entry.

---@class optlua.busted.Miss
---@field path string
---@field expected number
---@field actual number
---@field gap number

---Tensors and sparse matrices become nested lists.
---@param value any
---@return any
function difference.plain(value)
  if type(value) == "userdata" and (getmetatable(value) or {}).__name == "sparse matrix" then
    value = value:todense()
  end
  return values.is_tensor(value) and value:totable() or value
end

---Integers are subtracted before they are rounded, since floats lose their last digits past 2^53.
---@param a number
---@param b number
---@return number
local function distance(a, b)
  local exact = math.type(a) == "integer" and math.type(b) == "integer" and (a < 0) == (b < 0)
  return math.abs(exact and a - b + 0.0 or a + 0.0 - b)
end

---@param value any
---@return string
local function shape_of(value)
  local sizes = {}
  while type(value) == "table" and #value > 0 do
    table.insert(sizes, #value)
    value = difference.plain(value[1])
  end
  if #sizes > 0 then
    return ("shape {%s}"):format(table.concat(sizes, ", "))
  end
  return value == nil and "nothing" or "a " .. type(value)
end

---@param path string
---@param key any
---@return string
local function extend(path, key)
  return path .. (type(key) == "string" and "." .. key or ("[%s]"):format(key))
end

---@param path string
---@return string
local function place(path)
  return path == "" and "" or ("at %s: "):format((path:gsub("^%.", "")))
end

---Collects the entries that are too far apart, and stops at a difference in structure.
---@param expected any
---@param actual any
---@param path string
---@param state {tolerance: optlua.busted.Tolerance, misses: optlua.busted.Miss[], count: integer}
---@return string? mismatch
local function walk(expected, actual, path, state)
  expected, actual = difference.plain(expected), difference.plain(actual)
  if type(expected) == "number" and type(actual) == "number" then
    state.count = state.count + 1
    local gap = distance(expected, actual)
    local allowed = state.tolerance.atol + state.tolerance.rtol * math.abs(expected + 0.0)
    if not (expected == actual or gap <= allowed and gap < math.huge) then
      gap = gap == gap and gap or math.huge
      table.insert(state.misses, { path = path, expected = expected, actual = actual, gap = gap })
    end
    return nil
  end
  if type(expected) ~= "table" or shape_of(expected) ~= shape_of(actual) then
    return ("%sexpected %s, got %s"):format(place(path), shape_of(expected), shape_of(actual))
  end
  for key, value in pairs(expected) do
    local mismatch = walk(value, actual[key], extend(path, key), state)
    if mismatch then
      return mismatch
    end
  end
  for key, value in pairs(actual) do
    if expected[key] == nil then
      return walk(nil, value, extend(path, key), state)
    end
  end
end

---@param number number
---@return string
local function spell(number)
  return math.type(number) == "integer" and tostring(number) or values.spell(number, 17)
end

---A NaN is near nothing; an infinity is near only itself.
---@param expected any
---@param actual any
---@param tolerance optlua.busted.Tolerance
---@return string? description Nothing if they agree.
function difference.describe(expected, actual, tolerance)
  local state = { tolerance = tolerance, misses = {}, count = 0 }
  local mismatch = walk(expected, actual, "", state)
  if mismatch then
    return "The shapes differ: " .. mismatch
  end
  local misses = state.misses
  if #misses == 0 then
    return nil
  end
  table.sort(misses, function(a, b)
    return a.gap > b.gap or a.gap == b.gap and a.path < b.path
  end)
  local lines = { ("%d of %d entries differ, the worst first:"):format(#misses, state.count) }
  for i = 1, math.min(#misses, MOST_SHOWN) do
    local miss = misses[i]
    local row = "  %sexpected %s, got %s (off by %.3g)"
    lines[i + 1] = row:format(place(miss.path), spell(miss.expected), spell(miss.actual), miss.gap)
  end
  return table.concat(lines, "\n")
end

return difference
