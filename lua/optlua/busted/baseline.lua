-- Keeps what a run gave in a text file, to compare later runs with.
local difference = require "optlua.busted.difference"
local folders = require "pl.dir"
local internal = require("optlua.core").internal
local values = require "optlua.values"

local baseline = {}

local FORMAT = 1
local HEADER = "-- An optlua baseline."
-- Times are left out, and so is the gradient, which at a minimum is rounding noise.
local WORDS = { "status" }
local NUMBERS = { "value", "iterations", "evals", "x", "y" }

---Lua source that reads back as the same bits.
---@param value any
---@param indent string
---@return string
local function source_of(value, indent)
  value = difference.plain(value)
  if math.type(value) == "float" and math.abs(value) < math.huge then
    return values.spell(value, 17)
  elseif type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local inner, listed, named = indent .. "  ", {}, {}
  for key, item in pairs(value) do
    if math.type(key) == "integer" and key >= 1 and key <= #value then
      listed[key] = ("%s%s,\n"):format(inner, source_of(item, inner))
    else
      table.insert(named, ("%s[%q] = %s,\n"):format(inner, key, source_of(item, inner)))
    end
  end
  table.sort(named)
  return "{\n" .. table.concat(listed) .. table.concat(named) .. indent .. "}"
end

local recorded = {}

---Only the first result for a path is recorded, so that the others are compared with it.
---@param result table
---@param path string
function baseline.record(result, path)
  if recorded[path] then
    return
  end
  local old <close> = io.open(path, "rb")
  local start = old and old:read(#HEADER)
  if start and start ~= HEADER then
    internal.fail(("%s is not a baseline, so it is not replaced by one"):format(path))
  end
  local kept = { format = FORMAT }
  for _, names in ipairs { WORDS, NUMBERS } do
    for _, name in ipairs(names) do
      kept[name] = result[name]
    end
  end
  folders.makepath(path:match "^(.+)/" or ".")
  local text = "%s OPTLUA_UPDATE_BASELINES=1 records it again.\nreturn %s\n"
  internal.write_file(path, text:format(HEADER, source_of(kept, "")))
  recorded[path] = true
end

---@param path string
---@return table? kept
---@return string? reason
function baseline.read(path)
  local chunk, reason = loadfile(path, "t", {})
  if not chunk then
    return nil, reason
  end
  local ok, kept = pcall(chunk)
  if not ok or type(kept) ~= "table" or not kept.format then
    return nil, path .. " is not a baseline"
  elseif kept.format ~= FORMAT then
    return nil, ("%s has format %s, and this optlua reads %d"):format(path, kept.format, FORMAT)
  end
  return kept
end

---@param kept table
---@param result table
---@param tolerance optlua.busted.Tolerance
---@return string[] differences
function baseline.compare(kept, result, tolerance)
  local found = {}
  for _, name in ipairs(WORDS) do
    if kept[name] ~= result[name] then
      table.insert(found, ("%s: expected %s, got %s"):format(name, kept[name], result[name]))
    end
  end
  for _, name in ipairs(NUMBERS) do
    local differs = (kept[name] or result[name])
      and difference.describe(kept[name], result[name], tolerance)
    if differs then
      table.insert(found, name .. ": " .. differs)
    end
  end
  return found
end

return baseline
