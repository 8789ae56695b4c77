-- Keeps a stream's draws apart, since `sample` may fill the same tensor or table for its next one.
local values = require "optlua.values"

local M = {}

-- In Lua values, of 16 bytes each.
local OBJECT_ROOM, TABLE_ROOM, DEEPEST = 16, 1 << 16, 8

-- Tables that were too large to copy, such as a whole data set.
local oversized = setmetatable({}, { __mode = "k" })

---A copy that the sampler's later writes leave alone. It is of no use if the room has run out.
---@param account {room: number}
---@param value any
---@param depth? integer
---@return any
function M.copy_within(account, value, depth)
  local kind = type(value)
  depth = depth or 0
  if values.is_tensor(value) then
    account.room = account.room - OBJECT_ROOM - value:size() / 2
    return account.room >= 0 and value:copy()
  elseif kind == "table" and not getmetatable(value) and depth < DEEPEST then
    local copy = {}
    account.room = account.room - OBJECT_ROOM
    for key, field in pairs(value) do
      account.room = account.room - 2
      if account.room < 0 then
        break
      end
      copy[key] = M.copy_within(account, field, depth + 1)
    end
    return copy
  elseif kind == "string" then
    account.room = account.room - #value / 16
  elseif kind == "userdata" and (getmetatable(value) or {}).__name == "sparse matrix" then
    account.room = account.room - OBJECT_ROOM - value:nnz() - value:shape()[1]
  elseif kind ~= "number" and kind ~= "boolean" and kind ~= "nil" then
    account.room = -1
  end
  return value
end

---@param draw table The `table.pack` of what `sample` has just returned.
---@return table detached It has copies, and in `tables` the tables that were copied.
function M.detached(draw)
  local copy = { n = draw.n }
  for i = 1, draw.n do
    local value = draw[i]
    copy[i] = values.is_tensor(value) and value:copy() or value
    if type(value) == "table" and not oversized[value] then
      local account = { room = TABLE_ROOM }
      local own = M.copy_within(account, value)
      if account.room < 0 then
        oversized[value] = true
      else
        copy[i], copy.tables = own, copy.tables or {}
        copy.tables[i] = value
      end
    end
  end
  return copy
end

---Gives detached draws their own tables back, which may serve as keys, if none has been written to.
---@param draws table[]
---@return table[] draws
function M.settled(draws)
  local untouched = true
  for _, draw in ipairs(draws) do
    for i, original in pairs(draw.tables or {}) do
      untouched = untouched and values.same(original, draw[i])
    end
  end
  for _, draw in ipairs(draws) do
    for i, original in pairs(untouched and draw.tables or {}) do
      draw[i] = original
    end
    draw.tables = nil
  end
  return draws
end

return M
