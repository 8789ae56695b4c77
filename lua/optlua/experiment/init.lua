-- ol.compare: runs every configuration with every seed.
local configurations = require "optlua.experiment.configurations"
local core = require "optlua.core"
local experiment = require "optlua.experiment.experiment"
local inputs = require "optlua.experiment.inputs"
local packing = require "optlua.parallel.packing"
local parallel = require "optlua.parallel"
local pools = require "optlua.parallel.pool"
local reach = require "optlua.parallel.reach"
local read_options = require "optlua.options"
local stores = require "optlua.experiment.store"
local values = require "optlua.values"
local world = require "optlua.parallel.world"

local internal = core.internal

---@class optlua
local M = {}

---@class optlua.CompareOptions
---@field seeds? integer|integer[] How many seeds each configuration gets, counting up from `seed`; or a list of them. Default 1.
---@field workers? integer Processes at a time; under `mpirun`, on each rank. Default: `ol.threads()`.
---@field store? string A folder that keeps finished runs, so that an interrupted sweep goes on. A run is reused only for the same options, start, data and code.
---@field optimum? number The least value, for suboptimality. Default: `problem.optimum`, or a reference solve.
---@field progress? boolean Show a bar on a terminal after one second. Default true.
---@field [string] any Any option of `ol.minimize`, or a grid of its values, for the entries that do not set it.

---A result of `ol.compare`. A failed one has the fields of an `optlua.Failure`, and NaN as its value.
---@class optlua.Run: optlua.Result
---@field label string Its configuration's.
---@field seed integer
---@field options table With these, `ol.minimize` repeats the run.
---@field x0? any The start, if it was drawn.

local own_options = {
  seeds = { "any" },
  workers = { "count" },
  store = { "string" },
  optimum = { "number" },
  progress = { "boolean" },
}

-- The stream of a seed that starts are drawn from. Methods draw from others.
local START_STREAM = 1 << 40
local RECORDS_IN_A_RUN = 200
local STEPS_BETWEEN_RECORDS = 100 -- where the length of the run is not known

local FailedRun = { __name = "failed run" }

function FailedRun:__tostring()
  return "failed: " .. self.message
end

---@return table own
---@return table common Those for `ol.minimize`.
local function split_options(options)
  if options ~= nil and type(options) ~= "table" then
    internal.fail(("compare: argument 4 must be a table of options, got %s"):format(type(options)))
  end
  local own, common = {}, {}
  for name, value in pairs(options or {}) do
    (own_options[name] and own or common)[name] = value
  end
  own = read_options("compare", own, own_options)
  if own.optimum and not values.is_finite(own.optimum) then
    internal.fail "compare: option 'optimum' must be finite"
  end
  return own, common
end

---@return integer[]
local function list_seeds(seeds, first)
  local list = {}
  if type(seeds) == "table" or values.is_tensor(seeds) then
    for i, seed in ipairs(values.numbers(seeds, "compare: option 'seeds'")) do
      list[i] = math.tointeger(seed) or internal.fail "compare: seeds must be integers"
    end
  elseif type(seeds) == "number" and math.tointeger(seeds) and seeds <= 1e6 then
    for i = 1, seeds do
      list[i] = math.tointeger(first + i - 1)
    end
  end
  if #list == 0 then
    internal.fail "compare: option 'seeds' must be a count from 1 to 1000000, or a list of seeds"
  end
  return list
end

