-- Every public function and method gets wrong types, shapes and values. It must give a result or a
-- clear error, and never crash, leak or hang. OPTLUA_MISUSE_SEED picks other calls.
local lfs = require "lfs"
local support = require "spec.support"

local SEED, TRIES = os.getenv "OPTLUA_MISUSE_SEED" or "1", "30"

describe("misuse", function()
  it("of any public function or method gives a result or a clear error", function()
    local folder, script = support.temp_folder(), lfs.currentdir() .. "/spec/support/misuse/run.lua"
    local outcome = support.run({ script, SEED, TRIES }, { folder = folder, timeout = 300 })
    local last_call = support.read(folder .. "/call"):match "[^\n]*"
    local ending = ("the last call was %s\n%s"):format(last_call, outcome.stderr:sub(-6000))
    assert.equal(0, outcome.code, ending)

    local report = support.read(folder .. "/report")
    local unclear, tried, refusing = report:match "^(.-)(%d+) functions.*never accepted:(.*)"
    assert.equal("", unclear)
    -- A function that refuses every call is only tested as far as its first check.
    assert.is_true(tonumber(tried) > 140 and select(2, refusing:gsub("%S+", "")) < 15, report)
  end)
end)
