-- Test landscapes: objectives whose saddles and minima are known.
local arguments = require "optlua.arguments"
local ol = require "optlua"
local core = require "optlua.core"

---A test problem. Call it for its value, or pass it wherever a function serves.
---@class optlua.Landscape
---@field x0 any The standard start.
---@field optimum? number The least value, where it is known.
---@field set? any The set on which the problem is posed. It applies by default.
---@field random_start fun(self: optlua.Landscape, rng: any): any Draws a start.
---@overload fun(x: any): number

---@class optlua.problems
local problems = {}

-- A list of numbers serves as a point too.
local function as_tensor(x)
  return type(x) == "table" and ol.tensor(x) or x
end

local function landscape(name, value, fields)
  local size, draw = #ol.flatten(fields.x0), fields.random_start
  function fields:random_start(rng)
    arguments.check_random_start(self, rng)
    return draw(self, rng)
  end
  return setmetatable(fields, {
    __name = "landscape",
    __call = function(_, x)
      return value(x)
    end,
    __tostring = function()
      return ("%s, of %d unknowns"):format(name, size)
    end,
  })
end

-- A landscape of one tensor, shaped like its start.
local function tensor_landscape(name, value, fields)
  local shape, size = fields.x0:shape(), fields.x0:size()
  return landscape(name, function(x)
    x = as_tensor(x)
    if type(x) == "number" or ol.size(x) ~= size then
      local given = type(x) == "number" and "a number" or ol.size(x)
      error(("the %s takes a tensor of %d unknowns, not %s"):format(name, size, given), 2)
    end
    return value(x:reshape(shape))
  end, fields)
end

local function in_cube(dim, half_width)
  return function(_, rng)
    return (2 * rng:uniform { dim } - 1) * half_width
  end
end

local kinds = {
  ["a positive integer"] = function(v)
    return type(v) == "number" and math.tointeger(v) and v >= 1
  end,
  ["an integer"] = function(v)
    return type(v) == "number" and math.tointeger(v)
  end,
  ["a positive number"] = function(v)
    return type(v) == "number" and v > 0 and v < math.huge
  end,
  ["true or false"] = function(v)
    return type(v) == "boolean"
  end,
}

local function count(default)
  return { default, "a positive integer" }
end

local function positive(default)
  return { default, "a positive number" }
end

local SEED, FLAG = { 0, "an integer" }, { false, "true or false" }

