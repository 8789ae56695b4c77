-- Classic objectives that are not sums of squares, in plain scalar Lua, with their known minima.
-- The non-smooth ones are from the collection of Luksan and Vlcek (2000).
local abs, exp, log, max, sqrt = math.abs, math.exp, math.log, math.max, math.sqrt
local sin, cos, pi = math.sin, math.cos, math.pi

---@type spec.Classic[]
local problems = {}

local function add(name, x0, minimum, f, x)
  problems[#problems + 1] = { name = name, x0 = x0, minima = { minimum }, f = f, x = x }
end

local function sum(first, last, term)
  local total = 0
  for i = first, last do
    total = total + term(i)
  end
  return total
end

-- Smooth

add("Himmelblau", { 0, 0 }, 0, function(x)
  return (x[1] ^ 2 + x[2] - 11) ^ 2 + (x[1] + x[2] ^ 2 - 7) ^ 2
end)
add("six-hump camel", { 0, 0 }, -1.0316284535, function(x)
  local a, b = x[1], x[2]
  return (4 - 2.1 * a ^ 2 + a ^ 4 / 3) * a ^ 2 + a * b + (4 * b ^ 2 - 4) * b ^ 2
end)
add("Goldstein and Price", { 0, -0.8 }, 3, function(x)
  local a, b = x[1], x[2]
  return (1 + (a + b + 1) ^ 2 * (19 - 14 * a + 3 * a * a - 14 * b + 6 * a * b + 3 * b * b))
    * (30 + (2 * a - 3 * b) ^ 2 * (18 - 32 * a + 12 * a * a + 48 * b - 36 * a * b + 27 * b * b))
end, { 0, -1 })
add("Branin", { 0, 0 }, 5 / (4 * pi), function(x)
  local valley = x[2] - 5.1 / (4 * pi * pi) * x[1] ^ 2 + 5 / pi * x[1] - 6
  return valley ^ 2 + 10 * (1 - 1 / (8 * pi)) * cos(x[1]) + 10
end)
add("McCormick", { 0, 0 }, -sqrt(3) / 2 - pi / 3, function(x)
  return sin(x[1] + x[2]) + (x[1] - x[2]) ^ 2 - 1.5 * x[1] + 2.5 * x[2] + 1
end)
add("Easom", { 2.2, 2.5 }, -1, function(x)
  return -cos(x[1]) * cos(x[2]) * exp(-(x[1] - pi) ^ 2 - (x[2] - pi) ^ 2)
end, { pi, pi })
add("cube", { -1.2, 1 }, 0, function(x)
  return 100 * (x[2] - x[1] ^ 3) ^ 2 + (1 - x[1]) ^ 2
end, { 1, 1 })
add("steep Rosenbrock", { -1.2, 1 }, 0, function(x)
  return 1e8 * (x[2] - x[1] ^ 2) ^ 2 + (1 - x[1]) ^ 2
end, { 1, 1 })
add("Rosenbrock in mixed units", { -1.2e-8, 1e8 }, 0, function(x)
  return 100 * (x[2] / 1e8 - (x[1] * 1e8) ^ 2) ^ 2 + (1 - x[1] * 1e8) ^ 2
end, { 1e-8, 1e8 })
add("cliff", { 0, -1 }, 0.199786613, function(x)
  return (0.01 * x[1] - 0.03) ^ 2 - x[1] + x[2] + exp(20 * (x[1] - x[2]))
end, { 3, 3 + log(20) / 20 })
add("Maratos", { 1.1, 0.1 }, -1.0000000625, function(x)
  return x[1] + 1e6 * (x[1] ^ 2 + x[2] ^ 2 - 1) ^ 2
end)
add("Miele and Cantrell", { 1, 2, 2, 2 }, 0, function(x)
  return (exp(x[1]) - x[2]) ^ 4 + 100 * (x[2] - x[3]) ^ 6 + math.tan(x[3] - x[4]) ^ 4 + x[1] ^ 8
end)
add("Hilbert quadratic", { 0, 0, 0, 0, 0, 0, 0, 0 }, 0, function(x)
  return sum(1, 8, function(i)
    return sum(1, 8, function(j)
      return (x[i] - 1) * (x[j] - 1) / (i + j - 1)
    end)
  end)
end)
add("graded quadratic", { 0, 0, 0, 0, 0, 0, 0 }, 0, function(x)
  return sum(1, 7, function(i)
    return 1e4 ^ (i - 4) * (x[i] - i) ^ 2
  end)
end, { 1, 2, 3, 4, 5, 6, 7 })
add("Zakharov", { 5, 5, 5, 5, 5 }, 0, function(x)
  local weighted = sum(1, 5, function(i)
    return i * x[i] / 2
  end)
  return weighted ^ 2 + weighted ^ 4 + sum(1, 5, function(i)
    return x[i] ^ 2
  end)
end, { 0, 0, 0, 0, 0 })
add("Trid", { 0, 0, 0, 0, 0, 0 }, -50, function(x)
  return sum(1, 6, function(i)
    return (x[i] - 1) ^ 2 - (i > 1 and x[i] * x[i - 1] or 0)
  end)
end, { 6, 10, 12, 12, 10, 6 })
add("Chebyshev and Rosenbrock", { -1, 1, 1, 1, 1, 1 }, 0, function(x)
  return (x[1] - 1) ^ 2 / 4
    + sum(1, 5, function(i)
      return (x[i + 1] - 2 * x[i] ^ 2 + 1) ^ 2
    end)
end, { 1, 1, 1, 1, 1, 1 })
add("hyperbola", { 100, -3000 }, 2, function(x)
  return sqrt(1 + x[1] ^ 2) + sqrt(1 + (x[2] - 1) ^ 2)
end, { 0, 1 })
add("exponential wall", { 300 }, 0, function(x)
  return exp(x[1]) - 1 - x[1]
end, { 0 })
add("entropy", { 5, 1e-3, 40 }, -3 / exp(1), function(x)
  return sum(1, 3, function(i)
    return x[i] * log(x[i])
  end)
end, { exp(-1), exp(-1), exp(-1) })
add("Lennard-Jones pair", { 3 }, -1, function(x)
  return 4 * (x[1] ^ -12 - x[1] ^ -6)
end, { 2 ^ (1 / 6) })
add("expanded quartic", { 3 }, 0, function(x)
  return x[1] ^ 4 - 4 * x[1] ^ 3 + 6 * x[1] ^ 2 - 4 * x[1] + 1
end)

-- With branches

add("Huber location", { 100, -100 }, 14, function(x)
  local function huber(r)
    return abs(r) <= 1 and r * r / 2 or abs(r) - 0.5
  end
  return huber(x[1] - 1) + huber(x[1] + 6.5) + huber(x[2] - 4) + huber(x[2] + 4.5)
end)
add("one-sided penalty", { -4, 7 }, 1000 / 2001, function(x)
  local excess = x[1] + x[2] - 2
  return (x[1] - 2) ^ 2 + (x[2] - 1) ^ 2 + (excess > 0 and 1000 * excess ^ 2 or 0)
end)
add("barrier with an infinite wall", { 0.999, 0.0005 }, 3 * log(3), function(x)
  if x[1] <= 0 or x[2] <= 0 or x[1] + x[2] >= 1 then
    return math.huge
  end
  return -log(x[1]) - log(x[2]) - log(1 - x[1] - x[2])
end, { 1 / 3, 1 / 3 })
add("power three halves", { 3, -2 }, 0, function(x)
  return abs(x[1] - 1) ^ 1.5 + abs(x[1] + x[2]) ^ 1.5
end, { 1, -1 })

-- Not smooth at the minimum

add("absolute values", { 0.7, -3, 12 }, 0, function(x)
  return abs(x[1]) + 10 * abs(x[2] - 1) + 0.1 * abs(x[3] + 2)
end, { 0, 1, -2 })
add("cone", { 3, -4 }, 0, function(x)
  return sqrt((x[1] - 1) ^ 2 + 5 * (x[2] - 2) ^ 2)
end, { 1, 2 })
add("non-smooth Rosenbrock", { -1.2, 1 }, 0, function(x)
  return 8 * abs(x[1] ^ 2 - x[2]) + (1 - x[1]) ^ 2
end)
add("crescent", { -1.5, 2 }, 0, function(x)
  local bowl = x[1] ^ 2 + (x[2] - 1) ^ 2
  return max(bowl + x[2] - 1, -bowl + x[2] + 1)
end)
add("CB2", { 1, -0.1 }, 1.9522245, function(x)
  return max(x[1] ^ 2 + x[2] ^ 4, (2 - x[1]) ^ 2 + (2 - x[2]) ^ 2, 2 * exp(x[2] - x[1]))
end)
add("CB3", { 2, 2 }, 2, function(x)
  return max(x[1] ^ 4 + x[2] ^ 2, (2 - x[1]) ^ 2 + (2 - x[2]) ^ 2, 2 * exp(x[2] - x[1]))
end, { 1, 1 })
add("Demyanov and Malozemov", { 1, 1 }, -3, function(x)
  return max(5 * x[1] + x[2], -5 * x[1] + x[2], x[1] ^ 2 + x[2] ^ 2 + 4 * x[2])
end, { 0, -3 })
add("QL", { -1, 5 }, 7.2, function(x)
  return x[1] ^ 2 + x[2] ^ 2 + 10 * max(0, 4 - 4 * x[1] - x[2], 6 - x[1] - 2 * x[2])
end)
add("LQ", { -0.5, -0.5 }, -sqrt(2), function(x)
  return -x[1] - x[2] + max(0, x[1] ^ 2 + x[2] ^ 2 - 1)
end)
add("Mifflin 1", { 0.8, 0.6 }, -1, function(x)
  return -x[1] + 20 * max(x[1] ^ 2 + x[2] ^ 2 - 1, 0)
end)
add("Mifflin 2", { -1, -1 }, -1, function(x)
  local circle = x[1] ^ 2 + x[2] ^ 2 - 1
  return -x[1] + 2 * circle + 1.75 * abs(circle)
end)
add("Wolfe", { 3, 2 }, -8, function(x)
  if x[1] >= abs(x[2]) then
    return 5 * sqrt(9 * x[1] ^ 2 + 16 * x[2] ^ 2)
  end
  return 9 * x[1] + 16 * abs(x[2]) - (x[1] <= 0 and x[1] ^ 9 or 0)
end)
add("Rosen and Suzuki", { 0, 0, 0, 0 }, -44, function(x)
  local a, b, c, d = x[1], x[2], x[3], x[4]
  local violation = max(
    0,
    a * a + b * b + c * c + d * d + a - b + c - d - 8,
    a * a + 2 * b * b + c * c + 2 * d * d - a - d - 10,
    a * a + b * b + c * c + 2 * a - b - d - 5
  )
  return a * a + b * b + 2 * c * c + d * d - 5 * a - 5 * b - 21 * c + 7 * d + 10 * violation
end)
add("largest square", { 1, 2, 3, 4, 5, -6, -7, -8, -9, -10 }, 0, function(x)
  local largest = 0
  for i = 1, 10 do
    largest = max(largest, x[i] ^ 2)
  end
  return largest
end)
add("soft threshold", { 5, 5, 5 }, 4.125, function(x)
  return sum(1, 3, function(i)
    return (x[i] - ({ 3, 0.5, -2 })[i]) ^ 2 / 2 + abs(x[i])
  end)
end)

return problems
