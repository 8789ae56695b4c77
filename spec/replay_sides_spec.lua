local ol = require "optlua"
require "optlua.busted"

describe("a matrix times vectors on both sides", function()
  local rng = ol.rng(1)
  for dtype, tol in pairs { float64 = 1e-11, float32 = 1e-3 } do
    for _, shape in ipairs { { 64, 64 }, { 67, 65 }, { 70, 79 }, { 301, 333 } } do
      it(
        ("is right for %d by %d in %s, and the same in one pass"):format(shape[1], shape[2], dtype),
        function()
          local wide = rng:normal({ shape[1], shape[2] + 3 }, dtype)
          for _, A in ipairs { wide:slice(2, -3, 2), wide:slice(2, -3, 2):transpose() } do
            local x, y = rng:normal(#A, dtype), rng:normal(A:shape()[2], dtype)
            assert.all_near((A * y):sum(2), A:dot(y), tol)
            assert.all_near((A:transpose() * x):sum(2), x:dot(A), tol)
            local g = ol.grad(function(z)
              return z.x:dot(A:dot(z.y))
            end) { x = x, y = y }
            assert.all_near({ x = A:dot(y), y = x:dot(A) }, g, 0)
          end
        end
      )
    end
  end

  it("counts an infinite entry once", function()
    local A = ol.ones { 64, 67 }
    A[3][62] = math.huge
    assert.same({ 67, math.huge }, A:dot(ol.ones(67)):slice(2, 3):totable())
    assert.same({ 64, math.huge, 64 }, ol.ones(64):dot(A):slice(61, 63):totable())
  end)
end)
