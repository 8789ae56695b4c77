---@meta

---@class optlua
local ol = {}

---@class optlua.Tensor
local Tensor = {}

---The exponential of each element.
---@param t optlua.Values
---@return any
function ol.exp(t) end
Tensor.exp = ol.exp

---The natural logarithm of each element.
---@param t optlua.Values
---@return any
function ol.log(t) end
Tensor.log = ol.log

---log(1 + t), accurate near 0, of each element.
---@param t optlua.Values
---@return any
function ol.log1p(t) end
Tensor.log1p = ol.log1p

---exp(t) - 1, accurate near 0, of each element.
---@param t optlua.Values
---@return any
function ol.expm1(t) end
Tensor.expm1 = ol.expm1

---The square root of each element.
---@param t optlua.Values
---@return any
function ol.sqrt(t) end
Tensor.sqrt = ol.sqrt

---The absolute value of each element.
---@param t optlua.Values
---@return any
function ol.abs(t) end
Tensor.abs = ol.abs

---The sign (-1, 0 or 1) of each element.
---@param t optlua.Values
---@return any
function ol.sign(t) end
Tensor.sign = ol.sign

---The floor of each element.
---@param t optlua.Values
---@return any
function ol.floor(t) end
Tensor.floor = ol.floor

---The sine of each element.
---@param t optlua.Values
---@return any
function ol.sin(t) end
Tensor.sin = ol.sin

---The cosine of each element.
---@param t optlua.Values
---@return any
function ol.cos(t) end
Tensor.cos = ol.cos

---The tangent of each element.
---@param t optlua.Values
---@return any
function ol.tan(t) end
Tensor.tan = ol.tan

---The arc sine of each element.
---@param t optlua.Values
---@return any
function ol.asin(t) end
Tensor.asin = ol.asin

---The arc cosine of each element.
---@param t optlua.Values
---@return any
function ol.acos(t) end
Tensor.acos = ol.acos

---The arc tangent of each element.
---@param t optlua.Values
---@return any
function ol.atan(t) end
Tensor.atan = ol.atan

---The hyperbolic sine of each element.
---@param t optlua.Values
---@return any
function ol.sinh(t) end
Tensor.sinh = ol.sinh

---The hyperbolic cosine of each element.
---@param t optlua.Values
---@return any
function ol.cosh(t) end
Tensor.cosh = ol.cosh

---The hyperbolic tangent of each element.
---@param t optlua.Values
---@return any
function ol.tanh(t) end
Tensor.tanh = ol.tanh

---The error function of each element.
---@param t optlua.Values
---@return any
function ol.erf(t) end
Tensor.erf = ol.erf

---The logarithm of the magnitude of the gamma function of each element: `ol.lgamma(n + 1)` is log n!.
---@param t optlua.Values
---@return any
function ol.lgamma(t) end
Tensor.lgamma = ol.lgamma

---1 / (1 + exp(-t)), without overflow, of each element.
---@param t optlua.Values
---@return any
function ol.sigmoid(t) end
Tensor.sigmoid = ol.sigmoid

---log(1 + exp(t)), without overflow, of each element.
---@param t optlua.Values
---@return any
function ol.softplus(t) end
Tensor.softplus = ol.softplus

---max(t, 0) of each element.
---@param t optlua.Values
---@return any
function ol.relu(t) end
Tensor.relu = ol.relu

---The larger of each pair of elements. NaN wins, and a tie shares the derivative.
---@param a optlua.Values
---@param b optlua.Values
---@return any
function ol.maximum(a, b) end
Tensor.maximum = ol.maximum

---The smaller of each pair of elements. NaN wins, and a tie shares the derivative.
---@param a optlua.Values
---@param b optlua.Values
---@return any
function ol.minimum(a, b) end
Tensor.minimum = ol.minimum

---Each element, moved into [low, high]. Either bound may be nil.
---@param t optlua.Values
---@param low? optlua.Values
---@param high? optlua.Values
---@return any
function ol.clamp(t, low, high) end
Tensor.clamp = ol.clamp

---`a` where the condition is not 0, and `b` elsewhere.
---NaN in the branch that is not taken reaches neither the value nor its derivatives.
---@param condition optlua.Values|boolean
---@param a optlua.Values
---@param b optlua.Values
---@return any
function ol.where(condition, a, b) end
Tensor.where = ol.where

---The mask that is 1 where a < b, and 0 elsewhere.
---@param a optlua.Values
---@param b optlua.Values
---@return any
function ol.lt(a, b) end
Tensor.lt = ol.lt

---The mask that is 1 where a <= b, and 0 elsewhere.
---@param a optlua.Values
---@param b optlua.Values
---@return any
function ol.le(a, b) end
Tensor.le = ol.le

---The mask that is 1 where a > b, and 0 elsewhere.
---@param a optlua.Values
---@param b optlua.Values
---@return any
function ol.gt(a, b) end
Tensor.gt = ol.gt

---The mask that is 1 where a >= b, and 0 elsewhere.
---@param a optlua.Values
---@param b optlua.Values
---@return any
function ol.ge(a, b) end
Tensor.ge = ol.ge

---The mask that is 1 where a == b, and 0 elsewhere.
---@param a optlua.Values
---@param b optlua.Values
---@return any
function ol.eq(a, b) end
Tensor.eq = ol.eq
