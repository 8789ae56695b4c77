local support = require "spec.support"

local output_of, rows_of = support.example, support.rows_of

describe("the example", function()
  it("saddles shows gradient descent ending at a saddle, and the default at a minimum", function()
    assert.matches(
      "origin:%s+saddle.*descent.*converged to a saddle.*default.*converged to a minimum",
      output_of "saddles"
    )
  end)

  it("curve_fit recovers its own parameters within three standard errors", function()
    local text = output_of "curve_fit"
    for i, truth in ipairs { 2, 0.3, 1.5, 0.5 } do
      local value, stderr = text:match("b" .. i .. " = +(%S+) %+%- (%S+)")
      assert.near(truth, tonumber(value), 3 * tonumber(stderr))
      assert.is_true(tonumber(stderr) < 0.02)
    end
  end)

  it("epidemic recovers its own parameters, and fits a file as SciPy and JAX do", function()
    local made_up = output_of "epidemic"
    for name, truth in pairs { contact = 0.4, recovery = 0.1, first = 2 } do
      local value, stderr = made_up:match("\n" .. name .. " += (%S+) %+%- (%S+)")
      assert.near(truth, tonumber(value), 3 * tonumber(stderr))
    end
    local counts = ("Infected 2 7 20 55 110 150 140 105 70 50 30 20 10 8"):gsub(" ", "\n")
    local picture = support.temp_path ".svg"
    local text = output_of("epidemic", support.temp_file(counts, ".csv"), "500", picture)
    assert.matches("contact  = 1.784414 +- 0.061552", text, 1, true)
    assert.matches("recovery = 0.595823 +- 0.018287", text, 1, true)
    assert.matches("</svg>", support.read(picture))
  end)

  it("curve_fit reaches a NIST file's certified values from both starts", function()
    local text = output_of("curve_fit", support.data "nist/MGH10.dat")
    assert.matches("1[01]%.%d certified digits.*1[01]%.%d certified digits", text)
  end)

  it("curve_fit names a file that is not NIST's", function()
    local run = support.run { "examples/curve_fit.lua", support.temp_file("1,2\n", ".csv") }
    assert.matches("%.csv: not a NIST regression file", run.stderr)
  end)

  it("saddle_free_newton shows Newton drawn in, two methods crawling, and one leaving", function()
    local text = output_of "saddle_free_newton"
    local function iterations(name, kind)
      return tonumber(text:match("\n" .. name .. " +(%d+) +%S+ +" .. kind))
    end
    local fast = iterations("saddle%-free Newton", "minimum")
    assert.is_true(iterations("Newton", "saddle") < 5 and fast < 20)
    assert.is_true(iterations("gradient descent", "minimum") > 30 * fast)
    assert.is_true(iterations("damped Newton", "minimum") > 30 * fast)
  end)

  it("octopus shows exponential against linear growth", function()
    local rows = rows_of(output_of "octopus")
    for i = 4, 6 do
      assert.near(3.41, rows[i][2] / rows[i - 1][2], 0.1)
    end
    for i = 7, 9 do
      assert.equal("stuck", rows[i][2])
      assert.near(32, rows[i][3] / rows[i][1], 6)
    end
  end)

  it("tensor_decomposition recovers the components with noise, and not without", function()
    local plain, noisy = output_of("tensor_decomposition"):match "error (%S+).*error (%S+)"
    assert.is_true(tonumber(plain) > 0.1 and tonumber(noisy) < 1e-3)
  end)

  it("third_order leaves the saddle that holds cubic", function()
    assert.matches(
      "cubic +ends at a saddle.*third_order +ends at a minimum, of value %-0.10546875",
      output_of "third_order"
    )
  end)

  it("convex_until_guilty needs less than half the gradients of gradient descent", function()
    local plain, accelerated = 0, 0
    for _, row in ipairs(rows_of(output_of "convex_until_guilty")) do
      plain, accelerated = plain + row[2], accelerated + row[3]
    end
    assert.is_true(accelerated > 0 and accelerated < plain / 2)
  end)
end)
