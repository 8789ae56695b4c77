-- What there is to say about an entry, in a form that both the terminal and the manual lay out.
local catalog = require "optlua.help.catalog"

local article = {}

---@class optlua.help.Section
---@field heading string
---@field rows optlua.help.Slot[]

---@class optlua.help.Article
---@field heading string
---@field text string Markdown.
---@field sections optlua.help.Section[]

---@param entry optlua.help.Entry
---@return optlua.help.Slot[]
local function parameters_of(entry)
  local parameters = (entry.same_as or entry).parameters
  -- As a method, a copy of a function has its first argument before the colon.
  local skipped = entry.same_as and not entry.same_as.is_method and entry.title:find ":" and 1 or 0
  return table.move(parameters, skipped + 1, #parameters, 1, {})
end

---@param entry optlua.help.Entry
---@return string signature Such as "ol.minimize(problem, x0 [, options])".
function article.heading(entry)
  if (entry.same_as or entry).kind ~= "function" then
    return entry.title
  end
  local list = ""
  for i, parameter in ipairs(parameters_of(entry)) do
    local item = (i > 1 and ", " or "") .. parameter.name
    list = list .. (parameter.optional and (i > 1 and " [" or "[") .. item .. "]" or item)
  end
  return ("%s(%s)"):format(entry.title, list)
end

---@param entry optlua.help.Entry
---@return string sentence
function article.summary(entry)
  local paragraph = ((entry.same_as or entry).text .. "\n\n"):match("^(.-)\n\n"):gsub("%s+", " ")
  return paragraph:match "^(.-%.) %u" or paragraph
end

---@param type_name string
---@return string
function article.plain_type(type_name)
  return (type_name:gsub("optlua%.", ""))
end

---The public classes and aliases that a type mentions.
---@param type_name string
---@return optlua.help.Entry[]
function article.types_in(type_name)
  local found = {}
  for name in type_name:gmatch "optlua%.[%w_.]+" do
    table.insert(found, catalog.index().types[name])
  end
  return found
end

---@param entry optlua.help.Entry
---@return optlua.help.Article
function article.about(entry)
  local source = entry.same_as or entry
  local result = { heading = article.heading(entry), text = source.text, sections = {} }
  local function add(heading, rows)
    if #rows > 0 then
      table.insert(result.sections, { heading = heading, rows = rows })
    end
  end
  add("Type", { source.type and { type = source.type, text = "" } })
  add("Parameters", parameters_of(entry))
  add("Returns", source.returns)
  local is_method = entry.title:match "^method "
  add(is_method and "Own options" or "Fields", catalog.with_inherited(source, "fields"))
  return result
end

return article
