local catalog = require "optlua.help.catalog"
local ol = require "optlua"
local support = require "spec.support"

local function help(subject)
  local printed = stub(_G, "print")
  local ok, text = pcall(ol.help, subject)
  printed:revert()
  assert(ok, text)
  assert.stub(printed).was_called_with(text)
  return text
end

local function is_described(title)
  local entry = catalog.index().titled[title]
  return entry and (entry.same_as or entry).text ~= ""
end

local function public_names()
  local names = {}
  for name, value in pairs(ol) do
    for member in pairs(type(value) == "table" and value or {}) do
      names["ol." .. name .. "." .. member] = true
    end
    names["ol." .. name] = type(value) ~= "table" or nil
  end
  return names
end

describe("ol.help", function()
  it("describes every public name", function()
    local missing = {}
    for name in pairs(public_names()) do
      table.insert(missing, not is_described(name) and name or nil)
    end
    table.sort(missing)
    assert.equal("", table.concat(missing, " "))
  end)

  it("describes no name that the module lacks", function()
    local names, stale = public_names(), {}
    for _, entry in ipairs(catalog.index().entries) do
      if entry.title:match "^ol%." and not names[entry.title] then
        table.insert(stale, entry.title)
      end
    end
    assert.equal("", table.concat(stale, " "))
  end)

  it("describes every method of every object", function()
    local missing = {}
    for _, object in ipairs {
      ol.tensor { 1 },
      ol.rng(),
      ol.sparse({ 1 }, { 1 }, { 1 }, { 1, 1 }),
      ol.solver(math.cos, 1),
      ol.optimizer { method = "adam" },
      ol.sets.simplex(),
    } do
      local metatable = debug.getmetatable(object)
      local class = assert(catalog.class_of(metatable), metatable.__name)
      for name in pairs(catalog.methods_in(metatable) or {}) do
        local title = class.title .. ":" .. name
        table.insert(missing, not is_described(title) and title or nil)
      end
    end
    assert.equal("", table.concat(missing, " "))
  end)

  it("describes every optimization method, with each of its own options", function()
    local missing = {}
    for method, options in pairs(require("optlua.core").internal.method_options()) do
      local title = ('method "%s"'):format(method)
      if is_described(title) then
        local is_for_games = catalog.index().titled[title].topic == "games"
        local text = help(method) .. (is_for_games and help "minimax" or "")
        for option in pairs(options) do
          table.insert(
            missing,
            not text:find("\n  " .. option .. " ") and method .. "." .. option or nil
          )
        end
      else
        table.insert(missing, method)
      end
    end
    table.sort(missing)
    assert.equal("", table.concat(missing, " "))
  end)

  it("gives the signature, the text, the parameters and the result", function()
    local text = help "threads"
    assert.matches("^ol%.threads%(%[count%]%)\n\n  Reads or sets", text)
    assert.matches("Parameters\n  count  %(integer%) From 1", text)
    assert.matches("\nReturns\n", text)
  end)

  it("takes a function, a method or an object in place of its name", function()
    assert.equal(help "clock", help(ol.clock))
    assert.equal(help "ol.help", help(ol.help))
    assert.equal(help "Rng:normal", help(ol.rng(1).normal))
    assert.equal(help "Rng:normal", help "rng:normal")
    assert.equal(help "Rng", help(ol.rng(1)))
  end)

  it("finds an option or a field in each class that has it", function()
    assert.matches('method "lbfgs" +%(integer%)', help "memory")
    assert.matches("\n  Result +%(boolean%) Whether the objective ran", help "r.replayed")
    assert.error_matches(function()
      ol.help "max_itr"
    end, "did you mean 'max_iter'")
  end)

  it("lists the options of a user's own method", function()
    local define = "ol.define_method { name = 'lion', options = { beta = 0.9 }, step = print }"
    local text = support.run({ "-e", define, "-e", "ol.help 'lion'" }).stdout
    assert.matches('^method "lion".*\n  beta  %(number%) Default 0%.9%.\n$', text)
  end)

  it("describes every assertion", function()
    for name in pairs(require "optlua.busted.checks") do
      assert.matches("^Assertions%." .. name .. "%(.-%)\n\n  %S", help("assert." .. name))
    end
  end)

  it("lists every name when given none", function()
    local overview = help()
    for name in pairs(public_names()) do
      assert.matches("%s" .. name:sub(4) .. "%f[%s\0]", overview)
    end
  end)

  it("suggests the nearest name, at the caller's line", function()
    local outcome = support.run { "-e", "\nol.help 'thraeds'" }
    assert.matches(":2: help: unknown name 'thraeds'; did you mean 'threads'%?", outcome.stderr)
    assert.matches("traceback:\n%s*%(command line%):2: in main chunk\n$", outcome.stderr)
  end)

  it("answers a word that is no name with the entries that speak of it", function()
    for word, pattern in pairs {
      bounds = "these speak of it: .*ol%.sets%.box",
      ISTA = 'these speak of it: method "gd"',
      xylophone = "ol%.help%(%) lists every name",
    } do
      assert.matches(pattern, select(2, pcall(ol.help, word)))
    end
  end)

  it("refuses what is not optlua's", function()
    for _, subject in ipairs { string.rep, is_described, {}, 3, io.stdout } do
      assert.error_matches(function()
        ol.help(subject)
      end, "is not one of optlua's")
    end
  end)
end)
