std = "lua54"
max_line_length = 100
-- The text of a LuaLS field cannot go on to the next line.
max_comment_line_length = 200
exclude_files = { "build*/**", ".cache/**" }

-- Definitions name parameters that nothing uses.
files["lua/optlua/types"] = { unused = false }
files["**/*_spec.lua"] = { std = "+busted" }
files["spec"] = { std = "+busted" }
