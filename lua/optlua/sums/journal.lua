-- What one run drew from a stream. A `sample` with a state of its own, such as a counter or a file,
-- cannot be asked again, so the draws are kept while they take little room.
local copy_within = require("optlua.sums.draws").copy_within
local values = require "optlua.values"

local M = {}

-- In Lua values, of 16 bytes each.
local ROOM = 1 << 21
local COMPARED_STEPS = 32

---@class optlua.sums.Journal
---@field entries? table Each draw's count of values, and then these. Dropped once incomplete.
---@field length integer Of `entries`.
---@field steps integer
---@field room number

---@return optlua.sums.Journal
function M.new()
  return { entries = {}, length = 0, steps = 0, room = ROOM }
end

---@param journal optlua.sums.Journal
---@param step integer
---@param draws table[] All of that step's.
function M.add(journal, step, draws)
  local entries, length = journal.entries, journal.length
  if not entries then
    return
  end
  for _, draw in ipairs(draws) do
    entries[length + 1] = draw.n
    for i = 1, draw.n do
      entries[length + 1 + i] = copy_within(journal, draw[i])
    end
    length = length + 1 + draw.n
  end
  journal.room = journal.room - (length - journal.length)
  journal.length, journal.steps = length, journal.steps + 1
  if journal.room < 0 or step ~= journal.steps then
    journal.entries = nil
  end
end

---@param journal? optlua.sums.Journal
---@param count integer
---@return table[]? draws The first `count`, if they were kept.
function M.read(journal, count)
  local entries, draws, at = journal and journal.entries, {}, 1
  for i = 1, count do
    if not (entries and entries[at]) then
      return nil
    end
    draws[i] = table.pack(table.unpack(entries, at + 1, at + entries[at]))
    at = at + 1 + entries[at]
  end
  return draws
end

---For a result that leaves its process: the journal goes along, unless `sample` can repeat it.
---@param online? table
function M.keep_with(online)
  local journal = online and online._journal
  local steps = journal and math.min(journal.steps, COMPARED_STEPS)
  local seen = online and steps and M.read(journal, steps * online.batch)
  if not (online and seen) then
    return
  end
  local ok, again = pcall(online.problem.replay, online.problem, online.seed, steps, online.batch)
  if not (ok and values.same(seen, again)) then
    online._journal = journal
  end
end

return M
