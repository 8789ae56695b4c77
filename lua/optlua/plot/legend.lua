-- Finds a place for a figure's legend where it hides no data.
local values = require "optlua.values"

local M = {}

-- In inches.
local LETTER, LINE, SAMPLE, MARGINS = 0.075, 0.2, 0.6, 0.9
local STEPS_ACROSS = 40
local MOST_ROWS, MOST_ENTRIES = 24, 72

-- In the order of preference, with the share of the free room that lies to the left and below.
local places = {
  { name = "top right", across = 1, up = 1 },
  { name = "bottom left", across = 0, up = 0 },
  { name = "top left", across = 0, up = 1 },
  { name = "bottom right", across = 1, up = 0 },
  { name = "center right", across = 1, up = 0.5 },
}

---Calls `visit` along a curve, with shares of the axes.
---@param series optlua.plot.Series
---@param ys number[]
---@param x optlua.plot.Axis
---@param y optlua.plot.Axis
---@param visit fun(across: number, up: number)
local function trace(series, ys, x, y, visit)
  local last_across, last_up
  for i, value in ipairs(ys) do
    if x:shows(series.x[i]) and y:shows(value) then
      local across = math.max(-1, math.min(x:share(series.x[i]), 2))
      local up = math.max(-1, math.min(y:share(value), 2))
      if last_across and series.style ~= "points" then
        local steps = STEPS_ACROSS * (math.abs(across - last_across) + math.abs(up - last_up))
        for step = 1, steps do
          local share = step / steps
          visit(last_across + share * (across - last_across), last_up + share * (up - last_up))
        end
      end
      visit(across, up)
      last_across, last_up = across, up
    end
  end
end

---@param figure optlua.plot.Figure
---@param x optlua.plot.Axis
---@param y optlua.plot.Axis
---@param size number[] The figure's, in inches.
---@return string place As `set key` takes it.
---@return number[] size Larger, if the legend stands beside the plot.
function M.place(figure, x, y, size)
  local count, longest = 0, 0
  for _, series in ipairs(figure) do
    if series.label then
      count = count + 1
      longest = math.max(longest, utf8.len(values.printable(series.label)) or 0)
    end
  end
  if count == 0 or count > MOST_ENTRIES then
    return "off", size
  end
  local width, height = SAMPLE + LETTER * longest, LINE * count + 0.1
  local wide, tall =
    width / (size[1] - MARGINS * (figure.backdrop and 2 or 1)), height / (size[2] - MARGINS)
  local covered = {}
  local function visit(across, up)
    for _, place in ipairs(places) do
      local right, above = across - place.across * (1 - wide), up - place.up * (1 - tall)
      covered[place] = covered[place]
        or right >= 0 and right <= wide and above >= 0 and above <= tall
    end
  end
  for _, series in ipairs(figure) do
    for _, ys in ipairs { series.y, series.low, series.high } do
      trace(series, ys, x, y, visit)
    end
  end
  for _, place in ipairs(places) do
    if not covered[place] and wide < 0.8 and tall < 0.6 then
      return "inside " .. place.name .. (figure.backdrop and " opaque" or ""), size
    end
  end
  if figure.backdrop then -- its color bar stands at the right
    return "below", { math.max(size[1], width + MARGINS), size[2] + height }
  end
  local columns = math.ceil(count / MOST_ROWS)
  local rows = math.ceil(count / columns)
  local grown = { size[1] + columns * width - SAMPLE, math.max(size[2], LINE * rows + MARGINS) }
  return "outside right top vertical maxrows " .. rows, grown
end

return M
