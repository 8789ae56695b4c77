-- Walks all that a value can reach, in an order that is the same in every process: tables,
-- metatables, user values, and of a function's upvalues what its code can read.
local core = require "optlua.core"
local world = require "optlua.parallel.world"

local internal = core.internal

local M = {}

local LIBRARY = debug.getinfo(1, "S").source:match "^(.*/)parallel/"

-- Kinds of userdata that never change, or whose changes `internal.watch` sees.
local settled = { tensor = true, ["sparse matrix"] = true, penalty = true, set = true }
settled.schedule, settled.dataset = true, true

-- What these read is noted (optlua.experiment.inputs), if the code finds them in their own tables.
local WATCHED = { ["io.open"] = io, ["os.getenv"] = os }

---@class optlua.parallel.Reach
---@field landmarks any[] What another process can be told by its position here: code and classes.
---@field restless boolean Whether something in reach can change unseen, as an rng does.
---@field digest? string Of all the code and data, if that was asked for.
---@field opaque? string What the digest could not cover.

---@class optlua.parallel.Walk: optlua.parallel.Reach
---@field queue any[]
---@field positions table<any, integer>
---@field words? string[]
---@field digests? table<any, string>
---@field namespaces table<table, boolean>
---@field standard table<table, boolean> Lua's own tables, which hold readers that nothing may call.
---@field readers table<any, string>
local Walk = {}
Walk.__index = Walk

local function rank_of(key)
  local kind = type(key)
  return kind == "number" and 1 or kind == "string" and 2 or kind == "boolean" and 3 or 4
end

local function key_order(a, b)
  local rank, other = rank_of(a), rank_of(b)
  if rank ~= other then
    return rank < other
  end
  return rank <= 2 and a < b or rank == 3 and b and not a
end

