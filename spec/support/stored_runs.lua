-- The runs whose checkpoints are in spec/fixtures/checkpoints_version1.tar.xz: one for each method
-- and for each form that its state takes. Version 0.1.0 wrote them, by `save_all`. A case may not
-- change, since its checkpoint would no longer be of the same run.
local ol = require "optlua"

local M = { STEPS = 5 }

---Each is a problem, a start and options. One that is `tuned` finds its own steps, which a later
---version may do otherwise.
---@type table<string, table>
M.cases = {}

local function add(name, problem, start, options, tuned)
  M.cases[name] = { problem, start, options, tuned = tuned }
end

local function waves(rows, columns)
  return (ol.range(1, rows * columns):astype "float64" ^ 2):sin():reshape { rows, columns }
end

local function residuals(x)
  return ol.tensor { 3 * (x[2] - x[1] ^ 2), 1 - x[1], x[1] * x[2] / 3 }
end

local valley, start = ol.least_squares(residuals), { -1.2, 1 }
local RULES = "sgd momentum nesterov adagrad rmsprop adadelta adam amsgrad adamw"

for method in (RULES .. " gd agd noisy_gd perturbed_gd perturbed_agd"):gmatch "%S+" do
  add(method, valley, start, { method = method, lr = 0.005 })
end
for method in
  ("gd agd lbfgs newton trust_region cubic saddle_free levenberg_marquardt"):gmatch "%S+"
do
  add(method .. "_tuned", valley, start, { method = method }, true)
end
for method in ("noisy_gd perturbed_gd perturbed_agd agd_guilty third_order"):gmatch "%S+" do
  add(method .. "_tuned", valley, start, { method = method }, true)
end
for method in ("newton trust_region cubic saddle_free levenberg_marquardt"):gmatch "%S+" do
  add(method .. "_krylov", valley, start, { method = method, subproblem = "krylov" }, true)
end
add("lookahead", valley, start, { method = "nesterov", lr = 0.005, lookahead = true })
add("lbfgs_box", valley, start, { method = "lbfgs", set = ol.sets.box(-2, 0.5) }, true)
for output in ("average random best"):gmatch "%S+" do
  add("output_" .. output, valley, start, { method = "adam", lr = 0.1, output = output })
end
add("recorded", valley, start, {
  method = "adam",
  lr = ol.schedule.warmup(3, ol.schedule.cosine(0.1, 50)),
  record = 2,
  metrics = { size = ol.norm },
})

-- Options that 0.1.0 took and had no use for.
local WITHOUT_LR = "lbfgs trust_region cubic levenberg_marquardt agd_guilty third_order"
for method in WITHOUT_LR:gmatch "%S+" do
  add(method .. "_idle_lr", valley, start, { method = method, lr = 0.5 }, true)
end
add("idle_batch", valley, start, { method = "gd", lr = 0.005, batch = 2, sampling = "cyclic" })

local function chain(x)
  local head, tail = x:slice(1, -2), x:slice(2, -1)
  return (9 * (tail - head ^ 2) ^ 2 + (1 - head) ^ 2):sum()
end

local function bowl(x)
  return ((x - 2) ^ 4 + x ^ 2):mean()
end

add("default", chain, start, {}, true)
add("default_least_squares", valley, start, {}, true)
add("default_large", bowl, ol.full(2001, -9), {}, true)
add("default_box", chain, start, { set = ol.sets.box(-2, 0.5) }, true)
add("default_l1", chain, start, { prox = ol.prox.l1(0.1) }, true)
add("default_ball", chain, start, { set = ol.sets.ball(1) }, true)
add("default_sphere", chain, start, { set = ol.sets.sphere(2) }, true)
add("lbfgs_long", bowl, ol.full(16384, -9), { method = "lbfgs", memory = 2 }, true)
add("adam_long_float32", bowl, ol.ones(16384, "float32"), { method = "adam", lr = 0.1 })

