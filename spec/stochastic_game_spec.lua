local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

-- The mean payoff has its equilibrium at (0.8, 0.4).
local game = ol.game {
  value = function(x, y, noise)
    return (x - 1 - noise) ^ 2 + x * y - y ^ 2
  end,
  sample = function(rng)
    return rng:normal()
  end,
  expected = function(x, y)
    return (x - 1) ^ 2 + 1 + x * y - y ^ 2
  end,
}

describe("a stochastic game", function()
  for _, method in ipairs { "gda", "extragradient", "optimistic", "mirror_prox" } do
    it("is solved on average by " .. method .. " without lr", function()
      local r = ol.minimax(game, 3, 3, { method = method, max_iter = 5000, output = "average" })
      assert.all_near({ 0.8, 0.4 }, { r.x, r.y }, 0.06)
      assert.same({ "budget", game.expected(r.x, r.y) }, { r.status, r.value })
      assert.near(1.25 * ((r.x - 0.8) ^ 2 + (r.y - 0.4) ^ 2), r:gap(), 1e-12)
    end)

    it("resumes " .. method .. " bit for bit", function()
      local path = support.temp_path ".npz"
      local function run(steps, checkpoint)
        local options = { method = method, lr = 0.1, seed = 3, max_iter = steps }
        options.checkpoint = checkpoint
        local r = ol.minimax(game, 3, 3, options)
        return { r.x, r.y }
      end
      run(7, path)
      assert.same(run(20), run(20, path))
    end)
  end

  it("brings the default's last iterate near the solution of a bilinear game", function()
    local r = ol.minimax(function(x, y, noise)
      return (x - 1 + noise) * (y + 2)
    end, 0, 0, { sample = game.sample, max_iter = 10000 })
    assert.all_near({ 1, -2 }, { r.x, r.y }, 0.2)
  end)

  it("draws once a step, and passes on all of the values", function()
    local r = ol.minimax(
      function(x, y, t, scale)
        return scale[1] * t * x * y
      end,
      1,
      2,
      {
        sample = function(_, t)
          return t, ol.tensor { 0.5 }
        end,
        lr = 1,
        max_iter = 2,
      }
    )
    -- The first step ends at (-0.25, 2). The second looks ahead to (-2.25, 1.75).
    assert.same({ -2, -0.25 }, { r.x, r.y })
    assert.matches("fixed sample", r.message)
  end)

  it("takes the gap on the sample that the value comes from", function()
    local r = ol.minimax(
      function(x, y, shift)
        return (x - shift) ^ 2 - y ^ 2
      end,
      3,
      2,
      {
        sample = function(_, t)
          return t % 2
        end,
        max_iter = 0,
      }
    )
    assert.all_near({ 2.5 ^ 2 + 4, 0.25 - 4, 2.5 ^ 2 + 0.25 }, { r:gap() }, 1e-10)
  end)

  it("draws for each of y's further steps, and for each of a batch", function()
    local rng = ol.rng(5)
    local draws = rng:normal(6)
    local r = ol.minimax(function(x, y, noise)
      return noise * (x + y)
    end, 0, 0, { sample = game.sample, y_steps = 3, batch = 2, lr = 1, max_iter = 1, seed = 5 })
    assert.all_near({ -draws:slice(1, 2):mean(), draws:sum() / 2 }, { r.x, r.y }, 1e-15)
    assert.equal(6, r.evals.samples)
  end)

  it("ends at a finite point if a draw gives NaN", function()
    local r = ol.minimax(game, 0, 0, {
      lr = 0.1,
      sample = function(_, t)
        return t == 5 and 0 / 0 or 0.5
      end,
    })
    assert.same({ "nonfinite", 4, true }, { r.status, r.iterations, r.x == r.x })
  end)
end)
