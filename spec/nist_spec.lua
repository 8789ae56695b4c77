local ol = require "optlua"
local support = require "spec.support"
local nist = require "examples.support.nist"

-- stylua: ignore
local names = {
  "Bennett5", "BoxBOD", "Chwirut1", "Chwirut2", "DanWood", "ENSO", "Eckerle4", "Gauss1", "Gauss2",
  "Gauss3", "Hahn1", "Kirby2", "Lanczos1", "Lanczos2", "Lanczos3", "MGH09", "MGH10", "MGH17",
  "Misra1a", "Misra1b", "Misra1c", "Misra1d", "Nelson", "Rat42", "Rat43", "Roszman1", "Thurber",
}

local function assert_certified(fit, problem, start, options)
  local r = ol.minimize(problem, start, options)
  assert.equal("converged", r.status, r.message)
  local digits = nist.digits(r.x, fit.certified)
  assert.is_true(digits >= 9, ("only %.1f digits"):format(digits))
end

describe("NIST's nonlinear regressions", function()
  for _, name in ipairs(names) do
    it(name .. " gets its certified values from both starts", function()
      local fit = nist.read(support.data("nist/" .. name .. ".dat"))
      local problem = ol.least_squares(fit.residuals)
      for _, start in ipairs(fit.starts) do
        assert_certified(fit, problem, start)
        assert_certified(fit, problem, start, { method = "levenberg_marquardt" })
      end
    end)

    it(name .. " is a minimum there, with the certified standard deviations", function()
      local fit = nist.read(support.data("nist/" .. name .. ".dat"))
      local problem = ol.least_squares(fit.residuals)
      assert.equal("minimum", ol.classify(problem, fit.certified).kind)
      assert.equal("nonstationary", ol.classify(problem, fit.starts[2]).kind)
      if name ~= "Lanczos1" then -- its residual is below the rounding of its printed parameters
        local errors = ol.covariance(problem, fit.certified).stderr
        assert.is_true(nist.digits(errors, fit.deviations) >= 6)
      end
    end)

    it(name .. " gets its values as a plain function too", function()
      local fit = nist.read(support.data("nist/" .. name .. ".dat"))
      for _, start in ipairs(fit.starts) do
        assert_certified(fit, function(b)
          return (fit.residuals(b) ^ 2):sum()
        end, start)
      end
    end)
  end
end)
