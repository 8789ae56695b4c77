-- Every operation against central differences of plain evaluation, to second order.
local ol = require "optlua"
require "optlua.busted"

local function square(x)
  return x:slice(1, 9):reshape { 3, 3 }
end
local function wide(x)
  return x:reshape { 3, 4 }
end
local function cube(x)
  return x:reshape { 2, 3, 2 }
end
local function left(x)
  return x:slice(1, 6)
end
local function right(x)
  return x:slice(7, 12)
end
local function definite(x)
  return square(x):dot(square(x):transpose()) + ol.diag { 1, 2, 4 }
end

local operations = {
  add = function(x)
    return left(x) + right(x) + x[1]
  end,
  subtract = function(x)
    return 1 - left(x) - -right(x)
  end,
  multiply = function(x)
    return wide(x) * x:slice(1, 4) * x[5]
  end,
  divide = function(x)
    return wide(x) / x:slice(1, 3):reshape { 3, 1 } + x[2] / wide(x) / x[3]
  end,
  power = function(x)
    return left(x) ^ right(x) + left(x) ^ 2.5 + 2 ^ right(x) + left(x) ^ -3 + right(x) ^ 0.5
  end,
  remainder = function(x)
    return (7 * left(x)) % right(x) + left(x) // 0.3
  end,
  maximum = function(x)
    return left(x):maximum(right(x)) + ol.minimum(left(x), 0.5)
  end,
  clamp = function(x)
    return x:clamp(0.3, x[1] / 10 + 0.6)
  end,
  where = function(x)
    return ol.where(left(x):lt(right(x)), left(x) ^ 2, x[1])
  end,
  slice = function(x)
    return wide(x):slice(2, 3, 2) * wide(x):slice(1, 2, 2)
  end,
  column = function(x)
    return wide(x):column(2) * wide(x):transpose()[3]
  end,
  take = function(x)
    return wide(x):take({ 4, 1, 4 }, 2) * x:take { 2, 2, 12 }
  end,
  transpose = function(x)
    return cube(x):transpose():reshape(12) * cube(x):transpose(1, 2):reshape(12)
  end,
  concat = function(x)
    return ol.concat({ wide(x), square(x) ^ 2 }, 2)
  end,
  stack = function(x)
    return ol.stack { left(x), right(x) * left(x) }
  end,
  diag = function(x)
    return ol.diag(x:slice(1, 3)) * wide(x):diag()
  end,
  copy = function(x)
    return x:copy() * x:astype "float64"
  end,
  one_hot = function(x)
    return wide(x):argmax(2):one_hot(4) * wide(x)
  end,
  sort = function(x)
    return x:sort() * wide(x):sort(1):reshape(12)
  end,
  norms = function(x)
    return ol.tensor { x:norm(), x:norm { p = 1 }, x:norm { p = 3 }, x:norm { p = math.huge } }
  end,
  row_norms = function(x)
    return wide(x):norm { dim = 2, keepdims = true }
  end,
  dot = function(x)
    return wide(x):dot(x:reshape { 4, 3 }):dot(x:slice(1, 3)) * left(x):dot(right(x))
  end,
  transposed_dot = function(x)
    return x:slice(1, 4):dot(wide(x):transpose():dot(wide(x)))
  end,
  stacks_dot = function(x)
    local stack = cube(x)
    return stack:dot(stack:transpose(2, 3)):dot(ol.stack { stack, 2 * stack })
  end,
  stacked_dot = function(x)
    return cube(x):dot(x:slice(1, 4):reshape { 2, 2 })
  end,
  outer = function(x)
    return left(x):outer(right(x)) * square(x):trace()
  end,
  solve = function(x)
    return ol.linalg.solve(square(x) + 3 * ol.eye(3), x:slice(10, 12))
  end,
  inv = function(x)
    return ol.linalg.inv(square(x) + 3 * ol.eye(3))
  end,
  logdet = function(x)
    return ol.linalg.logdet(square(x) + 3 * ol.eye(3))
  end,
  cholesky = function(x)
    return ol.linalg.cholesky(definite(x))
  end,
  eigvalsh = function(x)
    return ol.linalg.eigvalsh(definite(x))
  end,
  eigh = function(x)
    local values, vectors = ol.linalg.eigh(definite(x))
    return vectors ^ 2 * values
  end,
  linspace = function(x)
    return ol.linspace(x[1], x[2] ^ 2, 4) * ol.full(4, x[3])
  end,
  writes = function(x)
    local r = ol.ones { 3, 4 }
    r[1] = x:slice(1, 4) ^ 2
    r[1][2] = r[1][3] * x[5]
    r:column(4):set(r:column(2) * x[6])
    r[3][1] = r:sum()
    return r
  end,
  items = function(x)
    local list = wide(x):totable()
    return ol.tensor { { list[1][2] * x:slice(3, 3):item(), 1 }, { 2, list[3][4] } }
  end,
  math = function(x)
    local a, b, c = x[1], x[2], x[3]
    return ol.tensor {
      math.atan(a, b),
      math.log(a, 2),
      math.log(b, 10),
      math.log(a, c),
      math.fmod(-7 * a, b),
      math.max(a, b, c),
      math.min(a, b, 0.5),
      math.abs(a - b),
      math.rad(math.deg(a) * b),
      select(2, math.modf(-5 * a)),
      math.floor(4 * a) * math.ceil(4 * b) * c,
      math.sqrt(a)
        * math.exp(b)
        * math.sin(c)
        * math.cos(a)
        * math.tan(b)
        * math.asin(c)
        * math.acos(a),
    }
  end,
}

