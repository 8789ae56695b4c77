-- An optlua baseline. OPTLUA_UPDATE_BASELINES=1 records it again.
return {
  ["evals"] = {
    ["grad"] = 101,
    ["hessian"] = 0,
    ["hvp"] = 0,
    ["samples"] = 100,
    ["value"] = 101,
  },
  ["format"] = 1,
  ["iterations"] = 100,
  ["status"] = "budget",
  ["value"] = 0.15840142165399199,
  ["x"] = {
    0.61029163353980698,
    0.34690434031452538,
  },
}
