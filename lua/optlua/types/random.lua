---@meta

---@class optlua
local ol = {}

---A stream of random numbers (Philox 4x64). One draw of n numbers gives the same values as n draws
---of one, on any number of threads.
---@class optlua.Rng
local Rng = {}

---Makes a stream of random numbers. The same seed always gives the same stream.
---@param seed? integer Any 64-bit integer. Default 0.
---@return optlua.Rng
function ol.rng(seed) end

---Draws from the standard normal distribution.
---@param shape? integer|integer[] Without it, the result is one number.
---@param dtype? "float64"|"float32" Default "float64".
---@return any drawn A number, or a tensor of that shape.
function Rng:normal(shape, dtype) end

---Draws uniformly from [0, 1).
---@param shape? integer|integer[] Without it, the result is one number.
---@param dtype? "float64"|"float32" Default "float64".
---@return any drawn A number, or a tensor of that shape.
function Rng:uniform(shape, dtype) end

---Draws integers uniformly from `low` to `high`, both included.
---@param low integer
---@param high integer
---@param shape? integer|integer[] Without it, the result is one integer.
---@return any drawn An integer, or an int64 tensor of that shape.
function Rng:integers(low, high, shape) end

---Draws the numbers 1 to `n` in a uniformly random order.
---@param n integer
---@return optlua.Tensor order An int64 vector.
function Rng:permutation(n) end

---Makes an independent stream for each index. This stream does not move, and what has been drawn
---from it makes no difference.
---@param index integer
---@return optlua.Rng
function Rng:split(index) end
