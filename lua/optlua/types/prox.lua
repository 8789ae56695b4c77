---@meta

---@class optlua
local ol = {}

---A non-smooth term h. `penalty(x, step)` gives the u that minimizes step h(u) + |u - x|^2 / 2.
---@class optlua.Penalty
---@overload fun(x: any, step?: number): any
local Penalty = {}

---Gives h(x).
---@param x any
---@return number
function Penalty:value(x) end

---Penalties for the `prox` option. They leave a linear model's intercept alone.
---@class optlua.prox
local prox = {}
ol.prox = prox

---Makes the penalty sum of w |x|.
---@param w any A number, or a weight for each entry. In a table of the point's fields, a number serves a whole field, and one left out is free.
---@return optlua.Penalty
function prox.l1(w) end

---Makes the penalty sum of w1 |x| + w2 / 2 x^2.
---@param w1 any A number, or a weight for each entry.
---@param w2 number
---@return optlua.Penalty
function prox.elastic_net(w1, w2) end

---Makes the group lasso's penalty: the sum over groups of w times the group's Euclidean norm.
---@param w any A number, or a weight for each group.
---@param groups any Lists of indices that do not overlap, or a group number (from 1) for each entry.
---@return optlua.Penalty
function prox.group_l2(w, groups) end

---@class optlua.PenaltyDefinition
---@field value fun(x: any): number
---@field prox fun(x: any, step: number): any The u that minimizes step value(u) + |u - x|^2 / 2.

---Makes a penalty of your own functions, which get points in the start's structure.
---@param definition optlua.PenaltyDefinition
---@return optlua.Penalty
function prox.custom(definition) end

---A set of points. It takes all of a point's entries as one vector.
---@class optlua.Set
local Set = {}

---Gives the nearest point of the set.
---@param x any
---@return any nearest
function Set:project(x) end

---Constraints for the `set` option.
---@class optlua.sets
local sets = {}
ol.sets = sets

---Makes the set low <= x <= high.
---@param low any One bound for all, a list in the order of `ol.flatten`, or a table of the point's fields, in which a number serves a whole field and one left out is free. It may be -math.huge.
---@param high any Likewise; it may be math.huge.
---@return optlua.Set
function sets.box(low, high) end

---Makes a Euclidean ball.
---@param radius number
---@param center? any Default: the origin.
---@return optlua.Set
function sets.ball(radius, center) end

---Makes the set where the sum of |x| is at most `radius`.
---@param radius number
---@return optlua.Set
function sets.l1_ball(radius) end

---Makes the set of entries that are not negative and have a given sum.
---@param sum? number Default 1.
---@return optlua.Set
function sets.simplex(sum) end

---Makes the surface of a Euclidean ball around the origin.
---@param radius number
---@return optlua.Set
function sets.sphere(radius) end
