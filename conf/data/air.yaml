# @package _global_
defaults:
  - override /model: oif_elman

data:
  name: air
  sample: air.csv
  guess: ["^pm[ _]?10", "^so2", "^no2", "^pm[ _]?2[ _.]?5", "^o3", "^co(?![a-z0-9]|_2)"]
  freq: day
  aqi: china_hj633_2026
