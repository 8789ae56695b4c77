-- Products of small integers are exact in any order, and int64 takes a plain loop.
local ol = require "optlua"

describe("a matrix product", function()
  for _, dtype in ipairs { "float64", "float32" } do
    it("is exact at the edges of its blocks and panels in " .. dtype, function()
      local rng = ol.rng(1)
      local function whole_numbers(shape)
        return (4 * rng:normal(shape)):floor():astype "int64"
      end
      for _, n in ipairs { 31, 32, 33, 47, 56, 64, 65, 90, 113, 128, 600 } do
        for _, sizes in ipairs { { 2, 3 }, { 8, 257 }, { 13, 128 }, { 70, 530 } } do
          local m, k = table.unpack(sizes)
          local a, b = whole_numbers { m, k }, whole_numbers { k, n }
          local expected, right = a:dot(b):astype(dtype), b:astype(dtype)
          local by_columns = a:transpose():copy():astype(dtype):transpose()
          for _, left in ipairs { a:astype(dtype), by_columns } do
            assert.equal(0, (left:dot(right) - expected):abs():max(), ("%d %d %d"):format(m, n, k))
          end
        end
      end
    end)
  end
end)
