---@meta

---Gradient descent: x = x - lr g; with `prox` or `set`, ISTA or projected gradient descent.
---Without `lr`, it backtracks until the value lies under the quadratic of curvature 1 / lr.
---@class optlua.method.gd

---Nesterov's accelerated gradient descent; with `prox` or `set`, FISTA (Beck and Teboulle, 2009).
---x+ = y - lr g(y), and y+ = x+ + beta (x+ - x). Without `lr`, it backtracks.
---@class optlua.method.agd
---@field restart? boolean Drop the momentum whenever it points against the gradient step. Default false.
---@field mu? number The strong convexity. If positive, beta is the constant (1 - q) / (1 + q), with q = sqrt(mu lr). Default 0.

---Stochastic gradient descent: x = x - lr g. The default `lr` is 1e-3.
---@class optlua.method.sgd
---@field weight_decay? number Adds this times x to the gradient. Default 0.

---Polyak's heavy ball: m = momentum m + g, and x = x - lr m. The default `lr` is 1e-3.
---@class optlua.method.momentum: optlua.method.sgd
---@field momentum? number Default 0.9.
---@field form? "sum"|"average" With "average", m = momentum m + (1 - momentum) g. Default "sum".

---Nesterov's momentum: m = momentum m + g, and x = x - lr (g + momentum m). The default `lr` is 1e-3.
---@class optlua.method.nesterov: optlua.method.momentum
---@field lookahead? boolean Take g at x - lr momentum m instead, and step by m. Default false.

---AdaGrad (Duchi, Hazan and Singer, 2011): v = v + g^2, and x = x - lr g / (sqrt(v) + eps).
---The default `lr` is 1e-2.
---@class optlua.method.adagrad: optlua.method.sgd
---@field eps? number Default 1e-10.

---RMSProp (Tieleman and Hinton, 2012): v = decay v + (1 - decay) g^2, and
---x = x - lr g / (sqrt(v) + eps). The default `lr` is 1e-2.
---@class optlua.method.rmsprop: optlua.method.sgd
---@field decay? number Default 0.99.
---@field eps? number Default 1e-8.

---Adadelta (Zeiler, 2012): x = x - lr u, with u = g sqrt(w + eps) / sqrt(v + eps), where v and w are
---moving averages of g^2 and u^2. The default `lr` is 1.
---@class optlua.method.adadelta: optlua.method.sgd
---@field decay? number Default 0.9.
---@field eps? number Default 1e-6.

---Adam (Kingma and Ba, 2015): x = x - lr m / (sqrt(v) + eps), where m and v are moving averages of g
---and g^2. The default `lr` is 1e-3.
---@class optlua.method.adam: optlua.method.sgd
---@field beta1? number The memory of m. Default 0.9.
---@field beta2? number The memory of v. Default 0.999.
---@field eps? number Default 1e-8.
---@field bias_correction? boolean Divide m by 1 - beta1^t and v by 1 - beta2^t. Default true.

---AMSGrad (Reddi, Kale and Kumar, 2018): Adam with the running maximum of v in the place of v.
---@class optlua.method.amsgrad: optlua.method.adam

---AdamW (Loshchilov and Hutter, 2019): Adam, with a weight decay that bypasses its averages.
---@class optlua.method.adamw: optlua.method.adam
---@field weight_decay? number Each step first multiplies x by 1 - lr weight_decay. Default 0.01.

---Limited-memory BFGS (Liu and Nocedal, 1989) with a strong Wolfe line search. It takes a box as `set`.
---@class optlua.method.lbfgs
---@field memory? integer The steps that it remembers. Default 10.
