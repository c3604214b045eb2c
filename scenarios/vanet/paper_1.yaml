# The VDDD paper's first scenario: light traffic, and a slow flood.
units: {at: [2000, 5000, 10000]}
vehicles: {count: 20}
attacks:
  - {victim: RSU2, attackers: 2, rate: 10, start: 180, end: 205}
