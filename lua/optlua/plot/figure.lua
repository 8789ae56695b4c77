-- Turns series of numbers into gnuplot's commands.
local axis = require "optlua.plot.axis"
local gnuplot = require "optlua.plot.gnuplot"
local internal = require("optlua.core").internal
local legend = require "optlua.plot.legend"
local values = require "optlua.values"

local M = {}

---@class optlua.plot.Series
---@field x number[]
---@field y number[]
---@field low? number[] With `high`, a band.
---@field high? number[]
---@field label? string
---@field style "lines"|"points"|"path"|"area"
---@field color? integer A position in the palette. Default: the series' own.
---@field dash? integer From 1, which is solid.

---@class optlua.plot.Figure: optlua.PlotOptions
---@field [integer] optlua.plot.Series
---@field ceiling? number The y axis ends here, even if data go higher.
---@field counts? boolean Whether x takes whole values only.
---@field backdrop? {commands: string[], clauses: string[]} What lies under the series.

-- Okabe and Ito's colors, which stay apart under color blindness, without their pale yellow.
local PALETTE = { "0072B2", "D55E00", "009E73", "CC79A7", "E69F00", "56B4E9", "000000" }
local DASHES = { "solid", "(8,5)", "(1,4)", "(10,4,1,4)", "(16,6)", "(4,8)" }
local MARKERS = { 7, 5, 9, 13, 11, 15 }
local TEXT_MARKERS = "*o+x#@%="
local DEFAULT_SIZE = { 6, 4 }
local BUCKETS = 2000

local COMMON_OPTIONS = {
  file = "string",
  title = "string",
  xlabel = "string",
  ylabel = "string",
  logx = "boolean",
  logy = "boolean",
  xrange = "table",
  yrange = "table",
  size = "table",
}

---Describes the options that every plot takes, and `own` ones.
---@param own? table<string, string> Their kinds.
---@return table
function M.option_types(own)
  local described = {}
  for _, kinds in ipairs { COMMON_OPTIONS, own } do
    for name, kind in pairs(kinds) do
      described[name] = { kind }
    end
  end
  return described
end

---A figure with `defaults`, over which go the options that every plot takes.
---@param options table
---@param defaults table
---@return optlua.plot.Figure
function M.new(options, defaults)
  for name in pairs(COMMON_OPTIONS) do
    if options[name] ~= nil then
      defaults[name] = options[name]
    end
  end
  return defaults
end

