-- This process among those that mpirun started. All of them run the script, but only rank 0 prints
-- and writes: the others write to private files, from which they can read back what they wrote.
local core = require "optlua.core"

local M = {
  rank = 0,
  size = 1,
  neighbours = 1, -- ranks on this machine, with this one
  in_worker = false,
  departed = {}, ---@type table<integer, boolean>
  originals = {}, ---@type table<any, any> What each of the wrappers below stands for.
}

local stderr, remove = io.stderr, os.remove

-- The private file for each path that was written.
local private = setmetatable({}, {
  __gc = function(paths)
    for _, path in pairs(M.in_worker and {} or paths) do
      remove(path)
    end
  end,
})

---@param path any
---@param writing boolean
---@return any path
local function redirect(path, writing)
  if writing and not M.in_worker and type(path) == "string" and not private[path] then
    local name = os.tmpname()
    remove(name)
    private[path] = name .. "-" .. path:match "[^/]*$" -- its ending tells the format
  end
  return not (writing and M.in_worker) and private[path] or path
end

---@param holder table
---@param name string A function whose first argument is a path.
---@param writes fun(second_argument: any): boolean
local function wrap(holder, name, writes)
  local original = holder[name]
  holder[name] = function(...)
    if select("#", ...) == 0 then
      return original()
    end
    return original(redirect(..., writes((select(2, ...)))), select(2, ...))
  end
  M.originals[holder[name]] = original
end

local function keep_files_private()
  local function always()
    return true
  end
  local function never()
    return false
  end
  wrap(io, "open", function(mode)
    return type(mode) == "string" and mode:find "^[wa]" ~= nil
  end)
  for _, place in ipairs {
    { io, "output" },
    { core, "save" },
    { core.internal, "write_file" },
    { core.internal, "check_writable" },
  } do
    wrap(place[1], place[2], always)
  end
  for _, place in ipairs {
    { io, "lines" },
    { io, "input" },
    { _G, "dofile" },
    { _G, "loadfile" },
    { core, "load" },
    { core, "load_libsvm" },
    { require "optlua.csv", "load_csv" },
  } do
    wrap(place[1], place[2], never)
  end
  for _, name in ipairs { "remove", "rename" } do
    local original = os[name]
    os[name] = function(path, new_path) -- luacheck: ignore 122
      if M.in_worker then
        return original(path, new_path)
      end
      original(redirect(path, true), redirect(new_path, true)) -- the real file is rank 0's to move
      return true
    end
    M.originals[os[name]] = original
  end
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
  if M.rank > 0 then
    mpi.mute(true)
    rawset(io, "stderr", io.open("/dev/null", "w"))
    keep_files_private()
  end
end

---A message from another rank, if one has come.
---@return string? message
---@return integer? sender
function M.poll()
  while M.size > 1 do
    local message, sender = M.mpi.poll()
    if message ~= "" then
      return message, sender
    end
    M.departed[sender] = true
  end
end

---A task runs once, on whichever rank, so what it prints and writes counts. A sweep within it stays
---on this machine.
function M.become_worker()
  if M.rank > 0 then
    M.mpi.mute(false)
    rawset(io, "stderr", stderr)
  end
  M.rank, M.size, M.in_worker = 0, 1, true
end

return M
