local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

---The message that `assertion(...)` fails with.
local function failure(assertion, ...)
  local ok, message = pcall(assertion, ...)
  assert(not ok, "the assertion held")
  return tostring(message)
end

local function all_near(...)
  assert.all_near(...)
end

describe("assert.all_near", function()
  it("takes numbers, tensors and nested tables, up to the tolerance itself", function()
    assert.all_near(1, 1.5, 0.5)
    assert.all_near({ { 1, 2 } }, ol.tensor { { 1, 2.25 } }, 0.25)
    assert.all_near({ W = ol.tensor { 1 }, b = { 2 } }, { W = { 1 }, b = ol.tensor { 2 } }, 0)
    assert.is_not.all_near(1, 1.5, 0.49)
  end)

  it("shows the worst entries, and how many there are", function()
    local message = failure(all_near, { W = { 1, 2, 3 } }, { W = { 1.25, 2, 4 } }, 0.1, "fit 7")
    assert.matches("fit 7\nExpected every entry within 0.1.\n2 of 3 entries differ", message)
    assert.matches(
      "W%[3%]: expected 3, got 4 %(off by 1%)\n.*W%[1%]: expected 1, got 1.25",
      message
    )
  end)

  it("does not broadcast, or pass over a key", function()
    assert.matches(
      "expected shape {2}, got shape {2, 1}",
      failure(all_near, { 1, 1 }, { { 1 }, { 1 } }, 1)
    )
    assert.matches("expected a number, got shape {1}", failure(all_near, 1, { 1 }, 1))
    assert.matches("at b: expected nothing", failure(all_near, { a = 1 }, { a = 1, b = 2 }, 1))
    assert.matches("at b: .* got nothing", failure(all_near, { a = 1, b = 2 }, { a = 1 }, 1))
    assert.is_not.all_near(nil, nil, 1)
  end)

  it("finds NaN near nothing, and infinity near only itself", function()
    assert.is_not.all_near(0 / 0, 0 / 0, math.huge)
    assert.is_not.all_near({ 1 }, { 0 / 0 }, 1)
    assert.all_near(math.huge, math.huge, 0)
    assert.is_not.all_near(math.huge, -math.huge, 1)
    assert.is_not.all_near(math.huge, 1e308, 1)
  end)

  it("needs a tolerance", function()
    assert.matches("tolerance must be a number", failure(all_near, 1, 1))
  end)
end)

local function wells(x)
  return x[1] ^ 2 + (x[2] ^ 2 - 1) ^ 2
end

describe("the assertions on runs and problems", function()
  it("tell a converged run from one out of budget", function()
    assert.converged(ol.minimize(wells, { 1, 2 }))
    local cut_short = ol.minimize(wells, { 1, 2 }, { method = "adam", max_iter = 3 })
    local message = failure(function()
      assert.converged(cut_short)
    end)
    assert.matches('status is "budget" after 3 iterations', message)
    assert.matches(cut_short.message, message, 1, true)
  end)

  it("tell a minimum from a saddle and from a slope", function()
    assert.local_minimum(wells, { 0, -1 })
    assert.is_not.local_minimum(wells, { 1, 1 })
    assert.matches(
      "saddle",
      failure(function()
        assert.local_minimum(wells, { 0, 0 })
      end)
    )
  end)

  it("tell a right gradient from a wrong one", function()
    local function with_slope(slope)
      return ol.problem {
        value = function(x)
          return x[1] ^ 2
        end,
        grad = function(x)
          return { slope * x[1] }
        end,
      }
    end
    assert.gradient_matches(with_slope(2), { 3 })
    assert.matches(
      "relative error is",
      failure(function()
        assert.gradient_matches(with_slope(2.001), { 3 })
      end)
    )
  end)

  it("measure an exponent and a contraction factor", function()
    local xs = { 1, 2, 3, 4 }
    assert.rate(xs, { 1, 1 / 4, 1 / 9, 1 / 16 }, { expected = -2, tol = 1e-9 })
    assert.rate(xs, { 8, 4, 2, 1 }, { kind = "linear", expected = 0.5, tol = 1e-9 })
    assert.matches(
      "an exponent within 0.1 of 2, and measured 1%.",
      failure(function()
        assert.rate(xs, xs, { expected = 2, tol = 0.1 })
      end)
    )
    assert.matches(
      "did you mean 'tol'",
      failure(function()
        assert.rate(xs, xs, { expected = 1, toll = 1 })
      end)
    )
  end)
end)

it("assert.all_near tells large integers apart, and takes sparse matrices", function()
  assert.is_not.all_near(1 << 53, (1 << 53) + 1, 0.5)
  assert.is_not.all_near(math.mininteger, math.maxinteger, 1)
  assert.all_near({ { 0, 2 } }, ol.sparse { { 0, 2 } }, 0)
end)

