-- Trains a small network with Adam, and tests it on a fifth of the rows that it has not seen.
--
--   optlua examples/network.lua [MNIST's images file, and its labels file [picture.svg]]
local ol = require "optlua"

local function spirals()
  local rng = ol.rng(1)
  local arm, radius = rng:integers(0, 2, 5000), rng:uniform(5000)
  local angle = 2 * math.pi * (arm / 3 + radius) + 0.2 * rng:normal(5000)
  return 3 * ol.stack({ radius * angle:cos(), radius * angle:sin() }):transpose(), arm
end

local function mnist(images, labels)
  assert(labels, "give both files: the images, then the labels")
  local pixels = ol.load(images)
  return pixels:reshape({ #pixels, pixels:size() // #pixels }):astype "float32" / 255,
    ol.load(labels)
end

local A, b = (arg[1] and mnist or spirals)(arg[1], arg[2])
local split = #b * 4 // 5
local problem =
  ol.problems.mlp(A:slice(1, split), b:slice(1, split), { hidden = 64, activation = "relu" })
local test_rows, test_labels = A:slice(split + 1, -1), b:slice(split + 1, -1)
local test = problem:with_data(test_rows, test_labels)
print(problem)

local r = ol.minimize(problem, problem.x0, {
  method = "adam",
  lr = arg[1] and 2e-3 or 1e-2,
  batch = 64,
  epochs = 12,
  record = "epoch",
  metrics = {
    test_loss = function(x)
      return test(x)
    end,
    accuracy = function(x)
      return problem:predict(x, test_rows):eq(test_labels):mean()
    end,
  },
})

print "epoch   training loss   test loss   test accuracy"
local h = r.history
for i, samples in ipairs(h.samples) do
  print(
    ("%5d %15.4f %11.4f %14.1f%%"):format(
      samples // split,
      h.value[i],
      h.test_loss[i],
      100 * h.accuracy[i]
    )
  )
end
print(("trained in %.2f s"):format(r.seconds))

if arg[3] then
  ol.plot.lines {
    { x = h.samples / split, y = h.value, label = "training" },
    { x = h.samples / split, y = h.test_loss, label = "test" },
    xlabel = "epochs",
    ylabel = "loss",
    logy = true,
    file = arg[3],
  }
end
