-- The 35 problems of More, Garbow and Hillstrom, "Testing unconstrained optimization software"
-- (1981), in plain scalar Lua. `minima` are the published sums of squares, local ones included.
local exp, sin, cos, sqrt, log = math.exp, math.sin, math.cos, math.sqrt, math.log

---@class spec.Classic
---@field name string
---@field x0 number[]
---@field minima number[]
---@field f fun(x: any): number
---@field residuals? fun(x: any): number[]
---@field x? number[] the minimizer, where it is isolated and known exactly

---@type spec.Classic[]
local problems = {}

local function list(count, entry)
  local values = {}
  for i = 1, count do
    values[i] = entry(i)
  end
  return values
end

local function filled(count, value)
  return list(count, function()
    return value
  end)
end

local function add(name, x0, minima, residuals)
  local function f(x)
    local total = 0
    for _, r in ipairs(residuals(x)) do
      total = total + r * r
    end
    return total
  end
  problems[#problems + 1] = { name = name, x0 = x0, minima = minima, residuals = residuals, f = f }
end

-- A problem whose `count` residuals share one formula.
local function add_rows(name, x0, minima, count, row)
  add(name, x0, minima, function(x)
    return list(count, function(i)
      return row(x, i)
    end)
  end)
end

local function rosenbrock(x, i)
  return i % 2 == 1 and 10 * (x[i + 1] - x[i] ^ 2) or 1 - x[i - 1]
end

local function powell(x, i)
  local k = (i - 1) // 4 * 4
  local a, b, c, d = x[k + 1], x[k + 2], x[k + 3], x[k + 4]
  return ({ a + 10 * b, sqrt(5) * (c - d), (b - 2 * c) ^ 2, sqrt(10) * (a - d) ^ 2 })[i - k]
end

add_rows("Rosenbrock", { -1.2, 1 }, { 0 }, 2, rosenbrock)
add("Freudenstein and Roth", { 0.5, -2 }, { 0, 48.9842 }, function(x)
  return {
    -13 + x[1] + ((5 - x[2]) * x[2] - 2) * x[2],
    -29 + x[1] + ((x[2] + 1) * x[2] - 14) * x[2],
  }
end)
add("Powell badly scaled", { 0, 1 }, { 0 }, function(x)
  return { 1e4 * x[1] * x[2] - 1, exp(-x[1]) + exp(-x[2]) - 1.0001 }
end)
add("Brown badly scaled", { 1, 1 }, { 0 }, function(x)
  return { x[1] - 1e6, x[2] - 2e-6, x[1] * x[2] - 2 }
end)
add_rows("Beale", { 1, 1 }, { 0 }, 3, function(x, i)
  return ({ 1.5, 2.25, 2.625 })[i] - x[1] * (1 - x[2] ^ i)
end)
add_rows("Jennrich and Sampson", { 0.3, 0.4 }, { 124.362 }, 10, function(x, i)
  return 2 + 2 * i - exp(i * x[1]) - exp(i * x[2])
end)
add("helical valley", { -1, 0, 0 }, { 0 }, function(x)
  local theta = math.atan(x[2] / x[1]) / (2 * math.pi)
  if x[1] < 0 then
    theta = theta + 0.5
  end
  return { 10 * (x[3] - 10 * theta), 10 * (sqrt(x[1] ^ 2 + x[2] ^ 2) - 1), x[3] }
end)

-- stylua: ignore
local observed = {
  bard = { 0.14, 0.18, 0.22, 0.25, 0.29, 0.32, 0.35, 0.39, 0.37, 0.58, 0.73, 0.96, 1.34, 2.10,
    4.39 },
  gaussian = { 0.0009, 0.0044, 0.0175, 0.0540, 0.1295, 0.2420, 0.3521, 0.3989, 0.3521, 0.2420,
    0.1295, 0.0540, 0.0175, 0.0044, 0.0009 },
  meyer = { 34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744, 8261, 7030, 6005, 5147, 4427,
    3820, 3307, 2872 },
  kowalik = { 0.1957, 0.1947, 0.1735, 0.1600, 0.0844, 0.0627, 0.0456, 0.0342, 0.0323, 0.0235,
    0.0246 },
  kowalik_u = { 4, 2, 1, 0.5, 0.25, 0.167, 0.125, 0.1, 0.0833, 0.0714, 0.0625 },
  osborne1 = { 0.844, 0.908, 0.932, 0.936, 0.925, 0.908, 0.881, 0.850, 0.818, 0.784, 0.751, 0.718,
    0.685, 0.658, 0.628, 0.603, 0.580, 0.558, 0.538, 0.522, 0.506, 0.490, 0.478, 0.467, 0.457,
    0.448, 0.438, 0.431, 0.424, 0.420, 0.414, 0.411, 0.406 },
  osborne2 = { 1.366, 1.191, 1.112, 1.013, 0.991, 0.885, 0.831, 0.847, 0.786, 0.725, 0.746, 0.679,
    0.608, 0.655, 0.616, 0.606, 0.602, 0.626, 0.651, 0.724, 0.649, 0.649, 0.694, 0.644, 0.624,
    0.661, 0.612, 0.558, 0.533, 0.495, 0.500, 0.423, 0.395, 0.375, 0.372, 0.391, 0.396, 0.405,
    0.428, 0.429, 0.523, 0.562, 0.607, 0.653, 0.672, 0.708, 0.633, 0.668, 0.645, 0.632, 0.591,
    0.559, 0.597, 0.625, 0.739, 0.710, 0.729, 0.720, 0.636, 0.581, 0.428, 0.292, 0.162, 0.098,
    0.054 },
}

add_rows("Bard", { 1, 1, 1 }, { 8.21487e-3 }, 15, function(x, i)
  return observed.bard[i] - x[1] - i / ((16 - i) * x[2] + math.min(i, 16 - i) * x[3])
end)
add_rows("Gaussian", { 0.4, 1, 0 }, { 1.12793e-8 }, 15, function(x, i)
  return x[1] * exp(-x[2] * ((8 - i) / 2 - x[3]) ^ 2 / 2) - observed.gaussian[i]
end)
add_rows("Meyer", { 0.02, 4000, 250 }, { 87.9458 }, 16, function(x, i)
  return x[1] * exp(x[2] / (45 + 5 * i + x[3])) - observed.meyer[i]
end)
add_rows("Gulf research and development", { 5, 2.5, 0.15 }, { 0 }, 99, function(x, i)
  local y = 25 + (-50 * log(i / 100)) ^ (2 / 3)
  return exp(-math.abs(y - x[2]) ^ x[3] / x[1]) - i / 100
end)
add_rows("Box three-dimensional", { 0, 10, 20 }, { 0 }, 10, function(x, i)
  local t = i / 10
  return exp(-t * x[1]) - exp(-t * x[2]) - x[3] * (exp(-t) - exp(-10 * t))
end)
add_rows("Powell singular", { 3, -1, 0, 1 }, { 0 }, 4, powell)
add("Wood", { -3, -1, -3, -1 }, { 0 }, function(x)
  return {
    10 * (x[2] - x[1] ^ 2),
    1 - x[1],
    sqrt(90) * (x[4] - x[3] ^ 2),
    1 - x[3],
    sqrt(10) * (x[2] + x[4] - 2),
    (x[2] - x[4]) / sqrt(10),
  }
end)
add_rows("Kowalik and Osborne", { 0.25, 0.39, 0.415, 0.39 }, { 3.07505e-4 }, 11, function(x, i)
  local u = observed.kowalik_u[i]
  return observed.kowalik[i] - x[1] * (u * u + u * x[2]) / (u * u + u * x[3] + x[4])
end)
add_rows("Brown and Dennis", { 25, 5, -5, -1 }, { 85822.2 }, 20, function(x, i)
  local t = i / 5
  return (x[1] + t * x[2] - exp(t)) ^ 2 + (x[3] + x[4] * sin(t) - cos(t)) ^ 2
end)
add_rows("Osborne 1", { 0.5, 1.5, -1, 0.01, 0.02 }, { 5.46489e-5 }, 33, function(x, i)
  local t = 10 * (i - 1)
  return observed.osborne1[i] - (x[1] + x[2] * exp(-t * x[4]) + x[3] * exp(-t * x[5]))
end)
add_rows("Biggs EXP6", { 1, 2, 1, 1, 1, 1 }, { 0 }, 13, function(x, i)
  local t = i / 10
  local y = exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t)
  return x[3] * exp(-t * x[1]) - x[4] * exp(-t * x[2]) + x[6] * exp(-t * x[5]) - y
end)
local osborne_start = { 1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5 }
add_rows("Osborne 2", osborne_start, { 4.01377e-2 }, 65, function(x, i)
  local t = (i - 1) / 10
  local model = x[1] * exp(-t * x[5])
  for k = 2, 4 do
    model = model + x[k] * exp(-(t - x[k + 7]) ^ 2 * x[k + 4])
  end
  return observed.osborne2[i] - model
end)

