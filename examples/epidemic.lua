-- Fits an SIR model to daily counts of the infected, by Poisson maximum likelihood. The derivatives
-- go through a plain Runge-Kutta loop. A CSV file needs a column named "infected".
--
--   optlua examples/epidemic.lua [counts.csv population [picture.svg]]
local ol = require "optlua"

local STEPS_A_DAY = 4
local population = 1000
if arg[1] then
  population = assert(tonumber(arg[2]), "give the population after the file's name")
end

local function slope(p, u)
  local infections = p.contact * u[1] * u[2] / population
  return ol.tensor { -infections, infections - p.recovery * u[2] }
end

-- The number of infected at the end of each day. The state u is the susceptible and the infected.
local function simulate(p, days)
  local u, h, infected = ol.tensor { population - p.first, p.first }, 1 / STEPS_A_DAY, {}
  for day = 1, days do
    for _ = 1, STEPS_A_DAY do
      local k1 = slope(p, u)
      local k2 = slope(p, u + h / 2 * k1)
      local k3 = slope(p, u + h / 2 * k2)
      local k4 = slope(p, u + h * k3)
      u = u + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    end
    infected[day] = u[2]
  end
  return ol.tensor(infected)
end

-- Poisson counts, as the arrivals of unit rate that come before each mean.
local function made_up_counts()
  print "Made with contact 0.4, recovery 0.1, first 2, and Poisson noise."
  local rng, counts = ol.rng(1), ol.zeros(60)
  for day, mean in ipairs(simulate({ contact = 0.4, recovery = 0.1, first = 2 }, #counts)) do
    counts[day] = (-rng:uniform(population):log()):cumsum():lt(mean):sum()
  end
  return counts
end

local counts = arg[1] and ol.load_csv(arg[1], { columns = { "infected" } }):column(1)
  or made_up_counts()

local function misfit(p)
  local mean = simulate(p, #counts)
  return (mean - counts * mean:log()):sum()
end

local start = { contact = 1, recovery = 0.5, first = 1 }
local r = ol.minimize(misfit, start, { set = ol.sets.box(0, math.huge) })
print(r)

local stderr = ol.covariance(misfit, r.x, { likelihood = true }).stderr
for _, name in ipairs { "contact", "recovery", "first" } do
  print(("%-8s = %.6f +- %.6f"):format(name, r.x[name], stderr[name]))
end

if arg[3] then
  ol.plot.lines {
    { y = counts, label = "counted", style = "points" },
    { y = simulate(r.x, #counts), label = "fitted" },
    xlabel = "day",
    ylabel = "infected",
    file = arg[3],
  }
end
