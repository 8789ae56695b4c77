local ol = require "optlua"
require "optlua.busted"

local function linear_stream(sample)
  return ol.stochastic {
    sample = sample,
    loss = function(x, slope)
      return slope * x
    end,
  }
end

describe("ol.regret", function()
  local slopes = { 1, -2, 3, 1 }
  local stream = linear_stream(function(_, t)
    return slopes[t]
  end)
  local options = { method = "sgd", lr = 0.25, max_iter = 4, set = ol.sets.box(-1, 1) }

  it("takes each loss before its update, beside the best point of the set", function()
    -- The run plays 0, -1/4, 1/4 and -1/2, and loses 0, 1/2, 3/4 and -1/2.
    local r = ol.minimize(stream, 0, options)
    assert.all_near({ 3.75, { 1, -0.5, 3.25, 3.75 }, -1 }, { ol.regret(r) }, 1e-14)
    assert.all_near({ 0.75, { 0, 0.5, 1.25, 0.75 }, 0 }, { ol.regret(r, { comparator = 0 }) }, 0)
  end)

  it("takes the runs of an experiment", function()
    local e = ol.compare(stream, 0, { options }, { seeds = 2, workers = 2 })
    assert.near(3.75, ol.regret(e.runs[2]), 1e-14)
  end)

  it("finds the best point of a long run, also where a draw is an index", function()
    for _, is_index in ipairs { false, true } do
      local long = ol.stochastic {
        sample = function(_, t)
          return is_index and t % 4 + 1 or slopes[t % 4 + 1] + 0.5
        end,
        loss = function(x, drawn)
          return (x - (is_index and slopes[drawn] + 0.5 or drawn)) ^ 2
        end,
      }
      local r = ol.minimize(long, 0, { method = "sgd", lr = 1e-300, max_iter = 20000 })
      local regret, _, best = ol.regret(r)
      assert.all_near({ 1.25 ^ 2, 1.25 }, { regret / 20000, best }, 1e-10)
    end
  end)

  it("is infinite if there is no best point", function()
    local r = ol.minimize(stream, 0, { method = "sgd", max_iter = 4 })
    assert.equal(math.huge, (ol.regret(r)))
  end)

  it("sees the run's own draws, in batches too", function()
    local noisy = ol.stochastic {
      sample = function(rng)
        return rng:normal(2)
      end,
      loss = function(x, target)
        return ((x - target) ^ 2):sum()
      end,
    }
    -- With this step, x is the mean of the draws so far.
    local run =
      { method = "sgd", lr = ol.schedule.inverse(0.5), max_iter = 50, batch = 3, seed = 7 }
    local r = ol.minimize(noisy, { 0, 0 }, run)
    local draws, expected = ol.rng(7):normal { 150, 2 }, 0
    for t = 1, 50 do
      local batch = draws:slice(3 * t - 2, 3 * t)
      local played = t > 1 and draws:slice(1, 3 * t - 3):mean(1) or 0
      expected = expected + ((batch - played) ^ 2 - (batch - draws:mean(1)) ^ 2):sum() / 3
    end
    local regret, _, best = ol.regret(r)
    assert.all_near({ expected, draws:mean(1) }, { regret, best }, 1e-11)
  end)

  for name, extra in pairs { plain = {}, recorded = { record = 1 } } do
    it("follows a " .. name .. " run on a sampler with a state of its own", function()
      local at, buffer = 0, ol.zeros(1)
      local reader = ol.stochastic {
        sample = function()
          at = at + 1
          buffer[1] = slopes[(at - 1) % 5 + 1] or 7
          return buffer
        end,
        loss = function(x, slope)
          return slope[1] * x
        end,
      }
      for key, value in pairs(options) do
        extra[key] = value
      end
      for _ = 1, 2 do
        at = 0
        local r = ol.minimize(reader, 0, extra)
        assert.all_near({ 3.75, { 1, -0.5, 3.25, 3.75 }, -1 }, { ol.regret(r) }, 1e-14)
      end
    end)
  end

  it("takes an experiment's runs on a sampler with a state of its own", function()
    local at = 0
    local reader = linear_stream(function()
      at = at + 1
      return slopes[at] or 7
    end)
    for _, run in ipairs(ol.compare(reader, 0, { options }, { seeds = 2, workers = 2 }).runs) do
      assert.near(3.75, ol.regret(run), 1e-14)
    end
  end)

  it("takes a run from ol.map, unless its stream was made there", function()
    local runs = ol.map({ true, false }, function(is_shared)
      return ol.minimize(is_shared and stream or linear_stream(stream.sample), 0, options)
    end)
    assert.near(3.75, ol.regret(runs[1]), 1e-14)
    assert.error_matches(function()
      ol.regret(runs[2])
    end, "stayed in the worker")
  end)

  it("follows a run that uses up its stream", function()
    local left = { 1, 3, -2, 1 }
    local finite = linear_stream(function()
      return table.remove(left)
    end)
    local r = ol.minimize(finite, 0, options)
    assert.all_near({ 3.75, 0.75 * r.x }, { (ol.regret(r)), r.value }, 1e-14)
  end)

  it("refuses a run that it cannot follow", function()
    local own, large = ol.rng(1), ol.zeros(1 << 21)
    local forgetful = linear_stream(function()
      return own:normal(), large
    end)
    assert.error_matches(function()
      ol.regret(ol.minimize(forgetful, 0, options))
    end, "came out different")
    assert.error_matches(function()
      ol.regret(ol.minimize(ol.cos, 1))
    end, "needs the result of a stochastic method")
  end)
end)
