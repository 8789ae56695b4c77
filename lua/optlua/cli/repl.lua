-- The read-eval-print loop.
local complete = require "optlua.cli.complete"
local help = require "optlua.help"
local ol = require "optlua"
local pretty = require "optlua.cli.pretty"
local protected = require "optlua.cli.protected"

---Returns the next line; false after Ctrl-C, and nil at the end of the input.
---@alias optlua.cli.ReadLine fun(prompt: string): string|false|nil

---@param host optlua.cli.Host
---@return optlua.cli.ReadLine
local function line_reader(host)
  if not host.input_is_terminal then
    return function()
      return io.stdin:read "l"
    end
  end
  print(("optlua %s. Tab completes, ol.help() lists every name, Ctrl-D leaves."):format(ol.version))
  local home = os.getenv "HOME"
  local history = os.getenv "OPTLUA_HISTORY" or home and home .. "/.optlua_history"
  local editor = host.open_editor(complete, history)
  return function(prompt)
    return editor:read(prompt)
  end
end

---Compiles an entry as an expression if it is one. A leading `local` is dropped, since each entry
---is a chunk of its own, and the next would not see the name.
---@param source string
---@return function? chunk
---@return string? message
local function compile(source)
  local as_global = source:match "^%s*local%s(.*)"
  local chunk = load("return " .. source, "=stdin") or as_global and load(as_global, "=stdin")
  if chunk then
    return chunk
  end
  return load(source, "=stdin")
end

---@param message? string
local function ends_too_soon(message)
  return message ~= nil and message:sub(-5) == "<eof>"
end

---`1 +` and `f(x) +` want another line although they cannot start a statement.
---@param source string
---@param message? string
local function is_incomplete(source, message)
  return ends_too_soon(message) or ends_too_soon(select(2, load("return " .. source)))
end

---@param message? string
local function report(message)
  io.stdout:flush()
  io.stderr:write(message, "\n")
end

---Reads lines until they compile or cannot.
---@param read_line optlua.cli.ReadLine
---@return function|false|nil chunk False if there is nothing to run; nil at the end of the input.
local function read_entry(read_line)
  local source = read_line "> "
  if not source then
    return source
  end
  while true do
    local chunk, message = compile(source)
    if chunk then
      return chunk
    end
    local line = nil
    if is_incomplete(source, message) then
      line = read_line ">> "
    end
    if not line then
      if line == nil then
        report(message)
      end
      return false
    end
    source = source .. "\n" .. line
  end
end

local function show(...)
  local results = table.pack(...)
  if results.n == 0 or help._just_printed(results[1]) then
    return
  end
  _G._ = results[1]
  local multiline = false
  for i = 1, results.n do
    results[i] = pretty(results[i])
    multiline = multiline or results[i]:find "\n" ~= nil
  end
  print(table.concat(results, multiline and "\n" or "\t", 1, results.n))
end

---Shows an entry's results, which may call the user's __tostring, or reports its error.
---@param host optlua.cli.Host
---@param ok boolean
local function conclude(host, ok, ...)
  local message = ...
  if ok then
    ok, message = protected.call(host, show, ...)
  end
  if not ok then
    report(message)
  end
end

---@param host optlua.cli.Host
return function(host)
  local read_line = line_reader(host)
  repeat
    local chunk = read_entry(read_line)
    if chunk then
      conclude(host, protected.call(host, chunk))
    end
    io.stdout:flush()
  until chunk == nil
end
