-- Seeded random expressions, replayed and evaluated eagerly.
local ol = require "optlua"
require "optlua.busted"

-- Each keeps values of order 1, and is smooth, so that differences can check its derivative.
local of_scalars = {
  function(a, b)
    return a + b
  end,
  function(a, b)
    return a - b
  end,
  function(a, b)
    return a * b / 2
  end,
  function(a, b)
    return a / (1 + b * b)
  end,
  function(a, _, c)
    return c - a
  end,
  function(a, _, c)
    return -(c * a)
  end,
  function(a)
    return ol.tanh(a) ^ 2
  end,
  function(a)
    return ol.sin(a)
  end,
  function(a, b)
    return ol.softplus(a - b)
  end,
  function(a, b)
    return ol.sqrt(a * a + b * b + 1) - 1
  end,
  function(a, b, c)
    return (a + b - c * a + b - a - c + b) / 4
  end,
}

local of_tensors = {
  function(a)
    return a - a:mean()
  end,
  function(a, b)
    return a * ol.tanh(a:dot(b) / #a)
  end,
  function(a)
    return ol.concat { a:slice(2, -1), a:slice(1, 1) }
  end,
  function(a, b)
    return a:reshape({ -1, 3 }):transpose():reshape(-1) - b
  end,
  function(a, b)
    return (a:reshape { -1, 3 } * b:slice(1, 3)):reshape(-1) / 2
  end,
  function(a)
    return (a:reshape { 3, -1 } - a:reshape({ 3, -1 }):mean(1)):reshape(-1)
  end,
  function(a, b)
    return a:reshape({ -1, 3 }):dot(b:slice(1, 3):outer(b:slice(-3, -1)):tanh()):reshape(-1) / 3
  end,
  function(a, b)
    return a:cumsum() / #a + b[2]
  end,
  function(a)
    return a:softmax()
  end,
  table.unpack(of_scalars),
}

---A function that applies `count` random operations to `leaves(x)` and to their results.
local function random_function(rng, operations, count, leaves, reach)
  local steps = {}
  for i = 1, count do
    steps[i] = {
      operations[rng:integers(1, #operations)],
      rng:integers(0, reach),
      rng:integers(0, reach),
      rng:normal(),
    }
  end
  return function(x)
    local values, total = leaves(x), 0
    for i, step in ipairs(steps) do
      local a, b = values[#values - step[2] % #values], values[#values - step[3] % #values]
      values[#values + 1] = step[1](a, b, step[4])
      if i % 3 == 0 or i == count then
        total = total + step[4] * ol.mean(values[#values])
      end
    end
    return total
  end
end

local function check(f, rng, size, dtype, seed)
  local both = ol.value_and_grad(f)
  for _ = 1, 2 do -- the second point is replayed
    local x, v = rng:normal(size, dtype), rng:normal(size)
    local value, gradient = both(x)
    assert.equal(f(x), value, "seed " .. seed)
    if dtype == "float64" then
      local step = 1e-6
      local ahead, behind = x + step * v, x - step * v
      local slope, product = gradient:dot(v), ol.hvp(f, x, v)
      assert.near(
        (f(ahead) - f(behind)) / (2 * step),
        slope,
        1e-6 * (1 + math.abs(slope) + math.abs(value))
      )
      local change = (select(2, both(ahead)) - select(2, both(behind))) / (2 * step)
      assert.all_near(
        change,
        product,
        1e-6 * (1 + product:norm() + gradient:norm()),
        "seed " .. seed
      )
    end
  end
end

describe(
  "on " .. ol.instruction_set .. ", replay gives the bits of eager evaluation for",
  function()
    it("tensor expressions", function()
      local sizes = { 3, 9, 24, 99, 1026, 2100 }
      for seed = 1, 60 do
        local rng, size = ol.rng(seed), sizes[seed % #sizes + 1]
        local dtype = seed % 5 == 0 and "float32" or "float64"
        local data = rng:normal(size, dtype)
        local f = random_function(rng, of_tensors, rng:integers(1, 40), function(x)
          return { data, x, x * data }
        end, 20)
        check(f, rng, size, dtype, seed)
      end
    end)

    it("expressions large enough for threads", function()
      local rng, size = ol.rng(0), 90003
      check(
        random_function(rng, of_tensors, 20, function(x)
          return { x }
        end, 3),
        rng,
        size,
        "float64",
        0
      )
    end)

    it("more live values than a sweep has registers", function()
      local function f(x)
        local terms, total = {}, 0
        for k = 1, 40 do
          terms[k] = (k * x):sin()
        end
        for k = 40, 1, -1 do
          total = terms[k] + 0.5 * total
        end
        return total:mean()
      end
      check(f, ol.rng(1), 1500, "float64", 1)
    end)

    it("writes and reads of elements, rows and columns", function()
      local places = {
        function(m, i)
          return m[i]
        end,
        function(m, i)
          return m:column(i % 3 + 1):slice(i, i + 2)
        end,
        function(m, i)
          return m:reshape(-1):slice(i + 1, i + 3)
        end,
      }
      for seed = 1, 20 do
        local rng = ol.rng(seed)
        local rows = seed % 2 == 0 and 5 or 14
        local steps = rng:integers(1, rows - 2, { 30, 4 }):totable()
        local function f(x)
          local m = ol.ones { rows, 3 }
          for _, step in ipairs(steps) do
            local to, from =
              places[step[1] % 3 + 1](m, step[2]), places[step[3] % 3 + 1](m, step[4])
            if step[1] % 2 == 0 then
              to:set((from * x):sin())
            else
              to[2] = from[1] * x[3] / 2 + from:mean() / 2
            end
          end
          return (m * m):mean()
        end
        check(f, rng, 3, "float64", seed)
      end
    end)

    it("scalar loops", function()
      for seed = 1, 40 do
        local rng = ol.rng(seed)
        local size = rng:integers(1, 30)
        check(
          random_function(rng, of_scalars, rng:integers(1, 200), ol.totable, 40),
          rng,
          size,
          "float64",
          seed
        )
      end
    end)
  end
)
