-- A saddle stops a textbook method. optlua says so, and its default method goes on to a minimum.
--
--   optlua examples/saddles.lua [picture.svg]
local ol = require "optlua"

local function f(x)
  return x[1] ^ 2 + (x[2] ^ 2 - 1) ^ 2
end

print "The origin:"
print(ol.classify(f, { 0, 0 }))

print "\nGradient descent from (1, 0):"
local descent = ol.minimize(f, { 1, 0 }, { method = "gd" })
print(descent)

print "\nThe default method from (1, 0):"
local default = ol.minimize(f, { 1, 0 })
print(default)

if arg[1] then
  ol.plot.landscape(
    f,
    { x = { -1.5, 1.5 }, y = { -1.5, 1.8 }, paths = { descent, default }, file = arg[1] }
  )
end
