-- Tab completion of keywords, globals, fields and methods. It calls no function on the line.
local catalog = require "optlua.help.catalog"

local WIDTH = 80
local KEYWORDS = "and break do else elseif end false for function goto if in local nil not or "
  .. "repeat return then true until while"

---What indexing gives, or nil where it raises.
local function member(value, key)
  local ok, found = pcall(function()
    return value[key]
  end)
  return ok and found or nil
end

---@param path string Such as "runs[2].history".
---@return any
local function evaluate(path)
  local value = _G ---@type any
  for name in path:gmatch "[%w_]+" do
    value = member(value, math.tointeger(tonumber(name)) or name)
  end
  return value
end

---The keys that `value` may have: its own, those that it inherits, and those of its manual entry.
---@param value any
---@return table<any, boolean>
local function keys_of(value)
  local keys, seen = {}, {}
  for _, name in ipairs(catalog.member_names(value)) do
    keys[name] = true
  end
  while value ~= nil and not seen[value] do
    seen[value] = true
    if type(value) == "table" then
      for key in pairs(value) do
        keys[key] = true
      end
    end
    value = catalog.methods_in(debug.getmetatable(value))
  end
  return keys
end

---@param path string What stands before the last dot or colon; empty for a global.
---@param separator string
---@param start string
---@return string[]
local function candidates(path, separator, start)
  local owner, found = evaluate(path), {}
  for key in pairs(keys_of(owner)) do
    if type(key) == "string" and key:match "^[%a_][%w_]*$" and key:sub(1, #start) == start then
      local kind = type(member(owner, key))
      local is_hidden = start == "" and key:sub(1, 1) == "_"
      if not is_hidden and kind ~= "nil" and (separator ~= ":" or kind == "function") then
        table.insert(found, key)
      end
    end
  end
  for keyword in (separator == "" and KEYWORDS or ""):gmatch "%a+" do
    if keyword:sub(1, #start) == start then
      table.insert(found, keyword)
    end
  end
  table.sort(found)
  return found
end

---@param names string[] Sorted.
---@return string
local function common_start(names)
  local first, last, length = names[1], names[#names], 0
  while length < #first and first:byte(length + 1) == last:byte(length + 1) do
    length = length + 1
  end
  return first:sub(1, length)
end

---@param names string[]
---@return string
local function in_columns(names)
  local width = 0
  for _, name in ipairs(names) do
    width = math.max(width, #name + 2)
  end
  local rows = math.ceil(#names / math.max(1, WIDTH // width))
  local lines = {}
  for i, name in ipairs(names) do
    local row = (i - 1) % rows + 1
    lines[row] = (lines[row] or "") .. name .. (" "):rep(width - #name)
  end
  return (table.concat(lines, "\n"):gsub(" +%f[\n\0]", ""))
end

---@param line string The text before the cursor.
---@return string insertion
---@return string? choices A listing, where several names fit and nothing can be added.
return function(line)
  if line:match "^%s*$" then
    return "  "
  end
  local word = line:gsub("%.%.", "  "):gsub("%[(%d+)%]", ".%1"):match "[%w_.:]*$"
  local path, separator, start = word:match "^(.*)([.:])([%w_]*)$"
  if not path then
    path, separator, start = "", "", word
  elseif not path:match "^[%a_]" then
    return "" -- a member of what a call returns
  end
  local names = candidates(path, separator, start)
  local insertion = names[1] and common_start(names):sub(#start + 1) or ""
  return insertion, insertion == "" and #names > 1 and in_columns(names) or nil
end
