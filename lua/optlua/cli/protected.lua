-- Calls the user's code, and turns an error into a message with a traceback.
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

---The stack below the user's chunk is the same every time, and says nothing.
---@param value any
---@return string
local function with_traceback(value)
  local traceback = debug.traceback(describe(value), 2)
  return traceback:match "^(.*)\n%s*%[C%]: in field 'call'\n" or traceback
end

---@param host optlua.cli.Host
---@param chunk function
---@return boolean ok
---@return any ... The chunk's results, or the message.
function protected.call(host, chunk, ...)
  return host.call(with_traceback, chunk, ...)
end

return protected