describe("assert.matches_baseline", function()
  local path

  local function run_spec(lr, options, env)
    local source = [[
      local ol = require "optlua"
      require "optlua.busted"
      it("matches", function()
        local function f(p) return (p.w ^ 2):sum() + p.b ^ 2 end
        local r = ol.minimize(f, {w = {1, 2}, b = 4}, {method = "gd", lr = %.17g, max_iter = 3})
        assert.matches_baseline(r, %q, %s)
      end)]]
    local spec = support.temp_file(source:format(lr, path, options), "_spec.lua")
    return support.run({ "--busted", spec }, { env = env or { OPTLUA_UPDATE_BASELINES = "" } })
  end

  before_each(function()
    path = support.temp_path() .. "/new folder/run.lua"
  end)

  it("fails without a baseline, and makes none", function()
    local outcome = run_spec(0.1)
    assert.equal(1, outcome.code)
    assert.matches("No baseline.*OPTLUA_UPDATE_BASELINES=1", outcome.stdout)
    assert.is_nil(io.open(path))
  end)

  it("records on request, matches to the bit, and shows a change", function()
    assert.equal(0, run_spec(0.1, nil, { OPTLUA_UPDATE_BASELINES = 1 }).code)
    assert.all_near({ w = { 0.512, 1.024 }, b = 2.048 }, dofile(path).x, 1e-15)
    assert.equal(0, run_spec(0.1, "{rtol = 0}").code)
    local changed = run_spec(0.1001)
    assert.equal(1, changed.code)
    assert.matches("x: 3 of 3 entries differ.*at b: expected 2.04", changed.stdout)
    assert.equal(0, run_spec(0.1001, "{rtol = 0.01}").code)
  end)

  it("holds runs to what version 0.1.0 recorded", function()
    -- Three steps that each take x to 0.8 x, and two of descent and ascent on xy from (1, 0).
    local run = { status = "budget", value = 46 * 0.512 ^ 2, iterations = 3 }
    run.x = { w = 0.512 * ol.tensor { { 1, 2 }, { 3, 4 } }, b = 2.048 }
    run.evals = { value = 4, grad = 4, samples = 3, hvp = 0, hessian = 0 }
    local game = { status = "budget", value = 0.75, iterations = 2, x = 0.75, y = 1 }
    game.evals = { value = 3, grad = 3, samples = 2, hvp = 0, hessian = 0 }
    for name, result in pairs { version1 = run, game_version1 = game } do
      local copy = support.temp_file(support.read("spec/fixtures/" .. name .. ".baseline"))
      assert.matches_baseline(result, copy, { rtol = 1e-15 })
      result.iterations = 9
      assert.is_not.matches_baseline(result, copy)
    end
  end)

  it("cannot be differed from when it is missing", function()
    assert.matches(
      "No baseline",
      failure(function()
        assert.is_not.matches_baseline({ status = "budget" }, path)
      end)
    )
  end)

  it("records only the first run that should match, and over no other file", function()
    local other = support.temp_file "1,2\n"
    local source = [[
      require "optlua.busted"
      local path, other = %q, %q
      local function run(value) return { status = "budget", value = value } end
      it("first", function() assert.matches_baseline(run(1), path) end)
      it("opposite", function() assert.is_not.matches_baseline(run(2), path) end)
      it("second", function() assert.matches_baseline(run(3), path) end)
      it("other", function() assert.matches_baseline(run(1), other) end)]]
    local spec = support.temp_file(source:format(path, other), "_spec.lua")
    local outcome = support.run({ "--busted", spec }, { env = { OPTLUA_UPDATE_BASELINES = 1 } })
    assert.matches("2 successes.*expected 1, got 3.*is not a baseline", outcome.stdout)
    assert.same({ 1, "1,2\n" }, { dofile(path).value, support.read(other) })
  end)

  it("reads format 1, and refuses a later one or another file", function()
    local result = { status = "budget", value = 2, iterations = 3, x = { 0.5 }, seconds = 9 }
    local text = 'return {format = %d, status = "budget", value = 2, iterations = 3, x = {0.5}}'
    local function check(content)
      assert.matches_baseline(result, support.temp_file(content))
    end
    check(text:format(1))
    assert.matches("has format 2", failure(check, text:format(2)))
    assert.matches("is not a baseline", failure(check, "os.exit(0)"))
  end)
end)

it("the example of a regression spec passes", function()
  local outcome = support.run { "--busted", "examples/regression_spec.lua" }
  assert.matches("4 successes / 0 failures / 0 errors", outcome.stdout)
end)
