-- Prints the reference page, from the annotations that ol.help reads:
--   scripts/run scripts/reference.lua > docs/reference.md
local article = require "optlua.help.article"
local catalog = require "optlua.help.catalog"

local lines = {}

local function add(format, ...)
  table.insert(lines, format:format(...))
end

---The anchor that Markdown renderers give a heading.
local function anchor(heading)
  return (heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-"))
end

local function link(entry, label)
  return ("[`%s`](#%s)"):format(label, anchor(entry.title))
end

local function cell(text)
  return (text:gsub("|", "\\|"))
end

local function type_cell(type_name)
  local plain = article.plain_type(type_name)
  local mentioned = article.types_in(type_name)[1]
  return cell(mentioned and link(mentioned, plain) or "`" .. plain .. "`")
end

local function add_entry(entry)
  local about = article.about(entry)
  add("### %s\n", entry.title)
  if about.heading ~= entry.title then
    add("`%s`\n", about.heading)
  end
  if about.text ~= "" then
    -- Only the manual's own examples are run, so these are not marked as Lua.
    add("%s\n", (about.text:gsub("```lua", "```")))
  end
  for _, section in ipairs(about.sections) do
    add("| %s | Type | Meaning |\n|---|---|---|", section.heading)
    for _, row in ipairs(section.rows) do
      local name = row.name and "`" .. row.name .. "`" or ""
      add("| %s | %s | %s |", name, type_cell(row.type), cell(row.text))
    end
    add ""
  end
  local members = {}
  for i, member in ipairs(catalog.with_inherited(entry, "members")) do
    members[i] = link(member.same_as or member, member.name)
  end
  if #members > 0 then
    add("Methods: %s.\n", table.concat(members, ", "))
  end
end

local topics, entries_of = {}, {}
for _, entry in ipairs(catalog.index().entries) do
  if not entries_of[entry.topic] then
    entries_of[entry.topic] = {}
    table.insert(topics, entry.topic)
  end
  if not entry.same_as then
    table.insert(entries_of[entry.topic], entry)
  end
end
table.sort(topics)

local function heading_of(topic)
  return (topic:gsub("_", " "):gsub("^%l", string.upper))
end

add "# Reference\n"
add "Every public name. `ol.help(name)` prints the same text. `scripts/reference.lua` makes this"
add "page from the annotations in `lua/optlua`, so change it there.\n"
add "| Topic | Names |\n|---|---|"
for _, topic in ipairs(topics) do
  local links = {}
  for _, entry in ipairs(entries_of[topic]) do
    local label = entry.title:match "^ol%.(.*)" or entry.title:match '^method (".*")'
    table.insert(links, label and link(entry, label))
  end
  add("| %s | %s |", heading_of(topic), table.concat(links, ", "))
end
add ""
for _, topic in ipairs(topics) do
  add("## Topic: %s\n", heading_of(topic):lower())
  for _, entry in ipairs(entries_of[topic]) do
    add_entry(entry)
  end
end
io.write(table.concat(lines, "\n"))
