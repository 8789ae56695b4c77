-- The targets of fuzz_stored.c. Checksums would turn away nearly every mutation of a whole file, so
-- these start behind them. An error that escapes is a finding.
local root = ...
package.path = ("%s/lua/?.lua;%s/lua/?/init.lua"):format(root, root)
local ol = require "optlua"
local encode, decode = require("optlua.parallel.packing").codec {}

ol.threads(1)

local targets = {}

---The packed value of a stored run, or of a worker's result. What is read can be packed again.
function targets.packed(bytes)
  local ok, value = pcall(decode, bytes)
  if not ok then
    assert(type(value) == "string")
  elseif pcall(encode, value) then
    assert(type(decode(encode(value))) == type(value))
  end
end

local path = os.getenv "FUZZ_FOLDER" .. "/checkpoint.npz"
local sum = ol.finite_sum {
  data = { ol.rng(1):normal { 6, 2 } },
  loss = function(x, A)
    return (A:dot(x) - 1) ^ 4
  end,
}

local function solver(options)
  return function()
    local made = ol.solver(sum, { 1, 2 }, options)
    return made, function()
      made:step(2)
      return tostring(made:result())
    end
  end
end

local function optimizer()
  local made, x = ol.optimizer { method = "adam" }, ol.ones(2)
  return made, function()
    made:step(x, ol.ones(2))
  end
end

local function shrinking(iteration)
  return 0.01 / iteration
end

local makers = {
  solver { method = "lbfgs", record_x = true },
  solver { method = "saga", lr = 0.01, epochs = 3 },
  solver { method = "sgd", lr = shrinking, max_iter = 9, record = 1 },
  solver { method = "trust_region" },
  optimizer,
}

local originals = {}
for i, make in ipairs(makers) do
  local made, go_on = make()
  go_on()
  made:save(path)
  local entries, names = ol.load(path), {}
  for name in pairs(entries) do
    names[#names + 1] = name
  end
  table.sort(names)
  originals[i] = { entries = entries, names = names }
end

---@return optlua.Tensor? changed
local function edit(entry, kind, at, bits)
  local t = type(entry) == "number" and ol.tensor({ entry }, "int64") or entry
  if not t or kind == 0 then
    return nil
  elseif kind == 1 then
    return ol.zeros(at):astype(t:dtype())
  elseif kind == 2 then
    return ol.ones(t:shape()):astype(({ "float64", "float32", "int64" })[at % 3 + 1])
  elseif kind == 3 or t:size() == 0 then
    return t:reshape { t:size(), 1 }
  end
  local flat = t:copy():reshape { t:size() }
  flat[at % #flat + 1] = (t:dtype() == "int64" and "i8" or "d"):unpack(bits)
  return flat:reshape(t:shape())
end

---The first byte picks a checkpoint, and each further 11 edit one of its entries. It is then refused,
---or the work goes on.
function targets.checkpoint(bytes)
  local which = (bytes:byte() or 0) % #makers + 1
  local entries, names = {}, originals[which].names
  for name, entry in pairs(originals[which].entries) do
    entries[name] = entry
  end
  for first = 2, math.min(#bytes, 60) - 10, 11 do
    local position, kind, at, bits = ("BBBc8"):unpack(bytes, first)
    local name = names[position % #names + 1]
    entries[name] = edit(entries[name], kind % 8, at, bits)
  end
  ol.save(path, entries)
  local made, go_on = makers[which]()
  local ok, message = pcall(made.restore, made, path)
  -- An optimizer without state has nothing to check its number of unknowns against.
  assert(ok or message:find "checkpoint" or message:find "not enough memory", message)
  go_on()
end

return targets
