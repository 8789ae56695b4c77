-- What version 0.1.0 saved must resume in every later one.
local ol = require "optlua"
local runs = require "spec.support.stored_runs"
local support = require "spec.support"
require "optlua.busted"

describe("a checkpoint of format version 1", function()
  local folder = support.temp_folder()
  local archive = require("lfs").currentdir() .. "/spec/fixtures/checkpoints_version1.tar.xz"
  assert.equal(
    0,
    support.execute({ "cmake", "-E", "tar", "xf", archive }, { folder = folder }).code
  )

  local function point_of(holder)
    return (ol.flatten { x = holder.x, y = holder.y })
  end

  for name, case in pairs(runs.cases) do
    it("resumes " .. name, function()
      local path = ("%s/%s.npz"):format(folder, name)
      local entries, resumed, whole = ol.load(path), runs.solver(case), runs.solver(case)
      resumed:restore(path)
      assert.equal(entries["run.iteration"][1], resumed.iteration)
      -- A lazy iterate is worked out from its pending step, with or without fused products.
      assert.all_near(entries["run.x"], point_of(resumed), name:find "sparse" and 1e-15 or 0)
      if case.tuned then
        local tolerance = name:find "noisy" and 0.05 or 1e-6
        assert.all_near(point_of(whole:run()), point_of(resumed:run()), tolerance)
      else
        whole:step(runs.STEPS + 30)
        resumed:step(30)
        local tolerance = name:find "float32" and 1e-5 or 1e-12
        assert.all_near(point_of(whole:result()), point_of(resumed:result()), tolerance)
      end
    end)
  end

  it("resumes a search for a critical point", function()
    local path = folder .. "/critical_point.npz"
    assert.equal(runs.STEPS, runs.critical_point(path, 0).iterations)
    assert.all_near({ 1, 1 }, runs.critical_point(path, 1000).x, 1e-9)
  end)

  it("resumes an optimizer whose momentum is (4, -8)", function()
    local optimizer = ol.optimizer { method = "momentum", lr = 1, momentum = 0.5 }
    optimizer:restore "spec/fixtures/optimizer_version1.npz"
    assert.all_near({ -2, 4 }, optimizer:step({ 0, 0 }, { 0, 0 }), 0)
  end)
end)
