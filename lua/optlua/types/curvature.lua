---@meta

---@class optlua
local ol = {}

---@class optlua.FaceOptions
---@field set? any A set from `ol.sets`: only the moves that stay on its active face count. Default: the problem's own set.
---@field prox? any A penalty from `ol.prox`: variables that its kinks hold at zero do not count.

---@class optlua.ClassifyOptions: optlua.FaceOptions
---@field tol? number The point is stationary if the gradient's norm is at most this. Default: if Newton's step changes no variable by more than 1e-5 of its size.
---@field delta? number Eigenvalues within this of zero count as zero. Default: those that rounding or the remaining gradient could cancel.
---@field matrix_free? boolean Use only Hessian-vector products. Default: past 2,500 unknowns.
---@field max_products? integer The most products that a matrix-free search may take. Default: from 100,000 for small problems down to 4,000.

---What kind of point was found. A field that was not computed is nil.
---@class optlua.Classification
---@field kind "minimum"|"maximum"|"saddle"|"degenerate"|"nonstationary" "degenerate" means undecided.
---@field order integer 3 if a cubic term on the null space decided, and otherwise 2.
---@field second_order boolean Whether the point is stationary with no negative eigenvalue.
---@field index? integer The number of negative eigenvalues.
---@field nullity? integer The number of eigenvalues that count as zero.
---@field delta? number The size up to which an eigenvalue counted as zero.
---@field lambda_min? number The least eigenvalue.
---@field lambda_max? number The largest eigenvalue.
---@field eigenvalues? optlua.Tensor All of them, ascending.
---@field grad_norm? number The norm of the gradient, on the face.
---@field direction? any A downhill direction of unit length, shaped like `x`.
---@field note? string What stood in the way of a verdict.

---Tells whether a point is a minimum, a maximum or a saddle.
---The verdict depends neither on the scale of the objective nor on the units of the variables.
---Where the Hessian is singular, the third derivative may decide; if it cannot, the point is "degenerate".
---@param problem any A function or a problem.
---@param x any The point.
---@param options? optlua.ClassifyOptions
---@return optlua.Classification
function ol.classify(problem, x, options) end

---@class optlua.SpectrumOptions: optlua.FaceOptions
---@field k? integer How many eigenvalues. Default: all.
---@field which? "smallest"|"largest" The end that they come from, by signed value. Default "smallest".
---@field tol? number The bound on each residual, relative to its eigenvalue. Default 1e-8.
---@field vectors? boolean Whether to return eigenvectors. Default true.
---@field matrix_free? boolean Use only Hessian-vector products. Default: if `k` is small beside the size.
---@field max_products? integer The most products that Lanczos may take. Default: from 100,000 for small problems down to 4,000, and 100 more for each eigenvalue.

---@class optlua.Spectrum
---@field values optlua.Tensor Ascending, repeated ones as often as they occur.
---@field vectors? optlua.Tensor An eigenvector in each column, in the order of `ol.flatten`.
---@field residuals? optlua.Tensor The norm of H v - value v for each. A dense solve without vectors has none.

---Computes eigenvalues of the Hessian: all of them, or a few from one end at any size.
---A solve that does not converge raises an error.
---@param problem any A function or a problem.
---@param x any The point.
---@param options? optlua.SpectrumOptions
---@return optlua.Spectrum
function ol.spectrum(problem, x, options) end

---@class optlua.DensityOptions: optlua.FaceOptions
---@field probes? integer Random vectors to average over. Default: from 64 for small problems down to 4.
---@field steps? integer Lanczos steps, and so nodes, for each. Default 64, or 32 past 400,000 unknowns.
---@field seed? integer Default 0.

---@class optlua.Density
---@field nodes optlua.Tensor Ascending.
---@field weights optlua.Tensor The share of the eigenvalues near each node. They sum to 1.
---@field trace number An estimate of the Hessian's trace.
---@field trace_error? number Its standard error, given two probes or more.

