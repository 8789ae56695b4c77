-- Expectations and online streams.
local arguments = require "optlua.arguments"
local drawing = require "optlua.sums.draws"
local journals = require "optlua.sums.journal"
local ol = require "optlua"
local read_options = require "optlua.options"
local values = require "optlua.values"
local internal = require("optlua.core").internal

local detached, settled = drawing.detached, drawing.settled

-- The fixed sample has this many draws, unless they would hold more numbers than that.
local FIXED_DRAWS, FIXED_NUMBERS = 1024, 1 << 22
local LARGEST_BATCH = 1 << 22
local REPEATED_DRAWS = 32

---@class optlua
local M = {}

---An expectation or an online stream. Calling it gives its whole value.
---@class optlua.Stream
---@field sample function As given.
---@field loss function As given.
---@field expected? function As given.
---@field _draw function
---@overload fun(x: any): number
local Stream = {}

local metatable = { __name = "stream", __index = Stream, __oracle = internal.stream_oracle }

function metatable:__call(x)
  return self._whole(internal.as_point(x))
end

function metatable:__tostring()
  return self.expected and "stream" or "stream, whose whole values come from a fixed sample"
end

---Lists again what a run drew, by calling `sample` as that run did.
---@param seed integer The run's seed.
---@param steps integer
---@param batch? integer Draws a step. Default 1.
---@return table[] draws Each is the `table.pack` of what `sample` returned.
function Stream:replay(seed, steps, batch)
  arguments.check_self(self, "replay")
  local rng, draws = ol.rng(seed), {}
  batch = read_options("replay", { steps = steps, batch = batch }, {
    steps = { "integer", required = true },
    batch = { "count", default = 1 },
  }).batch
  for t = 1, steps do
    for _, draw in ipairs(self._draw(rng, t, batch)) do
      draws[#draws + 1] = detached(draw)
    end
  end
  return settled(draws)
end

local function mean_loss(loss, x, draws)
  local total = 0
  for _, draw in ipairs(draws) do
    total = total + loss(x, table.unpack(draw, 1, draw.n))
  end
  return total / #draws
end

local function numbers_in(draw)
  local count = 0
  for i = 1, draw.n do
    local value = draw[i]
    local tensor = type(value) == "userdata" and value --[[@as optlua.Tensor]]
    count = count + (tensor and tensor.size and tensor:size() or 1)
  end
  return count
end

-- A recorded stream may end sooner: `sample` then returns nil or raises.
local function try_draw(sample, rng, t, first)
  local ok, draw = pcall(function()
    return detached(table.pack(sample(rng, t)))
  end)
  return ok and (draw[1] ~= nil or first[1] == nil) and draw or nil, not ok and draw or nil
end

local function fixed_rng()
  return ol.rng(0):split(1 << 62)
end

local function fixed_size(first)
  return math.min(FIXED_DRAWS, FIXED_NUMBERS // (numbers_in(first) + 1))
end

-- Gives nil if a run has used the stream up. `seen` is a draw of that run.
local function draw_fixed_sample(sample, seen)
  local rng, draws = fixed_rng(), {}
  if seen then
    draws[1] = try_draw(sample, rng, 1, seen)
  else
    draws[1] = detached(table.pack(sample(rng, 1)))
  end
  if not draws[1] then
    return nil
  end
  for t = 2, fixed_size(draws[1]) do
    local draw, failure = try_draw(sample, rng, t, draws[1])
    draws[t] = draw
    if failure and not seen then
      local text = "the stream's fixed sample ends after %d draws, since `sample` then raised: %s"
      io.stderr:write("optlua: ", text:format(t - 1, failure), "\n")
    end
    if not draw then
      break
    end
  end
  return draws
end

-- A `sample` that answers the same arguments differently has a state of its own, which the fixed
-- sample has moved on. Gives the draws that the run would then miss, the next one last.
local function draws_taken(sample, fixed)
  local rng, taken, differs = fixed_rng(), { table.unpack(fixed) }, false
  for t = 1, math.min(#fixed, REPEATED_DRAWS) do
    local again = try_draw(sample, rng, t, fixed[1])
    taken[#taken + 1] = again
    differs = differs or not values.same(fixed[t], again)
  end
  local reversed = {}
  settled(taken)
  for i = 1, differs and #taken or 0 do
    reversed[i] = taken[#taken + 1 - i]
  end
  return reversed
end

-- The oracle passes the recording's inputs, the other values, and a letter for each value of the
-- draw: "t" for a tensor, "n" for a number in a tensor and "v" for any other. Or it passes the
-- draws and false.
local function batch_loss_of(loss)
  local is_input, is_boxed = { t = true, n = true }, { n = true }
  return function(x, ...)
    local given, letters = { ... }, select(-1, ...)
    if not letters then
      return mean_loss(loss, x, given[1])
    end
    local drawn, input, other = {}, 0, #letters:gsub("v", "")
    for i = 1, #letters do
      local letter = letters:sub(i, i)
      if is_input[letter] then
        input = input + 1
        drawn[i] = is_boxed[letter] and given[input][1] or given[input]
      else
        other = other + 1
        drawn[i] = given[other]
      end
    end
    return loss(x, table.unpack(drawn, 1, #letters))
  end
end

---@class optlua.StreamOptions
---@field sample fun(rng: optlua.Rng, t: integer): ... Draws what step t sees; t counts from 1.
---@field loss fun(x: any, ...: any): number Gets the point and what `sample` returned.
---@field expected? fun(x: any): number The whole value. Default: the mean loss of a fixed sample.

---Makes an expectation or an online stream, whose loss gets a new draw at every step.
---Stochastic methods step on the draws. Whole values, which results report and other methods
---minimize, come from `expected`; without it they are the mean over a fixed sample of up to 1024
---draws, and the result says so.
---@param options optlua.StreamOptions
---@return optlua.Stream
function M.stochastic(options)
  local self = read_options("ol.stochastic", options, {
    sample = { "function", required = true },
    loss = { "function", required = true },
    expected = { "function" },
  })
  local sample, loss, fixed, owed = self.sample, self.loss, nil, {}
  local opening = {} -- the first draws of a run, until there is a fixed sample
  function self._begin_run()
    owed, opening = {}, {}
    return journals.new()
  end
  function self._draw(rng, t, count, journal)
    if count > LARGEST_BATCH then
      internal.fail(("a stream's batch has at most %d draws, got %d"):format(LARGEST_BATCH, count))
    end
    local draws = {}
    for i = 1, count do
      draws[i] = journal and table.remove(owed) or table.pack(sample(rng, t))
      draws[i] = count > 1 and detached(draws[i]) or draws[i]
    end
    if count > 1 then
      settled(draws)
    end
    if journal then
      journals.add(journal, t, draws)
    end
    if not (fixed or self.expected) and #opening < FIXED_DRAWS then
      for i = 1, math.min(count, fixed_size(draws[1]) - #opening) do
        opening[#opening + 1] = detached(draws[i])
      end
    end
    return draws
  end
  self._batch_loss = batch_loss_of(loss)
  self._whole = self.expected
    or function(x)
      if not fixed then
        local fresh = draw_fixed_sample(sample, opening[1])
        fixed, opening = settled(fresh or opening), {}
        owed = fresh and draws_taken(sample, fresh) or {}
      end
      return mean_loss(loss, x, fixed)
    end
  return setmetatable(self, metatable)
end

return M
