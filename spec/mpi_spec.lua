local support = require "spec.support"

-- The ranks talk over shared memory.
local MPIRUN = "mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1"
  .. " --mca btl self,vader --mca mpi_yield_when_idle 1"
-- Version 5's launcher refuses to start when it is held to the loopback interface.
if support.execute({ "mpirun", "--version" }).stdout:match "%) 4%." then
  MPIRUN = MPIRUN .. " --mca oob_tcp_if_include lo"
end

local SWEEP = [[
  local ol = require "optlua"
  print "before"
  io.stderr:write "remark\n"
  ol.save("A.npy", ol.rng(1):normal { 30, 3 })
  local problem = ol.finite_sum { data = { ol.load "A.npy" }, loss = function(x, A)
    return (A:dot(x) - 1) ^ 2
  end }
  local entries = { { method = "sgd", lr = ol.grid { 0.1, 0.01 } }, { method = "adam" } }
  local e = ol.compare(problem, { 0, 0, 0 }, entries, { epochs = 3, seeds = 3, store = "runs" })
  local log <close> = assert(io.open("log", "a"))
  for _, run in ipairs(e.runs) do
    log:write(("%s %a\n"):format(run.label, run.value))
  end
  local results = ol.map(e.runs, function(run, i, rng)
    if i == 2 then os.execute "kill -KILL $PPID" end
    if i == 9 then print "inside" end
    return run.value + rng:uniform()
  end)
  print(e:optimum(), results[1], results[2].reason, results[9])
  e:save "runs.csv"
]]

describe("under mpirun", function()
  local function launch(ranks, source, folder)
    local words = {}
    for word in MPIRUN:gmatch "%S+" do
      words[#words + 1] = word
    end
    table.move(
      { "-n", ranks, support.executable, support.temp_file(source, ".lua") },
      1,
      4,
      #words + 1,
      words
    )
    -- Open MPI does not free all that it takes.
    return support.execute(
      words,
      { folder = folder, timeout = 60, env = { ASAN_OPTIONS = "detect_leaks=0" } }
    )
  end

  local function with_mpi(name, body)
    local built = package.searchpath("optlua.mpi", package.cpath)
    local test = built and support.execute({ "mpirun", "--version" }).code == 0 and it or pending
    test(name, body)
  end

  local function sorted_lines(text)
    local lines = {}
    for line in text:gmatch "[^\n]+" do
      lines[#lines + 1] = line
    end
    table.sort(lines)
    return lines
  end

  with_mpi("a sweep has the same results, and prints and writes once", function()
    local alone, together = support.temp_folder(), support.temp_folder()
    local expected = support.output_of(SWEEP, { folder = alone })
    local outcome = launch(3, SWEEP, together)
    assert.equal(0, outcome.code, outcome.stderr)
    assert.same(sorted_lines(expected), sorted_lines(outcome.stdout))
    assert.equal(support.read(alone .. "/log"), support.read(together .. "/log"))
    for _, text in ipairs { "remark", "1 of 9 runs failed" } do
      assert.equal(1, select(2, outcome.stderr:gsub(text, "")))
    end
    local table_with_times = support.read(together .. "/runs.csv")
    support.output_of(SWEEP, { folder = together })
    assert.equal(table_with_times, support.read(together .. "/runs.csv"))
  end)

  with_mpi("every rank works, on the same random data, and gets all results", function()
    local outcome = launch(
      3,
      [[
      local ol = require "optlua"
      local drawn = math.random()
      local seen = {}
      for _, result in ipairs(ol.map({ 1, 2, 3 }, function()
        return { os.getenv "OMPI_COMM_WORLD_RANK", drawn }
      end, { workers = 1 })) do
        seen[result[1] + 1] = assert(result[2] == drawn) and result[1]
      end
      assert(table.concat(seen) == "012")
      print "all"]]
    )
    assert.same({ 0, "all\n" }, { outcome.code, outcome.stdout })
  end)

  with_mpi("commands, checkpoints and edits in place happen once", function()
    local folder = support.temp_folder()
    support.write(folder .. "/count", "1")
    local source = [[
      local ol, rank = require "optlua", os.getenv "OMPI_COMM_WORLD_RANK"
      os.remove "log"
      assert(select(3, os.execute "echo once >> log; exit 3") == 3)
      assert(io.open "log":read "a" == "once\n")
      os.execute("echo " .. rank .. " > own" .. rank)
      local count = io.open("count", "r+")
      count:write(rank + 5):close()
      assert(io.open "count":read "n" == rank + 5)
      local s = ol.solver(ol.norm, { 9 }, { method = "gd", lr = 1, checkpoint = "run" .. rank })
      s:step(2)
      s:save("saved" .. rank)
      s:step(2)
      s:restore("saved" .. rank)
      assert(s.iteration == 2)
      if rank == "1" then os.execute "touch alone" end
      local long = ("0123456"):rep(5e6)
      for _, result in ipairs(ol.map({ 1, 2, 3 }, function() return long end, { workers = 1 })) do
        assert(result == long)
      end
      if rank == "0" then os.execute "touch last" end]]
    local outcome = launch(3, source, folder)
    assert.equal(0, outcome.code, outcome.stderr)
    assert.same(
      { "alone", "count", "last", "log", "own0", "own1", "own2", "run0", "saved0" },
      sorted_lines(support.execute({ "ls", folder }).stdout)
    )
    assert.equal("5", support.read(folder .. "/count"))
  end)

  with_mpi("ranks that disagree end with an error, and do not hang", function()
    local start = 'local ol, rank = require "optlua", os.getenv "OMPI_COMM_WORLD_RANK"\n'
    assert.matches(
      "rank 1 was given another list",
      launch(2, start .. "ol.map({ rank }, tostring)").stderr
    )
    local absent = start .. 'if rank == "0" then ol.map({ 1 }, tostring) end'
    assert.matches("rank 1 ended before this sweep", launch(2, absent).stderr)
  end)

  it("a missing module names the packages", function()
    local code = 'package.cpath = ""; require("optlua.parallel.world").join()'
    assert.matches("install the packages libopenmpi%-dev", support.run({ "-e", code }).stderr)
  end)
end)

describe("without mpirun", function()
  it("MPI is never loaded", function()
    local maps = support.output_of [[
      require("optlua").map({ 1 }, tostring)
      io.write(io.open "/proc/self/maps":read "a")]]
    assert.matches("libc", maps)
    assert.not_matches("libmpi", maps)
  end)
end)
