---@meta

---@class optlua
local ol = {}

---Reads a .npy, .npz, .mtx, .csv or IDX file, plain or compressed with gzip, bzip2 or xz.
---The extension gives the format; without a known one, the first bytes do. An .npz gives a table of
---tensors, a Matrix Market file of coordinates a sparse matrix, an array of no dimensions a
---number, and a CSV file of numbers a matrix, or a vector if it has one column.
---@param path string
---@return any value
function ol.load(path) end

---Writes a .npy, .npz, .mtx or .csv file, by the extension of its name.
---The file is replaced atomically, and every number reads back exactly.
---@param path string
---@param value any A tensor, a list or a number; for .npz, a table of those by name; for .mtx, also a sparse matrix.
function ol.save(path, value) end

---@class optlua.LibsvmOptions
---@field features? integer The number of columns, so that a test file matches its training file. Default: the largest index.
---@field zero_based? boolean Whether the file's indices start at 0. Default false.

---Reads a LIBSVM or SVMlight file, plain or compressed. Comments and `qid:` fields are passed over.
---@param path string
---@param options? optlua.LibsvmOptions
---@return optlua.Sparse A A row for each line of data.
---@return optlua.Tensor b The labels, as they are written.
function ol.load_libsvm(path, options) end
