-- Reads the LuaLS annotations of a source file.
local annotations = {}

---A parameter, a returned value or a field.
---@class optlua.help.Slot
---@field name? string
---@field type string
---@field optional? boolean
---@field text string

---@class optlua.help.Declaration
---@field kind "class"|"alias"|"function"|"value"|"copy"
---@field name string A class's full name, or a member's own.
---@field owner? string The class that has this member.
---@field is_method? boolean
---@field text string
---@field line integer
---@field parameters optlua.help.Slot[]
---@field returns optlua.help.Slot[]
---@field fields optlua.help.Slot[]
---@field parents string[]
---@field type? string What an alias stands for.
---@field original? {owner: string, name: string} What a copy was assigned from.
---@field is_private? boolean

---Splits a type from the words that follow it. Spaces belong to the type inside brackets, and
---after a colon, a comma or a bar.
---@param text string
---@return string type
---@return string rest
local function split_type(text)
  local depth = 0
  for position = 1, #text do
    local character = text:sub(position, position)
    if character:match "[%(%[{<]" then
      depth = depth + 1
    elseif character:match "[%)%]}>]" then
      depth = depth - 1
    elseif character == " " and depth == 0 then
      local before, after = text:sub(1, position - 1), text:sub(position):match "^%s*(.*)"
      if not before:match "[:,|]%s*$" and not after:match "^|" then
        return before, after
      end
    end
  end
  return text, ""
end

---@param name? string
---@param type_name string
---@param text string
---@return optlua.help.Slot
local function slot(name, type_name, text)
  return {
    name = name and (name:gsub("%?$", "")),
    type = type_name,
    optional = name ~= nil and name:sub(-1) == "?",
    text = text:gsub("^#%s*", ""),
  }
end

---@param rest string "name type text"
---@return optlua.help.Slot
local function named_slot(rest)
  local name, after = rest:match "^(%S+)%s*(.*)"
  return slot(name, split_type(after))
end

---Each takes the rest of its line, and may return a slot whose text the next lines continue.
---@type table<string, fun(into: optlua.help.Declaration, rest: string): optlua.help.Slot?>
local tags = {}

function tags.class(into, rest)
  local name, parents = rest:gsub("^%b()%s*", ""):match "^([%w_.]+)%s*:?(.*)"
  into.kind, into.name = "class", name
  for parent in parents:gmatch "[%w_.]+" do
    table.insert(into.parents, parent)
  end
end

function tags.alias(into, rest)
  local alias = named_slot(rest)
  into.kind, into.name, into.type = "alias", alias.name, alias.type
  into.text = into.text .. alias.text
end

function tags.field(into, rest)
  local field = named_slot(rest)
  if field.name ~= "private" and field.name ~= "package" and field.name:sub(1, 1) ~= "_" then
    table.insert(into.fields, field)
  end
  return field
end

function tags.param(into, rest)
  table.insert(into.parameters, named_slot(rest))
  return into.parameters[#into.parameters]
end

tags["return"] = function(into, rest)
  local type_name, after = split_type(rest)
  local name, text = after:match "^([%a_.][%w_.]*)%s*(.*)"
  if not name or name:match "^%u%l" then
    name, text = nil, after
  end
  table.insert(into.returns, slot(name, type_name, text))
  return into.returns[#into.returns]
end

function tags.type(into, rest)
  into.type = split_type(rest)
end

function tags.private(into)
  into.is_private = true
end
tags.package = tags.private

---@return optlua.help.Declaration
local function blank()
  return { kind = "value", text = "", parameters = {}, returns = {}, fields = {}, parents = {} }
end

---Gives a function the parameters of its signature, in order, annotated or not.
---@param declaration optlua.help.Declaration
---@param signature string
local function order_parameters(declaration, signature)
  local annotated = {}
  for _, parameter in ipairs(declaration.parameters) do
    annotated[parameter.name] = parameter
  end
  declaration.parameters = {}
  for name in signature:gmatch "[%w_.]+" do
    table.insert(declaration.parameters, annotated[name] or slot(name, "any", ""))
  end
end

---@class optlua.help.Reader
---@field found optlua.help.Declaration[]
---@field class_of table<string, string> The class of each local that has one.
---@field current optlua.help.Declaration
---@field open_slot? optlua.help.Slot
local Reader = {}
Reader.__index = Reader

---"ol.linalg" is the class "optlua.linalg", if `ol` is of the class "optlua".
---@param path string
---@return string?
function Reader:resolve(path)
  local variable, rest = path:match "^([%w_]+)(.*)"
  return self.class_of[variable] and self.class_of[variable] .. rest
end

---@param keep boolean
function Reader:close(keep)
  if keep then
    self.current.text = self.current.text:match "^%s*(.-)%s*$"
    table.insert(self.found, self.current)
  end
  self.current, self.open_slot = blank(), nil
end

---@param comment string What follows the three dashes.
function Reader:read_comment(comment)
  local tag, rest = comment:match "^%s?@(%a+)%s*(.*)"
  if tag then
    if (tag == "class" or tag == "alias") and self.current.name then
      self:close(true)
    end
    self.open_slot = tags[tag] and tags[tag](self.current, rest)
  elseif self.open_slot then
    self.open_slot.text = self.open_slot.text .. " " .. comment:match "^%s*(.*)"
  else
    self.current.text = self.current.text .. comment .. "\n"
  end
end

---@param line string
---@param number integer
function Reader:read_code(line, number)
  local current = self.current
  current.line = number
  if current.name then
    local variable = line:match "^local%s+([%w_]+)"
    if variable and current.kind == "class" then
      self.class_of[variable] = current.name
    end
    return self:close(true)
  end
  local path, separator, name, signature = line:match "^function%s+([%w_.]+)([.:])([%w_]+)(%b())"
  if path then
    current.kind, current.is_method = "function", separator == ":"
    order_parameters(current, signature)
  else
    local value
    path, name, value = line:match "^([%w_.]+)%.([%w_]+)%s*=%s*(.*)"
    local from, original = (value or ""):match "^([%w_.]+)%.([%w_]+)$"
    local owner = from and self:resolve(from)
    if owner and current.text == "" then
      current.kind, current.original = "copy", { owner = owner, name = original }
    elseif #current.parameters > 0 then
      current.kind = "function"
    end
  end
  current.owner, current.name = path and self:resolve(path), name
  self:close(current.owner ~= nil and not current.is_private and name:sub(1, 1) ~= "_")
end

---The classes of a file, and the members that it gives them.
---@param path string
---@return optlua.help.Declaration[]
function annotations.read(path)
  local reader = setmetatable({ found = {}, class_of = {}, current = blank() }, Reader)
  local number = 0
  for line in io.lines(path) do
    number = number + 1
    if line:sub(1, 3) == "---" then
      reader:read_comment(line:sub(4))
    else
      reader:read_code(line, number)
    end
  end
  reader:read_code("", number + 1)
  return reader.found
end

return annotations
