-- A folder of finished runs. Each is one file, named after a digest of all that went into the run:
-- the line "optlua run VERSION", a 16-byte digest of the rest, and the result in packed form.
local core = require "optlua.core"
local parallel = require "optlua.parallel"

local internal = core.internal

local M = {}

local VERSION = 1

---@class optlua.experiment.Store
---@field folder string
---@field complained? boolean
local Store = {}
Store.__index = Store

---Makes the folder, and checks that runs can be written there.
---@param folder string
---@return optlua.experiment.Store
function M.open(folder)
  if folder == "" then
    internal.fail "compare: option 'store' must name a folder"
  end
  for stop in (folder .. "/"):gmatch "[^/]()/" do
    local made, reason = internal.make_folder(folder:sub(1, stop - 1))
    if not made then
      internal.fail(("%s: cannot make this folder for the store: %s"):format(folder, reason))
    end
  end
  internal.check_writable(folder .. "/any.run")
  return setmetatable({ folder = folder }, Store)
end

---@param description string All that went into a run.
---@return string path
function Store:path_for(description)
  local digest = internal.digest(("s8s8"):pack(core.version, description))
  return ("%s/%016x%016x.run"):format(self.folder, (">i8i8"):unpack(digest))
end

---@param path string
---@param consequence string Of damage, for the notice.
---@return string? packed Nil if there is no such run, or its file is damaged.
function M.read(path, consequence)
  local file <close> = io.open(path, "rb")
  if not file then
    return nil
  end
  local text = file:read "a" or ""
  local version, at = text:match "^optlua run (%d+)\n()"
  if version and tonumber(version) > VERSION then
    local reason = "%s: this run is stored in format %s, and this optlua reads up to format %d"
    internal.fail(reason:format(path, version, VERSION))
  elseif version and internal.digest(text:sub(at + 16)) == text:sub(at, at + 15) then
    return text:sub(at + 16)
  end
  parallel.notice(("%s is damaged, so %s"):format(path, consequence))
end

---A run that cannot be stored is still in memory, so the sweep goes on.
---@param path string
---@param packed string
function Store:write(path, packed)
  local text = ("optlua run %d\n"):format(VERSION) .. internal.digest(packed) .. packed
  local ok, reason = pcall(internal.write_file, path, text)
  if not ok and not reason:find "cannot write it" then
    error(reason, 0) -- Ctrl-C
  elseif not ok and not self.complained then
    self.complained = true
    parallel.notice(
      reason .. "; the sweep goes on, but runs that are not stored will be done again"
    )
  end
end

return M
