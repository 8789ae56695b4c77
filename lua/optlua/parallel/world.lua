-- This process among those that mpirun started, and its messages to and from the others. All of them
-- run the script, but only rank 0 prints, writes and runs the commands that they share.
local core = require "optlua.core"
local private = require "optlua.parallel.private"

local M = {
  rank = 0,
  size = 1,
  neighbours = 1, -- ranks on this machine, with this one
  in_worker = false,
  departed = {}, ---@type table<integer, boolean>
  originals = {}, ---@type table<any, any> What each replaced function stands for.
}

-- A piece starts with one of these: more follows, or it ends a message, or it ends a command.
local MORE, MESSAGE, COMMAND = "+", "m", "c"

local stderr = io.stderr
local inbox = {} ---@type {kind: string, text: string, sender: integer}[]
local pieces = {} ---@type table<integer, string[]>

local function receive_all()
  for piece, sender in M.mpi.poll do
    local kind, parts = piece:sub(1, 1), pieces[sender] or {}
    parts[#parts + 1] = piece:sub(2)
    pieces[sender] = kind == MORE and parts or nil
    if piece == "" then
      M.departed[sender] = true
    elseif kind ~= MORE then
      table.insert(inbox, { kind = kind, text = table.concat(parts), sender = sender })
    end
  end
end

---@param rank integer
---@param text string
---@param kind? string
function M.send(rank, text, kind)
  local room = M.mpi.piece - 1
  for first = 1, math.max(#text, 1), room do
    local mark = first + room <= #text and MORE or kind or MESSAGE
    M.mpi.send(rank, mark .. text:sub(first, first + room - 1), receive_all)
  end
end

---A message from another rank, if one has come.
---@return string? message
---@return integer? sender
function M.poll()
  while M.size > 1 do
    receive_all()
    local first = table.remove(inbox, 1)
    if not first or first.kind == MESSAGE then
      return first and first.text, first and first.sender
    end
    M.send(first.sender, "", COMMAND) -- this rank has none to match it
  end
end

---MPI cannot wake a sleeper, so ranks look for messages: often after news, and then less and less.
---@param last_news number
---@return number seconds
function M.patience(last_news)
  return math.min(2e-5 + (core.clock() - last_news) / 20, 5e-3)
end

---Waits for whatever that rank does next.
---@param rank integer
---@return string? text Nil unless it comes to a command.
local function command_from(rank)
  local began = core.clock()
  while true do
    receive_all()
    for i, message in ipairs(inbox) do
      if message.sender == rank then
        return message.kind == COMMAND and table.remove(inbox, i).text or nil
      end
    end
    if M.departed[rank] then
      return nil
    end
    core.internal.wait_for({}, M.patience(began))
  end
end

---@return string ending How the command ended, or "" if the ranks differ and each runs its own.
local function lead_command(execute, command)
  local waiting, shared = {}, true
  for rank = 1, M.size - 1 do
    local theirs = command_from(rank)
    waiting[#waiting + 1], shared = theirs and rank, shared and theirs == command
  end
  local ending = shared and ("zj"):pack(select(2, execute(command))) or ""
  for _, rank in ipairs(waiting) do
    M.send(rank, ending, COMMAND)
  end
  return ending
end

---os.execute: a command that all ranks come to runs once, when they have all arrived.
local function execute_once(execute, command)
  if M.in_worker or type(command) ~= "string" then
    return execute(command)
  elseif M.rank > 0 then
    M.send(0, command, COMMAND)
  end
  local ending = M.rank == 0 and lead_command(execute, command) or command_from(0) or ""
  if ending == "" then
    return execute(command)
  end
  private.yield_to(command)
  local how, code = ("zj"):unpack(ending)
  return how == "exit" and code == 0 or nil, how, code
end

---@param holder table
---@param name string
---@param body fun(original: function, ...): ...
local function replace(holder, name, body)
  local original = holder[name]
  holder[name] = function(...)
    return body(original, ...)
  end
  M.originals[holder[name]] = original
end

---Starts MPI. It is called once, when optlua loads under mpirun.
function M.join()
  local found, mpi = pcall(require, "optlua.mpi")
  if not found then
    local text = "optlua was started by mpirun, but its MPI module did not load: install"
      .. " the packages libopenmpi-dev and openmpi-bin, and build optlua again (%s)"
    error(text:format(tostring(mpi):match "[^\n]*"), 0)
  end
  M.mpi, M.rank, M.size = mpi, mpi.start()
  M.neighbours = math.tointeger(tonumber(os.getenv "OMPI_COMM_WORLD_LOCAL_SIZE" or "")) or 1
  -- Data drawn from an unseeded math.random must be the same on all ranks.
  math.randomseed((("j"):unpack(mpi.broadcast(("j"):pack(math.random(0))))))
  replace(os, "execute", execute_once)
  if M.rank > 0 then
    mpi.mute(true)
    rawset(io, "stderr", io.open("/dev/null", "w"))
    private.install(replace)
  end
end

---A task runs once, on whichever rank, so what it prints and writes counts. A sweep within it stays
---on this machine.
function M.become_worker()
  if M.rank > 0 then
    M.mpi.mute(false)
    rawset(io, "stderr", stderr)
    private.become_worker()
  end
  M.rank, M.size, M.in_worker = 0, 1, true
end

return M
