local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

-- Gradient descent multiplies x by 1 - 2 lr.
local function square(x)
  return (x ^ 2):sum()
end

local function regression()
  local rng = ol.rng(3)
  return ol.finite_sum {
    data = { rng:normal { 40, 3 }, rng:normal(40) },
    loss = function(x, A, b)
      return (A:dot(x) - b) ^ 2 / 2
    end,
  }
end

local function field_of(runs, name)
  local found = {}
  for i, run in ipairs(runs) do
    found[i] = run[name]
  end
  return found
end

---Calls `f` with the notices kept off the test's output, and gives them after its result.
local function noticing(f)
  local stderr, file = io.stderr, assert(io.tmpfile())
  rawset(io, "stderr", file)
  local ok, result = pcall(f)
  rawset(io, "stderr", stderr)
  file:seek "set"
  return assert(ok, result) and result, file:read "a"
end

describe("ol.compare", function()
  it("multiplies grids, and lets an entry override the common options", function()
    local e = ol.compare(square, { 1 }, {
      { method = "momentum", lr = ol.grid { 0.1, 0.2 }, momentum = ol.grid { 0, 0.5 } },
      { method = "gd", label = "plain", max_iter = 2 },
      { method = "adam", beta1 = 0.5 },
      "adam",
    }, { lr = 0.25, max_iter = 3 })
    assert.same({
      "momentum lr=0.1, momentum=0",
      "momentum lr=0.1, momentum=0.5",
      "momentum lr=0.2, momentum=0",
      "momentum lr=0.2, momentum=0.5",
      "plain",
      "adam beta1=0.5",
      "adam",
    }, field_of(e.runs, "label"))
    assert.all_near(
      { 0.8 ^ 6, 0.6 ^ 6, 0.5 ^ 4 },
      { e.runs[1].value, e.runs[3].value, e.runs[5].value },
      1e-15
    )
  end)

  it("gives the runs that ol.minimize gives, on any number of workers", function()
    local problem = regression()
    for workers = 1, 3, 2 do
      local entries = { { method = "sgd", lr = 0.05 }, { method = "adam", batch = 4 } }
      local e = ol.compare(
        problem,
        { 0, 0, 0 },
        entries,
        { epochs = 3, seeds = 3, workers = workers }
      )
      assert.same({ 0, 1, 2, 0, 1, 2 }, field_of(e.runs, "seed"))
      assert.not_equal(e.runs[1].value, e.runs[2].value)
      for _, run in ipairs(e.runs) do
        assert.same(ol.minimize(problem, { 0, 0, 0 }, run.options).x:totable(), run.x:totable())
        assert.all_near({ 0, 40, 80, 120 }, run.history.samples, 0)
      end
    end
  end)

  it("draws a start for each seed, the same for every method", function()
    local e = ol.compare(square, function(rng)
      return rng:normal(2)
    end, { "gd", "lbfgs" }, { seeds = { 5, 9 } })
    assert.same(e.runs[1].x0:totable(), e.runs[3].x0:totable())
    assert.not_equal(e.runs[1].x0[1], e.runs[2].x0[1])
    assert.equal(square(e.runs[4].x0), e.runs[4].history.value[1])
  end)

  it("reports a run that fails or dies, and keeps the others", function()
    local e, notices = noticing(function()
      return ol.compare(square, { 1 }, {
        {
          label = "raises",
          callback = function()
            error "no"
          end,
        },
        {
          label = "dies",
          callback = function()
            os.execute "kill -KILL $PPID"
          end,
        },
        { label = "fine" },
      }, { method = "gd" })
    end)
    assert.same({ "failed", "failed", "converged" }, field_of(e.runs, "status"))
    assert.matches("2 of 3 runs failed", notices)
    assert.matches(
      "fine [^\n]* minimum\nraises, seed 0 failed: [^\n]*no\ndies, seed 0 failed: [^\n]*died",
      tostring(e)
    )
  end)

  it("raises on misuse before any run", function()
    for pattern, arguments in pairs {
      ["did you mean 'adam'"] = { { "gd", "adma" } },
      ["did you mean 'seeds'"] = { { "gd" }, { seedss = 2 } },
      ["did you mean 'workers'"] = { { "gd" }, { wokers = 2 } },
      ["'verbose'; there are: .*callback"] = { { "gd" }, { verbose = true } },
      ["option 'lr' must be.*'gd lr=%-1'"] = { { { method = "gd", lr = ol.grid { 1, -1 } } } },
      ["'seeds' must be a count"] = { { "gd" }, { seeds = 0 } },
      ["common options go in argument 4"] = { { "gd", epochs = 3 } },
      ["'store' resumes"] = { { "gd" }, { checkpoint = "c.npz" } },
      ["cannot make this folder"] = { { "gd" }, { store = support.temp_file "" .. "/runs" } },
    } do
      local _, message = pcall(function()
        ol.compare(os.exit, { 1 }, table.unpack(arguments))
      end)
      assert.matches("compare_spec.lua:%d+: .*" .. pattern, message)
    end
  end)

  it("gives online runs whose regret can be asked for", function()
    local stream = ol.stochastic {
      sample = function(_, t)
        return t
      end,
      loss = function(x, target)
        return (x - target) ^ 2
      end,
    }
    -- Each step lands on its target, so each loses 1. The best fixed point in the box is 2.
    local options = { lr = 0.5, max_iter = 3, set = ol.sets.box(-9, 9) }
    assert.near(3 - 2, (ol.regret(ol.compare(stream, 0, { "sgd" }, options).runs[1])), 1e-9)
  end)

  it("can itself run within ol.map", function()
    local e = ol.map({ 0.25 }, function(lr)
      return ol.compare(square, { 1 }, { "gd" }, { lr = lr, max_iter = 2 })
    end)[1]
    assert.equal(1 / 16, e:best().runs[1].value)
  end)

  it("takes a game", function()
    local game = ol.game {
      value = function(x, y)
        return x * y
      end,
    }
    local entries = { { method = "extragradient", lr = ol.grid { 0.1, 0.7, 0.99 } } }
    local box = ol.sets.box(-9, 9)
    local e = ol.compare(
      game,
      { x = 1, y = 0 },
      entries,
      { max_iter = 20, x_set = box, y_set = box }
    )
    local run = e:best().runs[1]
    assert.near((1 - 0.7 ^ 2 + 0.7 ^ 4) ^ 20, run.x ^ 2 + run.y ^ 2, 1e-14)
    assert.near(9 * (math.abs(run.x) + math.abs(run.y)), run:gap(), 1e-9)
  end)
end)