---Estimates how the Hessian's eigenvalues are distributed, by stochastic Lanczos quadrature.
---Up to 200 unknowns, unless `probes` or `steps` is given, the nodes are the eigenvalues themselves.
---@param problem any A function or a problem.
---@param x any The point.
---@param options? optlua.DensityOptions
---@return optlua.Density
function ol.spectral_density(problem, x, options) end

---@class optlua.StrictSaddleOptions: optlua.FaceOptions
---@field alpha number The strong convexity near a minimum.
---@field gamma number The negative curvature at a saddle.
---@field epsilon number The gradient norm that counts as large.
---@field delta number The distance that counts as near a minimum.

---Tells which case of the robust strict-saddle property holds at a point.
---"gradient": |g| >= epsilon. "curvature": the least eigenvalue is at most -gamma.
---"near_minimum": it is at least alpha, and |g| <= alpha delta. The first that holds is returned.
---@param problem any A function or a problem.
---@param x any The point.
---@param constants optlua.StrictSaddleOptions
---@return "gradient"|"curvature"|"near_minimum"|"none"
function ol.strict_saddle(problem, x, constants) end

---Finds a nearby stationary point of any index, by Levenberg-Marquardt on the gradient.
---The run ends "stalled" at a local minimum of the gradient's norm that is not zero.
---@param problem any A function or a problem.
---@param x0 any The start.
---@param options? table The common options of `ol.minimize`, but not `method`, `lr`, `output` or `target`. The only `set` is a sphere. Default budget: 1,000 iterations.
---@return optlua.Result
function ol.critical_point(problem, x0, options) end

---@class optlua.Covariance
---@field covariance optlua.Tensor In the order of `ol.flatten`.
---@field stderr any The standard errors, shaped like `x`. Infinite for a parameter that the data do not determine.
---@field rank integer The rank of the Jacobian, or of a likelihood's Hessian, whatever the parameters' units.
---@field dof? integer For least squares: the number of residuals, less the rank.
---@field residual_std? number For least squares: the norm of the residuals over the square root of `dof`.

---@class optlua.CovarianceOptions
---@field likelihood? boolean The problem is a negative log-likelihood: summed over the data, or a finite sum with that of each row. Default false.

---Estimates the covariance and the standard errors of fitted parameters.
---For least squares it is scaled by the fit's residual variance. For a likelihood it is the inverse Hessian.
---@param problem any A problem from `ol.least_squares`; with `likelihood`, any function or finite sum.
---@param x any The fitted point.
---@param options? optlua.CovarianceOptions
---@return optlua.Covariance
function ol.covariance(problem, x, options) end

---@class optlua.StepOptions
---@field tol? number For a Krylov solve, the bound on |(H + lambda I) step + g|, relative to |g| or lambda |step|, whichever is larger. Default 1e-12.
---@field max_products? integer The most products that a Krylov solve may take. Default: from 100,000 for small problems down to 4,000.

---@class optlua.Step
---@field step any Shaped like `g`.
---@field lambda number The multiplier: (H + lambda I) step = -g, and H + lambda I is positive semidefinite.
---@field value number The model's value at the step.
---@field hard_case boolean Whether the step follows an eigenvector that `g` has no part in.

---Finds the global minimizer of g.s + s.Hs/2 over |s| <= radius.
---@param H any A symmetric matrix, dense or sparse, or a function from v to Hv.
---@param g any
---@param radius number
---@param options? optlua.StepOptions
---@return optlua.Step
function ol.trust_region_step(H, g, radius, options) end

---Finds the global minimizer of g.s + s.Hs/2 + sigma |s|^3 / 3.
---@param H any A symmetric matrix, dense or sparse, or a function from v to Hv.
---@param g any
---@param sigma number
---@param options? optlua.StepOptions
---@return optlua.Step
function ol.cubic_step(H, g, sigma, options) end