local A, b = waves(12, 3), waves(12, 1):reshape(12):sign()
local thin = waves(12, 60) * waves(60, 12):transpose():gt(0.99)
local function loss(x, signs, rows)
  return (-signs * rows:dot(x:tanh())):softplus()
end

for form, sum in pairs {
  dense = { ol.problems.logistic(A, b, { l2 = 0.1 }), ol.zeros(3) },
  sparse = { ol.problems.logistic(ol.sparse(thin), b, { l2 = 0.1 }), ol.zeros(60) },
  general = { ol.finite_sum { data = { b, A }, loss = loss, l2 = 0.1 }, ol.zeros(3) },
  twin = {
    ol.finite_sum { data = { A, b }, loss = require("spec.support.sums").logistic_loss, l2 = 0.1 },
    ol.zeros(3),
  },
} do
  for method in ("sgd adam svrg sarah saga page"):gmatch "%S+" do
    add(method .. "_" .. form, sum[1], sum[2], { method = method, lr = 0.1, batch = 2, seed = 3 })
  end
  for method in ("svrg sarah saga page"):gmatch "%S+" do
    add(method .. "_" .. form .. "_tuned", sum[1], sum[2], { method = method }, true)
  end
end

local sum = M.cases.sgd_general[1]
add("sgd_float32", sum, ol.zeros(3, "float32"), { method = "momentum", lr = 0.1 })
add("svrg_average", sum, ol.zeros(3), { method = "svrg", lr = 0.1, snapshot = "average" })
add("saga_l1", sum, ol.zeros(3), { method = "saga", lr = 0.1, prox = ol.prox.l1(0.01) })

local function draw(rng)
  return rng:uniform()
end

local stream = ol.stochastic {
  sample = draw,
  loss = function(x, target)
    return ((x - target) ^ 2):sum()
  end,
}
add("stream", stream, start, { method = "sgd", lr = 0.1 })

local function payoff(x, y)
  return (x ^ 2):sum() / 4 + x:dot(waves(2, 2):dot(y)) - (y ^ 4):sum() / 4 - (y ^ 2):sum()
end

local pair = { x = { 0.9, 0.1 }, y = { 0.3, 0.7 } }
local simplex = ol.sets.simplex()
local free = ol.game { value = payoff }
local mixed = ol.game { value = payoff, x_set = simplex, y_set = simplex }
for method in ("gda extragradient optimistic mirror_prox"):gmatch "%S+" do
  add(method, free, pair, { method = method, lr = 0.1 })
  add(method .. "_mixed", mixed, pair, { method = method, lr = 0.1, output = "average" })
  add(method .. "_tuned", mixed, pair, { method = method }, true)
end
add("game_optimizers", free, pair, {
  x_optimizer = { method = "adam", lr = 0.1 },
  y_optimizer = { method = "momentum", lr = 0.01 },
  alternate = true,
  y_steps = 2,
})
local noisy = ol.game {
  sample = draw,
  value = function(x, y, shift)
    return payoff(x - shift, y)
  end,
}
add("game_sampled", noisy, pair, { lr = 0.1 })

add("finished", bowl, ol.full(2, 1.16), { method = "newton", tol = 1e-3 }, true)

---@param path string
---@param max_iter integer
---@return optlua.Result
function M.critical_point(path, max_iter)
  return ol.critical_point(chain, { 2, 1 }, { checkpoint = path, max_iter = max_iter })
end

---@param case table
---@return optlua.Solver
function M.solver(case)
  return ol.solver(table.unpack(case))
end

---@param folder string
function M.save_all(folder)
  for name, case in pairs(M.cases) do
    local solver = M.solver(case)
    solver:step(M.STEPS)
    solver:save(("%s/%s.npz"):format(folder, name))
  end
  M.critical_point(folder .. "/critical_point.npz", M.STEPS)
end

return M
