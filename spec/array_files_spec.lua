-- The files in spec/fixtures were written by NumPy and by Python's compression modules.
local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

local FIXTURES = debug.getinfo(1, "S").source:match "^@(.*/)" .. "fixtures/"

local function refuses(path, cause)
  local ok, message = pcall(ol.load, path)
  assert.is_false(ok, cause)
  assert.matches(path, message, 1, true)
  assert.matches(cause, message)
end

local function npy(descr, shape, body, order)
  local header = ("{'descr': %s, 'fortran_order': %s, 'shape': %s}\n"):format(
    descr,
    order or "False",
    shape
  )
  return support.temp_file("\x93NUMPY\1\0" .. string.pack("<s2", header) .. body, ".npy")
end

local function flip(bytes, at)
  return bytes:sub(1, at - 1) .. string.char(bytes:byte(at) ~ 0x10) .. bytes:sub(at + 1)
end

local function round_trip(value, suffix)
  local path = support.temp_path(suffix)
  ol.save(path, value)
  return ol.load(path)
end

describe(".npy and .npz", function()
  it("reads each type and order that NumPy writes", function()
    local arrays = ol.load(FIXTURES .. "numpy.npz")
    assert.same(ol.range(0, 23):reshape({ 2, 3, 4 }):totable(), arrays.fortran:totable())
    for name, expected in pairs {
      big_endian = { "float64", { { 1, 2, 3 }, { 4, 5, 6 } } },
      single = { "float32", { { 0.5, 1, 1.5 }, { 2, 2.5, 3 } } },
      half = { "float32", { 0.5, -65504, 2 ^ -24, math.huge } },
      flags = { "int64", { 1, 0, 1 } },
      bytes = { "int64", { 0, 128, 255 } },
      shorts = { "int64", { -32768, -1, 7 } },
    } do
      assert.same(expected, { arrays[name]:dtype(), arrays[name]:totable() })
    end
    assert.same(
      { 2.5, (1 << 53) + 1, { 0, 3 } },
      { arrays.scalar, arrays.count, arrays.empty:shape() }
    )
    assert.same({ 1, 2 }, ol.load(FIXTURES .. "stored.npz")["größe"]:totable())
  end)

  it("writes the bytes that NumPy writes", function()
    local path = support.temp_path ".npy"
    ol.save(path, { 1.5, -2, 3 })
    assert.equal(support.read(FIXTURES .. "vector.npy"), support.read(path))
  end)

  it("keeps types, views, numbers and names", function()
    local m = ol.rng(1):normal { 130, 70 }
    local saved =
      { view = m:transpose(), ["θ/1"] = m:astype "float32", order = ol.range(1, 3):astype "int64" }
    local loaded = round_trip(saved, ".NPZ")
    for name, tensor in pairs(saved) do
      assert.equal(tensor:dtype(), loaded[name]:dtype())
      assert.all_near(tensor, loaded[name], 0)
    end
    assert.same(
      { n = math.maxinteger, x = 0.1 },
      round_trip({ n = math.maxinteger, x = 0.1 }, ".npz")
    )
    assert.same({}, round_trip({}, ".npz"))
    assert.equal(0.1, round_trip(0.1, ".npy"))
  end)

  it("knows a format by its bytes when the name does not say", function()
    assert.equal(3, ol.load(support.temp_file(support.read(FIXTURES .. "vector.npy")))[3])
    assert.equal(3, ol.load(support.temp_file(support.read(FIXTURES .. "stored.npz"))).x[3])
    refuses(support.temp_file "\1\0\2", "unknown format")
  end)

  it("refuses every truncation", function()
    for _, name in ipairs { "vector.npy", "stored.npz" } do
      local bytes, path = support.read(FIXTURES .. name), support.temp_path(name)
      for length = 0, #bytes - 1, 3 do
        refuses(support.write(path, bytes:sub(1, length)), "")
      end
    end
  end)

  it("never gives wrong numbers from an .npz with a flipped bit", function()
    local path = support.temp_path ".npz"
    ol.save(path, { x = { 1.5, -2, 3 }, y = { 4 } })
    local bytes = support.read(path)
    for at = 1, #bytes do
      local ok, loaded = pcall(ol.load, support.write(path, flip(bytes, at)))
      if ok then
        assert.same({ { 1.5, -2, 3 }, { 4 } }, { loaded.x:totable(), loaded.y:totable() }, at)
      else
        assert.matches(path, loaded, 1, true)
      end
    end
  end)

  it("names what is wrong with a file", function()
    refuses(npy("'<c16'", "(1,)", ("\0"):rep(16)), "complex")
    refuses(npy("'|O'", "(1,)", "x"), "pickled")
    refuses(npy("[('a', '<f8')]", "(1,)", "x"), "records")
    refuses(npy("'<u8'", "(1,)", ("\255"):rep(8)), "does not fit in int64")
    refuses(npy("'<f8'", "(-1,)", ""), "header is corrupted")
    refuses(npy("'<f8'", "(1,1,1,1,1,1,1,1,1)", ""), "9 dimensions")
    refuses(npy("'|u1'", "(2,)", "abc"), "more data than")
    refuses(npy("'<f8'", "(100000, 100000)", "", "True"), "claims 10000000000 values")
    refuses(npy("'<f8'", "(4611686018427387904, 4)", ""), "no file could hold")
    refuses(support.temp_file("1,2,3,4,5\n", ".npy"), "not an .npy file")
    refuses(support.temp_path ".npy", "No such file")
    refuses(support.temp_folder(), "directory")
  end)

  it("loses no array to another's name", function()
    local path = support.temp_path ".npz"
    ol.save(path, { ["a/b"] = 1, ["a/c"] = 2 })
    local bytes = support.read(path)
    assert.equal(2, ol.load(support.temp_file((bytes:gsub("a/c", "a\\c"))))["a/c"])
    refuses(support.temp_file((bytes:gsub("a/c", "a/b"))), "two arrays named 'a/b'")
  end)

  it("refuses an archive that says it expands past the limit", function()
    local bytes = support.read(FIXTURES .. "stored.npz")
    local size = string.pack("<I8I8", 152, 152) -- of x.npy, unpacked and packed, in its zip64 field
    local at = bytes:find(size, 1, true)
    local central = bytes:find("PK\1\2", 1, true)
    local forged = bytes:sub(1, at - 1) .. string.pack("<I8", 3 << 30) .. bytes:sub(at + 8)
    forged = forged:sub(1, central + 23) .. string.pack("<I4", 3 << 30) .. forged:sub(central + 28)
    refuses(support.temp_file(forged, ".npz"), "expands past the limit")
  end)
end)

