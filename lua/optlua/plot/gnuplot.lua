-- Runs gnuplot, and puts its picture in a file or on the terminal.
local internal = require("optlua.core").internal
local values = require "optlua.values"

local M = {}

local FONT = 'font-family="Helvetica,Arial,sans-serif" font-size="12"'

-- Each draws on the same page, in points, so that a figure looks alike in all of them.
local terminals = {
  svg = function(width, height)
    return ('svg size %d,%d background "white" font "Helvetica,10" rounded'):format(
      width * 96 // 1,
      height * 96 // 1
    )
  end,
  png = function(width, height)
    local format = 'pngcairo size %d,%d font "Helvetica,10" fontscale 2 linewidth 2'
      .. " pointscale 2 dashlength 2 rounded"
    return format:format(width * 192 // 1, height * 192 // 1)
  end,
  pdf = function(width, height)
    local format = 'pdfcairo size %sin,%sin font "Helvetica,10" fontscale 0.7'
      .. " linewidth 1.3 dashlength 1.5 rounded"
    return format:format(values.spell(width, 4), values.spell(height, 4))
  end,
  text = function()
    local columns, rows = internal.terminal_size(io.stdout)
    local colored = columns and (os.getenv "NO_COLOR" or "") == ""
    columns, rows = columns and columns > 0 and columns or 80, rows and rows > 0 and rows or 26
    return ("dumb size %d,%d nofeed noenhanced %s"):format(
      math.max(40, math.min(columns - 1, 110)),
      math.max(12, math.min(rows - 2, 30)),
      colored and "ansi" or "mono"
    )
  end,
}

-- Even in plain text, gnuplot's SVG passes "&#x" through as markup, and version 6 reads "\U+" as an
-- escape. An invisible character breaks them up, and is taken out of pictures that hold text.
local JOINER = "\u{2060}"

---A string literal that gnuplot takes as it is: unescaped, it would run what is in backticks.
---@param label any
---@return string
function M.quote(label)
  local escaped = values
    .printable(label)
    :gsub("[&\\]%f[#U]", "%0" .. JOINER)
    :gsub(".", function(byte)
      return ("\\%03o"):format(byte:byte())
    end)
  return '"' .. escaped .. '"'
end

---Checks that a picture can be written there, before any work goes into it.
---@param file? string
---@return "svg"|"png"|"pdf"|"text" format
function M.format_for(file)
  if not file then
    return "text"
  end
  local format = (file:match "%.(%w+)$" or ""):lower()
  if not terminals[format] or format == "text" then
    internal.fail(("%s: a plot's file must end in .svg, .png or .pdf"):format(file))
  end
  internal.check_writable(file)
  return format
end

---@param commands string[]
---@param format string
---@param size number[] The width and the height in inches.
---@return string picture
function M.run(commands, format, size)
  local script = ("set encoding utf8\nset terminal %s\n%s\nunset output\n"):format(
    terminals[format](size[1], size[2]),
    table.concat(commands, "\n")
  )
  local ok, picture, errors = internal.run_program(script, "gnuplot", "--default-settings")
  if ok == nil then
    internal.fail(
      ("plots need gnuplot, which did not start (%s): install the package gnuplot-nox"):format(
        picture
      )
    )
  elseif not ok or picture == "" then
    internal.fail("gnuplot failed: " .. (errors:match "([^\n]+)%s*$" or "it gave no reason"))
  end
  if format == "svg" or format == "text" then
    picture = picture:gsub(JOINER, "")
  end
  if format == "svg" then
    -- gnuplot leaves room for points, and then gives the size in pixels. XML forbids a bare "]]>".
    picture =
      picture:gsub('font%-family="Helvetica" font%-size="10.00"', FONT):gsub("%]%]>", "]]&gt;")
  end
  return picture
end

---@param picture string
---@param file? string
function M.deliver(picture, file)
  if file then
    internal.write_file(file, picture)
  else
    io.stdout:write(((picture .. "\n"):gsub(" +\n", "\n"):gsub("\n+$", "\n")))
  end
end

return M
