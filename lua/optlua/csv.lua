-- ol.load_csv: picks columns from what the C reader found, and turns labels into numbers.
local core = require "optlua.core"

local NAN = 0 / 0

-- More than this many entries is nearly always a column of identifiers, chosen by mistake.
local MOST_ONE_HOT_ENTRIES = 1 << 30

---An open file.
---@class optlua.csv.Table
---@field reader any
---@field path string
---@field options optlua.CsvOptions
---@field names string[]
---@field is_text boolean[]
local Table = {}
Table.__index = Table

---@param format string
---@param ... any
function Table:fail(format, ...)
  core.internal.fail(("load_csv: %s: %s"):format(self.path, format:format(...)))
end

---Gives every column a name of its own.
---@param names string[]
local function complete_names(names)
  local taken = {}
  for position, name in ipairs(names) do
    name = name == "" and "column" .. position or name
    while taken[name] do
      name = name .. "." .. position
    end
    names[position], taken[name] = name, true
  end
end

---@param names string[]
---@return string
local function listing(names)
  local shown = table.concat(names, ", ", 1, math.min(#names, 12)):gsub("%c", "?")
  return #names > 12 and shown .. ", ..." or shown
end

---@param name string
---@param option string
---@return integer position
function Table:position_of_name(name, option)
  for position, candidate in ipairs(self.names) do
    if candidate == name then
      return position
    end
  end
  local _, wanted = self.reader:interpret(name)
  local matches = {}
  for position, candidate in ipairs(self.names) do
    if select(2, self.reader:interpret(candidate)) == wanted then
      table.insert(matches, position)
    end
  end
  if #matches ~= 1 then
    self:fail("%s: there is no column '%s' (it has %s)", option, name, listing(self.names))
  end
  return matches[1]
end

---@param column any A name, or a position, which counts from the back if it is negative.
---@param option string
---@return integer position
function Table:position_of(column, option)
  if type(column) == "string" then
    return self:position_of_name(column, option)
  end
  local width = #self.names
  local position = math.type(column) and math.tointeger(column) or 0
  if position == 0 or position > width or position < -width then
    self:fail("%s: a column is a name or a position from 1 to %d, got %s", option, width, column)
  end
  return position < 0 and width + 1 + position or position
end

---@param option string One whose value is a column or a list of them.
---@return integer[] positions
function Table:positions_in(option)
  local given, positions = self.options[option], {}
  given = type(given) == "table" and given or { given }
  for key in pairs(given) do
    if math.type(key) ~= "integer" then
      self:fail("%s must be a list of columns, but it has the key '%s'", option, key)
    end
  end
  for i, column in ipairs(given) do
    positions[i] = self:position_of(column, option)
  end
  return positions
end

---@alias optlua.csv.Role "number"|"one_hot"|"text"|"aside"

---The columns besides the target, in order, and what becomes of each.
---@param target? integer
---@return integer[] positions
---@return table<integer, optlua.csv.Role> roles
function Table:choose_columns(target)
  local options, roles, positions, chosen = self.options, {}, {}, {}
  for position, is_text in ipairs(self.is_text) do
    positions[position] = position
    roles[position] = not is_text and "number" or options.one_hot == true and "one_hot" or "aside"
  end
  local listed = options.columns ~= nil and self:positions_in "columns" or positions
  for _, role in ipairs { "one_hot", "text" } do
    for _, position in ipairs(type(options[role]) == "boolean" and {} or self:positions_in(role)) do
      roles[position] = role
      table.insert(listed, position)
    end
  end
  local seen = { [target or 0] = true }
  for _, position in ipairs(listed) do
    if not seen[position] then
      seen[position] = true
      table.insert(chosen, position)
    end
  end
  return chosen, roles
end

---Replaces each cell by its label, or by false where it is missing.
---@param cells any[]
---@param position integer
function Table:to_labels(cells, position)
  local policy, label_of, spelling_of = self.options.labels, {}, {}
  local function label(cell)
    local text, folded, number = self.reader:interpret(cell, position)
    if number then -- Identifiers past 2^53 differ only in their text.
      local exact = math.abs(number) >= 2 ^ 53 and text:find "^[+-]?%d+$" and tonumber(text)
      if math.type(exact) == "float" then
        self:fail("column '%s': %s is too long for a label", self.names[position], text)
      end
      return exact or math.tointeger(number) or number
    elseif not text or policy == "exact" then
      return text or false
    end
    local key = folded:gsub("%.$", "")
    local first = spelling_of[key] or text
    spelling_of[key] = first
    if first ~= text and policy ~= "merge" then
      self:fail(
        "column '%s' has both '%s' and '%s'; pass labels = 'merge' if they are one class, "
          .. "or labels = 'exact' if they are two",
        self.names[position],
        first,
        text
      )
    end
    return first
  end
  for row, cell in ipairs(cells) do
    if label_of[cell] == nil then
      label_of[cell] = label(cell)
    end
    cells[row] = label_of[cell]
  end
end

---By bytes, so that a class has the same number under every locale.
---@param a any
---@param b any
---@return boolean
local function precedes(a, b)
  if type(a) == "number" then
    return a < b
  end
  local i = 1
  while i <= #a and a:byte(i) == b:byte(i) do
    i = i + 1
  end
  return (a:byte(i) or -1) < (b:byte(i) or -1)
end

---@param labels any[]
---@return number[] codes The position of each label among the classes, or NaN.
---@return any[] classes
local function encode(labels)
  local classes, code_of, codes = {}, {}, {}
  for _, label in ipairs(labels) do
    if label and not code_of[label] then
      code_of[label] = true
      table.insert(classes, label)
    end
  end
  table.sort(classes, precedes)
  for code, class in ipairs(classes) do
    code_of[class] = code
  end
  for row, label in ipairs(labels) do
    codes[row] = code_of[label] or NAN
  end
  return codes, classes
end

---Codes the target by the option `classes`, so that another file's classes keep their numbers.
---@param labels any[]
---@return number[] codes
---@return any[] classes
function Table:encode_as_given(labels)
  local classes, code_of, codes = self.options.classes or {}, {}, {}
  if type(classes) ~= "table" then
    self:fail "classes must be a list, such as another file's info.classes"
  end
  for code, class in ipairs(classes) do
    code_of[class == class and class] = code
  end
  for row, label in ipairs(labels) do
    codes[row] = not label and NAN
      or code_of[label]
      or self:fail("the target's label '%s' is not among the classes", listing { label })
  end
  return codes, classes
end

---@param codes number[]
---@param count integer
---@param name string
---@return optlua.Tensor indicators A missing label gives a row of NaN.
function Table:indicators(codes, count, name)
  if #codes * count > MOST_ONE_HOT_ENTRIES then
    self:fail("one_hot: column '%s' has %d different values, which is too many", name, count)
  end
  local column = core.tensor(codes):reshape { #codes, 1 }
  return column:eq(core.range(1, count)) + column * 0
end

---The values of a table, before its labels are coded.
---@class optlua.csv.Values
---@field features optlua.Tensor
---@field targets optlua.Tensor One column, or none.
---@field cells table<integer, any[]> By position.

---Leaves out each row that lacks a number, or a label in one of the `labelled` columns.
---@param values optlua.csv.Values
---@param labelled integer[]
---@return integer dropped
function Table:drop_incomplete_rows(values, labelled)
  local features, targets, kept = values.features, values.targets, {}
  local by_row = { dim = 2, keepdims = true }
  local gaps = (1 - features:eq(features)):sum(by_row) + (1 - targets:eq(targets)):sum(by_row)
  gaps = gaps:reshape { #features }
  for row = 1, #features do
    local complete = gaps[row] == 0
    for _, position in ipairs(labelled) do
      complete = complete and values.cells[position][row] ~= false
    end
    kept[#kept + 1] = complete and row or nil
  end
  if #kept == 0 then
    self:fail "every row has a missing value; choose fewer columns with the option columns"
  end
  values.features, values.targets = features:take(kept), targets:take(kept)
  for position, all in pairs(values.cells) do
    local cells = {}
    for i, row in ipairs(kept) do
      cells[i] = all[row]
    end
    values.cells[position] = cells
  end
  return #features - #kept
end

---@param chosen integer[]
---@param roles table<integer, optlua.csv.Role>
---@param target? integer
---@return optlua.csv.Values values
---@return integer dropped
function Table:read(chosen, roles, target)
  local numbers, targets, texts, labelled = {}, {}, {}, {}
  for _, position in ipairs(chosen) do
    table.insert(roles[position] == "number" and numbers or texts, position)
    labelled[#labelled + 1] = roles[position] == "one_hot" and position or nil
  end
  if target and roles[target] == "number" and not self.options.classes then
    targets[1] = target
  elseif target then
    table.insert(texts, target)
    table.insert(labelled, target)
  end
  local values = {}
  values.features, values.targets, values.cells = self.reader:read(numbers, targets, texts)
  for _, position in ipairs(labelled) do
    self:to_labels(values.cells[position], position)
  end
  return values, self.options.missing == "drop" and self:drop_incomplete_rows(values, labelled) or 0
end

---@param chosen integer[]
---@param roles table<integer, optlua.csv.Role>
---@param values optlua.csv.Values
---@param info optlua.CsvInfo Gets the names and the text.
---@return optlua.Tensor A
function Table:assemble(chosen, roles, values, info)
  local blocks, used, seen = {}, 0, 0
  local function add_numbers_so_far()
    blocks[#blocks + 1] = seen > used and values.features:slice(used + 1, seen, 2) or nil
    used = seen
  end
  for _, position in ipairs(chosen) do
    local name, role = self.names[position], roles[position]
    if role == "number" then
      seen = seen + 1
      table.insert(info.names, name)
    elseif role == "one_hot" then
      local codes, classes = encode(values.cells[position])
      add_numbers_so_far()
      blocks[#blocks + 1] = #classes > 0 and self:indicators(codes, #classes, name) or nil
      for _, class in ipairs(classes) do
        table.insert(info.names, name .. "=" .. class)
      end
    else
      info.text[name] = values.cells[position]
    end
  end
  if #blocks == 0 then
    return values.features
  end
  add_numbers_so_far()
  return core.concat(blocks, 2)
end

---@param chosen integer[]
---@param roles table<integer, optlua.csv.Role>
---@return string? notice
function Table:notice(chosen, roles)
  local aside = {}
  for _, position in ipairs(chosen) do
    aside[#aside + 1] = roles[position] == "aside" and self.names[position] or nil
  end
  local text = "load_csv: %s: text columns are left out of the matrix and kept in info.text: %s "
    .. "(list them under one_hot to use them, or under text to silence this notice)"
  return #aside > 0 and text:format(self.path, listing(aside)) or nil
end

---@class optlua.CsvOptions
---@field target? string|integer The column that becomes `b`, by name or position (-1 is the last). Default: none.
---@field classes? (string|number)[] The target's labels in the order of their numbers, such as another file's `info.classes`. Default: this file's, sorted.
---@field columns? (string|integer)[] The columns to use, in this order. Default: all but the target.
---@field one_hot? boolean|(string|integer)[] Columns that become one column of 0 and 1 for each value; true means every text column. Default: none.
---@field text? (string|integer)[] Columns that go to `info.text` whatever they hold. Default: those that hold text, with a notice.
---@field missing? "nan"|"drop" A missing cell becomes NaN, or its row is left out. Default "nan".
---@field missing_values? string[] Further spellings of a missing cell, besides an empty one, NA, N/A, NaN, null and ?. Default: none.
---@field labels? "exact"|"merge" Whether labels that differ only in letter case or a final period are two classes or one. Default: such labels are an error.
---@field separator? string One character; a space stands for any run of blanks. Default: found from the file.
---@field decimal? "."|"," The decimal mark. Default: found from the file.
---@field header? boolean Whether the first row holds names. Default: found from the file.
---@field skip? integer Lines above the table. Default: titles and notes are found and left out.
---@field footer? integer Rows below the table. Default 0; a last row named Total is then an error.

---@class optlua.CsvInfo
---@field names string[] The names of the matrix's columns; "island=Dream" for a one-hot column.
---@field classes? string[] The labels of a text target in sorted order: `classes[b[i]]` is row i's.
---@field text table<string, string[]> The cells of each text column, by its name.
---@field dropped integer How many rows `missing = "drop"` left out.
---@field notice? string What was printed about the text columns, if anything.

---@class optlua
local M = {}

---Reads a CSV table, plain or compressed, as a matrix of features and a target.
---The separator, the decimal mark, the header and any title above it are found from the file.
---@param path string
---@param options? optlua.CsvOptions
---@return optlua.Tensor A A float64 matrix with a row for each row of the table.
---@return optlua.Tensor? b The target as float64, or nil without one. A text target becomes 1..k.
---@return optlua.CsvInfo info
function M.load_csv(path, options)
  local reader <close> = core.internal.csv_reader()
  local names, is_text = reader:load_csv(path, options)
  options = options or {}
  complete_names(names)
  local file = { reader = reader, path = path, options = options, names = names, is_text = is_text }
  setmetatable(file, Table)

  local target = options.target ~= nil and file:position_of(options.target, "target") or nil
  local chosen, roles = file:choose_columns(target)
  local values, dropped = file:read(chosen, roles, target)
  local info = { names = {}, text = {}, dropped = dropped, notice = file:notice(chosen, roles) }
  local A, b = file:assemble(chosen, roles, values, info), nil
  if target and values.cells[target] then
    local labels = values.cells[target]
    local codes, classes = encode(labels)
    if options.classes then
      codes, classes = file:encode_as_given(labels)
    end
    b, info.classes = core.tensor(codes), classes
  elseif target then
    b = values.targets:reshape(#A)
  end
  if info.notice then
    io.stderr:write(info.notice, "\n")
  end
  return A, b, info
end

return M
