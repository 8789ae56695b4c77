-- Checks the `metrics` option.
local fail = require("optlua.core").internal.fail

local M = {}

local history_columns = {
  iteration = true,
  samples = true,
  seconds = true,
  value = true,
  grad_norm = true,
  batch_value = true,
  x = true,
}

---@param metrics any
---@return string[] names Sorted.
---@return function[] functions In the same order.
function M.list(metrics)
  if type(metrics) ~= "table" then
    fail("option 'metrics' must be a table {name = function(x)}, got " .. type(metrics))
  end
  local names, functions = {}, {}
  for name, metric in pairs(metrics) do
    local meta = getmetatable(metric)
    if
      type(name) ~= "string"
      or not (type(metric) == "function" or type(meta) == "table" and meta.__call)
    then
      fail(
        ("metrics are written name = function(x), but metrics[%s] is a %s"):format(
          name,
          type(metric)
        )
      )
    elseif history_columns[name] then
      fail(("a metric cannot be named '%s': the history has that column already"):format(name))
    end
    names[#names + 1] = name
  end
  table.sort(names)
  for i, name in ipairs(names) do
    functions[i] = metrics[name]
  end
  return names, functions
end

return M
