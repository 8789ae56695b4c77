std = "lua54"
max_line_length = 100
exclude_files = { "build*/**", ".cache/**" }

-- Definitions name parameters that nothing uses.
files["lua/optlua/types"] = { unused = false }
files["**/*_spec.lua"] = { std = "+busted" }
files["spec"] = { std = "+busted" }
