local ol = require "optlua"
require "optlua.busted"

local function same(expected, t)
  assert.same(expected, ol.totable(t))
end

local function refuses(pattern, action)
  local ok, message = pcall(action)
  assert.is_false(ok)
  assert.matches("^spec/tensor_spec.lua:%d+: ", message)
  assert.matches(pattern, message)
end

local function matrix()
  return ol.tensor { { 1, 2, 3 }, { 4, 5, 6 } }
end

describe("making tensors", function()
  it("refuses a shape with named fields", function()
    refuses("a shape is a list", function()
      ol.zeros { rows = 2 }
    end)
  end)

  it("refuses an empty shape with endless rows", function()
    refuses("its other lengths are too large", function()
      ol.zeros { 1 << 40, 0 }
    end)
  end)

  it("keeps a type when a number is joined on", function()
    assert.equal("float32", ol.concat({ ol.ones(1, "float32"), 0.1 }):dtype())
    same({ 1, math.maxinteger }, ol.concat { ol.range(1, 1), math.maxinteger })
    same({ 1, 0.5 }, ol.concat { ol.range(1, 1), 0.5 })
  end)

  it("gives the asked shape, type and values", function()
    same({ { 0, 0 } }, ol.zeros { 1, 2 })
    same({ 1, 1 }, ol.ones(2, "int64"))
    same({ 7.5, 7.5 }, ol.full(2, 7.5))
    same({ { 1, 0 }, { 0, 1 } }, ol.eye(2))
    same({ 1, 1.5, 2 }, ol.linspace(1, 2, 3))
    same({ 4 }, ol.linspace(4, 9, 1))
    same({ 2, 3, 4 }, ol.range(2, 4))
    same({ 5, 3, 1 }, ol.range(5, 0, -2))
    same({}, ol.range(1, 0))
    same({ { 1, 2 }, { 3, 4 } }, ol.tensor { ol.tensor { 1, 2 }, { 3, 4 } })
    assert.equal(0.3, ol.linspace(0.1, 0.3, 7)[7])
    assert.equal("float32", ol.zeros(1, "float32"):dtype())
    assert.same({ { 2, 3 }, 6, 2 }, { matrix():shape(), matrix():size(), #matrix() })
  end)

  it("keeps int64 exact past 2^53", function()
    local big = (1 << 53) + 1
    local t = ol.tensor({ big, 1 }, "int64")
    assert.same({ big, big + 1, big + 2, big }, { t[1], t:sum(), (t + 2)[1], t:max() })
  end)

  it("refuses what is not a tensor", function()
    local loop = {}
    loop[1] = loop
    for pattern, action in pairs {
      ["must be an integer, got 2.5"] = function()
        ol.zeros(5 / 2)
      end,
      ["negative"] = function()
        ol.zeros { 2, -1 }
      end,
      ["not enough memory"] = function()
        ol.zeros { 1e9, 1e9 }
      end,
      ["cannot allocate"] = function()
        ol.ones(1e15)
      end,
      ["ragged"] = function()
        ol.tensor { { 1, 2 }, { 3 } }
      end,
      ["one entry is a string"] = function()
        ol.tensor { 1, "2" }
      end,
      ["named fields"] = function()
        ol.tensor { a = 1 }
      end,
      ["nested deeper"] = function()
        ol.tensor(loop)
      end,
      ["did you mean 'float32'"] = function()
        ol.zeros(1, "flaot32")
      end,
      ["one list"] = function()
        ol.zeros(2, 3)
      end,
    } do
      refuses(pattern, action)
    end
  end)
end)

describe("indexing", function()
  it("takes whole numbers from 1", function()
    local t = ol.tensor { 5, 6, 7 }
    assert.equal(6, t[4 / 2])
    refuses("must be an integer, got 1.9", function()
      return t[1.9]
    end)
    refuses("start at 1", function()
      return t[0]
    end)
    refuses("index 4 is out of range for shape {3}", function()
      return t[4]
    end)
    refuses("out of range", function()
      t[4] = 1
    end)
    local seen = {}
    for i, value in ipairs(t) do
      seen[i] = value
    end
    assert.same({ 5, 6, 7 }, seen)
  end)

  it("slices as string.sub does", function()
    local t = ol.range(1, 5)
    for first = -7, 7 do
      for last = -7, 7 do
        if first ~= 0 then
          assert.equal(("12345"):sub(first, last), table.concat(t:slice(first, last):totable()))
        end
      end
    end
    same({ { 2, 3 }, { 5, 6 } }, matrix():slice(2, -1, 2))
  end)

  it("writes through views", function()
    local m = matrix()
    m[1][1] = 10
    m:column(2):set { 20, 50 }
    m:transpose()[3]:fill(0)
    m:reshape(6)[4] = 40
    same({ { 10, 20, 0 }, { 40, 50, 0 } }, m)
    m[2] = { 7, 8, 9 }
    same({ 7, 8, 9 }, m[2])
  end)

  it("sets from an overlapping source as if it were copied first", function()
    local t = ol.tensor { 1, 2, 3, 4 }
    t:slice(2, 4):set(t:slice(1, 3))
    same({ 1, 1, 2, 3 }, t)
    local m = ol.tensor { { 1, 2 }, { 3, 4 } }
    same({ { 1, 3 }, { 2, 4 } }, m:set(m:transpose()))
  end)

  it("leaves a tensor whole when a write is refused", function()
    local t = ol.tensor({ 1, 2 }, "int64")
    refuses("does not fit in int64", function()
      t:set(ol.tensor { 5, math.huge })
    end)
    refuses("shape {3} does not fit", function()
      t:set { 1, 2, 3 }
    end)
    same({ 1, 2 }, t)
  end)

  it("returns results that share nothing with the operands", function()
    local t = ol.tensor { 1, 2 }
    for _, result in ipairs {
      t:copy(),
      t ^ 1,
      t:astype "float64",
      ol.concat { t },
      ol.stop_gradient(t),
      ol.tensor(t),
    } do
      result[1] = 9
    end
    same({ 1, 2 }, t)
  end)

  it("takes, joins and reshapes", function()
    same({ { 3, 1 }, { 6, 4 } }, matrix():take({ 3, 1 }, 2))
    same({ { 4, 5, 6 }, { 4, 5, 6 } }, matrix():take { 2, 2 })
    same({ { 1, 2, 3, 1 }, { 4, 5, 6, 4 } }, ol.concat({ matrix(), matrix():slice(1, 1, 2) }, 2))
    same({ { 1, 2 }, { 3, 4 } }, ol.stack { { 1, 2 }, ol.tensor { 3, 4 } })
    same({ 1, 4, 2, 5, 3, 6 }, matrix():transpose():reshape(-1))
    same({ 1, 5 }, matrix():diag())
    same({ { 1, 0 }, { 0, 2 } }, ol.diag { 1, 2 })
    same({ { 0, 1 }, { 1, 0 } }, ol.one_hot({ 2, 1 }, 2))
    same({ 1, -1 }, ol.astype({ 1.9, -1.9 }, "int64"))
    refuses("not an integer from 1 to 2", function()
      matrix():take { 3 }
    end)
    refuses("not an integer from 1 to 2", function()
      ol.one_hot({ 0 }, 2)
    end)
    refuses("do not fit shape {4}", function()
      matrix():reshape(4)
    end)
    refuses("entry 2 has shape", function()
      ol.stack { { 1 }, { 1, 2 } }
    end)
  end)
end)

describe("arithmetic", function()
  it("chooses by a boolean", function()
    assert.same({ 1, 2 }, { ol.where(true, 1, 2), ol.where(false, 1, 2) })
  end)

  it("broadcasts", function()
    same({ { 11, 22, 33 }, { 14, 25, 36 } }, matrix() + { 10, 20, 30 })
    same({ { 1, 2, 3 }, { 8, 10, 12 } }, matrix() * { { 1 }, { 2 } })
    same({ 2, 4, 8 }, 2 ^ ol.tensor { 1, 2, 3 })
    same({ 2, -2 }, ol.tensor { -1, 1 } % { 3, -3 })
    refuses("shapes {2, 3} and {2} do not broadcast", function()
      return matrix() + { 1, 2 }
    end)
    refuses("arithmetic .* on a nil value", function()
      return matrix() + nil
    end)
    refuses("ol.lt", function()
      return matrix() < 1
    end)
  end)

  it("widens for tensors, and never for a number", function()
    local single, whole = ol.ones(2, "float32"), ol.range(1, 2)
    for expected, results in pairs {
      float32 = {
        single * 0.1,
        1 / single,
        single ^ 0.3,
        single:exp(),
        ol.where(single, 1, 2),
        single:softmax(),
      },
      float64 = { single + ol.ones(2), whole / 2, whole * 0.5, whole:sqrt(), single + whole },
      int64 = { whole + 1, whole * whole, -whole, whole:cumsum(), whole:maximum(2) },
    } do
      for _, result in ipairs(results) do
        assert.equal(expected, result:dtype())
      end
    end
  end)

  it("agrees with Lua's math at every length, in both float types", function()
    local plain = {
      log1p = function(v)
        return math.log(1 + v)
      end,
      expm1 = function(v)
        return math.exp(v) - 1
      end,
      sinh = function(v)
        return (math.exp(v) - math.exp(-v)) / 2
      end,
      cosh = function(v)
        return (math.exp(v) + math.exp(-v)) / 2
      end,
      tanh = function(v)
        return 1 - 2 / (math.exp(2 * v) + 1)
      end,
      sigmoid = function(v)
        return 1 / (1 + math.exp(-v))
      end,
      softplus = function(v)
        return math.log(1 + math.exp(v))
      end,
    }
    for name in ("exp log sqrt abs floor sin cos tan asin acos atan"):gmatch "%S+" do
      plain[name] = math[name]
    end
    for name, f in pairs(plain) do
      for _, length in ipairs { 1, 7, 16, 37 } do
        local t, expected = ol.linspace(0.05, 0.95, length), {}
        for i, value in ipairs(t) do
          expected[i] = f(value)
        end
        assert.all_near(expected, t[name](t), 1e-14, name)
        assert.all_near(expected, ol[name](t:astype "float32"), 1e-5, name)
        assert.near(expected[1], ol[name](t[1]), 1e-14)
      end
    end
    assert.near(0.8427007929497149, ol.erf(1), 1e-15)
  end)

  it("compares and selects", function()
    local t = ol.tensor { -1, 0, 2 }
    same(
      { { 1, 0, 0 }, { 1, 1, 0 }, { 0, 0, 1 }, { 0, 1, 1 }, { 0, 1, 0 } },
      ol.stack { t:lt(0), t:le(0), t:gt(0), t:ge(0), t:eq(0) }
    )
    same(
      { { -1, 0, 1 }, { 0, 0, 2 }, { -0.5, 0, 1 }, { -1, 0, 1 }, { 7, 8, 7 } },
      ol.stack { t:sign(), t:relu(), t:clamp(-0.5, 1), t:clamp(nil, 1), t:where(7, 8) }
    )
    assert.is_true(ol.isnan(ol.maximum(0 / 0, 1)) and ol.isnan(ol.minimum(1, 0 / 0)))
    assert.is_true(ol.allclose({ 1, math.huge }, { 1 + 1e-7, math.huge }))
    assert.is_false(ol.allclose({ 1 }, { 1 + 1e-7 }, { rtol = 1e-9, atol = 0 }))
    assert.is_false(ol.allclose({ 1 }, { math.huge }) or ol.allclose({ 0 / 0 }, { 0 / 0 }))
    assert.is_true(ol.equal(t, { -1, 0, 2 }))
    assert.is_false(ol.equal(t, { -1, 0 }))
  end)
end)

describe("reductions", function()
  it("take the logarithm of an empty sum", function()
    assert.equal(-math.huge, ol.logsumexp(ol.zeros(0)))
    same({}, ol.softmax(ol.zeros(0)))
  end)

  it("give lgamma and its derivatives the values that the zeta function does", function()
    local euler, zeta3, pi = 0.5772156649015329, 1.2020569031595943, math.pi
    local digamma = ol.grad(ol.lgamma)
    local trigamma = ol.grad(digamma)
    assert.near(math.log(120), ol.lgamma(6), 1e-14)
    assert.near(-euler, digamma(1), 1e-15)
    assert.near(-euler - 2 * math.log(2), digamma(0.5), 1e-15)
    assert.near(2 - euler - 2 * math.log(2), digamma(-0.5), 1e-14)
    assert.near(math.log(1e9) - 0.5e-9, digamma(1e9), 1e-14)
    assert.near(pi ^ 2 / 6, trigamma(1), 1e-15)
    assert.near(pi ^ 2 / 2 + 4 + 4 / 9, trigamma(-1.5), 1e-14)
    assert.near(-2 * zeta3, ol.grad(trigamma)(1), 1e-15)
    assert.near(pi ^ 4 + 96, ol.grad(ol.grad(trigamma))(-0.5), 1e-12)
    assert.near(digamma(0.75) + 4, digamma(-0.25), 1e-14)
    assert.is_true(digamma(-2) ~= digamma(-2))
  end)

  it("point from max of two values to maximum", function()
    refuses("use ol.maximum", function()
      ol.max(1, 2)
    end)
  end)

  it("give a number, or drop or keep a dimension", function()
    local m = matrix()
    assert.same(
      { 21, 3.5, 6, 1, 720, 6, 1 },
      { m:sum(), m:mean(), m:max(), m:min(), m:prod(), m:argmax(), m:argmin() }
    )
    same({ 5, 7, 9 }, m:sum(1))
    same({ 2, 5 }, m:mean(-1))
    same({ { 3 }, { 6 } }, m:max { dim = 2, keepdims = true })
    same({ 6, 120 }, m:prod(2))
    same({ 2, 2, 2 }, m:argmax(1))
    same({ { 1, 3, 6 }, { 4, 9, 15 } }, m:cumsum(2))
    assert.same(
      { 5, 7, 4 },
      { ol.norm { 3, -4 }, ol.norm({ 3, -4 }, { p = 1 }), ol.norm({ 3, -4 }, { p = math.huge }) }
    )
    assert.all_near({ 0.25, 0.75 }, ol.softmax { 1000, 1000 + math.log(3) }, 1e-12)
    assert.same({ 0, 1 }, { ol.zeros(0):sum(), ol.zeros(0):prod() })
    assert.equal(2, ol.argmax { 1, 0 / 0, 5 })
    refuses("no elements", function()
      ol.zeros(0):max()
    end)
    refuses("dim 3 is out of range", function()
      m:sum(3)
    end)
    refuses("did you mean 'keepdims'", function()
      m:sum { keepdim = true }
    end)
    refuses("in a table", function()
      m:norm(1)
    end)
  end)

  it("sort as table.sort does", function()
    local t = (ol.rng(1):normal(3000) * 50):floor()
    local expected = t:totable()
    table.sort(expected)
    same(expected, t:sort())
    same({ { 1, 2 }, { 3, 4 } }, ol.sort({ { 3, 2 }, { 1, 4 } }, 1))
  end)

  it("sum accurately, with the same bits on any number of threads", function()
    local t, threads = ol.full(3000001, 0.1), ol.threads()
    local total = t:sum()
    assert.near(300000.1, total, 1e-8)
    assert.near(300000.1, t:astype("float32"):sum(), 1)
    ol.threads(1)
    local alone = t:sum()
    ol.threads(threads)
    assert.equal(total, alone)
  end)
end)

describe("products", function()
  it("follow NumPy's @", function()
    local m = matrix()
    assert.equal(32, m[1]:dot(m[2]))
    same({ 14, 32 }, m:dot { 1, 2, 3 })
    same({ 9, 12, 15 }, ol.dot({ 1, 2 }, m))
    same({ { 14, 32 }, { 32, 77 } }, m:dot(m:transpose()))
    same({ { 14, 32 }, { 28, 64 } }, ol.stack({ m, 2 * m }):dot { 1, 2, 3 })
    same({ { 14, 32 }, { 32, 77 } }, m:astype("int64"):dot(m:astype("int64"):transpose()))
    same({ { 3, 4 }, { 6, 8 } }, ol.outer({ 1, 2 }, { 3, 4 }))
    assert.equal(6, m:trace())
    refuses("shapes {2, 3} and {2, 3} do not fit", function()
      m:dot(m)
    end)
  end)

  it("multiply stacks of matrices one by one, broadcasting the stacks", function()
    local rng = ol.rng(4)
    for _, dtype in ipairs { "float64", "float32", "int64" } do
      for _, sizes in ipairs { { 2, 3, 4 }, { 1, 5, 1 }, { 3, 1, 2 }, { 40, 3, 40 } } do
        local m, k, n = table.unpack(sizes)
        local a = rng:integers(-9, 9, { 3, 1, k, m }):astype(dtype):transpose(3, 4)
        local b = rng:integers(-9, 9, { 5, k, n }):astype(dtype)
        local product, tall = a:dot(b), a:dot(b[2])
        assert.same({ 3, 5, m, n }, product:shape())
        for i = 1, 3 do
          for j = 1, 5 do
            local terms = a[i][1]:reshape { m, k, 1 } * b[j]
            assert.same(terms:sum(2):totable(), product[i][j]:totable())
          end
          assert.same(product[i][2]:totable(), tall[i][1]:totable())
        end
      end
    end
    assert.same({ 0, 2, 4 }, ol.ones({ 0, 2, 3 }):dot(ol.ones { 3, 4 }):shape())
    assert.same({ { { 0 } }, { { 0 } } }, ol.ones({ 2, 1, 0 }):dot(ol.ones { 2, 0, 1 }):totable())
  end)

  it("factorize", function()
    local a = { { 4, 2 }, { 2, 4 } }
    local values, vectors = ol.linalg.eigh(a)
    assert.all_near({ 2, 6 }, values, 1e-14)
    assert.all_near(vectors * values, ol.dot(a, vectors), 1e-14)
    assert.all_near({ 2, 6 }, ol.linalg.eigvalsh(a), 1e-14)
    assert.all_near({ 1, 2 }, ol.linalg.solve(a, { 8, 10 }), 1e-14)
    assert.all_near({ { 1 / 3, -1 / 6 }, { -1 / 6, 1 / 3 } }, ol.linalg.inv(a), 1e-15)
    assert.all_near({ { 2, 0 }, { 1, math.sqrt(3) } }, ol.linalg.cholesky(a), 1e-15)
    assert.near(math.log(12), ol.linalg.logdet(a), 1e-14)
    refuses("singular", function()
      ol.linalg.inv { { 1, 1 }, { 1, 1 } }
    end)
    refuses("square", function()
      ol.linalg.inv(matrix())
    end)
    for name in ("eigh eigvalsh solve inv cholesky logdet"):gmatch "%S+" do
      refuses("NaN", function()
        ol.linalg[name]({ { 0 / 0, 1 }, { 1, 2 } }, { 1, 1 })
      end)
    end
  end)
end)

describe("a tensor", function()
  it("prints in columns, and leaves out the middle of a long one", function()
    assert.equal(
      "tensor{{  1, 2.5},\n       { -3,  40}}",
      tostring(ol.tensor { { 1, 2.5 }, { -3, 40 } })
    )
    assert.equal(
      "tensor{1, 2, 3, ..., 998, 999, 1000} of shape {1000} as int64",
      tostring(ol.range(1, 1000))
    )
  end)
end)
