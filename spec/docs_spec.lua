-- Every Lua block of the README and the manual runs, each on its own in an empty folder.
local lfs = require "lfs"
local support = require "spec.support"

---@param page string
---@return {line: integer, code: string}[]
local function lua_blocks(page)
  local blocks, block, number = {}, nil, 0
  for line in io.lines(page) do
    number = number + 1
    if block and line:match "^%s*```" then
      table.insert(blocks, block)
      block = nil
    elseif block then
      block.code = block.code .. line .. "\n"
    elseif line:match "^%s*```lua%s*$" then
      -- The blank lines give an error the page's line number.
      block = { line = number, code = ("\n"):rep(number) }
    end
  end
  assert(not block, page .. " ends inside a code block")
  return blocks
end

describe("docs/choosing.md", function()
  local page = support.read "docs/choosing.md"
  local constants = { L1 = true, L2 = true, L3 = true }

  it("has each method's own options and source, and a link to its rule", function()
    for method, options in pairs(require("optlua.core").internal.method_options()) do
      if method ~= "auto" then
        local target, row = page:match("\n| %[`" .. method .. "`%]%((.-)#.-%)(.-)\n")
        assert.matches("%d%d%d%d |$", row or "", nil, nil, method)
        assert.matches("`" .. method .. "`", support.read("docs/" .. target))
        for option in row:gmatch "`(.-)`" do
          assert.is_true(options[option], method .. " has no " .. option)
        end
        for option in pairs(target ~= "games.md" and options or {}) do
          assert.truthy(
            constants[option] or row:find("`" .. option .. "`"),
            method .. " " .. option
          )
        end
      end
    end
  end)
end)

---@return table<string, boolean> anchors Those that GitHub makes of the page's headings.
local function anchors_of(page)
  local anchors = {}
  for heading in ("\n" .. support.read(page)):gmatch "\n#+ ([^\n]*)" do
    anchors[heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

local pages = {}
for _, folder in ipairs { ".", "docs" } do
  for name in lfs.dir(folder) do
    if name:match "%.md$" then
      table.insert(pages, folder .. "/" .. name)
    end
  end
end
table.sort(pages)

for _, page in ipairs(pages) do
  describe(page, function()
    for _, block in ipairs(lua_blocks(page)) do
      it("runs its example at line " .. block.line, function()
        local script = support.temp_file(block.code, ".lua")
        local is_spec = block.code:match "\ndescribe%(" or block.code:match "\nit%("
        local arguments = is_spec and { "--busted", script } or { script }
        local outcome = support.run(arguments, { folder = support.temp_folder() })
        assert.equal(0, outcome.code, outcome.stdout .. outcome.stderr)
      end)
    end

    it("links only to files and headings that exist", function()
      local prose = support.read(page):gsub("```.-```", ""):gsub("`[^`\n]*`", "")
      for target in prose:gmatch "%]%(([^)#:]+)[)#]" do
        assert.truthy(lfs.attributes(page:match "^.*/" .. target), target)
      end
      for target, anchor in prose:gmatch "%]%(([^)#:]*)#(.-)%)" do
        local linked = target == "" and page or page:match "^.*/" .. target
        assert.is_true(anchors_of(linked)[anchor], target .. "#" .. anchor)
      end
    end)
  end)
end
