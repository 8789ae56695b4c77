-- With pure strategies, whoever moves first loses. With mixed ones, the order does not matter.
--
--   optlua examples/rock_paper_scissors.lua [picture.svg]
local ol = require "optlua"

-- What the row's player pays to the column's, for rock, paper and scissors.
local A = ol.tensor { { 0, 1, -1 }, { -1, 0, 1 }, { 1, -1, 0 } }

local r = ol.matrix_game(A)
print(("pure:  max-min %+g, min-max %+g"):format(r.pure_lower, r.pure_upper))
print(("mixed: max-min %+.6f, min-max %+.6f"):format(A:dot(r.y):min(), r.x:dot(A):max()))
print("strategy", r.x)

print "\nThe same by first-order steps, from two players who favor rock and paper:"
local simplex = ol.sets.simplex()
local game = ol.game {
  value = function(x, y)
    return x:dot(A:dot(y))
  end,
  x_set = simplex,
  y_set = simplex,
}
local run = ol.minimax(game, { 0.8, 0.1, 0.1 }, { 0.1, 0.8, 0.1 }, { method = "mirror_prox" })
print(run)

if arg[1] then
  local curves = {}
  for j, move in ipairs { "rock", "paper", "scissors" } do
    curves[j] = { x = run.history.iteration, y = run.history.x:column(j), label = move }
  end
  ol.plot.lines(curves, { xlabel = "iterations", ylabel = "the row's strategy", file = arg[1] })
end