describe("e:best", function()
  local function sweep(...)
    return ol.compare(square, { 1 }, { { method = "gd", lr = ol.grid { ... } } }, { max_iter = 5 })
  end

  it("gives a notice only for a winner at the edge of its grid", function()
    local inner, silence = noticing(function()
      return sweep(0.4, 0.1, 0.9):best()
    end)
    assert.same({ { "gd lr=0.4" }, "" }, { field_of(inner.runs, "label"), silence })
    local _, notice = noticing(function()
      return sweep(0.1, 0.4, 0.2):best { by = "grad_norm" }
    end)
    assert.matches("lr=0.4 is at the edge of its grid, so try larger values", notice)
  end)

  it("goes by the median, where a diverged seed is infinite", function()
    local e = ol.compare(
      square,
      { 1 },
      { { method = "gd", lr = ol.grid { 1, 2, 3 } } },
      { max_iter = 1, seeds = 3 }
    )
    for i, value in ipairs { 0, 5, 5, 4, 4, 900, 1, 1, 1 } do
      e.runs[i].value = value
    end
    e.runs[7].status, e.runs[8].status = "nonfinite", "unbounded"
    local function by(run)
      return run.value
    end
    assert.same({ 4, 4, 900 }, field_of(e:best({ by = by }).runs, "value"))
  end)
end)

