---@meta

---@class optlua
local ol = {}

---@alias optlua.Dtype "float64"|"float32"|"int64"
---@alias optlua.Shape integer|integer[]
---@alias optlua.Values optlua.Tensor|number|table A tensor, a number or a nested list of numbers.

---A dense array of up to 8 dimensions. `t[i]` is a number from a vector and a row view from a
---matrix, `t[i] = v` writes one, `#t` is the first dimension, and `ipairs(t)` walks it.
---The operators `+ - * / ^ % //` broadcast as NumPy's do.
---@class optlua.Tensor
---@field [integer] any
---@operator add(any): optlua.Tensor
---@operator sub(any): optlua.Tensor
---@operator mul(any): optlua.Tensor
---@operator div(any): optlua.Tensor
---@operator pow(any): optlua.Tensor
---@operator mod(any): optlua.Tensor
---@operator idiv(any): optlua.Tensor
---@operator unm: optlua.Tensor
---@operator len: integer
local Tensor = {}

---Makes a tensor from a nested list of numbers or tensors, or copies a tensor.
---@param data optlua.Values
---@param dtype? optlua.Dtype Default "float64", or the type of the tensor copied.
---@return optlua.Tensor
function ol.tensor(data, dtype) end

---Makes a tensor of zeros.
---@param shape optlua.Shape A length, or a list of them.
---@param dtype? optlua.Dtype Default "float64".
---@return optlua.Tensor
function ol.zeros(shape, dtype) end

---Makes a tensor of ones.
---@param shape optlua.Shape A length, or a list of them.
---@param dtype? optlua.Dtype Default "float64".
---@return optlua.Tensor
function ol.ones(shape, dtype) end

---Makes a tensor with one value everywhere.
---@param shape optlua.Shape A length, or a list of them.
---@param value number
---@param dtype? optlua.Dtype Default "float64".
---@return optlua.Tensor
function ol.full(shape, value, dtype) end

---Makes an identity matrix.
---@param n integer
---@param dtype? optlua.Dtype Default "float64".
---@return optlua.Tensor
function ol.eye(n, dtype) end

---Makes `n` evenly spaced points from `a` to `b`, both included.
---@param a number
---@param b number
---@param n integer
---@return optlua.Tensor
function ol.linspace(a, b, n) end

---Makes the int64 vector first, first + step, ..., up to and including `last`.
---@param first integer
---@param last integer
---@param step? integer Default 1.
---@return optlua.Tensor
function ol.range(first, last, step) end

---The length of each dimension.
---@param t optlua.Values
---@return integer[]
function ol.shape(t) end
Tensor.shape = ol.shape

---The type of the elements.
---@param t optlua.Values
---@return optlua.Dtype
function ol.dtype(t) end
Tensor.dtype = ol.dtype

---The number of elements, or the length of one dimension.
---@param t optlua.Values
---@param dim? integer
---@return integer
function ol.size(t, dim) end
Tensor.size = ol.size

---The only element, as a number. It keeps its derivative.
---@param t optlua.Values
---@return number
function ol.item(t) end
Tensor.item = ol.item

---The elements as nested Lua lists. They keep their derivatives.
---@param t optlua.Values
---@return table
function ol.totable(t) end
Tensor.totable = ol.totable

---A view of the entries from `first` to `last`, both included.
---As in `string.sub`, a negative end counts from the back, and an end past the tensor is cut to it.
---@param t optlua.Values
---@param first integer
---@param last? integer Default -1.
---@param dim? integer Default 1. A negative one counts from the back.
---@return optlua.Tensor
function ol.slice(t, first, last, dim) end
Tensor.slice = ol.slice

---A view of one column.
---@param t optlua.Values
---@param j integer
---@return optlua.Tensor
function ol.column(t, j) end
Tensor.column = ol.column

---A copy of the entries at the given positions along a dimension.
---@param t optlua.Values
---@param indices optlua.Values Whole numbers, from 1.
---@param dim? integer Default 1. A negative one counts from the back.
---@return optlua.Tensor
function ol.take(t, indices, dim) end
Tensor.take = ol.take

---Overwrites the elements, as if `other` had been copied first. Returns `t`.
---@param t optlua.Tensor
---@param other optlua.Values It is broadcast.
---@return optlua.Tensor
function ol.set(t, other) end
Tensor.set = ol.set

---Sets every element to one number. Returns `t`.
---@param t optlua.Tensor
---@param value number
---@return optlua.Tensor
function ol.fill(t, value) end
Tensor.fill = ol.fill

---The same elements in another shape, in row-major order.
---It is a view if the elements are contiguous, and otherwise a copy.
---@param t optlua.Values
---@param shape optlua.Shape One length may be -1, for whatever fits.
---@return optlua.Tensor
function ol.reshape(t, shape) end
Tensor.reshape = ol.reshape

---A view with the dimensions reversed, or with two of them swapped.
---@param t optlua.Values
---@param a? integer
---@param b? integer
---@return optlua.Tensor
function ol.transpose(t, a, b) end
Tensor.transpose = ol.transpose

---Joins tensors along a dimension that they have.
---@param list optlua.Values[] A number counts as a vector of one.
---@param dim? integer Default 1. A negative one counts from the back.
---@return optlua.Tensor
function ol.concat(list, dim) end
Tensor.concat = ol.concat

---Joins tensors of one shape along a new dimension.
---@param list optlua.Values[]
---@param dim? integer Default 1. A negative one counts from the back.
---@return optlua.Tensor
function ol.stack(list, dim) end
Tensor.stack = ol.stack

---The diagonal matrix of a vector, or the diagonal of a matrix.
---@param t optlua.Values
---@return optlua.Tensor
function ol.diag(t) end
Tensor.diag = ol.diag

---A copy that shares nothing with `t`.
---@param t optlua.Values
---@return optlua.Tensor
function ol.copy(t) end
Tensor.copy = ol.copy

---A copy in another type. Floats are cut toward zero to make int64.
---@param t optlua.Values
---@param dtype optlua.Dtype
---@return optlua.Tensor
function ol.astype(t, dtype) end
Tensor.astype = ol.astype

---Adds a last dimension that is 1 at each value's position and 0 elsewhere.
---@param t optlua.Values Whole numbers from 1 to `classes`.
---@param classes integer
---@return optlua.Tensor
function ol.one_hot(t, classes) end
Tensor.one_hot = ol.one_hot

---@class optlua.AllcloseOptions
---@field rtol? number Default 1e-5.
---@field atol? number Default 1e-8.

---Whether |a - b| <= atol + rtol |b| everywhere. NaN is close to nothing.
---@param a optlua.Values
---@param b optlua.Values
---@param options? optlua.AllcloseOptions
---@return boolean
function ol.allclose(a, b, options) end
Tensor.allclose = ol.allclose

---Whether all elements are equal. Inside an objective, use this in place of `==`.
---@param a optlua.Values
---@param b optlua.Values
---@return boolean
function ol.equal(a, b) end
Tensor.equal = ol.equal

---Whether any element is NaN.
---@param t optlua.Values
---@return boolean
function ol.isnan(t) end
Tensor.isnan = ol.isnan