local function cycle(list, position)
  return list[(position - 1) % #list + 1]
end

---The rows worth drawing: of those that share a sliver of the x axis in turn, the ends and extremes.
---@param series optlua.plot.Series
---@param x optlua.plot.Axis
---@param y optlua.plot.Axis
---@return (integer|false)[] rows False stands for a gap.
local function rows_to_draw(series, x, y)
  local rows, ys, thin = {}, series.y, series.style == "lines" and #series.y > 2 * BUCKETS
  local function bucket_of(i)
    return ys[i] and x:shows(series.x[i]) and y:shows(ys[i]) and x:share(series.x[i]) * BUCKETS // 1
  end
  local first = 1
  while first <= #ys do
    local bucket, last, lowest, highest = bucket_of(first), first, first, first
    while thin and bucket and bucket_of(last + 1) == bucket do
      last = last + 1
      lowest, highest =
        ys[last] < ys[lowest] and last or lowest, ys[last] > ys[highest] and last or highest
    end
    for _, row in ipairs { first, math.min(lowest, highest), math.max(lowest, highest), last } do
      local drawn = bucket and row or false
      if drawn ~= rows[#rows] then
        rows[#rows + 1] = drawn
      end
    end
    first = last + 1
  end
  return rows
end

---@param name string
---@param series optlua.plot.Series
---@param x optlua.plot.Axis
---@param y optlua.plot.Axis
---@return string? block Nil if no point can be drawn.
---@return integer points
local function data_block(name, series, x, y)
  local lines, points = { name .. " << END" }, 0
  local function clipped(value)
    return value == value and values.spell(math.max(y.low, math.min(value, y.high)), 17) or "NaN"
  end
  for _, i in ipairs(rows_to_draw(series, x, y)) do
    local line = i and values.spell(series.x[i], 17) .. " " .. values.spell(series.y[i], 17) or ""
    if i and series.low then
      line = ("%s %s %s"):format(line, clipped(series.low[i]), clipped(series.high[i]))
    end
    lines[#lines + 1], points = line, points + (i and 1 or 0)
  end
  return points > 0 and table.concat(lines, "\n") .. "\nEND" or nil, points
end

---@param series optlua.plot.Series
---@param position integer
---@param points integer
---@return string[] under
---@return string[] over The first goes in the legend.
local function styles_of(series, position, points)
  local shade = series.color or position
  local color = ('lc rgb "#%s"'):format(cycle(PALETTE, shade))
  local dash = cycle(DASHES, series.dash or (shade - 1) // #PALETTE + 1)
  local line = ("%s lw 2 dt %s"):format(color, dash)
  local fill = ("with filledcurves %%s %s fs transparent solid 0.18 noborder"):format(color)
  local under = { series.low and "using 1:3:4 " .. fill:format "" }
  if series.style == "points" or points == 1 then
    local size = points > 2000 and 0.25 or points > 100 and 0.45 or 0.7
    return under,
      { ("with points %s pt %d ps %s"):format(color, cycle(MARKERS, shade), values.spell(size, 2)) }
  elseif series.style == "area" then
    return { fill:format "x1" }, { "with lines " .. line }
  elseif series.style == "path" then
    return under,
      {
        ("with %s %s"):format(points <= 60 and "linespoints pt 7 ps 0.35" or "lines", line),
        'every ::0::0 with points pt 7 ps 0.9 lc rgb "white"',
        ("every ::0::0 with points pt 6 ps 0.9 lw 1.5 %s"):format(color),
        ("every ::%d with points pt 7 ps 1 %s"):format(points - 1, color),
      }
  end
  return under, { "with lines " .. line }
end

---@param series optlua.plot.Series
---@param position integer
---@param points integer
---@return string
local function text_style_of(series, position, points)
  if series.style == "points" or points == 1 then
    local at = (position - 1) % #TEXT_MARKERS + 1
    return ('with points lt %d pt "%s"'):format(position, TEXT_MARKERS:sub(at, at))
  end
  return "with lines lt " .. position
end

---@param figure optlua.plot.Figure
---@return number[]
local function size_of(figure)
  local size = values.numbers(figure.size or DEFAULT_SIZE, "option 'size'")
  if #size ~= 2 or not (size[1] >= 2 and size[1] <= 40 and size[2] >= 1.5 and size[2] <= 40) then
    internal.fail "option 'size' must be {width, height} in inches, from {2, 1.5} to {40, 40}"
  end
  return size
end

---@param figure optlua.plot.Figure
---@param format string
---@return string picture
function M.render(figure, format)
  local plain, x, y = format == "text", axis.new("x", figure), axis.new("y", figure)
  if plain and figure.ylabel and not figure.backdrop then -- a terminal cannot turn text on its side
    figure.title = (figure.title and figure.title .. ": " or "") .. figure.ylabel
    figure.ylabel = nil
  end
  local backdrop = figure.backdrop or { commands = {}, clauses = {} }
  local place, size = legend.place(figure, x, y, size_of(figure))
  local commands = {
    table.concat(backdrop.commands, "\n"),
    x:commands(figure, plain),
    y:commands(figure, plain),
    ("set title %s noenhanced"):format(gnuplot.quote(figure.title or "")),
    "set key Left reverse samplen 2.5 noenhanced "
      .. (plain and place ~= "off" and "below" or place),
    "set clip two",
    plain and "set border 3" or 'set key spacing 1.2\nset border 3 lc rgb "#333333"',
    (plain or figure.backdrop) and "set border 15" or 'set grid back lt 1 lw 0.5 lc rgb "#E2E2E2"',
  }
  local clauses, top = table.move(backdrop.clauses, 1, #backdrop.clauses, 1, {}), {}
  for position, series in ipairs(figure) do
    local name = "$series" .. position
    local block, points = data_block(name, series, x, y)
    local under, over = styles_of(series, position, points)
    if plain then
      under, over = {}, { text_style_of(series, position, points) }
    end
    commands[#commands + 1] = block
    for _, style in ipairs(block and under or {}) do
      clauses[#clauses + 1] = ("%s %s notitle"):format(name, style)
    end
    for i, style in ipairs(over) do
      local title = i == 1 and series.label and "title " .. gnuplot.quote(series.label) or "notitle"
      if block or i == 1 then
        top[#top + 1] = ("%s %s %s"):format(block and name or "keyentry", style, title)
      end
    end
  end
  table.move(top, 1, #top, #clauses + 1, clauses)
  commands[#commands + 1] = "plot " .. table.concat(clauses, ", ")
  return gnuplot.run(commands, format, size)
end

---@param figure optlua.plot.Figure
---@return boolean
function M.has_points(figure)
  for _, series in ipairs(figure) do
    for _, value in ipairs(series.y) do
      if values.is_finite(value) then
        return true
      end
    end
  end
  return false
end

---Writes the figure to its `file`, or to the terminal.
---@param figure optlua.plot.Figure
function M.draw(figure)
  gnuplot.deliver(M.render(figure, gnuplot.format_for(figure.file)), figure.file)
end

return M
