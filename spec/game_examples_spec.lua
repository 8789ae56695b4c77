local support = require "spec.support"
require "optlua.busted"

describe("the example", function()
  it("rock_paper_scissors shows a gap of 2 in pure strategies, and none in mixed ones", function()
    local text = support.example "rock_paper_scissors"
    assert.matches("pure: +max%-min %-1, min%-max %+1\n", text)
    assert.matches("mixed: max%-min [+-]0.000000, min%-max [+-]0.000000\n", text)
    assert.matches("converged.*x +{0.33333333, 0.33333333, 0.33333333}", text)
  end)

  it(
    "descent_ascent shows a cycle, a mean within its bound, and extragradient converging",
    function()
      local rows = support.rows_of(support.example "descent_ascent")
      assert.equal(5, #rows)
      for _, row in ipairs(rows) do
        local T, last, mean, _, extragradient = table.unpack(row)
        assert.is_true(last > 0.9 and mean <= 2 * 1 * 2 / math.sqrt(T))
        assert.is_true(T < 1000 or extragradient < 1e-8)
      end
    end
  )

  it("gan learns the quantiles of its data", function()
    local rows = support.rows_of(support.example "gan")
    local normal_quantiles = { -1.6449, -0.6745, 0, 0.6745, 1.6449 }
    for i, quantile in ipairs(normal_quantiles) do
      assert.near(1 + math.exp(quantile / 2), rows[i][3], 0.2)
    end
  end)

  it("adversarial_training beats plain training under attack", function()
    local text = support.example "adversarial_training"
    local function accuracies(name)
      local clean, attacked = text:match("\n" .. name .. " +(%S+) +(%S+)")
      return tonumber(clean), tonumber(attacked)
    end
    local plain, plain_attacked = accuracies "plain"
    local robust, robust_attacked = accuracies "adversarial"
    assert.is_true(plain > 0.95 and robust > 0.95)
    assert.is_true(plain_attacked < 0.6 and robust_attacked > 0.85)
  end)

  it("regret shows growth as the root of T, within AdaGrad's bound", function()
    local text = support.example "regret"
    assert.near(0.5, tonumber(text:match "T%^(%d%.%d+)"), 0.08)
    for _, row in ipairs(support.rows_of(text)) do
      assert.is_true(row[2] <= 50 * 2 * math.sqrt(2 * row[1]))
    end
  end)

  it("adam_fails shows Adam at the wrong end, and AMSGrad at the right one", function()
    local ends = {}
    for x in support.example("adam_fails"):gmatch "x = +([%d.-]+)" do
      ends[#ends + 1] = tonumber(x)
    end
    assert.same({ 1, -0.9953, 1, -0.994 }, ends)
  end)
end)
