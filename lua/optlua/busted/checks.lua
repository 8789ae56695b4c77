-- Each check returns whether it holds, and the message for a spec that expected the opposite.
local baseline = require "optlua.busted.baseline"
local difference = require "optlua.busted.difference"
local internal = require("optlua.core").internal
local ol = require "optlua"
local read_options = require "optlua.options"

local checks = {}

---@param what string
---@param value any
local function check_tolerance(what, value)
  if type(value) ~= "number" or value ~= value or value < 0 then
    internal.fail(("%s must be a number, at least 0; got %s"):format(what, value))
  end
end

---@param name string
---@param result any
local function check_result(name, result)
  if type(result) ~= "table" or not result.status then
    internal.fail(("%s: expected the result of a run, got a %s"):format(name, type(result)))
  end
end

---@param expected any
---@param actual any
---@param tol number
---@param note? string
function checks.all_near(expected, actual, tol, note)
  check_tolerance("all_near: the tolerance", tol)
  local found = difference.describe(expected, actual, { atol = tol, rtol = 0 })
  local prefix = note and note .. "\n" or ""
  if found then
    return false, ("%sExpected every entry within %g.\n%s"):format(prefix, tol, found)
  end
  return true, ("%sExpected a difference above %g, and found none."):format(prefix, tol)
end

---@param result table
function checks.converged(result)
  check_result("converged", result)
  local holds = result.status == "converged"
  local text = 'Expected the run %sto converge, and its status is "%s" after %s iterations.\n%s'
  return holds,
    text:format(holds and "not " or "", result.status, result.iterations, result.message)
end

---@param problem any
---@param x any
---@param options? table Those of ol.classify.
function checks.local_minimum(problem, x, options)
  local point = ol.classify(problem, x, options)
  local holds = point.kind == "minimum"
  local text = "Expected %s local minimum. The point is:\n%s"
  return holds, text:format(holds and "no" or "a", point)
end

---@param problem any
---@param x any
---@param tol? number
function checks.gradient_matches(problem, x, tol)
  tol = tol or 1e-6
  check_tolerance("gradient_matches: the tolerance", tol)
  local gap = ol.check_grad(problem, x)
  local holds = gap <= tol
  local text = "Expected the gradient %sto match finite differences within %g.\n"
    .. "Its relative error is %.3g."
  return holds, text:format(holds and "not " or "", tol, gap)
end

---@param xs any
---@param ys any
---@param options {kind?: "power"|"linear", expected: number, tol: number}
function checks.rate(xs, ys, options)
  options = read_options("rate", options, {
    kind = { "string", default = "power" },
    expected = { "number", required = true },
    tol = { "number" },
  })
  local kind = options.kind
  -- Two contraction factors near 1 differ greatly in effect, and little in value.
  local tol = options.tol or (0.1 * math.abs(options.expected - (kind == "linear" and 1 or 0)))
  check_tolerance("rate: the option 'tol'", tol)
  local measured = ol.rate(xs, ys, kind)
  local holds = math.abs(measured - options.expected) <= tol
  local what = kind == "power" and "an exponent" or "a contraction factor"
  local text = "Expected %s %swithin %g of %g, and measured %.6g."
  return holds, text:format(what, holds and "not " or "", tol, options.expected, measured)
end

---@param result table
---@param path string
---@param options? {rtol?: number, atol?: number}
---@param negated boolean A run that should differ is not recorded, and needs a baseline too.
function checks.matches_baseline(result, path, options, negated)
  check_result("matches_baseline", result)
  if type(path) ~= "string" then
    internal.fail("matches_baseline: the path must be a string, got a " .. type(path))
  end
  local tolerance = read_options("matches_baseline", options, {
    rtol = { "number", default = 1e-6 },
    atol = { "number", default = 0 },
  })
  check_tolerance("matches_baseline: the option 'rtol'", tolerance.rtol)
  check_tolerance("matches_baseline: the option 'atol'", tolerance.atol)
  if os.getenv "OPTLUA_UPDATE_BASELINES" == "1" and not negated then
    baseline.record(result, path)
  end
  local kept, reason = baseline.read(path)
  if not kept then
    return negated, ("No baseline: %s.\nOPTLUA_UPDATE_BASELINES=1 records one."):format(reason)
  end
  local found = baseline.compare(kept, result, tolerance)
  if #found == 0 then
    return true, ("Expected the run to differ from the baseline %s."):format(path)
  end
  local text = "Expected the run to match the baseline %s (rtol %g, atol %g).\n%s\n"
    .. "If the change is intended, OPTLUA_UPDATE_BASELINES=1 records it."
  return false, text:format(path, tolerance.rtol, tolerance.atol, table.concat(found, "\n"))
end

return checks
