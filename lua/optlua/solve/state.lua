-- The state of a method written in Lua, to and from the named tensors of a checkpoint.
-- A name is the path of keys, then the leaf's kind: "s.m/i.2/tensor" is `state.m[2]`.
local core = require "optlua.core"
local is_tensor = require("optlua.values").is_tensor

local M = {}

local DEEPEST = 32

---@param key any
---@return string
local function spell_key(key)
  if math.type(key) == "integer" then
    return "i." .. key
  elseif type(key) ~= "string" then
    core.internal.fail(
      ("a method's state can be saved only with strings and integers as keys, not %s"):format(key)
    )
  end
  return "s."
    .. key:gsub("[^A-Za-z0-9_]", function(byte)
      return ("%%%02x"):format(byte:byte())
    end)
end

---@param text string
---@return string|integer
local function read_key(text)
  local kind, spelling = text:match "^(.)%.(.*)$"
  if kind == "i" then
    return math.tointeger(tonumber(spelling)) or 0
  end
  return (
    spelling:gsub("%%(%x%x)", function(digits)
      return string.char(tonumber(digits, 16))
    end)
  )
end

---@param value any
---@param path string
---@param tensors table<string, any>
---@param depth integer
local function collect(value, path, tensors, depth)
  if depth > DEEPEST then
    core.internal.fail(
      ("a method's state cannot be saved: it nests over %d deep, or contains itself"):format(
        DEEPEST
      )
    )
  elseif is_tensor(value) then
    tensors[path .. "tensor"] = value
  elseif type(value) == "number" then
    tensors[path .. "number"] =
      core.tensor({ value }, math.type(value) == "integer" and "int64" or "float64")
  elseif type(value) == "boolean" then
    tensors[path .. "boolean"] = core.tensor { value and 1 or 0 }
  elseif type(value) == "string" then
    tensors[path .. "string"] = core.tensor({ #value, value:byte(1, -1) }, "int64")
  elseif type(value) == "table" then
    if next(value) == nil then
      tensors[path .. "table"] = core.tensor { 0 }
    end
    for key, item in pairs(value) do
      collect(item, path .. spell_key(key) .. "/", tensors, depth + 1)
    end
  else
    core.internal.fail(
      ("a method's state can be saved only if it is numbers and tensors, not a %s"):format(
        type(value)
      )
    )
  end
end

---@param state any
---@return table<string, any>
function M.to_tensors(state)
  local tensors = {}
  collect(state, "", tensors, 0)
  return tensors
end

---@param kind string
---@param t any
---@return any
local function read_leaf(kind, t)
  if kind == "number" then
    return t[1]
  elseif kind == "boolean" then
    return t[1] == 1
  elseif kind == "string" then
    return string.char(table.unpack(t:totable(), 2))
  end
  return kind == "table" and {} or t
end

---@param tensors table<string, any>
---@return any state
function M.from_tensors(tensors)
  local root = {}
  for name, t in pairs(tensors) do
    local holder, key = root, "state" ---@type table, string|integer
    for part in name:gmatch "([^/]*)/" do
      holder[key] = holder[key] or {}
      holder, key = holder[key], read_key(part)
    end
    holder[key] = read_leaf(name:match "[^/]*$", t)
  end
  return root.state
end

---Spells a value out in a way that does not depend on the process.
---@param value any
---@param depth? integer
---@return string
function M.describe(value, depth)
  depth = depth or 0
  if is_tensor(value) then
    return M.describe(value:totable(), depth + 1)
  elseif type(value) == "number" then
    return ("%.17g"):format(value)
  elseif type(value) == "string" or type(value) == "boolean" then
    return ("%q"):format(value)
  elseif type(value) ~= "table" or depth > 4 then
    return type(value)
  end
  local fields = {}
  for key, item in pairs(value) do
    fields[#fields + 1] = M.describe(key, depth + 1) .. "=" .. M.describe(item, depth + 1)
  end
  table.sort(fields)
  return "{" .. table.concat(fields, ",") .. "}"
end

return M
