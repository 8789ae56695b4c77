-- Runs a job's tasks on this machine's workers and, under mpirun, on those of every rank. Rank 0
-- hands the tasks out one by one, and in the end all ranks have all outcomes.
local core = require "optlua.core"
local pools = require "optlua.parallel.pool"
local world = require "optlua.parallel.world"

local internal = core.internal

local M = {}

local MESSAGE = "<i8s8" -- a task's number, or 0 for a greeting or the end; then a text
local PULSE = 0.1 -- seconds

---@param last_news number
---@return number seconds
local function patience(last_news)
  return world.size == 1 and PULSE or world.patience(last_news)
end

---@return integer? task
---@return string text
---@return integer sender
local function poll()
  local message, sender = world.poll()
  if not message then
    return nil, "", 0
  end
  local task, text = MESSAGE:unpack(message)
  return task, text, sender --[[@as integer]]
end

local function refuse_departed(rank)
  if world.departed[rank] then
    internal.fail(
      ("rank %d ended before this sweep: all ranks must run the same sweeps"):format(rank)
    )
  end
end

---Waits for all ranks to arrive.
---@return integer[] slots A rank's number, once for each of its workers.
local function greet(signature)
  local slots, greeted, began = {}, {}, core.clock()
  for rank = 1, world.size - 1 do
    while not greeted[rank] do
      local task, text, sender = poll()
      if task then
        local workers, theirs = ("<i8s8"):unpack(text)
        if theirs ~= signature then
          local why = "was given another list; was it built with pairs(), whose order varies?"
          internal.fail(("rank %d %s"):format(sender, why))
        end
        greeted[sender] = true
        for _ = 1, workers do
          slots[#slots + 1] = sender
        end
      else
        refuse_departed(rank)
        internal.wait_for({}, patience(began))
      end
    end
  end
  return slots
end

---@param job optlua.parallel.Job
---@return table bar With `show(done)`; it clears its line when closed.
local function progress_bar(job)
  local began, shown = core.clock(), nil
  local wanted = job.progress ~= false and not world.in_worker and internal.terminal_size(io.stderr)
  local function show(done)
    local seconds = core.clock() - began
    if wanted and seconds >= (shown and shown + PULSE or 1) then
      local filled = 16 * done // job.count
      local bar = ("#"):rep(filled) .. ("."):rep(16 - filled)
      io.stderr:write(("\r[%s] %d of %d runs  %.0f s\27[K"):format(bar, done, job.count, seconds))
      shown = seconds
    end
  end
  return setmetatable({ show = show }, {
    __close = function()
      io.stderr:write(shown and "\r\27[K" or "")
    end,
  })
end

local function lead(job, pool, signature)
  local outcomes, waiting, slots = job.outcomes or {}, {}, greet(signature)
  for i = job.count, 1, -1 do
    waiting[#waiting + 1] = not outcomes[i] and i or nil
  end
  local done, news, last_news = job.count - #waiting, {}, core.clock()
  local bar <close> = progress_bar(job)
  while done < job.count do
    while #waiting > 0 and pool:has_room() do
      pool:start(table.remove(waiting))
    end
    while #waiting > 0 and #slots > 0 do
      world.send(table.remove(slots), MESSAGE:pack(table.remove(waiting), ""))
    end
    -- Only now, so that no worker waits while an outcome goes to the disk.
    for i, outcome in pairs(news) do
      outcomes[i], done, last_news = outcome, done + 1, core.clock()
      if job.finished then
        job.finished(i, outcome)
      end
    end
    bar.show(done)
    news = pool:collect(done < job.count and patience(last_news) or 0)
    for i, outcome, sender in poll do
      news[i], slots[#slots + 1] = outcome, sender
    end
  end
  for rank = 1, world.size - 1 do
    world.send(rank, MESSAGE:pack(0, ""))
  end
  return outcomes
end

local function follow(pool, signature)
  world.send(0, MESSAGE:pack(0, ("<i8s8"):pack(pool.size, signature)))
  local last_news = core.clock()
  while true do
    for i in poll do
      if i == 0 then
        return {}
      end
      pool:start(i)
      last_news = core.clock()
    end
    refuse_departed(0)
    for i, outcome in pairs(pool:collect(patience(last_news))) do
      world.send(0, MESSAGE:pack(i, outcome))
      last_news = core.clock()
    end
  end
end

---@param job optlua.parallel.Job
---@return string[] outcomes See optlua.parallel.pool.
function M.run(job)
  local pool <close> = pools.open(job)
  local signature = world.size > 1 and job.count .. (job.signature and job.signature() or "") or ""
  local outcomes = world.rank == 0 and lead(job, pool, signature) or follow(pool, signature)
  for i = 1, world.size > 1 and job.count or 0 do
    outcomes[i] = world.mpi.broadcast(outcomes[i])
  end
  return outcomes
end

---@param outcome string
---@return optlua.Failure? failure Nil if the task ended well: its bytes start at the second.
function M.failure_in(outcome)
  local letter = outcome:sub(1, 1)
  if letter ~= pools.DONE then
    local reason = letter == pools.DIED and "died" or "error"
    return { status = "failed", reason = reason, message = outcome:sub(2) }
  end
end

---@param text string
function M.notice(text)
  io.stdout:flush()
  io.stderr:write("optlua: ", text, "\n")
end

---Tells the user of failures. If nothing else came of the work, they are an error.
---@param caller string
---@param failures optlua.Failure[]
---@param count integer
---@param name_of fun(failure: any): string
function M.report(caller, failures, count, name_of)
  local SHOWN = 5
  if #failures == 0 then
    return
  elseif #failures == count then
    local first = failures[1]
    internal.fail(("%s: every run failed; %s: %s"):format(caller, name_of(first), first.message))
  end
  local lines = { ("%s: %d of %d runs failed"):format(caller, #failures, count) }
  for i = 1, math.min(#failures, SHOWN) do
    lines[i + 1] = ("  %s: %s"):format(name_of(failures[i]), failures[i].message)
  end
  lines[#lines + 1] = #failures > SHOWN and ("  and %d more"):format(#failures - SHOWN) or nil
  M.notice(table.concat(lines, "\n"))
end

return M