---@param from table
---@param listed integer The keys from 1 to this are left out.
---@return any[]
local function sorted_keys(from, listed)
  local keys = {}
  for key in next, from do
    if not (math.type(key) == "integer" and key >= 1 and key <= listed) then
      keys[#keys + 1] = key
    end
  end
  table.sort(keys, key_order)
  return keys
end

---@param word string
function Walk:say(word)
  if self.words then
    self.words[#self.words + 1] = word
  end
end

---@param value any
function Walk:note(value)
  local kind = type(value) == "number" and math.type(value) or type(value) ---@type string
  if kind == "table" or kind == "function" or kind == "userdata" or kind == "thread" then
    value = world.originals[value] or value
    if not self.positions[value] then
      self.queue[#self.queue + 1] = value
      self.positions[value] = #self.queue
    end
    kind, value = "object", self.positions[value]
  end
  if not self.words then
    return
  elseif kind == "string" then
    self:say(("<c1s8"):pack("s", value))
  elseif kind == "float" then
    self:say(("<c1d"):pack("f", value))
  elseif kind == "integer" or kind == "object" then
    self:say(("<c1j"):pack(kind:sub(1, 1), value))
  else
    self:say(value and "+" or value == false and "-" or "_")
  end
end

---As the code would read it, through metatables: busted's globals, for one, are a proxy.
local function index(holder, key)
  return holder[key]
end

---@param value any
---@param holder? table
function Walk:check_for_reader(value, holder)
  local name = self.readers[world.originals[value] or value]
  if name and not (WATCHED[name] and holder == WATCHED[name]) then
    self.opaque = (WATCHED[name] and "a local copy of " or "a call of ") .. name
  end
end

---Notes what `usage` (see src/bind/trace/usage.h) reaches of a value.
---@param value any
---@param usage any
---@param by_user boolean
---@param holder? table Where the code finds it, unless that is an upvalue.
function Walk:follow(value, usage, by_user, holder)
  if type(value) == "table" and type(usage) == "table" then
    self:say "{"
    for _, key in ipairs(sorted_keys(usage, 0)) do
      self:follow(select(2, pcall(index, value, key)), usage[key], by_user, value)
    end
  elseif usage then
    if by_user then
      self:check_for_reader(value, holder)
    end
    self:note(value)
  end
end

function Walk:add_digest(value)
  if self.words then
    self.digests[value] = self.digests[value] or internal.digest(value)
    self:say(self.digests[value] or "?")
  end
end

function Walk:visit_table(object)
  if self.namespaces[object] then
    return
  end
  local metatable, length = debug.getmetatable(object), rawlen(object)
  if
    metatable and rawget(metatable, "__call")
    or rawget(object, "__index")
    or rawget(object, "__tostring")
  then
    table.insert(self.landmarks, object)
  end
  self:note(metatable)
  self:note(length)
  for i = 1, length do
    self:note(rawget(object, i))
  end
  for _, key in ipairs(sorted_keys(object, length)) do
    self:note(key)
    self:note(rawget(object, key))
  end
  for _, value in next, self.words and not self.standard[object] and object or {} do
    self:check_for_reader(value)
  end
end

function Walk:visit_function(object)
  table.insert(self.landmarks, object)
  self:add_digest(object)
  local usage, info = internal.usage(object), debug.getinfo(object, "Su")
  local by_user = usage and info.source:sub(1, #LIBRARY) ~= LIBRARY
  for i = 1, self.readers[object] and 0 or info.nups do
    local _, value = debug.getupvalue(object, i)
    -- A C function's bare userdata is its own memory, such as the state of math.random.
    if usage or type(value) ~= "userdata" or getmetatable(value) then
      self:follow(value, not usage or usage[i], by_user)
    end
  end
end

---A pipe is not tried, since a read would wait for it.
local function can_be_read(file)
  if io.type(file) ~= "file" or file == io.stdout or file == io.stderr then
    return false
  end
  return not file:seek() or select(2, file:read(0)) == nil
end

function Walk:visit_userdata(object)
  if io.type(object) then
    self.opaque = self.words and can_be_read(object) and "a file that is open for reading"
      or self.opaque
    return
  end
  local name = (debug.getmetatable(object) or {}).__name or type(object)
  if not settled[name] then
    self.restless = true
    self.opaque = name ~= "rng" and "a value of type " .. name or self.opaque
  elseif name ~= "tensor" then
    table.insert(self.landmarks, object)
  end
  if settled[name] or name == "rng" then
    self:add_digest(object)
    self:note((debug.getuservalue(object, 1)))
    self:note((debug.getuservalue(object, 2)))
  end
end

---Functions that bring in code or data which no walk can see.
---@param ol table
---@return table<any, string>
local function readers_of(ol)
  local readers = {}
  for prefix, names in pairs {
    [""] = { _G, "require", "dofile", "loadfile", "load" },
    ["io."] = { io, "read", "lines", "popen", "input", "open" },
    ["os."] = { os, "execute", "getenv" },
    ["ol."] = { ol, "load", "load_libsvm", "load_csv", "load_runs" },
  } do
    for i = 2, #names do
      local reader = select(2, pcall(index, names[1], names[i])) or i
      readers[world.originals[reader] or reader] = type(reader) == "function" and prefix .. names[i]
        or nil
    end
  end
  return readers
end

---@param root any
---@param digests? table<any, string> Asks for a digest. It keeps those of large values for the next call.
---@return optlua.parallel.Reach
function M.survey(root, digests)
  local ol = require "optlua" --[[@as table]]
  local self = setmetatable({
    landmarks = {},
    restless = false,
    queue = {},
    positions = {},
    words = digests and {},
    digests = digests,
    -- These fill up as their members are first used, and the version stands for all of them.
    namespaces = { [ol] = true, [core] = true, [ol.problems] = true, [ol.plot] = true },
    standard = { [_G] = true, [io] = true, [os] = true, [package] = true },
    readers = readers_of(ol),
  }, Walk)
  self:note(root)
  for _, object in ipairs(self.queue) do
    local kind = type(object)
    self:say(";" .. kind)
    if kind == "table" then
      self:visit_table(object)
    elseif kind == "function" then
      self:visit_function(object)
    else
      self:visit_userdata(object)
    end
  end
  return {
    landmarks = self.landmarks,
    restless = self.restless,
    opaque = self.opaque,
    digest = self.words and internal.digest(table.concat(self.words)),
  }
end

return M
