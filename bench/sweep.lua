-- Times a sweep of 40 runs on one worker and on two: optlua bench/sweep.lua a9a
local ol = require "optlua"

local A, b = ol.load_libsvm(arg[1] or error "usage: optlua bench/sweep.lua LIBSVM_FILE")
local problem = ol.problems.logistic(A, b, { l2 = 1e-4 })
local entries = {
  { method = "sgd", lr = ol.grid { 0.1, 0.01, 0.001 } },
  { method = "adam", batch = 32, lr = ol.grid { 0.01, 0.001 } },
  { method = "svrg" },
  { method = "sarah" },
  { method = "saga" },
}

local best = { math.huge, math.huge }
for _ = 1, 3 do
  for workers = 1, 2 do
    local began = ol.clock()
    ol.compare(problem, nil, entries, { epochs = 30, seeds = 5, workers = workers })
    best[workers] = math.min(best[workers], ol.clock() - began)
  end
end
print(("one worker %.2f s, two %.2f s: %.2fx"):format(best[1], best[2], best[1] / best[2]))
