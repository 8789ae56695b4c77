-- optlua's side of operations.py, which describes the requests and the operands.
local ol = require "optlua"

---The makers of the operands of one case, by name.
local function makers(dtype, layout, rows, columns)
  local rng, n = ol.rng(0), rows * columns
  local side = math.floor(math.sqrt(n) + 0.5)
  local function vector(length)
    if layout == "strided" then
      return (0.1 + 0.8 * rng:uniform { length, 2 }):astype(dtype):column(1)
    end
    return (0.1 + 0.8 * rng:uniform(length)):astype(dtype)
  end
  local function matrix()
    if layout == "strided" then
      return (0.1 + 0.8 * rng:uniform { rows, columns, 2 }):astype(dtype):transpose(2, 3):column(1)
    end
    return vector(n):reshape { rows, columns }
  end
  local make = { a = matrix }
  function make.b()
    return layout == "broadcast" and make.v() or matrix()
  end
  function make.v()
    return rng:uniform(columns):astype(dtype)
  end
  function make.x()
    return vector(n)
  end
  make.y = make.x
  function make.rows()
    return rng:permutation(rows)
  end
  function make.columns()
    return rng:permutation(columns)
  end
  function make.order()
    return rng:permutation(n)
  end
  function make.list()
    return rng:uniform({ rows, columns }):totable()
  end
  function make.S()
    local noise = rng:uniform { side, side }
    return (noise + noise:transpose() + 2 * side * ol.eye(side)):astype(dtype)
  end
  function make.u()
    return rng:uniform(side):astype(dtype)
  end
  function make.i()
    return rng:integers(1, 5 * rows, n)
  end
  function make.j()
    return rng:integers(1, 5 * columns, n)
  end
  function make.w()
    return rng:uniform(5 * columns)
  end
  function make.z()
    return rng:uniform(5 * rows)
  end
  function make.A()
    return ol.sparse(make.i(), make.j(), rng:uniform(n), { 5 * rows, 5 * columns })
  end
  local constants = { ol = ol, rng = rng, dtype = dtype, n = n, side = side, R = rows, C = columns }
  constants.shape, constants.tostring = { rows, columns }, tostring
  for name, value in pairs(constants) do
    make[name] = function()
      return value
    end
  end
  return make
end

---A function that runs `code` so many times.
local function loop_of(code, make)
  local names, values = { "_" }, { false }
  for name, maker in pairs(make) do
    if code:find("%f[%w_]" .. name .. "%f[^%w_]") then
      names[#names + 1], values[#values + 1] = name, maker()
    end
  end
  local statement = load("return " .. code) and "local _ = " .. code or code
  local source = "local %s = ... return function(calls) for _ = 1, calls do %s end end"
  return assert(load(source:format(table.concat(names, ", "), statement)))(table.unpack(values))
end

local loop
for request in io.lines() do
  local dtype, layout, rows, columns, code = request:match "(%w+) (%w+) (%d+) (%d+) (.*)"
  if code then
    loop = loop_of(code, makers(dtype, layout, tonumber(rows), tonumber(columns)))
    collectgarbage()
  end
  local start = ol.clock()
  loop(code and 1 or tonumber(request))
  print(ol.clock() - start)
  io.flush()
end
