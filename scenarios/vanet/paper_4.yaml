# The VDDD paper's fourth scenario: dense traffic, and a fast flood.
units: {at: [2000, 5000, 10000]}
vehicles: {count: 60}
attacks:
  - {victim: RSU2, attackers: 6, rate: 50, start: 180, end: 205}
