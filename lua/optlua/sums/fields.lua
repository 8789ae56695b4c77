-- Lines up bounds, weights and the like that are given by field with the fields of a point.
local ol = require "optlua"
local fail = require("optlua.core").internal.fail
local spell_shape = require("optlua.sums.rows").spell_shape

local M = {}

---@param given any What applies to this part of the point; nil if nothing does.
---@param part any
---@param job {what: string, default: number}
---@param path string
---@return any aligned It flattens as the part does.
local function align(given, part, job, path)
  local is_shared = given == nil or type(given) == "number"
  if type(part) == "table" and (is_shared or type(given) == "table") then
    local aligned, prefix = {}, path == "" and "" or path .. "."
    for key in pairs(is_shared and {} or given) do
      if part[key] == nil then
        fail(("the %s have a field '%s%s', but the point has none"):format(job.what, prefix, key))
      end
    end
    for key, field in pairs(part) do
      aligned[key] = align(is_shared and given or given and given[key], field, job, prefix .. key)
    end
    return aligned
  end
  local size = #ol.flatten(part)
  if is_shared then
    return ol.full(size, given or job.default)
  end
  local flat, place = ol.flatten(given), path == "" and "" or (" for '%s'"):format(path)
  if type(given) == "userdata" and type(part) == "userdata" then
    local shape, wanted = spell_shape(given:shape()), spell_shape(part:shape())
    if #given:shape() > 1 and shape ~= wanted then
      fail(
        ("the %s%s have the shape %s, but the point has %s"):format(job.what, place, shape, wanted)
      )
    end
  end
  if #flat ~= size then
    fail(("there are %d %s%s, but the point has %d entries"):format(#flat, job.what, place, size))
  end
  return flat
end

---A number stands for a whole field, and a field that is left out gets the default.
---@param given table
---@param point table Both have tensors in place of lists.
---@param what string Names them in errors, in the plural.
---@param default number
---@return optlua.Tensor flat
function M.aligned(given, point, what, default)
  return (ol.flatten(align(given, point, { what = what, default = default }, "")))
end

return M
