-- On x y over a box, the last iterate of descent-ascent circles for ever. Its mean converges as the
-- theory says, and extragradient's own iterates converge much faster.
--
--   optlua examples/descent_ascent.lua [picture.svg]
local ol = require "optlua"

local box = ol.sets.box(-1, 1)
local game = ol.game {
  value = function(x, y)
    return x * y
  end,
  x_set = box,
  y_set = box,
}
local G, R = 1, 2 -- the largest gradient, and the diameter of the box

local function gap_after(steps, options)
  options.max_iter, options.tol = steps, 0
  return (ol.minimax(game, 0.5, 0.5, options):gap())
end

print "The duality gap after T steps:"
print(
  ("%7s %10s %10s %14s %14s"):format("T", "gda, last", "gda, mean", "2GR/sqrt(T)", "extragradient")
)
for _, T in ipairs { 10, 100, 1000, 10000, 100000 } do
  local lr = R / (G * math.sqrt(T))
  print(
    ("%7d %10.3g %10.3g %14.3g %14.3g"):format(
      T,
      gap_after(T, { method = "gda", lr = lr }),
      gap_after(T, { method = "gda", lr = lr, output = "average" }),
      2 * G * R / math.sqrt(T),
      gap_after(T, { method = "extragradient", lr = 0.2 })
    )
  )
end

if arg[1] then
  local paths = {}
  for i, method in ipairs { "gda", "extragradient" } do
    paths[i] = ol.minimax(game, 0.5, 0.5, { method = method, lr = 0.2, max_iter = 150 })
  end
  ol.plot.landscape(game, { x = { -1.2, 1.2 }, y = { -1.2, 1.6 }, paths = paths, file = arg[1] })
end
