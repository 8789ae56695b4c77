-- What many specs need: the public data sets, temporary files and child processes.
local busted = require "busted"

local support = {}

---@param word string
---@return string word Safe in a shell command.
function support.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

---@param path string
---@return string
function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

---@param path string
---@param text string
---@return string path
function support.write(path, text)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
  return path
end

-- busted gives the `pending` that ends a test only to that test's environment.
local running_test
busted.subscribe({ "test", "start" }, function(test)
  running_test = test
  return nil, true
end)

---The path of a file under OPTLUA_DATA. Without it, the test ends as pending, so call this in `it`.
---@param name string Such as "nist/Misra1a.dat".
---@return string
function support.data(name)
  local folder = os.getenv "OPTLUA_DATA"
  local path = folder and folder .. "/" .. name or ""
  local file <close> = io.open(path)
  if not file then
    running_test.env.pending(("needs %s under OPTLUA_DATA"):format(name))
  end
  return path
end

local scratch
local paths_made = 0

---A path that nothing has yet, ending in `suffix`. What is made there is removed by the time the
---interpreter closes.
---@param suffix? string
---@return string
function support.temp_path(suffix)
  if not scratch then
    local mktemp <close> = assert(io.popen "mktemp -d")
    scratch = setmetatable({ folder = mktemp:read "l" }, {
      __gc = function(self)
        os.execute("rm -rf " .. support.quote(self.folder))
      end,
    })
  end
  paths_made = paths_made + 1
  return ("%s/%d%s"):format(scratch.folder, paths_made, suffix or "")
end

---@param text string
---@param suffix? string
---@return string path
function support.temp_file(text, suffix)
  return support.write(support.temp_path(suffix), text)
end

---@return string path An empty folder.
function support.temp_folder()
  local path = support.temp_path()
  assert(require("lfs").mkdir(path))
  return path
end

local first = 0
while arg[first - 1] do
  first = first - 1
end

---The executable that runs these specs.
support.executable = arg[first]

---@class spec.RunOptions
---@field stdin? string
---@field env? table<string, string|number>
---@field folder? string Where it starts.
---@field timeout? number Seconds until it is killed; 120 by default.

---@class spec.Outcome
---@field code integer The exit code; 128 + n after signal n.
---@field stdout string
---@field stderr string

---Runs a program to its end.
---@param words string[]
---@param options? spec.RunOptions
---@return spec.Outcome
function support.execute(words, options)
  options = options or {}
  local command = { "cd", support.quote(options.folder or "."), "&& exec env" }
  for name, value in pairs(options.env or {}) do
    table.insert(command, support.quote(name .. "=" .. value))
  end
  table.insert(command, "timeout -s KILL " .. (options.timeout or 120))
  for _, word in ipairs(words) do
    table.insert(command, support.quote(tostring(word)))
  end
  local errors = support.temp_path()
  table.insert(command, "<" .. support.quote(support.temp_file(options.stdin or "")))
  table.insert(command, "2>" .. support.quote(errors))
  local child = assert(io.popen(table.concat(command, " ")))
  local stdout = child:read "a"
  local _, how, code = child:close()
  code = how == "signal" and 128 + code or code
  return { code = code, stdout = stdout, stderr = support.read(errors) }
end

---Runs a child optlua with these arguments.
---@param arguments string[]
---@param options? spec.RunOptions
---@return spec.Outcome
function support.run(arguments, options)
  return support.execute({ support.executable, table.unpack(arguments) }, options)
end

---Runs Lua source as a child's script, and fails unless the child succeeds.
---@param source string
---@param options? spec.RunOptions
---@return string stdout
function support.output_of(source, options)
  local outcome = support.run({ support.temp_file(source, ".lua") }, options)
  assert(outcome.code == 0, ("the child exited with %d: %s"):format(outcome.code, outcome.stderr))
  return outcome.stdout
end

---Runs a script of examples/, and fails unless it succeeds.
---@param name string
---@param ... string Its arguments.
---@return string stdout
function support.example(name, ...)
  local outcome = support.run { "examples/" .. name .. ".lua", ... }
  assert(outcome.code == 0, outcome.stderr)
  return outcome.stdout
end

---The words of each line that starts with a number, as numbers where they are.
---@param text string
---@return any[][]
function support.rows_of(text)
  local rows = {}
  for line in text:gmatch "[^\n]+" do
    local row = {}
    for word in line:gmatch "%S+" do
      row[#row + 1] = tonumber(word) or word
    end
    rows[#rows + 1] = type(row[1]) == "number" and row or nil
  end
  return rows
end

---The names in `ol.methods()` of a fresh process, without those that other specs have defined.
---@return string[]
function support.built_in_methods()
  local names = {}
  for name in support.output_of('print(table.unpack(require("optlua").methods()))'):gmatch "%S+" do
    names[#names + 1] = name
  end
  return names
end

return support
