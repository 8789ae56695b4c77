local support = require "spec.support"

describe("the example", function()
  for _, name in ipairs { "saddles", "octopus", "rock_paper_scissors" } do
    it(name .. " draws its picture where it is told to", function()
      local path = support.temp_path ".svg"
      local outcome = support.run { "examples/" .. name .. ".lua", path }
      assert.equal(0, outcome.code, outcome.stderr)
      assert.matches("</svg>", support.read(path))
    end)
  end

  it("compare needs no gnuplot for its table, in which SAGA ends below every SGD", function()
    local without = "PATH=" .. support.temp_folder()
    local text =
      support.execute({ "env", without, support.executable, "examples/compare.lua" }).stdout
    local saga, rows = tonumber(text:match "\nSAGA +(%S+)"), 0
    for value in text:gmatch "\nSGD lr=%S+ +(%S+)" do
      assert.is_true(saga < tonumber(value))
      rows = rows + 1
    end
    assert.equal(4, rows)
  end)
end)
