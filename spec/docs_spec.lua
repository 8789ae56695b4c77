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

    it("links only to files that exist", function()
      local prose = support.read(page):gsub("```.-```", ""):gsub("`[^`\n]*`", "")
      for target in prose:gmatch "%]%(([^)#:]+)[)#]" do
        assert.truthy(lfs.attributes(page:match "^.*/" .. target), target)
      end
    end)
  end)
end
