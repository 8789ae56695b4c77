-- The data of a finite sum.
local internal = require("optlua.core").internal

local M = {}

---Checks the data, and gives the problem `data`, `n` and what its oracle reads.
---@param problem table
---@param data table
---@param names string[] What errors call each of them.
function M.attach(problem, data, names)
  problem.data = table.move(data, 1, #names, 1, {})
  problem._rows, problem._block = internal.dataset(problem.data, names)
  problem.n = #problem.data[1]
end

---The mean over all rows, in blocks, so that little memory is needed.
---@param problem table
---@param mean_of function Gets a block of each of the data, and returns the mean over its rows.
---@return number
function M.mean(problem, mean_of)
  local n, total = problem.n, 0
  if problem._block >= n then
    return mean_of(table.unpack(problem.data))
  end
  for first = 1, n, problem._block do
    local last, block = math.min(first + problem._block - 1, n), {}
    for i, field in ipairs(problem.data) do
      block[i] = field:slice(first, last)
    end
    total = total + (last - first + 1) / n * mean_of(table.unpack(block))
  end
  return total
end

return M
