---@meta

---What `require "optlua.busted"` adds to busted's `assert`. Each has its opposite, as in
---`assert.is_not.converged(result)`.
---@class optlua.Assertions
local assertions = {}

---Both have the same shape, and each entry is within `tol`. A NaN is near nothing, and an infinity
---only itself.
---@param expected any
---@param actual any
---@param tol number Absolute.
---@param note? string Starts the failure's message.
function assertions.all_near(expected, actual, tol, note) end

---The status is `"converged"`.
---@param result optlua.Result
function assertions.converged(result) end

---`ol.classify` says `"minimum"`. A point that it cannot decide fails.
---@param problem any
---@param x any
---@param options? table Those of `ol.classify`.
function assertions.local_minimum(problem, x, options) end

---`ol.check_grad` is at most `tol`.
---@param problem any
---@param x any
---@param tol? number Default 1e-6.
function assertions.gradient_matches(problem, x, tol) end

---`ol.rate` is within the absolute `tol` of `expected`. `kind` is `"power"` (an exponent; the
---default) or `"linear"` (a contraction factor). By default `tol` is a tenth of the exponent, or of
---the factor's distance from 1.
---@param xs optlua.Values
---@param ys optlua.Values
---@param options {kind?: string, expected: number, tol?: number}
function assertions.rate(xs, ys, options) end

---The run agrees with the one recorded at `path`, which `OPTLUA_UPDATE_BASELINES=1` records. A
---missing baseline fails.
---@param result optlua.Result
---@param path string
---@param options? {rtol?: number, atol?: number} By default 1e-6 and 0.
function assertions.matches_baseline(result, path, options) end
