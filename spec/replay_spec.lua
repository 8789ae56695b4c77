-- Replay must give what calling the function at every evaluation would give.
local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

local memory = require("optlua.core").internal.memory

local function descend(f, x0, steps)
  return ol.minimize(
    f,
    x0,
    { method = "gd", lr = 0.1, max_iter = steps or 5, tol = 0, certify = false }
  )
end

describe("guards", function()
  it("follow a floor division that indexes a table", function()
    local slopes = { 10, 20 }
    local gradient = ol.grad(function(x)
      return slopes[x // 1] * x
    end)
    assert.same({ 20, 10 }, { gradient(2.5), gradient(1.5) })
  end)

  it("follow branches", function()
    local gradient = ol.grad(function(x)
      return x > 0 and x ^ 2 or -3 * x
    end)
    assert.same({ 4, -3, 6, -3 }, { gradient(2), gradient(-1), gradient(3), gradient(0) })
  end)

  it("follow integers that index a table", function()
    local slopes = { 10, 20, 30 }
    local by_floor = ol.grad(function(x)
      return slopes[math.floor(x)] * x
    end)
    assert.same({ 10, 30, 30 }, { by_floor(1.5), by_floor(3.2), by_floor(3.9) })
    local by_argmax = ol.grad(function(x)
      return slopes[x:argmax()] * x[1]
    end)
    assert.same({ 10, 20 }, { by_argmax({ 2, 1 })[1], by_argmax({ 1, 2 })[1] })
  end)

  it("follow a loop whose length depends on the point", function()
    local gradient = ol.grad(function(x)
      while x > 1 do
        x = x / 2
      end
      return x
    end)
    assert.same({ 1 / 4, 1 / 16, 1 }, { gradient(3), gradient(9), gradient(0.5) })
  end)

  it("follow an error that the function catches", function()
    local gradient = ol.grad(function(x)
      local ok, factor = pcall(ol.linalg.cholesky, x:reshape { 1, 1 })
      return ok and factor[1][1] or 7 * x[1]
    end)
    assert.same({ 0.25, 7, 0.5 }, { gradient({ 4 })[1], gradient({ -1 })[1], gradient({ 1 })[1] })
  end)

  it("follow ol.equal and ol.isnan", function()
    local gradient = ol.grad(function(x)
      return ol.equal(x, 0) and 5 * x or ol.isnan(math.log(x)) and 7 * x or x
    end)
    assert.same({ 1, 5, 7, 1 }, { gradient(2), gradient(0), gradient(-1), gradient(3) })
  end)
end)

describe("a function with effects", function()
  it("sees what changed between making a solver and its first step", function()
    for _, case in ipairs { { c = 1, calls = 1 }, { c = 2, calls = 2 } } do
      local c, calls = 1, 0
      local solver = ol.solver(function(x)
        calls = calls + 1
        return c * x ^ 2
      end, 1, { method = "gd", lr = 0.125 })
      c = case.c
      solver:step()
      assert.same({ 1 - 0.25 * c, case.calls }, { solver.x, calls })
    end
  end)

  it("is called once for each evaluation", function()
    local calls = 0
    local function f(x)
      calls = calls + 1
      return (x[1] - 1) ^ 2 + x[2] ^ 4
    end
    local r = descend(f, { 0, 1 })
    assert.equal(r.evals.value, calls)
    assert.is_false(r.replayed)
    assert.matches("upvalue 'calls'", r.why_not_replayed)
    for _, derivative in ipairs { ol.grad(f), ol.hessian(f), ol.jacobian(f) } do
      calls = 0
      derivative { 1, 2 }
      derivative { 1, 2 }
      assert.equal(2, calls)
    end
  end)

  it("draws a new random number each time", function()
    local rng, twin = ol.rng(1), ol.rng(1)
    local gradient = ol.grad(function(x)
      return rng:normal() * x
    end)
    assert.same({ twin:normal(), twin:normal() }, { gradient(1), gradient(1) })
    assert.matches(
      "calls random at .*replay_spec.lua:%d+",
      descend(function(x)
        return math.random() * x
      end, 1).why_not_replayed
    )
  end)

  it("prints plain values each time", function()
    local output = support.output_of [[
      local gradient = require("optlua").grad(function(x)
        io.write(("%.1f "):format(x[1]), x[1] * 3, " ", "is " .. x[1], " ")
        print(x * 2)
        return x:sum()
      end)
      gradient { 1.5 } gradient { 2.5 }]]
    assert.equal("1.5 4.5 is 1.5 tensor{3}\n2.5 7.5 is 2.5 tensor{5}\n", output)
  end)

  it("leaves plain values in an outside tensor that it writes", function()
    local buffer = ol.zeros(2)
    local gradient = ol.grad(function(x)
      buffer[1] = x ^ 2
      buffer[2] = buffer[2] + 1
      return buffer:prod()
    end)
    assert.same({ 6, 16 }, { gradient(3), gradient(4) })
    assert.same({ 16, 2 }, buffer:totable())
  end)

  it("may resume a coroutine", function()
    local next_weight = coroutine.wrap(function()
      for weight = 1, math.huge do
        coroutine.yield(weight)
      end
    end)
    local gradient = ol.grad(function(x)
      return next_weight() * x
    end)
    assert.same({ 1, 2, 3 }, { gradient(1), gradient(1), gradient(1) })
  end)

  it("is replayed again once its effects end", function()
    local cache = {}
    local function f(x)
      cache.scale = cache.scale or 2
      return cache.scale * x ^ 2
    end
    assert.is_true(descend(f, 1).replayed)
  end)
end)

describe("a traced value", function()
  it("shows its value after the recording, and is otherwise refused", function()
    local kept
    ol.grad(function(x)
      kept = { x[1] * 2, x + 1 }
      return x:sum()
    end) { 3 }
    collectgarbage()
    assert.same(
      { 6, "6.0", { 4 } },
      { ol.peek(kept[1]), tostring(kept[1]), ol.peek(kept[2]):totable() }
    )
    for _, value in ipairs(kept) do
      assert.error_matches(function()
        return value + 1
      end, "after its recording ended")
    end
  end)

  it("is refused by an inner solver", function()
    assert.error_matches(function()
      ol.grad(function(a)
        return ol.minimize(function(y)
          return (y - a) ^ 2
        end, 0).value
      end)(1)
    end, "a solver cannot use a traced value")
    assert.near(
      2,
      ol.grad(function(a)
        return a * ol.minimize(function(y)
          return (y - 2) ^ 2
        end, 0).x
      end)(1),
      1e-12
    )
  end)

  it("that misleads == gets an error", function()
    local gradient = ol.grad(function(x)
      return x == 0 and 1 or math.sin(x) / x
    end)
    assert.near(math.cos(1) - math.sin(1), gradient(1), 1e-15)
    for _ = 1, 2 do
      assert.error_matches(function()
        gradient(0)
      end, "ol.equal%(a, b%) for a == b")
    end
  end)

  it("that misleads == in a function with effects gets an error, from its only call", function()
    local cases = { -- a test, a point at which it is misled, and one at which it is not
      { "x == 0", 0, 1 },
      { "x ~= -3", -3, 3 },
      { "x == 0.5", 0.5, 0 },
      { "1000 == x", 1000, 1 },
      { "target == x", 7, 1 },
      { "coroutine.wrap(function() return x == 2 end)()", 2, 1 },
    }
    for _, case in ipairs(cases) do
      local globals = setmetatable({ calls = 0, target = 7 }, { __index = _G })
      local source = "local x = ...; calls = calls + 1; return (%s) and x or x"
      local gradient = ol.grad(load(source:format(case[1]), "=f", "t", globals))
      for round = 1, 5 do
        assert.error_matches(function()
          gradient(case[2])
        end, "comparison at f:1 .*ol.equal")
        assert.same({ 1, 2 * round }, { gradient(case[3]), globals.calls })
      end
    end
  end)

  it("is named in an error that it may have caused", function()
    local function message_of(source)
      return select(2, pcall(ol.grad(load("local x = ...;" .. source, "=f")), 0))
    end
    assert.matches(
      "^f:1: zero; .*comparison at f:1",
      message_of "if x == 0 then return x end error 'zero'"
    )
    assert.matches("'for' limit .*math.floor%(v%)", message_of "for _ = 1, x do end")
    assert.equal("f:1: other", message_of "if x == 1 then return x end error 'other'")
  end)

  it("is not blamed for cancellation", function()
    local gradient = ol.grad(function(x)
      return x == 7 and 0
        or (math.exp(x) ^ 3 - math.exp(3 * x)) * 1e9
          + math.sin(x) ^ 5
          - math.sin(x) ^ 4 * math.sin(x)
    end)
    for x = 0, 3, 0.01 do
      assert.near(0, gradient(x), 0.1)
    end
  end)
end)

describe("recording", function()
  it("follows a large Lua table of which each call reads one row", function()
    local rows = {}
    for i = 1, 10000 do
      rows[i] = { i }
    end
    local function f(x, i)
      return (x - rows[i or 1][1]) ^ 2
    end
    local gradient = ol.grad(f)
    for i = 1, 30 do
      assert.equal(-2 * i, gradient(0, i))
    end
    for i = 1, 30 do
      rows[1][1] = i // 15
      assert.equal(-2 * (i // 15), gradient(0))
    end
    assert.is_true(descend(f, 0).replayed)
  end)

  it("stops watching such a table at the same step, however long the calls take", function()
    local rows = {}
    for i = 1, 10000 do
      rows[i] = { i }
    end
    local function replayed_steps(pause)
      local seen = {}
      debug.sethook(function()
        local until_then = os.clock() + pause
        repeat
        until os.clock() >= until_then
      end, "c")
      ol.minimize(
        function(x)
          return (x - rows[#rows][1]) ^ 2
        end,
        0,
        {
          method = "gd",
          lr = 0.1,
          max_iter = 12,
          callback = function(solver)
            table.insert(seen, solver:result().replayed)
          end,
        }
      )
      debug.sethook()
      return seen
    end
    local quick = replayed_steps(0)
    assert.same({ true, false }, { quick[1], quick[12] })
    assert.same(quick, replayed_steps(2e-4))
  end)

  it("outlives a tensor that it found in a weak table", function()
    local key = ol.ones(1)
    local cache = setmetatable({ [key] = true }, { __mode = "k" })
    local gradient = ol.grad(function(x)
      return next(cache) and 2 * x
    end)
    assert.equal(2, gradient(1))
    key = nil -- luacheck: ignore 311
    collectgarbage()
    cache[true] = true
    assert.equal(2, gradient(1))
  end)

  it("starts afresh in a derivative that a finalizer has rescued", function()
    local rescued
    local function abandon()
      local gradient = ol.grad(function(x)
        return x:dot(x)
      end)
      gradient(ol.ones(2))
      setmetatable({}, {
        __gc = function()
          rescued = gradient
        end,
      })
    end
    abandon()
    collectgarbage()
    assert.same({ 2, 2 }, rescued(ol.ones(2)):totable())
  end)

  it("lets a function take its own derivative", function()
    local function nth(x, order)
      return order == 0 and ol.sum(x ^ 6) or ol.sum(ol.grad(nth)(x, order - 1))
    end
    assert.same({ 120, 120 }, { nth(1, 3), nth(ol.ones(1), 3) })
  end)

  it("converts a string beside a number, as Lua does", function()
    local r = descend(load "return ('3' - ...) ^ '2'", 1, 1)
    assert.near(1.4, r.x, 1e-15)
    assert.is_true(r.replayed)
  end)

  it("is not changed by a later write to a tensor that it read", function()
    local gradient = ol.grad(function(x)
      local weights = ol.tensor { 1, 2 }
      local first = weights:dot(x)
      weights:fill(10)
      return first + weights:dot(x)
    end)
    assert.all_near({ 11, 12 }, gradient { 0, 0 }, 0)
  end)

  it("does not let the function change the caller's point", function()
    local x = ol.tensor { 1, 2 }
    assert.all_near(
      { 0, 4 },
      ol.grad(function(y)
        y[1] = 5
        return y:dot(y)
      end)(x),
      0
    )
    assert.same({ 1, 2 }, x:totable())
  end)

  it("keeps the user's debug hook, and runs it", function()
    local lines = 0
    local function hook()
      lines = lines + 1
    end
    local gradient = ol.grad(function(x)
      local y = x * x
      return y * x
    end)
    debug.sethook(hook, "l")
    local slope = gradient(2)
    local after, mask = debug.gethook()
    debug.sethook()
    assert.same({ 12, hook, "l" }, { slope, after, mask })
    assert.is_true(lines >= 5)
  end)

  it("passes the function's error on, and goes on working", function()
    local failure = {}
    local gradient = ol.grad(function(x)
      return x < 0 and error(failure) or x ^ 2
    end)
    assert.equal(2, gradient(1))
    assert.equal(failure, select(2, pcall(gradient, -1)))
    assert.equal(6, gradient(3))
  end)

  it("names the operation and line of a NaN", function()
    local line = debug.getinfo(1, "l").currentline + 2
    local function f(x)
      local root = x:sqrt()
      return root:sum()
    end
    assert.matches("'sqrt' at spec/replay_spec.lua:" .. line, descend(f, { -1 }).message)
    assert.matches(
      "derivative of 'sqrt' at spec/replay_spec.lua:" .. line,
      descend(f, { 0 }).message
    )
  end)

  it("refuses residuals whose number changes", function()
    local problem = ol.least_squares(function(x)
      return x[1] > 2 and { x[1] } or { x[1], 1 }
    end)
    assert.error_matches(function()
      ol.minimize(problem, { 3 })
    end, "returned 1 values before, and now 2")
  end)
end)

describe("a replayed iteration", function()
  it("allocates nothing", function()
    local data = ol.rng(1):normal { 40, 3000 }
    local function f(x)
      return data:dot(x):tanh():sum()
        + ((x:slice(2, -1) - x:slice(1, -2)) ^ 2):sum()
        + math.exp(x[1])
    end
    for _, method in ipairs { "gd", "adam", "lbfgs" } do
      local solver = ol.solver(f, ol.zeros(3000), { method = method, tol = 0, max_iter = 100 })
      solver:step(20)
      collectgarbage "stop"
      local heap, _, blocks = collectgarbage "count", memory()
      local going = solver:step(10)
      local heap_after, _, blocks_after = collectgarbage "count", memory()
      collectgarbage "restart"
      assert.same({ true, heap, blocks }, { going, heap_after, blocks_after }, method)
    end
  end)
end)
