local lfs = require "lfs"
local support = require "spec.support"

describe("the REPL on a pipe", function()
  local function run(input)
    return support.run({ "-i" }, { stdin = input })
  end

  it("prints expressions, keeps the last in _, and has ol", function()
    assert.equal("3\n6\t3\nfunction\n", run("1 + 2\n2 * _, _\ntype(ol.clock)\n").stdout)
  end)

  it("reads on until a statement or an expression is whole", function()
    assert.equal("9\n", run("function f(x)\nreturn x * x\nend\nf(2) +\n5\n").stdout)
    assert.equal("a\nb\n", run("[[a\nb]]\n").stdout)
  end)

  it("keeps locals from one entry to the next", function()
    assert.equal("7\n", run("local a = 3\nlocal function f() return a + 4 end\nf()\n").stdout)
  end)

  it("goes on after each kind of error", function()
    local outcome = run "error 'first'\nx = = 1\nerror {}\n5\nif true then\n"
    assert.same({ 0, "5\n" }, { outcome.code, outcome.stdout })
    assert.matches("first.*unexpected symbol.*table value.*'end' expected", outcome.stderr)
  end)

  it("shows only the user's calls in a traceback", function()
    assert.matches("\n%s*stdin:1: in main chunk\n$", run("error 'broken'\n").stderr)
    assert.not_matches("cli/", run("(function() error 'in a tail call' end)()\n").stderr)
  end)

  it("shows what tables hold", function()
    local outcome = run '{1, "a", k = {true}, [10] = 0, ["a b"] = 1}\nt = {} t.t = t\nt\n'
    assert.equal('{1, "a", [10] = 0, ["a b"] = 1, k = {true}}\n{t = <cycle>}\n', outcome.stdout)
    assert.matches("99960 more", run("t = {} for i = 1, 1e5 do t[i] = i end\nt\n").stdout)
  end)

  it("has help, unless the script has its own", function()
    assert.matches("^ol%.clock%(%)", run("help(ol.clock)\n").stdout)
    assert.equal("1\n", support.run({ "-e", "help = 1", "-i" }, { stdin = "help\n" }).stdout)
  end)

  it("shows a help text once", function()
    local _, count = run("ol.help 'clock'\n").stdout:gsub("ol%.clock%(%)", "")
    assert.equal(1, count)
  end)

  it("sees the globals of the script before it", function()
    local script = support.temp_file "answer = 42"
    assert.equal("42\n", support.run({ "-i", script }, { stdin = "answer" }).stdout)
  end)
end)

describe("completion", function()
  local complete = require "optlua.cli.complete"
  setup(function()
    _G.ol = require "optlua"
    _G.runs = { { tensor = _G.ol.tensor { 1, 2 }, total = 3 } }
  end)

  it("finishes globals, keywords, fields and methods", function()
    assert.equal("age", complete "x = collectgarb")
    assert.equal("tion", complete "local func")
    assert.equal("ck", complete "print(ol.clo")
    assert.equal("ble", complete "'a'..runs[1].tensor:tota")
  end)

  it("lists the choices where it can add nothing", function()
    assert.same({ "", "tensor  total" }, { complete "runs[1].t" })
  end)

  it("offers nothing for what it cannot know", function()
    assert.same({ "" }, { complete "absent.field.x" })
    assert.same({ "" }, { complete "f().pri" })
    assert.same({ "" }, { complete "runs[1]:t" })
  end)
end)

describe("the REPL in a terminal", function()
  local socket, history

  local function tmux(...)
    local outcome = support.execute { "tmux", "-u", "-f", "/dev/null", "-S", socket, ... }
    return outcome.stdout
  end

  local function await(pattern)
    local screen
    for _ = 1, 1000 do
      screen = tmux("capture-pane", "-p"):gsub(" *\n", "\n"):gsub("\n*$", "")
      if screen:match(pattern) then
        return
      end
      os.execute "sleep 0.02"
    end
    error(("the screen never matched %q:\n%s"):format(pattern, screen), 2)
  end

  local function press(...)
    tmux("send-keys", ...)
  end

  local function start()
    socket = support.temp_path()
    local command = "OPTLUA_HISTORY=%s LC_ALL=C.UTF-8 %s; echo exit $?; read line"
    command = command:format(support.quote(history), support.quote(support.executable))
    tmux("new-session", "-d", "-c", lfs.currentdir(), "sh", "-c", "trap : INT; " .. command)
    await "\n>$"
  end

  before_each(function()
    history = support.temp_path()
    start()
  end)

  after_each(function()
    tmux "kill-server"
  end)

  it("completes on Tab, and lists the choices", function()
    press("type(ol.cloc", "Tab", ")", "Enter")
    await "> type%(ol.clock%)\nfunction\n>$"
    press("math.lo", "Tab", "C-u", "math.s", "Tab")
    await "\nsin .*sqrt\n> math.s$"
  end)

  it("edits a line of UTF-8, and prompts for the rest of an entry", function()
    press("#'βγ'", "Left", "BSpace", "End", " +", "Enter")
    await "\n>>$"
    press("10", "Enter")
    await "\n12\n>$"
  end)

  it("leaves on Ctrl-D, and recalls its history in the next process", function()
    press("6 * 7", "Enter")
    await "\n42\n>$"
    press "C-d"
    await "exit 0"
    tmux "kill-server"
    start()
    press("Up", "Enter")
    await "> 6 %* 7\n42\n>$"
  end)

  it("leaves another program's history as it is", function()
    tmux "kill-server"
    history = support.temp_file "print(1)\n"
    start()
    press("6 * 7", "Enter")
    await "is not a history.*\n42\n>$"
    assert.equal("print(1)\n", support.read(history))
  end)

  it("drops an unfinished entry on Ctrl-C", function()
    press("for i = 1, 3 do", "Enter")
    await "\n>>$"
    press "C-c"
    await "%^C\n>$"
    press("2 + 2", "Enter")
    await "\n4\n>$"
  end)

  it("returns to the prompt on Ctrl-C in a loop, each time, with its globals", function()
    for round = 1, 2 do
      press(("n = %d print('go' .. n) while true do end"):format(round), "Enter")
      await("\ngo" .. round .. "$")
      press "C-c"
      await "interrupted.*\n>$"
    end
    press("n * 50", "Enter")
    await "\n100\n>$"
  end)

  it("shows the latest whole value in a progress bar, also in the middle of a round", function()
    press("p = ol.problems.linear({{1}, {1}}, {0, 4})", "Enter")
    press("ol.minimize(p, {1}, {method = 'svrg', lr = 0.1, inner = 1e14, epochs = 1e15})", "Enter")
    await "svrg %[.-value 2%.5 "
    press "C-c"
    await "interrupted.*\n>$"
  end)

  it("returns to the prompt on Ctrl-C in a replayed run, which can then go on", function()
    press("s = ol.solver(math.sin, 1, {method = 'adam', tol = 0, max_iter = 1e15})", "Enter")
    press("s:step(10) print('go' .. s.iteration) s:run()", "Enter")
    await "\ngo10"
    press "C-c"
    await "interrupted.*\n>$"
    press("n = s.iteration s:step(5) print(s.iteration - n)", "Enter")
    await "\n5\n>$"
  end)
end)
