---@meta

---@class optlua
local ol = {}

---A step length for each iteration t, from 1. Pass it as `lr`, or call it.
---@class optlua.Schedule
---@overload fun(t: integer): number

---Step lengths that change with the iteration t, which counts from 1.
---@class optlua.schedule
local schedule = {}
ol.schedule = schedule

---Makes the schedule c / sqrt(t).
---@param c number
---@return optlua.Schedule
function schedule.inverse_sqrt(c) end

---Makes the schedule c / t.
---@param c number
---@return optlua.Schedule
function schedule.inverse(c) end

---Makes the schedule c (1 + cos(pi (t - 1) / steps)) / 2, which is 0 once `steps` are done.
---@param c number
---@param steps integer
---@return optlua.Schedule
function schedule.cosine(c, steps) end

---Makes a schedule that starts at c, and is multiplied by `factor` after each `every` iterations.
---@param c number
---@param every integer
---@param factor number
---@return optlua.Schedule
function schedule.step(c, every, factor) end

---Makes the schedule min(t / steps, 1) times another.
---@param steps integer
---@param after number|optlua.Schedule|fun(t: integer): number
---@return optlua.Schedule
function schedule.warmup(steps, after) end
