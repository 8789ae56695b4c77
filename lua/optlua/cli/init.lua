-- The command line of the optlua executable.

-- Under mpirun, optlua quiets `io.stderr` on all ranks but the first. Their errors must still show.
local stderr = io.stderr

-- Loaded before the user's code, which may save functions of `math` that the core replaces.
local ol = require "optlua"
local protected = require "optlua.cli.protected"

---What the executable provides (src/cli/host.c).
---@class optlua.cli.Host
---@field call fun(handler: function, f: function, ...): boolean, any Like xpcall; Ctrl-C raises.
---@field was_interrupted fun(): boolean Whether Ctrl-C came during the last `call`.
---@field open_editor fun(complete: function, history_path?: string): optlua.cli.Editor
---@field executable string
---@field input_is_terminal boolean

---@class optlua.cli.Editor
---@field read fun(self: optlua.cli.Editor, prompt: string): string|false|nil

---@class optlua.cli.Command
---@field chunks string[] The code of each -e.
---@field script? integer Where the script's name stands among the words.
---@field from_stdin? boolean
---@field interactive? boolean
---@field action? "help"|"version"|"busted"

local FAILURE, MISUSE, INTERRUPTED = 1, 2, 130

local USAGE = [=[
usage: optlua [options] [script [arguments]]
       optlua --busted [busted's arguments]

With no script, starts the REPL on a terminal, and otherwise runs standard input.

  -e CODE        run CODE, with the module in the global `ol`
  -i             start the REPL after the script
  -              run standard input as the script
  --             end the options
  --busted       run specs with busted, under this interpreter
  -v, --version  print the version
  -h, --help     print this text
]=]

local ACTIONS = {
  ["-h"] = "help",
  ["--help"] = "help",
  ["-v"] = "version",
  ["--version"] = "version",
  ["--busted"] = "busted",
}

---@param words string[]
---@return optlua.cli.Command? command
---@return string? mistake
local function parse(words)
  local command = { chunks = {} }
  local i = 1
  while words[i] and not command.script do
    local word = words[i]
    if ACTIONS[word] then
      command.action, command.script = ACTIONS[word], i
    elseif word == "-" or word:sub(1, 1) ~= "-" then
      command.script, command.from_stdin = i, word == "-"
    elseif word == "--" then
      command.script = words[i + 1] and i + 1
    elseif word == "-i" then
      command.interactive = true
    elseif word == "-e" then
      i = i + 1
      if not words[i] then
        return nil, "-e needs the code to run"
      end
      table.insert(command.chunks, words[i])
    elseif word:sub(1, 2) == "-e" then
      table.insert(command.chunks, word:sub(3))
    else
      return nil, ("unknown option '%s'"):format(word)
    end
    i = i + 1
  end
  return command
end

---Runs a chunk, or reports why it did not load.
---@param host optlua.cli.Host
---@param arguments string[]
---@param chunk? function
---@param load_error? string
---@return integer exit_code
local function execute(host, arguments, chunk, load_error)
  local ok, message = false, load_error
  if chunk then
    ok, message = protected.call(host, chunk, table.unpack(arguments))
  end
  if ok then
    return 0
  end
  io.stdout:flush()
  stderr:write("optlua: ", message, "\n")
  return host.was_interrupted() and INTERRUPTED or FAILURE
end

---@param host optlua.cli.Host
---@param command optlua.cli.Command
---@return integer exit_code
local function run(host, command)
  if #command.chunks > 0 or command.interactive then
    _G.ol = ol
  end
  for _, code in ipairs(command.chunks) do
    local exit_code = execute(host, {}, load(code, "=(command line)"))
    if exit_code ~= 0 then
      return exit_code
    end
  end
  local exit_code = 0
  if command.action == "busted" then
    exit_code = execute(host, {}, require "optlua.cli.busted")
  elseif command.from_stdin then
    exit_code = execute(host, command.script and arg or {}, loadfile())
  elseif command.script then
    exit_code = execute(host, arg, loadfile(arg[0]))
  end
  if command.interactive then
    _G.help = rawget(_G, "help") or ol.help
    require "optlua.cli.repl"(host)
    return 0
  end
  return exit_code
end

---@param host optlua.cli.Host
---@param words string[] The program's name is at 0.
---@return integer exit_code
return function(host, words)
  local command, mistake = parse(words)
  if not command then
    io.stderr:write("optlua: ", mistake, "\n", USAGE)
    return MISUSE
  elseif command.action == "help" then
    io.write(USAGE)
    return 0
  elseif command.action == "version" then
    print(("optlua %s (%s, %s kernels)"):format(ol.version, _VERSION, ol.instruction_set))
    return 0
  end
  if not command.script and #command.chunks == 0 and not command.interactive then
    command.interactive, command.from_stdin = host.input_is_terminal, not host.input_is_terminal
  end
  -- As in Lua's own interpreter, the script's name is at 0 and what came before is below it.
  words[0] = host.executable
  _G.arg = table.move(words, 0, #words, -(command.script or 0), {})
  return run(host, command)
end
