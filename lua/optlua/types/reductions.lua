---@meta

---@class optlua
local ol = {}

---@class optlua.Tensor
local Tensor = {}

---@class optlua.AlongOptions
---@field dim? integer The dimension to work along. A negative one counts from the back.

---@class optlua.ReduceOptions: optlua.AlongOptions
---@field keepdims? boolean Keep each reduced dimension, with length 1. Default false.

---@class optlua.NormOptions: optlua.ReduceOptions
---@field p? number At least 0; `math.huge` gives the largest magnitude. Default 2.

---The sum.
---@param t optlua.Values
---@param along? integer|optlua.ReduceOptions A dimension, or options. Default: all elements, which gives a number.
---@return any
function ol.sum(t, along) end
Tensor.sum = ol.sum

---The mean.
---@param t optlua.Values
---@param along? integer|optlua.ReduceOptions A dimension, or options. Default: all elements, which gives a number.
---@return any
function ol.mean(t, along) end
Tensor.mean = ol.mean

---The largest element. NaN wins, and ties share the derivative.
---@param t optlua.Values
---@param along? integer|optlua.ReduceOptions A dimension, or options. Default: all elements, which gives a number.
---@return any
function ol.max(t, along) end
Tensor.max = ol.max

---The least element. NaN wins, and ties share the derivative.
---@param t optlua.Values
---@param along? integer|optlua.ReduceOptions A dimension, or options. Default: all elements, which gives a number.
---@return any
function ol.min(t, along) end
Tensor.min = ol.min

---The product.
---@param t optlua.Values
---@param along? integer|optlua.ReduceOptions A dimension, or options. Default: all elements, which gives a number.
---@return any
function ol.prod(t, along) end
Tensor.prod = ol.prod

---log(sum(exp(t))), without overflow.
---@param t optlua.Values
---@param along? integer|optlua.ReduceOptions A dimension, or options. Default: all elements, which gives a number.
---@return any
function ol.logsumexp(t, along) end
Tensor.logsumexp = ol.logsumexp

---The position of the first largest element, from 1; in row-major order over all elements.
---@param t optlua.Values
---@param along? integer|optlua.ReduceOptions A dimension, or options. Default: all elements, which gives a number.
---@return any
function ol.argmax(t, along) end
Tensor.argmax = ol.argmax

---The position of the first least element, from 1; in row-major order over all elements.
---@param t optlua.Values
---@param along? integer|optlua.ReduceOptions A dimension, or options. Default: all elements, which gives a number.
---@return any
function ol.argmin(t, along) end
Tensor.argmin = ol.argmin

---The Euclidean norm of all elements, or a p-norm. Its derivative at 0 counts as 0.
---@param t optlua.Values
---@param options? optlua.NormOptions
---@return any
function ol.norm(t, options) end
Tensor.norm = ol.norm

---The running sums.
---@param t optlua.Values
---@param along? integer|optlua.AlongOptions A dimension. Default: all elements, as a vector.
---@return optlua.Tensor
function ol.cumsum(t, along) end
Tensor.cumsum = ol.cumsum

---A copy in ascending order, with NaN last.
---@param t optlua.Values
---@param along? integer|optlua.AlongOptions A dimension. Default: the last dimension.
---@return optlua.Tensor
function ol.sort(t, along) end
Tensor.sort = ol.sort

---exp(t) / sum(exp(t)), without overflow.
---@param t optlua.Values
---@param along? integer|optlua.AlongOptions A dimension. Default: over all elements.
---@return optlua.Tensor
function ol.softmax(t, along) end
Tensor.softmax = ol.softmax

---The matrix product, as NumPy's `@`. Two vectors give a number.
---@param a optlua.Values
---@param b any A tensor, a list or a sparse matrix.
---@return any
function ol.dot(a, b) end
Tensor.dot = ol.dot

---The matrix of each element of `a` times each element of `b`.
---@param a optlua.Values
---@param b optlua.Values
---@return optlua.Tensor
function ol.outer(a, b) end
Tensor.outer = ol.outer

---The sum of a matrix's diagonal.
---@param t optlua.Values
---@return number
function ol.trace(t) end
Tensor.trace = ol.trace

---@class optlua.linalg
local linalg = {}

---The solution of A x = b. A singular matrix is an error.
---@param a optlua.Values A square matrix.
---@param b optlua.Values A vector, or a matrix of columns.
---@return optlua.Tensor
function linalg.solve(a, b) end

---The inverse. A singular matrix is an error.
---@param a optlua.Values
---@return optlua.Tensor
function linalg.inv(a) end

---The logarithm of the determinant: -inf if that is 0, and NaN if it is negative.
---@param a optlua.Values
---@return number
function linalg.logdet(a) end

---The lower triangle L with A = L L'.
---@param a optlua.Values A symmetric positive definite matrix.
---@return optlua.Tensor
function linalg.cholesky(a) end

---The eigenvalues of a symmetric matrix, ascending.
---@param a optlua.Values
---@return optlua.Tensor
function linalg.eigvalsh(a) end

---The eigenvalues and eigenvectors of a symmetric matrix.
---The vectors have derivatives where the values are distinct.
---@param a optlua.Values
---@return optlua.Tensor values Ascending.
---@return optlua.Tensor vectors In columns.
function linalg.eigh(a) end
