local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

local function refuses(load, path, cause, options)
  local ok, message = pcall(load, path, options)
  assert.is_false(ok, cause)
  assert.matches(path, message, 1, true)
  assert.matches(cause, message)
end

describe("ol.load_libsvm", function()
  local function read(text, options)
    local A, b = ol.load_libsvm(support.temp_file(text), options)
    return { A:todense():totable(), b:totable() }
  end

  it("takes the width from features or from the largest index", function()
    assert.same({ { { 0, 4, 0 } }, { -1 } }, read("-1 2:4", { features = 3 }))
    assert.same({ { { 0, 4 } }, { -1 } }, read "-1 2:4")
    assert.same({ { { 7, 0, 4 } }, { -1 } }, read("-1 0:7 2:4", { zero_based = true }))
  end)

  it("reads a file as people save it", function()
    for _, text in ipairs {
      "\u{FEFF}+1 1:.5 3:-2\r\n-1\r\n",
      "1 1:0.5 3:-2\r-1\r",
      "# a: b\n\n 1.0\tqid:4  1:5E-1 3:-2. # c:d\n   \n-1#\n\n",
    } do
      assert.same({ { { 0.5, 0, -2 }, { 0, 0, 0 } }, { 1, -1 } }, read(text))
    end
  end)

  it("rounds numbers as the C library does", function()
    local rng, expected = ol.rng(1), {}
    local texts = {
      "9007199254740993.0",
      "9007199254740993.001",
      "2.4703282292062328e-324",
      "1e-999",
      "0." .. ("0"):rep(40) .. "12",
    }
    for i = 1, 6000 do
      local x = rng:normal() * 10.0 ^ rng:integers(-30, 30)
      local near_a_tie = (rng:integers(1 << 52, (1 << 53) - 1) * 2 + 1 << 8) + i % 3 - 1
      table.insert(texts, ("%." .. i % 21 .. "e"):format(x))
      table.insert(texts, near_a_tie .. "e" .. i % 2)
    end
    for i, text in ipairs(texts) do
      expected[i] = tonumber(text)
    end
    assert.same(expected, read(table.concat(texts, "\n"))[2])
  end)

  it("gives the same matrix and line numbers across blocks and threads", function()
    local threads = ol.threads()
    finally(function()
      ol.threads(threads)
    end)
    local lines, rows = {}, 30000
    for i = 1, rows do
      lines[i] = ("%d %d:%d 9:0.25%s"):format(i, i % 8 + 1, -i, i % 7 == 0 and " # a:b\r\n" or "")
    end
    local text = table.concat(lines, "\r\n")
    for _, count in ipairs { 1, 3 } do
      ol.threads(count)
      local A, b = ol.load_libsvm(support.temp_file(text))
      assert.all_near(ol.range(1, rows), b, 0)
      assert.all_near(0.25 - b, A:sum(2), 0)
      local line = rows + rows // 7 + 1
      refuses(ol.load_libsvm, support.temp_file(text .. "\nx"), "line " .. line .. ":")
    end
  end)

  it("names the line and the cause", function()
    for text, cause in pairs {
      ["1 1:1\n1 0:2"] = "line 2: .*zero_based",
      ["\n1 3:1 2:1"] = "line 2: index 2 follows 3",
      ["1 3:1 3:1"] = "line 1: index 3 is repeated",
      ["1 3:1,5"] = "line 1: the value in '3:1,5'",
      ["1 3:"] = "line 1: the value in '3:'",
      ["1 3:1e999"] = "line 1: the value",
      ["1 -3:1"] = "line 1: expected index:value",
      ["1 5"] = "line 1: expected index:value",
      ["1 3000000000:1"] = "line 1: .*past the limit",
      ["1,2 3:1"] = "line 1: .*multilabel",
      ["3:1"] = "line 1: the row has no label",
      ["\255\2541\0"] = "UTF%-16",
      ["# nothing"] = "no rows",
      [""] = "empty",
    } do
      refuses(ol.load_libsvm, support.temp_file(text), cause)
    end
    refuses(ol.load_libsvm, support.temp_file "1 4:1", "line 1: .*features = 3", { features = 3 })
  end)

  it("refuses a line past the limit", function()
    local path = support.temp_path()
    support.execute { "truncate", "-s", "100M", path }
    refuses(ol.load_libsvm, path, "line 1: .*limit of 64 MiB")
  end)

  -- Rows, columns and entries, as scikit-learn counts them.
  for name, size in pairs {
    ["libsvm/heart_scale"] = { 270, 13, 3378 },
    ["libsvm/a9a"] = { 32561, 123, 451592 },
    ["libsvm/a9a.t"] = { 16281, 122, 225731 },
    ["libsvm/w8a"] = { 49749, 300, 579586 },
    ["libsvm/mushrooms"] = { 8124, 112, 170604 },
    ["libsvm/phishing"] = { 11055, 68, 331650 },
    ["libsvm/housing_scale"] = { 506, 13, 6578 },
    ["libsvm/dna.scale"] = { 2000, 180, 91233 },
    ["libsvm/vehicle.scale"] = { 846, 18, 14927 },
    ["libsvm/news20.bz2"] = { 15935, 62061, 1272569 },
    ["formats/svmlight/svmlight_classification.txt"] = { 6, 21, 8 },
  } do
    it("reads " .. name, function()
      local A, b = ol.load_libsvm(support.data(name))
      assert.same(size, { #b, A:shape()[2], A:nnz() })
    end)
  end
end)

describe("Matrix Market", function()
  local function file(text)
    return support.temp_file("%%MatrixMarket matrix " .. text, ".mtx")
  end

  it("reads coordinates as a sparse matrix", function()
    for text, expected in pairs {
      ["coordinate real general\n% note\n2 3 3\n2 3 1.5\n\n1 1 -2\n2 3 1"] = {
        { -2, 0, 0 },
        { 0, 0, 2.5 },
      },
      ["Coordinate PATTERN Symmetric\r\n 2 2 2\r\n2\t1\r\n2 2\r\n"] = { { 0, 1 }, { 1, 1 } },
      ["coordinate integer skew-symmetric\n2 2 1\n2 1 7\n"] = { { 0, -7 }, { 7, 0 } },
      ["coordinate real general\n1 2 0"] = { { 0, 0 } },
    } do
      assert.same(expected, ol.load(file(text)):todense():totable())
    end
  end)

  it("reads an array column by column", function()
    for text, expected in pairs {
      ["array real general\n2 3\n1\n2\n3\n4\n5\n6"] = { { 1, 3, 5 }, { 2, 4, 6 } },
      ["array real symmetric\n2 2\n1\n2\n3\n"] = { { 1, 2 }, { 2, 3 } },
      ["array integer skew-symmetric\n3 3\n1\n-2\n3\n"] = {
        { 0, -1, 2 },
        { 1, 0, -3 },
        { -2, 3, 0 },
      },
    } do
      assert.same(expected, ol.load(file(text)):totable())
    end
  end)

  it("writes a sparse matrix", function()
    local path = support.temp_path ".mtx"
    ol.save(path, ol.sparse({ 2 }, { 3 }, { 0.1 }, { 4, 5 }))
    assert.equal(
      "%%MatrixMarket matrix coordinate real general\n4 5 1\n2 3 0.1\n",
      support.read(path)
    )
  end)

  it("names the line and the cause", function()
    for text, cause in pairs {
      ["coordinate complex general\n1 1 1\n1 1 1 1"] = "line 1: complex",
      ["coordinate real diagonal\n"] = "line 1: expected 'general'",
      ["coordinate real general\n2 2\n"] = "line 2: expected the number of entries",
      ["coordinate real general\n2 2 1\n3 1 1"] = "line 3: row 3, column 1 is outside",
      ["coordinate real general\n2 2 1\n1 1 1,5"] = "line 3: expected a number, got '1,5'",
      ["coordinate real general\n2 2 1\n1 1 1 2"] = "line 3: expected the end of the line",
      ["coordinate real general\n2 2 2\n1 1 1.000"] = "line 3: .*after 1 of its 2 entries",
      ["coordinate real general\n2 2 1\n1 1 1\n2 2 1"] = "line 4: more entries",
      ["coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1"] = "line 4: .*one triangle",
      ["coordinate real symmetric\n2 3 0"] = "line 2: .*square",
      ["coordinate real general\n9 9 99999999999\n1 1 1"] = "line 2: .*claims 99999999999 values",
      ["coordinate real general\n2000000000 9 1\n1 1 1"] = "line 2: .*claims 2000000000 rows",
      ["array real general\n100000 100000\n1"] = "line 2: .*claims",
    } do
      refuses(ol.load, file(text), cause)
    end
  end)

  it("expands symmetric storage as the collection's twin files do", function()
    for _, name in ipairs { "coordinate_symmetric_row", "coordinate_skew_symmetric_row" } do
      local stored = ol.load(support.data("formats/mtx/" .. name .. ".mtx"))
      local twin = ol.load(support.data("formats/mtx/" .. name .. "_general.mtx"))
      assert.all_near(twin:todense(), stored:todense(), 0)
    end
    assert.equal(2 * 42943 - 2003, ol.load(support.data "formats/mtx/bcsstk13.mtx"):nnz())
  end)
end)
