---@meta

---@class optlua
local ol = {}

---A float64 matrix in compressed rows, which never changes. `#A` is its number of rows.
---@class optlua.Sparse
---@operator len: integer
local Sparse = {}

---Makes a sparse matrix from its entries, in any order, or from one dense matrix.
---Entries that share a position are summed.
---@param rows any The row of each entry, from 1.
---@param columns? any The column of each entry, from 1.
---@param values? any The value of each entry.
---@param shape? integer[] `{rows, columns}`. Default: the largest row and column.
---@return optlua.Sparse
function ol.sparse(rows, columns, values, shape) end

---Multiplies by a dense vector or matrix. `x:dot(A)` multiplies from the other side.
---In an objective, the product is differentiable in `x` to any order.
---@param x any
---@return optlua.Tensor product Dense, in float64.
function Sparse:dot(x) end

---Makes the transposed matrix. For one product with it, `x:dot(A)` needs no copy.
---@return optlua.Sparse
function Sparse:transpose() end

---Copies a range of rows or columns. A negative end counts from the back.
---@param first integer
---@param last? integer Default -1.
---@param dim? integer 1 for rows, 2 for columns. Default 1.
---@return optlua.Sparse
function Sparse:slice(first, last, dim) end

---Copies the listed rows or columns, which may repeat.
---@param indices any A list or a vector of integers.
---@param dim? integer 1 for rows, 2 for columns. Default 1.
---@return optlua.Sparse
function Sparse:take(indices, dim) end

---Gives the numbers of rows and columns.
---@return integer[]
function Sparse:shape() end

---Counts the stored entries, zeros that were given explicitly included.
---@return integer
function Sparse:nnz() end

---Sums all entries, or along one dimension.
---@param dim? integer|{dim: integer?, keepdims: boolean?} 1 sums each column, and 2 each row.
---@return any sum A number, or a dense tensor.
function Sparse:sum(dim) end

---Makes the dense matrix with the same elements.
---@return optlua.Tensor
function Sparse:todense() end

---Counts the stored entries of a sparse matrix, as `A:nnz()` does.
---@param A optlua.Sparse
---@return integer
function ol.nnz(A) end

---Makes a sparse matrix dense, as `A:todense()` does.
---@param A optlua.Sparse
---@return optlua.Tensor
function ol.todense(A) end
