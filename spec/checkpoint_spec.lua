local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

local function residuals(x)
  return ol.tensor { 10 * (x[2] - x[1] ^ 2), 1 - x[1], x[1] * x[2] / 3 }
end

local problem, start = ol.least_squares(residuals), { -1.2, 1 }

local function assert_same_run(expected, actual)
  assert.all_near(expected.x, actual.x, 0)
  assert.same({ expected.status, expected.iterations }, { actual.status, actual.iterations })
  assert.all_near(expected.history.iteration, actual.history.iteration, 0)
  assert.all_near(expected.history.x, actual.history.x, 0)
end

describe("a solver's checkpoint", function()
  for _, method in ipairs(support.built_in_methods()) do
    it("resumes " .. method .. " bit for bit", function()
      local path, options = support.temp_path ".npz", { method = method, max_iter = 30, seed = 4 }
      local first = ol.solver(problem, start, options)
      first:step(7)
      first:save(path)
      assert_same_run(
        ol.minimize(problem, start, options),
        ol.solver(problem, start, options):restore(path):run()
      )
    end)
  end

  it("lets a budget grow, under a schedule and any output", function()
    for _, output in ipairs { "last", "average", "random", "best" } do
      local options =
        { method = "adam", lr = ol.schedule.inverse_sqrt(0.1), output = output, max_iter = 5000 }
      local whole = ol.minimize(problem, start, options)
      options.checkpoint = support.temp_path ".npz"
      for _, budget in ipairs { 0, 13, 2501 } do
        options.max_iter = budget
        assert.equal(budget, ol.minimize(problem, start, options).iterations)
      end
      options.max_iter = 5000
      local resumed = ol.minimize(problem, start, options)
      assert_same_run(whole, resumed)
      assert.same(whole.evals, resumed.evals)
    end
  end)

  it("gives a finished run back as it ended", function()
    local options = { method = "lbfgs", checkpoint = support.temp_path ".npz" }
    local first, second = ol.minimize(problem, start, options), ol.minimize(problem, start, options)
    assert_same_run(first, second)
    assert.same(
      { first.message, first.evals, "minimum" },
      { second.message, second.evals, second.point.kind }
    )
  end)

  it("does so for every method on a finite sum", function()
    local A, b = require("spec.support.sums").classification(30, 3)
    for _, data in ipairs { A, ol.sparse(A) } do
      local sum = ol.problems.logistic(data, b, { l2 = 0.1 })
      for _, method in ipairs { "auto", "agd", "newton", "svrg", "sarah", "saga", "page" } do
        local options = { method = method, checkpoint = support.temp_path ".npz" }
        local first, second = ol.minimize(sum, nil, options), ol.minimize(sum, nil, options)
        assert.converged(first)
        assert.same({ first.iterations, first.evals }, { second.iterations, second.evals })
      end
    end
  end)

  it("is refused by another problem, start or option, and kept", function()
    local path = support.temp_path ".npz"
    ol.minimize(problem, start, { method = "adam", max_iter = 5, checkpoint = path })
    local saved = support.read(path)
    for pattern, case in pairs {
      ["another problem"] = {
        ol.least_squares(function(x)
          return residuals(x) + 1e-6
        end),
        start,
        {},
      },
      ["its start differs"] = { problem, { 0, 1 }, {} },
      ["its method differs"] = { problem, start, { method = "amsgrad" } },
      ["its lr differs"] = { problem, start, { lr = 0.5 } },
      ["its beta1 differs"] = { problem, start, { beta1 = 0.5 } },
      ["its seed differs"] = { problem, start, { seed = 1 } },
      ["its prox or set differs"] = { problem, start, { set = ol.sets.ball(9) } },
    } do
      case[3].method, case[3].checkpoint = case[3].method or "adam", path
      assert.error_matches(function()
        ol.minimize(table.unpack(case))
      end, pattern)
    end
    assert.equal(saved, support.read(path))
  end)

  it("leaves the solver as it was if the file is damaged, edited or newer", function()
    local path, s = support.temp_path ".npz", ol.solver(problem, start, { method = "lbfgs" })
    s:step(3)
    s:save(path)
    s:step(2)
    local bytes, x = support.read(path), s.x
    local function assert_refused(pattern)
      local ok, message = pcall(s.restore, s, path)
      assert.is_false(ok)
      assert.matches(path, message, 1, true)
      assert.matches(pattern, message)
      assert.equal(5, s.iteration)
      assert.all_near(x, s.x, 0)
    end
    local entries = ol.load(path)
    support.write(path, bytes:sub(1, #bytes // 2))
    assert_refused "."
    entries["lbfgs.ring"][1] = 1000
    ol.save(path, entries)
    assert_refused "changed since"
    entries.format_version = ol.tensor({ 2 }, "int64")
    ol.save(path, entries)
    assert_refused "format version 2"
  end)

  it("reports a path that cannot be written before any step", function()
    local steps = 0
    assert.error_matches(function()
      ol.minimize(problem, start, {
        checkpoint = support.temp_folder() .. "/missing/run.npz",
        callback = function()
          steps = steps + 1
        end,
      })
    end, "missing/run.npz")
    assert.equal(0, steps)
  end)

  it("does not give back the solution of a problem that has changed a little", function()
    local methods = "auto gd lbfgs newton trust_region cubic saddle_free third_order perturbed_gd"
    for method in methods:gmatch "%S+" do
      local options = { method = method, checkpoint = support.temp_path ".npz" }
      for _, center in ipairs { 1, 1.5 } do
        local r = ol.minimize(function(x)
          return 1e10 + (x - center) ^ 2 + (x - center) ^ 4
        end, 3, options)
        assert.converged(r)
        assert.near(center, r.x, 1e-9)
      end
    end
  end)

  it("costs no result when it can no longer be written", function()
    local folder = support.temp_folder()
    local source = [[
      local ol = require "optlua"
      local options = { method = "lbfgs", checkpoint = "run/state.npz" }
      require("lfs").mkdir "run"
      options.callback = function() os.rename("run", "moved") end
      print(ol.minimize(math.cos, 3, options).value)
    ]]
    local ended = support.run({ support.temp_file(source, ".lua") }, { folder = folder })
    assert.same({ 0, "-1.0\n" }, { ended.code, ended.stdout })
    assert.matches("^optlua: the run was not saved: [^\n]*state.npz[^\n]*\n$", ended.stderr)
  end)

  it("spares what another run has saved under its name meanwhile", function()
    local source = [[
      local ol = require "optlua"
      local first = ol.solver(math.cos, 3, { method = "lbfgs", checkpoint = "run.npz" })
      ol.solver(math.cos, 2):save "run.npz"
      first:run()
      ol.solver(math.cos, 2):restore "run.npz"
    ]]
    local script, folder = support.temp_file(source, ".lua"), support.temp_folder()
    local ended = support.run({ script }, { folder = folder })
    assert.equal(0, ended.code)
    assert.matches("not saved: the checkpoint run.npz is of another run", ended.stderr)
  end)

  it("carries a Lua method's state and random stream into a new process", function()
    local source = [[
      local ol = require "optlua"
      ol.define_method {
        name = "jitter", options = { lr = 0.1 },
        init = function(x)
          return { ["a/b"] = { 0 * x, count = 0, empty = {} }, flip = false, word = "" }
        end,
        step = function(x, state, oracle, options)
          local held = state["a/b"]
          held[1] = held[1] / 2 + oracle:grad(x)
          held.count, state.flip = held.count + 1, not state.flip
          state.word = state.word .. math.type(held.count) .. #held.empty
          local noise = oracle.rng:normal() / #state.word
          return x - options.lr * held[1] + (state.flip and noise or -noise)
        end,
      }
      local r = ol.minimize(math.cos, 1, { method = "jitter", max_iter = %d, checkpoint = %q })
      print(("%%a"):format(r.x), r.evals.grad)
    ]]
    local path = support.temp_path ".npz"
    support.output_of(source:format(7, path))
    assert.equal(
      support.output_of(source:format(20, support.temp_path ".npz")),
      support.output_of(source:format(20, path))
    )
  end)

  it("resumes in a new process in mid-epoch, after an odd number of normal draws", function()
    local source = [[
      local ol = require "optlua"
      local sum = ol.problems.linear(ol.rng(1):normal { 5, 3 }, ol.range(1, 5))
      local stream = ol.stochastic { loss = function(x, a) return (x:sum() - a) ^ 2 end,
        sample = function(rng) return rng:normal() end }
      for i, problem in ipairs { sum, stream } do
        local options = { method = "adam", lr = ol.schedule.inverse_sqrt(0.1), max_iter = %d,
          checkpoint = %q .. i .. ".npz" }
        print(("%%a %%a %%a"):format(table.unpack(ol.minimize(problem, { 0, 0, 0 }, options).x)))
      end]]
    local path = support.temp_path()
    local partway = support.output_of(source:format(7, path))
    local whole = support.output_of(source:format(20, support.temp_path()))
    assert.are_not.equal(whole, partway)
    assert.equal(whole, support.output_of(source:format(20, path)))
  end)

  it("is written on Ctrl-C, which stops a replayed loop", function()
    local path = support.temp_path ".npz"
    local source = [[
      local ol = require "optlua"
      local options = { method = "adam", lr = 1e-7, tol = 0, max_iter = math.huge, checkpoint = %s }
      local shell -- its parent is this process
      options.every = 1e5
      options.callback = function() shell = shell or io.popen "kill -INT $PPID" end
      ol.minimize(math.cos, 1, options)
    ]]
    for _, checkpoint in ipairs { "nil", ("%q"):format(path) } do
      local ended = support.run { support.temp_file(source:format(checkpoint), ".lua") }
      assert.equal(130, ended.code)
      assert.matches("interrupted", ended.stderr)
    end
    local options = { method = "adam", lr = 1e-7, tol = 0, max_iter = math.huge }
    local resumed = ol.solver(math.cos, 1, options):restore(path)
    options.max_iter = resumed.iteration + 10
    resumed:step(10)
    assert.is_true(resumed.iteration > 10)
    assert.equal(ol.minimize(math.cos, 1, options).x, resumed.x)
  end)
end)

describe("an optimizer's checkpoint", function()
  local options = { method = "adamw", lr = ol.schedule.cosine(0.1, 20) }
  local function advance(optimizer, x, steps)
    for _ = 1, steps do
      optimizer:step(x, x:sin())
    end
    return x
  end

  it("resumes bit for bit", function()
    for _, dtype in ipairs { "float64", "float32" } do
      local path, first = support.temp_path ".npz", ol.optimizer(options)
      local x = advance(first, ol.tensor({ 1, 2, 3 }, dtype), 5)
      first:save(path)
      local second = ol.optimizer(options):restore(path)
      assert.equal(5, second.iteration)
      assert.all_near(advance(first, x:copy(), 5), advance(second, x, 5), 0)
      assert.error_matches(function()
        advance(ol.optimizer(options):restore(path), ol.ones(4), 1)
      end, "checkpoint is of 3 unknowns")
      assert.error_matches(function()
        ol.optimizer({ method = "adamw" }):restore(path)
      end, "its lr differs")
    end
  end)
end)

describe("a checkpoint under an lr function", function()
  local function options(c)
    local lr = ol.schedule.warmup(3, function(t)
      return c / t
    end)
    return { method = "adam", lr = lr }
  end

  it("resumes a solver only with the same steps", function()
    local path, first = support.temp_path ".npz", ol.solver(problem, start, options(0.1))
    first:step(5)
    first:save(path)
    ol.solver(problem, start, options(0.1)):restore(path):save(path)
    assert.error_matches(function()
      ol.solver(problem, start, options(0.2)):restore(path)
    end, "lr function gave 0.02 at iteration 5, and this one gives 0.04")
  end)

  it("resumes an optimizer only with the same steps", function()
    local path, first = support.temp_path ".npz", ol.optimizer(options(0.1))
    first:step(ol.ones(2), ol.ones(2))
    first:save(path)
    ol.optimizer(options(0.1)):restore(path)
    assert.error_matches(function()
      ol.optimizer(options(0.2)):restore(path)
    end, "lr function")
  end)
end)

describe("a save", function()
  it("removes the draft that a killed one left", function()
    local path = support.temp_path ".npz"
    local draft = path:gsub("[^/]+$", ".%0.optlua-0.tmp")
    assert(io.open(draft, "w")):close()
    ol.solver(problem, start):save(path)
    assert.is_nil((io.open(draft)))
    ol.solver(problem, start):restore(path)
  end)
end)
