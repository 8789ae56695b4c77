---@meta

---@class optlua
local ol = {}

---The options that every method takes. Each method has more of its own: see `ol.help "adam"`.
---@class optlua.MinimizeOptions
---@field method? string One of `ol.methods()`. Default: one picked for the problem, which does not stop at a strict saddle.
---@field max_iter? integer The most updates of x. With no budget at all, a default applies that the message names.
---@field epochs? number The most sample gradients, in units of one whole gradient.
---@field max_time? number The most seconds.
---@field tol? number Stop at this norm of the gradient (or gradient mapping). With 0, a fixed-step method runs its whole budget. Default: as accurate as the arithmetic allows.
---@field target? number Stop at this value.
---@field lr? number|optlua.Schedule|fun(t: integer): number The step length, or that of each iteration from 1. Default: the method's. A method with no use for it says so.
---@field batch? integer Rows in each stochastic gradient. Default 1.
---@field sampling? "shuffle"|"uniform"|"cyclic" How rows are drawn. Default "shuffle", or "uniform" for variance reduction.
---@field seed? integer Default 0.
---@field output? "last"|"average"|"random"|"best" The iterate to return. Default "last".
---@field prox? optlua.Penalty A non-smooth term from `ol.prox`. The reported value includes it.
---@field set? optlua.Set|false A constraint from `ol.sets`. Default: the problem's `set`.
---@field callback? fun(solver: optlua.Solver): boolean? Called after updates. Returning true stops the run.
---@field every? integer|"epoch" How often `callback` is called. Default 1.
---@field record? integer|"epoch" Evaluate the whole objective, its gradient and `metrics` this often for the history, off the clock and the counters.
---@field metrics? table<string, fun(x: any): number> More columns for the history. Without `record`, they are taken once an epoch.
---@field record_x? boolean Keep the iterates in the history. Default: true for up to 3 unknowns.
---@field certify? boolean Classify the point that a converged run returns. Default true.
---@field checkpoint? string A file. The run saves there from time to time, at its end and on Ctrl-C, and resumes from it.
---@field progress? boolean Show a bar on a terminal once the run passes one second. Default true.
---@field [string] any The method's own options.

---What a run asked of its problem. Certifying and recording are not counted.
---@class optlua.Evals
---@field value integer
---@field grad integer
---@field hvp integer Hessian-vector products.
---@field hessian integer
---@field samples integer Sample gradients up to the last update. A whole gradient counts as all of the problem's rows.

---A run's course, with a row for each recorded iterate. What the method did not compute is NaN.
---@class optlua.History
---@field iteration optlua.Tensor
---@field samples optlua.Tensor
---@field seconds optlua.Tensor
---@field value optlua.Tensor
---@field grad_norm optlua.Tensor
---@field batch_value? optlua.Tensor The latest batch's mean loss before its update, without the l2 term.
---@field x? optlua.Tensor The flat iterates in rows, with `record_x`.
---@field [string] optlua.Tensor Each of the `metrics`.

---Where a run ended, and why.
---@class optlua.Result
---@field x any The point, in the start's structure.
---@field value number The objective at `x`.
---@field grad_norm number The norm of the gradient, or of the gradient mapping, at `x`.
---@field status "converged"|"budget"|"stalled"|"nonfinite"|"unbounded"|"stopped"
---@field converged boolean
---@field reason string The test that fired, in a word.
---@field message string The same with its numbers.
---@field point? optlua.Classification What `ol.classify` says of `x`, if the run converged.
---@field method string
---@field iterations integer
---@field epochs number `evals.samples`, in units of one whole gradient.
---@field evals optlua.Evals
---@field seconds number
---@field history optlua.History Without `record`, thinned to at most about 2,000 rows.
---@field replayed boolean Whether the objective ran without entering Lua.
---@field why_not_replayed? string
---@field estimated? boolean Whether `value` and `grad_norm` are those of a stream's fixed sample.
---@field online? optlua.Online The steps of a run on a stream.

---Minimizes a function or a problem from a start. A run that ends badly is a result, not an error.
---@param problem any A function of x that returns a number, or a problem.
---@param x0? any A number, a tensor or a table of them. Default: `problem.x0`.
---@param options? optlua.MinimizeOptions
---@return optlua.Result
function ol.minimize(problem, x0, options) end

---A run that can be stepped, looked at and saved.
---@class optlua.Solver
---@field x any A copy of the iterate.
---@field iteration integer The updates so far.
---@field estimate any The gradient, or the estimate of it, that the last update used.
local Solver = {}

---Makes the run of `ol.minimize` as an object, without taking a step.
---@param problem any
---@param x0? any Default: `problem.x0`.
---@param options? optlua.MinimizeOptions
---@return optlua.Solver
function ol.solver(problem, x0, options) end

---Makes some updates, or fewer if the run ends.
---@param n? integer Default 1.
---@return boolean going Whether the run can go on.
function Solver:step(n) end

