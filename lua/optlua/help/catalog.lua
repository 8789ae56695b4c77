-- Everything that the annotations say about the public interface, by name.
local annotations = require "optlua.help.annotations"
local internal = require("optlua.core").internal

local catalog = {}

---@class optlua.help.Entry: optlua.help.Declaration
---@field title string "ol.minimize", "Tensor:shape", "Result" or 'method "adam"'.
---@field path string The file that declares it.
---@field topic string
---@field members optlua.help.Entry[]
---@field same_as? optlua.help.Entry The original of a copy.

---@class optlua.help.Index
---@field entries optlua.help.Entry[] In the order of their files and lines.
---@field titled table<string, optlua.help.Entry>
---@field types table<string, optlua.help.Entry> Classes and aliases, by their full names.

local FOLDER = debug.getinfo(1, "S").source:match "^@(.*)/help/[^/]*$"

---@param folder string
---@param paths string[]
---@return string[] paths
local function add_lua_files(folder, paths)
  local names = assert(internal.list_folder(folder))
  table.sort(names)
  for _, name in ipairs(names) do
    if name:match "%.lua$" then
      table.insert(paths, folder .. "/" .. name)
    elseif not name:find(".", 1, true) then
      add_lua_files(folder .. "/" .. name, paths)
    end
  end
  return paths
end

---The module is the class "optlua", and a table in it is "optlua.linalg".
---@param class string
---@return string? prefix "ol" or "ol.linalg".
local function as_namespace(class)
  return (class == "optlua" or class:match "^optlua%.%l[%w_]*$") and "ol" .. class:sub(7) or nil
end

---A class of three parts, such as "optlua.help.Entry", is internal and has no title.
---@param class string
---@return string?
local function title_of_class(class)
  local method = class:match "^optlua%.method%.([%w_]+)$"
  return method and ('method "%s"'):format(method)
    or as_namespace(class)
    or class:match "^optlua%.(%u[%w_]*)$"
end

---@param member optlua.help.Declaration
---@return string?
local function title_of_member(member)
  local owner = title_of_class(member.owner)
  local is_method = member.is_method or member.kind == "copy" and not as_namespace(member.owner)
  return owner and owner .. (is_method and ":" or ".") .. member.name
end

---@param index optlua.help.Index
---@param entry optlua.help.Entry
local function add(index, entry)
  local earlier = index.titled[entry.title]
  if not earlier then
    index.titled[entry.title] = entry
    table.insert(index.entries, entry)
    if not entry.owner then
      index.types[entry.name] = entry
    end
  elseif entry.kind == "class" then -- several files may each declare a part of one class
    if earlier.text == "" then
      earlier.text, earlier.topic = entry.text, entry.topic
    end
    table.move(entry.fields, 1, #entry.fields, #earlier.fields + 1, earlier.fields)
    table.move(entry.parents, 1, #entry.parents, #earlier.parents + 1, earlier.parents)
  end
end

---The fields of the module and of its tables are names in their own right.
---@param class optlua.help.Declaration
---@return optlua.help.Declaration[]
local function fields_as_members(class)
  local members = {}
  for _, field in ipairs(class.fields) do
    if not as_namespace(field.type) then
      table.insert(members, {
        kind = "value",
        name = field.name,
        owner = class.name,
        type = field.type,
        text = field.text,
        parameters = {},
        returns = {},
        fields = {},
        parents = {},
      })
    end
  end
  return members
end

---@param index optlua.help.Index
---@param path string
local function add_file(index, path)
  local topic = path:sub(#FOLDER + 2):gsub("^types/", ""):match "^[%w_]+"
  local declarations = annotations.read(path)
  for _, declaration in ipairs(declarations) do
    local entry = declaration --[[@as optlua.help.Entry]]
    local title = entry.owner and title_of_member(entry)
    if not entry.owner and as_namespace(entry.name) then
      local members = fields_as_members(entry)
      table.move(members, 1, #members, #declarations + 1, declarations)
    elseif not entry.owner then
      title = title_of_class(entry.name)
    elseif as_namespace(entry.owner) and entry.kind == "value" and entry.text == "" then
      title = nil -- the assignment that makes a table such as `ol.linalg`
    end
    if title then
      entry.title, entry.path, entry.topic, entry.members = title, path, topic, {}
      add(index, entry)
    end
  end
end

---@type optlua.help.Index?
local cached

---@return optlua.help.Index
function catalog.index()
  if cached then
    return cached
  end
  local index = { entries = {}, titled = {}, types = {} }
  for _, path in ipairs(add_lua_files(FOLDER, {})) do
    add_file(index, path)
  end
  for _, entry in ipairs(index.entries) do
    local class = index.types[entry.owner]
    if class then
      table.insert(class.members, entry)
    end
    local owner = entry.original and title_of_class(entry.original.owner)
    if owner then
      local name = entry.original.name
      entry.same_as = index.titled[owner .. "." .. name] or index.titled[owner .. ":" .. name]
    end
  end
  cached = index
  return index
end

---A class's fields or members, then those that it inherits and does not redefine.
---@param class optlua.help.Entry
---@param part "fields"|"members"
---@return table[]
function catalog.with_inherited(class, part)
  local all, seen = {}, {}
  local lineage = { class }
  for _, ancestor in ipairs(lineage) do
    for _, item in ipairs(ancestor[part]) do
      if not seen[item.name] then
        seen[item.name] = true
        table.insert(all, item)
      end
    end
    for _, parent in ipairs(ancestor.parents) do
      table.insert(lineage, catalog.index().types[parent])
    end
  end
  return all
end

---The table in which an object's methods are looked up. The bindings keep it as the first upvalue
---of an __index function.
---@param metatable? table
---@return table?
function catalog.methods_in(metatable)
  local methods = metatable and rawget(metatable, "__index")
  if type(methods) == "function" then
    local name, value = debug.getupvalue(methods, 1)
    methods = name == "" and value
  end
  return type(methods) == "table" and methods or nil
end

---The class of objects whose metatable has this __name: "sparse matrix" is SparseMatrix or Sparse.
---@param metatable? table
---@return optlua.help.Entry?
function catalog.class_of(metatable)
  local name = metatable and rawget(metatable, "__name")
  if type(name) ~= "string" then
    return nil
  end
  local words = name:gsub("^optlua%.", ""):gsub("%f[%w]%l", string.upper)
  local types = catalog.index().types
  return types["optlua." .. words:gsub("%W", "")] or types["optlua." .. (words:match "%w+" or "")]
end

---The names of the documented fields of an object, which it may compute only when they are read.
---@param object any
---@return string[]
function catalog.member_names(object)
  local class, names = catalog.class_of(debug.getmetatable(object)), {}
  for i, field in ipairs(class and catalog.with_inherited(class, "fields") or {}) do
    names[i] = field.name
  end
  return names
end

return catalog
