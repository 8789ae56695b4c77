-- From a comparison's entries, with their grids, to its configurations and their labels.
local internal = require("optlua.core").internal
local spelling = require "optlua.experiment.spelling"

local M = {}

local MOST = 1000000

---One setting of all options but the seed.
---@class optlua.Configuration
---@field label string
---@field family string The entry's label, or its method: `e:best` picks one of each family.
---@field options table
---@field grids table<string, any[]> The values that were tried, for each option with a grid.
---@field chosen table<string, any> Its own value from each of them.
---@field runs optlua.Run[] One for each seed.
---@field edge? string After `e:best`: which of its options lie at the edge of their grids.

local function is_grid(value)
  return type(value) == "table" and (getmetatable(value) or {}).__name == "grid"
end

---@param ... table
---@return table merged Later ones win.
function M.merged(...)
  local merged = {}
  for _, options in ipairs { ... } do
    for name, value in pairs(options) do
      merged[name] = value
    end
  end
  return merged
end

---Every choice of one value from each grid. Grids may lie in an option's own table of options.
---@param options table
---@param grids table<string, any[]> Gets each grid, by its path.
---@param prefix string
---@return table[] products Each has its `options`, and what was `chosen`.
local function multiply(options, grids, prefix)
  local products = { { options = options, chosen = {} } }
  for _, name in ipairs(spelling.sorted_names(options)) do
    local value, choices = options[name], {}
    if is_grid(value) then
      grids[prefix .. name] = value
      for i, choice in ipairs(value) do
        choices[i] = { options = choice, chosen = { [prefix .. name] = choice } }
      end
    elseif prefix == "" and type(value) == "table" and not getmetatable(value) then
      choices = multiply(value, grids, name .. ".")
    end
    if #products * #choices > MOST then
      internal.fail(("compare: the grids multiply to more than %d configurations"):format(MOST))
    end
    local grown = {}
    for _, product in ipairs(products) do
      for _, choice in ipairs(choices) do
        grown[#grown + 1] = {
          options = M.merged(product.options, { [name] = choice.options }),
          chosen = M.merged(product.chosen, choice.chosen),
        }
      end
    end
    products = #grown > 0 and grown or products
  end
  return products
end

---@param entries any
---@return table[]
local function read_entries(entries)
  if type(entries) ~= "table" or not next(entries) then
    internal.fail 'compare: argument 3 must be a list of options, such as {{method = "adam"}}'
  elseif #entries == 0 then
    return { entries }
  elseif spelling.sorted_names(entries)[1] then
    local name = spelling.sorted_names(entries)[1]
    internal.fail(
      ("compare: '%s' stands among the entries; common options go in argument 4"):format(name)
    )
  end
  local list = {}
  for i, entry in ipairs(entries) do
    list[i] = type(entry) == "string" and { method = entry } or entry
    if type(list[i]) ~= "table" then
      internal.fail(("compare: entry %d must be a table of options, got %s"):format(i, type(entry)))
    elseif list[i].label ~= nil and type(list[i].label) ~= "string" then
      internal.fail(("compare: entry %d: the label must be a string"):format(i))
    end
  end
  return list
end

---Labels a family's configurations by their grids' values, and by what else tells them apart.
local function label_family(members)
  local telling, first, seen = {}, members[1].options, {}
  for _, member in ipairs(members) do
    for name in pairs(M.merged(first, member.options)) do
      local differs = spelling.value(member.options[name]) ~= spelling.value(first[name])
      telling[name] = telling[name] or differs and type(member.options[name]) ~= "table"
    end
  end
  for _, member in ipairs(members) do
    local shown = M.merged(member.chosen)
    for name, value in pairs(member.options) do
      if telling[name] then
        shown[name] = value
      end
    end
    shown.method = shown.method ~= member.family and shown.method or nil
    local label = member.family .. (next(shown) and " " .. spelling.options(shown) or "")
    seen[label] = (seen[label] or 0) + 1
    member.label = seen[label] > 1 and ("%s #%d"):format(label, seen[label]) or label
  end
end

---@param entries any
---@param common table
---@return optlua.Configuration[]
function M.expand(entries, common)
  local configurations, families = {}, {}
  for _, entry in ipairs(read_entries(entries)) do
    local options, grids = M.merged(common, entry), {}
    options.label = nil
    for _, product in ipairs(multiply(options, grids, "")) do
      product.family = entry.label or tostring(product.options.method or "default")
      product.grids, product.runs = grids, {}
      families[product.family] = families[product.family] or {}
      table.insert(families[product.family], product)
      table.insert(configurations, product)
    end
  end
  for _, members in pairs(families) do
    label_family(members)
  end
  return configurations
end

---@param configuration optlua.Configuration
---@return string? text Which of its numeric options are the least or the largest of their grids.
function M.edges_of(configuration)
  local found = {}
  for _, name in ipairs(spelling.sorted_names(configuration.grids)) do
    local chosen, below, above = configuration.chosen[name], false, false
    for _, choice in ipairs(configuration.grids[name]) do
      if type(choice) == "number" and type(chosen) == "number" then
        below, above = below or choice < chosen, above or choice > chosen
      end
    end
    if below ~= above then
      local text = "%s=%s is at the edge of its grid, so try %s values"
      found[#found + 1] = text:format(name, spelling.value(chosen), below and "larger" or "smaller")
    end
  end
  return found[1] and table.concat(found, "; ")
end

return M
