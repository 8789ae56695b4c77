-- Worker processes on this machine. Every task starts from the state that the parent has, so no
-- result depends on which worker ran it, or on what that worker ran before.
local core = require "optlua.core"
local world = require "optlua.parallel.world"

local internal = core.internal

local M = {}

---An outcome is one of these letters, then the task's bytes or a message.
M.DONE, M.RAISED, M.DIED = "d", "e", "x"

-- A new worker costs about this many seconds, so a longer check for changes does not pay.
local FORK_SECONDS = 2e-3

---@class optlua.parallel.Job
---@field items any[]
---@field count integer
---@field task fun(i: integer): string Runs in a worker.
---@field shared any What tasks reach, beside their own item.
---@field restless boolean Whether tasks can change it unseen.
---@field seed integer For `math.random`.
---@field workers? integer
---@field progress? boolean
---@field signature? fun(): string What must be the same on all ranks.
---@field outcomes? table<integer, string> Those that are known already.
---@field finished? fun(i: integer, outcome: string)

---@class optlua.parallel.Pool
---@field job optlua.parallel.Job
---@field size integer
---@field busy any[] Channels.
---@field idle any[]
---@field tasks table<any, integer> Of each busy channel.
---@field unchanged? fun(): boolean
local Pool = {}
Pool.__index = Pool

local function describe_error(value)
  local printable = type(value) ~= "table" or (getmetatable(value) or {}).__tostring
  return printable and tostring(value)
    or type(value.message) == "string" and value.message
    or "the error is a table"
end

---A worker's life. After a task that changed what others can reach, it asks to be replaced.
function Pool:serve(channel)
  world.become_worker()
  for order in channel.receive, channel do
    local i = math.tointeger(tonumber(order)) or 0
    local item_unchanged = self.unchanged and internal.watch(self.job.items[i])
    math.randomseed(self.job.seed, i)
    local ok, bytes = xpcall(self.job.task, describe_error, i)
    local fit = item_unchanged and item_unchanged() and self.unchanged()
    channel:send(fit and "fit" or "spent")
    channel:send((ok and M.DONE or M.RAISED) .. bytes)
  end
end

---@return boolean
function Pool:has_room()
  return #self.busy < self.size
end

---@param i integer
function Pool:start(i)
  local channel, reason = table.remove(self.idle), nil
  if not channel then
    channel, reason = internal.fork(function(own_end)
      self:serve(own_end)
    end)
  end
  if not channel then
    internal.fail(("cannot start worker %d: %s"):format(#self.busy + 1, reason))
  end
  table.insert(self.busy, channel)
  self.tasks[channel] = i
  channel:send(tostring(i))
end

---Waits up to `seconds` for tasks to end.
---@param seconds number
---@return table<integer, string> outcomes
function Pool:collect(seconds)
  local outcomes, still_busy = {}, {}
  for _, channel in ipairs(internal.wait_for(self.busy, seconds)) do
    local state = channel:receive()
    local outcome = state and channel:receive()
    if outcome and state == "fit" then
      table.insert(self.idle, channel)
    else
      local cause = channel:stop()
      outcome = outcome or ("%sits worker process died (%s)"):format(M.DIED, cause)
    end
    outcomes[self.tasks[channel]], self.tasks[channel] = outcome, nil
  end
  for _, channel in ipairs(self.busy) do
    still_busy[#still_busy + 1] = self.tasks[channel] and channel or nil
  end
  self.busy = still_busy
  return outcomes
end

function Pool:__close()
  for _, channels in ipairs { self.busy, self.idle } do
    for _, channel in ipairs(channels) do
      channel:stop()
    end
  end
end

---@param job optlua.parallel.Job
---@return optlua.parallel.Pool
function M.open(job)
  local unchanged = not job.restless and internal.watch(job.shared) or nil
  local began = core.clock()
  if unchanged and not (unchanged() and core.clock() - began < FORK_SECONDS) then
    unchanged = nil
  end
  local size = job.workers or math.max(1, core.threads() // world.neighbours)
  return setmetatable(
    { job = job, size = size, busy = {}, idle = {}, tasks = {}, unchanged = unchanged },
    Pool
  )
end

return M
