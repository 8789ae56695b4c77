-- Finds the entries that a name, a function or an object stands for.
local catalog = require "optlua.help.catalog"
local internal = require("optlua.core").internal
local ol = require "optlua"

local lookup = {}

---@param test fun(entry: optlua.help.Entry): any
---@return optlua.help.Entry[]
local function all_that(test)
  local found = {}
  for _, entry in ipairs(catalog.index().entries) do
    if test(entry) then
      table.insert(found, entry)
    end
  end
  return found
end

---@param entry optlua.help.Entry
---@return string
local function short_name(entry)
  return entry.title:match '([%w_]+)"?$'
end

---@param name string "minimize", "ol.prox.l1", "adam", "Solver:step", "s:step" or "Result".
---@return optlua.help.Entry[]
local function by_name(name)
  local titled = catalog.index().titled
  name = name:gsub("%(.*", ""):gsub("^optlua%.", ""):gsub("^ol%.", "")
  local found = {}
  for _, title in ipairs { "ol." .. name, ('method "%s"'):format(name), name } do
    table.insert(found, titled[title])
  end
  if #found > 0 then
    return found
  end
  local owner, last = name:lower():match "^(.-)[.:]?([%w_]*)$"
  local named = all_that(function(entry)
    return short_name(entry):lower() == last and (entry.owner or owner == "")
  end)
  -- What stands before the colon is often the start of the class's name: "s:step", "rng:normal".
  for _, entry in ipairs(named) do
    if entry.title:lower():sub(1, #owner) == owner then
      table.insert(found, entry)
    end
  end
  return #found > 0 and found or named
end

---@param members? table
---@param value any
---@return string[]
local function keys_holding(members, value)
  local keys = {}
  for key, member in next, members or {} do
    if rawequal(member, value) and type(key) == "string" then
      table.insert(keys, key)
    end
  end
  table.sort(keys)
  return keys
end

---@param value any
---@return string? name The name of `value` in the module or in one of its tables.
function lookup.name_of(value)
  local name = keys_holding(ol, value)[1]
  for section, members in next, ol do
    local inner = type(members) == "table" and keys_holding(members, value)[1]
    name = name or inner and section .. "." .. inner
  end
  return name or nil
end

---@param method function
---@return optlua.help.Entry[]
local function by_method(method)
  local source = debug.getinfo(method, "S")
  if source.what ~= "C" then
    return all_that(function(entry)
      return entry.line == source.linedefined and "@" .. entry.path == source.source
    end)
  end
  for _, metatable in pairs(debug.getregistry()) do
    local class = type(metatable) == "table" and catalog.class_of(metatable)
    local name = class and keys_holding(catalog.methods_in(metatable), method)[1]
    if class and name then
      return by_name(class.title .. ":" .. name)
    end
  end
  return {}
end

---@param subject any
---@return optlua.help.Entry[]
function lookup.entries(subject)
  local name = type(subject) == "string" and subject or lookup.name_of(subject)
  if name then
    return by_name(name)
  elseif type(subject) == "function" then
    return by_method(subject)
  end
  return { catalog.class_of(debug.getmetatable(subject)) }
end

---The options and fields that have this name, each under the name of its class.
---@param name string Such as "max_iter" or "r.status".
---@return optlua.help.Slot[]
function lookup.fields(name)
  local found, last = {}, name:match "[%w_]*$"
  for _, entry in ipairs(catalog.index().entries) do
    for _, field in ipairs(entry.fields) do
      if field.name == last then
        table.insert(found, { name = entry.title, type = field.type, text = field.text })
      end
    end
  end
  return found
end

---@param section string Such as "linalg" or "ol.linalg".
---@return optlua.help.Entry[]
function lookup.section(section)
  local owner = "optlua." .. section:gsub("^ol%.", "")
  return all_that(function(entry)
    return entry.owner == owner and entry.title:match "^ol%."
  end)
end

---@param word string
---@return string[] titles Of the entries whose text has the word, or its singular.
function lookup.mentions(word)
  local stem, titles = word:lower():gsub("(...)s$", "%1"), {}
  for _, entry in ipairs(catalog.index().entries) do
    local texts = { "", entry.text }
    for _, slots in ipairs { entry.parameters, entry.fields } do
      for _, slot in ipairs(slots) do
        table.insert(texts, slot.text)
      end
    end
    if table.concat(texts, " "):lower():find(" " .. stem, 1, true) then
      table.insert(titles, entry.title)
    end
  end
  return titles
end

---@param wrong string
---@return string name
---@return boolean is_likely
function lookup.nearest(wrong)
  local names = {}
  for i, entry in ipairs(catalog.index().entries) do
    names[i] = entry.title:match '^method "(.*)"' or entry.title:gsub("^ol%.", "")
  end
  for _, entry in ipairs(catalog.index().entries) do
    for _, field in ipairs(entry.fields) do
      table.insert(names, field.name)
    end
  end
  return internal.nearest((wrong:gsub("^ol%.", "")), names)
end

return lookup
