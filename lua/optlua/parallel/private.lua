-- The files of a rank other than the first. It writes private ones, and reads back what it wrote.
local internal = require("optlua.core").internal

local M = {}

local open, remove = io.open, os.remove
local in_worker = false

-- The private file for each path that was written.
local private = setmetatable({}, {
  __gc = function(paths)
    for _, path in pairs(in_worker and {} or paths) do
      remove(path)
    end
  end,
})

---@param path any
---@param writing boolean
---@return string? own Nil for the real file.
local function own_file(path, writing)
  if writing and in_worker then
    private[path or false] = nil
  elseif writing and type(path) == "string" and not private[path] then
    local name = os.tmpname()
    remove(name)
    private[path] = name .. "-" .. path:match "[^/]*$" -- its ending tells the format
  end
  return private[path]
end

---A file that is changed in place starts as a copy.
local function own_copy(path)
  local real <close> = not in_worker and not private[path] and open(path, "rb") or nil
  if real then
    internal.write_file(path, real:read "a" or "")
  end
  return own_file(path, real ~= nil or in_worker)
end

---Replaces what writes files, or reads them back.
---@param replace fun(holder: table, name: string, body: fun(original: function, ...): ...)
function M.install(replace)
  internal.redirect_paths(own_file)
  replace(io, "open", function(original, path, mode)
    local letters = type(mode) == "string" and mode or "r"
    local own = letters:find "^r%+" and own_copy(path) or own_file(path, not letters:find "^r")
    return original(own or path, mode)
  end)
  for name, holder in pairs { output = io, lines = io, input = io, dofile = _G, loadfile = _G } do
    replace(holder, name, function(original, path, ...)
      return original(own_file(path, name == "output") or path, ...)
    end)
  end
  for _, name in ipairs { "remove", "rename" } do
    replace(os, name, function(original, path, new_path)
      if in_worker then
        return original(path, new_path)
      end
      original(own_file(path, true), own_file(new_path, true)) -- the real file is rank 0's to move
      return true
    end)
  end
end

---After rank 0 has run a command, what that names or may have made again is read for real.
---@param command string
function M.yield_to(command)
  for path, own in pairs(private) do
    local kept <close> = not command:find(path, 1, true) and open(own) or nil
    if not kept then
      remove(own)
      private[path] = nil
    end
  end
end

---From now on, writes are real.
function M.become_worker()
  in_worker = true
end

return M