describe("ol.save", function()
  local function names_in(folder)
    return support.execute({ "ls", "-A", folder }).stdout
  end

  it("leaves the old file, and nothing else, when it fails", function()
    local folder = support.temp_folder()
    local path = support.write(folder .. "/old.csv", "1\n")
    assert.error_matches(function()
      ol.save(path, ol.zeros { 2, 2, 2 })
    end, "old.csv: this format holds a vector or a matrix")
    assert.same({ "1\n", "old.csv\n" }, { support.read(path), names_in(folder) })
  end)

  it("reports a disk that fills up, and keeps the old file", function()
    for _, name in ipairs { "old.npy", "old.npz", "old.csv" } do
      local folder = support.temp_folder()
      local path = support.write(folder .. "/" .. name, "old")
      local value = name == "old.npz" and "{ x = ol.ones(1e5) }" or "ol.ones(1e5)"
      local limited = [[trap '' XFSZ; ulimit -f 16; exec "$@"]]
      local script = ("ol.save(%q, %s)"):format(path, value)
      local outcome =
        support.execute { "sh", "-c", limited, "sh", support.executable, "-e", script }
      assert.matches(name .. ": cannot write it: File too large", outcome.stderr, 1, true)
      assert.same({ "old", name .. "\n" }, { support.read(path), names_in(folder) })
    end
  end)

  it("keeps a file's permissions and a link to it", function()
    local lfs = require "lfs"
    local path, link = support.temp_file("old", ".npy"), support.temp_path ".npy"
    support.execute { "chmod", "600", path }
    lfs.link(path, link, true)
    ol.save(link, 2.5)
    assert.equal(2.5, ol.load(path))
    assert.equal("rw-------", lfs.attributes(path, "permissions"))
    assert.equal("link", lfs.symlinkattributes(link, "mode"))
  end)

  it("writes text that reads back exactly", function()
    local rng = ol.rng(2)
    local m = rng:normal { 40, 3 } * 10 ^ (600 * rng:uniform { 40, 3 } - 300)
    m[1]:set { math.huge, 5e-324, 0.1 }
    for _, suffix in ipairs { ".csv", ".mtx" } do
      assert.same(m:totable(), round_trip(m, suffix):totable())
    end
    assert.same({ 1, 2 }, round_trip({ 1, 2 }, ".csv"):totable())
    local like_a_header = { { 0, 1, 2 }, { 0.5, 1.5, 2.5 }, { 0.25, 1.25, 2.25 } }
    assert.same(like_a_header, round_trip(like_a_header, ".csv"):totable())
    for _, integer in ipairs { math.maxinteger, math.mininteger, (1 << 53) + 1 } do
      assert.equal(integer, round_trip(integer, ".mtx")[1][1])
      assert.equal(integer, round_trip(integer, ".csv")[1])
    end
    assert.equal("float64", round_trip(2.0 ^ 53, ".csv"):dtype())
  end)

  it("names misuse", function()
    for message, misuse in pairs {
      ["must end in .npy"] = { ".txt", 1 },
      ["must be a tensor"] = { ".npy", "text" },
      ["named fields"] = { ".npy", { x = 1 } },
      ["field 'a' is a table with named fields"] = { ".npz", { a = { b = 1 } } },
      ["composed form"] = { ".npz", { ["e\u{301}"] = 1 } },
      ["must be names"] = { ".npz", { 1, 2 } },
      ["table of named tensors"] = { ".npz", ol.ones(2) },
      ["save it as .mtx"] = { ".npy", ol.sparse { { 1 } } },
      ["No such file"] = { "/missing/x.npy", 1 },
    } do
      local _, raised = pcall(function()
        ol.save(support.temp_path(misuse[1]), misuse[2])
      end)
      assert.matches("array_files_spec.lua:%d+: .*" .. message, raised)
    end
  end)
end)

