local ol = require "optlua"
local support = require "spec.support"
local convergence = require "optlua.plot.convergence"
require "optlua.busted"

local function double_well(x)
  return x[1] ^ 2 + (x[2] ^ 2 - 1) ^ 2
end

local function svg_of(draw)
  local path = support.temp_path ".svg"
  draw(path)
  return support.read(path)
end

---The corners of the first curve in an SVG, in pixels.
local function corners_of(svg)
  local corners = {}
  local path = svg:match 'id="gnuplot_plot_1".-(<path.-)</g>'
  for x, y in path:gmatch "[ML]([%d.]+),([%d.]+)" do
    corners[#corners + 1] = { tonumber(x), tonumber(y) }
  end
  return corners
end

describe("ol.plot", function()
  it("writes the format that the file's name asks for", function()
    local signatures = { [".svg"] = "<?xml", [".PNG"] = "\137PNG", [".pdf"] = "%PDF" }
    for suffix, signature in pairs(signatures) do
      local path = support.temp_path(suffix)
      ol.plot.scatter { { x = { 1, 2 }, y = ol.tensor { 3, 4 } }, file = path }
      assert.equal(signature, support.read(path):sub(1, #signature))
    end
  end)

  it("spaces decades evenly on a logarithmic axis, and leaves out what it cannot show", function()
    local corners = corners_of(svg_of(function(file)
      ol.plot.lines { { y = { 1, 1e-3, 1e-9, 0, 0 / 0 } }, logy = true, file = file }
    end))
    assert.equal(3, #corners)
    assert.near(2, (corners[3][2] - corners[2][2]) / (corners[2][2] - corners[1][2]), 1e-3)
  end)

  it("does the same along x", function()
    local corners = corners_of(svg_of(function(file)
      ol.plot.lines { { x = { 1, 10, 1000 }, y = { 1, 3, 2 } }, logx = true, file = file }
    end))
    assert.near(2, (corners[3][1] - corners[2][1]) / (corners[2][1] - corners[1][1]), 1e-3)
  end)

  it("thins a long curve, and keeps its spikes", function()
    local y = ol.zeros(30000)
    y[12345] = 1
    local svg = svg_of(function(file)
      ol.plot.lines { y = y, file = file }
    end)
    local top, bottom = math.huge, 0
    for _, corner in ipairs(corners_of(svg)) do
      top, bottom = math.min(top, corner[2]), math.max(bottom, corner[2])
    end
    assert.is_true(bottom - top > 250)
    assert.is_true(#svg < 150000)
  end)

  it("keeps labels as text", function()
    local label = 'a_b^{2} `echo run` <i>&"]]> \\n @x %s é'
    local svg = svg_of(function(file)
      local series = { y = { 1, 2 }, label = label }
      ol.plot.lines { series, title = label, xlabel = label, ylabel = "a\nb\255", file = file }
    end)
    local shown = '<text>a_b^{2} `echo run` &lt;i>&amp;"]]&gt; \\n @x %s é</text>'
    assert.equal(3, select(2, svg:gsub(shown:gsub("%p", "%%%0"), "")))
    assert.matches("a b\u{FFFD}", svg)
  end)

  it("keeps what gnuplot would take for a character's code", function()
    local svg = svg_of(function(file)
      ol.plot.lines { y = { 1, 2 }, title = "&#xZ \\U+003C", file = file }
    end)
    assert.matches(">&amp;#xZ \\U+003C<", svg, 1, true)
  end)

  it("draws a line among points", function()
    local svg = svg_of(function(file)
      ol.plot.scatter { { y = { 1, 2, 4 }, style = "lines" }, { y = { 3, 1 } }, file = file }
    end)
    assert.equal(3, #corners_of(svg))
    assert.equal(2, select(2, svg:match('id="gnuplot_plot_2".*'):gsub("#gpPt", "")))
  end)

  it("draws constant, single, tiny and huge values", function()
    local cases = { { 0, 0 }, { 5 }, { 1e-200, 2e-200 }, { -1e290, 1e290 }, { 1, 1 + 1e-11 } }
    for _, y in ipairs(cases) do
      assert.matches(
        "</svg>",
        svg_of(function(file)
          ol.plot.lines { y = y, file = file }
        end)
      )
    end
  end)

  it("draws in the terminal without a file", function()
    local text =
      support.output_of 'require("optlua").plot.lines { { y = { 1, 4, 9 }, label = "sq" } }'
    assert.matches("%*+sq", text)
    assert.not_matches("\27", text)
  end)

  it("names a landscape's paths, with structured points too", function()
    local function bowl(p)
      return p.a ^ 2 + 3 * p.b ^ 2
    end
    local paths = { ol.minimize(bowl, { a = 1, b = 1 }, { method = "gd" }), { { 0, 1 }, { 1, 0 } } }
    local svg = svg_of(function(file)
      ol.plot.landscape(
        bowl,
        { paths = paths, labels = { [2] = "mine" }, resolution = 20, file = file }
      )
    end)
    assert.matches("<text>gd</text>.*<text>mine</text>", svg)
  end)

  it("draws a landscape that is flat, or not finite everywhere", function()
    for _, f in ipairs {
      function()
        return 1
      end,
      function(x)
        return math.log(x[1]) + x[2]
      end,
    } do
      assert.matches(
        "</svg>",
        svg_of(function(file)
          ol.plot.landscape(f, { resolution = 10, file = file })
        end)
      )
    end
  end)

  it("counts a spectrum's negative eigenvalues", function()
    assert.matches(
      "<text>1 negative</text>",
      svg_of(function(file)
        ol.plot.spectrum(ol.classify(double_well, { 0, 0 }), { file = file })
      end)
    )
    assert.matches(
      "<text>2 negative</text>",
      svg_of(function(file)
        ol.plot.spectrum { { 3, -1, -2 }, file = file }
      end)
    )
    assert.matches(
      "<text>density</text>",
      svg_of(function(file)
        ol.plot.spectrum(ol.spectral_density(double_well, { 0, 0 }), { file = file })
      end)
    )
  end)

  it("draws a run's history", function()
    local r = ol.minimize(double_well, { 1, 2 }, { method = "gd", lr = 0.01, max_iter = 9 })
    assert.equal(10, #corners_of(svg_of(function(file)
      r:plot { y = "grad_norm", file = file }
    end)))
    assert.error_matches(function()
      r:plot { y = "grad_nrom" }
    end, "did you mean 'grad_norm'")
  end)

  it("names misuse, at the caller's line", function()
    for pattern, plot in pairs {
      ["x has 1 values, but y has 2"] = { { x = { 1 }, y = { 1, 2 } } },
      ["did you mean 'title'"] = { { y = { 1 } }, titel = "a" },
      ["no y is finite and positive"] = { { y = { -1 } }, logy = true },
      ["must end in .svg, .png or .pdf"] = { { y = { 1 } }, file = support.temp_path ".jpg" },
      ["entry 2 is a string"] = { { y = { 1, "2" } } },
    } do
      local _, message = pcall(function()
        ol.plot.lines(plot)
      end)
      assert.matches("plot_spec.lua:%d+: .*" .. pattern, message)
    end
  end)

  it("reports an unwritable path before it evaluates anything", function()
    assert.error_matches(function()
      ol.plot.landscape(error, { file = support.temp_path "/missing.svg" })
    end, "missing.svg: cannot write it")
  end)

  it("names the package when gnuplot is missing, and keeps the old file", function()
    local path = support.temp_file("old", ".svg")
    local code = ("ol.plot.lines { y = { 1 }, file = %q }"):format(path)
    local outcome =
      support.execute { "env", "PATH=" .. support.temp_folder(), support.executable, "-e", code }
    assert.matches("install the package gnuplot%-nox", outcome.stderr)
    assert.equal("old", support.read(path))
  end)
end)

describe("a curve over seeds", function()
  local function run(status, values)
    return {
      status = status,
      history = { iteration = ol.range(0, #values - 1), value = ol.tensor(values) },
    }
  end

  it(
    "has their median and quartiles, where a stopped run stays and a diverged one is infinite",
    function()
      local runs = {
        run("budget", { 9, 5, 1 }),
        run("converged", { 9, 2 }),
        run("budget", { 9, 0 / 0, 4 }),
        run("budget", { 9, 7, 3 }),
        run("nonfinite", { 9, 0.5 }),
      }
      local curve = convergence.figure({ { runs = runs } }, { x = "iterations", y = "value" })[1]
      assert.all_near(
        { { 9, 2, 2 }, { 9, 5, 3 }, { 9, 6, 4 } },
        { curve.low, curve.y, curve.high },
        1e-12
      )
    end
  )
end)
