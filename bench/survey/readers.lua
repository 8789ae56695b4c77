-- Prints the microseconds that reading a square matrix takes in each format.
local ol = require "optlua"
local rows = require "rows"

local function write(path, text)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
end

local function save_npz(path, matrix)
  ol.save(path, { matrix = matrix })
end

local function save_libsvm(path, matrix)
  local lines = {}
  for i, row in ipairs(matrix:totable()) do
    for j, value in ipairs(row) do
      row[j] = ("%d:%.7g"):format(j, value)
    end
    lines[i] = ("%d %s\n"):format(i % 2, table.concat(row, " "))
  end
  write(path, table.concat(lines))
end

-- Unsigned bytes, as in MNIST.
local function save_idx(path, matrix)
  local side = #matrix
  write(path, (">I2BBI4I4"):pack(0, 8, 2, side, side) .. ("\42"):rep(side * side))
end

local formats = {
  { "load", ".npy", ol.save },
  { "load", ".npz", save_npz },
  { "load", ".csv", ol.save },
  { "load", ".mtx", ol.save },
  { "load", ".idx", save_idx },
  { "load_csv", ".csv", ol.save },
  { "load_libsvm", ".svm", save_libsvm },
}

local base = os.tmpname()
rows.heading("elements", 100, 1000000)
for _, format in ipairs(formats) do
  local reader, suffix, save = table.unpack(format)
  local path = base .. suffix
  rows.row(reader .. " " .. suffix, { 10, 1000 }, function(side)
    save(path, ol.rng(0):normal { side, side })
    return function()
      ol[reader](path)
    end
  end)
  os.remove(path)
end
os.remove(base)