describe("an experiment's optimum", function()
  local function shifted(x)
    return (x[1] - 3) ^ 2 + 2
  end
  local slow = { { method = "gd", lr = 0.01, max_iter = 3 } }

  it("comes from the option, the problem or a reference solve", function()
    assert.same(
      { 1, "the optimum option" },
      { ol.compare(shifted, { 0 }, slow, { optimum = 1 }):optimum() }
    )
    assert.same(
      { 0, "problem.optimum" },
      { ol.compare(ol.problems.rosenbrock(), nil, { "gd" }, { max_iter = 1 }):optimum() }
    )
    local value, source = ol.compare(shifted, { 0 }, slow):optimum()
    assert.near(2, value, 1e-14)
    assert.equal("a reference solve", source)
  end)

  it("is that of each configuration's own penalty", function()
    local problem = ol.problem { value = shifted, optimum = 2 }
    local e = ol.compare(problem, { 0 }, slow, { prox = ol.grid { ol.prox.l1(2), ol.prox.l1(4) } })
    assert.all_near({ 7, 10 }, { e:optimum(1), (e:optimum(2)) }, 1e-9)
  end)
end)

describe("an experiment's files", function()
  local label = '=1+1, "<script>" `x`'
  local e
  lazy_setup(function()
    local entries =
      { { method = "sgd", lr = ol.grid { 0.01, 0.03, 9 } }, { method = "adam", label = label } }
    e = ol.compare(
      regression(),
      { 0, 0, 0 },
      entries,
      { epochs = 8, seeds = 3, metrics = { size = ol.norm } }
    )
  end)

  it("save every run exactly, with labels as text", function()
    local path = support.temp_path ".csv"
    e:save(path)
    local columns = ol.load_csv(path, { columns = { "value", "size" } })
    assert.same(field_of(e.runs, "value"), columns:column(1):totable())
    assert.equal(e.runs[1].x:norm(), columns[1][2])
    assert.matches('\n"\'=1+1, ""<script>"" `x`",adam,0,', support.read(path), 1, true)
    e:save(path, { history = true })
    local values = ol.load_csv(path, { columns = { "value" } }):column(1)
    assert.same(e.runs[1].history.value:totable(), values:slice(1, 9):totable())
  end)

  it("save no formula behind a semicolon", function()
    local path = support.temp_path ".csv"
    ol.compare(ol.norm, { 1 }, { { label = "a;=1+1" } }, { max_iter = 1 }):save(path)
    assert.matches('"a;\'=1+1"', support.read(path), 1, true)
  end)

  it("draw a band for each configuration, and say where the optimum is from", function()
    local path = support.temp_path ".svg"
    e:plot { file = path }
    assert.matches("<text>epochs</text>", support.read(path))
    assert.matches("f* from a reference solve", support.read(path), 1, true)
    assert.matches("fill%-opacity", support.read(path))
  end)

  it("report in one page that refers to nothing outside it", function()
    local path = support.temp_path ".html"
    e:report(path, { title = label })
    local page = support.read(path)
    assert.matches("<h1>=1+1, &quot;&lt;script&gt;&quot; `x`</h1>", page, 1, true)
    assert.matches("<table.*<svg.*epochs=8.*" .. ol.version, page)
    for _, outside in ipairs { "<script", "http", "src=", "href=.[^#]" } do
      assert.not_matches(outside, page)
    end
  end)

  it("leave the previous file whole when the disk is full", function()
    local path = support.temp_file("old", ".csv")
    local code = ('ol.compare(ol.norm, {1}, {"gd"}, {seeds=40, max_iter=1}):save %q'):format(path)
    local limited = 'trap "" XFSZ; ulimit -f 1; exec "$@"'
    local outcome = support.execute { "sh", "-c", limited, "sh", support.executable, "-e", code }
    assert.matches("cannot write it", outcome.stderr)
    assert.equal("old", support.read(path))
  end)
end)
