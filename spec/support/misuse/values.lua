-- The arguments that the misuse test passes, as source text, so that a failure names a call that
-- can be run again. Every path is relative, and so inside the test's own folder.
local ol = require "optlua"

local values = {}

---The globals of a call.
values.names = setmetatable({ ol = ol }, { __index = _G })
local names = values.names

function names.bowl(x)
  return ol.sum((x - 1) ^ 2)
end

function names.saddle(x, y)
  return ol.sum(x * y)
end

function names.row_loss(x, A, b)
  return (A:dot(x) - b) ^ 2
end

function names.matrix()
  return ol.tensor { { 2, 1 }, { 1, 3 } }
end

function names.online_run()
  local stream = ol.stochastic {
    sample = function(rng)
      return rng:normal()
    end,
    loss = names.bowl,
  }
  return ol.minimize(stream, 2, { method = "sgd", lr = 0.1, max_iter = 3 })
end

---A function that runs the collector in its first few calls.
function names.collecting()
  local calls = 0
  return function(...)
    calls = calls + 1
    if calls <= 3 then
      collectgarbage()
    end
    return ...
  end
end

function names.cyclic(key)
  local t = {}
  t[key] = t
  return t
end

function names.nested(depth)
  return depth == 0 and 1 or { (names.nested(depth - 1)) }
end

---A traced tensor and a traced number, after their recording has ended.
function names.stale(which)
  local kept
  ol.grad(function(x)
    kept = { x, x[1] }
    return x[1]
  end) { 1, 2 }
  return kept[which]
end

---An object after its finalizer has run, as another finalizer might see it.
function names.finalized(object)
  getmetatable(object).__gc(object)
  return object
end

---What a problem's own Lua makes of a spoilt field is its affair, but it must not crash the core.
function names.minimize_with_field(problem, name, value)
  local x0 = problem.x0 or { 1, 2 }
  problem[name] = value
  pcall(ol.minimize, problem, x0, { max_iter = 2 })
  pcall(ol.minimize, problem, x0, { method = "sgd", lr = 0.1, max_iter = 2 })
end

local action
ol.define_method {
  name = "probe",
  proximal = true,
  stochastic = true,
  step = function(x, _, oracle)
    if action then
      action(oracle)
    end
    return x / 2
  end,
}

---Calls `use` from inside a step of a method, with its oracle.
function names.in_step(use)
  action = use
  local _ <close> = setmetatable({}, {
    __close = function()
      action = nil
    end,
  })
  local problem = ol.finite_sum { data = { names.matrix(), { 1, 2 } }, loss = names.row_loss }
  ol.minimize(problem, { 1, 2 }, { method = "probe", max_iter = 1, prox = ol.prox.l1(1) })
end

function names.stale_oracle()
  local kept
  names.in_step(function(oracle)
    kept = oracle
  end)
  return kept
end

---Calls `use` with a solver, from each kind of function that the solver itself calls.
function names.in_run(use)
  for _, site in ipairs { "objective", "callback", "lr", "metric" } do
    local solver
    local function calling(name, result)
      return function(x)
        if solver and site == name then
          local running = solver
          solver = nil
          use(running)
        end
        return result or names.bowl(x)
      end
    end
    solver = ol.solver(calling "objective", { 2, 3 }, {
      method = "gd",
      max_iter = 2,
      record = 1,
      lr = calling("lr", 0.1),
      callback = site == "callback" and calling("callback", 0) or nil,
      metrics = { size = calling("metric", 1) },
    })
    local ok, message = pcall(solver.run, solver)
    if not ok and not message:match "^call:1: " then
      error(message, 0)
    end
  end
end

---A value named here exists only inside the function that a call is then wrapped in.
values.settings = {
  traced = "ol.grad(function(traced) %s; return traced[1] end){1, 2}",
  oracle = "in_step(function(oracle) %s end)",
  running = "in_run(function(running) %s end)",
}

---Objects that no call returns.
values.receivers = {
  "traced",
  "traced[1]",
  "oracle",
  "stale_oracle()",
  "running",
  "stale(1)",
  "finalized(ol.solver(bowl, 2))",
  "finalized(ol.sparse(matrix()))",
}