-- `rows` gives each option's default and kind. Errors point at the caller's caller.
local function read_options(given, rows)
  if given ~= nil and type(given) ~= "table" then
    error("expected a table of options, got a " .. type(given), 3)
  end
  local options, names = {}, {}
  for name, row in pairs(rows) do
    options[name], names[#names + 1] = row[1], name
  end
  table.sort(names)
  for name, value in pairs(given or {}) do
    if not rows[name] then
      local nearest = core.internal.nearest(tostring(name), names)
      error(("unknown option '%s'; did you mean '%s'?"):format(name, nearest or names[1]), 3)
    elseif not kinds[rows[name][2]](value) then
      error(("option '%s' must be %s, not %s"):format(name, rows[name][2], value), 3)
    end
    options[name] = value
  end
  return options
end

---Rosenbrock's curved valley, chained: the sum of 100 (x[i+1] - x[i]²)² + (1 - x[i])².
---It starts at (-1.2, 1, -1.2, 1, ...), and its least value is 0, where all entries are 1.
---@param dim? integer At least 2. Default 2.
---@return optlua.Landscape
function problems.rosenbrock(dim)
  dim = read_options({ dim = dim }, { dim = count(2) }).dim
  if dim < 2 then
    error("Rosenbrock's function needs at least 2 unknowns", 2)
  end
  local x0 = ol.ones(dim)
  for i = 1, dim, 2 do
    x0[i] = -1.2
  end
  return tensor_landscape("Rosenbrock function", function(x)
    local head = x:slice(1, -2)
    return (100 * (x:slice(2, -1) - head ^ 2) ^ 2 + (1 - head) ^ 2):sum()
  end, { x0 = x0, optimum = 0, random_start = in_cube(dim, 2) })
end

---@class optlua.QuadraticOptions
---@field dim? integer Default 10.
---@field condition? number The largest curvature over the least. Default 100.

---The bowl sum(c * x²) / 2, whose `curvatures` c rise geometrically from 1 to `condition`.
---It starts where all entries are 1, and its least value is 0, at the origin.
---@param options? optlua.QuadraticOptions
---@return optlua.Landscape
function problems.quadratic(options)
  local o = read_options(options, { dim = count(10), condition = positive(100) })
  if o.condition < 1 then
    error("option 'condition' must be at least 1, not " .. o.condition, 2)
  end
  local curvatures = o.condition ^ ol.linspace(0, 1, o.dim)
  return tensor_landscape(
    "quadratic",
    function(x)
      return (curvatures * x ^ 2):sum() / 2
    end,
    { x0 = ol.ones(o.dim), optimum = 0, curvatures = curvatures, random_start = in_cube(o.dim, 1) }
  )
end

---@class optlua.MonkeySaddleOptions
---@field confined? boolean Add (x² + y²)², which gives three minima of -27/256. Default false.

---The monkey saddle y³ - 3x²y, which has no lower bound.
---At its start, the origin, both the gradient and the Hessian are 0.
---@param options? optlua.MonkeySaddleOptions
---@return optlua.Landscape
function problems.monkey_saddle(options)
  local confined = read_options(options, { confined = FLAG }).confined
  return tensor_landscape("monkey saddle", function(x)
    local cubic = x[2] ^ 3 - 3 * x[1] ^ 2 * x[2]
    return confined and cubic + (x[1] ^ 2 + x[2] ^ 2) ^ 2 or cubic
  end, { x0 = ol.zeros(2), optimum = confined and -27 / 256 or nil, random_start = in_cube(2, 1) })
end

---@class optlua.WineBottleOptions
---@field inverted? boolean Cube instead of square: the circle becomes degenerate saddles around a minimum of -1. Default false.

---The wine bottle (x² + y² - 1)², whose minima are the whole unit circle.
---It starts on the circle, at (1, 0).
---@param options? optlua.WineBottleOptions
---@return optlua.Landscape
function problems.wine_bottle(options)
  local inverted = read_options(options, { inverted = FLAG }).inverted
  return tensor_landscape("wine bottle", function(x)
    return (x[1] ^ 2 + x[2] ^ 2 - 1) ^ (inverted and 3 or 2)
  end, { x0 = ol.tensor { 1, 0 }, optimum = inverted and -1 or 0, random_start = in_cube(2, 1.5) })
end

---@class optlua.OctopusOptions
---@field dim? integer Default 5.
---@field L? number Half the positive curvature; at least `gamma`. Default e.
---@field gamma? number Half the negative curvature at the saddles. Default 1.
---@field tau? number The width of each piece. Default e.

---The octopus of Du et al. (2017): a chain of `dim` strict saddles, each slower to leave than the last.
---It is extended to all of space with two continuous derivatives and no further minima. It starts
---where all entries are 1; at its minima they are all ±4 tau.
---@param options? optlua.OctopusOptions
---@return optlua.Landscape
function problems.octopus(options)
  local e = math.exp(1)
  local o = read_options(
    options,
    { dim = count(5), L = positive(e), gamma = positive(1), tau = positive(e) }
  )
  local dim, L, gamma, tau = o.dim, o.L, o.gamma, o.tau
  if L < gamma then
    error(("option 'L' (%g) must be at least 'gamma' (%g)"):format(L, gamma), 2)
  end
  local drop = (37 * L + 13 * gamma) * tau ^ 2 / 6
  local cubic, quartic = (10 * gamma - 14 * L) * tau ^ 2 / 3, (5 * L - 3 * gamma) * tau ^ 2 / 2
  return tensor_landscape("octopus", function(x)
    -- Squares are taken of x, not of |x|, which has no curvature at 0.
    local square, u = x ^ 2, x:abs()
    local z = (u / tau - 1):clamp(0, 1)
    local near = -gamma * square + (cubic + quartic * z) * z ^ 3
    local arm = ol.where(u:lt(2 * tau), near, L * (u - 4 * tau) ^ 2 - drop)
    if dim == 1 then
      return arm[1]
    end
    -- Each unknown sits in a bowl until the one before it has left its saddle.
    local released = (z ^ 3 * (10 + z * (6 * z - 15))):slice(1, -2)
    local bowl = L * square:slice(2, -1)
    return arm[1] + ((1 - released) * bowl + released * arm:slice(2, -1)):sum()
  end, { x0 = ol.ones(dim), optimum = -dim * drop, random_start = in_cube(dim, 1) })
end

---@class optlua.SpinGlassOptions
---@field dim? integer The number N of spins. Default 20.
---@field seed? integer Of the couplings and the start. Default 0.

---The spherical 3-spin glass: the sum of J[i][j][k] x[i] x[j] x[k] / N, on the sphere |x|² = N.
---The `couplings` J are standard normal. For large N the minima have values near -1.633 N.
---@param options? optlua.SpinGlassOptions
---@return optlua.Landscape
function problems.spin_glass(options)
  local o = read_options(options, { dim = count(20), seed = SEED })
  local n, rng = o.dim, ol.rng(o.seed)
  local couplings = rng:normal { n, n, n }
  local by_pairs, sphere = couplings:reshape { n * n, n }, ol.sets.sphere(math.sqrt(n))
  local function random_start(_, source)
    return sphere:project(source:normal { n })
  end
  local fields = { set = sphere, couplings = couplings, random_start = random_start }
  fields.x0 = fields:random_start(rng)
  return tensor_landscape("spin glass", function(x)
    return by_pairs:dot(x):reshape({ n, n }):dot(x):dot(x) / n
  end, fields)
end

local function row_squares(u)
  return (u ^ 2):sum { dim = 2, keepdims = true }
end

---@class optlua.TensorDecompositionOptions
---@field dim? integer Default 5.
---@field seed? integer Of the components and the start. Default 0.

---Finds the orthonormal `components` a of T = sum of a⊗a⊗a⊗a, as Ge et al. (2015) pose it.
---The point is a square matrix with a row u for each component, and the value is the sum of
---T(u_i, u_i, u_j, u_j) over i ≠ j. Rows are normalized first, and (|u|² - 1)² / 4 keeps them near
---unit length, so no set is needed. Every minimum is a signed permutation of the components, of
---value 0. `problem:error(x)` is the squared distance between T and its reconstruction, over `dim`.
---@param options? optlua.TensorDecompositionOptions
---@return optlua.Landscape
function problems.tensor_decomposition(options)
  local o = read_options(options, { dim = count(5), seed = SEED })
  local d, rng = o.dim, ol.rng(o.seed)
  local basis = ol.linalg.qr(rng:normal { d, d })
  local off_diagonal = 1 - ol.eye(d)
  local function normalized(u)
    return u / row_squares(u):sqrt()
  end
  local fields = { optimum = 0, components = basis:transpose():copy() }
  function fields.random_start(_, source)
    return normalized(source:normal { d, d })
  end
  function fields:error(x)
    arguments.check_self(self, "error")
    local u = normalized(ol.reshape(x, { d, d }))
    return (d - 2 * (u:dot(basis) ^ 4):sum() + (u:dot(u:transpose()) ^ 4):sum()) / d
  end
  fields.x0 = fields:random_start(rng)
  return tensor_landscape("tensor decomposition", function(u)
    local lengths = row_squares(u)
    local overlaps = u:dot(basis) ^ 2 / lengths
    return (overlaps * off_diagonal:dot(overlaps)):sum() + ((lengths - 1) ^ 2):sum() / 4
  end, fields)
end

-- The sum of the squares of `values` but for the `rank` largest, if those are positive.
local function left_over(values, rank)
  local sorted, total = values:sort(), 0
  for i, value in ipairs(sorted) do
    if value < 0 or i <= #sorted - rank then
      total = total + value ^ 2
    end
  end
  return total
end

---The best approximation of a matrix by factors of a given rank. It has many saddles, all strict,
---and no false minima. For a symmetric M the point is a matrix U, and the value |U U' - M|² / 4.
---Otherwise the point is `{U = ..., V = ...}`, and the value |U V' - M|² / 2. It starts near the saddle
---at 0.
---@param M any A matrix.
---@param rank integer
---@return optlua.Landscape
function problems.low_rank(M, rank)
  M = ol.tensor(M)
  rank = read_options({ rank = rank or "nil" }, { rank = count(1) }).rank
  local shape = ol.shape(M)
  if #shape ~= 2 then
    error(("expected a matrix, got a tensor of %d dimensions"):format(#shape), 2)
  end
  local symmetric = shape[1] == shape[2] and (M - M:transpose()):norm() <= 1e-12 * M:norm()
  local spread = 1e-3 * math.sqrt(M:abs():max())
  local function random_start(_, rng)
    local U = spread * rng:normal { shape[1], rank }
    return symmetric and U or { U = U, V = spread * rng:normal { shape[2], rank } }
  end
  local fields = { x0 = random_start(nil, ol.rng(0)), random_start = random_start }
  if symmetric then
    fields.optimum = left_over(ol.linalg.eigvalsh(M), rank) / 4
    return tensor_landscape("low-rank factorization", function(U)
      return ((U:dot(U:transpose()) - M) ^ 2):sum() / 4
    end, fields)
  end
  local _, singular = ol.linalg.svd(M)
  fields.optimum = left_over(singular, rank) / 2
  return landscape("low-rank factorization", function(x)
    return ((as_tensor(x.U):dot(as_tensor(x.V):transpose()) - M) ^ 2):sum() / 2
  end, fields)
end

return problems
