-- The files and environment variables that a run reads while it runs. No walk of its code can know
-- them, so they are stored with it, and looked at again before it is reused.
local core = require "optlua.core"

local M = {}

---@alias optlua.experiment.Inputs table<"files"|"variables", table<string, string|false>>

local open, getenv = io.open, os.getenv

---@type table<string, fun(name: string): string|false>
local look_at = {
  files = function(path)
    local file <close> = open(path, "rb")
    -- A device or a pipe has no size, and reading it here would take what the run is to read.
    local size = file and file:seek "end"
    local readable = file and size and file:seek "set" and file:read(0)
    return file ~= nil and core.internal.digest(readable and file:read(size) or "")
  end,
  variables = function(name)
    return core.internal.digest(getenv(name) and "=" .. getenv(name) or "")
  end,
}

---Calls `action`, noting what it reads through `io.open` and `os.getenv`.
---@param action fun(): any
---@return any result
---@return optlua.experiment.Inputs
function M.watch(action)
  local inputs = { files = {}, variables = {} }
  local function note(kind, name)
    if type(name) == "string" and inputs[kind][name] == nil then
      inputs[kind][name] = look_at[kind](name)
    end
  end
  local own_open, own_getenv = io.open, os.getenv
  local _ <close> = setmetatable({}, {
    __close = function()
      rawset(io, "open", own_open)
      rawset(os, "getenv", own_getenv)
    end,
  })
  rawset(io, "open", function(path, mode)
    if type(mode) ~= "string" or mode:find "^r" then
      note("files", path)
    end
    return own_open(path, mode)
  end)
  rawset(os, "getenv", function(name)
    note("variables", name)
    return own_getenv(name)
  end)
  return action(), inputs
end

---@param inputs? optlua.experiment.Inputs
---@return boolean
function M.unchanged(inputs)
  for kind, seen in pairs(inputs or {}) do
    for name, digest in pairs(seen) do
      if look_at[kind](name) ~= digest then
        return false
      end
    end
  end
  return true
end

return M
