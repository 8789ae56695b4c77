-- ol.load_runs: what a store holds, without the script that made it.
local internal = require("optlua.core").internal
local packing = require "optlua.parallel.packing"
local stores = require "optlua.experiment.store"

---@class optlua
local M = {}

---Reads every run in a `store` of `ol.compare`, whichever script or version of optlua wrote it.
---@param folder string
---@return optlua.Run[] runs In the order of their files' names. They have no `options`, and those of version 0.1.0 no `label` or `seed`.
function M.load_runs(folder)
  if type(folder) ~= "string" then
    internal.fail(("load_runs: expected a folder's name, got %s"):format(type(folder)))
  end
  local names, reason = internal.list_folder(folder)
  if not names then
    internal.fail("load_runs: " .. reason)
  end
  table.sort(names)
  local runs, _, decode = {}, packing.codec {}
  for _, name in ipairs(names) do
    local packed = name:find "%.run$" and stores.read(folder .. "/" .. name, "it is left out")
    if packed then
      runs[#runs + 1] = decode(packed)
      runs[#runs].inputs = nil
    end
  end
  return runs
end

return M
