-- Calls the user's code, and turns an error into a message with a traceback.
local internal = require("optlua.core").internal

local protected = {}

---@param value any
---@return string
local function describe(value)
  local metatable = debug.getmetatable(value)
  if type(value) == "string" or type(value) == "number" or metatable and metatable.__tostring then
    return tostring(value)
  end
  return ("(the error is a %s value)"):format(type(value))
end

local LIBRARY = debug.getinfo(1, "S").source:match "^(.*/)cli/"

---The level of the user's innermost call, if the error is optlua's own report of misuse.
---@return integer? level As the message handler counts.
local function level_of_misuse()
  local level = 3
  if debug.getinfo(level, "f").func ~= internal.fail then
    return nil
  end
  repeat
    level = level + 1
    local frame = debug.getinfo(level, "S")
  until not frame or frame.source:sub(1, #LIBRARY) ~= LIBRARY
  return level - 1
end

---The stack below the user's chunk is the same every time, and says nothing.
---@param value any
---@return string
local function with_traceback(value)
  local traceback = debug.traceback("", level_of_misuse() or 2)
  local above = traceback:match "^(.*in main chunk)\n"
    or traceback:match "^(.*)\n[^\n]*\n[^\n]*cli/protected%.lua" -- the chunk made a tail call
  return describe(value) .. (above or traceback)
end

---@param host optlua.cli.Host
---@param chunk function
---@return boolean ok
---@return any ... The chunk's results, or the message.
function protected.call(host, chunk, ...)
  return host.call(with_traceback, chunk, ...)
end

return protected