---Runs to the end.
---@return optlua.Result
function Solver:run() end

---Gives the result so far. Before the run has ended, its status is "stopped".
---@return optlua.Result
function Solver:result() end

---Writes a checkpoint, replacing the file atomically.
---@param path string
function Solver:save(path) end

---Goes on from a checkpoint, bit for bit. The problem, the start and the options must be the same,
---but for budgets, `callback`, `certify` and `progress`. After an error the solver is unchanged.
---@param path string
---@return optlua.Solver self
function Solver:restore(path) end

---@class optlua.OptimizerOptions
---@field method? string "gd", or a stochastic or adaptive method. Default "adam".
---@field lr? number|optlua.Schedule|fun(t: integer): number Default: the method's.
---@field prox? optlua.Penalty Applied after each update.
---@field set? optlua.Set Projected on after each update.
---@field [string] any The method's own options.

---An update rule with its state, for a loop that computes its own gradients.
---@class optlua.Optimizer
---@field iteration integer The steps so far.
local Optimizer = {}

---Makes a gradient-only method for your own loop.
---@param options? optlua.OptimizerOptions
---@return optlua.Optimizer
function ol.optimizer(options) end

---Updates `x` in place. Every call must have points of the same structure.
---@param x any A tensor, or a table of tensors and numbers.
---@param g any The gradient, in the same structure.
---@return any x
function Optimizer:step(x, g) end

---Writes the optimizer's state, replacing the file atomically. The point is not part of it.
---@param path string
function Optimizer:save(path) end

---Takes the state of an optimizer that had the same options.
---@param path string
---@return optlua.Optimizer self
function Optimizer:restore(path) end

---Lists the names of the methods: the built-in ones, then those of `ol.define_method`.
---@return string[]
function ol.methods() end

---@class optlua.BlackBoxDefinition
---@field value fun(x: any): number
---@field grad? "finite"|fun(x: any): any The gradient, in the structure of x. Default "finite": differences of values.
---@field hvp? fun(x: any, v: any): any The Hessian times v. Default: from `hessian`, or from differences of gradients.
---@field hessian? fun(x: any): any The matrix, in the order of `ol.flatten`. Default: from products.
---@field x0? any A start.
---@field optimum? number The least value.
---@field set? optlua.Set A constraint that applies by default.

---Makes a problem of functions that are called on plain numbers and tensors, once for each evaluation.
---@param definition optlua.BlackBoxDefinition
---@return any problem
function ol.problem(definition) end

---Compares a problem's gradient with finite differences.
---@param problem any
---@param x any
---@return number error The norm of their difference, relative to the larger of the two.
function ol.check_grad(problem, x) end

---What a method written in Lua may ask. Points are flat vectors, and every request is counted.
---@class optlua.Oracle
---@field n integer The problem's rows; 1 if it is no finite sum.
---@field rng optlua.Rng A stream that follows the run's `seed`, and that checkpoints save.
---@field iteration integer The number of the update being made, from 1.
local Oracle = {}

---Gives the value, without the run's `prox`.
---@param x optlua.Tensor
---@param rows? any A batch. Default: the whole objective.
---@return number
function Oracle:value(x, rows) end

---Gives the gradient.
---@param x optlua.Tensor
---@param rows? any A batch. Default: the whole objective.
---@return optlua.Tensor
function Oracle:grad(x, rows) end

---Gives the Hessian times a vector.
---@param x optlua.Tensor
---@param v optlua.Tensor
---@param rows? any A batch. Default: the whole objective.
---@return optlua.Tensor
function Oracle:hvp(x, v, rows) end

---Gives the Hessian.
---@param x optlua.Tensor
---@return optlua.Tensor
function Oracle:hessian(x) end

---Draws the next batch.
---@param size? integer Default: the run's `batch`.
---@return any rows Row numbers in an int64 tensor; a stream's draws; nil for a plain function.
function Oracle:sample(size) end

---Applies the run's `prox`, or projects on its `set`. Only for a method with `proximal = true`.
---@param x optlua.Tensor
---@param lr number
---@return optlua.Tensor
function Oracle:prox(x, lr) end

---@class optlua.MethodDefinition
---@field name string
---@field step fun(x: optlua.Tensor, state: any, oracle: optlua.Oracle, options: table): optlua.Tensor Returns the next point. `options.lr` is this step's number.
---@field init? fun(x: optlua.Tensor, oracle: optlua.Oracle, options: table): any Returns the state: numbers and tensors in tables, which checkpoints save. Default: an empty table.
---@field options? table<string, any> The method's own options, with their defaults. A default of false admits any type.
---@field stochastic? boolean Whether it draws batches. Default false.
---@field proximal? boolean Whether it honors `prox` and `set`, through `oracle:prox`. Default false.

---Adds a method that is written in Lua to every driver, table and plot. Defining a name again
---replaces the earlier definition.
---@param definition optlua.MethodDefinition
function ol.define_method(definition) end
