local lfs = require "lfs"
local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

local function stored_in(folder)
  local paths = {}
  for name in lfs.dir(folder) do
    paths[#paths + 1] = name:find "%.run$" and folder .. "/" .. name or nil
  end
  table.sort(paths)
  return paths
end

describe("a store", function()
  local SCRIPT = [[
    local ol = require "optlua"
    local A, settings = ol.tensor { { 1, 2 }, { 3, 4 } }, { power = 2, unused = 1 }
    SHIFT = 1
    local function bend(r) return math.cos(r) end
    local problem = ol.finite_sum { data = { A }, l2 = 0.5, loss = function(x, rows)
      return (rows:dot(x) - SHIFT) ^ settings.power + bend(x[1])
    end }
    ol.define_method { name = "mine", proximal = true, options = { lr = 1, scale = 3 },
      step = function(x, _, oracle, o) return x - o.lr / o.scale * oracle:grad(x) end }
    local entry = { method = "mine", lr = ol.schedule.inverse(0.01), prox = ol.prox.l1(0.25) }
    local e = ol.compare(problem, { 0, 0 }, { entry }, { max_iter = 4, seeds = 2, store = "a/b" })
    print(e.runs[1].seconds, e.runs[2].seconds, e.runs[1].value)]]
  local folder, first

  local function run(old, new)
    local source, edits = SCRIPT:gsub(old:gsub("%p", "%%%0"), new, 1)
    assert.equal(1, edits)
    local before = #stored_in(folder .. "/a/b")
    local output = support.output_of(source, { folder = folder })
    return #stored_in(folder .. "/a/b") - before, output
  end

  lazy_setup(function()
    folder = support.temp_folder()
    first = support.output_of(SCRIPT, { folder = folder })
  end)

  it("reuses runs in a new process, after edits that do not touch them", function()
    assert.same(
      { 0, first },
      { run("SHIFT = 1", "-- moved\nlocal other = 2\nSHIFT, OTHER = 1, other") }
    )
    assert.same({ 0, first }, { run("unused = 1", "unused = 2") })
    assert.same({ 0, first }, { run('method = "mine"', 'method = "mine", label = "new"') })
    assert.same({ 1, first }, { run("seeds = 2", "seeds = 3, workers = 1") })
  end)

  for what, edit in pairs {
    ["data"] = { "3, 4", "3, 4.000000000000001" },
    ["a global"] = { "SHIFT = 1", "SHIFT = 2" },
    ["an upvalue's field"] = { "power = 2", "power = 4" },
    ["the loss"] = { "+ bend", "- bend" },
    ["a function that it calls"] = { "math.cos", "math.sin" },
    ["a weight"] = { "l2 = 0.5", "l2 = 0.6" },
    ["the start"] = { "{ 0, 0 }", "{ 0, 1 }" },
    ["a budget"] = { "max_iter = 4", "max_iter = 5" },
    ["a schedule"] = { "inverse(0.01)", "inverse(0.010000000000000002)" },
    ["a penalty"] = { "l1(0.25)", "l1 { 0.25, 0.5 }" },
    ["a method's code"] = { "o.lr / o.scale", "o.lr * o.scale" },
    ["a method's default"] = { "scale = 3", "scale = 4" },
  } do
    it("reuses none after a change of " .. what, function()
      assert.equal(2, (run(edit[1], edit[2])))
    end)
  end

  it("does a run again when a file or a variable that it read has changed", function()
    local place = support.temp_folder()
    local function sweep(env)
      local source = [[
        local e = require("optlua").compare(function(x) return x ^ 2 end, function()
          io.stderr:write "ran "
          return io.open("start"):read "n" + (os.getenv "OFFSET" or 0)
        end, { { method = "gd" } }, { store = "runs", workers = 1 })
        print(e.runs[1].x0)]]
      local outcome = support.run({ "-e", source }, { folder = place, env = env })
      return outcome.stderr .. outcome.stdout
    end
    support.write(place .. "/start", "1")
    assert.same({ "ran 1\n", "1\n" }, { sweep(), sweep() })
    support.write(place .. "/start", "2")
    assert.same({ "ran 2\n", "ran 5\n" }, { sweep(), sweep { OFFSET = "3" } })
  end)

  it("reuses runs within a spec, whose globals are a proxy", function()
    local options = { max_iter = 3, store = support.temp_folder() }
    local function wave(x)
      return math.sin(x)
    end
    local seconds = ol.compare(wave, 1, { "gd" }, options).runs[1].seconds
    assert.equal(seconds, ol.compare(wave, 1, { "gd" }, options).runs[1].seconds)
  end)

  it("keeps no run that depends on what it cannot see", function()
    for before, unseen in pairs {
      [""] = 'require("math").pi',
      ["PI = 3"] = 'load "return PI"()',
      ["local _"] = "(SHIFT > 1 and os.execute() or 0)",
      ["local getenv = os.getenv"] = '(getenv "UNSET" or 0)',
      ["local tools = { io.open }"] = "#tools",
      ["local data = io.open(arg[0])"] = "(SHIFT > 1 and data:read() or 0)",
    } do
      local bend = ("%s local function bend(r) return r + %s end"):format(before, unseen)
      assert.equal(0, (run("local function bend(r) return math.cos(r) end", bend)), unseen)
    end
    local logging = 'local log = io.open("log", "w") local function bend(r) log:flush()'
    assert.equal(2, (run("local function bend(r)", logging)))
  end)

  it("reuses no run after a compiled module has changed", function()
    local place = support.temp_folder()
    local bytes = support.read(package.searchpath("lfs", package.cpath))
    local source = [[
      local here = package.loadlib("./lfs.so", "luaopen_lfs")().currentdir
      local function f(x) return x ^ 2 + #here() end
      ol.compare(f, 1, { "gd" }, { max_iter = 1, store = "." })]]
    for _, version in ipairs { "a", "a", "b" } do
      support.write(place .. "/lfs.so", bytes .. version)
      assert.equal("", support.run({ "-e", source }, { folder = place }).stderr)
    end
    assert.equal(2, #stored_in(place))
  end)

  it("does a damaged run again, and refuses a later format", function()
    local code =
      'print(ol.compare(ol.norm, {3}, {"gd"}, {lr=1, max_iter=1, store="."}).runs[1].value)'
    local options = { folder = support.temp_folder() }
    support.run({ "-e", code }, options)
    local path = stored_in(options.folder)[1]
    local whole = support.read(path)
    for _, damaged in ipairs { "", whole:sub(1, -9), (whole:gsub(("d"):pack(2), ("d"):pack(5))) } do
      support.write(path, damaged)
      local outcome = support.run({ "-e", code }, options)
      assert.equal("2.0\n", outcome.stdout)
      assert.matches("is damaged", outcome.stderr)
    end
    support.write(path, (whole:gsub("^optlua run 1", "optlua run 2")))
    assert.matches("stored in format 2", support.run({ "-e", code }, options).stderr)
  end)

  it("opens whole as version 0.1.0 wrote it", function()
    local game, gd, minimum, sum = table.unpack(ol.load_runs "spec/fixtures/store_version1")
    -- Two steps of descent and ascent on xy from (1, 0), with lr = 0.5.
    assert.same({ 0.75, 1, "gda" }, { game.x, game.y, game.method })
    -- Three steps of gradient descent on x^2 from 1, with lr = 0.25: each halves x.
    assert.same({ 1, 1 / 4, 1 / 16, 1 / 64 }, gd.history.value:totable())
    assert.matches("^out of budget.*{0.125}", tostring(gd))
    -- The default method on |w - (1, 2)|^2 + 3 (b + 1)^2, from a drawn start.
    assert.all_near({ w = { 1, 2 }, b = -1 }, minimum.x, 1e-12)
    assert.all_near({ w = { 0, 0 }, b = 4 }, minimum.x0, 0)
    assert.all_near({ 2, 2, 6 }, minimum.point.eigenvalues, 1e-12)
    assert.matches("^converged to a minimum.*curve up", tostring(minimum))
    -- Two epochs of two halving steps from 8, with the metric 2x.
    assert.all_near({ { 8 }, { 2 }, { 0.5 } }, sum.history.x, 0)
    assert.all_near({ 16, 4, 1 }, sum.history.twice, 0)
  end)

  it("gives its runs with their labels and seeds", function()
    local place = support.temp_folder()
    ol.compare(ol.norm, { 3 }, { { method = "gd", label = "mine" } }, {
      lr = 1,
      max_iter = 1,
      seed = 7,
      store = place,
    })
    local runs = ol.load_runs(place)
    assert.same({ 1, "mine", 7, 2 }, { #runs, runs[1].label, runs[1].seed, runs[1].value })
  end)
end)

describe("a process that is killed at random moments", function()
  local KILLS = 50

  ---`work` goes on from what is in its folder. A fork of this process starts it within a millisecond,
  ---so the kills fall in the work and not in a start-up.
  local function survives(work)
    local internal, rng = require("optlua.core").internal, ol.rng(1)
    local began = ol.clock()
    local expected = work(support.temp_folder())
    local span, folder, kills = ol.clock() - began, support.temp_folder(), 0
    while kills < KILLS do
      local child = internal.fork(function(channel)
        work(folder)
        channel:send "done"
      end)
      local ended = internal.wait_for({ child }, rng:uniform() * span / 2)[1]
      child:stop()
      kills, span = kills + (ended and 0 or 1), ended and span / 2 or span
      if ended or kills % 3 == 0 or kills == KILLS then
        assert.same(expected, work(folder))
        folder = support.temp_folder()
      end
    end
  end

  local rng = ol.rng(2)
  local problem = ol.finite_sum {
    data = { rng:normal { 50, 4 }, rng:normal(50) },
    loss = function(x, A, b)
      return ol.softplus(-b * A:dot(x))
    end,
  }

  it("resumes a sweep to the uninterrupted result", function()
    survives(function(folder)
      local entries = { { method = "sgd", lr = ol.grid { 0.1, 0.01 } }, { method = "adam" } }
      local options, found = { epochs = 4, seeds = 3, workers = 2, store = folder }, {}
      for i, run in ipairs(ol.compare(problem, ol.zeros(4), entries, options).runs) do
        found[i] = { run.x:totable(), run.history.value:totable() }
      end
      return found
    end)
  end)

  it("resumes a run's checkpoints to the uninterrupted result", function()
    survives(function(folder)
      local path = folder .. "/run.npz"
      local solver =
        ol.solver(problem, ol.zeros(4), { method = "adam", epochs = 4, checkpoint = path })
      while solver:step(25) do
        solver:save(path)
      end
      local result = solver:result()
      return { result.x:totable(), result.iterations, result.evals.samples }
    end)
  end)
end)
