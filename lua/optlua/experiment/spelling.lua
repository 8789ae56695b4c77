-- Options as labels and tables show them, the same in every process.
local values = require "optlua.values"

local M = {}

local ENTRIES_SHOWN = 6

---@param named table<string, any>
---@return string[]
function M.sorted_names(named)
  local names = {}
  for name in pairs(named) do
    names[#names + 1] = type(name) == "string" and name or nil
  end
  table.sort(names)
  return names
end

---@param value any
---@param depth? integer
---@return string
function M.value(value, depth)
  if values.is_tensor(value) then
    return value:size() <= ENTRIES_SHOWN and M.value(value:totable()) or "tensor"
  elseif math.type(value) == "float" then
    return values.brief(value, 6)
  elseif type(value) ~= "table" or (getmetatable(value) or {}).__tostring then
    return type(value) == "string" and value or (tostring(value):gsub(": 0x%x+", ""))
  elseif depth == 2 then
    return "{...}"
  end
  local parts = {}
  for i = 1, math.min(#value, ENTRIES_SHOWN + 1) do
    parts[i] = i > ENTRIES_SHOWN and "..." or M.value(value[i], (depth or 0) + 1)
  end
  for _, name in ipairs(M.sorted_names(value)) do
    parts[#parts + 1] = name .. "=" .. M.value(value[name], (depth or 0) + 1)
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

---@param options table<string, any>
---@param names? string[] Default: all.
---@return string text Such as "batch=8, lr=0.1".
function M.options(options, names)
  local parts = {}
  for i, name in ipairs(names or M.sorted_names(options)) do
    parts[i] = name .. "=" .. M.value(options[name])
  end
  return table.concat(parts, ", ")
end

return M
