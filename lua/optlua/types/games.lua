---@meta

---@class optlua
local ol = {}

---The options of a game. Those of `ol.minimize` apply too, but for `set`, `prox` and `target`.
---@class optlua.MinimaxOptions
---@field method? "extragradient"|"gda"|"optimistic"|"mirror_prox" Default "extragradient", or "gda" if `alternate`, `y_steps` or an optimizer is given.
---@field lr? number|optlua.Schedule|fun(t: integer): number The step length of both players. Default: found by backtracking; for `gda` and stochastic games, falling as AdaGrad's does.
---@field lr_y? number|optlua.Schedule|fun(t: integer): number The step length of y. Default `lr`.
---@field x_set? optlua.Set|false Where x lies. Default: the game's, or nowhere in particular.
---@field y_set? optlua.Set|false The same for y.
---@field alternate? boolean For `gda`: x moves first, and y answers the new x. Default false.
---@field y_steps? integer For `gda`: the steps of y for each one of x. Default 1.
---@field sample? fun(rng: optlua.Rng, t: integer): ... Draws for step t. Its values are passed on to the payoff and to `x_loss`.
---@field expected? fun(x: any, y: any): number The mean payoff of a stochastic game, for `value`, `tol` and `r:gap()`. Default: the mean on a fixed sample.
---@field x_loss? fun(x: any, y: any, ...: any): number What x descends in place of the payoff.
---@field x_optimizer? optlua.OptimizerOptions Takes x's steps. Its `lr` defaults to the game's, and then to its method's.
---@field y_optimizer? optlua.OptimizerOptions The same for y, which it moves uphill.
---@field tol? number Stop when the norm of both gradients (the gradient mapping, under sets) is this small. With 0, the run takes its whole budget. Default: as accurate as the arithmetic allows.
---@field output? "last"|"average"|"random"|"best" The pair to return; the best has the smallest gradient. Default "last".
---@field metrics? table<string, fun(x: any, y: any): number> More columns for the history.
---@field record_x? boolean Keep the iterates and their means in the history. Default: true if each player has up to 3 unknowns.
---@field certify? boolean Classify the point that a converged run returns, if the game has no sets, no noise and up to 500 unknowns. Default true.
---@field [string] any The other options of `ol.minimize`. A `callback` may read `solver.x` and `solver.y`.

---A game's course. With `record_x`, each of these has a flat point in a row, as `x` does.
---@class optlua.GameHistory: optlua.History
---@field y? optlua.Tensor
---@field x_average? optlua.Tensor What `output = "average"` would return at that iteration.
---@field y_average? optlua.Tensor

---Where a game's run ended. A run that diverged has the status "unbounded", and the reason "diverged".
---@class optlua.GameResult: optlua.Result
---@field y any The maximizer's point, in the structure of its start.
---@field history optlua.GameHistory
---@field point? optlua.GameClassification What `ol.classify_game` says of the pair.
local GameResult = {}

---Gives the duality gap of the returned pair, as `ol.duality_gap` does.
---@return number gap
---@return number lower
---@return number upper
function GameResult:gap() end

---Gradient descent-ascent, for games: z+ = P(z - lr F(z)), where z = (x, y), F = (df/dx, -df/dy) and
---P projects. Its last iterate may cycle or diverge. The mean of the first T iterates has a gap of
---at most 2 G R / sqrt(T), for sets of diameter R, gradients within G and lr = R / (G sqrt(T)).
---@class optlua.method.gda
---@field alternate? boolean x moves first, and y answers the new x. Default false.
---@field y_steps? integer The steps of y for each one of x. Default 1.

---Extragradient, for games (Korpelevich, 1976): w = P(z - lr F(z)), and z+ = P(z - lr F(w)). The
---mean is that of the w. Without `lr` it backtracks, goes on from its recent mean when that is
---better, and on small convex-concave games tries Newton's method.
---@class optlua.method.extragradient

---Optimistic descent-ascent, for games: z+ = P(z - lr (2 F(z) - F(previous z))), with one gradient a
---step. Without `lr` it backtracks (Malitsky and Tam, 2020).
---@class optlua.method.optimistic

---Mirror-prox, for games (Nemirovski, 2004): extragradient, in which a player on a simplex
---multiplies each weight by exp(-lr F) and rescales. A weight that starts at 0 is raised to 1e-6.
---Without `lr` it backtracks.
---@class optlua.method.mirror_prox

---@class optlua.MatrixGameOptions
---@field tol? number Stop at this gap. Default: as small as the method can make it.
---@field max_iter? integer Default 100000.

---The solution of a matrix game. It prints as one line.
---@class optlua.Equilibrium
---@field x optlua.Tensor The minimizer's mix of the rows.
---@field y optlua.Tensor The maximizer's mix of the columns.
---@field value number x A y. The game's value is within `gap` of it.
---@field gap number max(x A) - min(A y), of the strategies returned.
---@field pure_lower number The most that a single column guarantees: max over j of min over i.
---@field pure_upper number The least that a single row guarantees: min over i of max over j.
---@field converged boolean Whether the gap is within `tol`, or without one, within 1e-9 of a typical payoff (or 1e-13 of the terms of a best reply).
---@field status "converged"|"budget"|"stalled"
---@field method "pure"|"interior_point"|"primal_dual"
---@field iterations integer

---Solves min over x, max over y of x A y, where x and y are mixed strategies.
---@param A optlua.Tensor|optlua.Sparse|number[][] What the row's player pays to the column's.
---@param options? optlua.MatrixGameOptions
---@return optlua.Equilibrium
function ol.matrix_game(A, options) end
