-- Lays help out as plain text.
local article = require "optlua.help.article"
local catalog = require "optlua.help.catalog"

local terminal = {}

local WIDTH, MOST_NAME_WIDTH = 80, 22

---@param text string
---@param first string What the first line starts with.
---@param indent? integer Of the other lines; by default, they line up with the first.
---@return string
local function wrap(text, first, indent)
  local lines, line, is_bare = {}, first, true
  for word in text:gmatch "%S+" do
    if not is_bare and utf8.len(line .. word) >= WIDTH then
      table.insert(lines, line)
      line, is_bare = (" "):rep(indent or #first), true
    end
    line, is_bare = line .. (is_bare and "" or " ") .. word, false
  end
  table.insert(lines, (line:gsub("%s+$", "")))
  return table.concat(lines, "\n")
end

---Fills paragraphs and list items, and leaves code and tables as they are.
---@param markdown string
---@return string
local function prose(markdown)
  local blocks, in_code = {}, false
  for line in (markdown .. "\n"):gmatch "(.-)\n" do
    local last = blocks[#blocks]
    if line:match "^%s*```" then
      in_code = not in_code
    elseif in_code or line == "" or line:match "^|" or line:match "^    " then
      table.insert(blocks, { text = (in_code and "  " or "") .. line })
    elseif last and last.fills and not line:match "^%s*%- " then
      last.text = last.text .. " " .. line
    else
      table.insert(blocks, { text = line, fills = true })
    end
  end
  local lines = {}
  for i, block in ipairs(blocks) do
    lines[i] = block.fills and wrap(block.text, "  ", block.text:match "^%s*%- " and 4 or 2)
      or (("  " .. block.text):gsub("%s+$", ""))
  end
  return table.concat(lines, "\n")
end

---@param heading string
---@param rows {[1]: string, [2]: string}[] Names and their descriptions.
---@return string
local function listing(heading, rows)
  local width = 0
  for _, row in ipairs(rows) do
    width = math.max(width, math.min(#row[1], MOST_NAME_WIDTH))
  end
  local lines = { heading }
  for _, row in ipairs(rows) do
    local name = width > 0 and row[1] .. (" "):rep(width - #row[1]) .. "  " or ""
    table.insert(lines, wrap(row[2], "  " .. name, width + 4))
  end
  return table.concat(lines, "\n")
end

---@param heading string
---@param slots optlua.help.Slot[]
---@return string
function terminal.slots(heading, slots)
  local rows = {}
  for i, slot in ipairs(slots) do
    rows[i] = { slot.name or "", ("(%s) %s"):format(article.plain_type(slot.type), slot.text) }
  end
  return listing(heading, rows)
end

---@param heading string
---@param entries optlua.help.Entry[]
---@return string
function terminal.summaries(heading, entries)
  local rows = {}
  for i, entry in ipairs(entries) do
    rows[i] = { entry.name, article.summary(entry) }
  end
  return listing(heading, rows)
end

---Adds the fields of the tables that a function takes and returns. An object with methods is left
---to its own help, unless it is what the function is for.
---@param parts string[]
---@param entry optlua.help.Entry
local function add_tables(parts, entry)
  local shown = {}
  for _, slots in ipairs { entry.parameters, entry.returns } do
    for _, slot in ipairs(slots) do
      for _, class in ipairs(article.types_in(slot.type)) do
        local fields = catalog.with_inherited(class, "fields")
        local is_wanted = slots == entry.returns or #class.members == 0
        if #fields > 0 and is_wanted and not shown[class] and class.title ~= "Tensor" then
          shown[class] = true
          table.insert(parts, terminal.slots("Fields of " .. class.title, fields))
        end
      end
    end
  end
end

---@param entry optlua.help.Entry
---@return string
function terminal.entry(entry)
  local about = article.about(entry)
  local parts = { about.heading }
  if about.text ~= "" then
    table.insert(parts, prose(about.text))
  end
  for _, section in ipairs(about.sections) do
    table.insert(parts, terminal.slots(section.heading, section.rows))
  end
  add_tables(parts, entry.same_as or entry)
  local members = catalog.with_inherited(entry, "members")
  if #members > 0 then
    table.insert(parts, terminal.summaries("Methods", members))
  end
  if entry.title:match "^method " then
    local driver = entry.topic == "games" and "minimax" or "minimize"
    table.insert(parts, ('For the options that it shares with others: ol.help "%s"'):format(driver))
  end
  return table.concat(parts, "\n\n")
end

---Every name, by topic.
---@return string
function terminal.overview()
  local rows, row_of = {}, {}
  for _, entry in ipairs(catalog.index().entries) do
    local method = entry.title:match '^method "(.*)"'
    local name = method or entry.title:match "^ol%.(.*)" or #entry.members > 0 and entry.title
    local topic = method and "methods" or entry.owner and entry.topic or "objects"
    if name then
      if not row_of[topic] then
        row_of[topic] = { topic, "" }
        table.insert(rows, row_of[topic])
      end
      row_of[topic][2] = row_of[topic][2] .. " " .. name
    end
  end
  table.sort(rows, function(a, b)
    return a[1] < b[1]
  end)
  return listing('ol.help "name" describes any of these.\n', rows)
end

return terminal
