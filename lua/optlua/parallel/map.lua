-- ol.map: a parallel loop.
local core = require "optlua.core"
local games = require "optlua.games.result"
local packing = require "optlua.parallel.packing"
local parallel = require "optlua.parallel"
local reach = require "optlua.parallel.reach"
local read_options = require "optlua.options"
local values = require "optlua.values"

local fail = core.internal.fail

---@class optlua
local M = {}

---@class optlua.MapOptions
---@field seed? integer Item `i` gets `ol.rng(seed):split(i)`, and a `math.random` of its own. Default 0.
---@field workers? integer Processes at a time; under `mpirun`, on each rank. Default: `ol.threads()`.
---@field progress? boolean Show a bar on a terminal after one second. Default true.

---What stands in for the result of a run that raised an error, or whose process died.
---@class optlua.Failure
---@field status "failed"
---@field reason "error"|"died"
---@field message string
---@field index? integer The item's position, in `ol.map`.

local Failure = { __name = "failed run" }

function Failure:__tostring()
  return ("item %d failed: %s"):format(self.index, self.message)
end

---Calls a function on each item of a list, spread over the cores, or the ranks of `mpirun`.
---Every call starts from the state that the script has now, on one thread, and only what it returns
---comes back. A call that fails is reported and leaves an `optlua.Failure` in its place; if all
---fail, that is an error.
---@param list any A list, or a tensor's rows.
---@param f fun(item: any, i: integer, rng: optlua.Rng): any May return numbers, strings, booleans, tensors, results, and tables of them.
---@param options? optlua.MapOptions
---@return any[] results In the order of the list.
---@return optlua.Failure[]? failures Nil if there are none.
function M.map(list, f, options)
  if not (type(list) == "table" and (#list > 0 or not next(list)) or values.is_tensor(list)) then
    fail(("map: argument 1 must be a list, got a %s without item 1"):format(type(list)))
  elseif type(f) ~= "function" and not (getmetatable(f) or {}).__call then
    fail(("map: argument 2 must be a function, got %s"):format(type(f)))
  end
  options = read_options("map", options, {
    seed = { "integer", default = 0 },
    workers = { "count" },
    progress = { "boolean" },
  })
  local reached, streams = reach.survey { f, list }, core.rng(options.seed)
  local encode, decode = packing.codec(reached.landmarks, games.keep_gap)
  local outcomes = parallel.run {
    items = list,
    count = #list,
    task = function(i)
      return encode((f(list[i], i, streams:split(i))))
    end,
    shared = f,
    restless = reached.restless,
    seed = options.seed,
    workers = options.workers,
    progress = options.progress,
    signature = function()
      return reach.survey(list, {}).digest
    end,
  }
  local results, failures = {}, {}
  for i, outcome in ipairs(outcomes) do
    local failure = parallel.failure_in(outcome)
    if failure then
      failure.index = i
      results[i], failures[#failures + 1] = setmetatable(failure, Failure), failure
    else
      results[i] = decode(outcome, 2)
    end
    outcomes[i] = ""
  end
  parallel.report("map", failures, #list, function(failure)
    return "item " .. failure.index
  end)
  if #failures > 0 then
    return results, failures
  end
  return results
end

return M