for _, case in ipairs { { 6, 2.28767e-3 }, { 9, 1.39976e-6 }, { 12, 4.72238e-10 } } do
  local n = case[1]
  add_rows("Watson " .. n, filled(n, 0), { case[2] }, 31, function(x, i)
    if i > 29 then
      return i == 30 and x[1] or x[2] - x[1] ^ 2 - 1
    end
    local t, slope, height = i / 29, 0, x[1]
    for j = 2, n do
      slope = slope + (j - 1) * x[j] * t ^ (j - 2)
      height = height + x[j] * t ^ (j - 1)
    end
    return slope - height ^ 2 - 1
  end)
end

local function cycled(count, pattern)
  return list(count, function(i)
    return pattern[(i - 1) % #pattern + 1]
  end)
end

-- The sum over j of term(x[j], j).
local function sum(x, term)
  local total = 0
  for j = 1, #x do
    total = total + term(x[j], j)
  end
  return total
end

local function itself(value)
  return value
end

add_rows("extended Rosenbrock", cycled(10, { -1.2, 1 }), { 0 }, 10, rosenbrock)
add_rows("extended Powell singular", cycled(12, { 3, -1, 0, 1 }), { 0 }, 12, powell)

for _, case in ipairs { { 4, 2.24997e-5, 9.37629e-6 }, { 10, 7.08765e-5, 2.93660e-4 } } do
  local n = case[1]
  add_rows("penalty I " .. n, list(n, itself), { case[2] }, n + 1, function(x, i)
    if i <= n then
      return sqrt(1e-5) * (x[i] - 1)
    end
    return sum(x, function(v)
      return v * v
    end) - 0.25
  end)
  add_rows("penalty II " .. n, filled(n, 0.5), { case[3] }, 2 * n, function(x, i)
    if i == 1 then
      return x[1] - 0.2
    elseif i <= n then
      return sqrt(1e-5) * (exp(x[i] / 10) + exp(x[i - 1] / 10) - exp(i / 10) - exp((i - 1) / 10))
    elseif i < 2 * n then
      return sqrt(1e-5) * (exp(x[i - n + 1] / 10) - exp(-0.1))
    end
    return sum(x, function(v, j)
      return (n - j + 1) * v * v
    end) - 1
  end)
end

local N = 10
local H = 1 / (N + 1)

local falling = list(N, function(j)
  return 1 - j / N
end)
add_rows("variably dimensioned", falling, { 0 }, N + 2, function(x, i)
  if i <= N then
    return x[i] - 1
  end
  return sum(x, function(v, j)
    return j * (v - 1)
  end) ^ (i - N)
end)
add_rows("trigonometric", filled(N, 1 / N), { 0, 2.79506e-5 }, N, function(x, i)
  local cosines = sum(x, function(v)
    return cos(v)
  end)
  return N - cosines + i * (1 - cos(x[i])) - sin(x[i])
end)
add_rows("Brown almost-linear", filled(N, 0.5), { 0 }, N, function(x, i)
  if i < N then
    return x[i] + sum(x, itself) - (N + 1)
  end
  local product = 1
  for j = 1, N do
    product = product * x[j]
  end
  return product - 1
end)

-- x[i], with zeros beyond both ends.
local function padded(x, i)
  return i >= 1 and i <= #x and x[i] or 0
end

local parabola = list(N, function(j)
  return j * H * (j * H - 1)
end)
add_rows("discrete boundary value", parabola, { 0 }, N, function(x, i)
  return 2 * x[i] - padded(x, i - 1) - padded(x, i + 1) + H * H * (x[i] + i * H + 1) ^ 3 / 2
end)
add_rows("discrete integral equation", parabola, { 0 }, N, function(x, i)
  local integral = sum(x, function(v, j)
    return math.min(i, j) * H * (1 - math.max(i, j) * H) * (v + j * H + 1) ^ 3
  end)
  return x[i] + H * integral / 2
end)
add_rows("Broyden tridiagonal", filled(N, -1), { 0 }, N, function(x, i)
  return (3 - 2 * x[i]) * x[i] - padded(x, i - 1) - 2 * padded(x, i + 1) + 1
end)
add_rows("Broyden banded", filled(N, -1), { 0 }, N, function(x, i)
  local band = sum(x, function(v, j)
    return j ~= i and j >= i - 5 and j <= i + 1 and v * (1 + v) or 0
  end)
  return x[i] * (2 + 5 * x[i] ^ 2) + 1 - band
end)

local M = 20
add_rows("linear, full rank", filled(N, 1), { M - N }, M, function(x, i)
  return padded(x, i) - 2 / M * sum(x, itself) - 1
end)
add_rows("linear, rank 1", filled(N, 1), { M * (M - 1) / (4 * M + 2) }, M, function(x, i)
  return i * sum(x, function(v, j)
    return j * v
  end) - 1
end)
local zeroed_minimum = (M * M + 3 * M - 6) / (4 * M - 6)
add_rows("linear, rank 1 with zero columns", filled(N, 1), { zeroed_minimum }, M, function(x, i)
  local inner = sum(x, function(v, j)
    return j > 1 and j < N and j * v or 0
  end)
  return (i < M and i - 1 or 0) * inner - 1
end)

for _, case in ipairs { { 8, 3.51687e-3 }, { 9, 0 }, { 10, 6.50395e-3, 4.77271e-3 } } do
  local n = case[1]
  local spread = list(n, function(j)
    return j / (n + 1)
  end)
  add_rows("Chebyquad " .. n, spread, { case[2], case[3] }, n, function(x, i)
    local total = sum(x, function(v)
      local previous, current = 1, 2 * v - 1
      for _ = 2, i do
        previous, current = current, 2 * (2 * v - 1) * current - previous
      end
      return current
    end)
    return total / n + (i % 2 == 0 and 1 / (i * i - 1) or 0)
  end)
end

return problems