local smooth =
  "exp log log1p expm1 sqrt sin cos tan asin acos atan sinh cosh tanh erf lgamma sigmoid softplus"
for name in smooth:gmatch "%S+" do
  operations[name] = function(x)
    return x[name](x) * ol[name](x[1])
  end
end
for name in ("abs sign floor relu"):gmatch "%S+" do
  operations[name] = function(x)
    return ol[name](3 * x - 1.5) * x
  end
end
for name in ("sum mean max min prod logsumexp cumsum softmax"):gmatch "%S+" do
  for dim = 0, 3 do
    operations[name .. " along " .. dim] = function(x)
      return ol[name](cube(x), dim > 0 and dim or nil)
    end
  end
end

local function differences(f, x)
  local rows, step = {}, 1e-5
  for i, unit in ipairs(ol.eye(#x)) do
    rows[i] = (f(x + step * unit) - f(x - step * unit)) / (2 * step)
  end
  return ol.stack(rows)
end

describe("the derivative of", function()
  local x = 0.1 + 0.8 * ol.rng(3):uniform(12)
  local v = ol.rng(4):normal(12)
  for name, operation in pairs(operations) do
    it(name .. " matches differences", function()
      local sample = operation(x)
      local weights = ol.rng(5):normal(ol.size(sample)):reshape(ol.shape(sample))
      local function f(y)
        local result = operation(y)
        return ol.sum(weights * result + 0.1 * result * result)
      end
      local value, gradient = ol.value_and_grad(f)(x)
      local hessian = ol.hessian(f)(x)
      assert.near(f(x), value, 1e-12 * (1 + math.abs(value)))
      assert.all_near(differences(f, x), gradient, 1e-6 * (1 + gradient:norm()))
      assert.all_near(differences(ol.grad(f), x), hessian, 1e-6 * (1 + hessian:norm()))
      assert.near(gradient:dot(v), ol.jvp(f, x, v), 1e-11 * (1 + gradient:norm()))
      if name ~= "remainder" then -- float32 may round across its jumps
        assert.all_near(gradient, ol.grad(f)(x:astype "float32"), 1e-4 * (1 + gradient:norm()))
      end
    end)
  end
end)

describe("a recording", function()
  it("sums the copy of a transpose with the bits of eager evaluation", function()
    local function copied(x)
      return x:transpose():copy():sum()
    end
    local function assigned(x)
      return ol.zeros({ 50, 30 }):set(x:transpose()):sum(1)[1]
    end
    for seed = 1, 10 do
      local x = ol.rng(seed):normal { 30, 50 }
      for _, f in ipairs { copied, assigned } do
        assert.equal(f(x), (ol.value_and_grad(f)(x)))
      end
    end
  end)
end)
