-- Reads a table of options by a description of each.
local internal = require("optlua.core").internal

---Each kind's test and its wording. Other kinds name Lua types: "string or number".
local kinds = {
  weight = {
    function(value)
      return type(value) == "number" and value >= 0 and value < math.huge
    end,
    "a finite number, at least 0",
  },
  integer = {
    function(value)
      return type(value) == "number" and math.tointeger(value)
    end,
    "an integer",
  },
  count = {
    function(value)
      return type(value) == "number" and math.tointeger(value) and value >= 1
    end,
    "an integer, at least 1",
  },
}

---@return string? expected What the value should have been, if it is not of the kind.
local function mismatch(kind, value)
  if kinds[kind] then
    return not kinds[kind][1](value) and kinds[kind][2] or nil
  end
  local matches = kind == "any" or (" " .. kind .. " "):find(" " .. type(value) .. " ", 1, true)
  return not matches and "a " .. kind:gsub("userdata", "tensor") or nil
end

local function refuse_unknown(caller, key, described)
  local names = {}
  for name in pairs(described) do
    names[#names + 1] = name
  end
  table.sort(names)
  local nearest, is_likely = internal.nearest(tostring(key), names)
  local advice = is_likely and ("did you mean '%s'?"):format(nearest)
    or "there are: " .. table.concat(names, ", ")
  internal.fail(("%s: unknown option '%s'; %s"):format(caller, key, advice))
end

---@param caller string Starts each error.
---@param given any
---@param described table<string, {[1]: string, default: any, required: boolean?}>
---@return table options A new table, with the defaults filled in.
return function(caller, given, described)
  if given ~= nil and type(given) ~= "table" then
    internal.fail(("%s takes a table of options, got %s"):format(caller, type(given)))
  end
  local options = {}
  for key, value in pairs(given or {}) do
    if not described[key] then
      refuse_unknown(caller, key, described)
    end
    local expected = mismatch(described[key][1], value)
    if expected then
      local got = type(value) == "number" and value or type(value)
      internal.fail(("%s: option '%s' must be %s, got %s"):format(caller, key, expected, got))
    end
    options[key] = value
  end
  for name, option in pairs(described) do
    if options[name] == nil and option.required then
      internal.fail(("%s needs the option '%s'"):format(caller, name))
    elseif options[name] == nil then
      options[name] = option.default
    end
  end
  return options
end
