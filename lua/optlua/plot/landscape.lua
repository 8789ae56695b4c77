-- The contours of a function of two unknowns, under the paths of runs.
local axis = require "optlua.plot.axis"
local core = require "optlua.core"
local figures = require "optlua.plot.figure"
local gnuplot = require "optlua.plot.gnuplot"
local values = require "optlua.values"

local fail = core.internal.fail

local M = {}

local BAR_TICKS = 5

---@param path any
---@return any[] rows
local function rows_of(path)
  local history = type(path) == "table" and path.history
  if not history then
    return values.is_tensor(path) and path:totable() or path
  elseif not history.x then
    fail "a path's run has no iterates in its history: run it with record_x = true"
  end
  return (history.y and core.concat({ history.x, history.y }, 2) or history.x):totable()
end

---@param path any
---@param position integer
---@param label? string
---@return optlua.plot.Series
local function read_path(path, position, label)
  local series = { x = {}, y = {}, style = "path", label = label, dash = position }
  local rows = rows_of(path)
  if type(rows) ~= "table" or #rows == 0 then
    fail(("path %d must be a result, or rows of two numbers"):format(position))
  end
  for i, row in ipairs(rows) do
    row = values.numbers(row, ("row %d of path %d"):format(i, position))
    if #row ~= 2 then
      fail(("a landscape has two unknowns, but path %d has %d"):format(position, #row))
    end
    series.x[i], series.y[i] = row[1], row[2]
  end
  if not label and type(path) == "table" then
    series.label = path.label or path.method == "auto" and "default method" or path.method
  end
  return series
end

---@param paths optlua.plot.Series[]
---@param name "x"|"y"
---@return number[] range What the paths cover, with room around.
local function range_around(paths, name)
  local least, most = math.huge, -math.huge
  for _, path in ipairs(paths) do
    for _, value in ipairs(path[name]) do
      least, most = math.min(least, value), math.max(most, value)
    end
  end
  if least > most then
    return { -2, 2 }
  end
  local room = most > least and 0.25 * (most - least) or math.max(1, math.abs(most) / 4)
  return { least - room, most + room }
end

---@param problem any
---@param run any The first path, which tells how points are structured if it is a result.
---@return fun(x: number, y: number): any
local function height_function(problem, run)
  run = type(run) == "table" and run.history and run or {}
  local like = run.history and run.history.y and { run.x, run.y }
  if like then
    local _, to_x = core.flatten(like[1])
    local _, to_y = core.flatten(like[2])
    local value = type(problem) == "table" and problem.value or problem
    return function(x, y)
      return value(to_x(core.tensor { x }), to_y(core.tensor { y }))
    end
  end
  local flat, unflatten = core.flatten(run.x or type(problem) == "table" and problem.x0 or { 0, 0 })
  if #flat ~= 2 then
    fail(("a landscape has two unknowns, but this problem has %d"):format(#flat))
  end
  return function(x, y)
    return problem(unflatten(core.tensor { x, y }))
  end
end

---@return number[][] rows Each {x, y, height}, along x first.
---@return number[] heights The finite ones, sorted.
local function survey(height_at, xrange, yrange, count)
  local rows, heights = {}, {}
  local xs = core.linspace(xrange[1], xrange[2], count):totable()
  for _, y in ipairs(core.linspace(yrange[1], yrange[2], count):totable()) do
    for _, x in ipairs(xs) do
      local height = height_at(x, y)
      height = values.is_tensor(height) and height:size() == 1 and height:item() or height
      if type(height) ~= "number" then
        fail(("a landscape's function must return a number, got %s"):format(type(height)))
      end
      rows[#rows + 1] = { x, y, height }
      heights[#heights + 1] = values.is_finite(height) and height or nil
    end
  end
  if #heights == 0 then
    fail "there is nothing to draw: the function is nowhere finite in this range"
  end
  return rows, core.sort(core.tensor(heights)):totable()
end

---The square root of the share of heights below this one. Contours at even steps of it are evenly
---spaced around a minimum, however steep the function is elsewhere.
---@param heights number[]
---@param height number
---@return number
local function level_of(heights, height)
  local low, high = 1, #heights
  while low < high do
    local middle = (low + high) // 2
    if heights[middle] < height then
      low = middle + 1
    else
      high = middle
    end
  end
  return math.sqrt((low - 1) / #heights)
end

local function backdrop_of(rows, heights, count, levels, plain)
  local lines, contours, ticks = { "$grid << END" }, {}, {}
  for i, row in ipairs(rows) do
    local finite = values.is_finite(row[3])
    lines[#lines + 1] = ("%s %s %s %s%s"):format(
      values.spell(row[1], 15),
      values.spell(row[2], 15),
      values.spell(finite and row[3] or heights[#heights], 15),
      finite and values.spell(level_of(heights, row[3]), 3) or "NaN",
      i % count == 0 and "\n" or ""
    )
  end
  for i = 1, levels do
    contours[i] = values.spell(values.quantile(heights, ((i - 0.5) / levels) ^ 2), 15)
  end
  for i = 0, BAR_TICKS do
    local share = i / BAR_TICKS
    local height = values.quantile(heights, share ^ 2)
    local gap = math.abs(values.quantile(heights, (share - 1 / BAR_TICKS) ^ 2) - height)
    local unit = gap > 1e-300 and 10 ^ math.floor(math.log(gap, 10) - 1) or 1e-6
    local rounded = values.brief((height / unit + 0.5) // 1 * unit, 10)
    ticks[i + 1] = ('"%s" %s'):format(rounded, values.spell(share, 3))
  end
  local commands = {
    table.concat(lines, "\n") .. "END",
    'set palette defined (0 "#9DB9D3", 0.5 "#D9E4EE", 1 "#FFFFFF")',
    (plain and "" or "set rmargin at screen 0.83\n")
      .. ("set cbrange [0:1]\nset cbtics scale 0 (%s)"):format(table.concat(ticks, ", ")),
  }
  local clauses = { not plain and "$grid using 1:2:4 with image notitle" or nil }
  if heights[1] < heights[#heights] then
    commands[#commands + 1] = "set contour base\nunset surface\nset cntrparam levels discrete "
      .. table.concat(contours, ", ")
      .. '\nset format "%.15g"\nset table $contours\nsplot $grid using 1:2:3\nunset table'
    local style = plain and "dots lt 0" or 'lines lw 0.6 lc rgb "#7C8B99"'
    clauses[#clauses + 1] = ("$contours using 1:2 with %s notitle"):format(style)
  elseif plain then
    clauses[1] = "$grid using 1:2 with dots lt 0 notitle"
  end
  return { commands = commands, clauses = clauses }
end

local function check_count(options, name, default, most)
  local count = math.tointeger(options[name] or default)
  if not count or count < 2 or count > most then
    fail(("option '%s' must be an integer from 2 to %d, got %s"):format(name, most, options[name]))
  end
  return count
end

---@param problem any
---@param options optlua.LandscapeOptions
function M.draw(problem, options)
  if options.logx or options.logy then
    fail "a landscape's axes cannot be logarithmic"
  end
  local format = gnuplot.format_for(options.file)
  local names = type(problem) == "table" and getmetatable(problem).__game and { "x", "y" }
    or { "x₁", "x₂" }
  local figure = figures.new(options, { xlabel = names[1], ylabel = names[2], size = { 5.6, 4.4 } })
  local paths, first = options.paths or {}, nil
  paths = paths.runs or paths.history and { paths } or paths
  for position, path in ipairs(paths) do
    if type(path) ~= "table" or path.status ~= "failed" then
      first = first or path
      figure[#figure + 1] = read_path(path, position, (options.labels or {})[position])
    end
  end
  for _, name in ipairs { "x", "y" } do
    local range = options[name] or options[name .. "range"] or range_around(figure, name)
    figure[name .. "range"] = axis.check_range(range, ("option '%s'"):format(name))
  end
  local count = check_count(options, "resolution", 121, 1000)
  local levels = check_count(options, "levels", format == "text" and 5 or 14, 200)
  local rows, heights = survey(height_function(problem, first), figure.xrange, figure.yrange, count)
  figure.backdrop = backdrop_of(rows, heights, count, levels, format == "text")
  gnuplot.deliver(figures.render(figure, format), options.file)
end

return M
