-- Checks that folders depend one way only, in the orders that docs/architecture.md gives:
--   scripts/run scripts/layers.lua
local architecture = assert(io.open "docs/architecture.md"):read "a"

-- A folder's place among those beside it. The files of their parent come before them all.
local ranks, count = {}, 0
local function rank(folder)
  count = count + 1
  ranks[folder] = count
end
for folder, rest in architecture:gmatch "\n| `([%w/]+)` |([^\n]*)" do
  rank(folder)
  for inner in (rest:match "In order:(.*)" or ""):gmatch "`(%w+)/`" do
    rank(folder .. "/" .. inner)
  end
end

local faults = 0
local function refuse(format, ...)
  faults = faults + 1
  print(format:format(...))
end

---Compares two files at each level whose folders have an order.
local function check(user, used)
  for _, parent in ipairs { "src", "src/bind", "lua/optlua" } do
    local pattern = "^" .. parent .. "/[^/]+%f[/]"
    local from, to = user:match(pattern), used:match(pattern)
    if to and from ~= to and user:sub(1, #parent + 1) == parent .. "/" then
      if not ranks[to] or from and not ranks[from] then
        refuse("%s: docs/architecture.md gives no place to %s", user, ranks[to] and from or to)
      elseif not from or ranks[from] < ranks[to] then
        refuse("%s uses %s, which comes after it", user, used)
      end
    end
  end
end

local function exists(path)
  local file <close> = io.open(path)
  return file ~= nil
end

local function check_line(path, line)
  local header = line:match '^#include "(.-)"'
  local module = not line:match "^%s*%-%-" and line:match 'require[ (]"(optlua%.[%w_.]+)"'
  if header then
    check(path, "src/" .. header)
  elseif module then
    local stem = "lua/" .. module:gsub("%.", "/")
    check(path, exists(stem .. "/init.lua") and stem .. "/init.lua" or stem .. ".lua")
  elseif line:match "^#include <lua" or line:match "^#include <lauxlib" then
    check(path, "src/bind/context.h") -- which stands for Lua itself
  end
end

local files <close> = assert(io.popen "find src lua -type f")
for path in files:lines() do
  if path ~= "lua/optlua/init.lua" then -- it gathers all the others
    for line in io.lines(path) do
      check_line(path, line)
    end
  end
end
os.exit(faults == 0)
