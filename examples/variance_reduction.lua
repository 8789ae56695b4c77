-- SGD, SVRG and SARAH on a logistic regression. With a constant step SGD stalls at its noise floor;
-- the other two converge linearly, and find their own steps.
--
--   optlua examples/variance_reduction.lua [a LIBSVM file with two labels [picture.svg]]
local ol = require "optlua"

local EPOCHS = 60

local function made_up_data()
  local rng = ol.rng(1)
  local A = rng:normal { 5000, 100 } * rng:uniform({ 5000, 100 }):lt(0.1)
  return ol.sparse(A), (A:dot(rng:normal(100)) + 2 * rng:normal(5000)):sign()
end

local A, b = (arg[1] and ol.load_libsvm or made_up_data)(arg[1])
local problem = ol.problems.logistic(A, b, { l2 = 1 / #b })
local best = ol.minimize(problem, problem.x0)
print(problem)
print(
  ("least value %.12f, accuracy %.1f%%\n"):format(
    best.value,
    100 * problem:predict(best.x):eq(b):mean()
  )
)

local step = 1 / problem:constants().L_max
local runs = {
  { label = "SGD, constant", options = { method = "sgd", lr = step / 10 } },
  {
    label = "SGD, decaying",
    options = {
      method = "sgd",
      lr = function(t)
        return step / (1 + t / #b)
      end,
    },
  },
  { label = "SVRG", options = { method = "svrg" } },
  { label = "SARAH", options = { method = "sarah" } },
}

-- The gap at the first recorded point that cost at least so many epochs.
local function gap_after(history, epochs)
  local row = history.samples:lt(epochs * #b):sum() + 1
  return math.max(history.value[math.min(row, #history.value)] - best.value, 0)
end

local marks = { 3, 6, 15, 30, EPOCHS }
print(
  ("%-16s" .. ("%10d"):rep(#marks) .. "   seconds"):format("f - f* at epoch", table.unpack(marks))
)
local curves = {}
for i, run in ipairs(runs) do
  run.options.epochs, run.options.record, run.options.tol = EPOCHS, "epoch", 0
  local r = ol.minimize(problem, problem.x0, run.options)
  curves[i] = { x = r.history.samples / #b, y = r.history.value - best.value, label = run.label }
  io.write(("%-16s"):format(run.label))
  for _, epochs in ipairs(marks) do
    io.write(("%10.1e"):format(gap_after(r.history, epochs)))
  end
  print(("%10.3f"):format(r.seconds))
end

if arg[2] then
  ol.plot.lines(curves, { xlabel = "epochs", ylabel = "f − f*", logy = true, file = arg[2] })
end
