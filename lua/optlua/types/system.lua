---@meta

---@class optlua
---@field version string This release of optlua, such as `"0.1.0"`.
---@field instruction_set string The kernels in use: `"baseline"`, `"avx2"` or `"avx512"`. They are
---the best that the processor has, unless the environment variable `OPTLUA_ISA` names a lesser one.
local ol = {}

---Reads a monotonic wall clock. Only the difference between two readings means anything.
---@return number seconds
function ol.clock() end

---Reads or sets the number of threads that large operations use. It starts as the number of cores,
---or as the environment variable `OMP_NUM_THREADS` says.
---@param count? integer From 1 to 256.
---@return integer count The number now in force.
function ol.threads(count) end
