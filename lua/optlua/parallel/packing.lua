-- Values to bytes and back. Stored runs are in this form too: a change needs a new version there.
local core = require "optlua.core"
local result = require "optlua.solve.result"

local internal = core.internal

local M = {}

local DEEPEST = 1000

---@class optlua.parallel.Writer
---@field parts string[]
---@field tables table[] Those written so far.
---@field written table<table, integer>
---@field positions table<any, integer> Of the landmarks.
---@field on_result? fun(result: table)
local Writer = {}
Writer.__index = Writer

function Writer:add(format, ...)
  self.parts[#self.parts + 1] = format:pack(...)
end

---Writes a value if it can be sent, and otherwise nothing.
---@return boolean sent
function Writer:try(value, depth)
  local parts, tables = #self.parts, #self.tables
  if pcall(self.write, self, value, depth) then
    return true
  end
  for i = #self.parts, parts + 1, -1 do
    self.parts[i] = nil
  end
  for i = #self.tables, tables + 1, -1 do
    self.written[self.tables[i]], self.tables[i] = nil, nil
  end
  return false
end

function Writer:write_table(value, depth)
  if depth > DEEPEST then
    error(("tables that nest over %d deep"):format(DEEPEST), 0)
  end
  self.tables[#self.tables + 1] = value
  self.written[value] = #self.tables
  self:add("c1", "{")
  local metatable = debug.getmetatable(value)
  if metatable == result.metatable and self.on_result then
    self.on_result(value)
  end
  for key, item in next, value do
    self:write(key, depth + 1)
    self:write(item, depth + 1)
  end
  self:write(nil, depth)
  if metatable == result.metatable then
    self:write(true, depth)
  elseif not self:try(metatable, depth + 1) then
    -- Of a class whose code the receiver does not have, only how the value prints is kept.
    self:write(rawget(metatable, "__tostring") and tostring(value), depth)
  end
end

---@param value any
---@param depth integer
function Writer:write(value, depth)
  local kind = type(value) == "number" and math.type(value) or type(value)
  kind = kind == "userdata" and (getmetatable(value) or {}).__name or kind
  if kind == "nil" or kind == "boolean" then
    self:add("c1", value and "+" or value == false and "-" or "_")
  elseif kind == "integer" then
    self:add("<c1i8", "i", value)
  elseif kind == "float" then
    self:add("<c1d", "f", value)
  elseif kind == "string" then
    self:add("<c1s8", "s", value)
  elseif self.positions[value] then
    self:add("<c1i8", "L", self.positions[value])
  elseif self.written[value] then
    self:add("<c1i8", "=", self.written[value])
  elseif kind == "table" then
    self:write_table(value, depth)
  elseif kind == "tensor" then
    local elements = internal.tensor_bytes(value)
    self:add("<c1s8i8", "T", value:dtype(), #elements)
    self.parts[#self.parts + 1] = elements
    self:write(value:shape(), depth)
  elseif kind == "sparse matrix" then
    self:add("c1", "S")
    local triplets = { internal.sparse_triplets(value) }
    triplets[4] = value:shape()
    self:write(triplets, depth)
  else
    error("a value of type " .. kind, 0)
  end
end

local function take(reader, format)
  local value
  value, reader.at = format:unpack(reader.bytes, reader.at)
  return value
end

local read

local function read_table(reader)
  local made = {}
  reader.tables[#reader.tables + 1] = made
  for key in read, reader do
    made[key] = read(reader)
  end
  local class = read(reader)
  if type(class) == "string" then
    return setmetatable(made, {
      __tostring = function()
        return class
      end,
    })
  end
  return setmetatable(made, class == true and result.metatable or class)
end

function read(reader)
  local tag = take(reader, "c1")
  if tag == "i" or tag == "f" or tag == "s" then
    return take(reader, tag == "i" and "<i8" or tag == "f" and "<d" or "<s8")
  elseif tag == "+" or tag == "-" then
    return tag == "+"
  elseif tag == "{" then
    return read_table(reader)
  elseif tag == "L" or tag == "=" then
    return (tag == "L" and reader.landmarks or reader.tables)[take(reader, "<i8")]
  elseif tag == "T" then
    local dtype, elements = take(reader, "<s8"), take(reader, "<s8")
    return internal.tensor_from_bytes(read(reader), dtype, elements)
  elseif tag == "S" then
    return core.sparse(table.unpack(read(reader), 1, 4))
  elseif tag ~= "_" then
    error(("a packed value has the unknown tag %q"):format(tag), 0)
  end
  return nil
end

---Gives a function from a value to its bytes, and one for the way back.
---@param landmarks any[] Values that both sides have, and which are sent by their position.
---@param on_result? fun(result: table) Sees each result just before it is written.
---@return fun(value: any): string
---@return fun(bytes: string, at?: integer): any
function M.codec(landmarks, on_result)
  local positions = {}
  for i, landmark in ipairs(landmarks) do
    positions[landmark] = i
  end
  local function encode(value)
    local writer =
      setmetatable({ parts = {}, tables = {}, written = {}, positions = positions }, Writer)
    writer.on_result = on_result
    local ok, obstacle = pcall(writer.write, writer, value, 0)
    if not ok then
      local text =
        "a worker cannot send back %s; return numbers, strings, tensors, results and tables"
      error(text:format(obstacle), 0)
    end
    return table.concat(writer.parts)
  end
  local function decode(bytes, at)
    return read { bytes = bytes, at = at or 1, tables = {}, landmarks = landmarks }
  end
  return encode, decode
end

return M
