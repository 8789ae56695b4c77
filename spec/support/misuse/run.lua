-- Calls every public function and method wrongly: run.lua SEED TRIES, in an empty folder.
-- From the annotations it finds a call that is accepted, then spoils its arguments and fields.
-- The file "call" holds the latest call, and "report" what went wrong.
local catalog = require "optlua.help.catalog"
local ol = require "optlua"
local values = dofile((arg[0]:gsub("run%.lua$", "values.lua")))

local rng
local TRIES = tonumber(arg[2]) -- wrong values for each argument or field
local index = catalog.index()
local journal, report = assert(io.open("call", "w")), assert(io.open("report", "w"))
journal:setvbuf "no"
report:setvbuf "no"

---Each subject has its own stream, so that adding a function changes no other's calls.
local function reseed(subject)
  local key = 0
  for i = 1, #subject do
    key = key * 131 + subject:byte(i)
  end
  rng = ol.rng(math.tointeger(arg[1])):split(key >> 1)
end

local function pick(list)
  return list[rng:integers(1, #list)]
end

local function sorted_keys(t)
  local keys = {}
  for key in pairs(t) do
    table.insert(keys, key)
  end
  table.sort(keys)
  return keys
end

---A clear error is at the caller's line, and is not Lua's complaint about optlua's own code.
local function is_clear(message)
  return type(message) == "string"
    and (message:match "^call:1: " or message:match "^[^:]*values%.lua:%d+: ")
    and not message:match "lua/optlua/[%w_/]+%.lua:%d+:"
    and not message:find("(null)", 1, true)
end

---@param call string
---@param used? fun(...) Gets the results where they exist.
---@return boolean accepted
local function attempt(call, used)
  local source = ("used(%s)"):format(call)
  for _, name in ipairs(sorted_keys(values.settings)) do
    if call:match("%f[%w_]" .. name .. "%f[^%w_]") then
      source = values.settings[name]:format(source)
    end
  end
  journal:seek "set"
  journal:write(source .. "\n")
  values.names.used = used or function(...)
    return ... ~= nil and tostring(...)
  end
  local ok, message = pcall(assert(load(source, "=call", "t", values.names)))
  if not ok and not is_clear(message) then
    report:write(("unclear: %s\n  %s\n"):format(source, tostring(message)))
  end
  return ok
end

-- An argument is source text, or a table of it by field.
local function source_of(argument)
  if type(argument) == "string" then
    return argument
  end
  local fields = {}
  for _, name in ipairs(sorted_keys(argument)) do
    table.insert(fields, ("%s = %s"):format(name, argument[name]))
  end
  return "{" .. table.concat(fields, ", ") .. "}"
end

local function call_of(callee, arguments)
  local texts = {}
  for i, argument in ipairs(arguments) do
    texts[i] = source_of(argument)
  end
  return ("%s(%s)"):format(callee, table.concat(texts, ", "))
end

---The named fields of a class of options, or nil for any other type.
local function fields_of(type_name)
  local class = index.types[type_name:match "optlua%.[%w_.]+" or ""]
  if
    not class
    or not (
      class.name:match "Options$"
      or class.name:match "Definition$"
      or class.name:match "%.method%."
    )
  then
    return nil
  end
  local fields = {}
  for _, field in ipairs(catalog.with_inherited(class, "fields")) do
    fields[#fields + 1] = field.name:match "^[%a_][%w_]*$" and field or nil
  end
  return fields
end

local function guess(slot)
  if slot.source then
    return slot.source
  end
  local fields = fields_of(slot.type)
  if fields then
    local options = {}
    for _, field in ipairs(fields) do
      options[field.name] = not field.optional and source_of(guess(field)) or nil
    end
    return options
  elseif slot.optional and rng:uniform() < 0.3 then
    return "nil"
  elseif values.by_name[slot.name] and rng:uniform() < 0.8 then
    return pick(values.by_name[slot.name])
  end
  for _, row in ipairs(values.by_type) do
    if slot.type:match(row[1]) then
      return pick(row[2])
    end
  end
end

---A call that starts processes or makes several runs takes long, so it gets fewer.
local function tries_for(callee)
  for _, pattern in ipairs {
    "%.plot[.%w]*$",
    "%.report$",
    "^ol%.map$",
    "ol%.compare",
    "_with_field$",
  } do
    if callee:match(pattern) then
      return TRIES // 10
    end
  end
  return TRIES
end

---Puts wrong values in `place[key]`, which is part of `arguments`, and makes the call.
local function spoil(callee, arguments, place, key, name)
  local right = place[key]
  local order = rng:permutation(#values.wrong + (values.amounts[name] and 0 or #values.huge))
  for try = 1, math.min(tries_for(callee), #order) do
    place[key] = values.wrong[order[try]] or values.huge[order[try] - #values.wrong]
    attempt(call_of(callee, arguments))
  end
  place[key] = right
end

local receivers, kinds_seen = table.move(values.receivers, 1, #values.receivers, 1, {}), {}

---A `loss` is there for solvers to call.
local function function_fields(object)
  local names = {}
  for name, value in pairs(type(object) == "table" and object or {}) do
    names[#names + 1] = type(value) == "function" and name ~= "loss" and name or nil
  end
  table.sort(names)
  return names
end

---Queues the results of a call whose kind is new.
local function collector(call)
  return function(...)
    for i = 1, select("#", ...) do
      local result = select(i, ...)
      local metatable = type(result) ~= "string" and debug.getmetatable(result)
      local kind = metatable and (metatable.__name or metatable)
        or type(result) == "function" and call:match "^[^(]*"
      if metatable and type(result) == "table" then -- problems of one name differ in their fields
        kind = tostring(metatable.__name) .. table.concat(function_fields(result))
      end
      if kind and not kinds_seen[kind] then
        kinds_seen[kind] = true
        table.insert(receivers, ("(select(%d, %s))"):format(i, call))
      end
    end
  end
end

local tried, never_accepted = 0, {}

local function misuse(callee, parameters)
  local arguments, found
  reseed(callee)
  for try = 1, 60 do
    arguments = {}
    for _, parameter in ipairs(parameters) do
      arguments[#arguments + 1] = parameter.name ~= "..." and guess(parameter) or nil
    end
    local last = parameters[#arguments]
    if try <= 20 and last and last.name == "options" then -- keep runs short, where it makes any
      arguments[#arguments] = fields_of(last.type) and arguments[#arguments] or {}
      arguments[#arguments].max_iter = "3"
    end
    local call = call_of(callee, arguments)
    found = attempt(call, collector(call))
    if found then
      break
    end
  end
  attempt(callee .. "()")
  for i = 1, #arguments do
    spoil(callee, arguments, arguments, i, parameters[i].name)
    for _, field in ipairs(type(arguments[i]) == "table" and fields_of(parameters[i].type) or {}) do
      spoil(callee, arguments, arguments[i], field.name, field.name)
    end
  end
  for _ = 1, tries_for(callee) // 4 do -- and several at once
    local mixed = {}
    for i, argument in ipairs(arguments) do
      mixed[i] = rng:uniform() < 0.7 and pick(values.wrong) or argument
    end
    attempt(call_of(callee, mixed))
  end
  return found
end

local UNKNOWN = { { name = "x", type = "any" }, { name = "y", type = "any", optional = true } }

local function parameters_of(entry)
  entry = entry and (entry.same_as or entry)
  return entry and entry.kind == "function" and entry.parameters or UNKNOWN
end

local function misuse_functions(section, title)
  for _, name in ipairs(sorted_keys(section)) do
    local path = title .. "." .. name
    if type(section[name]) == "function" then
      tried = tried + 1
      if not misuse(path, parameters_of(index.titled[path])) then
        table.insert(never_accepted, path)
      end
    elseif type(section[name]) == "table" then
      misuse_functions(section[name], path)
    end
  end
end

local OPERATORS = {
  __call = "return it(a, b)",
  __index = "return it[a]",
  __newindex = "it[a] = b",
  __add = "return it + a, b + it",
  __pow = "return it ^ a, b ^ it",
  __idiv = "return it // a, b // it",
  __lt = "return it < a, b < it",
  __eq = "return it == a",
  __concat = "return it .. a, b .. it",
}

---The functions that an object offers, by name, as source text.
local function callees_of(receiver, object)
  local callees, metatable = {}, debug.getmetatable(object)
  for name, statement in pairs(OPERATORS) do
    if metatable and metatable[name] then
      callees[name] = ("(function(it, a, b) %s end)"):format(statement)
    end
  end
  local class = catalog.class_of(metatable)
  local names = sorted_keys(catalog.methods_in(metatable) or {})
  local own = function_fields(object)
  table.move(own, 1, #own, #names + 1, names)
  for _, member in ipairs(class and catalog.with_inherited(class, "members") or {}) do
    table.insert(names, member.name)
  end
  for _, name in ipairs(names) do
    local ok, method = pcall(function()
      return object[name]
    end)
    if ok and type(method) == "function" and method ~= ol[name] and not name:match "^_" then
      callees[name] = ("(%s).%s"):format(receiver, name)
    end
  end
  return callees, class
end

local function misuse_object(receiver)
  local callees, class, is_function, fields = {}, nil, false, {}
  attempt(receiver, function(object)
    is_function = type(object) == "function"
    callees, class = callees_of(receiver, object)
    fields = type(object) == "table" and callees.__call and sorted_keys(object) or {}
  end)
  for _, name in ipairs(fields) do -- of a problem, which the user may write to
    local arguments = { receiver, ("%q"):format(name), "nil" }
    spoil("minimize_with_field", arguments, arguments, 3, name)
  end
  if is_function then
    misuse(receiver, UNKNOWN)
  end
  for _, name in ipairs(sorted_keys(callees)) do
    local entry = class and index.titled[class.title .. ":" .. name]
    local own = { source = receiver, type = "any" }
    misuse(callees[name], { own, table.unpack(parameters_of(entry)) })
  end
end

---Each method's own options, and each method on wrong problems and starts.
local function misuse_method(name)
  reseed(name)
  local options = { method = ("%q"):format(name), max_iter = "3" }
  local arguments = { "bowl", "{2, 3}", options }
  for _, problem in ipairs(values.by_name.problem) do
    arguments[1] = attempt(call_of("ol.minimize", { problem, "{2, 3}", options })) and problem
      or arguments[1]
  end
  spoil("ol.minimize", arguments, arguments, 1)
  spoil("ol.minimize", arguments, arguments, 2)
  for _, field in ipairs(fields_of("optlua.method." .. name) or {}) do
    spoil("ol.minimize", arguments, options, field.name, field.name)
  end
end

for name, text in pairs(values.files) do
  local file <close> = assert(io.open(name, "w"))
  file:write(text)
end
local methods = ol.methods()
misuse_functions(ol, "ol")
for _, name in ipairs(methods) do
  misuse_method(name)
end
for _, receiver in ipairs(receivers) do
  misuse_object(receiver)
end
report:write(
  ("%d functions, %d kinds of object; never accepted: %s\n"):format(
    tried,
    #receivers,
    table.concat(never_accepted, " ")
  )
)
