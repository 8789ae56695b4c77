---@meta

---@class optlua
local ol = {}

---Gives the mean of |grad f_i(x) - grad F(x)|^2 over the rows of a finite sum.
---For a stream, it is the mean over 4096 draws.
---@param problem any
---@param x any
---@return number
function ol.gradient_variance(problem, x) end

---What a run on a stream keeps of its steps.
---@class optlua.Online
---@field losses optlua.Tensor Each step's loss, taken before its update.
---@field problem optlua.Stream
---@field set? any The run's `set`.
---@field seed integer
---@field batch integer

---SVRG (Johnson and Zhang, 2013): x = x - lr (g_i(x) - g_i(s) + grad F(s)), for a snapshot s.
---Without `lr`, the step comes from the measured smoothness.
---@class optlua.method.svrg
---@field inner? integer Steps between snapshots. Default n / batch.
---@field snapshot? "last"|"random"|"average" Which of a round's iterates is the next snapshot. Default "last".

---SARAH (Nguyen et al., 2017): v = v + g_i(x) - g_i(previous x), and x = x - lr v.
---Each round starts with v = grad F(x). Without `lr`, the step comes from the measured smoothness.
---@class optlua.method.sarah: optlua.method.svrg
---@field restart_ratio? number SARAH+: a round ends once |v|^2 is at most this share of its first; 1/8 is usual. Default 0, for never.

---SAGA (Defazio, Bach and Lacoste-Julien, 2014): x = x - lr (g_i(x) - t_i + mean t), then t_i = g_i(x).
---The table t has a gradient for each row, or for a linear model one number a score.
---Without `lr`, the step comes from the measured smoothness.
---@class optlua.method.saga
---@field inner? integer Steps between tests of the whole gradient, which are not counted. Default: 1 to 4 epochs.

---PAGE (Li et al., 2021): SARAH, with a new whole gradient after each step with probability p.
---Without `lr`, the step comes from the measured smoothness.
---@class optlua.method.page
---@field p? number Default batch / (n + batch).
---@field inner? integer The mean number of steps between whole gradients, in place of p = 1 / inner.
