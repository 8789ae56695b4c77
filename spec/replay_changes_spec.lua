-- Replay must follow every change in what a function reads.
local ol = require "optlua"

-- Each gives c * x^2 with c = 2, and a way to make c 5.
local changing = {
  ["an upvalue"] = function()
    local c = 2
    return function(x)
      return c * x ^ 2
    end, function()
      c = 5
    end
  end,
  ["a field"] = function()
    local settings = { inner = { c = 2 } }
    return function(x)
      return settings.inner.c * x ^ 2
    end, function()
      settings.inner.c = 5
    end
  end,
  ["a field under a computed key"] = function()
    local list, key = { 2 }, 1
    return function(x)
      return list[key] * x ^ 2
    end, function()
      list[1] = 5
    end
  end,
  ["a new field"] = function()
    local settings = {}
    return function(x)
      return (settings.c or 2) * x ^ 2
    end, function()
      settings.c = 5
    end
  end,
  ["a global"] = function()
    local globals = { c = 2 }
    return load("local x = ... return c * x ^ 2", "=f", "t", globals),
      function()
        globals.c = 5
      end
  end,
  ["a global of an inner function"] = function()
    local globals = { c = 2 }
    return load("local x = ... return (function() return c end)() * x ^ 2", "=f", "t", globals),
      function()
        globals.c = 5
      end
  end,
  ["an inherited field"] = function()
    local defaults = { c = 2 }
    local settings = setmetatable({}, { __index = defaults })
    return function(x)
      return settings.c * x ^ 2
    end, function()
      defaults.c = 5
    end
  end,
  ["a field that a function computes"] = function()
    local c = 2
    local settings = setmetatable({}, {
      __index = function()
        return c
      end,
    })
    return function(x)
      return settings.c * x ^ 2
    end, function()
      c = 5
    end
  end,
  ["a helper's upvalue"] = function()
    local c = 2
    local model = {
      weight = function()
        return c
      end,
    }
    return function(x)
      return model:weight() * x ^ 2
    end, function()
      c = 5
    end
  end,
  ["a tensor element"] = function()
    local c = ol.tensor { 2 }
    return function(x)
      return c[1] * x ^ 2
    end, function()
      c[1] = 5
    end
  end,
  ["a tensor, through a view"] = function()
    local c = ol.tensor { { 2 } }
    local row = c[1]
    return function(x)
      return (c * x ^ 2):sum()
    end, function()
      row:fill(5)
    end
  end,
  ["a tensor that an optimizer moves"] = function()
    local c = ol.tensor { 2 }
    return function(x)
      return (c * x ^ 2):sum()
    end, function()
      ol.optimizer({ method = "gd", lr = 1 }):step(c, { -3 })
    end
  end,
  ["a callable table"] = function()
    local model = setmetatable({ c = 2 }, {
      __call = function(self, x)
        return self.c * x ^ 2
      end,
    })
    return model, function()
      model.c = 5
    end
  end,
}

describe("replay follows a change of", function()
  for name, make in pairs(changing) do
    it(name, function()
      local f, change = make()
      local gradient = ol.grad(f)
      assert.same({ 4, 4 }, { gradient(1), gradient(1) })
      change()
      assert.equal(10, gradient(1))

      f, change = make()
      local function callback(solver)
        if solver.iteration == 2 then
          change()
        end
      end
      local r =
        ol.minimize(f, 1, { method = "gd", lr = 0.01, max_iter = 4, tol = 0, callback = callback })
      assert.near(0.96 ^ 2 * 0.9 ^ 2, r.x, 1e-15)
      assert.is_true(r.replayed)
    end)
  end

  it("what a method added to strings or tensors reads", function()
    local c = 2
    local function weight()
      return c
    end
    local t = ol.zeros(1)
    local of_strings, of_tensors = getmetatable("").__index, getmetatable(t)
    of_strings.weight, of_tensors.__call = weight, weight
    finally(function()
      of_strings.weight, of_tensors.__call = nil, nil
    end)
    local by_string = ol.grad(load "return ('a'):weight() * ...")
    local by_tensor = ol.grad(function(x)
      return t() * x
    end)
    assert.same({ 2, 2 }, { by_string(1), by_tensor(1) })
    c = 5
    assert.same({ 5, 5 }, { by_string(1), by_tensor(1) })
  end)

  it("what a method added to numbers reads", function()
    local c = 2
    debug.setmetatable(0, {
      __len = function()
        return c
      end,
    })
    finally(function()
      debug.setmetatable(0, nil)
    end)
    local gradient = ol.grad(load "return #1 * ...")
    assert.equal(2, gradient(1))
    c = 5
    assert.equal(5, gradient(1))
  end)

  it("an exponent that was part of the plan", function()
    local p = 2
    local gradient = ol.grad(function(x)
      return x ^ p
    end)
    for _, exponent in ipairs { 2, 3, 2.5, 3.5, 0, 2 } do
      p = exponent
      assert.near(p * 2 ^ (p - 1), gradient(2), 1e-14)
    end
  end)
end)