local function lines(text)
  local list = {}
  for line in text:gmatch "[^\n]+" do
    for item in line:gmatch "[^;]+" do
      table.insert(list, item:match "^%s*(.-)%s*$")
    end
  end
  return list
end

values.wrong = lines [[
nil; true; false; 0; -1; 1; 2.5; 0/0; -math.huge; math.mininteger; 1e-320
""; "text"; "%s%n\0"; ("long"):rep(200)
{}; {{}}; {0/0, 1}; {-1, -1}; {1, 2, 3}; {1, "a"}; {{1, 2}, {3}}; {a = {}}; {[true] = 1}; {{}, {}}
cyclic(1); cyclic("key"); nested(300); setmetatable({}, {__index = function() error "raised" end})
io.stderr; coroutine.create(print); ol.rng(1); ol.prox.l1(1)
ol.zeros(0); ol.zeros{2, 0}; ol.zeros{0, 0}; ol.zeros{1 << 40, 0}; ol.zeros{0, 1 << 40}
ol.zeros{2, 2}; ol.ones{2, 1, 2}; ol.ones{2, 3}
ol.full({2, 2}, 0/0); ol.full(2, math.huge); ol.full({2, 2}, 1e308); ol.ones(2, "float32")
ol.full(2, math.mininteger, "int64"); ol.eye(2, "int64"); matrix():column(2); ol.sparse(matrix())
traced; traced[1]; {traced[1], 2}; stale(1); stale(2)
function() end; function() return "text" end; function() return 0/0 end; function() return {} end
function() return ol.ones{3, 3} end; function() error "raised" end
collecting()]]

values.huge = lines "math.maxinteger; 1 << 50; 1e300; math.huge; {1 << 40, 1 << 40}"

---These say how much work to do, so a huge one is a request and no mistake.
values.amounts = {}
for name in ("max_iter epochs max_time steps y_steps probes inner"):gmatch "%S+" do
  values.amounts[name] = true
end

local problems = lines [[
bowl; ol.least_squares(ol.sin); ol.problem{value = bowl, grad = "finite"}
ol.finite_sum{data = {matrix(), {1, 2}}, loss = row_loss}]]

---Right arguments, by the name of a parameter or field.
values.by_name = {
  problem = problems,
  f = { "bowl", "saddle" },
  least_squares = { "ol.least_squares(ol.sin)" },
  residuals = { "ol.sin" },
  value = { "bowl", "2", "saddle" },
  grad = { "ol.sin" },
  loss = { "row_loss", "saddle", "bowl" },
  sample = { "function(rng) return rng:normal(2) end" },
  prox = { "function(x) return x end", "ol.prox.l1(1)" },
  step = { "function(x) return x / 2 end", "1" },
  name = { '"made"' },
  data = { "{matrix(), {1, 2}}", "{1, 2}" },
  list = { "{{1, 2}, {3, 4}}" },
  path = { '"a.npy"', '"a.csv"', '"a.svm"', '"a.npz"', '"state.npz"' },
  dtype = { '"float32"' },
  shape = { "{2, 2}" },
  plot = { "{{x = {1, 2}, y = {3, 4}}}" },
  result = { "online_run()" },
  entries = { '{{method = "gd", max_iter = 2}}' },
  groups = { "{{1}, {2}}" },
}

---Otherwise by a pattern of the type, in order.
values.by_type = {
  { "^integer", { "1", "2" } },
  { "^number", { "0.5", "1" } },
  { "^string", { '"text"' } },
  { "^boolean", { "true" } },
  { "^fun", { "bowl" } },
  { "Sparse", { "ol.sparse(matrix())" } },
  { "Result", { "ol.minimize(bowl, {2, 3})" } },
  { "", { "ol.tensor{1, 2}", "matrix()", "{1, 2}", "2" } },
}

---Files for the readers.
values.files = { ["a.csv"] = "1,2\n3,4\n", ["a.svm"] = "1 1:2\n-1 2:3\n" }

return values
