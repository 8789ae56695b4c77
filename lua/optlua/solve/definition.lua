-- Checks what `ol.define_method` is given, and the options of a run of such a method.
local internal = require("optlua.core").internal

local M = {}

local field_names = { "name", "options", "stochastic", "proximal", "init", "step" }
local field_types = {
  name = "string",
  options = "table",
  stochastic = "boolean",
  proximal = "boolean",
  init = "function",
  step = "function",
}

-- The driver acts on these before a method sees them, so a default of the method's would be ignored.
local drivers_own = {}
local listed = [[
  method max_iter epochs max_time tol target sampling seed output prox set callback every record
  metrics record_x certify checkpoint progress
]]
for name in listed:gmatch "%S+" do
  drivers_own[name] = true
end

---@param given table
local function check_fields(given)
  for key, value in pairs(given) do
    if not field_types[key] then
      local nearest = internal.nearest(tostring(key), field_names)
      internal.fail(
        ("unknown field '%s' in a method's definition; did you mean '%s'?"):format(key, nearest)
      )
    elseif type(value) ~= field_types[key] then
      internal.fail(
        ("a method's `%s` must be a %s, got %s"):format(key, field_types[key], type(value))
      )
    end
  end
  if not (given.name and given.step) then
    internal.fail "a method's definition needs a `name` and a `step` function"
  elseif #given.name > 60 or not given.name:find "^[^%c/\\]+$" then
    internal.fail "a method's name must have 1 to 60 characters, and no slash or control character"
  end
end

---@param given any
---@return table definition A copy, with the list `option_names`.
function M.check(given)
  if type(given) ~= "table" then
    internal.fail("ol.define_method takes a table {name = ..., step = ...}, got " .. type(given))
  end
  check_fields(given)
  local definition = {}
  for _, field in ipairs(field_names) do
    definition[field] = given[field]
  end
  definition.options, definition.option_names = {}, {}
  for name, default in pairs(given.options or {}) do
    if type(name) ~= "string" then
      internal.fail "a method's options are written name = default"
    elseif drivers_own[name] then
      internal.fail(
        ("'%s' is an option of every method already: pass it to the run instead"):format(name)
      )
    end
    definition.options[name] = default
    table.insert(definition.option_names, name)
  end
  table.sort(definition.option_names)
  return definition
end

---@param defaults table
---@param given table? The run's options, whose keys have been checked.
---@return table options What `init` and `step` get.
---@return table own The method's own among them, which a checkpoint must match.
function M.options_for(defaults, given)
  local options, own = {}, {}
  for name, value in pairs(given or {}) do
    options[name] = value
  end
  for name, default in pairs(defaults) do
    if options[name] == nil then
      options[name] = default
    elseif name ~= "lr" and default ~= false and type(options[name]) ~= type(default) then
      internal.fail(
        ("option '%s' must be a %s, got %s"):format(name, type(default), type(options[name]))
      )
    end
    own[name] = options[name]
  end
  return options, own
end

return M
