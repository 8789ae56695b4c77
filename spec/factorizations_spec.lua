local ol = require "optlua"
require "optlua.busted"

describe("factorizations", function()
  local rng = ol.rng(1)
  local shapes = { { 1, 1 }, { 5, 3 }, { 3, 5 }, { 4, 1 }, { 1, 4 }, { 70, 45 } }

  it("qr gives an orthonormal Q and a triangular R", function()
    for _, shape in ipairs(shapes) do
      local A, k = rng:normal(shape), math.min(shape[1], shape[2])
      local Q, R = ol.linalg.qr(A)
      assert.all_near(A, Q:dot(R), 1e-12)
      assert.all_near(ol.eye(k), Q:transpose():dot(Q), 1e-13)
      for i = 2, k do
        assert.equal(0, R[i]:slice(1, i - 1):norm())
      end
    end
  end)

  it("svd rebuilds the matrix from descending singular values", function()
    assert.all_near({ 45 ^ 0.5, 5 ^ 0.5 }, (select(2, ol.linalg.svd { { 3, 0 }, { 4, 5 } })), 1e-14)
    for _, shape in ipairs(shapes) do
      local A = rng:normal(shape)
      local U, s, Vt = ol.linalg.svd(A)
      assert.all_near(A, (U * s):dot(Vt), 1e-12)
      assert.all_near(ol.eye(#s), U:transpose():dot(U), 1e-13)
      assert.all_near(ol.eye(#s), Vt:dot(Vt:transpose()), 1e-13)
      assert.all_near(-s, ol.sort(-s), 0)
    end
  end)

  it("lstsq meets the normal equations", function()
    for _, shape in ipairs(shapes) do
      local A, B = rng:normal(shape), rng:normal { shape[1], 2 }
      local X, rank = ol.linalg.lstsq(A, B)
      assert.equal(math.min(shape[1], shape[2]), rank)
      assert.all_near(ol.zeros { shape[2], 2 }, A:transpose():dot(A:dot(X) - B), 1e-11)
    end
  end)

  it("lstsq takes the shortest of many solutions", function()
    local x, rank = ol.linalg.lstsq({ { 1, 1 }, { 2, 2 }, { 3, 3 } }, { 2, 4, 6 })
    assert.all_near({ 1, 1 }, x, 1e-14)
    assert.equal(1, rank)
  end)

  it("lstsq judges the rank of float32 data by its digits, however many rows it has", function()
    local t = ol.linspace(0, 1, 200000)
    local A = ol.stack({ t ^ 0, t, t ^ 2, t ^ 3 }):transpose():astype "float32"
    local x, rank = ol.linalg.lstsq(A, A:astype("float64"):dot { 1, -2, 3, -4 })
    assert.equal(4, rank)
    assert.all_near({ 1, -2, 3, -4 }, x, 1e-9)
    local twice = ol.stack({ t / 3, t / 7 }):transpose():astype "float32"
    assert.equal(1, select(2, ol.linalg.lstsq(twice, t)))
  end)

  it("keep float32, and take views and empty matrices", function()
    local A = rng:normal({ 3, 4 }, "float32"):transpose()
    local Q, R = ol.linalg.qr(A)
    assert.same({ "float32", "float32" }, { Q:dtype(), R:dtype() })
    assert.all_near(A, Q:dot(R), 1e-5)
    assert.same({ 0, 3 }, select(3, ol.linalg.svd(ol.zeros { 0, 3 })):shape())
    assert.all_near({ 0, 0 }, (ol.linalg.lstsq(ol.zeros { 0, 2 }, ol.zeros(0))), 0)
  end)

  it("refuse bad input, with its cause", function()
    for _, name in ipairs { "qr", "svd", "lstsq" } do
      assert.error_matches(function()
        ol.linalg[name]({ { 0 / 0, 1 }, { 1, 2 } }, { 1, 1 })
      end, "NaN at row 1, column 1")
      assert.error_matches(function()
        ol.linalg[name]({ 1, 2 }, { 1, 1 })
      end, "must be a matrix")
    end
    assert.error_matches(function()
      ol.linalg.lstsq(ol.eye(2), { 1, math.huge })
    end, "right%-hand side is not finite")
    assert.error_matches(function()
      ol.linalg.lstsq(ol.eye(2), { 1, 2, 3 })
    end, "2 rows, but the right%-hand side has 3")
  end)
end)

describe("a matrix large enough for threads", function()
  it("has the eigenpairs and the inverse that it was made from", function()
    for _, n in ipairs { 101, 256, 301 } do
      local Q = ol.linalg.qr(ol.rng(n):normal { n, n })
      local spectrum = ol.range(1, n) // 3 + 1 -- in equal threes
      local A = (Q * spectrum):dot(Q:transpose())
      local values, V = ol.linalg.eigh(A)
      assert.all_near(spectrum, values, 1e-11)
      assert.all_near(ol.eye(n), V:transpose():dot(V), 1e-13)
      assert.all_near(V * spectrum, A:dot(V), 1e-11)
      assert.all_near((Q / spectrum):dot(Q:transpose()), ol.linalg.inv(A), 1e-13)
    end
    local diagonal = ol.range(1, 150):astype "float64"
    assert.all_near(ol.eye(150), (select(2, ol.linalg.eigh(diagonal:diag()))), 0)
  end)
end)
