# @package _global_
defaults:
  - override /model: lstm

data:
  name: reservoir
  sample: reservoir.csv
  guess: ["level|elev|stage|水位"]
