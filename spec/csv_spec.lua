local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

local function load(text, options)
  return ol.load_csv(support.temp_file(text, ".csv"), options)
end

local function refuses(text, cause, options)
  local path = support.temp_file(text, ".csv")
  local _, raised = pcall(function()
    ol.load_csv(path, options)
  end)
  assert.matches(
    "csv_spec.lua:%d+: load_csv: " .. path:gsub("%p", "%%%0") .. ": .*" .. cause,
    raised
  )
end

---The matrix as nested lists, with "gap" for NaN.
local function cells(A)
  local rows = A:totable()
  for _, row in ipairs(rows) do
    for j, value in ipairs(row) do
      row[j] = value ~= value and "gap" or value
    end
  end
  return rows
end

describe("ol.load_csv", function()
  for name, text in pairs {
    ["the clean file"] = "x,y,kind\n1.5,-2,b\n1250,0.25,a\n",
    ["a byte-order mark and CRLF"] = "\u{FEFF}x,y,kind\r\n1.5,-2,b\r\n1250,0.25,a",
    ["old Mac line ends"] = "x,y,kind\r1.5,-2,b\r1250,0.25,a\r",
    ["semicolons and decimal commas"] = "x;y;kind\n1,5;-2;b\n1250;0,25;a\n",
    ["quoted decimal commas"] = 'x,y,kind\n"1,5",-2,b\n1250,"0,25",a\n',
    ["thousands"] = 'x,y,kind\n1.5,\u{2212}2,b\n"1,250.0",2.5E-1,a\n',
    ["thousands with decimal commas"] = "x;y;kind\n1,5;-2;b\n1\u{A0}250;0,25;a\n",
    ["tabs"] = "x\ty\tkind\n1.5\t-2\tb\n1250\t0.25\ta\n",
    ["aligned columns"] = "# a note\n x   y kind\n 1.5  -2 b\n1250 0.25 a\n",
    ["blanks and quotes"] = '"x", y ,"kind"\n "1.5" , -2, b \n1250,0.25,"a"\n',
    ["NUL padding"] = "x,y,kind\n1.5,-2,b\0\0\n1250,0.25,a\0\n",
    ["a title"] = "Results, final\n\nx,y,kind\n1.5,-2,b\n1250,0.25,a\n",
    ["a padded title"] = "Results,,\nRuns:,2,\n,,\nx,y,kind\n1.5,-2,b\n1250,0.25,a\n",
    ["a row of groups"] = "Inputs,,Output\nx,y,kind\n1.5,-2,b\n1250,0.25,a\n",
    ["a separator line"] = "sep=;\nx;y;kind\n1.5;-2;b\n1250;0.25;a\n",
    ["empty rows and a trailing separator"] = "x,y,kind,\n\n1.5,-2,b,\n  \n1250,0.25,a,\n,,,\n",
  } do
    it("reads " .. name, function()
      local A, b, info = load(text, { target = "Kind" })
      assert.same({ { 1.5, -2 }, { 1250, 0.25 } }, A:totable())
      assert.same(
        { { 2, 1 }, { "x", "y" }, { "a", "b" } },
        { b:totable(), info.names, info.classes }
      )
    end)
  end

  it("finds out whether there is a header", function()
    local A, b, info = load "1,2\n3,4\n"
    assert.same(
      { { { 1, 2 }, { 3, 4 } }, nil, { "column1", "column2" } },
      { A:totable(), b, info.names }
    )
    assert.same({ { 1, "gap" }, { 3, 4 } }, cells((load("1,,a\n3,4,b\n", { target = -1 }))))
    assert.same({ { 3, 4 } }, load("1,2\n3,4\n", { header = true }):totable())
    assert.same({ { 0, 5, 6 } }, load(",0,1\n0,5,6\n"):totable())
    assert.same({ { 3, 4 } }, load("9\n1,2\n3,4\n", { skip = 2 }):totable())
    assert.same({ "x", "x.2", "column3" }, select(3, load "x,x,\n1,2,3\n").names)
  end)

  it("picks and orders columns", function()
    local A, b, info = load("a,b,c,d\n1,2,3,x\n", { columns = { "c", 1 }, target = "b" })
    assert.same(
      { { { 3, 1 } }, { 2 }, { "c", "a" }, {} },
      { A:totable(), b:totable(), info.names, info.text }
    )
  end)

  local gaps = "size,colour,weight,y\n1,red,NA,0\n2,blue,5,1\n3,,6,0\n4,red,7,\n5,red,8,1\n"

  it("codes columns one-hot, with NaN for what is missing", function()
    local A, _, info = load(gaps, { target = "y", one_hot = { "colour" } })
    assert.same({ "size", "colour=blue", "colour=red", "weight" }, info.names)
    assert.same(
      { { 1, 0, 1, "gap" }, { 2, 1, 0, 5 }, { 3, "gap", "gap", 6 } },
      cells(A:slice(1, 3))
    )
    assert.same({ "n=9", "n=10" }, select(3, load("n\n10\n9\n9.0\n", { one_hot = "n" })).names)
  end)

  it("drops the rows that lack a value it uses", function()
    local A, b, info = load(gaps, { target = "y", one_hot = true, missing = "drop" })
    assert.same(
      { { { 2, 1, 0, 5 }, { 5, 0, 1, 8 } }, { 1, 1 }, 3 },
      { A:totable(), b:totable(), info.dropped }
    )
    local _, _, aside = load(gaps, { target = "y", text = { "colour" }, missing = "drop" })
    assert.same({ "blue", "", "red" }, aside.text.colour)
    assert.same(
      { { 1 }, { "gap" } },
      cells((load("x\n1\n-999\n", { missing_values = { "-999" } })))
    )
  end)

  it("sets text aside with a notice", function()
    local path = support.temp_file('x,note\n1,"say ""hi"",\r\nthen go"\n2,5" nail\n', ".csv")
    local script = ("io.write(table.concat(select(3, ol.load_csv(%q)).text.note, '|'))"):format(
      path
    )
    local outcome = support.run { "-e", script }
    assert.equal('say "hi",\r\nthen go|5" nail', outcome.stdout)
    assert.matches("info.text: note", outcome.stderr)
  end)

  it("takes one label in two Unicode forms as one, and asks about letter case", function()
    assert.same(
      { "caf\u{E9}" },
      select(3, load("x,y\n1,caf\u{E9}\n2,cafe\u{301}\n", { target = 2 })).classes
    )
    local text = "x,y\n1,yes\n2,Yes.\n"
    refuses(text, "both 'yes' and 'Yes.'", { target = "y" })
    assert.same({ "yes" }, select(3, load(text, { target = "y", labels = "merge" })).classes)
    assert.same(
      { "Yes.", "yes" },
      select(3, load(text, { target = "y", labels = "exact" })).classes
    )
  end)

  it("asks where a number could be read in two ways", function()
    refuses('x,y\n"1,234",1\n', "line 2, column 1 .*decimal")
    assert.equal(1234, load('x,y\n"1,234",1\n', { decimal = "." })[1][1])
    assert.equal(1.234, load('x,y\n"1,234",1\n', { decimal = "," })[1][1])
    assert.equal(1.234, load("x;y\n1,234;1\n")[1][1])
    refuses("x;y\n1.200;1\n900;2\n", "line 2, column 1 .*decimal")
    assert.equal(1.234, load("x;y\n1.234;0.5\n")[1][1])
    assert.equal(1.234, load("x\ty\n1.234\t1\n")[1][1])
    refuses("x;y\n0,5;4e-3\n1;8.125\n", "line 3, column 2 .*decimal")
    assert.equal(1234, load("x;y\n1.234;0,5\n")[1][1])
    refuses("x;y\n1.234;1\n2,5;1\n", "line 2, column 1 .*decimal")
    refuses("x;y\n1.5;1\n2,5;1\n", "line 3, column 1 .*decimal point")
  end)

  it("reads amounts and percentages as the numbers that a spreadsheet holds", function()
    local A, b, info = load('25%,cost\n12.3%,"$1,234.50"\n-7 %,-$2\n0%,$-0.5\n', { target = 2 })
    assert.same(
      { { { 0.123 }, { -0.07 }, { 0 } }, { 1234.5, -2, -0.5 } },
      { A:totable(), b:totable() }
    )
    assert.is_nil(info.classes)
    assert.same({ { 1234.5, 0.125 } }, load("a;b\n1.234,50\u{A0}€;12,5 %\n"):totable())
    refuses("a,b\n$1,1\n€2,2\n", "line 3, column 1 .*currency or percent")
    refuses("a,b\n1%,1\n2,2\n", "line 3, column 1 .*currency or percent")
  end)

  it("loses no row of a single column", function()
    assert.same({ { 1 }, { "gap" }, { 2 } }, cells((load 'y\n1\n""\n\n2\n')))
    assert.same({ { "gap" }, { 2 } }, cells((load '""\n2\n')))
    for _, first in ipairs { "#VALUE!", "#DIV/0!", "１．５", "about 1.5", "1.5 kg" } do
      refuses(first .. "\n2\n3\n", "line 1")
    end
    for _, above in ipairs { "", "Report\n\n", 'Report\nMay\n""\n' } do
      local A, _, info = load(above .. "PM2.5\n2\n3\n")
      assert.same({ { { 2 }, { 3 } }, { "PM2.5" } }, { A:totable(), info.names })
    end
  end)

  it("numbers a target by another file's classes", function()
    local options = { target = "y", classes = { "a", "b", "c" } }
    assert.same({ 3, 1 }, select(2, load("x,y\n1,c\n2,a\n", options)):totable())
    refuses("x,y\n1,d\n", "label 'd' is not among the classes", options)
  end)

  it("keeps identifiers past 2^53 apart", function()
    local _, _, info = load("id\n9007199254740993\n9007199254740992\n", { one_hot = "id" })
    assert.same({ "id=9007199254740992", "id=9007199254740993" }, info.names)
  end)

  it("names the line, the column and the cause", function()
    for text, cause in pairs {
      ["a,b\n1,2\n3,1.2.3\n"] = "line 3, column 2 %('b'%): '1.2.3' is not a number",
      ["1.2.3,1\n2,3\n"] = "line 1, column 1: '1.2.3'",
      ['a,b\n"x\ny",2\nz,4\nw,#DIV/0!\n'] = "line 5, column 2",
      ["a,b\ncm,kg\n1,2\n3,4\n"] = "line 2, column 1 .*units",
      ["a,b\n1,2\n3\n4,5\n"] = "line 3: it has 1 cell",
      ["a,b\n1,2\n3,4,5\n6,7\n"] = "line 3: it has 3 cells",
      ["x\n1,5\n2,5\n"] = "line 2: .*separator = ';'",
      ['a,b\n1,2\n3,"4\n5,6\n'] = "line 3: a quote opens here",
      ['a,b\n1,2\n3,"4"5\n'] = "line 3: a stray quote",
      ["land,2020,2021\na,1,2\n"] = "line 1: .*header = true",
      ["k,n\na,1\nb,2\nTotal,3\n"] = "line 4: .*footer = 1",
      ["5,about 2,3\n4,5,6\n"] = "line 1: .*a word in place of a number",
      ["about 5,3\n4,5\n"] = "line 1: .*a word in place of a number",
      ["0,1,2\n0.5,1.0,-2.0\n3.0,4.5,1.5\n"] = "line 1: .*header of numbers",
      ["400,410,420\n0.5,1.0,2.0\n3.0,4.5,1.5\n"] = "line 1: .*header of numbers",
      ["PK\3\4\20\0"] = "workbook",
      ["a,b\n"] = "no rows of data",
      [""] = "empty",
    } do
      refuses(text, cause)
    end
    refuses("a,b\n1,2\n", "no column 'c' %(it has a, b%)", { target = "c" })
    refuses("a,b\n1,2\n", "position from 1 to 2, got 3", { columns = { 3 } })
    refuses("a,b\n1,\n", "every row has a missing value", { missing = "drop" })
    assert.equal(2, #load("k,n\na,1\nb,2\nTotal,3\n", { footer = 1, text = "k" }))
    assert.error_matches(function()
      load("1\n", { traget = 1 })
    end, "did you mean 'target'")
  end)

  it("reads iris, wine and penguins", function()
    local A, b, info = ol.load_csv(support.data "formats/csv/iris.csv", { target = "species" })
    assert.all_near({ 876.5, 458.6, 563.7, 179.9 }, A:sum(1), 1e-9)
    assert.same({ 300, { "setosa", "versicolor", "virginica" } }, { b:sum(), info.classes })
    A = ol.load(support.data "formats/csv/winequality-white.csv")
    assert.same({ 4898, 12 }, A:shape())
    local options = { target = "species", one_hot = { "island", "sex" }, missing = "drop" }
    assert.same({ 333, 10 }, ol.load_csv(support.data "formats/csv/penguins.csv", options):shape())
  end)
end)

describe("ol.load of a CSV file", function()
  it("takes numbers under a header, and refuses text", function()
    assert.same({ { 1, 2 } }, ol.load(support.temp_file("a,b\n1,2\n", ".CSV")):totable())
    assert.error_matches(function()
      ol.load(support.temp_file("a,b\n1,x\n", ".csv"))
    end, "line 2, column 2 .*ol.load_csv")
  end)
end)
