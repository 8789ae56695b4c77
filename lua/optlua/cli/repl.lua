-- The read-eval-print loop.
local protected = require "optlua.cli.protected"

---@param host optlua.cli.Host
return function(host)
  for line in io.lines() do
    local chunk, message = load("return " .. line, "=stdin")
    if not chunk then
      chunk, message = load(line, "=stdin")
    end
    if chunk then
      print(select(2, protected.call(host, chunk)))
    else
      print(message)
    end
  end
end
