local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

describe("ol.map", function()
  it("gives each item its position and its own stream, on any number of workers", function()
    local expected = {}
    for i = 1, 9 do
      expected[i] = { 10 * i, i, ol.rng(7):split(i):uniform() }
    end
    for _, workers in ipairs { 1, 2, 20 } do
      local found = ol.map(10 * ol.range(1, 9), function(item, i, rng)
        return { item, i, rng:uniform() }
      end, { seed = 7, workers = workers })
      assert.same(expected, found)
    end
    assert.same({}, ol.map({}, error))
  end)

  it("starts every call from the script's state", function()
    local count, rng, tensor, shared = 0, ol.rng(1), ol.zeros(1), { n = 0 }
    for _, case in ipairs {
      {
        1,
        function()
          count = count + 1
          return count
        end,
      },
      {
        ol.rng(1):uniform(),
        function()
          return rng:uniform()
        end,
      },
      {
        1,
        function()
          tensor[1] = tensor[1] + 1
          return tensor[1]
        end,
      },
      {
        1,
        function(item)
          item.n = item.n + 1
          return item.n
        end,
      },
    } do
      local found = ol.map({ shared, shared, shared }, case[2], { workers = 1 })
      assert.same({ case[1], case[1], case[1] }, found)
    end
    assert.same({ 0, 0, 0 }, { count, tensor[1], shared.n })
  end)

  it("seeds math.random for each item", function()
    local function draw()
      return math.random()
    end
    local alone = ol.map({ 1, 2, 3 }, draw, { workers = 1 })
    assert.same(alone, ol.map({ 1, 2, 3 }, draw, { workers = 3 }))
    assert.not_equal(alone[1], alone[2])
  end)

  it("brings back tensors, results, shared tables and the script's own classes", function()
    local Point = {}
    Point.__index = Point
    local back = ol.map({ ol.schedule.inverse(1) }, function(schedule)
      local loop = { math.mininteger, 0.1, "a\0b", false }
      loop.again = loop
      return {
        loop = loop,
        view = ol.tensor({ { 1, 2 }, { 3, 4 } }, "float32"):transpose(),
        sparse = ol.sparse({ 2 }, { 1 }, { 5 }, { 2, 3 }),
        result = ol.minimize(ol.problems.rosenbrock()),
        point = setmetatable({}, Point),
        schedule = schedule,
      }
    end)[1]
    assert.same({ math.mininteger, 0.1, "a\0b", false }, { table.unpack(back.loop) })
    assert.equal(back.loop, back.loop.again)
    assert.same({ "float32", { { 1, 3 }, { 2, 4 } } }, { back.view:dtype(), back.view:totable() })
    assert.same({ { 0, 0, 0 }, { 5, 0, 0 } }, back.sparse:todense():totable())
    assert.all_near({ 1, 1 }, back.result.x, 1e-8)
    assert.matches("converged to a minimum.*point +minimum", tostring(back.result))
    assert.equal(Point, getmetatable(back.point))
    assert.equal(0.25, back.schedule(4))
  end)

  it("keeps workers on one thread after the script has used several, and nests", function()
    local threads, large = ol.threads(), ol.ones(1 << 20)
    finally(function()
      ol.threads(threads)
    end)
    ol.threads(2)
    assert.equal(1 << 21, (large + large):sum())
    local found = ol.map({ 1, 2 }, function(k)
      ol.threads(2)
      return {
        ol.threads(),
        ol.map({ k }, function(item)
          return (large * item):sum()
        end)[1],
      }
    end)
    assert.same({ { 1, 1 << 20 }, { 1, 1 << 21 } }, found)
  end)

  it("reports errors and deaths, and loses no other item", function()
    local outcome = support.run {
      "-e",
      [[
      io.write "once "
      local results, failures = ol.map({ 1, 2, 3, 4, 5, 6 }, function(k)
        if k == 2 then error "two" end
        if k == 3 then os.execute "kill -KILL $PPID" end
        if k == 4 then os.exit(7) end
        return k == 5 and function() end or k
      end, { workers = 2 })
      print(results[1], results[6], #failures, results[2].reason, results[3].reason)]],
    }
    assert.equal("once 1\t6\t4\terror\tdied\n", outcome.stdout)
    assert.matches(
      "4 of 6 runs failed.*item 2: [^\n]*:3: two.*signal 9.*exit code 7.*"
        .. "send back a value of type function",
      outcome.stderr
    )
  end)

  it("raises if every item fails, and on misuse", function()
    assert.error_matches(function()
      ol.map({ "why" }, error)
    end, "every run failed; item 1: .*why")
    assert.error_matches(function()
      ol.map({ 1 }, print, { worker = 2 })
    end, "did you mean 'workers'")
    assert.error_matches(function()
      ol.map({ a = 1 }, print)
    end, "must be a list")
  end)

  it("ends its workers on Ctrl-C", function()
    local outcome = support.run({
      "-e",
      [[
      local parent = io.open "/proc/self/stat":read "n"
      ol.map({ 1, 2 }, function(k)
        if k == 2 then os.execute("kill -INT " .. parent) end
        while true do end
      end, { workers = 2 })]],
    }, { timeout = 20 })
    assert.equal(130, outcome.code)
  end)
end)

describe("ol.rate", function()
  it("fits an exponent and a contraction factor", function()
    local t = ol.range(0, 40):astype "float64"
    local exponent, fit = ol.rate(t:slice(2, -1), 3 / t:slice(2, -1) ^ 1.5)
    assert.all_near({ -1.5, 3, 1 }, { exponent, fit.constant, fit.r_squared }, 1e-12)
    assert.near(0.8, ol.rate(t, 5 * 0.8 ^ t, "linear"), 1e-12)
  end)

  it("passes over iteration 0, exact zeros and what was not computed", function()
    assert.near(-1, ol.rate({ 0, 1, 2, 3, 4, 5 }, { 7, 1, 0.5, 0 / 0, 0.25, 0 }), 1e-12)
  end)

  it("refuses what has no rate", function()
    for pattern, arguments in pairs {
      ["ys%[2%] is %-1"] = { { 1, 2 }, { 1, -1 } },
      ["at least two points"] = { { 0.1, 0.1, 0.1 }, { 1, 2, 3 } },
      ["xs has 1 values"] = { { 1 }, { 1, 2 } },
      ["'power' or 'linear'"] = { { 1, 2 }, { 1, 2 }, "geometric" },
    } do
      assert.error_matches(function()
        ol.rate(table.unpack(arguments))
      end, pattern)
    end
  end)
end)