describe("compressed files", function()
  for _, ending in ipairs { "gz", "bz2", "xz" } do
    local bytes = support.read(FIXTURES .. "rows.svm." .. ending)

    it("reads ." .. ending .. ", also of several parts", function()
      local A, b = ol.load_libsvm(support.temp_file(bytes:rep(2)))
      assert.same({ 1, -1, 1, -1 }, b:totable())
      assert.same({ 0.5, 0, -2 }, A:todense()[3]:totable())
    end)

    it("drops nothing that follows a part of ." .. ending, function()
      for _, tail in ipairs { "1 2:3\n", flip(bytes, 1), bytes:sub(1, 1) } do
        assert.error_matches(function()
          ol.load_libsvm(support.temp_file(bytes .. tail))
        end, "truncated or corrupted")
      end
    end)

    it("never misreads a truncated or corrupted ." .. ending, function()
      local path = support.temp_path("." .. ending)
      for at = 1, #bytes do
        local ok, message = pcall(ol.load_libsvm, support.write(path, bytes:sub(1, at - 1)))
        assert.is_false(ok, at)
        assert.matches(path, message, 1, true)
        local read, A = pcall(ol.load_libsvm, support.write(path, flip(bytes, at)))
        if read then
          assert.same({ { 0.5, 0, -2 }, { 0, 4, 0 } }, A:todense():totable())
        end
      end
    end)
  end

  local function gzipped(bytes)
    return support.execute({ "gzip", "-c", support.temp_file(bytes) }).stdout
  end

  it("reads a file that expands greatly", function()
    local part = gzipped(("7" .. (" "):rep(1022) .. "\n"):rep(4096))
    assert.equal(7 * 8 * 4096, select(2, ol.load_libsvm(support.temp_file(part:rep(8)))):sum())
  end)

  -- Tagged because the sanitizers need more address space than the cap.
  it("refuses false claims and endless expansion under a memory cap #long", function()
    local function refused(reader, bytes, cause)
      local script = ("ol.%s(%q)"):format(reader, support.temp_file(bytes))
      local capped = [[ulimit -v 800000; exec "$@"]]
      local words = { "sh", "-c", capped, "sh", support.executable, "-e", script }
      assert.matches(cause, support.execute(words, { env = { OMP_NUM_THREADS = 1 } }).stderr)
    end
    for _, header in ipairs {
      support.read(npy("'|u1'", "(1000000000,)", "")),
      "\0\0\8\1" .. string.pack(">I4", 1e9),
      "%%MatrixMarket matrix array real general\n20000 25000\n1\n",
    } do
      refused("load", header, "truncated: its header claims")
      refused("load", gzipped(header), "truncated: its header claims")
    end
    local endless = gzipped(("1 1:1 2:1\n"):rep(400000)):rep(300)
    refused("load_libsvm", endless, "expands past the limit of 1 GiB")
  end)

  it("reads from a pipe", function()
    local script = "print(ol.load('/dev/stdin'):sum())"
    local outcome = support.execute {
      "sh",
      "-c",
      [[printf '1,2\n3,4\n' | "$@"]],
      "sh",
      support.executable,
      "-e",
      script,
    }
    assert.equal("10.0\n", outcome.stdout)
  end)
end)

describe("IDX", function()
  it("reads integers and floats", function()
    local shorts = "\0\0\x0B\2" .. string.pack(">I4I4i2i2", 1, 2, -2, 300)
    assert.same({ { -2, 300 } }, ol.load(support.temp_file(shorts)):totable())
    local doubles = "\0\0\x0E\1" .. string.pack(">I4d", 1, 0.1)
    assert.same({ 0.1 }, ol.load(support.temp_file(doubles)):totable())
  end)

  it("refuses a bad header", function()
    refuses(support.temp_file("\0\0\8\2" .. string.pack(">I4I4", 1 << 20, 1 << 20)), "claims")
    refuses(support.temp_file "\0\0\7\0", "not an element type")
  end)

  it("reads MNIST", function()
    local images = ol.load(support.data "mnist/t10k-images-idx3-ubyte.gz")
    local labels = ol.load(support.data "mnist/t10k-labels-idx1-ubyte.gz")
    assert.same({ { 10000, 28, 28 }, 264923200 }, { images:shape(), images:sum() })
    assert.same({ 7, 2, 1, 0, 4 }, labels:slice(1, 5):totable())
  end)
end)
