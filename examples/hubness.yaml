# In many dimensions a few points are everyone's neighbours.  knnexp run examples/hubness.yaml
headlines: false
studies:
  counts:
    simulation: hubness
    problem: {Uniform: ramp, Normal: gaussians}
    separation: 0
    d: [2, 3, 5, 10, 20, 50, 100]
    n: 2000
    K: 5
    trials: 32
    fan_out: []
figures:
  hubness: {from: counts, x: d, y: [skewness, antihubs], series: problem}
