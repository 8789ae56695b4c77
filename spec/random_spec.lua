local ol = require "optlua"
require "optlua.busted"

describe("ol.rng", function()
  it("gives the stream of NumPy's Philox", function()
    -- Generator(Philox(key=7, counter=2**256 - 1)).random(5)
    local expected = {
      0.9007596233153624,
      0.7774632149675491,
      0.9645182340773455,
      0.10131183722513681,
      0.8720734548204873,
    }
    assert.same(expected, ol.rng(7):uniform(5):totable())
  end)

  it("tells apart seeds that are equal as floats", function()
    assert.not_equal(ol.rng(1 << 53):uniform(), ol.rng((1 << 53) + 1):uniform())
    assert.equal(ol.rng(4):uniform(), ol.rng(4.0):uniform())
  end)

  it("draws in bulk what it draws one by one, on any number of threads", function()
    local threads = ol.threads()
    finally(function()
      ol.threads(threads)
    end)
    ol.threads(3)
    local count = 50001
    for method, arguments in pairs { normal = {}, uniform = {}, integers = { -5, 1 << 62 } } do
      local bulk, single = ol.rng(3), ol.rng(3)
      assert.equal(bulk:normal(), single:normal())
      local with_shape = { table.unpack(arguments) }
      table.insert(with_shape, count)
      local drawn, differing = bulk[method](bulk, table.unpack(with_shape)), 0
      for i = 1, count do
        if drawn[i] ~= single[method](single, table.unpack(arguments)) then
          differing = differing + 1
        end
      end
      assert.equal(0, differing, method)
      assert.equal(single:uniform(), bulk:uniform())
    end
  end)

  it("has the normal distribution, tails included", function()
    local count = 2000000
    local z = ol.rng(1):normal(count)
    for _, edge in ipairs { -4, -3, -1.5, -0.2, 0, 0.1, 1, 2.5, 3.7 } do
      local p = (1 + ol.erf(edge / math.sqrt(2))) / 2
      assert.near(p, z:lt(edge):mean(), 4 * math.sqrt(p * (1 - p) / count))
    end
  end)

  it("draws integers with both ends, and without bias", function()
    local rng = ol.rng(2)
    local dice = rng:integers(1, 6, 60000)
    assert.same({ "int64", 1, 6 }, { dice:dtype(), dice:min(), dice:max() })
    for face = 1, 6 do
      assert.near(10000, dice:eq(face):sum(), 400)
    end
    -- Scaling a word to this range without rejection hits each multiple of 3 twice as often.
    local multiples = 0
    for _ = 1, 6000 do
      local offset = rng:integers(math.mininteger, (1 << 62) - 1) - math.mininteger
      multiples = multiples + (((offset >> 32) + (offset & 0xFFFFFFFF)) % 3 == 0 and 1 or 0)
    end
    assert.near(2000, multiples, 150)
    assert.equal("integer", math.type(rng:integers(math.mininteger, math.maxinteger)))
    assert.equal(5, rng:integers(5, 5))
  end)

  it("draws every permutation equally often", function()
    local rng, counts = ol.rng(5), {}
    for _ = 1, 6000 do
      local order = table.concat(rng:permutation(3):totable())
      counts[order] = (counts[order] or 0) + 1
    end
    for _, order in ipairs { "123", "132", "213", "231", "312", "321" } do
      assert.near(1000, counts[order], 120)
    end
    assert.same({ 0 }, rng:permutation(0):shape())
  end)

  it("takes shapes and types", function()
    local single = ol.rng(1):normal({ 2, 3 }, "float32")
    assert.same({ { 2, 3 }, "float32" }, { single:shape(), single:dtype() })
    assert.all_near(ol.rng(1):normal { 2, 3 }, single, 1e-6)
    assert.all_near(ol.rng(1):uniform(9), ol.rng(1):uniform(9, "float32"), 2 ^ -24)
  end)

  it("splits into streams that depend on the seed and the index alone", function()
    local used = ol.rng(1)
    used:normal(5)
    assert.equal(ol.rng(1):split(2):uniform(), used:split(2):uniform())
    assert.not_equal(used:split(2):uniform(), used:split(3):uniform())
    assert.not_equal(used:split(2):uniform(), ol.rng(2):split(2):uniform())
    assert.equal("rng (seed 1, 5 drawn)", tostring(used))
  end)

  it("names misuse", function()
    local rng = ol.rng(0)
    for message, misuse in pairs {
      ["seed must be an integer"] = { ol.rng, 0.5 },
      ["from 3 to 2 is empty"] = { rng.integers, rng, 3, 2 },
      ["must be an rng"] = { rng.normal, 3 },
      ["a shape is one list"] = { rng.uniform, rng, 2, 3 },
      ["rng:integers draws integers"] = { rng.normal, rng, 2, "int64" },
      ["negative"] = { rng.permutation, rng, -1 },
    } do
      local _, raised = pcall(function()
        misuse[1](table.unpack(misuse, 2))
      end)
      assert.matches("random_spec.lua:%d+: .*" .. message, raised)
    end
  end)
end)
