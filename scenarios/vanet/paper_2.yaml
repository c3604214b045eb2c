# The VDDD paper's second scenario: light traffic, and a fast flood.
units: {at: [2000, 5000, 10000]}
vehicles: {count: 20}
attacks:
  - {victim: RSU2, attackers: 2, rate: 50, start: 180, end: 205}
