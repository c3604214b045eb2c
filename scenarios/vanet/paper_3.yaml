# The VDDD paper's third scenario: dense traffic, and a slow flood.
units: {at: [2000, 5000, 10000]}
vehicles: {count: 60}
attacks:
  - {victim: RSU2, attackers: 6, rate: 10, start: 180, end: 205}
