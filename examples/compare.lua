-- A paper's comparison figure: tuned SGD beside three variance-reduced methods, over five seeds.
--
--   optlua examples/compare.lua [a9a [picture.svg]]
local ol = require "optlua"

local A = ol.rng(1):normal { 2000, 20 } -- made-up data, unless a LIBSVM file is named
local b = (A:sum(2) + 4 * ol.rng(2):normal(2000)):sign()
if arg[1] then
  A, b = ol.load_libsvm(arg[1])
end

local e = ol.compare(ol.problems.logistic(A, b, { l2 = 1e-4 }), nil, {
  { method = "sgd", lr = ol.grid { 0.1, 0.01, 0.001, 0.0001 }, label = "SGD" },
  { method = "svrg", label = "SVRG" },
  { method = "sarah", label = "SARAH" },
  { method = "saga", label = "SAGA" },
}, { epochs = 30, seeds = 5 })
print(e)
if arg[2] then
  e:best():plot { x = "epochs", y = "suboptimality", file = arg[2] }
end
