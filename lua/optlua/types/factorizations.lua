---@meta

---@class optlua.linalg
local linalg = {}

---Factors an m by n matrix as Q R, in reduced form. It is not differentiable.
---@param A any
---@return optlua.Tensor Q m by min(m, n), with orthonormal columns.
---@return optlua.Tensor R min(m, n) by n, upper triangular.
function linalg.qr(A) end

---Factors an m by n matrix as U diag(s) Vt, in reduced form. It is not differentiable.
---@param A any
---@return optlua.Tensor U m by min(m, n), with orthonormal columns.
---@return optlua.Tensor s The singular values, descending.
---@return optlua.Tensor Vt min(m, n) by n, with orthonormal rows.
function linalg.svd(A) end

---Finds the x of least norm that minimizes |A x - b|. It is not differentiable.
---Singular values below max(m, n) 2.2e-16 of the largest count as zero; in float32, also those below
---√min(m, n) 1.2e-7 of it.
---@param A any An m by n matrix.
---@param b any A vector of m entries, or a matrix with a right-hand side in each column.
---@return optlua.Tensor x
---@return integer rank The rank of `A`.
function linalg.lstsq(A, b) end
