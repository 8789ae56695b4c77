-- A saddle stops a textbook method. optlua says so, and its default method goes on to a minimum.
local ol = require "optlua"

local function f(x)
  return x[1] ^ 2 + (x[2] ^ 2 - 1) ^ 2
end

print "The origin:"
print(ol.classify(f, { 0, 0 }))

print "\nGradient descent from (1, 0):"
print(ol.minimize(f, { 1, 0 }, { method = "gd" }))

print "\nThe default method from (1, 0):"
print(ol.minimize(f, { 1, 0 }))
