# Do fractional norms keep distances apart?  knnexp run examples/contrast.yaml
headlines: false
studies:
  norms:
    simulation: contrast
    metric: {P = ¼: l0.25, P = ½: l0.5, P = 1: l1, P = 2: l2, P = 4: l4}
    d: [3, 5, 10, 20, 50, 100, 200]
    n: 100
    fan_out: []
figures:
  contrast: {from: norms, x: d, y: contrast, series: metric}
