-- Reads a nonlinear regression file of NIST's Statistical Reference Datasets
-- (https://www.itl.nist.gov/div898/strd/nls/nls_main.shtml), model included.
local ol = require "optlua"

---@class examples.Fit
---@field name string
---@field formula string
---@field starts number[][]
---@field residuals fun(b: any): any
---@field certified? number[] the parameters at the minimum
---@field deviations? number[] their standard deviations
---@field sum_of_squares? number

local nist = {}

local function words(line, convert)
  local found = {}
  for word in line:gmatch "%S+" do
    found[#found + 1] = convert(word) or error(("'%s' is not a number"):format(word), 0)
  end
  return found
end

local function section(text, pattern, what)
  return text:match(pattern) or error("not a NIST regression file: it has no " .. what, 0)
end

-- The data's columns by name, with the functions that the models call.
local function read_scope(text)
  local scope = { exp = ol.exp, log = ol.log, sin = ol.sin, cos = ol.cos, arctan = ol.atan }
  scope.pi = math.pi
  local header, body = section(text, "\nData:%s+(y%s+x.*)", "data"):match "([^\n]*)(.*)"
  local rows = {}
  for line in body:gmatch "%S[^\n]*" do
    rows[#rows + 1] = words(line, tonumber)
  end
  local data = ol.tensor(rows)
  for j, name in ipairs(words(header, tostring)) do
    scope[name] = data:column(j):copy()
  end
  return scope
end

-- "y = b1*exp[-b2*x**2]" becomes function(b) return b[1]*exp(-b[2]*x^2) - y end.
local function compile(formula, scope)
  local lua = formula:gsub("%*%*", "^"):gsub("%[", "("):gsub("%]", ")"):gsub("b(%d+)", "b[%1]")
  local response, model = lua:match "(.-)=(.*)"
  local source = ("return function(b) return (%s) - (%s) end"):format(model, response)
  return assert(load(source, "=model", "t", scope))()
end

local function parse(text)
  local formula = section(text, "\n%s*([%a%[]*y%]?%s+=.-)%+%s+e%s", "model"):gsub("%s+", " ")
  local fit = {
    name = section(text, "Dataset Name:%s*(%S+)", "name"),
    formula = formula,
    residuals = compile(formula, read_scope(text)),
    sum_of_squares = tonumber(section(text, "Residual Sum of Squares:%s*(%S+)", "residual")),
    starts = { {}, {} },
    certified = {},
    deviations = {},
  }
  for line in text:gmatch "\n%s*b%d+%s*=([^\n]*)" do
    local i = #fit.certified + 1
    fit.starts[1][i], fit.starts[2][i], fit.certified[i], fit.deviations[i] =
      table.unpack(words(line, tonumber))
  end
  return fit
end

---@param path string
---@return examples.Fit
function nist.read(path)
  local file <close> = assert(io.open(path))
  local ok, fit = pcall(parse, file:read "a")
  if not ok then
    error(("%s: %s"):format(path, fit), 2)
  end
  return fit
end

---The leading digits that the worst parameter shares with its certified value, of NIST's 11.
---@param found number[]
---@param certified number[]
---@return number
function nist.digits(found, certified)
  local digits = 11.0
  for i, value in ipairs(certified) do
    digits = math.min(digits, -math.log(math.abs(found[i] / value - 1), 10))
  end
  return digits
end

return nist
