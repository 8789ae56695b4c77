-- How the REPL shows a value: tables by their contents, and anything else as tostring does.
local WIDTH, MOST_ENTRIES, MOST_DEPTH = 80, 40, 4

---@param value any
local function shows_contents(value)
  local metatable = debug.getmetatable(value)
  return type(value) == "table" and not (metatable and metatable.__tostring)
end

---Numbers first, then strings, then the rest.
local function in_order(a, b)
  local ranks = { number = 1, string = 2 }
  local rank_a, rank_b = ranks[type(a)] or 3, ranks[type(b)] or 3
  if rank_a ~= rank_b then
    return rank_a < rank_b
  elseif rank_a == 3 then
    return tostring(a) < tostring(b)
  end
  return a < b
end

---@param parts string[]
---@param is_flat boolean Whether they are a list of short things, which may share lines.
---@param indent string
---@return string
local function enclose(parts, is_flat, indent)
  local one_line = table.concat(parts, ", ")
  if #indent + #one_line + 2 <= WIDTH and not one_line:find "\n" then
    return "{" .. one_line .. "}"
  end
  local lines = {}
  for _, part in ipairs(parts) do
    if is_flat and lines[1] and #lines[#lines] + #part + 2 <= WIDTH then
      lines[#lines] = lines[#lines] .. " " .. part .. ","
    else
      table.insert(lines, indent .. "  " .. part .. ",")
    end
  end
  return "{\n" .. table.concat(lines, "\n") .. "\n" .. indent .. "}"
end

---@param value any
---@param depth integer
---@param open table<table, boolean> The tables that contain this one.
---@return string
local function show(value, depth, open)
  local indent = ("  "):rep(depth)
  if type(value) == "string" and depth > 0 then
    return (("%q"):format(value):gsub("\\\n", "\\n"))
  elseif not shows_contents(value) then
    return (tostring(value):gsub("\n", "\n" .. indent))
  elseif open[value] then
    return "<cycle>"
  elseif depth >= MOST_DEPTH then
    return "{...}"
  end

  local listed = 0
  while rawget(value, listed + 1) ~= nil do
    listed = listed + 1
  end
  local keys = {}
  for key in pairs(value) do
    if math.type(key) ~= "integer" or key < 1 or key > listed then
      table.insert(keys, key)
    end
  end
  table.sort(keys, in_order)

  open[value] = true
  local parts, is_flat = {}, #keys == 0
  for i = 1, math.min(listed, MOST_ENTRIES) do
    parts[i] = show(value[i], depth + 1, open)
    is_flat = is_flat and not parts[i]:find "[\n{]"
  end
  for i = 1, math.min(#keys, MOST_ENTRIES) do
    local key = keys[i]
    local is_name = type(key) == "string" and key:match "^[%a_][%w_]*$"
    local label = is_name and key or "[" .. show(key, MOST_DEPTH, open) .. "]"
    table.insert(parts, label .. " = " .. show(value[key], depth + 1, open))
  end
  open[value] = nil
  if #parts < listed + #keys then
    table.insert(parts, ("... %d more"):format(listed + #keys - #parts))
  end
  return enclose(parts, is_flat, indent)
end

---@param value any
---@return string
return function(value)
  return show(value, 0, {})
end
