-- ol.help. Its texts are the annotations of optlua's own Lua files.
local internal = require("optlua.core").internal
local lookup = require "optlua.help.lookup"
local terminal = require "optlua.help.terminal"

local MOST_MENTIONS = 12

---@param unknown string
---@return string
local function advice_for(unknown)
  local mentions = lookup.mentions(unknown)
  if #mentions > 0 and #mentions <= MOST_MENTIONS then
    return "these speak of it: " .. table.concat(mentions, ", ")
  end
  local nearest, is_likely = lookup.nearest(unknown)
  -- A field such as `x` abbreviates any word that starts with it.
  return is_likely and #nearest > 2 and ("did you mean '%s'?"):format(nearest)
    or "ol.help() lists every name"
end

---A method from `ol.define_method` has no annotations, but its options are known.
---@param name string
---@return string?
local function about_own_method(name)
  local is_method, _, definition = pcall(internal.check_method, math.abs, 0, { method = name })
  if not (is_method and definition) then
    return nil
  end
  local options = {}
  for i, option in ipairs(definition.option_names) do
    local default = definition.options[option]
    options[i] = { name = option, type = type(default), text = ("Default %s."):format(default) }
  end
  return terminal.slots(('method "%s", from ol.define_method'):format(name), options)
end

---@param subject any
---@return string
local function text_about(subject)
  if subject == nil or rawequal(subject, require "optlua") then
    return terminal.overview()
  end
  local name = type(subject) == "string" and subject or lookup.name_of(subject)
  local section = name and lookup.section(name) or {}
  if #section > 0 then
    return terminal.summaries(section[1].title:match "^(.*)%.", section)
  end
  local texts = {}
  for i, entry in ipairs(lookup.entries(subject)) do
    texts[i] = terminal.entry(entry)
  end
  table.insert(texts, name and about_own_method(name))
  local fields = #texts == 0 and name and lookup.fields(name) or {}
  if #fields > 0 then
    return terminal.slots(name .. " is an option or a field of", fields)
  elseif #texts == 0 and name then
    internal.fail(("help: unknown name '%s'; %s"):format(name, advice_for(name)))
  elseif #texts == 0 then
    internal.fail(("help: this %s is not one of optlua's"):format(type(subject)))
  end
  return table.concat(texts, "\n\n")
end

local last_printed

---@class optlua
local M = {}

---Prints what a function, an optimization method or an object does, with its options. With no
---argument, lists every name.
---@param subject? any A name (`"minimize"`, `"prox.l1"`, `"adam"`, `"Solver:step"`, `"linalg"`,
---`"max_iter"`), a function of optlua, or an object that optlua made.
---@return string text What it printed.
function M.help(subject)
  last_printed = text_about(subject)
  print(last_printed)
  return last_printed
end

---Lets the REPL avoid showing the text a second time, as the call's result.
---@param value any
---@return boolean
function M._just_printed(value)
  local printed = last_printed
  last_printed = nil
  return printed ~= nil and rawequal(printed, value)
end

return M
