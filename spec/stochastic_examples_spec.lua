local support = require "spec.support"

local output_of = support.example

describe("the example", function()
  it("variance_reduction shows SGD's floor, and the others below it", function()
    local text = output_of "variance_reduction"
    local function last_gap(label)
      return tonumber(text:match("\n" .. label .. "[^\n]-(%S+) +%S+\n"))
    end
    assert.is_true(last_gap "SGD, constant" > 1e-6)
    assert.is_true(last_gap "SVRG" < 1e-10)
    assert.is_true(last_gap "SARAH" < 1e-10)
  end)

  it("lasso_path finds the features that made its data", function()
    assert.matches(" 2   3 10\n.* 3   27\n.* 4   41\n", output_of "lasso_path")
  end)

  it("network learns its spirals", function()
    assert.is_true(tonumber(output_of("network"):match "([%d.]+)%%\ntrained") > 90)
  end)

  it("network learns MNIST's digits #long", function()
    local images = support.data "mnist/t10k-images-idx3-ubyte.gz"
    local text = output_of("network", images, support.data "mnist/t10k-labels-idx1-ubyte.gz")
    assert.is_true(tonumber(text:match "([%d.]+)%%\ntrained") > 90)
  end)

  it("own_method converges", function()
    assert.is_true(tonumber(output_of("own_method"):match "loopless_svrg +(%S+)") < 1e-10)
  end)

  it("rates measures exponents in 1/eps that are near their bounds'", function()
    local rows = 0
    for measured, bound in output_of("rates"):gmatch "\n  %u+ [^\n]-(%d%.%d%d) %((%d%.%d%d)%)" do
      assert.near(tonumber(bound), tonumber(measured), 0.2 + 0.2 * tonumber(bound))
      rows = rows + 1
    end
    assert.equal(12, rows)
  end)
end)
