-- `optlua --busted`: busted's own runner, which reads its arguments from the global `arg`.
return function()
  if not package.searchpath("busted.runner", package.path) then
    error("--busted needs busted for Lua 5.4: install the package lua-busted", 0)
  end
  -- busted exits with its count of failures, and a shell would read 256 of them as success.
  local compatibility = require "busted.compatibility"
  compatibility.exit = function(failures)
    os.exit(math.min(failures, 1), true)
  end
  require "busted.runner" { standalone = false }
end