---Raises a misspelt option before any work, as the nearest of the sweep's own if that is nearer.
---@return boolean fixed_steps
---@return table? definition A user's method.
local function check(problem, configuration)
  if configuration.options.checkpoint then
    internal.fail "compare: runs cannot share a 'checkpoint'; the option 'store' resumes a sweep"
  end
  -- The start is only looked at for a game, which must have one for each player.
  local ok, fixed_steps, definition =
    pcall(internal.check_method, problem, { x = 0, y = 0 }, configuration.options)
  if ok then
    return fixed_steps, definition
  end
  local message = tostring(fixed_steps)
  local wrong, offer = message:match "unknown option '([^']*)'; (.*)"
  local nearest, is_likely
  if wrong then
    local names = { "seeds", "workers", "store", "optimum", "label" }
    table.insert(names, offer:match "did you mean '(.-)'")
    nearest, is_likely = internal.nearest(wrong, names)
  end
  if is_likely then
    local advice = nearest == wrong and "it belongs in argument 4"
      or ("did you mean '%s'?"):format(nearest)
    message = message:sub(1, -#offer - 1) .. advice
  end
  error(("%s (in the configuration '%s')"):format(message, configuration.label), 0)
end

---A stochastic method does not compute the whole objective, so its curve must be asked for.
local function default_record(problem, options, fixed_steps)
  if type(problem) ~= "table" or not (problem.n or problem.sample) then
    return nil
  elseif problem.n and (options.epochs or not (options.max_iter and fixed_steps)) then
    return "epoch"
  end
  local steps = math.min(options.max_iter or math.huge, options.epochs or math.huge)
  return math.max(1, math.tointeger(steps // RECORDS_IN_A_RUN) or STEPS_BETWEEN_RECORDS)
end

---Lists the runs, each with its options and the way that its result is packed.
local function plan(problem, start, list, own)
  local digests = own.store and world.rank == 0 and {} or nil
  local subject = reach.survey({ problem, start }, digests)
  local plans, restless, shared = {}, subject.restless, { problem, start }
  for _, configuration in ipairs(list) do
    local options = configuration.options
    local fixed_steps, definition = check(problem, configuration)
    options.record = options.record or default_record(problem, options, fixed_steps)
    local reached = reach.survey({ options, definition or false }, digests)
    local landmarks = table.move(
      subject.landmarks,
      1,
      #subject.landmarks,
      #reached.landmarks + 1,
      reached.landmarks
    )
    local encode, decode = packing.codec(landmarks)
    restless, shared[#shared + 1] = restless or reached.restless, definition
    for _, seed in ipairs(list_seeds(own.seeds or 1, options.seed or 0)) do
      plans[#plans + 1] = {
        configuration = configuration,
        options = configurations.merged(options, { seed = seed }),
        encode = encode,
        decode = decode,
        opaque = subject.opaque or reached.opaque,
        description = digests and subject.digest .. reached.digest .. seed,
      }
    end
  end
  return plans, shared, restless
end

---Gives the job the runs that are stored already, and has it store the others.
local function attach_store(job, plans, folder)
  local store, paths, told = stores.open(folder), {}, false
  job.outcomes = {}
  for i, run in ipairs(plans) do
    if not run.opaque then
      paths[i] = store:path_for(run.description)
      local packed = stores.read(paths[i], "its run is done again")
      local current = packed and inputs.unchanged(run.decode(packed, 1).inputs)
      job.outcomes[i] = current and pools.DONE .. packed or nil
    elseif not told then
      told = true
      local text = "compare: runs that depend on %s are not stored, since a change could go unseen"
      parallel.notice(text:format(run.opaque))
    end
  end
  function job.finished(i, outcome)
    if paths[i] and not parallel.failure_in(outcome) then
      store:write(paths[i], outcome:sub(2))
    end
  end
end

local function perform(problem, start, run)
  local options = configurations.merged(run.options, { progress = false })
  math.randomseed(options.seed, START_STREAM) -- a run's place in the sweep must not matter
  local result, read = inputs.watch(function()
    local drawn = type(start) == "function" and start(core.rng(options.seed):split(START_STREAM))
    local ended = core.minimize(problem, drawn or start or nil, options)
    ended.x0 = drawn or nil
    require("optlua.sums.journal").keep_with(ended.online)
    return ended
  end)
  result.inputs, result.label, result.seed = read, run.configuration.label, options.seed
  return run.encode(result)
end

---@return optlua.Run
local function to_run(problem, outcome, run)
  local result = parallel.failure_in(outcome) --[[@as table]]
  if result then
    result.converged, result.value, result.grad_norm = false, 0 / 0, 0 / 0
    result.method = run.options.method or "auto"
    setmetatable(result, FailedRun)
  else
    result = run.decode(outcome, 2)
    result.inputs = nil
    if experiment.is_game(problem) then
      require("optlua.games.result").attach(result, problem, run.options)
    elseif result.online then
      setmetatable(result.online, { __index = { problem = problem, set = run.options.set } })
    end
  end
  result.options, result.label, result.seed = run.options, run.configuration.label, run.options.seed
  return result
end

---Runs several methods and settings on one problem, over the cores or the ranks of `mpirun`.
---The results do not depend on the number of workers. A run that fails is reported and loses no
---other; if all fail, that is an error.
---@param problem any A function, a problem or a game.
---@param start any A point, or a `function(rng)` that draws one for each seed. Nil: `problem.x0`.
---@param entries table[] Each has options of `ol.minimize`, whose values may be grids, and may have a `label`.
---@param options? optlua.CompareOptions
---@return optlua.Experiment
function M.compare(problem, start, entries, options)
  if type(problem) ~= "function" and not (type(problem) == "table" and getmetatable(problem)) then
    internal.fail(
      ("compare: argument 1 must be a function or a problem, got %s"):format(type(problem))
    )
  elseif start == nil and not (type(problem) == "table" and problem.x0) then
    internal.fail "compare: argument 2 must be a start, since this problem has no x0"
  end
  local own, common = split_options(options)
  local list = configurations.expand(entries, common)
  local plans, shared, restless = plan(problem, start or false, list, own)
  local items, labels = {}, {}
  for i, run in ipairs(plans) do
    items[i], labels[i] = run.options, run.configuration.label
  end
  local job = {
    items = items,
    count = #plans,
    task = function(i)
      return perform(problem, start, plans[i])
    end,
    shared = shared,
    restless = restless,
    seed = 0,
    workers = own.workers,
    progress = own.progress,
    signature = function()
      return internal.digest(table.concat(labels, "\n"))
    end,
  }
  if own.store and world.rank == 0 then
    attach_store(job, plans, own.store)
  end
  local outcomes, failures = parallel.run(job), {}
  for i, run in ipairs(plans) do
    local result = to_run(problem, outcomes[i], run)
    table.insert(run.configuration.runs, result)
    failures[#failures + 1], outcomes[i] = result.status == "failed" and result or nil, ""
  end
  parallel.report("compare", failures, #plans, function(run)
    return ("%s, seed %d"):format(run.label, run.seed)
  end)
  return experiment.new(
    list,
    { problem = problem, options = options or {}, all = list, optima = {} }
  )
end

return M
