local support = require "spec.support"

local function notices_of(calls)
  local source = [[
    local ol = require "optlua"
    local fit = ol.least_squares(function(x) return x ^ 3 - 8 end)
    local sum = ol.problems.linear({ { 1 }, { 2 } }, { 2, 4 })
    local stream = ol.stochastic { sample = function() return 2 end, loss = function(x, c)
      return ((x - c) ^ 2):sum()
    end }
    local function run(problem, options)
      options.max_iter = 3
      ol.minimize(problem, { 1 }, options)
    end
  ]]
  local ended = support.run { support.temp_file(source .. calls, ".lua") }
  assert.equal(0, ended.code, ended.stderr)
  local found = {}
  for line in ended.stderr:gmatch "[^\n]+" do
    found[#found + 1] = ("%s %s"):format(
      line:match "method '(.-)' has no use for the option '(.-)'"
    )
  end
  return found
end

describe("an option without effect", function()
  it("is lr for just the methods whose steps it does not change", function()
    local unmoved = support.output_of [[
      local ol = require "optlua"
      local fit = ol.least_squares(function(x) return x ^ 3 - 8 end)
      for _, method in ipairs(ol.methods()) do
        local function after(lr)
          return ol.minimize(fit, 1, { method = method, lr = lr, max_iter = 2 }).x
        end
        io.write(after(1e-3) == after(2e-3) and method .. " lr\n" or "")
      end
    ]]
    local told = notices_of [[
      for _, method in ipairs(ol.methods()) do
        run(fit, { method = method, lr = 1e-3 })
        run(fit, { method = method, lr = 2e-3 })
      end
    ]]
    assert.equal(6, #told)
    assert.equal(unmoved, table.concat(told, "\n") .. "\n")
  end)

  it("gets a notice where the problem or another option makes it so", function()
    local told = notices_of [[
      run(fit, { method = "sgd", batch = 2, every = 2 })
      run(sum, { method = "gd", sampling = "cyclic" })
      run(stream, { method = "adam", batch = 2, sampling = "cyclic" })
      run(fit, { method = "newton", memory = 5 })
      run(fit, { method = "levenberg_marquardt", subproblem = "krylov", damping = 2 })
      run(fit, { method = "cubic", adaptive = false })
      run(fit, { method = "agd_guilty", L1 = 99, L2 = 9, proximity = 1 })
      run(fit, { method = "perturbed_gd", gap = 2 })
    ]]
    assert.same({
      "sgd batch",
      "sgd every",
      "gd sampling",
      "adam sampling",
      "newton memory",
      "levenberg_marquardt damping",
      "cubic adaptive",
      "agd_guilty proximity",
      "perturbed_gd gap",
    }, told)
  end)

  it("gets none where it has one", function()
    local told = notices_of [[
      run(sum, { method = "svrg", batch = 2, sampling = "cyclic", every = 2, callback = type })
      run(fit, { method = "newton", memory = 5, subproblem = "krylov", lr = 0.5 })
      run(fit, { method = "cubic", adaptive = false, sigma = 2 })
    ]]
    assert.same({}, told)
  end)
end)
