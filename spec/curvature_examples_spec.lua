local support = require "spec.support"

---Runs an example, and gives its output and the rows of `width` numbers in it.
local function run(name)
  local result = support.run { "examples/" .. name .. ".lua" }
  assert.equal(0, result.code, result.stderr)
  local rows_of_width = { [3] = {}, [4] = {}, [6] = {} }
  for line in result.stdout:gmatch "[^\n]+" do
    local row = {}
    for word in line:gmatch "%S+" do
      row[#row + 1] = tonumber(word)
    end
    if not line:find "%a" then
      table.insert(rows_of_width[#row], row)
    end
  end
  return result.stdout, rows_of_width
end

describe("the example", function()
  it("spin_glass shows an index that rises with energy, and a narrow band of minima", function()
    local text, rows = run "spin_glass"
    local found, tries = text:match "(%d+) of (%d+) searches"
    assert.is_true(found / tries > 0.6)
    assert.is_true(tonumber(text:match "and index: (%S+)") > 0.9)
    assert.is_true(tonumber(text:match "predicted share: (%S+)") < 0.06)
    local largest = rows[3][3]
    assert.near(-2 * math.sqrt(2 / 3), largest[2], 0.15)
    assert.is_true(largest[3] < 0.07 and largest[3] < rows[3][1][3])
  end)

  it("network_spectrum shows negative curvature that fades, and a bulk near zero", function()
    local _, rows = run "network_spectrum"
    local first, last = rows[6][1], rows[6][6]
    assert.is_true(last[2] < first[2] / 10)
    assert.is_true(first[3] < 0 and last[3] > first[3] / 10)
    assert.is_true(first[6] > 0.5 and last[6] > 0.8)
  end)
end)
