-- An experiment as one HTML page that needs no other file, and no script.
local core = require "optlua.core"
local figures = require "optlua.plot.figure"
local spelling = require "optlua.experiment.spelling"
local summary = require "optlua.experiment.summary"
local values = require "optlua.values"

local M = {}

local STYLE = [[
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: white;
       max-width: 76em; margin: 2em auto; padding: 0 1.2em }
h1 { font-size: 1.6em; margin-bottom: 0 }
h2 { font-size: 1.15em; margin: 1.8em 0 .5em }
p, figcaption { color: #555; margin: .4em 0; overflow-wrap: anywhere }
.note { color: #8a4200 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; border-block: 2px solid; font-variant-numeric: tabular-nums }
th { border-bottom: 1px solid }
th, td { padding: .25em .7em; text-align: left; vertical-align: top }
tbody tr:nth-child(even) { background: #f4f6f8 }
td:first-child, .numbers td, .numbers th { white-space: nowrap }
.numbers :is(td, th):not(:first-child, :last-child) { text-align: right }
.figures { display: grid; gap: 1.5em 2em; align-items: end;
           grid-template-columns: repeat(auto-fill, minmax(min(32em, 100%), 1fr)) }
.wide { grid-column: 1 / -1 }
figure { margin: 0; max-width: 100%; break-inside: avoid }
svg { max-width: 100%; height: auto }
summary { cursor: pointer; margin-top: 1em }
]]

local ENTITIES =
  { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&#39;" }

---@param tag string With its attributes.
---@param text any
---@return string
local function element(tag, text)
  local escaped = values.printable(text):gsub("[&<>\"']", ENTITIES)
  return ("<%s>%s</%s>"):format(tag, escaped, tag:match "%w+")
end

---@param rows any[][] The headings come first.
---@param class? string
---@return string
local function html_table(rows, class)
  local lines = {}
  for i, row in ipairs(rows) do
    local cells = {}
    for j, cell in ipairs(row) do
      cells[j] = element(i == 1 and "th" or "td", cell)
    end
    lines[i] = "<tr>" .. table.concat(cells) .. "</tr>"
  end
  local html =
    '<div class="scroll"><table class="%s"><thead>%s</thead><tbody>\n%s\n</tbody></table></div>'
  return html:format(class or "text", lines[1], table.concat(lines, "\n", 2))
end

---@param figure optlua.plot.Figure
---@param caption string
---@param number integer Keeps its ids apart from those of the page's other pictures.
---@return string
local function html_figure(figure, caption, number)
  local svg = figures.render(figure, "svg"):match "<svg.*</svg>"
  svg = svg:gsub("<[^<>]+>", function(tag)
    for _, before_id in ipairs { "%sid=.", "href=.#", "url%(#" } do
      tag = tag:gsub(before_id, "%0f" .. number .. "-")
    end
    return (tag:gsub('%sxmlns[:%a]*=%b""', ""))
  end)
  return ('<figure class="%s">%s\n%s</figure>'):format(
    #figure > 8 and "wide" or "plain",
    svg,
    element("figcaption", caption)
  )
end

local function options_table(experiment)
  local rows = { { "configuration", "options" } }
  for i, configuration in ipairs(experiment.configurations) do
    rows[i + 1] = { configuration.label, spelling.options(configuration.options) }
  end
  return html_table(rows)
end

local function runs_table(experiment)
  local rows = { { "configuration", "seed", "value", "ended", "why" } }
  for i, run in ipairs(experiment.runs) do
    rows[i + 1] =
      { run.label, run.seed, values.spell(run.value, 10), summary.ending(run), run.message }
  end
  return html_table(rows)
end

local function versions_table()
  local _, gnuplot = core.internal.run_program("", "gnuplot", "--version")
  return html_table {
    { "program", "version" },
    { "optlua", ("%s, %s kernels"):format(core.version, core.instruction_set) },
    { "Lua", _VERSION:match "%d.*" },
    { "gnuplot", gnuplot:match "%d[^\n]*" or gnuplot },
  }
end

---@param experiment optlua.Experiment
---@param title string
---@param pictures {figure: optlua.plot.Figure, caption: string}[]
---@return string html
function M.page(experiment, title, pictures)
  local rows, caption = summary.rows(experiment)
  local seeds, problem = {}, experiment.problem
  for i, run in ipairs(experiment.configurations[1].runs) do
    seeds[i] = run.seed
  end
  local parts = {
    '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    element("title", title),
    "<style>\n" .. STYLE .. "</style>\n</head>\n<body>",
    element("h1", title),
    element(
      "p",
      ("Problem: %s. Runs: %d. Written %s."):format(
        type(problem) == "function" and "a Lua function" or spelling.value(problem),
        #experiment.runs,
        os.date "!%Y-%m-%d %H:%M UTC"
      )
    ),
    "<h2>Results</h2>",
    html_table(rows, "numbers"),
    element("p", caption),
  }
  for _, note in ipairs(summary.notes(experiment)) do
    parts[#parts + 1] = element('p class="note"', note)
  end
  parts[#parts + 1] = '<h2>Convergence</h2>\n<div class="figures">'
  for i, picture in ipairs(pictures) do
    parts[#parts + 1] = html_figure(picture.figure, picture.caption, i)
  end
  for _, part in ipairs {
    "</div>\n<h2>Options</h2>",
    options_table(experiment),
    element("p", "Seeds: " .. table.concat(seeds, ", ")),
    "<details><summary>Every run</summary>",
    runs_table(experiment),
    "</details>\n<h2>Versions</h2>",
    versions_table(),
    "</body>\n</html>\n",
  } do
    parts[#parts + 1] = part
  end
  return table.concat(parts, "\n")
end

return M
